"""A caution that would hit production is a danger."""

from collections.abc import Iterable, Iterator

from shellguard.analysis.rules import gathered, gravest_first
from shellguard.analysis.verdict import Analysis, Finding, Level
from shellguard.guard.machine import targets
from shellguard.guard.machine.commands import LONGEST_PASTE, Step, steps_behind, steps_in
from shellguard.guard.machine.deadline import Deadline, best_by
from shellguard.guard.team.in_force import Policies


def weigh_targets(
    findings: tuple[Finding, ...], analysis: Analysis, policies: Policies, deadline: Deadline
) -> tuple[tuple[Finding, ...], bool]:
    """The findings in view of what they would hit, and whether production is sure to be out of reach.

    It returns by the deadline, and never takes silence for a no.
    """
    if len(analysis.text) > LONGEST_PASTE:
        return findings, False
    return best_by(deadline, _drafts(findings, analysis, policies, deadline)) or (findings, False)


def _raised(finding: Finding) -> Finding:
    """A routine step stays one, even in production."""
    if finding.level is not Level.CAUTION:
        return finding
    return finding._replace(level=Level.DANGER, message=f"{finding.message}, in production")


def _drafts(
    findings: tuple[Finding, ...], analysis: Analysis, policies: Policies, deadline: Deadline
) -> Iterator[tuple[tuple[Finding, ...], bool]]:
    patterns = targets.production_patterns(policies)
    has_all_patterns = targets.are_all_patterns_known(policies)
    aimed = _aimed(analysis, policies, deadline)
    answers = [(caution, targets.hits_production(step, patterns)) for caution, step in aimed]
    is_spared = has_all_patterns and all(is_hit is False for _, is_hit in answers)
    if hits := [caution for caution, is_hit in answers if is_hit]:
        in_production = _causes(hits)
        # A policy's lower level does not hold in production, so such a finding gives way to its hit.
        kept = [
            each for each in findings if each.level >= Level.CAUTION or not _causes([each]) & in_production
        ]
        listed = _causes(kept)
        graver = [_raised(each) if _causes([each]) & in_production else each for each in kept]
        # Only so many findings of one rule are listed, and the next may be the one in production.
        graver += gathered(_raised(each) for each in hits if not _causes([each]) & listed)
        findings = gravest_first(graver)
    yield findings, is_spared
    behind = steps_behind(findings, analysis, deadline)
    yield (
        tuple(each._replace(facts=targets.describe(behind.get(each, []), patterns)) for each in findings),
        is_spared,
    )


def _causes(findings: Iterable[Finding]) -> set[tuple[str, int]]:
    return {(finding.rule, id(effect)) for finding in findings for effect in finding.effects}


def _aimed(analysis: Analysis, policies: Policies, deadline: Deadline) -> Iterator[tuple[Finding, Step]]:
    """Each step that has a target, with each caution on it, whether or not the analysis lists that."""
    for text, effects in analysis.versions:
        repair = None if text == analysis.text else analysis.repair
        for step in filter(targets.has_target, steps_in(text, effects, analysis.place, deadline)):
            for finding in policies.judge_strictly([step.effect]):
                if finding.level is Level.CAUTION:
                    marks = tuple(map(repair.span_in_paste, finding.marks)) if repair else finding.marks
                    yield finding._replace(marks=marks), step
