"""What a paste would take that exists nowhere else."""

from collections.abc import Iterator

from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.analysis.verdict import Analysis, Finding
from shellguard.guard.machine import deletions, lost_work
from shellguard.guard.machine.commands import steps_behind
from shellguard.guard.machine.deadline import Deadline, best_by
from shellguard.guard.team.in_force import Policies


def weigh_losses(
    findings: tuple[Finding, ...],
    analysis: Analysis,
    policies: Policies,
    deadline: Deadline,
    *,
    may_lower: bool,
) -> tuple[Finding, ...]:
    """The findings in view of the files, with their facts. It returns by the deadline."""

    def drafts() -> Iterator[tuple[Finding, ...]]:
        told = {finding: finding for finding in findings}
        working = deadline.share(0.9)
        for finding, steps in steps_behind(findings, analysis, working).items():
            describe = deletions.describe if isinstance(steps[0].effect, Deletes) else lost_work.describe
            for sentences in describe(steps, working):
                told[finding] = finding._replace(facts=(*finding.facts, *sentences))
                yield tuple(told.values())

    return best_by(deadline, drafts()) or findings
