"""What a paste would mean on this machine. Nothing here writes, or evaluates the paste."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shellguard.effects.vocabulary import Deletes
from shellguard.facts import deletions, lost_work, targets
from shellguard.facts.inquiries import Answer, Deadline, Inquiry
from shellguard.facts.steps import Step, steps_behind
from shellguard.rules import gravest_first
from shellguard.syntax.source import Dialect
from shellguard.verdict import Finding, Level, Shell, Verdict

# Of the 200 ms promised, the rest is for loading this package, and for a busy machine to hand back.
_SECONDS = 0.15
# An inquiry that keeps an eye on the clock stops this far in, and has the rest to sum up.
_WORKING_SHARE = 0.9
_MOST_SENTENCES = 6


class LocalVerdict(NamedTuple):
    verdict: Verdict  # with the findings that would hit production raised to danger
    # Sentences on those of its findings that have any. Make them printable before showing them.
    facts: Mapping[Finding, tuple[str, ...]]


def localise(
    text: str, verdict: Verdict, shell: Shell, *, comments: bool = True, deadline: Deadline | None = None
) -> LocalVerdict:
    """Add what this machine knows to the verdict on `text`, as run in this process's folder and
    environment. It returns by the deadline, and a failure costs only facts.
    """
    deadline = deadline or Deadline.after(_SECONDS)
    working = deadline.share(_WORKING_SHARE)
    plan = Inquiry(_plan(text, verdict, Dialect(shell, comments), working)).result(deadline) or {}
    results = {finding: inquiry.result(deadline) for finding, inquiry in plan.items()}
    answers = {finding: answer for finding, answer in results.items() if answer and answer.sentences}
    raised = {finding: _raised(finding) for finding, answer in answers.items() if answer.production}
    facts = {raised.get(finding, finding): _few(answer.sentences) for finding, answer in answers.items()}
    if raised:
        findings = gravest_first(raised.get(finding, finding) for finding in verdict.findings)
        verdict = verdict._replace(findings=findings)
    return LocalVerdict(verdict, facts)


def _plan(
    text: str, verdict: Verdict, dialect: Dialect, deadline: Deadline
) -> Iterator[dict[Finding, Inquiry[Answer]]]:
    """Start an inquiry for each finding. Targets get a head start, as they can change the level."""
    behind = steps_behind(text, verdict, dialect, deadline)
    on_targets = {
        finding: Inquiry(targets.describe(steps))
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


def _raised(finding: Finding) -> Finding:
    """A routine step stays one, even in production."""
    if finding.level is not Level.CAUTION:
        return finding
    return finding._replace(level=Level.DANGER, message=f"{finding.message}, in production")


def _few(sentences: tuple[str, ...]) -> tuple[str, ...]:
    if len(sentences) <= _MOST_SENTENCES:
        return sentences
    return (*sentences[: _MOST_SENTENCES - 1], f"And {len(sentences) - _MOST_SENTENCES + 1} more like these.")
