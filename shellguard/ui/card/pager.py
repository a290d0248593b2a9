"""A screen of rows that are made only as far as the user reads."""

import sys
from collections.abc import Callable, Iterable, Iterator

from shellguard.ui.terminal.prose import MARGIN, Line
from shellguard.ui.terminal.text import printable, shortened

Sections = Callable[[int], Iterable[Iterable[Line]]]  # for a number of columns


class Pager:
    """A title that stays, above sections that scroll as one. Tab goes from one to the next."""

    def __init__(self, badge: str, title: str, sections: Sections) -> None:
        self._badge, self._title, self._sections = badge, title, sections
        self._columns, self._top, self._room = 0, 0, 1
        self._rows: list[Line] = []
        self._starts: list[int] = []
        self._unmade: Iterator[Line] = iter(())

    def highlight(self) -> None: ...

    def scroll(self, rows: int) -> None:
        self._top = min(max(self._top + rows, 0), sys.maxsize // 2)

    def page_up(self) -> None:
        self.scroll(-self._room)

    def page_down(self) -> None:
        self.scroll(self._room)

    def next_finding(self) -> None:
        while self._starts[-1:] <= [self._top] and self._make(len(self._rows) + 1):
            pass
        self._top = next((each for each in self._starts if each > self._top), self._top)

    def previous_finding(self) -> None:
        self._top = max((each for each in self._starts if each < self._top), default=0)

    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]:
        if columns != self._columns:
            self._columns, self._rows, self._starts = columns, [], []
            self._unmade = self._all_rows(columns)
        self._room = max(height - len(question) - 2, 2)
        has_more = self._make(self._top + self._room + 1)
        self._top = max(min(self._top, len(self._rows) - self._room), 0)
        hints = [f"{self._top} above (PgUp)"] * bool(self._top) + [
            "more below (PgDn), next file (Tab)"
        ] * has_more
        footer = [("class:strong", shortened(MARGIN + ", ".join(hints), columns))]
        body = self._rows[self._top : self._top + self._room]
        return [self._heading(columns), *body, footer, *question][-height:]

    def draw_whole(self, columns: int) -> list[Line]:
        """For a terminal that can only scroll: the first section last, so that it stays in sight."""
        first, *others = (list(each) for each in self._sections(columns))
        return [*(row for each in others for row in (*each, [])), self._heading(columns), *first]

    def _make(self, rows: int) -> bool:
        """Whether there are that many."""
        while len(self._rows) < rows and (row := next(self._unmade, None)) is not None:
            self._rows.append(row)
        return len(self._rows) >= rows

    def _all_rows(self, columns: int) -> Iterator[Line]:
        for section in self._sections(columns):
            if self._starts:
                yield []
            self._starts.append(len(self._rows))
            yield from section

    def _heading(self, columns: int) -> Line:
        badge = f" {self._badge} "
        title = shortened(printable(self._title), columns - len(badge) - 1)
        return [("class:badge class:strong", badge), ("class:strong", f" {title}")]
