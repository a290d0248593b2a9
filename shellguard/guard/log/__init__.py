"""Recording cards and runs. Nothing here raises: a log that cannot be written must not stand in the way.

Each becomes one line, redacted and cut to size.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from shellguard.analysis.rules.provenance import definitions_behind
from shellguard.analysis.text import Shell
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.guard.log import store
from shellguard.guard.log.store import MAX_ENTRY_BYTES, VERSION, Entry, LoggedFinding, LoggedReport
from shellguard.guard.redact import Redactor, texts_of
from shellguard.guard.settings import load_settings
from shellguard.locations import current_folder

if TYPE_CHECKING:
    from shellguard.supervisor.protocol import Job

IN_A_PROBE = "SHELLGUARD_DOCTOR"  # set in the shells that the doctor starts: their card is not the user's
_MOST_REPORTS = 5
_SHRINKINGS = (1, 2, 4, 8, 16, 64)  # by which every limit is divided, until the entry fits
_COLOUR_OR_MOVEMENT = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]"


class Report(Protocol):
    """What we need of `box.reports.Report`, which is a layer above."""

    @property
    def job(self) -> "Job": ...
    @property
    def shell(self) -> str | None: ...
    def to_json(self) -> dict[str, object]: ...


class _Event(NamedTuple):
    source: Literal["card", "run"]
    text: str
    shell: str
    verdict: Verdict
    decision: str
    reports: Sequence[Report]


def record_card(
    text: str, shell: Shell, verdict: Verdict, decision: str, reports: Sequence[Report] = ()
) -> None:
    """A routine paste is not recorded even if it had a card, or `paranoid` would keep a second history."""
    if verdict.level >= Level.CAUTION or verdict.repair or reports:
        findings = tuple(_without_definitions(each, verdict) for each in verdict.findings)
        _record(_Event("card", text, shell, verdict._replace(findings=findings), decision, reports))


def _without_definitions(finding: Finding, verdict: Verdict) -> Finding:
    """What an alias or function holds is the user's own, and a message can quote it."""
    definitions = definitions_behind(finding)
    if not definitions or any(each.message == finding.message for each in verdict.analysis.findings):
        return finding
    message = f"does what the rule describes, through your {definitions[0].kind} {definitions[0].name}"
    return finding._replace(message=message, consequence="", revealed=None)


def record_run(report: Report) -> None:
    """Of `shellguard run`. If no box came to stand, there is nothing to tell."""
    if report.shell is not None:
        _record(_Event("run", report.job.text, report.job.shell, Verdict(), "box", [report]))


def _record(event: _Event) -> None:
    # Settings that cannot be read end it too: they may say `log = false`.
    with suppress(Exception):
        if IN_A_PROBE not in os.environ and load_settings().log:
            store.append(_entry_line(event))


def _entry_line(event: _Event) -> bytes:
    reports: list[Any] = [report.to_json() for report in event.reports]
    # A quiet run does not take back what an earlier one showed, so the gravest are kept.
    gravest = sorted(range(len(reports)), key=lambda index: _level_of(reports[index]))[-_MOST_REPORTS:]
    reports = [reports[index] for index in sorted(gravest)]
    revealed = [finding.revealed or "" for finding in event.verdict.findings]
    sent = texts_of({file.data for report in event.reports for file in report.job.files})
    run = (_command(program["argv"]) for report in reports for program in report["processes"] or ())
    concealer = Redactor([event.text, event.verdict.repaired or "", *revealed, *sent, *set(run)])
    for shrinking in _SHRINKINGS:
        line = json.dumps(_Writer(concealer, shrinking).entry(event, reports)).encode() + b"\n"
        if len(line) <= MAX_ENTRY_BYTES:
            break
    return line


