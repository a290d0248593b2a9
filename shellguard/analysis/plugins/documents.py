"""The settings that a paste writes, as data. Their text may be a fragment, or have holes and comments."""

import json
import re
from typing import Any

from shellguard.analysis.effects.values import HOLE
from shellguard.analysis.limits import LimitReached
from shellguard.lazy import regex

Table = dict[str, Any]

_TOKEN = regex(
    r'(?P<comment>//(?!=)[^\n]*|/\*.*?(?:\*/|\Z))|"(?:\\.|[^"\\])*+"?|[{}\[\]:,]|[^\s{}\[\]:,"]+', re.DOTALL
)
_JQ_TOKEN = regex(
    r'(?P<comment>#[^\n]*)|"(?:\\.|[^"\\])*+"?|[$.]?[\w\ufdd0-\ufdd2]+|[=!<>]=|(?:[|+*]|//)?=|//|\S',
    re.DOTALL,
)
_ESCAPED_MARKER = re.compile(r"(?i)\\ufdd[0-2]")  # text must not pose as a hole
_ADDING = ("=", "|=", "+=", "*=", "//=", "+", "*")
_DEEPEST = 40
_MOST_BAD_LINES = 20


def json_tables(text: str) -> list[Table]:
    """Each object in the text, as the agents' lenient parsers would read it."""
    reader, tables = _Reader(_TOKEN, text), []
    while reader.next:
        if reader.next == "{":
            tables.append(reader.value())
        elif (key := reader.take()).startswith('"') and reader.skip(":"):  # lines for the middle of a file
            tables.append({_string(key): reader.value()})
    return tables


def toml_tables(text: str) -> list[Table]:
    """Without the lines that are no TOML, since a hole may stand for what makes them so."""
    import tomllib

    lines = _ESCAPED_MARKER.sub("?", text).split("\n")
    for _ in range(_MOST_BAD_LINES):
        try:
            return [tomllib.loads("\n".join(lines))]
        except ValueError as error:
            at = re.search(r"at line (\d+)", str(error))
            del lines[min(int(at[1]), len(lines)) - 1 if at else -1]
    raise LimitReached("it writes settings that cannot be read as TOML")


def added_by_jq(program: str, variables: Table) -> Table:
    """The literals that the program assigns or merges in, each at its path."""
    reader = _Reader(_JQ_TOKEN, program, variables)
    added: Table = {}
    target: list[str] = []
    before, is_assigning = "|", False
    while token := reader.next:
        if token.startswith("."):
            path = reader.path()
            is_assigning |= reader.next.endswith("=") and reader.next in _ADDING
            if (reader.next in _ADDING and reader.next.endswith("=")) or not is_assigning:
                target = path
        elif (before in _ADDING and token[0] in '{["$') or (before in "|(" and token[0] in "{$"):
            value = reader.value()
            for key in reversed(target):
                value = {key: value}
            added = _merged(added, value) if isinstance(value, dict) else added
        else:
            reader.take()
        before = token
    return added


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new


def _string(token: str) -> str:
    try:
        return str(json.loads(_ESCAPED_MARKER.sub("?", token), strict=False))
    except ValueError:
        return token.strip('"')


class _Reader:
    def __init__(self, tokens: re.Pattern[str], text: str, variables: Table | None = None) -> None:
        self._waiting = [each[0] for each in tokens.finditer(text) if not each["comment"]][::-1]
        self._variables = variables

    @property
    def next(self) -> str:
        return self._waiting[-1] if self._waiting else ""

    def take(self) -> str:
        return self._waiting.pop() if self._waiting else ""

    def skip(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def value(self, depth: int = 0) -> Any:
        if depth > _DEEPEST:
            raise LimitReached("it writes settings that nest too deeply")
        token = self.take()
        if token == "{":
            return self._table(depth + 1)
        if token == "[":
            return self._list(depth + 1)
        if token == "(":
            value = self.value(depth + 1)
            while self.next and not self.skip(")"):
                value = (
                    _merged(value, each) if isinstance(each := self.value(depth + 1), dict | list) else value
                )
            return value
        if token.startswith('"'):
            return self._interpolated(token)
        if self._variables is not None and token.startswith("$"):
            return self._variables.get(token[1:], HOLE)
        return {"true": True, "false": False, "null": None}.get(token, token)

    def path(self) -> list[str]:
        """Of jq's, as in `.mcpServers["a b"].args`."""
        keys: list[str] = []
        while self.next.startswith((".", "[")) and len(keys) < _DEEPEST:
            token = self.take()
            if token == "[":
                keys += map(str, self._list(1))
            elif token != ".":
                keys.append(token[1:])
            elif self.next.startswith('"'):
                keys.append(self.value())
        return keys

    def _interpolated(self, token: str) -> str:
        if (variables := self._variables) is None:
            return _string(token)

        def fill(found: re.Match[str]) -> str:
            if found[1] is None:
                return found[0]
            return json.dumps(str(variables.get(found[1][1:], HOLE)), ensure_ascii=False)[1:-1]

        return _string(re.sub(r"\\\(([^()]*)\)|\\.", fill, token))

    def _table(self, depth: int) -> Table:
        table: Table = {}
        while self.next and not self.skip("}"):
            key = self.value(depth)
            if self.skip(":"):
                table[str(key)] = self.value(depth)
        return table

    def _list(self, depth: int) -> list[Any]:
        items = []
        while self.next and not self.skip("]"):
            if not self.skip(","):
                items.append(self.value(depth))
        return items
