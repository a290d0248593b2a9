"""Styled rows onto a stream, with as much colour and as many characters as it can take."""

import os
from collections.abc import Iterable
from typing import TextIO

from shellguard.ui.terminal.prose import Line

# Only the terminal's own colours, which its theme keeps readable. Yellow is faint on a light ground.
_CODES = {
    "strong": "1",
    "faint": "2",
    "added": "32",
    "removed": "31",
    "caution": "1;33",
    "danger": "1;31",
    "clear badge": "1;7",
    "note badge": "1;7",
    "caution badge": "1;7;33;40",
    "danger badge": "1;7;31",
}
_IN_ASCII = str.maketrans("│├└…", "||`~")
_NARROWEST = 30


def takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"


def columns_of(stream: TextIO) -> int:
    """One is left free: some terminals start a new row as soon as the last is filled."""
    columns = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    return max((columns or 80) - 1, _NARROWEST)


def paint(lines: Iterable[Line], stream: TextIO) -> None:
    coloured = takes_colour(stream)
    text = "".join(f"{_painted(line, coloured)}\n" for line in lines)
    if not stream.encoding.lower().startswith("utf"):
        text = text.translate(_IN_ASCII).encode(stream.encoding, "replace").decode(stream.encoding)
    stream.write(text)
    stream.flush()


def _painted(line: Line, coloured: bool) -> str:
    return "".join(
        f"\x1b[{_CODES[style]}m{text}\x1b[m" if coloured and style in _CODES and text.strip() else text
        for style, text in line
    ).rstrip(" ")
