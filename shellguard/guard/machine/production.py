"""A caution that would hit production is a danger."""

from collections.abc import Iterator

from shellguard.analysis.rules import gravest_first
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.guard.machine import targets
from shellguard.guard.machine.commands import IN_PRODUCTION, LONGEST_PASTE, steps_in
from shellguard.guard.machine.deadline import Deadline, Inquiry
from shellguard.guard.team.in_force import Policies

# A card can do without its facts. A paste that is to run unasked is worth the wait.
_SECONDS = 5.0
_MOST_RAISED = 10


def raised(finding: Finding) -> Finding:
    """A routine step stays one, even in production."""
    if finding.level is not Level.CAUTION:
        return finding
    return finding._replace(level=Level.DANGER, message=finding.message + IN_PRODUCTION)


def raised_in_production(text: str, verdict: Verdict, dialect: Dialect, policies: Policies) -> Verdict | None:
    """None if it cannot be told. Unlike a card's facts, this never takes silence for a no."""
    if len(text) > LONGEST_PASTE:
        return None
    deadline = Deadline.after(_SECONDS)
    return Inquiry(_answer(text, verdict, dialect, policies, deadline)).result(deadline)


def _answer(
    text: str, verdict: Verdict, dialect: Dialect, policies: Policies, deadline: Deadline
) -> Iterator[Verdict]:
    listed = {(finding.rule, finding.message): finding for finding in verdict.findings}
    aimed = list(_aimed(text, dialect, policies, deadline))
    if repair := verdict.repair:
        for each, is_hit in _aimed(repair.text, dialect, policies, deadline):
            aimed.append((each._replace(marks=tuple(map(repair.span_in_paste, each.marks))), is_hit))
    hits = {(each.rule, each.message): each for each, is_hit in aimed if is_hit}
    # A verdict lists only so many findings of one rule, and the next may be the one in production.
    graver = {key: raised(listed.get(key, hit)) for key, hit in list(hits.items())[:_MOST_RAISED]}
    if graver:
        yield verdict._replace(findings=gravest_first((listed | graver).values()))
    elif deadline.left and all(is_hit is False for _, is_hit in aimed):
        yield verdict


def _aimed(
    text: str, dialect: Dialect, policies: Policies, deadline: Deadline
) -> Iterator[tuple[Finding, bool | None]]:
    """Each caution that has a target, and whether that is production. None if it cannot be told."""
    patterns = targets.production_patterns(policies)
    has_all_patterns = targets.are_all_patterns_known(policies)
    for step in filter(targets.has_target, steps_in(text, dialect, deadline)):
        cautions = [each for each in policies.judge_strictly([step.effect]) if each.level is Level.CAUTION]
        if cautions:
            is_hit = targets.hits_production(step, patterns)
            yield from ((each, is_hit if is_hit or has_all_patterns else None) for each in cautions)
