"""The files that a diff names."""

import codecs
import os
import re

from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses.disk import opened, size_of

_MOST_BYTES = 16 << 20
_HEADER = rb"(?m)^(?:(?:---|\+\+\+|\*\*\*) ([^\t\r\n]+)|(?:rename|copy) (?:from|to) ([^\r\n]+))"
# A binary file, an empty one and a change of mode have no other header.
_GIT_HEADER = rb'(?m)^diff --git ("?a/(.+)) "?b/\2\r?$'


def patched_names(diff: str, stripped: int | None) -> set[str]:
    """Each without `stripped` leading folders, or with None without any. Raises `Unknown` or OSError."""
    if not 0 < size_of(diff) <= _MOST_BYTES:
        raise Unknown
    with opened(diff) as file:
        text = file.read(_MOST_BYTES)
    headers = re.findall(_HEADER, text)
    spelled = [*(name for name, _ in headers), *(name for name, _ in re.findall(_GIT_HEADER, text))]
    spelled += (b'"a/' + name[1:] if name[:1] == b'"' else b"a/" + name for _, name in headers if name)
    names = (_unquoted(each).split("/") for each in spelled if each and each != b"/dev/null")
    found = {"/".join(parts[-1 if stripped is None else stripped :]) for parts in names if ".." not in parts}
    if not (found := {each for each in found if each and each[0] != "/" and "\0" not in each}):
        raise Unknown
    return found


def _unquoted(name: bytes) -> str:
    """git quotes an unusual name as C would."""
    if re.fullmatch(rb'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*"', name):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
