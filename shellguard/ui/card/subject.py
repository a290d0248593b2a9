"""What a card is about: the paste, and all that has been learned of it since the card opened."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from shellguard.analysis.effects import predict
from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Level, Span, Verdict
from shellguard.guard.assess import may_remember
from shellguard.guard.scripts.plan import DOWNLOAD_AND_RUN, Plan, plan_pins, stops_for_scripts_alone
from shellguard.guard.trust.repeatable import what_varies
from shellguard.lazy import NamedTuple
from shellguard.ui.card.question import Offer
from shellguard.ui.card.topics import Facts
from shellguard.ui.terminal.prose import some_of

if TYPE_CHECKING:
    from shellguard.guard.scripts.pinned import Pinned

SAVED_SCRIPT, OBSERVED = "saved-script", "observed"  # the rules of the findings that the card adds
# What these run or approve is not in their text.
_NEVER_REMEMBERED = ("runs-computed-code", "changes-shellguard")
INSPECT_AGAIN = Offer("inspect", "i", "inspect", "read the saved copy again")


class Subject(NamedTuple):
    plan: Plan
    as_pasted: Verdict
    settled: str  # the start of the text that cannot be changed: bash has read it at an earlier prompt
    is_repeatable: bool  # whether the same text would mean the same another time
    # These three change once the paste's scripts are pinned.
    line: str
    verdict: Verdict
    facts: Facts
    pinned: "Pinned | None" = None

    @classmethod
    def of(cls, text: str, dialect: Dialect, verdict: Verdict, facts: Facts, settled: str) -> "Subject":
        plan = Plan(text, dialect, (), ())
        if any(finding.rule == DOWNLOAD_AND_RUN for finding in verdict.findings):
            plan = plan_pins(text, dialect, settled=len(settled))
        shown = without_advice_to_save(verdict) if plan.downloads else verdict
        return cls(plan, verdict, settled, _is_repeatable(plan, verdict), text, shown, facts)

    def with_scripts(self, pinned: "Pinned") -> "Subject":
        from shellguard.ui.card.script import pinned_verdict

        line, verdict, facts = pinned_verdict(pinned, self.verdict, self.facts)
        return self._replace(line=line, verdict=verdict, facts=facts, pinned=pinned)

    def with_observed(self, observed: Finding | None) -> "Subject":
        if observed is None:
            return self
        findings = sorted([observed, *self.verdict.findings], key=lambda each: -each.level)
        return self._replace(verdict=self.verdict._replace(findings=tuple(findings)))

    def of_the_paste(self) -> Verdict:
        """With marks in the text as pasted. What a script or a box has shown has no place there."""
        learned = [
            finding._replace(message=finding.message.removesuffix("."), marks=(Span(0, 0),))
            for finding in self.verdict.findings
            if finding.rule in (SAVED_SCRIPT, OBSERVED)
        ]
        own = without_advice_to_save(self.as_pasted) if self.plan.downloads else self.as_pasted
        return own._replace(findings=(*own.findings, *learned))

    @property
    def runs_downloads(self) -> bool:
        return bool(self.plan.downloads or self.plan.unpinned)

    @property
    def can_fix(self) -> bool:
        """A fix is always of the text as pasted, so the next check sees its downloads."""
        return self.as_pasted.repaired is not None and self.as_pasted.repaired.startswith(self.settled)

    @property
    def stops_for_a_download(self) -> bool:
        return any(
            each.rule == DOWNLOAD_AND_RUN and each.level >= Level.CAUTION for each in self.as_pasted.findings
        )

    @property
    def in_scripts(self) -> tuple[Finding, ...]:
        scripts = self.pinned.scripts if self.pinned else ()
        return tuple(finding for script in scripts for finding in script.reading.findings)

    @property
    def team_rules(self) -> set[str]:
        return self.as_pasted.team_rules | Verdict(self.in_scripts).team_rules

    @property
    def can_remember(self) -> bool:
        """Only if that would spare a card, and nothing found anywhere rules it out. A download is
        remembered by its hash or not at all.
        """
        scripts = self.pinned.scripts if self.pinned else ()
        everything = (*self.as_pasted.findings, *self.verdict.findings, *self.in_scripts)
        if not (self.is_repeatable and may_remember(self.as_pasted._replace(findings=everything))):
            return False
        if not (self.pinned or self.stops_for_a_download):
            return True
        # One address can give two answers, to requests with different headers.
        is_one_each = len({script.request.url for script in scripts}) == len(scripts)
        is_all_pinned = not (self.pinned and self.pinned.unpinned)
        return is_one_each and is_all_pinned and stops_for_scripts_alone(self.plan, self.as_pasted)

    @property
    def inspect_offer(self) -> Offer | None:
        return INSPECT_AGAIN if self.pinned else inspect_offer(self.plan)


def _is_repeatable(plan: Plan, verdict: Verdict) -> bool:
    if verdict.level is not Level.CAUTION or verdict.repair or not verdict.stop:
        return False
    if any(each.rule in _NEVER_REMEMBERED for each in verdict.findings):
        return False
    # Reading it again is only worth the time if it has a variable.
    effects = predict(plan.text, plan.dialect, Budget()) if "$" in plan.text else []
    return what_varies(plan.text, plan.dialect.shell, verdict.findings, effects) is None


def inspect_offer(plan: Plan) -> Offer | None:
    if hosts := [urlsplit(download.transfer.request.url).hostname or "" for download in plan.downloads]:
        exposed = f"shows your address to {some_of(list(dict.fromkeys(hosts)))}"
        return Offer("inspect", "i", "inspect", f"fetch the script once and read it; {exposed}")
    if plan.unpinned:
        return Offer("inspect", "i", "inspect", f"not possible: {plan.unpinned[0].reason}")
    return None


def without_advice_to_save(verdict: Verdict) -> Verdict:
    """`i` does that. A team's own advice stays."""
    findings = (
        each._replace(advice="") if each.rule == DOWNLOAD_AND_RUN and not each.policy else each
        for each in verdict.findings
    )
    return verdict._replace(findings=tuple(findings))
