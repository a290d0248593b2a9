"""The paste as the card shows it: highlighted, wrapped, with risky spans marked and nothing hidden."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from prompt_toolkit.utils import get_cwidth
from pygments.lexers.shell import BashLexer, FishShellLexer
from pygments.token import Token, is_token_subtype

from shellguard.ui.printable import printable
from shellguard.verdict import Finding, Level, Shell

Line = list[tuple[str, str]]  # (style, text) pieces

_LONGEST_HIGHLIGHTED = 20_000  # characters; pygments would keep the user waiting beyond that
_TOKEN_STYLES = {
    Token.Comment: "class:comment",
    Token.Keyword: "class:keyword",
    Token.Name.Builtin: "class:keyword",
    Token.Name.Variable: "class:variable",
    Token.String: "class:string",
}
_TAB = "    "


class Row(NamedTuple):
    """A stretch of the text that fills one row of the screen."""

    start: int
    end: int
    number: int | None  # of the line, on its first row


class Listing:
    def __init__(self, text: str, shell: Shell, findings: Iterable[Finding]) -> None:
        self._text = text
        self._styles = _syntax_styles(text, shell)
        self._levels = bytearray(len(text) + 1)
        for finding in sorted(findings, key=lambda finding: finding.level):
            for start, end in finding.marks:
                self._levels[start:end] = bytes([finding.level]) * len(self._levels[start:end])
        self._lines = text.removesuffix("\n").split("\n")
        self._rows_by_width: dict[int, list[Row]] = {}

    @property
    def has_many_lines(self) -> bool:
        return len(self._lines) > 1

    def line_of(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1

    def rows(self, width: int) -> list[Row]:
        if width not in self._rows_by_width:
            rows = self._wrapped(width - self._gutter_width) if self.has_many_lines else self._wrapped(width)
            if not self.has_many_lines and len(rows) > 1:
                rows = self._wrapped(width - self._gutter_width)
            self._rows_by_width[width] = rows
        return self._rows_by_width[width]

    def draw(self, row: Row, width: int) -> list[Line]:
        """The row, and under it the carets if any of it is marked."""
        cells = [(self._style(index), self._shown(index)) for index in range(row.start, row.end)]
        text = [(style, "".join(cell[1] for cell in run)) for style, run in groupby(cells, lambda c: c[0])]
        lines = [self._gutter(row.number, width) + text]
        if any(levels := self._levels[row.start : row.end]):
            carets = [
                (f"class:{Level(level)}", ("^" if level else " ") * get_cwidth(shown))
                for level, (_, shown) in zip(levels, cells, strict=True)
            ]
            lines.append(self._gutter(None, width) + carets)
        return lines

    @property
    def _gutter_width(self) -> int:
        return len(f"{len(self._lines)} │ " if self.has_many_lines else "│ ")

    def _gutter(self, number: int | None, width: int) -> Line:
        """Rows of a paste stand behind a bar, so that none can pass for part of the card."""
        if len(self.rows(width)) == 1:
            return []
        label = f"{number} │ " if number and self.has_many_lines else "│ "
        return [("", label.rjust(self._gutter_width))]

    def _wrapped(self, width: int) -> list[Row]:
        rows, start = [], 0
        for number, line in enumerate(self._lines, 1):
            for row_start, row_end in self._breaks(start, start + len(line), width):
                rows.append(Row(row_start, row_end, number if row_start == start else None))
            start += len(line) + 1
        return rows

    def _breaks(self, start: int, end: int, width: int) -> Iterator[tuple[int, int]]:
        while (stop := self._fitting(start, end, width)) < end:
            # After a space if one is near, so that words stay whole.
            stop = self._text.rfind(" ", (start + stop) // 2, stop) + 1 or stop
            yield start, stop
            start = stop
        yield start, end

    def _fitting(self, start: int, end: int, width: int) -> int:
        """Where the text from `start` has filled a row. One character always fits."""
        stop = min(start + max(width, 1), end)
        if (plain := self._text[start:stop]).isascii() and plain.isprintable():
            return stop
        for index in range(start, stop):
            width -= get_cwidth(self._shown(index))
            if width < 0:
                return max(index, start + 1)
        return stop

    def _shown(self, index: int) -> str:
        char = self._text[index]
        if char == "\t":
            return _TAB
        if (spelled := printable(char)) != char:
            return spelled
        odd_space = char != " " and unicodedata.category(char) == "Zs"
        # An accent takes no room either, so those are spelled out only where a finding points.
        return f"<U+{ord(char):04X}>" if odd_space or (self._levels[index] and not get_cwidth(char)) else char

    def _style(self, index: int) -> str:
        if self._shown(index) not in (self._text[index], _TAB):
            return "class:spelled-out"
        if level := self._levels[index]:
            return f"class:{Level(level)}"
        return self._styles[index]


def _syntax_styles(text: str, shell: Shell) -> list[str]:
    styles = [""] * len(text)
    if len(text) <= _LONGEST_HIGHLIGHTED:
        lexer = FishShellLexer() if shell == "fish" else BashLexer()
        for start, token, value in lexer.get_tokens_unprocessed(text):
            for family, style in _TOKEN_STYLES.items():
                if is_token_subtype(token, family):
                    styles[start : start + len(value)] = [style] * len(value)
    return styles
