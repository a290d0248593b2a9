"""What the card looks like, for a terminal of a given size."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, runtime_checkable

from shellguard.analysis.text import Shell
from shellguard.analysis.verdict import Verdict
from shellguard.lazy import NamedTuple
from shellguard.ui.card.question import is_merely_held
from shellguard.ui.card.source import Listing, Row
from shellguard.ui.card.topics import Length, Topic, topics_of
from shellguard.ui.hint import REPAIR
from shellguard.ui.terminal.prose import MARGIN, Line, hanging, indented
from shellguard.ui.terminal.text import printable, shortened

# From the second column: tmux copies a screen that is erased from its corner into the scrollback.
ERASE_DOWN = "\x1b[K\x1b[C\x1b[J\b"
_LINES_KEPT_FOR_THE_PASTE = 5
_LINES_TO_AFFORD_GAPS = 12
_LINES_KEPT_ON_HALF_A_SCREEN = 4
_LINES_OF_A_SHORT_BODY = 6


class View(Protocol):
    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]: ...

    def draw_whole(self, columns: int) -> list[Line]: ...

    def highlight(self) -> None:
        """Add the colours of syntax, which the first frame does not wait for. No text moves."""

    def page_up(self) -> None: ...

    def page_down(self) -> None: ...

    def next_finding(self) -> None: ...


@runtime_checkable
class Document(View, Protocol):
    """A view that is there to be read, and so takes the keys of a pager."""

    def scroll(self, rows: int) -> None: ...

    def previous_finding(self) -> None: ...


def room_on(columns: int, rows: int) -> tuple[int, int]:
    """Of a terminal's size, what a view may use. Terminals disagree about the last column."""
    return (columns or 80) - 1, (rows or 24) - 1


def out_of_sight(above: int, below: int) -> list[str]:
    """For a footer: how many rows there are to scroll to, and with which key."""
    return [f"{above} above (PgUp)"] * bool(above) + [f"{below} below (PgDn)"] * bool(below)


def fitting(rows: Iterable[list[Line]], room: int) -> list[list[Line]]:
    """As many of these drawn rows as fit in `room` lines."""
    page = []
    for drawn in rows:
        if (room := room - len(drawn)) < 0:
            break
        page.append(drawn)
    return page


class OutputEnd(NamedTuple):
    """The last lines that a run printed."""

    lines: Sequence[str]
    rows_below: int  # between them and the card

    def draw(self, columns: int) -> list[Line]:
        label = "Output    "
        room = columns - len(label) - len("│ ")
        return [
            [("class:strong", " " * len(label) if index else label), ("", f"│ {shortened(text, room)}")]
            for index, text in enumerate(printable(line.expandtabs()) for line in self.lines)
        ]


class Prompt:
    """One topic above a question, without the paste."""

    def __init__(self, topic: Topic) -> None:
        self._topic = topic

    def highlight(self) -> None: ...

    def page_up(self) -> None: ...

    def page_down(self) -> None: ...

    def next_finding(self) -> None: ...

    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]:
        above = [*self.draw_whole(columns), []][: max(height - len(question), 0)]
        return [*above, *question][-height:]

    def draw_whole(self, columns: int) -> list[Line]:
        return [*self._topic.heading("", columns), *self._topic.details("full", columns)]


