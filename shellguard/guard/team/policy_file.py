"""One policy file: reading it, and holding it to the format in docs/teams.md."""

import os
import re
import stat
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from shellguard.analysis.paste.hidden import find_hidden
from shellguard.analysis.rules import RULES, Tag
from shellguard.analysis.verdict import Level
from shellguard.files import SettingsError, text_of
from shellguard.guard.schema import Invalid, check_keys, cut, named, nearest, one_of, read_table, texts
from shellguard.guard.settings import production_patterns, threat_model_in
from shellguard.guard.team import SECTIONS
from shellguard.guard.team.packages import own_packages
from shellguard.guard.team.rules import TeamRule

VERSION = 1
# What reading a stored or unchecked policy can raise.
UNUSABLE = (SettingsError, Invalid, ValueError, TypeError, AttributeError, RecursionError)
_MAX_BYTES = 256 << 10
_LONGEST_TEXT = 200
_KEYS: dict[str, type] = {
    "version": int,
    "link": str,
    "production": list,
    "runner": str,
    "approved": list,
    "packages": dict,
    "levels": dict,
    "rules": dict,
    "threat_model": str,
    "locked": list,
}
_SYSTEM_KEYS = ("threat_model", "locked")
_RULE_KEYS: dict[str, type] = {
    **dict.fromkeys(("program", "level", "message", "consequence", "advice", "link"), str),
    **dict.fromkeys(("arguments", "unless"), list),
}
_APPROVED_KEYS = ("command", "sha256")
_LEVELS = {str(level): level for level in Level}
_RULE_ID = r"[a-z0-9][a-z0-9-]{0,39}"
_LINK = r"https?://[!-~]{1,500}"
# Nothing that means anything to a shell: the user is told to put it on a command line.
_RUNNER = (
    r"(?a)(?:(?:https://|ssh://(?:\w[\w.-]*@)?)\w[\w.-]*|http://(?:127\.0\.0\.1|localhost))"
    r"(?::\d+)?(?:/[\w./-]*)?"
)


class Hashed(NamedTuple):
    """An approved command whose scripts must not change."""

    command: str
    sha256: tuple[str, ...]  # one for each address that it runs a script from, in order


class Policy(NamedTuple):
    path: str
    link: str | None
    levels: Mapping[str, Level]
    rules: tuple[TeamRule, ...]
    production: tuple[str, ...]
    runner: str | None
    approved: tuple[str, ...]
    threat_model: str | None
    locked: frozenset[str]  # sections and rule ids
    packages: Mapping[str, tuple[str, ...]]  # the team's own, as patterns for each ecosystem
    hashed: tuple[Hashed, ...]  # some of `approved`


def read_policy(path: str, *, follow_link: bool = False) -> bytes:
    """A clone can put anything under this name, so only a plain file is so much as opened."""
    try:
        mode = os.stat(path, follow_symlinks=follow_link).st_mode
        if not stat.S_ISREG(mode):
            kind = "a link" if stat.S_ISLNK(mode) else "a folder" if stat.S_ISDIR(mode) else "a special file"
            raise SettingsError(f"{path} is {kind}, and a policy must be a plain file")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            content = file.read(_MAX_BYTES + 1) or b""
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise SettingsError(f"{path} is larger than {_MAX_BYTES >> 10} KiB, which is the most for a policy")
    return content


def parse_policy(content: bytes, path: str, *, is_system: bool = False) -> Policy:
    return read_table(text_of(content, path), path, VERSION, _KEYS, lambda top: _policy(top, path, is_system))


def policy_from_table(table: dict[str, Any], path: str) -> Policy:
    """A repository's, from its parsed keys. Raises `Invalid`."""
    check_keys(table, _KEYS)
    return _policy(table, path, is_system=False)


def encoded_settings(content: bytes) -> bytes | None:
    """Its keys as JSON to store, without those that may hold secrets. None if it is no policy."""
    import json

    from shellguard.guard.redact import Redactor

    with suppress(*UNUSABLE):
        table = tomllib.loads(text_of(content, ""))
        policy_from_table(table, "")  # a key that we do not know could hold anything
        table.pop("approved", None)
        table.pop("packages", None)  # it lapses, and an older release would refuse the key
        for each in (table, *table.get("rules", {}).values()):
            if "link" in each:
                each["link"] = Redactor([each["link"]]).whole(each["link"])
        return json.dumps(table).encode()
    return None


def _policy(table: dict[str, Any], path: str, is_system: bool) -> Policy:
    for key in _SYSTEM_KEYS:
        if key in table and not is_system:
            raise Invalid(f"only the system's policy can set {key}", key)
    link = _link(table)
    rules = tuple(_rule(id, entry, link) for id, entry in table.get("rules", {}).items())
    if "runner" in table and not re.fullmatch(_RUNNER, table["runner"]):
        raise Invalid("runner must be https://HOST or ssh://HOST, with no password or query", "runner")
    approved = [_approved(*each) for each in enumerate(table.get("approved", []))]
    return Policy(
        path,
        link,
        {id: _changed_level(id, level) for id, level in table.get("levels", {}).items()},
        rules,
        production_patterns(table.get("production", [])),
        table.get("runner"),
        tuple(each.command for each in approved),
        threat_model_in(table),
        _locked(texts(table.get("locked", []), "locked"), [*RULES, *(rule.id for rule in rules)]),
        own_packages(table.get("packages", {})),
        tuple(each for each in approved if each.sha256),
    )


