"""The names that a spec's `named_by` leads to. docs/programs.md describes the sources."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.values import HOLE, has_hole, starts_with_hole
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.connections import parse_connection
from shellguard.guard.machine.targets.tool_files import setting
from shellguard.lazy import regex

Names = dict[str, str]  # by label: {"host": "db.example.com", "database": "shop"}

_IN_A_FILE = regex(r"(.+?)(?:\[(.+)\])?:(.+)")
_BLANK = regex(r"\{(\w*)\}")
_LOADS_ENV_FILES = regex(r"(?i)dotenv|django[-_]environ|environs|decouple|pydantic[-_]settings")
_MOST_VALUES = 20


def names_of(client: Client) -> Names:
    """For each label, what the first of its sources with a value gives."""
    own = (client.row and client.row.usage.named_by) or {}
    common = client.invocation.spec.root.get("named_by", {})
    names: Names = {}
    for label in {**own, **common}:
        for source in (*own.get(label, ()), *common.get(label, ())):
            if label in names:
                break
            values = [each for each in _values(client, source, names) if each][:_MOST_VALUES]
            found = _labelled(client, label, values)
            names = names | found | names
            if found and label == "url":
                break
    return names


def _labelled(client: Client, label: str, values: list[str]) -> Names:
    """A connection string gives a database's host and name at once. Of any other URL, the host counts."""
    plain = []
    for value in values:
        connection = parse_connection(value)
        if connection is not None and client.invocation.spec.target == "database":
            return connection
        if connection is not None:
            plain.append(connection.get("host", "localhost"))
        elif label != "url" or starts_with_hole(value) or value.startswith(("file:", "sqlite:")):
            # The folders that a project is kept in say nothing about its target.
            plain.append(
                value if value.count("/") < 3 or value[0] != "/" else "/".join(value.split("/")[-2:])
            )
    return {label: ", ".join(plain)} if plain else {}


def _values(client: Client, source: str, names: Names) -> list[str]:
    if source.startswith("-"):
        return _of_option(client, *source.partition(" ")[::2])
    if source.startswith("$"):
        return [client.variable(source[1:]) or client.from_env_files(source[1:], _env_files(client, names))]
    if source.startswith("="):
        return [source[1:]]
    if source.endswith("="):
        words = client.invocation.words
        return [client.filled(each.removeprefix(source)) for each in words if each.startswith(source)]
    if source == "selected":
        own = (each for each in client.earlier if each.invocation.program == client.invocation.program)
        return next(filter(None, (_operands(each)[:1] for each in own)), [])
    if in_a_file := _IN_A_FILE.fullmatch(source):
        return [_in_file(client, in_a_file.groups(""), names)]
    if source == "last":
        return [client.filled(each) for each in client.invocation.words[-1:]]
    if source == "before":
        return [
            client.filled(each) for each in client.invocation.words[: client.row.end if client.row else 0]
        ]
    return _operands(client)[: {"1": 1, "all": None}[source]]


def _of_option(client: Client, name: str, prefix: str) -> list[str]:
    """A flag stands for its own name, as `--prod` does."""
    invocation = client.invocation
    given = [each for each in (*invocation.globals.given, *invocation.given) if name in each.names]
    if not given:
        return []
    if given[-1].takes == "":
        return [] if given[-1].is_off else [given[-1].names[-1].lstrip("-")]
    texts = [each.value.text for each in (given if given[-1].takes == "=..." else given[-1:]) if each.value]
    return [client.filled(each.removeprefix(prefix)) for each in texts if each.startswith(prefix)]


def _operands(client: Client) -> list[str]:
    """Those after the row's pattern. The word after an unknown option may be its value, and a password."""
    invocation, start = client.invocation, client.row.end if client.row else 0
    words = [(at, client.filled(word)) for at, word in enumerate(invocation.words) if at >= start]
    sure = (word for at, word in words if at not in invocation.doubtful or "://" in word)
    return [word for word in sure if not word.endswith(".js")]  # MongoDB's shell takes its scripts there too


def _in_file(client: Client, place: tuple[str, ...], names: Names) -> str:
    if client.command.runs.site.remote:
        return ""
    try:
        blanks = {"folder": client.path(".")} | names
        if not all(blank in blanks for part in place for blank in _BLANK.findall(part)):
            return ""
        path, section, key = (_BLANK.sub(lambda blank: blanks[blank[1]], part) for part in place)
        if path.startswith("~/") and has_hole(client.variable("HOME")):  # as under `sudo`
            return ""
        path = client.in_home(path[2:]) if path.startswith("~/") else client.path(path)
        return setting(client.files.text(path), key, section)
    except Unknown:
        return HOLE


def _env_files(client: Client, names: Names) -> Iterator[str]:
    """Those that the program loads. Some do only if the project has a library for it."""
    keys = client.invocation.spec.root
    if client.command.runs.site.remote or "env_files" not in keys:
        return
    manifests = (client.files.text(client.path(each)) for each in keys.get("dotenv_in", ()))
    if "dotenv_in" in keys and not any(map(_LOADS_ENV_FILES.search, manifests)):
        return

    def fill(blank: re.Match[str]) -> str:
        return names.get("environment") or blank[1]

    yield from (_BLANK.sub(fill, each) for each in keys["env_files"])
