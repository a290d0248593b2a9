"""The last approved version of a repository's policy, for when its file has changed or is gone.

The copy that is kept for a diff has its secrets redacted, which can also hit a level or a pattern. So the
policy's settings are saved apart, without the approved commands and comments where secrets would be.
"""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from shellguard.analysis.paste.secrets import REDACTED
from shellguard.errors import ShellGuardError
from shellguard.files import read_saved, text_of, write_private
from shellguard.guard import trust
from shellguard.guard.schema import Invalid
from shellguard.guard.team.policy_file import Policy, policy_from_table
from shellguard.guard.trust import store
from shellguard.guard.trust.store import Entry
from shellguard.locations import repository_files, xdg_home

_UNUSABLE = (ShellGuardError, Invalid, ValueError, TypeError, AttributeError, RecursionError)


def encoded_settings(content: bytes) -> bytes | None:
    """None for content that is no policy."""
    from shellguard.guard.log.redact import Concealer

    with suppress(*_UNUSABLE):
        table = tomllib.loads(text_of(content, ""))
        policy_from_table(table, "")  # a key that we do not know could hold anything
        table.pop("approved", None)
        for each in (table, *table.get("rules", {}).values()):
            if "link" in each:
                each["link"] = Concealer([each["link"]]).whole(each["link"])
        return json.dumps(table).encode()
    return None


def save_if_missing(approval: Entry, content: bytes) -> None:
    """The first release kept only the redacted copy."""
    path = store.settings_path(approval)
    if not os.path.lexists(path) and (settings := encoded_settings(content)):
        with suppress(ShellGuardError):
            write_private(Path(path), settings)


def last_approved(approval: Entry) -> Policy | None:
    """None if no copy can be read."""
    with suppress(*_UNUSABLE):
        table = json.loads(read_saved(Path(store.settings_path(approval))))
        return policy_from_table(table, approval.what)
    with suppress(*_UNUSABLE):
        if (text := trust.approved_text(approval)) is not None:
            return policy_from_table(_from_redacted(text_of(text.encode(), "")), approval.what)
    return None


def _from_redacted(text: str) -> dict[str, Any]:
    """What was redacted is read in the way that stops the most."""
    try:
        table = tomllib.loads(text)
    except ValueError:  # a bracket or a quote went with the secret
        table = tomllib.loads("\n".join(line for line in text.split("\n") if REDACTED not in line))
    table.pop("approved", None)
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


def unmentioned_policy() -> str | None:
    """The nearest that would apply in this folder if it were approved."""
    for path in repository_files():
        if trust.approved_policy(path) or trust.fault():
            break
        if not os.path.lexists(_marker(path)):
            return path
    return None


def note_mention(path: str) -> None:
    """If that cannot be written, it is mentioned again."""
    marker = _marker(path)
    folder = os.path.dirname(marker)
    with suppress(OSError):
        for each in (os.path.dirname(folder), folder):
            os.makedirs(each, mode=0o700, exist_ok=True)
        os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _marker(path: str) -> str:
    return os.path.join(xdg_home("STATE"), "shellguard", "mentioned", trust.policy_key(path))
