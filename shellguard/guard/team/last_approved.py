"""The last approved version of a repository's policy, for when its file has changed or is gone.

The copy that is kept for a diff has its secrets redacted, which can also hit a level or a pattern. So the
policy's settings are saved apart, without the approved commands and comments where secrets would be.
"""

import json
import os
import tomllib
from contextlib import suppress
from typing import Any

from shellguard.analysis.paste.secrets import REDACTED
from shellguard.errors import ShellGuardError
from shellguard.files import read_saved, text_of, write_private
from shellguard.guard import trust
from shellguard.guard.team.policy_file import (
    UNUSABLE,
    Policy,
    encoded_settings,
    policy_from_table,
    read_policy,
)
from shellguard.guard.trust import store
from shellguard.guard.trust.store import Entry


def save_if_missing(approval: Entry, content: bytes) -> None:
    """The first release kept only the redacted copy."""
    path = store.settings_path(approval)
    if not os.path.lexists(path) and (settings := encoded_settings(content)):
        with suppress(ShellGuardError):
            write_private(path, settings)


def last_approved(approval: Entry) -> Policy | None:
    """None if no copy can be read."""
    with suppress(*UNUSABLE):
        table = json.loads(read_saved(store.settings_path(approval)))
        return policy_from_table(table, approval.what)
    with suppress(*UNUSABLE):
        if (text := trust.approved_text(approval)) is not None:
            return policy_from_table(_from_redacted(text_of(text.encode(), "")), approval.what)
    return None


def lapse(entry: Entry) -> str | None:
    """Why an entry that is kept has lost its effect, or some of it."""
    if not entry.is_in_force:
        return "the clock is now earlier than when it was remembered"
    if entry.kind != "policy":
        return None
    if not os.path.lexists(entry.what):
        return "the file is gone"
    try:
        content = read_policy(entry.what)
    except ShellGuardError as error:
        return str(error)
    is_approved = trust.policy_approval(entry.what, content) == "approved"
    return None if is_approved else "changed since it was approved"


def keeps_restrictions(entry: Entry) -> bool:
    """Whether it is a policy that has lapsed, and still tightens what it did."""
    return entry.kind == "policy" and lapse(entry) is not None and last_approved(entry) is not None


def _from_redacted(text: str) -> dict[str, Any]:
    """What was redacted is read in the way that stops the most."""
    try:
        table = tomllib.loads(text)
    except ValueError:  # a bracket or a quote went with the secret
        table = tomllib.loads("\n".join(line for line in text.split("\n") if REDACTED not in line))
    table.pop("approved", None)
    table.pop("packages", None)
    table["levels"] = {id: _level(name) for id, name in table.get("levels", {}).items() if REDACTED not in id}
    table["production"] = [_pattern(each) for each in table.get("production", [])]
    table["rules"] = {id.lower(): _rule(rule) for id, rule in table.get("rules", {}).items()}
    return table


def _rule(rule: dict[str, Any]) -> dict[str, Any]:
    return rule | {
        "program": _pattern(rule.get("program", "*")),
        "arguments": [_pattern(each) for each in rule.get("arguments", [])],
        "level": _level(rule.get("level", "caution")),
        "message": rule.get("message", "breaks a rule of your team's"),
    }


def _level(name: str) -> str:
    return "danger" if REDACTED in name else name


def _pattern(text: str) -> str:
    return text.replace(REDACTED, "*")
