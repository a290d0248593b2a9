"""A fetched script to read: where it is from, what was found in it, and its source or its changes."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.verdict import Finding, Level, Span, Verdict
from shellguard.guard.assess import assess
from shellguard.guard.scripts.pinned import Pinned, Script
from shellguard.guard.scripts.plan import DOWNLOAD_AND_RUN, Rewritten, Unpinned
from shellguard.guard.scripts.reading import UNREAD, shell_of, text_of
from shellguard.supervisor.network.access import literal, loopback_addresses
from shellguard.ui.card.scroller import Scroller
from shellguard.ui.card.source import Listing
from shellguard.ui.card.subject import SAVED_SCRIPT
from shellguard.ui.card.topics import Facts, topics_of
from shellguard.ui.terminal.prose import MARGIN, Line, hanging, paragraph, some_of

_MOST_NAMED = 30


def summary(script: Script, pinned: Pinned) -> Iterator[tuple[str, str]]:
    """Labelled sentences."""
    yield "from", script.request.url
    yield from (("sent to", url) for url in script.redirects)
    if doubt := _doubt_of_origin(script):
        yield "", doubt
    if inside := from_inside(script):
        yield "", inside
    yield "sha256", script.sha256
    yield "size", _size(script)
    yield "history", history(script) or "You have not run a script from this address through ShellGuard."
    further = pinned.further(script)
    named = [f"{each.address} ({each.reason})" for each in pinned.unpinned] + further[:_MOST_NAMED]
    if len(further) > _MOST_NAMED:
        named.append(f"… and {len(further) - _MOST_NAMED} more")
    if any(finding.rule == UNREAD for finding in script.reading.findings):
        named.append("Whatever the part that was not read fetches.")
    if not named:
        yield "fetches", "No further download was found."
    for index, name in enumerate(named):
        yield "" if index else "unpinned", name


def history(script: Script) -> str | None:
    if script.approval is None:
        return None
    day = f"{script.approval.when:%Y-%m-%d}"
    if not script.has_changed:
        return f"The same as when you ran it on {day}."
    return f"Changed since you ran it on {day}{'' if script.approved_data else '; that copy is gone'}."


def from_inside(script: Script) -> str | None:
    """A name can look like any site's, and lead to a router or an intranet."""
    host = urlsplit((script.request.url, *script.redirects)[-1]).hostname or ""
    if not script.is_private or literal(host) or loopback_addresses(host):
        return None
    return f"{host} is on this machine or a private network. A box would get what it answered."


def not_pinned(unpinned: Unpinned) -> str:
    return f"{unpinned.address} is not pinned: {unpinned.reason}"


def pinned_verdict(pinned: Pinned, verdict: Verdict, facts: Facts) -> tuple[str, Verdict, Facts]:
    """The line that will run, with all that was found in the paste and now also in its scripts."""
    line, (shell, comments) = pinned.here(), pinned.plan.dialect
    found = {
        finding._replace(marks=tuple(map(line.span_of, finding.marks))): facts.get(finding, ())
        for finding in verdict.findings
        if finding.rule != DOWNLOAD_AND_RUN
    }
    reasons = tuple(f"{not_pinned(each)}." for each in pinned.unpinned)
    for finding in assess(line.text, shell, comments=comments).findings:
        if finding.rule == DOWNLOAD_AND_RUN:
            found[finding], reasons = reasons, ()
    for script in pinned.scripts:
        further = pinned.further(script)
        told = [
            from_inside(script),
            history(script),
            f"Not pinned: {some_of(further)}." if further else None,
            *reasons,
        ]
        finding = _under_policy(_as_finding(script, line), verdict)
        found[finding], reasons = tuple(filter(None, told)), ()
    return line.text, verdict._replace(findings=gravest_first(found), repair=None), found


def _under_policy(finding: Finding, as_pasted: Verdict) -> Finding:
    """What a team says of downloads holds for their copies too, or `i` would be a way round it."""
    for download in as_pasted.findings:
        if download.rule == DOWNLOAD_AND_RUN and download.level >= finding.level and not finding.policy:
            advice = download.advice if download.policy else ""
            return finding._replace(
                level=download.level, advice=advice, policy=download.policy, link=download.link
            )
    return finding


def _as_finding(script: Script, line: Rewritten) -> Finding:
    """Never below caution: it is still a stranger's code, and nothing found is no proof."""
    as_root = " as root" if any(download.as_root for download in script.downloads) else ""
    host = urlsplit(script.request.url).hostname
    starts = [line.span_of(download.span).start for download in script.downloads]
    marks = tuple(Span(start, line.text.index("cat", start) + len("cat")) for start in starts)
    stops = [finding for finding in script.reading.findings if finding.level >= Level.CAUTION]
    if not stops:
        consequence = "The site can no longer change it. Nothing that would stop a paste was found in it."
        message = f"runs the saved script from {host}{as_root}"
        return Finding(SAVED_SCRIPT, Level.CAUTION, message, consequence, "", marks)
    gravest, *others = stops
    message = f"runs a script that {gravest.message}" + (f" (and {len(others)} more)" if others else "")
    consequence = f"It is the saved copy from {host}, and runs{as_root or ' as you'}. {gravest.consequence}"
    return gravest._replace(
        rule=SAVED_SCRIPT, message=message, consequence=consequence, advice="", marks=marks
    )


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
    return f"{size}, {lines:,} line{'s' * (lines > 1)} for {language}"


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
