"""Whether a paste is among the commands that a policy approves."""

import os
import re
from collections.abc import Iterable

from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.verdict import Verdict
from shellguard.guard.team.in_force import Policies

_BLANKS = re.compile(r"[ \t\n]*")


def as_approved(verdict: Verdict, policies: Policies, place: Place) -> Verdict:
    """With an excuse, or a notice on why an approval does not hold."""
    text = verdict.analysis.text
    commands: tuple[str, ...] = ()
    for policy in policies.files:
        commands += policy.approved
        by_the_system = policy is policies.system
        may_excuse = all(policies.may_excuse(each, by_the_system=by_the_system) for each in verdict.findings)
        if not (policy.approved and may_excuse and _is_among(text, commands)):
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
        return verdict._replace(excuse=f"approved by {policy.path}")
    return verdict


def _is_among(text: str, commands: Iterable[str]) -> bool:
    """To the letter, blanks at the ends aside. Several, each on lines of its own, are no more than
    they would be if pasted one by one.
    """
    by_first_line: dict[str, list[str]] = {}
    for command in commands:
        by_first_line.setdefault(command.partition("\n")[0], []).append(command)
    text = text.strip(" \t\n") + "\n"
    starts, seen = [0], {0}
    while starts:
        start = starts.pop()
        for command in by_first_line.get(text[start : text.index("\n", start)], ()):
            if text.startswith(f"{command}\n", start) and (gap := _BLANKS.match(text, start + len(command))):
                if gap.end() == len(text):
                    return True
                if gap.end() not in seen:
                    seen.add(gap.end())
                    starts.append(gap.end())
    return False
