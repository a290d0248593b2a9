"""What an agent sends its hook, in one form for all of them."""

import json
import os
from collections.abc import Iterator

from shellguard.errors import ShellGuardError
from shellguard.hooks.agents.edits import Edit, edits_in_patch
from shellguard.hooks.agents.protocols import Agent
from shellguard.lazy import Any, NamedTuple

MOST_BYTES = 8 << 20
_CALL_KEYS = ("tool_use_id", "session_id", "sessionId", "conversation_id")  # the most exact first
_OWN_FOLDER_KEYS = ("dir_path", "directory", "workdir", "cwd")


class BadEvent(ShellGuardError):
    """Its text says what is wrong."""


class Event(NamedTuple):
    command: str = ""
    edits: tuple[Edit, ...] = ()  # that a tool for editing would make
    folder: str = "."
    call: str = ""  # comes again in the event after the command
    was_refused: bool = False

    @property
    def files(self) -> list[str]:
        return [*dict.fromkeys(each.path for each in self.edits)]


def parse_event(agent: Agent, received: str) -> Event:
    """One for a tool that we do not guard is empty."""
    if len(received) > MOST_BYTES:
        raise BadEvent(f"the agent sent more than {MOST_BYTES >> 20} MiB")
    fields = _object(received)
    tool = fields.get(agent.tool_key) or agent.shell_tool
    if agent.shell_tool and isinstance(tool, str) and tool not in (agent.shell_tool, *agent.file_tools):
        return Event()
    given = _object(fields.get(agent.input_key)) if agent.input_key else fields
    folder = _folder(fields, given if agent.input_key else {})
    if tool in agent.file_tools:
        return Event(edits=(*_edits(given), *edits_in_patch(_text(given, "command"))), folder=folder)
    if not isinstance(command := given.get("command"), str):
        raise BadEvent("the agent's message holds no command")
    result = fields.get("toolResult")
    was_refused = isinstance(result, dict) and result.get("resultType") in ("denied", "rejected")
    return Event(command, (), folder, _text(fields, *_CALL_KEYS), was_refused)


def sample_event(agent: Agent, command: str, folder: str, call: str) -> str:
    """The least that the agent sends before a command."""
    fields: dict[str, object] = {"cwd": folder, "session_id": call}
    if agent.input_key:
        return json.dumps(fields | {agent.tool_key: agent.shell_tool, agent.input_key: {"command": command}})
    return json.dumps(fields | {"command": command})


def _object(value: object) -> dict[str, Any]:
    """Older versions of Copilot send a tool's input as JSON in a string."""
    try:
        value = json.loads(value.removeprefix("\ufeff")) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise BadEvent("the agent's message is not JSON") from None
    if not isinstance(value, dict):
        raise BadEvent("the agent's message holds no command")
    return value


def _text(fields: dict[str, Any], *keys: str) -> str:
    return next((value for value in map(fields.get, keys) if value and isinstance(value, str)), "")


def _edits(given: dict[str, Any]) -> Iterator[Edit]:
    if not (path := _text(given, "file_path", "path")):
        return
    several = given.get("edits")
    for each in map(_object, several) if several and isinstance(several, list) else [given]:
        old = _text(each, "old_string", "old_str")
        yield Edit(path, old or None, _text(each, "new_string", "new_str", "content", "file_text"))


def _folder(fields: dict[str, Any], given: dict[str, Any]) -> str:
    """The tool's own may be relative to the session's. Cursor leaves that empty in a workspace's root."""
    roots = fields.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else "."
    return os.path.join(root, _text(fields, "cwd"), _text(given, *_OWN_FOLDER_KEYS))
