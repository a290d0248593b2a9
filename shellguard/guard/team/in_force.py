"""The policies that apply in a folder, taken together. With no files, nothing more is imported."""

import os
from collections.abc import Iterable, Iterator, Sequence

from shellguard.analysis.effects.vocabulary import Effect
from shellguard.analysis.rules import RULES, Rule, Tag, gravest_first, has_tag, judge
from shellguard.analysis.verdict import Finding, Level
from shellguard.errors import ShellGuardError
from shellguard.guard import RELAXED, STANDARD, THREAT_MODELS
from shellguard.guard.team import SECTIONS
from shellguard.lazy import TYPE_CHECKING, Literal, NamedTuple
from shellguard.locations import (
    POLICY_VARIABLE,
    has_approved_policies,
    has_trust,
    repository_paths,
    system_file,
)

if TYPE_CHECKING:
    from shellguard.guard.team.policy_file import Policy

Folder = str | os.PathLike[str]
_APPROVE = "`shellguard trust approve`"


class NotInForce(NamedTuple):
    why: Literal["unapproved", "changed", "gone", "broken"]
    path: str
    fault: str = ""  # of a broken one, with its path
    approval: str = ""  # the id of the one that has lapsed
    is_kept: bool = False  # whether what its approved version tightens still applies

    @property
    def notice(self) -> str:
        if self.why == "unapproved":
            return f"A team policy waits for {_APPROVE}: {self.path}"
        # The command comes early, since a hint is cut to one row.
        until_then = "only its old restrictions apply" if self.is_kept else "it is off"
        if self.why == "changed":
            return f"A team policy has changed; see {_APPROVE}. Until then {until_then}: {self.path}"
        if self.why == "gone":
            revoke = f"`shellguard trust revoke {self.approval}`"
            return f"A team policy is gone; {revoke} forgets it. Until then {until_then}: {self.path}"
        if self.is_kept:
            return f"Only a team policy's old restrictions apply, since {self.fault}"
        return f"Guarding on the defaults, since {self.fault}"


