"""What a paste would mean on this machine. Nothing here writes, or evaluates the paste.

Every card comes here and few have any facts, so what finds them is imported only for those.
"""

from collections.abc import Iterable, Mapping

from shellguard.analysis.effects.vocabulary import Changes, Deletes, Effect, Installs, Runs
from shellguard.analysis.rules import RULES
from shellguard.analysis.rules.rule import RULES_BY_EFFECT
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Shell, Verdict
from shellguard.lazy import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from shellguard.guard.machine.deadline import Deadline


class LocalVerdict(NamedTuple):
    verdict: Verdict  # with the findings that would hit production raised to danger
    # Sentences on those of its findings that have any. Make them printable before showing them.
    facts: Mapping[Finding, tuple[str, ...]]


def localise(
    text: str, verdict: Verdict, shell: Shell, *, comments: bool = True, deadline: "Deadline | None" = None
) -> LocalVerdict:
    """Add what this machine knows to the verdict on `text`, as run in this process's folder and
    environment. It returns by the deadline, and a failure costs only facts.
    """
    if not _may_come_from(verdict, Deletes, Changes, Installs):
        return LocalVerdict(verdict, {})
    from shellguard.guard.machine.gather import gather

    return LocalVerdict(*gather(text, verdict, Dialect(shell, comments), deadline))


def has_a_target(verdict: Verdict, effects: Iterable[Effect]) -> bool:
    """Whether a finding may be about a cluster or an account, and so about production."""
    if not _may_come_from(verdict, Changes, Installs):
        return False
    from shellguard.guard.machine.targets import TOOLS

    return any(isinstance(effect, Runs) and effect.program.lower() in TOOLS for effect in effects)


def _may_come_from(verdict: Verdict, *kinds: type) -> bool:
    """A team's own rule can be about any command."""
    ids = {rule.id for kind in kinds for rule in RULES_BY_EFFECT[kind]}
    return any(finding.rule in ids or finding.rule not in RULES for finding in verdict.findings)
