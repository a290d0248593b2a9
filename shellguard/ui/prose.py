"""Sentences as rows of styled pieces, made printable and wrapped by their width on screen."""

from collections.abc import Iterator

from prompt_toolkit.utils import get_cwidth

from shellguard.ui.printable import printable

Line = list[tuple[str, str]]  # (style, text) pieces

MARGIN = "   "
_WIDEST_PROSE = 100


def paragraph(prose: str, columns: int, style: str = "") -> list[Line]:
    return hanging([("", MARGIN)], prose, columns, style)


def hanging(lead: Line, prose: str, columns: int, style: str = "") -> list[Line]:
    """`prose` after `lead`, wrapped and lined up under its own start."""
    indent = sum(get_cwidth(text) for _, text in lead)
    first, *rest = _wrapped(printable(prose), min(columns, _WIDEST_PROSE) - indent)
    return [[*lead, (style, first)], *([("", " " * indent), (style, row)] for row in rest)]


def cut(text: str, width: int) -> Iterator[str]:
    row, used = "", 0
    for char in text:
        if row and used + get_cwidth(char) > width:
            yield row
            row, used = "", 0
        row, used = row + char, used + get_cwidth(char)
    yield row


def plain(lines: list[Line]) -> list[str]:
    return ["".join(text for _, text in line).rstrip(" ") for line in lines]


def _wrapped(prose: str, width: int) -> list[str]:
    """textwrap would do, but it counts a wide character as one column."""
    rows: list[str] = []
    for word in prose.split():
        if rows and get_cwidth(joined := f"{rows[-1]} {word}") <= width:
            rows[-1] = joined
        else:
            rows += cut(word, width)
    return rows or [""]
