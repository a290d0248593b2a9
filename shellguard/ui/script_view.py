"""A fetched script to read: where it is from, what was found in it, and its source or its changes."""

from shellguard.pins.pinned import Pinned, Script
from shellguard.pins.reading import shell_of, text_of
from shellguard.ui.listing import Listing
from shellguard.ui.prose import MARGIN, Line, hanging, paragraph
from shellguard.ui.script_facts import summary
from shellguard.ui.scroller import Scroller
from shellguard.ui.topics import topics_of
from shellguard.verdict import Verdict

_LABEL_WIDTH = 10
_ROWS_ABOVE_A_FINDING = 2


class SourceView(Scroller):
    def __init__(self, script: Script, pinned: Pinned) -> None:
        text, language, findings, _ = script.reading
        super().__init__("script", _title(script, pinned), Listing.of_script(text or "", language, findings))
        self._summary = list(summary(script, pinned))
        self._is_shell = shell_of(language) is not None
        self._language = language
        self._stops = topics_of(text or "", Verdict(findings), {}) if findings else []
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
        lines: list[Line] = []
        for label, words in self._summary:
            lines += hanging([("class:strong", f"{MARGIN}{label:<{_LABEL_WIDTH}}")], words, columns)
        lines.append([])
        for topic, position in self._stops:
            lines += topic.heading(self._listing.place(position), columns)
        if not self._stops:
            lines += paragraph("Nothing found in it, which is no proof that it is harmless.", columns)
        if not self._is_shell:
            lines += paragraph(
                f"ShellGuard reads shell code well, and {self._language} only in part.", columns
            )
        return [*lines, []]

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


def _title(script: Script, pinned: Pinned) -> str:
    name = script.request.url.partition("?")[0].rstrip("/").rpartition("/")[2]
    count = len(pinned.scripts)
    return name if count == 1 else f"{pinned.scripts.index(script) + 1} of {count}: {name}"
