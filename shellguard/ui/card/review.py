"""From Enter on a line to the user's decision, with any amount of reading and of runs in a box between.

What only a later key needs is imported then, so that the first card does not wait for it.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from shellguard.analysis.effects.vocabulary import Installs, Registers
from shellguard.analysis.verdict import ScriptApproval, Verdict
from shellguard.box.project.folder import ProjectFolder, find_project
from shellguard.box.project.needs import needs_the_folder
from shellguard.box.runner import Runner, RunnerError
from shellguard.errors import ShellGuardError
from shellguard.guard.assess import Guard
from shellguard.guard.scripts.remembered import in_words
from shellguard.guard.subject import Subject
from shellguard.supervisor.protocol import Job
from shellguard.ui.card.ask import ask, leave_line, tell
from shellguard.ui.card.keeping import Keeper, WentBack
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.probes import ProbeOffer, with_probe
from shellguard.ui.card.question import REMEMBER, Answer, Choice, Offer, Pinning, Question, what_to_do
from shellguard.ui.card.runners import Runners, project_offer, send_offer
from shellguard.ui.terminal.keyboard import Keyboard
from shellguard.ui.terminal.prose import some_of
from shellguard.wording import listed

if TYPE_CHECKING:
    from shellguard.guard.scripts.pinned import Fetch
    from shellguard.guard.undo.records import Record
    from shellguard.ui.card.elsewhere import Elsewhere
    from shellguard.ui.card.packages import Packages
    from shellguard.ui.card.trials import Trials


class Decision(NamedTuple):
    choice: Choice  # one of fix, run, edit and reject
    line: str | None = None  # what takes the line's place first, if anything does
    has_applied: bool = False  # a trial's changes, so that the line is cleared as done
    kept: "Record | None" = None  # the copy that was made for a run


class Rehearsal(NamedTuple):
    """The real card, for practice. Nothing is remembered, logged or saved, and `s` gives the box the saved
    copy of a script.
    """

    runner: Runner | RunnerError  # the only one
    fetch: "Fetch"
    coach: Callable[[Sequence[Choice]], str]  # from the choices so far, words to stand above the card
    has_a_project: bool = False  # a made-up one, as the guard's place


def review(
    guard: Guard,
    verdict: Verdict,
    keyboard: Keyboard,
    *,
    settled: str,
    may_skip: bool = False,
    rehearsal: Rehearsal | None = None,
    elsewhere: "Elsewhere | None" = None,
) -> Decision:
    """`settled` is the start of the paste that cannot be changed: bash has read it at an earlier prompt.

    With `may_skip`, an approved or remembered script is fetched, and is not asked about if it is unchanged.
    """
    subject = Subject.of(guard, verdict, settled)
    if elsewhere:  # no script can be saved for it, so the advice to do that stays
        subject = subject._replace(verdict=verdict)
    card = _Review(subject, keyboard, rehearsal, elsewhere)
    decision = None
    try:
        if may_skip and verdict.approved_script:
            decision = card.run_if_approved(verdict.approved_script)
        if may_skip and verdict.remembered_script and decision is None:
            decision = card.recall()
        while decision is None:
            decision = card.act_on(card.ask())
    finally:
        if rehearsal is None and (elsewhere is None or elsewhere.is_logged):
            card.record(decision)
    return decision


def inspect_offer(subject: Subject) -> Offer | None:
    downloads, unpinned = subject.plan.downloads, subject.plan.unpinned
    if subject.pinned:
        meaning = "read the saved copy again"
    elif downloads:
        hosts = dict.fromkeys(urlsplit(each.transfer.request.url).hostname or "" for each in downloads)
        meaning = f"fetch the script once and read it; shows your address to {some_of(list(hosts))}"
    elif unpinned:
        meaning = f"not possible: {unpinned[0].reason}"
    else:
        return None
    return Offer("inspect", "i", "inspect", meaning)


def _project_of(subject: Subject) -> ProjectFolder | ShellGuardError:
    try:
        return find_project(subject.guard.place.folder)
    except ShellGuardError as reason:
        return reason


def _packages_of(subject: Subject, keyboard: Keyboard) -> "Packages | None":
    if not any(isinstance(each, Installs) for each in (subject.as_pasted.in_place or subject.paste).effects):
        return None
    from shellguard.ui.card.packages import Packages

    return Packages.of(subject, keyboard)


class _Review:
    def __init__(
        self, subject: Subject, keyboard: Keyboard, rehearsal: Rehearsal | None, elsewhere: "Elsewhere | None"
    ) -> None:
        self._elsewhere = elsewhere
        is_here = elsewhere is None and (not rehearsal or rehearsal.has_a_project)
        self._subject, self._keyboard, self._rehearsal = subject, keyboard, rehearsal
        self._pasted, self._shell = subject.paste.text, subject.paste.dialect.shell
        self._runners = Runners(
            remote_only=subject.verdict.remote_only, only=rehearsal.runner if rehearsal else None
        )
        self._project = _project_of(subject) if is_here else None
        self._keeper = Keeper(keyboard) if is_here else None
        self._packages = None if rehearsal or elsewhere else _packages_of(subject, keyboard)
        self._probe = None if elsewhere else self._probe_offer()
        self._trials: Trials | None = None
        self._choices: list[Choice] = []
        self._has_told = False  # something above the card, which must stay in sight
        self._way_of_running = "run"  # for the log

    def ask(self) -> Answer:
        screen = self._screen()
        if self._elsewhere:
            screen[0].put_above(self._elsewhere.heading)
            return ask(
                screen[0], self._elsewhere.reworded(screen[1], self._as_known().verdict), self._keyboard
            )
        try:
            if self._keeper and self._keeper.finish_behind(*screen):
                screen = self._screen()
        except KeyboardInterrupt:
            return Answer("reject")
        return ask(*screen, self._keyboard)

    def _screen(self) -> tuple[CardView, Question]:
        subject, of_versions = self._with_versions(self._as_known())
        offers = self._trials.offers(can_save=not self._rehearsal) if self._trials else []
        pinning: Pinning = "tried unpinned" if offers and subject.runs_downloads else "none"
        view = CardView(subject.line, self._shell, subject.verdict)
        if self._rehearsal:
            view.put_above(self._rehearsal.coach(self._choices))
        if self._has_told:
            view.leave_room_above()
        if self._trials and (ending := self._trials.end_of_output()):
            view.keep_in_sight(ending)
        can_remember = subject.can_remember and not self._rehearsal
        runner, further = self._runners.chosen, list[Offer]()
        send = send_offer(runner, [each.name for each in subject.definitions])
        if self._probe:
            last = self._trials.reports[-1] if self._trials and self._trials.reports else None
            is_again = bool(last and last.probe and last.runner == getattr(runner, "name", None))
            send, *further = with_probe(send, self._probe, subject, runner, is_again=is_again)
        inspect = inspect_offer(subject)
        if self._packages and inspect:
            further.insert(0, self._packages.inspect_offer(has_scripts=True))
        elif self._packages:
            inspect = self._packages.inspect_offer(has_scripts=False)
        undo = (
            self._keeper.promise(self._as_known()) if self._keeper and not subject.verdict.remote_only else ""
        )
        return view, what_to_do(
            subject.verdict,
            send,
            can_fix=subject.can_fix,
            inspect=inspect,
            further=further,
            on_project=self._project_offer(),
            minor=[*offers, *self._runners.offers, *[REMEMBER] * can_remember],
            pinning="pinned" if subject.pinned else pinning,
            undo="\n".join(filter(None, (of_versions, undo))),
        )

    def act_on(self, answer: Answer) -> Decision | None:
        """None brings the card back."""
        self._choices.append(answer.choice)
        match answer.choice:
            case "inspect":
                self._inspect()
            case "look-up" if self._packages:
                self._has_told |= not self._packages.inspect()
            case "explain":
                self._explain()
            case "send":
                self._send()
            case "probe":
                self._send_probe()
            case "try-project":
                return self._try_on_project()
            case "send-with-terminal" if self._trials:
                self._trials.repeat_with_a_terminal()
                return self._review_changes(unasked=True)
            case "review-changes":
                return self._review_changes()
            case "other-runner":
                self._runners.pick(self._keyboard)
            case "show-output" if self._trials:
                self._trials.show_output()
            case "expand-report" if self._trials:
                self._trials.expand_report()
            case "save-report" if self._trials:
                self._trials.save_report()
            case "run":
                return self._run()
            case "remember":
                return self._remember()
            case "fix" if repair := self._subject.as_pasted.repair:
                leave_line(f"repaired  {listed(repair.damage)}")
                if answer.by_enter:  # one more would reach the shell, and run the repaired line
                    self._keyboard.outlast_enter()
                return Decision("fix", repair.text.removeprefix(self._subject.settled))
            case "reject":
                from shellguard.analysis.paste.secrets import redact

                leave_line(f"rejected  {' '.join(redact(self._pasted).split())}")
                return Decision("reject")
            case "edit":
                return Decision("edit")
        return None

    def run_if_approved(self, approval: ScriptApproval) -> Decision | None:
        """Runs scripts that have the sha256 in a policy. Otherwise it says why not, and the card follows."""
        from shellguard.guard.team.hashed import why_not_approved

        self._pin(quietly=True)
        subject = self._subject
        if subject.pinned is None:
            tell("your team approved this script by its sha256, which could not be compared")
        elif reason := why_not_approved(approval, subject.pinned, subject.guard.policies):
            tell(reason)
        else:
            if decision := self._run():
                leave_line("unchanged  runs the saved script, which your team approved")
                self._way_of_running = "run-approved"
            return decision
        self._has_told = True
        return None

    def recall(self) -> Decision | None:
        """Runs remembered scripts if they are unchanged. With any doubt, the card follows."""
        from shellguard.ui.card.inspect import read_scripts

        if not (remembered := self._subject.remembered_scripts()):
            return None
        self._pin(quietly=True)
        subject = self._subject
        if subject.pinned and subject.differs_from(remembered):
            tell("the script is not the one that you remembered, so nothing has run")
            if any(script.has_diff for script in subject.scripts):
                read_scripts(subject.pinned, self._keyboard, changes_first=True)
        elif subject.may_run_unasked(remembered) and (decision := self._run()):
            leave_line(f"unchanged  runs the saved script, {in_words(remembered)}")
            self._way_of_running = "run-remembered"
            return decision
        return None

    def record(self, decision: Decision | None) -> None:
        from shellguard.guard.log import record_card

        choice: str = decision.choice if decision else "interrupted"
        outcome = self._way_of_running if choice == "run" else choice
        outcome = "apply" if decision and decision.has_applied else outcome
        verdict = self._as_known().verdict._replace(repair=self._subject.as_pasted.repair)
        reports = self._trials.reports if self._trials else ()
        record_card(self._pasted, self._shell, verdict, outcome, reports)

    def _as_known(self) -> Subject:
        is_pinned = self._subject.pinned is not None
        observed = self._trials.finding(is_pinned=is_pinned) if self._trials else None
        malware = self._packages.malware if self._packages else None
        return self._subject.with_observed(observed).with_observed(malware)

    def _with_versions(self, subject: Subject) -> tuple[Subject, str]:
        """Once a box has had its packages: with the line that installs those versions, and words on that."""
        has_run = self._trials and self._trials.reports
        return self._packages.pinned(subject) if self._packages and has_run else (subject, "")

    def _explain(self) -> None:
        from shellguard.ui.card.explain import explain_steps

        explain_steps(self._as_known().of_the_paste(), self._subject.guard.place, self._keyboard)

    def _pin(self, *, quietly: bool = False) -> None:
        from shellguard.ui.card.inspect import fetch_scripts

        if self._subject.pinned is None:
            fetch = self._rehearsal.fetch if self._rehearsal else None
            pinned = fetch_scripts(self._subject, self._keyboard, fetch, quietly=quietly)
            self._has_told = pinned is None
            self._subject = self._subject.with_scripts(pinned) if pinned else self._subject

    def _inspect(self) -> None:
        from shellguard.ui.card.inspect import read_scripts

        self._pin()
        if self._subject.pinned:
            read_scripts(self._subject.pinned, self._keyboard)

    def _project_offer(self) -> Offer | None:
        if not isinstance(self._project, ProjectFolder):
            return Offer("try-project", "p", "try on the project", "") if self._project else None
        is_needed = needs_the_folder(self._subject.as_pasted, self._project.top)
        return project_offer(self._runners.chosen, is_needed=is_needed)

    def _try_on_project(self) -> Decision | None:
        if not isinstance(self._project, ProjectFolder):
            tell(f"not possible: {self._project}\n")
            self._has_told = True
            return None
        return self._review_changes(unasked=True) if self._send(self._project) else None

    def _review_changes(self, *, unasked: bool = False) -> Decision | None:
        has_applied = self._trials and self._trials.review_changes(unasked=unasked)
        return Decision("reject", has_applied=True) if has_applied else None

    def _probe_offer(self) -> ProbeOffer | None:
        """The first kind of probe that this paste has a use for."""
        if any(isinstance(each, Registers) for each in self._subject.paste.effects):
            from shellguard.ui.card.servers import server_offer

            if offer := server_offer(self._subject, self._packages):
                return offer
        return self._packages.probe_offer if self._packages else None

    def _send_probe(self) -> None:
        runner = self._runners.chosen
        assert self._probe and not isinstance(runner, RunnerError)
        runner.warm_up()
        from shellguard.ui.card.trials import Trials

        self._trials = self._trials or Trials(self._subject.paste, self._keyboard)
        probe = self._probe.make()
        self._has_told |= probe is None or self._trials.send_probe(probe, runner)
        if self._packages and self._trials.reports and self._trials.reports[-1].probe is probe:
            self._packages.note_probed(probe)

    def _send(self, folder: ProjectFolder | None = None) -> bool:
        """False if the user went back."""
        runner = self._runners.chosen
        if not isinstance(runner, RunnerError):
            runner.warm_up()
            if self._rehearsal and self._subject.plan.downloads:
                self._pin(quietly=True)
        from shellguard.ui.card.trials import OnProject, Trials

        self._trials = self._trials or Trials(self._subject.paste, self._keyboard)
        pinned = self._subject.pinned
        job = pinned.job() if pinned else Job(self._pasted, self._shell)
        text, runs = job.text, len(self._trials.reports)
        if self._packages:
            if folder and not self._packages.settle():
                self._has_told = True
                return False
            job = job._replace(text=self._packages.for_a_box(text))
        job = job._replace(text=self._subject.with_definitions(job.text))
        effects = (self._subject.as_pasted.in_place or self._subject.paste).effects
        project = folder and OnProject(folder, effects)
        was_sent = self._trials.send(job, pinned.shell_code if pinned else [], runner, project)
        if self._packages and len(self._trials.reports) > runs:
            self._packages.note_sent(text)
        self._has_told |= was_sent
        return was_sent

    def _run(self, once_kept: Callable[[], None] = lambda: None) -> Decision | None:
        """What `once_kept` remembers would run with no card next time, so it waits for the copy."""
        pinned, keeper = self._subject.pinned, self._keeper
        try:
            if keeper:
                keeper.keep(self._subject)
            once_kept()
            if pinned and not self._rehearsal:
                pinned.approve()
        except WentBack as reason:
            if reason.args:
                tell(f"{reason}\n")
                self._has_told = True
            return None
        except ShellGuardError as error:  # and the download never stands in for the copy
            if keeper:
                keeper.discard()
            tell(f"nothing was run: {error}\n")
            self._has_told = True
            return None
        whole = self._with_versions(self._subject)[0].line
        line = whole.removeprefix(self._subject.settled) if whole != self._pasted else None
        return Decision("run", line, kept=keeper.confirm() if keeper else None)

    def _remember(self) -> Decision | None:
        from shellguard.ui.card.remember import how_long, remember

        if self._subject.stops_for_a_download and self._subject.pinned is None:
            self._pin(quietly=True)
            if self._subject.pinned is None:  # the user has been told why
                return None
            if not self._as_known().can_remember:
                tell("this script cannot be remembered, so nothing has run")
                self._has_told = True
                return None
        answer = ask(*how_long(self._subject), self._keyboard)
        if answer.choice == "back":
            return None
        decision = self._run(lambda: leave_line(remember(self._subject, answer.subject)))
        self._way_of_running = "run-and-remember" if decision else "run"
        return decision
