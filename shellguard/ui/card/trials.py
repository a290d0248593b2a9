"""The card's `s`: what is asked before a paste goes to a box, the runs made, and what they have shown."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from shellguard.analysis.effects import EffectCache
from shellguard.analysis.effects.vocabulary import Effect
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.paste.secrets import Secret, find_secrets, redact
from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.text import Shell, Span
from shellguard.analysis.verdict import Analysis, Finding, Level, Verdict
from shellguard.box.network import NetworkRequest, reach_or_request
from shellguard.box.project.folder import ProjectFolder
from shellguard.box.reports import Report, save_report
from shellguard.box.runner import Inputs, Runner, RunnerError
from shellguard.errors import ShellGuardError
from shellguard.guard.settings.runners import LOCAL
from shellguard.guard.subject import OBSERVED
from shellguard.locations import from_home
from shellguard.supervisor.protocol import Job
from shellguard.supervisor.reach import NONE, PUBLIC, listed_hosts
from shellguard.ui.card.ask import ask, tell
from shellguard.ui.card.layout import CardView, OutputEnd, Prompt
from shellguard.ui.card.question import (
    EXPAND_REPORT,
    ONLY_BACK,
    REVIEW_CHANGES,
    SAVE_REPORT,
    SHOW_OUTPUT,
    WITH_A_TERMINAL,
    Choice,
    Offer,
    Question,
    what_of_a_private_host,
    what_of_network,
    what_of_secrets,
    what_of_the_project,
)
from shellguard.ui.card.scroller import OutputView, as_text
from shellguard.ui.card.topics import Topic
from shellguard.ui.run.live import keys_to, show_run, terminal_size
from shellguard.ui.run.report import print_report, report_lines
from shellguard.ui.terminal.keyboard import Keyboard, terminal_columns
from shellguard.ui.terminal.prose import some_of
from shellguard.wording import listed

if TYPE_CHECKING:
    from shellguard.box.project.registries import Registries
    from shellguard.box.project.trials import Trial
    from shellguard.box.reports.probe import Probe

_NAMED_CHANGES = 3
_LAST_LINES = 3
_END_OF_OUTPUT = 4096  # characters in which to look for them
_ROWS_AROUND_A_REPORT = 3


class OnProject(NamedTuple):
    folder: ProjectFolder
    effects: Sequence[Effect]  # of the paste in that place, with its scripts and recipes

    def registries(self) -> "Registries":
        from shellguard.box.project.registries import registries_for

        return registries_for(self.effects, *self.folder)


class _Sent(NamedTuple):
    """All that the user has agreed to."""

    runner: Runner
    job: Job
    project: OnProject | None
    send_secrets: bool
    probe: "Probe | None" = None


class Trials:
    def __init__(self, paste: Analysis, keyboard: Keyboard) -> None:
        self._shell, self._keyboard = paste.dialect.shell, keyboard
        self._cache = EffectCache()
        self._cache.add(paste)
        self._reports: list[Report] = []
        self._trial: Trial | None = None  # of the last run, if that was on the project
        self._last: _Sent | None = None

    @property
    def reports(self) -> Sequence[Report]:
        return self._reports

    def offers(self, *, can_save: bool) -> list[Offer]:
        if not self._reports:
            return []
        changes = [REVIEW_CHANGES] * self._has_changes
        return [
            *[WITH_A_TERMINAL] * self._reports[-1].wanted_a_terminal,
            *changes,
            *[SHOW_OUTPUT] * bool(self._reports[-1].output),
            EXPAND_REPORT,
            *[SAVE_REPORT] * can_save,
        ]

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

    def send(
        self,
        job: Job,
        scripts: Sequence[Analysis],
        runner: Runner | RunnerError,
        project: OnProject | None = None,
    ) -> bool:
        """False if the user went back, so that nothing was sent or printed."""
        if isinstance(runner, RunnerError):
            tell(runner)
            print()
            return True
        try:
            if project and not consent_to_copy(runner, project.folder, self._keyboard):
                return False
        except ShellGuardError as error:
            tell(f"{error}\n")
            return True
        choice = consent_to_secrets(job, self._shell, self._keyboard) if runner.remote else "send-secrets"
        if choice == "back":
            return False
        arriving = job.text if choice == "send-secrets" else redact(job.text)
        if reach := self._reach(runner, arriving, scripts, project):
            self._run(_Sent(runner, job._replace(network=reach), project, choice == "send-secrets"))
        return reach is not None

    def send_probe(self, probe: "Probe", runner: Runner) -> bool:
        """As `send`. The key has told of its reach, so only a host that a run was refused is asked about."""
        job = probe.job
        choice = consent_to_secrets(job, "bash", self._keyboard) if runner.remote else "send-secrets"
        if choice == "back":
            return False
        if refused := [host for host in self._refused_hosts() if host not in _names_in(job.network)]:
            choice_of_reach = ask(*beyond_the_probe(runner, job.network, refused), self._keyboard).choice
            if choice_of_reach == "back":
                return False
            job = job._replace(network=PUBLIC) if choice_of_reach == "send-with-network" else job
        if not (able := with_private_hosts(runner, probe.job.network, self._keyboard)):
            return False
        self._run(_Sent(able, job, None, choice == "send-secrets", probe))
        return True

    def repeat_with_a_terminal(self) -> None:
        if self._last:
            self._run(self._last._replace(job=self._last.job._replace(terminal=terminal_size())))
            # Keys for a paste that has just ended must not answer the card.
            self._keyboard.outlast_typing(time.monotonic())
            self._keyboard.note_request()

    def review_changes(self, *, unasked: bool = False) -> bool:
        """Whether any were applied. An alarm or a failure is not pushed out of sight `unasked`."""
        if not (self._trial and self._has_changes):
            return False
        from shellguard.box.project import trials
        from shellguard.box.project.apply import Proposal
        from shellguard.ui.card.changes import review_changes
        from shellguard.ui.listings.changes import print_summary

        try:
            proposal = Proposal(self._trial)
            if unasked and (self._trial.outcome or not proposal.items):
                print_summary(proposal, sys.stdout, most=_NAMED_CHANGES)
                return False
            return review_changes(proposal, self._keyboard)
        except ShellGuardError as error:
            tell(f"{error}\n")
            return False
        finally:
            if self._trial.id not in trials.shelf().ids():  # discarded
                self._trial = None

    @property
    def _has_changes(self) -> bool:
        trial = self._trial
        return trial is not None and bool(trial.changes or trial.problem or trial.in_git or trial.left_out)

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

    def _reach(
        self, runner: Runner, text: str, scripts: Sequence[Analysis], project: OnProject | None
    ) -> str | None:
        """None to send nothing."""
        for script in scripts:
            self._cache.add(script)
        texts = [(text, self._shell), *((each.text, each.dialect.shell) for each in scripts)]
        reach = reach_or_request(
            runner, texts, self._refused_hosts(), self._cache, project and project.effects
        )
        if isinstance(reach, str):
            return reach
        registries = project and project.registries()
        return consent_to_network(runner, reach, self._keyboard, registries)

    def _run(self, sent: _Sent) -> None:
        runner, job, project, send_secrets, probe = sent
        run = None
        if project:
            from shellguard.ui.run.project import ProjectRun

            run = ProjectRun(project.folder)
            job = job._replace(project=run.source.project)
        report = Report(runner, job, self._cache, probe)
        try:
            with suppress(KeyboardInterrupt), ExitStack() as listening:
                listening.enter_context(self._keyboard.interruptible())
                show_run(
                    runner,
                    job,
                    send_secrets=send_secrets,
                    report=report,
                    how_to_expand="x lists all.",
                    project=run,
                    lend_keys=partial(self._lend_keys, listening),
                )
        except ShellGuardError as error:
            tell(error)
        self._trial = run.trial if run and report.shell else None
        if report.shell is not None:  # it began, and what it did counts however it ended
            self._reports.append(report)
            self._last = sent
        print()

    @contextmanager
    def _lend_keys(self, listening: ExitStack, inputs: Inputs) -> Iterator[None]:
        """Two readers would each get some of the keys, so ours waits."""
        listening.close()
        try:
            with keys_to(inputs):
                yield
        finally:
            listening.enter_context(self._keyboard.interruptible())

    def _refused_hosts(self) -> list[str]:
        """Of any run: one that then got its host does not show that the next can do without."""
        hosts = (each for report in self._reports for each in report.evidence.hosts.values())
        return list(dict.fromkeys(each.host for each in hosts if not each.allowed))


def observed(report: Report, *, of_other_bytes: bool = False) -> Finding:
    """A site can give the box one script and `i` another."""
    where = "in a box, with another download than the saved copy" if of_other_bytes else "in a box"
    facts = tuple(report.probe.facts(report)) if report.probe else ()
    return Finding(OBSERVED, report.level, f"{where}: {report.headline}", "", "", (Span(0, 0),), facts=facts)


def _gravest_seen(report: Report) -> Level:
    """A mere note does not outweigh a later run."""
    return max([Level.NOTE, *(each.level for each in report.findings if not has_tag(each, Tag.INCONCLUSIVE))])


def consent_to_secrets(job: Job, shell: Shell, keyboard: Keyboard) -> Choice:
    """One of send, send-secrets and back. A saved script goes as it is or not at all."""
    for file in job.files:
        text = file.data.decode(errors="surrogateescape")
        if secrets := find_secrets(text):
            text, secrets = _near_the_first(text, secrets)
            view = secrets_view(text, shell, secrets)
            if ask(view, what_of_secrets(can_redact=False), keyboard).choice == "back":
                return "back"
    if secrets := find_secrets(job.text):
        return ask(secrets_view(job.text, shell, secrets), what_of_secrets(), keyboard).choice
    return "send"


def _near_the_first(text: str, secrets: list[Secret]) -> tuple[str, list[Secret]]:
    """A saved script can be larger than a card shows."""
    start = 0 if secrets[0].span.end <= MAX_BYTES else secrets[0].span.start
    moved = (Secret(kind, Span(span.start - start, span.end - start)) for kind, span in secrets)
    return text[start : start + MAX_BYTES], [each for each in moved if each.span.end <= MAX_BYTES]


def secrets_view(text: str, shell: Shell, secrets: list[Secret]) -> CardView:
    findings = [
        Finding("secret", Level.CAUTION, f"would take {secret.kind} to the runner", "", "", (secret.span,))
        for secret in secrets
    ]
    return CardView(text, shell, Verdict(tuple(findings)))


def consent_to_copy(runner: Runner, folder: ProjectFolder, keyboard: Keyboard) -> bool:
    """`local` takes nothing off the machine, and mostly needs no copy. Raises `ShellGuardError`."""
    if runner.name == LOCAL:
        return True
    from shellguard.ui.run.project import copy_exposes, what_goes

    message = f'a copy of {from_home(folder.top)} would go to "{runner.name}"'
    topic = Topic("project", message, "", " ".join(what_goes(folder)))
    return ask(Prompt(topic), what_of_the_project(copy_exposes(runner)), keyboard).choice != "back"


def consent_to_network(
    runner: Runner, request: NetworkRequest, keyboard: Keyboard, registries: "Registries | None" = None
) -> str | None:
    """The job's reach, or None to send nothing."""
    choice = ask(*network_question(runner, request, registries), keyboard).choice
    if choice == "send-to-registries" and registries:
        return ",".join(registries.hosts)
    return None if choice == "back" else PUBLIC if choice == "send-with-network" else NONE


