"""A text being read, and the place reached in it."""

import re

from shellguard.analysis.limits import Budget
from shellguard.analysis.text import Dialect, Span
from shellguard.lazy import Literal, NamedTuple, regex

# Wider than a terminal's usual line, or taller than its usual screen.
_WIDE_GAP_COLUMNS = 100
_TALL_GAP = regex(r"\S(?:[^\S\n]*+\n){25,}+[^\S\n]*+(?=\S)")
_PLACEHOLDER = regex(r"<[A-Za-z][\w .:/@|-]{0,60}(?<! )>")


class Remark(NamedTuple):
    """Something in the layout that leaves no trace in the tree."""

    kind: Literal["gap", "placeholder"]
    span: Span


class Source:
    def __init__(self, text: str, dialect: Dialect, budget: Budget) -> None:
        self.text = text
        self.dialect = dialect
        self.budget = budget
        self.position = 0
        self.remarks: list[Remark] = []
        self.unclosed_at: int | None = None  # where a quote or bracket opened that never closes
        self._offset = 0

    def excerpt(self, text: str, start: int) -> "Source":
        """A source for `text`, which stands at `start` in this one."""
        inner = Source(text, self.dialect, self.budget)
        inner.remarks = self.remarks
        inner._offset = self._offset + start
        return inner

    def span(self, start: int, end: int | None = None) -> Span:
        return Span(self._offset + start, self._offset + (self.position if end is None else end))

    def peek(self, length: int = 1) -> str:
        return self.text[self.position : self.position + length]

    def take(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.position)
        if found:
            self.position += len(expected)
        return found

    def scan(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def close(self, closer: str, opened_at: int) -> None:
        if not self.take(closer):
            self.unclosed_at = opened_at

    def line_after_unclosed(self) -> int | None:
        """Where to read on from: the quote may be an apostrophe in prose, with commands below it."""
        if self.unclosed_at is None:
            return None
        next_line, self.unclosed_at = self.text.find("\n", self.unclosed_at), None
        return len(self.text) if next_line < 0 else next_line

    def note_placeholder(self, start: int) -> None:
        if placeholder := _PLACEHOLDER.match(self.text, start):
            self.remarks.append(Remark("placeholder", self.span(*placeholder.span())))

    def note_gap(self, start: int) -> None:
        """Remark on the space between `start` and here, if it pushes what follows out of sight."""
        if self.position - start < _WIDE_GAP_COLUMNS // 8:
            return
        gap = self.text[start : self.position]
        if start > 0 and (is_wide(gap) or _TALL_GAP.search(f"x{gap}x")):
            self.remarks.append(Remark("gap", self.span(start)))


def is_wide(gap: str) -> bool:
    return len(gap.rpartition("\n")[2].expandtabs()) >= _WIDE_GAP_COLUMNS