def _changed_level(id: str, name: object) -> Level:
    if id not in RULES:
        advice = nearest(id, RULES) or "`shellguard rules` lists them."
        raise Invalid(f"there is no built-in rule {cut(id)}. {advice}", "levels", id)
    level = _LEVELS[one_of(name, _LEVELS, "levels", id)]
    if Tag.UNREAD in RULES[id].tags and level < Level.CAUTION:
        raise Invalid(f"{id} cannot be lowered: what was not read could do anything", "levels", id)
    return level


def _rule(id: str, table: object, link: str | None) -> TeamRule:
    place = ("rules", id)
    if id in RULES:
        raise Invalid(f"{id} is a built-in rule. Its level is set under [levels].", *place)
    if not isinstance(table, dict):
        raise Invalid(f"{named(place)} must be a table: write [rules.ID], and its program below", *place)
    if id in SECTIONS or not re.fullmatch(_RULE_ID, id):
        raise Invalid(f'"{cut(id)}" cannot be a rule\'s id. One looks like deploy-by-hand.', *place)
    check_keys(table, _RULE_KEYS, *place)
    for key in ("program", "message"):
        if key not in table:
            raise Invalid(f"[rules.{id}] has no {key}", *place)
    if re.search(r"[\s/]", table["program"]):
        raise Invalid(
            f"rules.{id}.program must be a name alone; the rest goes in arguments", *place, "program"
        )
    return TeamRule(
        id,
        _LEVELS[one_of(table.get("level", "caution"), list(_LEVELS)[1:], *place, "level")],
        _pattern(table["program"], *place, "program"),
        _patterns(table, *place, "arguments"),
        _patterns(table, *place, "unless"),
        _line(table["message"], *place, "message"),
        _line(table.get("consequence", "Your team has a rule about this."), *place, "consequence"),
        _line(table.get("advice", "Ask your team how this is usually done."), *place, "advice"),
        _link(table, *place) or link,
    )


def _patterns(rule: dict[str, Any], *place: str) -> tuple[str, ...]:
    patterns = texts(rule.get(place[-1], []), *place)
    return tuple(_pattern(pattern, *place, index) for index, pattern in enumerate(patterns))


def _pattern(text: str, *place: str | int) -> str:
    """Each of these slips would make a rule that never fires, and nobody would notice."""
    choices = _line(text, *place).split("|")
    if not all(choice and choice == choice.strip() for choice in choices):
        raise Invalid(f"{named(place)} has an empty alternative, or a space beside one", *place)
    if any(len(choice.split()) > 1 and "*" not in choice for choice in choices):
        advice = "Give each word as an item, and an option with its value as --option=value."
        raise Invalid(f"{named(place)} is more than one argument. {advice}", *place)
    return text


def _line(text: str, *place: str | int) -> str:
    if not text.strip() or len(text) > _LONGEST_TEXT or "\n" in text or any(find_hidden(text)):
        raise Invalid(f"{named(place)} must be one line of 1 to {_LONGEST_TEXT} visible characters", *place)
    return text.strip()


def _link(table: dict[str, Any], *place: str) -> str | None:
    link: str | None = table.get("link")
    if link is not None and not re.fullmatch(_LINK, link):
        raise Invalid(f"{named((*place, 'link'))} must be an https:// address, in ASCII", *place, "link")
    return link


def _approved(index: int, item: object) -> Hashed:
    place = ("approved", index)
    if isinstance(item, str):
        return Hashed(_command(item, *place), ())
    if not isinstance(item, dict) or not isinstance(item.get("command"), str):
        raise Invalid(f'{named(place)} must be text in quotes, or {{ command = "…", sha256 = "…" }}', *place)
    for key in item.keys() - _APPROVED_KEYS:
        advice = nearest(key, _APPROVED_KEYS) or "It takes command and sha256."
        raise Invalid(f"{named(place)} has the unknown key {cut(key)}. {advice}", *place)
    given = item.get("sha256")
    hashes = given if isinstance(given, list) and given else [given] * ("sha256" in item)
    if not all(isinstance(each, str) and re.fullmatch(r"[0-9a-fA-F]{64}", each) for each in hashes):
        raise Invalid(f"the sha256 of {named(place)} must be 64 hex digits, or a list of such", *place)
    return Hashed(_command(item["command"], *place), tuple(str(each).lower() for each in hashes))


def _command(text: str, *place: str | int) -> str:
    command = text.strip(" \t\n")
    if any(find_hidden(command)) or "\r" in command:
        raise Invalid(f'{named(place)} has hidden characters. In "...", write a backslash twice.', *place)
    if not command or command.endswith("\\"):
        raise Invalid(f"{named(place)} is not a whole command", *place)
    return command


def _locked(names: tuple[str, ...], rule_ids: Collection[str]) -> frozenset[str]:
    for index, name in enumerate(names):
        if name not in SECTIONS and name not in rule_ids:
            advice = nearest(name, [*SECTIONS, *rule_ids]) or f"It takes rule ids, and {', '.join(SECTIONS)}."
            raise Invalid(f'there is no "{cut(name)}" to lock. {advice}', "locked", index)
    return frozenset((*names, *(rule_ids if "levels" in names else ())))