def with_private_hosts(runner: Runner, reach: str, keyboard: Keyboard) -> Runner | None:
    """The user owns `local`, and so can let one run reach a private registry. None to go back."""
    if runner.name != LOCAL or reach == NONE:
        return runner
    from shellguard.box.choose import choose_runner, runner_settings
    from shellguard.box.private_hosts import private_hosts

    try:
        with keyboard.interruptible():
            hosts = private_hosts(reach, runner_settings().network.allow_hosts)
        if not hosts:
            return runner
        why = "A box reaches no private address unless you say so. To allow it for good, set allow_hosts."
        topic = Topic("network", f"the registry is on a private address: {some_of(hosts)}", "", why)
        if ask(Prompt(topic), what_of_a_private_host(), keyboard).choice == "back":
            return None
        return choose_runner(LOCAL, allow_hosts=tuple(hosts))
    except RunnerError as error:
        tell(error)
    except KeyboardInterrupt:
        pass
    return None


def _names_in(reach: str) -> list[str]:
    return [each.host for each in listed_hosts(reach)]


def beyond_the_probe(runner: Runner, reach: str, refused: Sequence[str]) -> tuple[Prompt, Question]:
    reason = "it runs a stranger's code"
    prompt, question = network_question(runner, NetworkRequest([reason], [], refused))
    if reach == NONE:
        return prompt, question
    as_before = Offer("send", "s", "send as before", f"it reaches only {listed(reach.split(','))}")
    topic = Topic("network", f"the last run was refused {some_of(refused)}", "")
    return Prompt(topic), question._replace(offers=(as_before, *question.offers[1:]))


def network_question(
    runner: Runner, request: NetworkRequest, registries: "Registries | None" = None
) -> tuple[Prompt, Question]:
    reasons, wanted, refused = request
    need = f"the last run was refused {some_of(refused)}" if refused else f"it asks for {some_of(wanted)}"
    why = f"The box has no network unless you say so, because {', and '.join(reasons)}."
    seen = "this machine's address" if runner.on_this_machine else "the runner's address"
    exposed = f"sites see {seen}, and what it sends or changes there is real"
    narrow = ""
    if registries is not None:
        exposed = f"it can send your code anywhere; {exposed}"
    if registries and registries.hosts:
        own = f". The project or the paste names {listed(registries.private)}" * bool(registries.private)
        narrow = f"{listed(registries.hosts)}; it could still publish your code there{own}"
    return Prompt(Topic("network", need, "", why)), what_of_network(exposed, narrow)
