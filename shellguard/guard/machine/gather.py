"""The facts for a card, as many as can be had in the time that it may take."""

from collections.abc import Iterator

from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.guard.machine import deletions, lost_work, targets
from shellguard.guard.machine.commands import Step, steps_behind
from shellguard.guard.machine.deadline import Answer, Deadline, Inquiry
from shellguard.guard.machine.production import raised
from shellguard.guard.team.in_force import Policies, load_policies

# Of the 200 ms promised, the rest is for loading this package, and for a busy machine to hand back.
_SECONDS = 0.15
# An inquiry that keeps an eye on the clock stops this far in, and has the rest to sum up.
_WORKING_SHARE = 0.9
_MOST_SENTENCES = 6


def gather(
    text: str, verdict: Verdict, dialect: Dialect, deadline: Deadline | None
) -> tuple[Verdict, dict[Finding, tuple[str, ...]]]:
    policies = load_policies()
    deadline = deadline or Deadline.after(_SECONDS)
    working = deadline.share(_WORKING_SHARE)
    plan = Inquiry(_plan(text, verdict, dialect, working, policies)).result(deadline) or {}
    results = {finding: inquiry.result(deadline) for finding, inquiry in plan.items()}
    answers = {finding: answer for finding, answer in results.items() if answer and answer.sentences}
    graver = {finding: raised(finding) for finding, answer in answers.items() if answer.production}
    facts = {graver.get(finding, finding): _few(answer.sentences) for finding, answer in answers.items()}
    if graver:
        findings = gravest_first(graver.get(finding, finding) for finding in verdict.findings)
        verdict = verdict._replace(findings=findings)
    return verdict, facts


def _plan(
    text: str, verdict: Verdict, dialect: Dialect, deadline: Deadline, policies: Policies
) -> Iterator[dict[Finding, Inquiry[Answer]]]:
    """Start an inquiry for each finding. Targets get a head start, as they can change the level."""
    behind = steps_behind(text, verdict, dialect, deadline, policies)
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
