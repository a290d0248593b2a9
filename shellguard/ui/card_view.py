"""What the card looks like, for a terminal of a given size."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from prompt_toolkit.styles import Style
from prompt_toolkit.utils import get_cwidth

from shellguard.ui.hint import shortened
from shellguard.ui.listing import Line, Listing, Row
from shellguard.ui.printable import printable
from shellguard.verdict import Finding, Shell, Verdict

Choice = Literal["send", "run", "edit", "reject"]

CONFIRMATION_WORD = "run"

# Only the terminal's own colours, which its theme keeps readable on a light or a dark ground.
STYLE = Style.from_dict(
    {
        "note": "bold",
        "caution": "bold ansiyellow",
        "danger": "bold ansired",
        "badge": "reverse",
        "strong": "bold",
        "spelled-out": "reverse",
        "comment": "italic",
        "keyword": "ansicyan",
        "string": "ansigreen",
        "variable": "ansimagenta",
    }
)

_MARGIN = "   "
_WIDEST_PROSE = 100
_NARROWEST_COLUMN = 30
_LINES_KEPT_FOR_THE_PASTE = 5
_ROWS_OF_REVEALED_TEXT = 6


class Offer(NamedTuple):
    choice: Choice
    key: str
    label: str
    meaning: str  # for a choice that runs the text: what it protects and what it exposes


class CardView:
    """The heading and the choices always show. The explanation shrinks to fit, and the paste scrolls."""

    def __init__(self, text: str, shell: Shell, verdict: Verdict) -> None:
        self._listing = Listing(text, shell, verdict.findings)
        # The same thing found twice is marked twice and explained once.
        distinct: dict[object, Finding] = {}
        for finding in verdict.findings:
            distinct.setdefault((finding.message, finding.consequence, finding.revealed), finding)
        self._findings = list(distinct.values())
        self._position: int | None = None  # in the text, of the top row; at first the gravest finding decides
        self._previous_page = self._next_page = 0

    def page_up(self) -> None:
        self._position = self._previous_page

    def page_down(self) -> None:
        self._position = self._next_page

    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]:
        heading = self._heading(self._findings[0], columns)
        gap: list[Line] = (
            [[]] if height - len(heading) - len(question) > _LINES_KEPT_FOR_THE_PASTE + 6 else []
        )
        room = height - len(heading) - len(question) - 3 * len(gap)
        width = columns - len(_MARGIN)
        least_of_paste = min(2 * len(self._listing.rows(width)), _LINES_KEPT_FOR_THE_PASTE)
        explanation = self._explanation(columns, room - least_of_paste)
        paste = [[("", _MARGIN), *line] for line in self._paste(width, room - len(explanation))]
        body = [*gap, *paste, *gap, *explanation, *gap]
        return [*heading, *body[: max(height - len(heading) - len(question), 0)], *question]

    def _heading(self, finding: Finding, columns: int) -> list[Line]:
        badge = [(f"class:{finding.level} class:badge", f" {finding.level} "), ("", " ")]
        place = f" (line {self._listing.line_of(finding.span.start)})" if self._listing.has_many_lines else ""
        message = shortened(printable(finding.message), 2 * columns)  # it can quote a path of any length
        return _hanging(badge, message + place, columns, "class:strong")

    def _explanation(self, columns: int, room: int) -> list[Line]:
        """The fullest telling that fits: advice is dropped first, then the lesser findings' details."""
        for advised, detailed in (
            (len(self._findings), len(self._findings)),
            (1, len(self._findings)),
            (0, 1),
        ):
            lines: list[Line] = []
            for rank, finding in enumerate(self._findings):
                if rank:
                    lines += [*([[]] if rank < detailed else []), *self._heading(finding, columns)]
                if rank < detailed:
                    lines += _details(finding, columns, with_advice=rank < advised)
            if len(lines) <= room:
                return lines
        return [*lines[: max(room - 1, 0)], [("", f"{_MARGIN}… more in a taller window")]]

    def _paste(self, width: int, room: int) -> list[Line]:
        rows = self._listing.rows(width)
        if len(rows) <= max(room, 1):
            whole = [line for row in rows for line in self._listing.draw(row, width)]
            if len(whole) <= room or len(rows) == 1:
                return whole
        room = max(room - 1, 2)  # one line says what is out of sight
        if self._position is None:
            rows_of_context = min(2, (room - 2) // 2)
            top = max(0, _row_at(rows, self._findings[0].span.start) - rows_of_context)
        else:
            top = _row_at(rows, self._position)
        top = min(top, len(rows) - len(self._page(rows[: -room - 1 : -1], width, room)))
        page = self._page(rows[top : top + room], width, room)
        above = self._page(rows[max(0, top - room) : top][::-1], width, room)
        below = len(rows) - top - len(page)
        self._previous_page = rows[top - len(above)].start
        self._next_page = rows[top + len(page) if below else top].start
        out_of_sight = [f"{top} above (PgUp)"] * bool(top) + [f"{below} below (PgDn)"] * bool(below)
        footer = [("class:strong", shortened(", ".join(out_of_sight), width))]
        return [*(line for drawn in page for line in drawn), footer]

    def _page(self, rows: Sequence[Row], width: int, room: int) -> list[list[Line]]:
        """As many of `rows` as fit, drawn."""
        page = []
        for row in rows:
            drawn = self._listing.draw(row, width)
            if (room := room - len(drawn)) < 0:
                break
            page.append(drawn)
        return page


def menu(offers: Sequence[Offer], highlighted: Offer, columns: int) -> list[Line]:
    label_width = max(get_cwidth(printable(offer.label)) for offer in offers)
    side_by_side = columns - len(" > k  ") - label_width - 2 >= _NARROWEST_COLUMN
    lines = []
    for offer in offers:
        pointer, style = (">", "class:strong") if offer == highlighted else (" ", "")
        key = [("class:strong", f" {pointer} {offer.key}  ")]
        if side_by_side:
            label = printable(offer.label)
            padded = label + " " * (label_width + 2 - get_cwidth(label))
            lines += _hanging([*key, (style, padded)], offer.meaning, columns)
        else:
            lines += _hanging(key, f"{offer.label}: {offer.meaning}", columns, style)
    return lines


def confirmation(meaning: str, typed: str, columns: int) -> list[Line]:
    request = f'Type "{CONFIRMATION_WORD}" and press Enter to run it here, {meaning}. Esc goes back.'
    return [
        *_hanging([("", _MARGIN)], request, columns),
        [("class:strong", " > "), ("", printable(typed)), ("[SetCursorPosition]", " ")],
    ]


def _details(finding: Finding, columns: int, *, with_advice: bool) -> list[Line]:
    margin = [("", _MARGIN)]
    lines = _hanging(margin, finding.consequence, columns)
    if finding.revealed is not None:
        lines.append([*margin, ("", "The hidden text reads:")])
        width = columns - len(_MARGIN) - len("│ ")
        start = finding.revealed[: width * _ROWS_OF_REVEALED_TEXT]
        rows = [row for line in start.removesuffix("\n").split("\n") for row in _cut(printable(line), width)]
        lines += [[*margin, ("", "│ "), ("class:strong", row)] for row in rows[:_ROWS_OF_REVEALED_TEXT]]
        if len(rows) > _ROWS_OF_REVEALED_TEXT or start != finding.revealed:
            lines.append([*margin, ("", "… and it goes on")])
    if with_advice and finding.advice:
        lines += _hanging(margin, finding.advice, columns)
    return lines


def _row_at(rows: Sequence[Row], position: int) -> int:
    return bisect_right(rows, position, key=lambda row: row.start) - 1


def _hanging(lead: Line, prose: str, columns: int, style: str = "") -> list[Line]:
    """`prose` after `lead`, wrapped and lined up under its own start."""
    indent = sum(get_cwidth(text) for _, text in lead)
    first, *rest = _wrapped(printable(prose), min(columns, _WIDEST_PROSE) - indent)
    return [[*lead, (style, first)], *([("", " " * indent), (style, row)] for row in rest)]


def _wrapped(prose: str, width: int) -> list[str]:
    """textwrap would do, but it counts a wide character as one column."""
    rows: list[str] = []
    for word in prose.split():
        if rows and get_cwidth(joined := f"{rows[-1]} {word}") <= width:
            rows[-1] = joined
        else:
            rows += _cut(word, width)
    return rows or [""]


def _cut(text: str, width: int) -> Iterator[str]:
    row, used = "", 0
    for char in text:
        if row and used + get_cwidth(char) > width:
            yield row
            row, used = "", 0
        row, used = row + char, used + get_cwidth(char)
    yield row
