"""A caution that would hit production is a danger."""

from collections import Counter
from collections.abc import Iterable, Iterator

from shellguard.analysis.place import Place
from shellguard.analysis.rules import MOST_OF_ONE_RULE, gathered, gravest_first
from shellguard.analysis.verdict import Analysis, Finding, Level, Verdict
from shellguard.guard.machine import targets
from shellguard.guard.machine.commands import LONGEST_PASTE, Step, steps_in
from shellguard.guard.machine.deadline import Deadline, Inquiry
from shellguard.guard.team.in_force import Policies

# A card can do without its facts. A paste that is to run unasked is worth the wait.
_SECONDS = 5.0


def raised(finding: Finding) -> Finding:
    """A routine step stays one, even in production."""
    if finding.level is not Level.CAUTION:
        return finding
    return finding._replace(level=Level.DANGER, message=f"{finding.message}, in production")


def raised_in_production(analysis: Analysis, policies: Policies, place: Place) -> tuple[Finding, ...] | None:
    """Its findings, or None if it cannot be told. Unlike a card's facts, it never takes silence for a no."""
    if len(analysis.text) > LONGEST_PASTE:
        return None
    deadline = Deadline.after(_SECONDS)
    return Inquiry(_answer(analysis, policies, place, deadline)).result(deadline)


def unlisted_in_production(
    verdict: Verdict, policies: Policies, place: Place, deadline: Deadline
) -> list[Finding]:
    """The dangers that the cap on findings of one rule has kept off a card, as far as there is time."""
    if max(Counter(each.rule for each in verdict.findings).values(), default=0) < MOST_OF_ONE_RULE:
        return []

    def drafts() -> Iterator[list[Finding]]:
        listed, patterns = _causes(verdict.findings), targets.production_patterns(policies)
        hits: list[Finding] = []
        for caution, step in _aimed(verdict.analysis, policies, place, deadline):
            if not _causes([caution]) & listed and targets.hits_production(step, patterns):
                yield (hits := gathered([*hits, raised(caution)]))

    return Inquiry(drafts()).result(deadline) or []


def _answer(
    analysis: Analysis, policies: Policies, place: Place, deadline: Deadline
) -> Iterator[tuple[Finding, ...]]:
    patterns = targets.production_patterns(policies)
    has_all_patterns = targets.are_all_patterns_known(policies)
    aimed = _aimed(analysis, policies, place, deadline)
    answers = [(caution, targets.hits_production(step, patterns)) for caution, step in aimed]
    if hits := [caution for caution, is_hit in answers if is_hit]:
        in_production = _causes(hits)
        # A policy's lower level does not hold in production, so such a finding gives way to its hit.
        kept = [
            each
            for each in analysis.findings
            if each.level >= Level.CAUTION or not _causes([each]) & in_production
        ]
        listed = _causes(kept)
        findings = [raised(each) if _causes([each]) & in_production else each for each in kept]
        # Only so many findings of one rule are listed, and the next may be the one in production.
        findings += gathered(raised(each) for each in hits if not _causes([each]) & listed)
        yield gravest_first(findings)
    elif deadline.left and all(is_hit is False and has_all_patterns for _, is_hit in answers):
        yield analysis.findings


def _causes(findings: Iterable[Finding]) -> set[tuple[str, int]]:
    return {(finding.rule, id(effect)) for finding in findings for effect in finding.effects}


def _aimed(
    analysis: Analysis, policies: Policies, place: Place, deadline: Deadline
) -> Iterator[tuple[Finding, Step]]:
    """Each step that has a target, with each caution on it, whether or not the analysis lists that."""
    for text, effects in analysis.versions:
        repair = None if text == analysis.text else analysis.repair
        for step in filter(targets.has_target, steps_in(text, effects, place, deadline)):
            for finding in policies.judge_strictly([step.effect]):
                if finding.level is Level.CAUTION:
                    marks = tuple(map(repair.span_in_paste, finding.marks)) if repair else finding.marks
                    yield finding._replace(marks=marks), step
