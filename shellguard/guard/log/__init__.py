"""Recording cards and runs. Nothing here raises: a log that cannot be written must not stand in the way."""

import os
from collections.abc import Sequence
from contextlib import suppress

from shellguard.analysis.verdict import Level, Shell, Verdict
from shellguard.guard.log import store
from shellguard.guard.log.entry import Report, Subject, entry_line
from shellguard.guard.settings import load_settings

IN_A_PROBE = "SHELLGUARD_DOCTOR"  # set in the shells that the doctor starts: their card is not the user's


def record_card(
    text: str, shell: Shell, verdict: Verdict, decision: str, reports: Sequence[Report] = ()
) -> None:
    """A routine paste is not recorded even if it had a card, or `paranoid` would keep a second history."""
    if verdict.level >= Level.CAUTION or verdict.repair or reports:
        _record(Subject("card", text, shell, verdict, decision, reports))


def record_run(report: Report) -> None:
    """Of `shellguard run`. If no box came to stand, there is nothing to tell."""
    if report.shell is not None:
        _record(Subject("run", report.job.text, report.job.shell, Verdict(), "box", [report]))


def _record(subject: Subject) -> None:
    # Settings that cannot be read end it too: they may say `log = false`.
    with suppress(Exception):
        if IN_A_PROBE not in os.environ and load_settings().log:
            store.append(entry_line(subject))