class _Writer:
    def __init__(self, concealer: Redactor, shrinking: int) -> None:
        self._concealer = concealer
        self._longest_text, self._longest_phrase = 8000 // shrinking, max(400 // shrinking, 40)
        self._most_findings, self._most_items = max(20 // shrinking, 1), max(60 // shrinking, 1)

    def entry(self, event: _Event, reports: list[Any]) -> Entry:
        verdict = event.verdict
        return Entry(
            version=VERSION,
            id=os.urandom(4).hex(),
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            source=event.source,
            folder=self._phrase(current_folder() or ""),
            shell=event.shell,
            level=str(max([verdict.level, *map(_level_of, reports)])),
            decision=event.decision,
            text=self._text(event.text),
            repaired=verdict.repaired and self._text(verdict.repaired),
            findings=self._findings([finding.to_json() for finding in verdict.findings]),
            findings_not_kept=max(len(verdict.findings) - self._most_findings, 0),
            reports=[self._report(report) for report in reports],
        )

    def _report(self, report: Any) -> LoggedReport:
        findings = report["findings"] or []
        # A dotfile in the home folder is to outlast the thousands of files of a package, and the project's.
        files = report["files"] and sorted(
            report["files"],
            key=lambda file: (not file["path"].startswith(("~", "/")), file["path"].count("/")),
        )
        return LoggedReport(
            runner=self._phrase(report["runner"]),
            boundary=self._phrase(report["boundary"]),
            reach=report["reach"] and self._phrase(report["reach"]),
            status=report["status"],
            exit_code=report["exit_code"],
            level=report["level"],
            headline=self._phrase(report["headline"]),
            findings=self._findings(findings),
            findings_not_kept=max(len(findings) - self._most_findings, 0),
            programs=self._items(report["processes"], lambda program: _command(program["argv"])),
            files=self._items(files, _file),
            hosts=self._items(report["network"], _host),
            decoys=self._items(report["decoys"], str),
            caveats=self._items(report["caveats"], str) or [],
            # A colour code next to a token would hide where the token starts.
            output=self._text(re.sub(_COLOUR_OR_MOVEMENT, "", report["output"]).replace("\r\n", "\n")),
        )

    def _findings(self, findings: list[Any]) -> list[LoggedFinding]:
        return [
            LoggedFinding(
                rule=finding["rule"][: self._longest_phrase],
                level=finding["level"],
                message=self._phrase(finding["message"]),
                consequence=self._phrase(finding["consequence"]),
                revealed=finding["revealed"] and self._phrase(finding["revealed"]),
                policy=finding["policy"] and self._phrase(finding["policy"]),
            )
            for finding in findings[: self._most_findings]
        ]

    def _items(self, items: list[Any] | None, in_words: Callable[[Any], str]) -> list[str] | None:
        if items is None:
            return None
        rest = len(items) - self._most_items
        kept = [self._phrase(in_words(item)) for item in items[: self._most_items]]
        return [*kept, f"[{rest:,} more not kept]"] if rest > 0 else kept

    def _text(self, text: str) -> str:
        return self._concealer.ends_of(text, self._longest_text)

    def _phrase(self, text: str) -> str:
        return self._concealer.start_of(text, self._longest_phrase)


def _level_of(report: Any) -> Level:
    """A run that nobody watched is not one in which nothing was found."""
    return Level[(report["level"] or "note").upper()]


def _command(argv: list[str]) -> str:
    """Quoting would respell a secret that holds a quote, so that it could not be found."""
    return " ".join(word if "'" in word else shlex.quote(word) for word in argv)


def _file(file: Any) -> str:
    """What was changed in a file that was there already, such as an rc file, follows on further lines."""
    diff = file["diff"] if file["change"] == "modified" and file["diff"] else ""
    changes = [line for line in diff.split("\n") if line.startswith(("+", "-"))]
    return "\n".join([f"{file['change']} {file['path']}", *changes])


def _host(host: Any) -> str:
    return f"{host['host']}:{host['port']}" + ("" if host["allowed"] else " (refused)")
