"""The runs in a box that one card has made, and what they have shown."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from shellguard.analysis.paste.secrets import redact
from shellguard.analysis.verdict import Finding, Level, Shell, Span
from shellguard.box.choose import choose_runner, each_runner_name, runner_settings
from shellguard.box.reports import Report, save_report
from shellguard.box.reports.judgement import INCONCLUSIVE
from shellguard.box.runner import Runner, RunnerError
from shellguard.errors import ShellGuardError
from shellguard.guard.settings import Settings
from shellguard.supervisor.protocol import Job
from shellguard.ui.card.ask import ask, tell
from shellguard.ui.card.consent import Code, consent_to_network, consent_to_secrets
from shellguard.ui.card.layout import OutputEnd, Prompt
from shellguard.ui.card.question import EXPAND_REPORT, ONLY_BACK, SAVE_REPORT, SHOW_OUTPUT, Offer, Question
from shellguard.ui.card.scroller import OutputView, as_text
from shellguard.ui.card.subject import OBSERVED
from shellguard.ui.card.topics import Topic
from shellguard.ui.run.live import show_run
from shellguard.ui.run.report import print_report, report_lines
from shellguard.ui.terminal.keyboard import Keyboard, terminal_columns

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


_RUNNERS_ON_A_PAGE, _RUNNERS_ON_A_NARROW_PAGE = 5, 3
_NARROW = 70
_NONE_ELSEWHERE = "you have none on another machine. Add one: shellguard runners add NAME ssh://HOST"

RUNNER_PROMPT = Topic("runner", "Where should it be tried?", "")


class Runners:
    """Those on offer, and the one that `s` uses. One that cannot be used is its error, and is not skipped."""

    def __init__(self, *, remote_only: bool = False, only: Runner | RunnerError | None = None) -> None:
        """With `remote_only`, none on this machine is on offer. `only` stands in for all of them."""
        self._known = {} if only is None else {"": only}
        self._unseen = _on_offer(remote_only) if only is None else iter(())
        self._known.update(islice(self._unseen, 2))  # enough for the first card
        self.chosen = next(iter(self._known.values()), RunnerError(_NONE_ELSEWHERE))

    @property
    def offers(self) -> list[Offer]:
        return [Offer("other-runner", "o", "other runner", "")] if len(self._known) > 1 else []

    def pick(self, keyboard: Keyboard) -> None:
        size = _RUNNERS_ON_A_NARROW_PAGE if terminal_columns() < _NARROW else _RUNNERS_ON_A_PAGE
        self._known.update(self._unseen)
        runners, start = list(self._known.items()), 0
        while True:
            question = which_runner(dict(runners[start : start + size]), has_more=len(runners) > size)
            answer = ask(Prompt(RUNNER_PROMPT), question, keyboard)
            if answer.choice != "more":
                self.chosen = self._known.get(answer.subject, self.chosen)
                return
            start = start + size if start + size < len(runners) else 0


def send_offer(runner: Runner | RunnerError) -> Offer:
    if isinstance(runner, RunnerError):
        return Offer("send", "s", "send to a runner", f"not possible: {runner}")
    return Offer("send", "s", f'send to "{runner.name}"', runner.boundary)


def which_runner(runners: dict[str, Runner | RunnerError], *, has_more: bool) -> Question:
    offers = [
        Offer("pick", str(number), redact(name), send_offer(runner).meaning, subject=name)
        for number, (name, runner) in enumerate(runners.items(), 1)
    ]
    back = Offer("back", "b", "back", "")
    return Question((*offers, *[Offer("more", "m", "more runners", "")] * has_more, back), back)


def _on_offer(remote_only: bool) -> Iterator[tuple[str, Runner | RunnerError]]:
    try:
        settings = runner_settings()
        for name in each_runner_name(settings):
            runner = _runner(name, settings)
            if isinstance(runner, RunnerError) or not (remote_only and runner.on_this_machine):
                yield name, runner
    except RunnerError as error:  # the card's other choices must still work
        yield "", error


def _runner(name: str, settings: Settings) -> Runner | RunnerError:
    try:
        return choose_runner(name, settings=settings)
    except RunnerError as error:
        return error
