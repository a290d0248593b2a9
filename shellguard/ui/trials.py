"""The runs in a box that one card has made, and what they have shown."""

from collections.abc import Sequence
from contextlib import suppress

from shellguard.errors import ShellGuardError
from shellguard.paste.secrets import redact
from shellguard.reports import Report, save_report
from shellguard.reports.judgement import INCONCLUSIVE
from shellguard.runners import Job, Runner, RunnerError
from shellguard.ui.asking import ask, tell
from shellguard.ui.card_view import OutputEnd
from shellguard.ui.consent import Code, consent_to_network, consent_to_secrets
from shellguard.ui.keyboard import Keyboard, terminal_columns
from shellguard.ui.output_view import OutputView, as_text
from shellguard.ui.question import EXPAND_REPORT, ONLY_BACK, SAVE_REPORT, SHOW_OUTPUT, Offer
from shellguard.ui.report_view import print_report, report_lines
from shellguard.ui.run_view import show_run
from shellguard.ui.subject import OBSERVED
from shellguard.verdict import Finding, Level, Shell, Span

_LAST_LINES = 3
_END_OF_OUTPUT = 4096  # characters in which to look for them
_ROWS_AROUND_A_REPORT = 3


class Trials:
    def __init__(self, shell: Shell, keyboard: Keyboard) -> None:
        self._shell, self._keyboard = shell, keyboard
        self._reports: list[Report] = []

    @property
    def reports(self) -> Sequence[Report]:
        return self._reports

    def offers(self, *, can_save: bool) -> list[Offer]:
        if not self._reports:
            return []
        return [SHOW_OUTPUT] * bool(self._reports[-1].output) + [EXPAND_REPORT] + [SAVE_REPORT] * can_save

    def end_of_output(self) -> OutputEnd | None:
        """None after a run that raised an alarm: the room is then for its report."""
        if not self._reports or _gravest_seen(report := self._reports[-1]) > Level.NOTE:
            return None
        lines = [line for line in as_text(report.output[-_END_OF_OUTPUT:]).split("\n") if line.strip()]
        below = len(report_lines(report, terminal_columns() - 1, expanded=False)) + _ROWS_AROUND_A_REPORT
        return OutputEnd(lines[-_LAST_LINES:], below) if lines else None

    def show_output(self) -> None:
        ask(OutputView(self._reports[-1].output), ONLY_BACK, self._keyboard)

    def finding(self, *, is_pinned: bool) -> Finding | None:
        """A quiet run does not take back what an earlier one showed. It does settle a doubt."""
        gravest = max(reversed(self._reports), key=_gravest_seen, default=None)
        return observed(gravest, of_other_bytes=is_pinned and not gravest.job.files) if gravest else None

    def send(self, job: Job, scripts: Sequence[Code], runner: Runner | RunnerError) -> bool:
        """False if the user went back, so that nothing was sent or printed."""
        if isinstance(runner, RunnerError):
            tell(runner)
            print()
            return True
        choice = consent_to_secrets(job, self._shell, self._keyboard) if runner.remote else "send-secrets"
        if choice == "back":
            return False
        arriving = job.text if choice == "send-secrets" else redact(job.text)
        code = [(arriving, self._shell), *scripts]
        if reach := consent_to_network(runner, code, self._refused_hosts(), self._keyboard):
            self._run(runner, job._replace(network=reach), send_secrets=choice == "send-secrets")
        return reach is not None

    def expand_report(self) -> None:
        with suppress(KeyboardInterrupt), self._keyboard.interruptible():
            print_report(self._reports[-1], expanded=True)
        print()

    def save_report(self) -> None:
        try:
            tell(f"the report is in {save_report(self._reports[-1])}")
        except ShellGuardError as error:
            tell(error)
        print()

    def _run(self, runner: Runner, job: Job, *, send_secrets: bool) -> None:
        report = Report(runner, job)
        try:
            with suppress(KeyboardInterrupt), self._keyboard.interruptible():
                show_run(runner, job, send_secrets=send_secrets, report=report, how_to_expand="x lists all.")
        except RunnerError as error:
            tell(error)
        if report.shell is not None:  # it began, and what it did counts however it ended
            self._reports.append(report)
        print()

    def _refused_hosts(self) -> list[str]:
        """Of any run: one that then got its host does not show that the next can do without."""
        hosts = (each for report in self._reports for each in report.evidence.hosts.values())
        return list(dict.fromkeys(each.host for each in hosts if not each.allowed))


def observed(report: Report, *, of_other_bytes: bool = False) -> Finding:
    """A site can give the box one script and `i` another."""
    where = "in a box, with another download than the saved copy" if of_other_bytes else "in a box"
    return Finding(OBSERVED, report.level, f"{where}: {report.headline}", "", "", (Span(0, 0),))


def _gravest_seen(report: Report) -> Level:
    """A mere note does not outweigh a later run."""
    return max([Level.NOTE, *(each.level for each in report.findings if each.rule != INCONCLUSIVE)])
