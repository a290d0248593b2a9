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
    return _first_from(_read(f"{ecosystem}.txt"), line) == line or line in _tools(ecosystem)


def is_a_known_scope(scope: str) -> bool:
    """Whether it has a widely used package. Only its owner can publish there."""
    start = f"{scope}/".encode()
    return _first_from(_read("npm.txt"), start).startswith(start)


def most_used(ecosystem: str) -> list[str]:
    """Those whose slips are looked for, from the most used down."""
    return [*_read(f"{ecosystem}-top.txt").decode().split(), *map(bytes.decode, _tools(ecosystem))]


def is_an_honest_neighbour(ecosystem: str, name: str) -> bool:
    """An established project whose name happens to look like a slip."""
    return name in _read(f"{ecosystem}-neighbours.txt").decode().split()


def provider_of(command: str) -> str | None:
    """The widely used npm package that has this command under another name than its own."""
    return _commands().get(command)


def _first_from(lines: bytes, wanted: bytes) -> bytes:
    """The first line that does not sort before it. A binary search, so that the list is never split up."""
    low, high = 0, len(lines)
    while low < high:
        start = lines.rfind(b"\n", 0, (low + high) // 2) + 1
        end = lines.index(b"\n", start)
        low, high = (end + 1, high) if lines[start:end] < wanted else (low, start)
    return lines[low : lines.find(b"\n", low)]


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
