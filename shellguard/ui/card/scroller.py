"""A screen that is there to be read."""

import io
import sys

from shellguard.ui.card.layout import fitting, out_of_sight
from shellguard.ui.card.source import Listing
from shellguard.ui.run.output import BoxOutput
from shellguard.ui.terminal.prose import MARGIN, Line, indented
from shellguard.ui.terminal.text import printable, shortened, width_of

_MOST_CHARACTERS = 200_000


class Scroller:
    """A title that stays, above some lines and then a listing, which scroll as one."""

    def __init__(self, badge: str, title: str, listing: Listing) -> None:
        self._badge, self._title, self._listing = badge, title, listing
        self._top = 0
        self._rows_in_sight = self._room = 1

    def highlight(self) -> None:
        self._listing.highlight()

    def scroll(self, rows: int) -> None:
        self._top = max(self._top + rows, 0)

    def page_up(self) -> None:
        # A marked row takes two lines, so going back by a full page could skip some.
        self.scroll(-max(self._room // 2, 1))

    def page_down(self) -> None:
        self.scroll(self._rows_in_sight)

    def next_finding(self) -> None: ...

    def previous_finding(self) -> None: ...

    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]:
        width, front = columns - len(MARGIN), self._front(columns)
        rows = self._listing.rows(width)
        below = [*self._explanation(columns, (height - len(question)) // 3), *question]
        self._room = max(height - len(below) - 2, 2)

        def drawn(index: int) -> list[Line]:
            if index < len(front):
                return [front[index]]
            return indented(self._listing.draw(rows[index - len(front)]))

        total = len(front) + len(rows)
        last_page = fitting(map(drawn, reversed(range(total))), self._room)
        self._top = min(self._wanted_top(len(front), width), total - len(last_page))
        page = fitting(map(drawn, range(self._top, total)), self._room)
        self._rows_in_sight = len(page)
        body = [line for lines in page for line in lines]
        footer = self._footer(self._top, total - self._top - len(page), columns)
        return [self._heading(columns), *body, footer, *below][-height:]

    def draw_whole(self, columns: int) -> list[Line]:
        """For a terminal that can only scroll: the listing first, so that the rest stays in sight."""
        listing = indented(self._listing.draw_whole(columns - len(MARGIN)))
        front = self._front(columns)
        return [*listing, [], self._heading(columns), *(front if front[-1:] != [[]] else front[:-1])]

    def _front(self, columns: int) -> list[Line]:
        """What comes before the listing."""
        return []

    def _explanation(self, columns: int, room: int) -> list[Line]:
        return []

    def _wanted_top(self, front: int, width: int) -> int:
        return self._top

    def _more_keys(self) -> list[str]:
        return []

    def _heading(self, columns: int) -> Line:
        badge = f" {self._badge} "
        title = shortened(printable(self._title), columns - len(badge) - 1)
        return [("class:badge class:strong", badge), ("class:strong", f" {title}")]

    def _footer(self, above: int, below: int, columns: int) -> Line:
        parts = out_of_sight(above, below)
        if width_of(words := MARGIN + ", ".join(parts + self._more_keys())) > columns:
            words = MARGIN + ", ".join(parts[-1:] + ["Tab"] * len(self._more_keys()))
        return [("class:strong", shortened(words, columns))]


class OutputView(Scroller):
    """What a run printed, to read again. It opens at the end, where a run says how it went."""

    def __init__(self, output: str) -> None:
        extent = "the end of what" if len(output) > _MOST_CHARACTERS else "what"
        listing = Listing.of_script(as_text(output[-_MOST_CHARACTERS:]), "", ())
        super().__init__("output", f"{extent} the last run in a box printed", listing)
        self.scroll(sys.maxsize)


def as_text(output: str) -> str:
    """Without its escapes, as when it was first shown."""
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8")
    cleaner = BoxOutput(stream)
    cleaner.write(output)
    cleaner.close()
    stream.seek(0)
    return stream.read()
