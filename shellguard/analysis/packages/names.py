"""The lists of widely used packages. lists/README.md says where they come from."""

import os
from functools import cache

from shellguard.lazy import regex

ECOSYSTEMS = ("npm", "pypi")
LISTS = os.path.join(os.path.dirname(__file__), "lists")

_NAMES = {
    "npm": regex(r"(?a)(?:@[\w.~-]{1,100}/)?[\w~-][\w.~-]{0,213}"),
    "pypi": regex(r"(?a)[^\W_][\w.-]{0,213}"),
}
_SEPARATORS = regex(r"[-_.]+")


def is_a_name(ecosystem: str, text: str) -> bool:
    """A placeholder such as `<package>` is none."""
    return ecosystem in _NAMES and _NAMES[ecosystem].fullmatch(text) is not None


def normalised(ecosystem: str, name: str) -> str:
    """To PyPI, `Ruamel_YAML` is `ruamel-yaml` (PEP 503). To npm, every spelling is another package."""
    return _SEPARATORS.sub("-", name).lower() if ecosystem == "pypi" else name


def is_widely_used(ecosystem: str, name: str) -> bool:
    if not is_a_name(ecosystem, name):
        return False
    line = normalised(ecosystem, name).encode()
    return _has_line(_read(f"{ecosystem}.txt"), line) or line in _tools(ecosystem)


def most_used(ecosystem: str) -> list[str]:
    """Those whose slips are looked for, from the most used down."""
    return [*_read(f"{ecosystem}-top.txt").decode().split(), *map(bytes.decode, _tools(ecosystem))]


def provider_of(command: str) -> str | None:
    """The widely used npm package that has this command under another name than its own."""
    return _commands().get(command)


def _has_line(lines: bytes, wanted: bytes) -> bool:
    """A binary search of sorted lines, so that the list is never split up."""
    low, high = 0, len(lines)
    while low < high:
        start = lines.rfind(b"\n", 0, (low + high) // 2) + 1
        end = lines.index(b"\n", start)
        if lines[start:end] == wanted:
            return True
        low, high = (end + 1, high) if lines[start:end] < wanted else (low, start)
    return False


@cache
def _tools(ecosystem: str) -> list[bytes]:
    return _read(f"{ecosystem}-tools.txt").split()


@cache
def _commands() -> dict[str, str]:
    rows = map(str.split, _read("npm-commands.txt").decode().splitlines())
    return {command: package for package, *commands in rows for command in commands}


@cache
def _read(file: str) -> bytes:
    with open(os.path.join(LISTS, file), "rb") as opened:
        return opened.read()
