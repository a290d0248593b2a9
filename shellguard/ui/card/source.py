"""A paste or a script as it is shown: highlighted, wrapped, with its marks, and with nothing hidden."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Self

from shellguard.analysis.text import Shell, Span, before_and_after
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.lazy import NamedTuple
from shellguard.ui.card.diff import DiffLine, changed_lines, diff_lines
from shellguard.ui.terminal.prose import Line
from shellguard.ui.terminal.text import shown_at, width_of

# In characters; pygments would keep the user waiting beyond that.
_LONGEST_HIGHLIGHTED_PASTE = 20_000
_LONGEST_HIGHLIGHTED_SCRIPT = 200_000
_TAB = "    "


class Mark(NamedTuple):
    style: str
    symbol: str  # goes under the text, so that colour is never the only sign


_UNMARKED = Mark("", " ")
_REMOVED = Mark("class:removed", "-")
_ADDED = Mark("class:added", "+")
_SIGN_STYLES = {" ": "", "-": _REMOVED.style, "+": _ADDED.style}


class Row(NamedTuple):
    """A stretch of a line that fills one row of the screen. Rows sort in the order that they are shown."""

    line: int  # which of the listing's lines
    start: int
    end: int


class _MarkedText:
    def __init__(self, text: str, language: str = "", longest: int = 0) -> None:
        """The first `longest` characters can be highlighted as `language`."""
        self.text = text
        self.marks = [_UNMARKED] * len(text)
        self._syntax = [""] * len(text)
        self._language, self._longest = language, longest

    def highlight(self) -> None:
        language, self._language = self._language, ""  # once will do
        if language:
            from shellguard.ui.card.highlighting import syntax_of

            for span, style in syntax_of(self.text[: self._longest], language):
                self.colour(span, style)

    def colour(self, span: Span, style: str) -> None:
        self._syntax[span.start : span.end] = [style] * (span.end - span.start)

    def mark(self, spans: Iterable[Span], mark: Mark) -> None:
        for start, end in spans:
            self.marks[start:end] = [mark] * len(self.marks[start:end])

    def mark_findings(self, findings: Iterable[Finding]) -> None:
        for finding in sorted(findings, key=lambda finding: finding.level):
            self.mark(finding.marks, Mark(f"class:{finding.level}", "^"))

    def cell(self, index: int) -> tuple[str, str]:
        char, mark = self.text[index], self.marks[index]
        style = f"class:paste {mark.style or self._syntax[index]}"
        if char == "\t":
            return style, _TAB
        shown = shown_at(self.text, index, marked=mark != _UNMARKED)
        return style if shown == char else f"{style} class:spelled-out", shown

    def breaks(self, start: int, end: int, width: int) -> Iterator[tuple[int, int]]:
        while (stop := self._fitting(start, end, width)) < end:
            # After a space if one is near, or else a slash, so that words stay whole.
            near = ((start + stop) // 2, stop)
            stop = self.text.rfind(" ", *near) + 1 or self.text.rfind("/", *near) + 1 or stop
            yield start, stop
            start = stop
        yield start, end

    def _fitting(self, start: int, end: int, width: int) -> int:
        """Where the text from `start` has filled a row. One character always fits."""
        stop = min(start + max(width, 1), end)
        if (plain := self.text[start:stop]).isascii() and plain.isprintable():
            return stop
        for index in range(start, stop):
            width -= width_of(self.cell(index)[1])
            if width < 0:
                return max(index, start + 1)
        return stop


class Listing:
    def __init__(
        self, before: _MarkedText, after: _MarkedText, lines: Iterable[DiffLine], *, unnumbered: str = "+"
    ) -> None:
        """Lines with the sign + are from `after`. Those with the sign `unnumbered` show no number."""
        self._before, self._after = before, after
        self._lines = list(lines)
        self._unnumbered = unnumbered
        self._has_signs = any(line.sign != " " for line in self._lines)
        last = self._lines[-1].number if self._lines else 0
        self._number_width = len(str(last)) if last > 1 else 0
        self._rows_by_width: dict[int, list[Row]] = {}

    @classmethod
    def of_paste(cls, text: str, shell: Shell, verdict: Verdict) -> Self:
        # With a repair only the changes get colour, so that they stand out.
        pasted = _MarkedText(text, "" if verdict.repair else shell, _LONGEST_HIGHLIGHTED_PASTE)
        repaired = _MarkedText(verdict.repaired or "")
        if repair := verdict.repair:
            pasted.mark((edit.span for edit in repair.edits), _REMOVED)
            repaired.mark((new for _, new in before_and_after(repair.edits)), _ADDED)
        pasted.mark_findings(verdict.findings)
        return cls(pasted, repaired, diff_lines(text, repair))

    @classmethod
    def of_script(cls, text: str, language: str, findings: Iterable[Finding]) -> Self:
        script = _MarkedText(text, language, _LONGEST_HIGHLIGHTED_SCRIPT)
        script.mark_findings(findings)
        return cls(script, script, diff_lines(text, None))

    @classmethod
    def of_nothing(cls) -> Self:
        return cls(_MarkedText(""), _MarkedText(""), ())

    @classmethod
    def of_changes(cls, old: str, new: str) -> Self:
        before, after, lines = _MarkedText(old), _MarkedText(new), list(changed_lines(old, new))
        for sign, span, _ in lines:
            (after if sign == "+" else before).colour(span, _SIGN_STYLES[sign])
        return cls(before, after, lines, unnumbered="-")

    def highlight(self) -> None:
        self._before.highlight()

    @property
    def has_many_lines(self) -> bool:
        return self._number_width > 0

    def count(self, sign: str) -> int:
        return sum(line.sign == sign for line in self._lines)

    def line_number(self, position: int) -> int:
        return min(self._before.text.count("\n", 0, position) + 1, self._lines[-1].number)

    def place(self, position: int | None) -> str:
        """To follow a finding's message."""
        return f" (line {self.line_number(position)})" if position is not None and self.has_many_lines else ""

    def rows(self, width: int) -> list[Row]:
        if width not in self._rows_by_width:
            room = width - width_of("".join(text for _, text in self._gutter()))
            self._rows_by_width[width] = [
                Row(index, start, end)
                for index, line in enumerate(self._lines)
                for start, end in self._text_of(index).breaks(*line.span, room)
            ]
        return self._rows_by_width[width]

    def row_of(self, position: int, width: int) -> int:
        """Which row shows this place in the paste."""
        number = self.line_number(position)
        line = bisect_right(self._lines, number - 1, key=lambda each: each.number)
        return self.row_like(Row(line, position, position), width)

    def row_like(self, row: Row, width: int) -> int:
        """Which row shows the start of `row`, which may be from another width."""
        return bisect_right(self.rows(width), row[:2], key=lambda each: each[:2]) - 1

    def draw(self, row: Row) -> list[Line]:
        """The row, and under it the symbols if any of it is marked."""
        line, text = self._lines[row.line], self._text_of(row.line)
        cells = [text.cell(index) for index in range(row.start, row.end)]
        if row.start == line.span.start:
            gutter = self._gutter("" if line.sign == self._unnumbered else str(line.number or "…"), line.sign)
        else:  # left bare, so that a wrapped row differs from a new line
            gutter = self._gutter()
        drawn = [gutter + _joined(cells)]
        marks = text.marks[row.start : row.end]
        goes_altogether = set(marks) == {_REMOVED} and (row.start, row.end) == line.span  # as its sign says
        if set(marks) - {_UNMARKED} and not goes_altogether:
            symbols = [
                (mark.style, mark.symbol * width_of(shown))
                for mark, (_, shown) in zip(marks, cells, strict=True)
            ]
            drawn.append(self._gutter() + _joined(symbols))
        return drawn

    def draw_whole(self, width: int) -> list[Line]:
        return [line for row in self.rows(width) for line in self.draw(row)]

    def _text_of(self, line: int) -> _MarkedText:
        return self._after if self._lines[line].sign == "+" else self._before

    def _gutter(self, number: str = "", sign: str = " ") -> Line:
        """Rows of a paste stand behind a bar, so that none can pass for part of the card."""
        return [
            ("", f"{number:>{self._number_width}} " if self.has_many_lines else ""),
            (_SIGN_STYLES[sign], f"{sign} " if self._has_signs else ""),
            ("", "│ "),
        ]


def _joined(cells: Line) -> Line:
    return [(style, "".join(text for _, text in run)) for style, run in groupby(cells, lambda cell: cell[0])]
