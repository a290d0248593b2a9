"""How much of a repository's policy counts: under the system's locks, and once its approval has lapsed."""

from shellguard.policy.in_force import Policies
from shellguard.policy.team import Policy
from shellguard.policy.threat_models import RELAXED
from shellguard.rules import RULES
from shellguard.verdict import Level


def within_locks(policy: Policy, above: Policies) -> tuple[Policy, list[str]]:
    """The part of a repository's policy that counts, and a sentence on each part that does not."""
    ignored, levels = [], {}
    # To make notes of the cautions would be `relaxed` by another name.
    must_stop = above.threat_model(RELAXED) != RELAXED
    for id, level in policy.levels.items():
        before = above.level_of(RULES[id])
        if level < before and id in above.locked:
            ignored.append(f"{id} stays a {before}: the system's policy locks it.")
        elif level < before and before is Level.CAUTION and must_stop:
            ignored.append(f"{id} stays a caution: the system's policy locks the threat model.")
        elif level < before and before is Level.DANGER:
            ignored.append(f"{id} stays a danger: only the system's policy can lower one.")
        else:
            levels[id] = level
    policy = policy._replace(levels=levels)
    if policy.approved and "approved" in above.locked:
        ignored.append("Its approved commands still stop: the system's policy locks that list.")
        policy = policy._replace(approved=())
    if policy.runner and "runner" in above.locked:
        ignored.append(f"Its runner, {policy.runner}, is not used: the system's policy locks the runner.")
        policy = policy._replace(runner=None)
    return policy, ignored


def tightening_part(policy: Policy, above: Policies) -> Policy:
    """Its runner stays too, or a paste that was to go to another machine would run on this one."""
    raised = {id: level for id, level in policy.levels.items() if level > above.level_of(RULES[id])}
    return within_locks(policy._replace(levels=raised, approved=()), above)[0]