class Policies(NamedTuple):
    system: "Policy | None" = None
    repository: "Policy | None" = None  # less what the system's locks cancel
    locked: frozenset[str] = frozenset()
    not_in_force: tuple[NotInForce, ...] = ()
    # In place of `repository` once an approval has lapsed: what the approved versions tighten, nearest last.
    kept: tuple["Policy", ...] = ()

    @property
    def files(self) -> tuple["Policy", ...]:
        return tuple(filter(None, (self.system, *self.kept, self.repository)))

    @property
    def broken_system_file(self) -> NotInForce | None:
        return self.not_in_force[0] if self.locked and not self.system else None

    def with_repository(self, policy: "Policy") -> "Policies":
        return self._replace(repository=within_locks(policy, self)[0])

    def keeping(self, policy: "Policy") -> "Policies":
        return self._replace(kept=(*self.kept, tightening_part(policy, self)))

    def threat_model(self, users: str | None) -> str:
        systems = (self.system and self.system.threat_model) or STANDARD
        if "threat_model" in self.locked:
            return max(systems, users or systems, key=THREAT_MODELS.index)
        return users or systems

    def may_excuse(self, finding: Finding, *, by_the_system: bool = False) -> bool:
        """Whether anything can let a paste with this finding run unasked."""
        if (
            finding.level is Level.DANGER
            or has_tag(finding, Tag.UNREAD)
            or has_tag(finding, Tag.IN_PRODUCTION)
        ):
            return False
        return finding.level < Level.CAUTION or by_the_system or finding.rule not in self.locked

    def owns_package(self, ecosystem: str | None, name: str | None) -> bool:
        """Whether a policy in force lists it, or its scope, as the team's own."""
        patterns = [each for policy in self.files for each in policy.packages.get(ecosystem or "", ())]
        if not (ecosystem and name and patterns):
            return False
        from shellguard.guard.team.packages import is_listed

        return is_listed(ecosystem, name, patterns)

    def level_setter(self, rule_id: str) -> "Policy | None":
        return next((policy for policy in reversed(self.files) if rule_id in policy.levels), None)

    def level_of(self, rule: Rule) -> Level:
        setter = self.level_setter(rule.id)
        return setter.levels[rule.id] if setter else rule.level

    def judge(self, effects: Iterable[Effect]) -> tuple[Finding, ...]:
        """As `rules.judge`, with the team's rules and levels."""
        return self.relevel(self.judge_strictly(list(effects)))

    def judge_strictly(self, effects: Sequence[Effect]) -> tuple[Finding, ...]:
        """With the rules that are added and the levels that are raised, and none lowered yet."""
        if not self.files:
            return judge(effects)
        from shellguard.guard.team.rules import judge_by

        findings = [max(each, self._releveled(each), key=lambda one: one.level) for each in judge(effects)]
        for policy in self.files:
            if policy.rules:
                findings += [each._replace(policy=policy.path) for each in judge_by(policy.rules, effects)]
        return gravest_first(findings)

    def relevel(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """Under the team's levels. Those set to `clear` are gone."""
        return gravest_first(each for each in map(self._releveled, findings) if each.level is not Level.CLEAR)

    def _releveled(self, finding: Finding) -> Finding:
        """One that circumstances have made graver than its rule stays so, and a milder one is not raised."""
        if not (setter := self.level_setter(finding.rule)):
            return finding
        usual, level = RULES[finding.rule].level, setter.levels[finding.rule]
        if finding.level == usual != level or level < finding.level < usual:
            return finding._replace(level=level, policy=setter.path, link=setter.link)
        return finding


def within_locks(policy: "Policy", above: Policies) -> tuple["Policy", list[str]]:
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
        policy = policy._replace(approved=(), hashed=())
    if policy.packages and "packages" in above.locked:
        ignored.append("Its packages are checked like any other: the system's policy locks that list.")
        policy = policy._replace(packages={})
    if policy.runner and "runner" in above.locked:
        ignored.append(f"Its runner, {policy.runner}, is not used: the system's policy locks the runner.")
        policy = policy._replace(runner=None)
    return policy, ignored


def tightening_part(policy: "Policy", above: Policies) -> "Policy":
    """Its runner stays too, or a paste that was to go to another machine would run on this one."""
    raised = {id: level for id, level in policy.levels.items() if level > above.level_of(RULES[id])}
    return within_locks(policy._replace(levels=raised, approved=(), hashed=(), packages={}), above)[0]


def load_policies(folder: Folder = ".") -> Policies:
    """The system's, and the nearest approved one in or above `folder`. One that is not approved is not
    opened, and hides none above it. From one whose approval has lapsed upwards, nothing loosens.
    """
    policies = load_system_policy()
    tightening: list[Policy] = []
    for path in _present_or_approved(folder):
        policy, lapse = _approved(path)
        if policy and not lapse and not any(each.approval for each in policies.not_in_force):
            return policies.with_repository(policy)
        tightening += [policy] if policy else []
        if not lapse:
            break
        policies = policies._replace(not_in_force=(*policies.not_in_force, lapse))
    for policy in reversed(tightening):
        policies = policies.keeping(policy)
    return policies


def load_system_policy() -> Policies:
    if (path := system_file()) is None:
        return Policies()
    from shellguard.guard.team.policy_file import parse_policy, read_policy

    try:
        if not os.path.isabs(path):  # it would name another file in each folder
            raise ShellGuardError(f"{POLICY_VARIABLE} must be an absolute path")
        policy = parse_policy(read_policy(path, follow_link=True), path, is_system=True)
    except ShellGuardError as error:
        # Nobody knows what it locks, so a slip in it must not undo that.
        broken = NotInForce("broken", path, str(error))
        return Policies(locked=frozenset((*SECTIONS, *RULES)), not_in_force=(broken,))
    return Policies(policy, locked=policy.locked)


def _present_or_approved(folder: Folder) -> Iterator[str]:
    """Another branch may have no such file, and deleting it must not do what editing it cannot."""
    approved: set[str] = set()
    if has_approved_policies():
        from shellguard.guard import trust

        approved = trust.approved_paths()
    return (path for path in repository_paths(folder) if path in approved or os.path.lexists(path))


def _approved(path: str) -> tuple["Policy | None", NotInForce | None]:
    """The version that was approved, and why that is not the one on disk."""
    if not has_trust():
        return None, NotInForce("unapproved", path)
    from shellguard.guard import trust

    if (approval := trust.approved_policy(path)) is None:
        fault = trust.fault()
        return None, NotInForce("broken", path, fault) if fault else NotInForce("unapproved", path)
    from shellguard.guard.team.last_approved import last_approved, save_if_missing
    from shellguard.guard.team.policy_file import parse_policy, read_policy

    try:
        content = read_policy(path)
        if trust.policy_approval(path, content) == "approved":
            save_if_missing(approval, content)
            return parse_policy(content, path), None
        lapse = NotInForce("changed", path)
    except ShellGuardError as error:
        lapse = NotInForce("broken", path, str(error)) if os.path.lexists(path) else NotInForce("gone", path)
    policy = last_approved(approval)
    return policy, lapse._replace(approval=approval.id, is_kept=policy is not None)
