"""What the card has to say about a paste: its findings and its repair, each told in the same way."""

from collections.abc import Iterable
from typing import Literal

from shellguard.analysis.text import Repair, Span
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.lazy import NamedTuple
from shellguard.ui.hint import NOTICE, REPAIR
from shellguard.ui.listings.verdict import attribution, with_tildes
from shellguard.ui.terminal.prose import MARGIN, Line, hanging, paragraph
from shellguard.ui.terminal.text import cut, name_of, printable, shortened
from shellguard.wording import listed

Length = Literal["full", "without advice", "heading"]

_ROWS_OF_REVEALED_TEXT = 6
_ROWS_OF_A_MESSAGE, _ROWS_OF_A_NOTICE = 2, 4
_MOST_NAMES = 4


class Topic(NamedTuple):
    badge: str
    message: str
    names: str  # of the marked characters that are hard to see
    consequence: str = ""
    facts: tuple[str, ...] = ()
    revealed: str | None = None
    advice: str = ""
    source: str = ""  # the policy that it came from

    def heading(self, place: str, columns: int) -> list[Line]:
        badge = [(f"class:{self.badge} class:badge", f" {self.badge} "), ("", " ")]
        rows = _ROWS_OF_A_NOTICE if self.badge == NOTICE else _ROWS_OF_A_MESSAGE
        message = shortened(printable(self.message), rows * columns)  # it can quote a path of any length
        return hanging(badge, message + place, columns, "class:strong")

    def details(self, length: Length, columns: int) -> list[Line]:
        """Facts go first: they are the last to be cut, and nothing else on the screen tells them."""
        if length == "heading":
            return []
        lines: list[Line] = []
        for fact in self.facts:
            lines += hanging([("class:strong", f"{MARGIN}• ")], fact, columns, "class:strong")
        for prose in filter(None, (self.source, self.names, self.consequence)):
            lines += paragraph(prose, columns)
        if self.revealed is not None:
            lines += _quoted(self.revealed, columns)
        if self.advice and length == "full":
            lines += paragraph(self.advice, columns)
        return lines


_NOTHING_FOUND = Topic(
    str(Level.CLEAR),
    "nothing found",
    "",
    "Only the text was read. What the programs in it do shows when they run.",
)
_MERELY_HELD = Topic(str(Level.CLEAR), "nothing found, but paranoid asks about every paste", "")


def topics_of(text: str, verdict: Verdict) -> list[tuple[Topic, int | None]]:
    """Each with its place in the text if it has one, the weightiest first. A repair outweighs only notes."""
    topics = [(_of_finding(text, each), _place(each)) for each in verdict.findings]
    if repair := verdict.mangling:
        stops = len(verdict.stopping_findings)
        mended = _of_repair(text, repair)
        topics = [
            (topic._replace(names="") if topic.names == mended.names else topic, at) for topic, at in topics
        ]
        topics.insert(stops, (mended, repair.edits[0].span.start))
    notices = list(verdict.notices)
    if verdict.excuse and not verdict.stop:
        notices.append(f"Enter runs this without a card: {verdict.excuse}")
    nothing = _MERELY_HELD if verdict.held else _NOTHING_FOUND
    return [
        *(topics or [(nothing, None)]),
        *((Topic(NOTICE, with_tildes(notice), ""), None) for notice in notices),
    ]


def _place(finding: Finding) -> int | None:
    return finding.span.start if finding.span.end else None


def _of_finding(text: str, finding: Finding) -> Topic:
    names = _names(text, finding.marks)
    return Topic(
        str(finding.level),
        finding.message,
        names,
        finding.consequence,
        (*finding.through, *finding.facts),
        finding.revealed,
        finding.advice,
        attribution(finding),
    )


def _of_repair(text: str, repair: Repair) -> Topic:
    return Topic(REPAIR, f"has {listed(repair.damage)}", _names(text, (edit.span for edit in repair.edits)))


def _names(text: str, spans: Iterable[Span]) -> str:
    characters = dict.fromkeys("".join(text[start:end] for start, end in spans))
    names = list(filter(None, map(name_of, characters)))
    return ", ".join(names[:_MOST_NAMES]) + (", …" if len(names) > _MOST_NAMES else "")


def _quoted(hidden: str, columns: int) -> list[Line]:
    width = columns - len(MARGIN) - len("│ ")
    start = hidden[: width * _ROWS_OF_REVEALED_TEXT]
    rows = [row for line in start.removesuffix("\n").split("\n") for row in cut(printable(line), width)]
    lines = paragraph("The hidden text reads:", columns)
    lines += [[("", f"{MARGIN}│ "), ("class:strong", row)] for row in rows[:_ROWS_OF_REVEALED_TEXT]]
    if len(rows) > _ROWS_OF_REVEALED_TEXT or start != hidden:
        lines += paragraph("… and it goes on", columns)
    return lines
