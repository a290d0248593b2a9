"""What a repository's policy would do, in plain words, for whoever is asked to approve it."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from shellguard.analysis.analyser import analyse
from shellguard.analysis.rules import RULES, Tag, any_tagged
from shellguard.analysis.text import Dialect
from shellguard.analysis.verdict import Level
from shellguard.guard import trust
from shellguard.guard.team.hashed import CannotCompare, hashes_by_address
from shellguard.guard.team.in_force import (
    Policies,
    load_policies,
    load_system_policy,
    tightening_part,
    within_locks,
)
from shellguard.guard.team.last_approved import last_approved
from shellguard.guard.team.policy_file import Policy, parse_policy, read_policy
from shellguard.guard.trust.repeatable import is_about_a_relative_path, what_varies
from shellguard.wording import listed

_OUTCOMES = {
    Level.CLEAR: "says nothing of it",
    Level.NOTE: "gives a hint and does not stop",
    Level.CAUTION: "opens the card",
    Level.DANGER: "asks for a typed word",
}


class Review(NamedTuple):
    """The sentences quote the file, whole: make them printable before showing them."""

    path: str
    content: bytes  # what was described, and so what to approve
    loosens: tuple[str, ...]
    tightens: tuple[str, ...]
    ignored: tuple[str, ...]


def review(file: str | os.PathLike[str]) -> Review:
    """Raises `SettingsError` for a file that is not a valid policy."""
    folder, name = os.path.split(file)
    path = os.path.join(os.path.realpath(folder), name)
    content = read_policy(path)
    above = load_system_policy()
    policy, ignored = within_locks(parse_policy(content, path), above)
    loosens = list(_changed_levels(policy, above, lowered=True))
    for is_let_through, sentence in _approved_commands(policy, above):
        (loosens if is_let_through else ignored).append(sentence)
    loosens += [
        f"Takes these {ecosystem} packages for the team's own, so they are not questioned or looked up: "
        + ", ".join(patterns)
        for ecosystem, patterns in policy.packages.items()
    ]
    around = load_policies(os.path.dirname(os.path.dirname(path)))
    loosens += [
        f"Takes the place of {outer.path} here, with all its rules, levels and production names."
        for outer in around.files
        if outer is not around.system and outer.path != path
    ]
    loosens += _dropped_restrictions(policy, above)
    if policy.runner:
        loosens.append(
            f"Proposes the runner {policy.runner}. Nothing is sent there until you add it yourself."
        )
    tightens = [*_changed_levels(policy, above, lowered=False)]
    tightens += [
        f"Adds {rule.id}, a {rule.level} on {rule.condition}: {rule.message}" for rule in policy.rules
    ]
    if policy.production:
        tightens.append(f"Marks as production: {', '.join(policy.production)}")
    return Review(path, content, tuple(loosens), tuple(tightens), tuple(ignored))


def _dropped_restrictions(policy: Policy, above: Policies) -> Iterator[str]:
    """Those of the last approved version hold until this one is approved."""
    approval = trust.approved_policy(policy.path)
    if not (earlier := approval and last_approved(approval)):
        return
    rules = {rule.id: rule for rule in policy.rules}
    for rule in earlier.rules:
        now = rules.get(rule.id)
        if not now or now.level < rule.level or now.condition != rule.condition:
            yield f"{'Replaces' if now else 'Drops'} {rule.id}, a {rule.level} on {rule.condition}."
    for id, level in tightening_part(earlier, above).levels.items():
        if policy.levels.get(id, above.level_of(RULES[id])) < level:
            yield f"No longer raises {id} to {level}."
    if unmarked := [each for each in earlier.production if each not in policy.production]:
        yield f"No longer marks as production: {', '.join(unmarked)}"


def _changed_levels(policy: Policy, above: Policies, *, lowered: bool) -> Iterator[str]:
    for id, level in policy.levels.items():
        before = above.level_of(RULES[id])
        if level != before and (level < before) == lowered:
            change = f"{'Lowers' if lowered else 'Raises'} {id} from {before} to {level}"
            risk = f" {RULES[id].consequence}" if lowered else ""
            yield f"{change}, so ShellGuard {_OUTCOMES[level]}.{risk}"


def _approved_commands(policy: Policy, above: Policies) -> Iterator[tuple[bool, str]]:
    policies = above.with_repository(policy)
    for command in dict.fromkeys(policy.approved):
        verdict = analyse(command, Dialect(), policies.judge).verdict
        stops = verdict.stopping_findings
        if barred := next((each for each in stops if not policies.may_excuse(each)), None):
            why = (
                "is locked by the system's policy" if barred.rule in policies.locked else "is never approved"
            )
            yield False, f"`{command}` still stops: it {barred.message}, which {why}."
        elif stops and (varying := what_varies(verdict)):
            yield False, f"`{command}` still stops: what it does depends on {varying}."
        else:
            deeds = f": it {listed([each.message for each in stops])}" if stops else ""
            where = " in the policy's own folder" * is_about_a_relative_path(verdict)
            try:
                condition = _condition(command, policy)
            except CannotCompare as reason:
                yield False, f"`{command}` still stops: its sha256 cannot be checked, since {reason}."
                continue
            is_open = not condition and any_tagged(stops, Tag.RUNS_DOWNLOAD)
            warning = " It has no sha256, so the script can become anything." * is_open
            yield True, f"Lets `{command}` run unasked{where}{condition}{deeds}.{warning}"


def _condition(command: str, policy: Policy) -> str:
    entries = (each for each in policy.hashed if each.command == command)
    choices = [listed([sha256 for _, sha256 in hashes_by_address(each, Dialect())]) for each in entries]
    return f" while what it downloads has the sha256 {' or '.join(choices)}" if choices else ""
