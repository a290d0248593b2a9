"""The card's `i`: fetch the scripts that a paste runs, and show where each is from, what it would do here,
what was found in it, and its source or its changes.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.rules import Tag, any_tagged
from shellguard.analysis.verdict import Verdict
from shellguard.guard.scripts.pinned import Fetch, Pinned, Script
from shellguard.guard.scripts.reading import shell_of, text_of
from shellguard.guard.subject import Subject
from shellguard.ui.card.ask import ask, tell
from shellguard.ui.card.overview import Row, heading, overview
from shellguard.ui.card.question import BACK_TO_CARD, Offer, Question
from shellguard.ui.card.scroller import Scroller
from shellguard.ui.card.source import Listing
from shellguard.ui.card.topics import topics_of
from shellguard.ui.terminal.keyboard import Keyboard, terminal_columns
from shellguard.ui.terminal.prose import MARGIN, WIDEST_PROSE, Line, hanging, paragraph
from shellguard.ui.terminal.text import printable, shortened
from shellguard.wording import count

_MOST_NAMED = 30
_LABEL_WIDTH = 10
_ROWS_ABOVE_A_FINDING = 2


def fetch_scripts(
    subject: Subject, keyboard: Keyboard, fetch: Fetch | None = None, *, quietly: bool = False
) -> Pinned | None:
    """None if there is none to read, and then the user has been told why.

    A fetch that is done `quietly` leaves nothing on the screen, unless it fails.
    """
    pinned = None
    announce = say_in_passing if quietly else tell
    with suppress(KeyboardInterrupt), keyboard.interruptible():
        pinned = subject.fetch_scripts(lambda url: announce(f"fetching {url} (Ctrl-C stops)"), fetch)
    if quietly:
        say_in_passing("")
    if pinned is None:
        tell("interrupted; nothing is pinned")
    for each in pinned.unpinned if pinned else ():
        tell(printable(str(each)))  # also its line ends, which can be the site's
    if not quietly:
        print()
    return pinned if pinned and pinned.scripts else None


def read_scripts(pinned: Pinned, keyboard: Keyboard, *, changes_first: bool = False) -> None:
    @cache  # each keeps its place
    def view(index: int, shows_changes: bool) -> SourceView | ChangesView:
        return (ChangesView if shows_changes else SourceView)(pinned.scripts[index], pinned)

    changed = [index for index, script in enumerate(pinned.scripts) if script.has_diff and changes_first]
    index, shows_changes = min(changed, default=0), bool(changed)
    while True:
        question = what_to_read(pinned.scripts[index], len(pinned.scripts), shows_changes=shows_changes)
        choice = ask(view(index, shows_changes), question, keyboard).choice
        if choice == "back":
            return
        shows_changes = choice == "changes" and not shows_changes
        index = (index + (choice == "more")) % len(pinned.scripts)


def what_to_read(script: Script, total: int, *, shows_changes: bool) -> Question:
    """Nothing runs from here: the card shows the line that would."""
    changes = Offer("changes", "d", "the whole script" if shows_changes else "what changed", "")
    others = [changes] * script.has_diff + [Offer("more", "i", "next script", "")] * (total > 1)
    return Question((*others, BACK_TO_CARD), BACK_TO_CARD)


def say_in_passing(words: str) -> None:
    """In a row that the next words replace."""
    columns = terminal_columns() - 1
    print(f"\r{shortened(printable(words), columns):<{columns}}\r", end="", flush=True)


def origin(script: Script) -> Iterator[Row]:
    yield "from", script.request.url
    yield from (("sent to", url) for url in script.redirects)
    if doubt := _doubt_of_origin(script):
        yield "", doubt
    if inside := script.private_origin:
        yield "", inside


def details(script: Script, pinned: Pinned) -> Iterator[Row]:
    yield "sha256", script.sha256
    yield "size", _size(script)
    yield "history", script.history or "You have not run a script from this address through ShellGuard."
    further = pinned.further(script)
    named = [f"{each.address} ({each.reason})" for each in pinned.unpinned] + further[:_MOST_NAMED]
    if len(further) > _MOST_NAMED:
        named.append(f"… and {len(further) - _MOST_NAMED} more")
    if any_tagged(script.reading.findings, Tag.UNREAD):
        named.append("Whatever the part that was not read fetches.")
    if not named:
        yield "fetches", "No further download was found."
    for index, name in enumerate(named):
        yield "" if index else "unpinned", name


def _doubt_of_origin(script: Script) -> str | None:
    addresses = map(parse_address, (script.request.url, *script.redirects))
    if any(address.scheme == "http" and not address.is_loopback for address in addresses):
        return "It came over plain HTTP, so anyone on the way could have changed it."
    if not script.request.verifies:
        return "Its certificate was not checked, so anyone on the way could have changed it."
    return None


def _size(script: Script) -> str:
    text, language = script.reading.text, script.reading.language
    size = f"{len(script.data):,} bytes"
    if text is None:
        return f"{size}, not text"
    if len(script.data) > MAX_BYTES:
        return f"{size} for {language}; only the first {MAX_BYTES >> 20} MiB is read and shown"
    lines = text.removesuffix("\n").count("\n") + 1
    return f"{size}, {count(lines, 'line')} for {language}"


class SourceView(Scroller):
    def __init__(self, script: Script, pinned: Pinned) -> None:
        text, language, findings, *_ = script.reading
        super().__init__("script", _title(script, pinned), Listing.of_script(text or "", language, findings))
        self._origin, self._details = list(origin(script)), list(details(script, pinned))
        self._heading_of_overview = heading(script.reading, pinned.plan.place.machine)
        self._overview = cache(lambda width: list(overview(script, width, is_root=pinned.plan.place.is_root)))
        self._is_text = bool(text)
        self._is_shell = shell_of(language) is not None
        self._language = language
        self._stops = topics_of(text or "", Verdict(findings)) if findings else []
        self._stop: int | None = None  # the finding that Tab has reached
        self._follows_stop = False

    def scroll(self, rows: int) -> None:
        self._follows_stop = False
        super().scroll(rows)

    def next_finding(self) -> None:
        self._go_to(0 if self._stop is None else self._stop + 1)

    def previous_finding(self) -> None:
        self._go_to((self._stop or 0) - 1)

    def _go_to(self, stop: int) -> None:
        if self._stops:
            self._stop, self._follows_stop = stop % len(self._stops), True

    def _wanted_top(self, front: int, width: int) -> int:
        if self._stop is None or not self._follows_stop:
            return self._top
        position = self._stops[self._stop][1]
        if position is None:
            return 0
        return front + self._listing.row_of(position, width) - min(_ROWS_ABOVE_A_FINDING, self._room // 4)

    def _front(self, columns: int) -> list[Line]:
        lines = _labelled(self._origin, columns)
        if self._is_shell and self._is_text:
            width = min(columns, WIDEST_PROSE) - len(MARGIN) - _LABEL_WIDTH
            lines += [[], *paragraph(self._heading_of_overview, columns)]
            lines += _labelled(self._overview(width), columns)
        lines.append([])
        for topic, position in self._stops:
            lines += topic.heading(self._listing.place(position), columns)
        if not self._stops:
            lines += paragraph("Nothing found in it, which is no proof that it is harmless.", columns)
        if not self._is_shell:
            lines += paragraph(
                f"ShellGuard reads shell code well, and {self._language} only in part.", columns
            )
        return [*lines, [], *_labelled(self._details, columns), []]

    def _explanation(self, columns: int, room: int) -> list[Line]:
        if self._stop is None:
            return []
        topic, position = self._stops[self._stop]
        heading = topic.heading(self._listing.place(position), columns)
        return [*heading, *topic.details("without advice", columns)][: max(room, 1)]

    def _more_keys(self) -> list[str]:
        if self._stop is not None:
            return [f"finding {self._stop + 1} of {len(self._stops)} (Tab)"]
        return ["to the findings (Tab)"] if self._stops else []


class ChangesView(Scroller):
    def __init__(self, script: Script, pinned: Pinned) -> None:
        assert script.approval and script.approved_data
        old, new = text_of(script.approved_data) or "", script.reading.text or ""
        super().__init__("script", f"{_title(script, pinned)}: changes", Listing.of_changes(old, new))
        added, removed = self._listing.count("+"), self._listing.count("-")
        self._words = f"Since you ran it on {script.approval.when:%Y-%m-%d}: "
        if added or removed:
            self._words += f"{added} line{'s' * (added != 1)} added, {removed} removed."
        else:
            self._words += "no line that is shown here has changed, but other bytes have."

    def _front(self, columns: int) -> list[Line]:
        return [*paragraph(self._words, columns), []]


def _labelled(rows: Iterable[Row], columns: int) -> list[Line]:
    leads = (([("class:strong", f"{MARGIN}{label:<{_LABEL_WIDTH}}")], words) for label, words in rows)
    return [line for lead, words in leads for line in hanging(lead, words, columns)]


def _title(script: Script, pinned: Pinned) -> str:
    name = script.request.url.partition("?")[0].rstrip("/").rpartition("/")[2]
    total = len(pinned.scripts)
    return name if total == 1 else f"{pinned.scripts.index(script) + 1} of {total}: {name}"
