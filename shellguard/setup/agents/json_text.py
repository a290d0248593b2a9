"""Adds to and removes from JSON as text, so that every other byte stays: layout, comments and line ends."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


class JsonText:
    """Raises ValueError unless `text` is JSON."""

    def __init__(self, text: str, *, allows_comments: bool) -> None:
        self._allows_comments = allows_comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._set(text)
        indented = re.search(r'\n([ \t]+)"', self._bare)
        self._step = indented[1] if indented else "  "

    def _set(self, text: str) -> None:
        bare = _STRING_OR_COMMENT.sub(_blanked, text) if self._allows_comments else text
        self.value: Any = json.loads(bare.removeprefix("\ufeff"))
        self.text, self._bare = text, bare

    def get(self, keys: Keys) -> Any:
        """None if there is no such thing."""
        value = self.value
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    def append(self, keys: Keys, value: object, key: str | None = None) -> None:
        """To the list at `keys`, or with a `key` to the object."""
        opening = self._start_of(keys)
        items, closing = self._items(opening)
        label = "" if key is None else f"{json.dumps(key)}: "
        text = self.text
        if items and "\n" not in text[opening : items[0].start]:
            end = items[-1].end
            self._set(f"{text[:end]}, {label}{json.dumps(value)}{text[end:]}")
            return
        outer = self._indent_at(opening)
        margin = self._newline + (self._indent_at(items[0].start) if items else outer + self._step)
        added = margin + label + json.dumps(value, indent=self._step).replace("\n", margin)
        position = len(text[:closing].rstrip())  # behind any comment
        ending = "" if items or "\n" in text[position:closing] else self._newline + outer
        end = items[-1].end if items else position
        self._set(text[:end] + "," * bool(items) + text[end:position] + added + ending + text[position:])

    def remove(self, keys: Keys) -> None:
        opening = self._start_of(keys[:-1])
        items, closing = self._items(opening)
        item = _find(items, keys[-1])
        text, start = self.text, len(self.text[: item.start].rstrip())
        if self._bare[start - 1] == " " and not text.startswith(("\r", "\n", ","), item.end):
            start = item.start  # the line end closes a comment
        if item is not items[-1]:
            comma = self._bare.index(",", item.end)
            following = len(text) - len(text[comma + 1 :].lstrip())
            self._set(text[: item.start] + text[item.end : comma].lstrip() + text[following:])
        elif len(items) > 1:
            comma = self._bare.index(",", items[-2].end)
            self._set(text[:comma] + text[comma + 1 : start] + text[item.end :])
        else:
            inside = text[opening + 1 : start] + text[item.end : closing]
            self._set(text[: opening + 1] + inside * bool(inside.strip()) + text[closing:])

    def _start_of(self, keys: Keys) -> int:
        position = self._skip(0)
        for key in keys:
            position = _find(self._items(position)[0], key).value
        return position

    def _items(self, opening: int) -> tuple[list[_Item], int]:
        """And where the closing bracket is."""
        items: list[_Item] = []
        position = self._skip(opening + 1)
        while self._bare[position] not in "]}":
            key, value = len(items), position
            if self._bare[opening] == "{":
                key, end = _DECODER.raw_decode(self._bare, position)
                value = self._skip(end)
            items.append(_Item(key, position, value, _DECODER.raw_decode(self._bare, value)[1]))
            position = self._skip(items[-1].end)
        return items, position

    def _skip(self, position: int) -> int:
        between = _BETWEEN.match(self._bare, position)
        return between.end() if between else position

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _find(items: list[_Item], key: str | int) -> _Item:
    """Of keys that are the same, the last counts."""
    return next(each for each in reversed(items) if each.key == key)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0]
