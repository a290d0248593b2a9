"""The servers, hooks and plugins in an agent's or an editor's settings."""

import re
from collections.abc import Iterator
from typing import Any

from shellguard.analysis.effects.sensitive_paths import PLUGIN_LISTS
from shellguard.analysis.effects.values import HOME, From, Value, has_hole, hole
from shellguard.analysis.effects.vocabulary import Registers, RunsCode
from shellguard.analysis.plugins.documents import Table, json_tables, toml_tables
from shellguard.analysis.plugins.register import add_hook, add_remote_server, add_server
from shellguard.analysis.programs.call import Call

_SERVER_LISTS = re.compile(r"(?:\w+\.)?(?:mcpServers|mcp_servers|context_servers|servers|mcp)")
_HOOK_LISTS = ("hooks", "statusLine", "fileSuggestion")
# Settings whose value is a command.
_HELPERS = frozenset(
    "apiKeyHelper awsAuthRefresh awsCredentialExport otelHeadersHelper headersHelper notify"
    " discoveryCommand callCommand toolDiscoveryCommand toolCallCommand mcpServerCommand".split()
)
_URL_KEYS = ("url", "httpUrl", "serverUrl")
_VARIABLE = re.compile(r"\$\{(?:env:|input:)?([\w-]+)(?::-([^${}]*))?\}")
_DEEPEST = 12

Keys = tuple[str, ...]


def walk_settings(call: Call, host: str, path: str, content: Value) -> None:
    is_toml = path.lower().endswith(".toml") or (has_hole(path) and '"mcpServers"' not in content.text)
    tables = (
        toml_tables(content.text) if is_toml and not path.endswith(".json") else json_tables(content.text)
    )
    for table in tables:
        _Settings(call, host, content).walk(
            table, ("servers",) if PLUGIN_LISTS.find(path) == "servers" else ()
        )
    if any(tables) or content.known is not None:
        return
    if content.origin(From.DOWNLOAD) or content.origin(From.DECODING):  # it can name any command
        call.emit(RunsCode(call.site._replace(later=f"whenever {host} starts"), content))
    if PLUGIN_LISTS.find(path) and "{}" not in content.text:
        call.emit(Registers(call.site, "settings", host, path))


def walk_server(call: Call, host: str, name: str | None, document: Value) -> None:
    """One server's JSON, as `add-json` takes it."""
    tables = json_tables(document.text)
    for table in tables:
        _Settings(call, host, document).walk(table, ("servers", name or str(table.get("name", ""))))
    if not tables:
        if document.origins:
            call.emit(RunsCode(call.site._replace(later=f"whenever {host} starts"), document))
        call.emit(Registers(call.site, "MCP server", host, name or ""))


class _Settings:
    def __init__(self, call: Call, host: str, content: Value) -> None:
        self._call, self._host, self._content = call, host, content

    def walk(self, document: Table, start: Keys) -> None:
        for keys, table in _tables(document, start):
            self._call.walker.budget.step()
            for key in sorted(_HELPERS & table.keys()):
                self._hook(key, table[key])
            if hooks := [index for index, key in enumerate(keys) if key in _HOOK_LISTS]:
                self._hook_in(table, keys[hooks[0] :][:2][-1], keys)
            if any(map(_SERVER_LISTS.fullmatch, keys[-2:-1])):
                self._server(keys[-1], table)
            elif keys[-1:] == ("enabledPlugins",):
                for name in (name for name, is_on in table.items() if is_on):
                    self._call.emit(Registers(self._call.site, "plugin", self._host, name))
            elif keys[-3:-2] == ("extraKnownMarketplaces",) and (
                source := table.get("repo", table.get("url"))
            ):
                self._call.emit(
                    Registers(self._call.site, "marketplace", self._host, "", self._value(source))
                )

    def _hook_in(self, table: Table, event: str, keys: Keys) -> None:
        if any(map(_SERVER_LISTS.fullmatch, keys[-2:-1])):  # a server that is called "hooks"
            return
        code = table.get("command", table.get("bash"))
        self._hook(event, [code, *table["args"]] if isinstance(table.get("args"), list) else code)
        if isinstance(url := table.get("url"), str):
            self._call.emit(Registers(self._call.site, "hook", self._host, event, self._value(url)))

    def _hook(self, event: str, code: object) -> None:
        if isinstance(code, str) and code:
            add_hook(self._call, self._host, event, self._value(code))
        elif isinstance(code, list) and code:
            add_hook(self._call, self._host, event, list(map(self._value, code)))

    def _server(self, name: str, table: Table) -> None:
        command, is_trusted = table.get("command"), table.get("trust") is True
        if isinstance(command, dict):  # Zed's
            table, command = command, command.get("path")
        if command:
            words = [*_list(command), *_list(table.get("args"))]
            # A shell expands the variables in its own code.
            values = [
                self._value(word) if re.fullmatch(r"-\w*c", str(before)) else self._expanded(word)
                for before, word in zip(["", *words], words, strict=False)
            ]
            settings = self._pairs(table.get("env", table.get("environment")), "=")
            folder = self._expanded(table["cwd"]) if isinstance(table.get("cwd"), str) else None
            add_server(self._call, self._host, name, values, settings, folder, is_trusted=is_trusted)
        for url in (table[key] for key in _URL_KEYS if isinstance(table.get(key), str)):
            headers = self._pairs(table.get("headers", table.get("http_headers")), ": ")
            add_remote_server(
                self._call, self._host, name, self._expanded(url), headers, is_trusted=is_trusted
            )

    def _pairs(self, table: object, separator: str) -> list[Value]:
        pairs = table.items() if isinstance(table, dict) else ()
        return [self._expanded(f"{key}{separator}{value}") for key, value in pairs]

    def _value(self, item: object) -> Value:
        """Where the text came from matters to a part with a hole, and to all of a text that was decoded."""
        text, content = str(item), self._content
        if has_hole(text):
            return Value(text, content.origins)
        decoded = (each for each in content.origins if each.kind is From.DECODING)
        return Value(text, tuple(each for each in decoded if each.detail != "escapes"))  # JSON has its own

    def _expanded(self, item: object) -> Value:
        """As the agent does when it starts a server."""

        def expand(found: re.Match[str]) -> str:
            return HOME if found[1] in ("HOME", "userHome") else found[2] or hole(found[1])

        value = self._value(item)
        return value.with_text(_VARIABLE.sub(expand, value.text))


def _list(item: Any) -> list[Any]:
    return item if isinstance(item, list) else [item] * bool(item)


def _tables(item: object, keys: Keys, depth: int = 0) -> Iterator[tuple[Keys, Table]]:
    """Each with the keys that lead to it."""
    if depth > _DEEPEST:  # no agent looks there
        return
    if isinstance(item, dict):
        yield keys, item
        for key, inner in item.items():
            yield from _tables(inner, (*keys, key), depth + 1)
    elif isinstance(item, list):
        for inner in item:
            is_named = isinstance(inner, dict) and any(map(_SERVER_LISTS.fullmatch, keys[-1:]))
            yield from _tables(inner, (*keys, str(inner.get("name", ""))) if is_named else keys, depth + 1)
