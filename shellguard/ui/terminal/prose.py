"""Sentences as rows, alone or beside a label: made printable, and wrapped by their width on screen."""

import sys
from collections.abc import Iterator, Sequence

from shellguard.ui.terminal.paint import columns_of
from shellguard.ui.terminal.text import cut, printable, shortened, width_of, wrapped
from shellguard.wording import listed

Line = list[tuple[str, str]]  # (style, text) pieces

MARGIN = "   "
WIDEST_PROSE = 100
_MOST_NAMED, _LONGEST_NAME = 3, 60


def paragraph(prose: str, columns: int, style: str = "") -> list[Line]:
    return hanging([("", MARGIN)], prose, columns, style)


def hanging(lead: Line, prose: str, columns: int, style: str = "") -> list[Line]:
    """`prose` after `lead`, wrapped and lined up under its own start."""
    indent = sum(width_of(text) for _, text in lead)
    first, *rest = wrapped(printable(prose), min(columns, WIDEST_PROSE) - indent)
    return [[*lead, (style, first)], *([("", " " * indent), (style, row)] for row in rest)]


def indented(lines: list[Line]) -> list[Line]:
    return [[("", MARGIN), *line] for line in lines]


def some_of(names: Sequence[str]) -> str:
    """As in "a, b, c and 4 more"."""
    return listed([shortened(name, _LONGEST_NAME) for name in names], most=_MOST_NAMED)


def plain(lines: list[Line]) -> list[str]:
    return ["".join(text for _, text in line).rstrip(" ") for line in lines]


BAR = "│ "
_NARROWEST = 20


def print_row(label: str, words: str) -> None:
    """Only a terminal gets line breaks of ours, and never in an indented line, which is a command to copy."""
    lead = printable(label)
    width = max(columns_of(sys.stdout) - len(lead), _NARROWEST)
    for line in printable(words, keep="\n").split("\n"):
        wraps = sys.stdout.isatty() and line[:1].strip()
        for piece in wrapped(line, width, cut_long_words=False) if wraps else [line]:
            print(lead + piece, flush=True)
            lead = " " * len(lead)


def quoted(text: str, columns: int, lead: str = "  ", style: str = "") -> Iterator[Line]:
    """With a bar before each row, so that none can pass for our words. `lead` stands before the first."""
    for line in text.removesuffix("\n").split("\n"):
        for row in cut(printable(line.expandtabs(4)), columns - len(lead) - len(BAR)):
            yield [(style, lead), ("faint", BAR), (style, row)]
            lead = " " * len(lead)
