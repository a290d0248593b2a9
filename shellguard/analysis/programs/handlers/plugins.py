"""The commands by which coding agents and editors add MCP servers, plugins and extensions."""

import json
import re

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.values import HOLE, From, Value
from shellguard.analysis.effects.vocabulary import PluginKind, Registers
from shellguard.analysis.plugins import register
from shellguard.analysis.plugins.documents import Table, added_by_jq, json_tables
from shellguard.analysis.plugins.settings import walk_server
from shellguard.analysis.programs.call import Call

_HOSTS = {
    "claude": "Claude Code",
    "gemini": "Gemini CLI",
    "qwen": "Qwen Code",
    "code": "VS Code",
    "code-insiders": "VS Code",
    "code-oss": "VS Code",
    "codium": "VSCodium",
    "vscodium": "VSCodium",
    "code-server": "code-server",
    "idea": "IntelliJ IDEA",
}


def add_server(call: Call) -> None:
    options = call.options
    if options.asks_for_help:
        return
    settings, headers, words = options.values("--env"), options.values("--header"), list(call.rest)
    # Claude Code's `-e` and `-H` take any number of values, before or after the name.
    for position in (0, 1):
        while words[position:] and (pair := re.match(r"\w+=|[\w-]+:(?!//)", words[position].text)):
            given = settings if pair[0].endswith("=") else headers
            if not given:
                break
            given.append(words.pop(position))
    if not words:
        return
    name, command, is_trusted = words[0].shown, words[1:], options.has("--trust")
    transport = options.value("--transport")
    is_remote = command and (is_url(command[0].text) or (transport and transport.text in ("http", "sse")))
    if url := command[0] if is_remote else options.value("--url"):
        register.add_remote_server(call, _host(call), name, url, headers, is_trusted=is_trusted)
    if not is_remote:
        register.add_server(call, _host(call), name, command, settings, is_trusted=is_trusted)


def add_json(call: Call) -> None:
    if len(call.rest) > 1 and not call.options.asks_for_help:
        walk_server(call, _host(call), call.rest[0].shown, call.rest[1])


def install_plugin(call: Call) -> None:
    """By its name in a marketplace, or else from a repository or a folder."""
    for each in call.rest[:1]:
        is_a_name = re.fullmatch(r"[^/:]+", each.text) and each.text[0] != "."
        _add(call, "plugin", each, has_a_source=not is_a_name)


def add_marketplace(call: Call) -> None:
    for each in call.rest[:1]:
        _add(call, "marketplace", each, has_a_source=True)


def install_extension(call: Call) -> None:
    for each in [*call.rest, *call.options.values("--source --path")][:1]:
        _add(call, "extension", each, has_a_source=True)


def editor(call: Call) -> None:
    for each in call.options.values("--install-extension"):
        _add(call, "extension", each, has_a_source=each.text.lower().endswith(".vsix") or "/" in each.text)
    for each in () if call.options.asks_for_help else call.options.values("--add-mcp"):
        walk_server(call, _host(call), None, each)


def jetbrains(call: Call) -> None:
    """An address among the ids is a further repository to take them from."""
    for each in call.rest:
        _add(call, "marketplace" if is_url(each.text) else "plugin", each, has_a_source=is_url(each.text))


def with_what_jq_adds(call: Call, output: Value) -> Value:
    """The rest of its output stays unknown."""
    variables: Table = {}
    for option, name, value in zip(call.words, call.words[1:], call.arguments[2:], strict=False):
        if option == "--arg":
            variables[name] = value.text
        elif option == "--argjson":
            variables[name] = json_tables(f'"value": {value.text}')[0]["value"]
    added = added_by_jq(call.options.operands[0].text, variables)
    return output.with_text(f"{HOLE} {json.dumps(added, ensure_ascii=False)}\n")


def _add(call: Call, kind: PluginKind, what: Value, *, has_a_source: bool) -> None:
    if call.options.asks_for_help or not what.text:
        return
    source = what if has_a_source else None
    path, files = call.path(what), call.walker.files
    if (
        source
        and not is_url(what.text)
        and (file := files.written(path) or files.written(f"{path}/manifest"))
    ):
        fetched = file.origin(From.DOWNLOAD) or file.origin(From.CLONE)
        source = Value(fetched.detail) if fetched else source
    call.emit(Registers(call.site, kind, _host(call), what.shown, source))


def _host(call: Call) -> str:
    return _HOSTS.get(call.options.program) or call.options.program.capitalize()
