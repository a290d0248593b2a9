"""Sentences as rows of styled pieces, made printable and wrapped by their width on screen."""

from collections.abc import Sequence

from shellguard.ui.terminal.text import printable, shortened, width_of, wrapped
from shellguard.wording import listed

Line = list[tuple[str, str]]  # (style, text) pieces

MARGIN = "   "
_WIDEST_PROSE = 100
_MOST_NAMED, _LONGEST_NAME = 3, 60


def paragraph(prose: str, columns: int, style: str = "") -> list[Line]:
    return hanging([("", MARGIN)], prose, columns, style)


def hanging(lead: Line, prose: str, columns: int, style: str = "") -> list[Line]:
    """`prose` after `lead`, wrapped and lined up under its own start."""
    indent = sum(width_of(text) for _, text in lead)
    first, *rest = wrapped(printable(prose), min(columns, _WIDEST_PROSE) - indent)
    return [[*lead, (style, first)], *([("", " " * indent), (style, row)] for row in rest)]


def indented(lines: list[Line]) -> list[Line]:
    return [[("", MARGIN), *line] for line in lines]


def some_of(names: Sequence[str]) -> str:
    """As in "a, b, c and 4 more"."""
    return listed([shortened(name, _LONGEST_NAME) for name in names], most=_MOST_NAMED)


def plain(lines: list[Line]) -> list[str]:
    return ["".join(text for _, text in line).rstrip(" ") for line in lines]
