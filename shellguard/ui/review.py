"""From Enter on a line to the user's decision, with any amount of reading and of runs in a box between.

What only a later key needs is imported then, so that the first card does not wait for it.
"""

from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from shellguard.errors import ShellGuardError
from shellguard.paste.secrets import redact
from shellguard.pins.plan import DOWNLOAD_AND_RUN, Plan, plan_pins
from shellguard.runners import Job
from shellguard.syntax.source import Dialect
from shellguard.ui.asking import ask, tell
from shellguard.ui.card_view import CardView
from shellguard.ui.hint import shortened
from shellguard.ui.keyboard import Keyboard, terminal_columns
from shellguard.ui.printable import printable
from shellguard.ui.prose import some_of
from shellguard.ui.question import REPORT_OFFERS, Answer, Choice, Offer, Pinning, Question, what_to_do
from shellguard.ui.runner_choice import Runners, send_offer
from shellguard.ui.topics import Facts
from shellguard.verdict import Shell, Verdict
from shellguard.wording import listed

if TYPE_CHECKING:
    from shellguard.pins.pinned import Pinned
    from shellguard.ui.trials import Trials

INSPECT_AGAIN = Offer("inspect", "i", "inspect", "read the saved copy again")


class Decision(NamedTuple):
    choice: Choice  # one of fix, run, edit and reject
    line: str | None = None  # what takes the line's place first, if anything does


def review(
    text: str,
    shell: Shell,
    verdict: Verdict,
    facts: Facts,
    keyboard: Keyboard,
    *,
    settled: str,
    comments: bool = True,
) -> Decision:
    """`settled` is the start of `text` that cannot be changed: bash has read it at an earlier prompt."""
    card = _Review(text, Dialect(shell, comments), verdict, facts, keyboard, settled)
    while (decision := card.act_on(ask(*card.screen(), keyboard))) is None:
        pass
    return decision


def inspect_offer(plan: Plan) -> Offer | None:
    if hosts := [urlsplit(download.transfer.request.url).hostname or "" for download in plan.downloads]:
        exposed = f"shows your address to {some_of(list(dict.fromkeys(hosts)))}"
        return Offer("inspect", "i", "inspect", f"fetch the script once and read it; {exposed}")
    if plan.unpinned:
        return Offer("inspect", "i", "inspect", f"not possible: {plan.unpinned[0].reason}")
    return None


def without_advice_to_save(verdict: Verdict) -> Verdict:
    """`i` does that."""
    findings = (
        each._replace(advice="") if each.rule == DOWNLOAD_AND_RUN else each for each in verdict.findings
    )
    return verdict._replace(findings=tuple(findings))


class _Review:
    def __init__(
        self, text: str, dialect: Dialect, verdict: Verdict, facts: Facts, keyboard: Keyboard, settled: str
    ) -> None:
        self._pasted, self._shell, self._keyboard, self._settled = text, dialect.shell, keyboard, settled
        self._line, self._verdict, self._facts = text, verdict, facts  # these change once it is pinned
        self._plan = Plan(text, dialect, (), ())
        if any(finding.rule == DOWNLOAD_AND_RUN for finding in verdict.findings):
            self._plan = plan_pins(text, dialect, settled=len(settled))
            self._verdict = without_advice_to_save(verdict) if self._plan.downloads else verdict
        self._pinned: Pinned | None = None
        self._runners = Runners()
        self._trials: Trials | None = None
        self._has_told = False  # something above the card, which must stay in sight

    def screen(self) -> tuple[CardView, Question]:
        verdict, minor = self._verdict, self._runners.offers
        pinning: Pinning = "none"
        if self._trials and (observed := self._trials.finding(is_pinned=bool(self._pinned))):
            findings = sorted([observed, *verdict.findings], key=lambda each: -each.level)
            verdict, minor = verdict._replace(findings=tuple(findings)), [*REPORT_OFFERS, *minor]
            pinning = "tried unpinned" if self._plan.downloads or self._plan.unpinned else "none"
        view = CardView(self._line, self._shell, verdict, self._facts)
        if self._has_told:
            view.leave_room_above()
        return view, what_to_do(
            verdict,
            send_offer(self._runners.chosen),
            can_fix=verdict.repaired is not None and verdict.repaired.startswith(self._settled),
            inspect=INSPECT_AGAIN if self._pinned else inspect_offer(self._plan),
            minor=minor,
            pinning="pinned" if self._pinned else pinning,
        )

    def act_on(self, answer: Answer) -> Decision | None:
        """None brings the card back."""
        match answer.choice:
            case "inspect":
                self._inspect()
            case "send":
                self._send()
            case "other-runner":
                self._runners.pick(self._keyboard)
            case "expand-report" if self._trials:
                self._trials.expand_report()
            case "save-report" if self._trials:
                self._trials.save_report()
            case "run" if self._pinned:
                return self._run_saved(self._pinned)
            case "fix" if repair := self._verdict.repair:
                _record(f"repaired  {listed(repair.damage)}")
                if answer.by_enter:  # one more would reach the shell, and run the repaired line
                    self._keyboard.outlast_enter()
                return Decision("fix", repair.text.removeprefix(self._settled))
            case "reject":
                _record(f"rejected  {' '.join(redact(self._pasted).split())}")
                return Decision("reject")
            case choice:
                return Decision(choice)
        return None

    def _inspect(self) -> None:
        from shellguard.ui.inspecting import fetch_scripts, read_scripts
        from shellguard.ui.script_facts import pinned_verdict

        if self._pinned is None:
            self._pinned = fetch_scripts(self._plan, self._keyboard)
            self._has_told = self._pinned is None
            if self._pinned is None:
                return
            self._line, self._verdict, self._facts = pinned_verdict(self._pinned, self._verdict, self._facts)
        read_scripts(self._pinned, self._keyboard)

    def _send(self) -> None:
        from shellguard.ui.trials import Trials

        self._trials = self._trials or Trials(self._shell, self._keyboard)
        job = self._pinned.job() if self._pinned else Job(self._pasted, self._shell)
        scripts = self._pinned.shell_code() if self._pinned else []
        self._has_told |= self._trials.send(job, scripts, self._runners.chosen)

    def _run_saved(self, pinned: "Pinned") -> Decision | None:
        try:
            pinned.approve()
        except ShellGuardError as error:  # and the download never stands in for the copy
            tell(f"nothing was run: {error}\n")
            self._has_told = True
            return None
        return Decision("run", self._line.removeprefix(self._settled))


def _record(outcome: str) -> None:
    """The one line that the card leaves behind."""
    print(shortened(printable(outcome), terminal_columns() - 1))
