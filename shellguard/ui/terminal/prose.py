"""Sentences as rows of styled pieces, made printable and wrapped by their width on screen."""

from collections.abc import Iterator, Sequence

from shellguard.ui.hint import shortened
from shellguard.ui.terminal.text import printable, width_of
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
    first, *rest = _wrapped(printable(prose), min(columns, _WIDEST_PROSE) - indent)
    return [[*lead, (style, first)], *([("", " " * indent), (style, row)] for row in rest)]


def indented(lines: list[Line]) -> list[Line]:
    return [[("", MARGIN), *line] for line in lines]


def some_of(names: Sequence[str]) -> str:
    """As in "a, b, c and 4 more"."""
    more = [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
    return listed([*(shortened(name, _LONGEST_NAME) for name in names[:_MOST_NAMED]), *more])


def cut(text: str, width: int) -> Iterator[str]:
    row, used = "", 0
    for char in text:
        if row and used + width_of(char) > width:
            yield row
            row, used = "", 0
        row, used = row + char, used + width_of(char)
    yield row


def plain(lines: list[Line]) -> list[str]:
    return ["".join(text for _, text in line).rstrip(" ") for line in lines]


def _wrapped(prose: str, width: int) -> list[str]:
    """textwrap would do, but it counts a wide character as one column."""
    rows: list[str] = []
    for word in prose.split():
        if rows and width_of(joined := f"{rows[-1]} {word}") <= width:
            rows[-1] = joined
        else:
            rows += cut(word, width)
    return rows or [""]
