"""Whether a paste is among the commands that a policy approves."""

import os
import re
from collections.abc import Iterable

from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.verdict import Verdict
from shellguard.guard.team.in_force import Policies
from shellguard.guard.team.policy_file import Hashed

_BLANKS = re.compile(r"[ \t\n]*")


def as_approved(verdict: Verdict, policies: Policies, place: Place) -> Verdict:
    """With an excuse, or a notice on why an approval does not hold."""
    text = verdict.analysis.text
    commands: tuple[str, ...] = ()
    for policy in policies.files:
        commands += policy.approved
        by_the_system = policy is policies.system
        may_excuse = all(policies.may_excuse(each, by_the_system=by_the_system) for each in verdict.findings)
        if not (policy.approved and may_excuse and (pasted := _made_of(text, commands))):
            continue
        from shellguard.analysis.rules.provenance import definitions_behind
        from shellguard.guard.trust.repeatable import is_about_a_relative_path, what_varies

        own = (
            code
            for each in verdict.stops_beyond_the_text
            if each.through
            for code in definitions_behind(each)
        )
        if varying := what_varies(verdict) or next((f"your {code.kind} {code.name}" for code in own), None):
            return verdict._replace(notices=(f"It is approved, but what it does depends on {varying}.",))
        if place is not NOWHERE and not by_the_system and is_about_a_relative_path(verdict):
            folder = os.path.dirname(policy.path)
            is_led_away = text.strip(" \t\n") not in commands and any(
                isinstance(each, Runs) and each.folder != "." for each in verdict.analysis.all_effects
            )
            if is_led_away or place.folder != folder:
                return verdict._replace(notices=(f"It is approved only in {folder}",))
        if hashed := _hashed_among(pasted, policies):
            from shellguard.guard.team.hashed import if_unchanged

            return if_unchanged(verdict, hashed, policy.path)
        return verdict._replace(excuse=f"approved by {policy.path}")
    return verdict


def _hashed_among(commands: set[str], policies: Policies) -> list[Hashed]:
    """A repository can add a hash to what the system approves, and cannot replace the system's."""
    found: list[Hashed] = []
    for policy in policies.files:
        without_one = commands - {each.command for each in found}
        found += [each for each in policy.hashed if each.command in without_one]
    return found


def _made_of(text: str, commands: Iterable[str]) -> set[str]:
    """Empty unless it is those commands to the letter, blanks at the ends aside. Several, each on lines of
    its own, are no more than they would be if pasted one by one.
    """
    by_first_line: dict[str, list[str]] = {}
    for command in commands:
        by_first_line.setdefault(command.partition("\n")[0], []).append(command)
    text = text.strip(" \t\n") + "\n"
    starts, seen, found = [0], {0}, set()
    while starts:
        start = starts.pop()
        for command in by_first_line.get(text[start : text.index("\n", start)], ()):
            if text.startswith(f"{command}\n", start) and (gap := _BLANKS.match(text, start + len(command))):
                found.add(command)
                if gap.end() < len(text) and gap.end() not in seen:
                    starts.append(gap.end())
                seen.add(gap.end())
    return found if len(text) in seen else set()
