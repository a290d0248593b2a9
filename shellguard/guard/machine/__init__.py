"""What a paste would mean on this machine. Nothing here writes, or evaluates the paste.

Every card comes here and few have any facts, so what finds them is imported only for those.
"""

from collections.abc import Iterable, Mapping

from shellguard.analysis.effects.vocabulary import Changes, Deletes, Effect, Installs, Runs
from shellguard.analysis.place import Place
from shellguard.analysis.programs.spec import resolve, spec_of
from shellguard.analysis.rules import RULES
from shellguard.analysis.rules.rule import RULES_BY_EFFECT
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.guard.team.in_force import Policies
from shellguard.lazy import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from shellguard.guard.machine.deadline import Deadline


# Sentences on those findings that have any. Make them printable before showing them.
Facts = Mapping[Finding, tuple[str, ...]]


class LocalVerdict(NamedTuple):
    verdict: Verdict  # with the findings that would hit production raised to danger
    facts: Facts


def localise(
    verdict: Verdict, policies: Policies, place: Place, deadline: "Deadline | None" = None
) -> LocalVerdict:
    """With what is known at `place`. It returns by the deadline, and a failure costs only facts."""
    if not _may_come_from(verdict.findings, Deletes, Changes, Installs):
        return LocalVerdict(verdict, {})
    from shellguard.guard.machine.gather import gather

    return LocalVerdict(*gather(verdict, policies, place, deadline))


def has_a_target(findings: Iterable[Finding], effects: Iterable[Effect]) -> bool:
    """Whether a finding may be about a cluster or an account, and so about production."""
    if not _may_come_from(findings, Changes, Installs):
        return False
    return any(isinstance(each, Runs) and spec_of(resolve(each.program)[0]).target for each in effects)


def _may_come_from(findings: Iterable[Finding], *kinds: type) -> bool:
    """By their rules, since only so many findings of one are listed. A team's can be about any command."""
    ids = {rule.id for kind in kinds for rule in RULES_BY_EFFECT[kind]}
    return any(finding.rule in ids or finding.rule not in RULES for finding in findings)
