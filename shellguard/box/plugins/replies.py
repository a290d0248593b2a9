"""What the client in the box has written down. A server can say anything, and can write there too."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

_SILENCES = {
    "ended": "ended before it listed its tools",
    "silent": "did not answer in time",
    "flooded": "sent more than could be read",
}
_LONGEST_ERROR = 200
_NO_SUCH_METHOD = -32601


class Tool(NamedTuple):
    name: str
    description: str
    definition: dict[str, Any]


class Listing(NamedTuple):
    tools: list[Tool]
    greeting: dict[str, Any]  # its answer to `initialize`, which can hold instructions for the agent
    problem: str | None  # continues "the server ...". None if the list is whole


def listing_of(number: int, replies: bytes) -> Listing:
    tools: list[Tool] = []
    greeting: dict[str, Any] = {}
    problem: str | None = "was not started, since the paste ended first"
    refusal = None
    for event, reply in _events(number, replies):
        result, error = reply.get("result"), reply.get("error")
        if event == "started":
            problem = _SILENCES["silent"]
        elif event in _SILENCES:
            problem = refusal or _SILENCES[event]
        elif event == "initialize":
            greeting, refusal = result if isinstance(result, dict) else {}, error and _refusal(error)
        elif isinstance(result, dict) and isinstance(result.get("tools"), list):
            tools += [_tool(each) for each in result["tools"] if isinstance(each, dict)]
            problem, refusal = "has more tools than it listed" if result.get("nextCursor") else None, None
        elif isinstance(error, dict) and error.get("code") == _NO_SUCH_METHOD and _has_no_tools(greeting):
            problem = None
        else:
            problem = refusal or (_refusal(error) if error else "gave an answer that is no list of tools")
    return Listing(tools, greeting, problem)


def _has_no_tools(greeting: dict[str, Any]) -> bool:
    """Some offer only resources or prompts."""
    return isinstance(capabilities := greeting.get("capabilities"), dict) and "tools" not in capabilities


def _events(number: int, replies: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in replies.decode(errors="replace").split("\n"):
        whose, _, rest = line.partition(" ")
        if whose == str(number):
            event, _, reply = rest.partition(" ")
            yield event, _message(reply)


def _message(line: str) -> dict[str, Any]:
    """A log line without its line end may stand before it."""
    try:
        message, _ = json.JSONDecoder(strict=False).raw_decode(line, max(line.find("{"), 0))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _tool(definition: dict[str, Any]) -> Tool:
    name, description = definition.get("name"), definition.get("description")
    return Tool(
        name if isinstance(name, str) and name else "(no name)",
        description if isinstance(description, str) else "",
        definition,
    )


def _refusal(error: object) -> str:
    words = error.get("message") if isinstance(error, dict) else error
    return "answered with an error" + (f": {words[:_LONGEST_ERROR]}" if isinstance(words, str) else "")
