"""The facts for a card, as many as can be had in the time that it may take."""

from collections.abc import Iterator

from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.analysis.place import Place
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.guard.machine import deletions, lost_work, targets
from shellguard.guard.machine.commands import Step, steps_behind
from shellguard.guard.machine.deadline import Answer, Deadline, Inquiry
from shellguard.guard.machine.production import raised, unlisted_in_production
from shellguard.guard.team.in_force import Policies

# Of the 200 ms promised, the rest is for loading this package, and for a busy machine to hand back.
_SECONDS = 0.15
# An inquiry that keeps an eye on the clock stops this far in, and has the rest to sum up.
_WORKING_SHARE = 0.9
_MOST_SENTENCES = 6


def gather(
    verdict: Verdict, policies: Policies, place: Place, deadline: Deadline | None
) -> tuple[Verdict, dict[Finding, tuple[str, ...]]]:
    deadline = deadline or Deadline.after(_SECONDS)
    if unlisted := unlisted_in_production(verdict, policies, place, deadline.share(0.5)):
        verdict = verdict._replace(findings=gravest_first([*verdict.findings, *unlisted]))
    working = deadline.share(_WORKING_SHARE)
    plan = Inquiry(_plan(verdict, policies, place, working)).result(deadline) or {}
    results = {finding: inquiry.result(deadline) for finding, inquiry in plan.items()}
    answers = {finding: answer for finding, answer in results.items() if answer and answer.sentences}
    graver = {finding: raised(finding) for finding, answer in answers.items() if answer.production}
    facts = {graver.get(finding, finding): _few(answer.sentences) for finding, answer in answers.items()}
    if graver:
        findings = gravest_first(graver.get(finding, finding) for finding in verdict.findings)
        verdict = verdict._replace(findings=findings)
    return verdict, facts


def _plan(
    verdict: Verdict, policies: Policies, place: Place, deadline: Deadline
) -> Iterator[dict[Finding, Inquiry[Answer]]]:
    """Start an inquiry for each finding. Targets get a head start, as they can change the level."""
    behind = steps_behind(verdict, place, deadline)
    patterns = targets.production_patterns(policies)
    on_targets = {
        finding: Inquiry(targets.describe(steps, patterns))
        for finding, steps in behind.items()
        if any(map(targets.has_target, steps))
    }
    yield on_targets
    head_start = deadline.share(0.5)
    for inquiry in on_targets.values():
        inquiry.result(head_start)
    yield on_targets | {
        finding: Inquiry(_on_files(steps, deadline))
        for finding, steps in behind.items()
        if finding not in on_targets
    }


def _on_files(steps: list[Step], deadline: Deadline) -> Iterator[Answer]:
    describe = deletions.describe if isinstance(steps[0].effect, Deletes) else lost_work.describe
    return describe(steps, deadline)


def _few(sentences: tuple[str, ...]) -> tuple[str, ...]:
    if len(sentences) <= _MOST_SENTENCES:
        return sentences
    return (*sentences[: _MOST_SENTENCES - 1], f"And {len(sentences) - _MOST_SENTENCES + 1} more like these.")
