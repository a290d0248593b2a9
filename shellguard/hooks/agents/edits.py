"""What a tool for editing, or a patch, would do to a file."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from shellguard.lazy import NamedTuple

_MOST_BYTES = 1 << 20
_HEADER = r"(?m)^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.*\S)[ \t\r]*$"
_DIFF_HEADER = r"(?m)^--- (?:a/)?([^\t\r\n]+)(?:[\t\r].*)?\n\+\+\+ (?:b/)?([^\t\r\n]+).*$"


class Edit(NamedTuple):
    path: str
    old: str | None = None  # None for all that the file holds
    new: str = ""

    def applied_to(self, text: str) -> str:
        if self.old is None:
            return self.new
        if self.old and self.old in text:
            return text.replace(self.old, self.new)
        # Some tools match loosely, so take out each line that would go, wherever it stands.
        old, new = ({each.strip() for each in part.splitlines()} for part in (self.old, self.new))
        gone = old - new
        kept = [each for each in text.splitlines() if each.strip() not in gone]
        return "\n".join([*kept, *(each for each in self.new.splitlines() if each.strip() not in old)])


def edits_in_patch(patch: str) -> Iterator[Edit]:
    """In the form that `apply_patch` takes."""
    _, *parts = re.split(_HEADER, patch)
    for position in range(0, len(parts), 3):
        verb, path, body = parts[position : position + 3]
        if verb == "Move to" and position:
            yield Edit(parts[position - 2])
        if verb == "Update File":
            yield from _hunks(path, body)
        else:
            yield Edit(path, None, _side(body, "+"))


def edits_in_diff(diff: str) -> Iterator[Edit]:
    """In the unified form."""
    _, *parts = re.split(_DIFF_HEADER, diff)
    for old, new, body in zip(parts[0::3], parts[1::3], parts[2::3], strict=True):
        for path in dict.fromkeys((old, new)):
            yield from _hunks(path, body)


def _hunks(path: str, body: str) -> Iterator[Edit]:
    for hunk in re.split(r"(?m)^@@.*$", body):
        yield Edit(path, _side(hunk, "-"), _side(hunk, "+"))


def _side(hunk: str, sign: str) -> str:
    return "".join(f"{each[1:]}\n" for each in hunk.splitlines() if each.startswith((sign, " ")))


def text_in(path: str | None) -> str:
    """The start of a regular file. Anything else is empty."""
    with suppress(OSError, ValueError):
        if path and os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MOST_BYTES)
    return ""