class CardView:
    """The heading and the choices always show. The explanation shrinks to fit, and the paste scrolls."""

    def __init__(self, text: str, shell: Shell, verdict: Verdict) -> None:
        self._listing = Listing.of_paste(text, shell, verdict)
        self._stops = topics_of(text, verdict)
        # The same thing found twice is marked twice and explained once.
        self._first_places: dict[Topic, int | None] = {}
        for topic, position in self._stops:
            self._first_places.setdefault(topic, position)
        self._stop = 0
        self._top: Row | None = None  # None while the stop decides what is in sight
        self._previous_page: Row | None = None
        self._next_page: Row | None = None
        self._leaves_room = False
        self._is_light = is_merely_held(verdict)
        self._words_above = ""
        self._output: OutputEnd | None = None

    def put_above(self, words: str) -> None:
        self._words_above = words

    def keep_in_sight(self, output: OutputEnd) -> None:
        """It is quoted above the card, if the two together would push it off the screen."""
        self._output = output

    def leave_room_above(self) -> None:
        """From now on keep to half the screen, so that how a run went is not pushed out of sight."""
        self._leaves_room = True

    def highlight(self) -> None:
        self._listing.highlight()

    def page_up(self) -> None:
        self._top = self._previous_page

    def page_down(self) -> None:
        self._top = self._next_page

    def next_finding(self) -> None:
        self._stop, self._top = (self._stop + 1) % len(self._stops), None

    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]:
        card = self._draw_card(question, columns, height)
        if self._output and len(card) + self._output.rows_below + len(self._output.lines) > height + 1:
            return [*self._output.draw(columns), *card][-height:]
        return card

    def _draw_card(self, question: list[Line], columns: int, height: int) -> list[Line]:
        heading = [*self._preface(columns), *self._heading(*self._stops[0], columns)]
        always = len(heading) + len(question)
        if self._leaves_room:
            height = min(height, max(height // 2, always + _LINES_OF_A_SHORT_BODY))
        between = max(height - always, 0)
        gap: list[Line] = [[]] if between >= _LINES_TO_AFFORD_GAPS and not self._is_light else []
        room = between - 3 * len(gap)
        width = columns - len(MARGIN)
        kept = _LINES_KEPT_ON_HALF_A_SCREEN if self._leaves_room else _LINES_KEPT_FOR_THE_PASTE
        least_of_paste = min(2 * len(self._listing.rows(width)), kept)
        explanation = self._explanation(columns, room - least_of_paste)
        paste = indented(self._paste(width, room - len(explanation)))
        body = [*gap, *paste, *gap, *explanation, *(gap if explanation else [])]
        return [*heading, *body[:between], *question][-height:]

    def draw_whole(self, columns: int) -> list[Line]:
        """For a terminal that can only scroll: the paste first, so that the findings stay in sight."""
        lines = indented(self._listing.draw_whole(columns - len(MARGIN)))
        for topic, position in self._first_places.items():
            lines += [[], *self._heading(topic, position, columns), *topic.details("full", columns)]
        return [*lines, *self._preface(columns)]

    def _preface(self, columns: int) -> list[Line]:
        return hanging([("", " ")], self._words_above, columns, "class:strong") if self._words_above else []

    def _heading(self, topic: Topic, position: int | None, columns: int) -> list[Line]:
        return topic.heading("" if topic.badge == REPAIR else self._listing.place(position), columns)

    def _explanation(self, columns: int, room: int) -> list[Line]:
        """The fullest telling that fits, or else as much as fits of the topic that Tab has reached."""
        if len(self._first_places) <= room + 1:  # or even their headings would not fit
            for lines in self._tellings(columns):
                if len(lines) <= room:
                    return lines
        topic, position = self._stops[self._stop]
        heading = self._heading(topic, position, columns) if self._stop else []
        others = len(self._first_places) - 1
        rest = f"… and {others} more (Tab)" if others else "… more in a taller window"
        lines = [*heading, *topic.details("without advice", columns)]
        return [*lines[: max(room - 1, 0)], [("class:strong", MARGIN + rest)]]

    def _tellings(self, columns: int) -> Iterator[list[Line]]:
        """Ever shorter: advice is dropped first, then the details of the other topics."""
        lengths: tuple[tuple[Length, Length], ...] = (
            ("full", "full"),
            ("full", "without advice"),
            ("without advice", "heading"),
        )
        if self._is_light:
            lengths = (("without advice", "heading"),)
        if self._leaves_room and not self._stop:  # the verdict of a run matters more than details seen before
            lengths += (("heading", "heading"),)
        for of_current, of_others in lengths:
            lines: list[Line] = []
            for rank, (topic, position) in enumerate(self._first_places.items()):
                if rank:
                    lines += [[]] if lines and of_others != "heading" else []
                    lines += self._heading(topic, position, columns)
                lines += topic.details(
                    of_current if topic == self._stops[self._stop][0] else of_others, columns
                )
            yield lines

    def _paste(self, width: int, room: int) -> list[Line]:
        rows = self._listing.rows(width)
        if len(rows) <= max(room, 1):
            whole = self._listing.draw_whole(width)
            if len(whole) <= room or len(rows) == 1:
                return whole
        room = max(room - 1, 2)  # one line says what is out of sight
        if self._top is None:
            # The verdict of a run has no place of its own, and leaves the next one in sight.
            places = (place for _, place in self._stops[self._stop :] if place is not None)
            stop = self._listing.row_of(next(places, 0), width)
            top = stop - len(self._page(rows[max(stop - 2, 0) : stop][::-1], (room - 2) // 2))
        else:
            top = self._listing.row_like(self._top, width)
        top = min(top, len(rows) - len(self._page(rows[: -room - 1 : -1], room)))
        page = self._page(rows[top : top + room], room)
        above = self._page(rows[max(0, top - room) : top][::-1], room)
        below = len(rows) - top - len(page)
        self._previous_page = rows[top - len(above)]
        self._next_page = rows[top + len(page) if below else top]
        return [*(line for drawn in page for line in drawn), self._footer(top, below, width)]

    def _page(self, rows: Sequence[Row], room: int) -> list[list[Line]]:
        return fitting(map(self._listing.draw, rows), room)

    def _footer(self, above: int, below: int, width: int) -> Line:
        words = ", ".join(out_of_sight(above, below))
        if len(self._stops) > 1 and len(with_tab := f"{words}, next finding (Tab)") <= width:
            words = with_tab
        return [("class:strong", shortened(words, width))]
