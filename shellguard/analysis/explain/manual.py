"""A program's one-line summary, read from the file of its manual page. Not even `man` is run."""

import os
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from shellguard.analysis.place import Place

_USUAL_FOLDERS = ("/usr/local/share/man", "/usr/share/man")
_SECTIONS = ("1", "8", "6")
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # a Python can be built without any of them
_MOST_BYTES = 32 * 1024
_LONGEST = 200
_PLAIN_NAME = re.compile(r"\w[\w.+-]{0,99}")
_NAME_SECTION = re.compile(r'(?ims)^\.SH\s+"?NAME"?\s*\n(.*?)(?=^\.SH|\Z)')
_ALIAS = re.compile(r"(?m)^\.so (?:man\d/)?([\w.+-]+)\.\d")
_MARKUP = re.compile(
    r'\\(?:[f*]\[[^\]]*\]|[f*]\(..|[f*].|s[+-]?\d|[&|^/,:%]|".*)|^[.\'](?:[A-Za-z]+ ?|$)', re.M
)
_DASH = re.compile(r"\\-|\\\((?:em|en|hy|mi)|\\\[(?:em|en)\]|[\u2013\u2014]")


def manual_folders(place: Place) -> tuple[str, ...]:
    on_path = place.variables.get("PATH", "").split(os.pathsep)
    beside = [os.path.join(folder, "..", below) for folder in on_path for below in ("share/man", "man")]
    named = place.variables.get("MANPATH", "").split(":")
    return tuple(filter(os.path.isabs, [*named, *beside, *_USUAL_FOLDERS]))


@cache
def summary_of(program: str, folders: tuple[str, ...], *, follow: bool = True) -> str | None:
    for page in _pages(program, folders) if _PLAIN_NAME.fullmatch(program) else ():
        source = _start_of(page)
        if (section := _NAME_SECTION.search(source)) and (summary := _summary_in(section[1])):
            return summary
        if follow and (alias := _ALIAS.search(source)):
            return summary_of(alias[1], folders, follow=False)
    return None


def _pages(program: str, folders: tuple[str, ...]) -> Iterator[Path]:
    for folder in folders:
        for section in _SECTIONS:
            pages = Path(folder, f"man{section}").glob(f"{program}.{section}*")
            yield from sorted(filter(Path.is_file, pages))


def _start_of(page: Path) -> str:
    try:
        with import_module(_MODULES.get(page.suffix, "io")).open(page, "rb") as file:
            return str(file.read(_MOST_BYTES), errors="replace")
    except Exception:  # a module that is missing, or its own error for a damaged page
        return ""


def _summary_in(section: str) -> str:
    """`name \\- summary`, or in BSD's markup `.Nd summary`."""
    section = re.sub(r"(?m)^\.Nd ", " - ", re.sub(r'(?m)^[.\']\\".*', "", section))
    words = " ".join(_MARKUP.sub("", _DASH.sub("-", section)).replace("\\ ", " ").split())
    return "".join(re.split(r"(?:^| )--? ", words, maxsplit=1)[1:]).strip('". ')[:_LONGEST]
