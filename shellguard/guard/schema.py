"""Holding a table of a settings file to the keys and values that it may have."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from shellguard.files import SettingsError
from shellguard.lazy import regex
from shellguard.wording import listed

Place = tuple[str | int, ...]  # the keys, and positions in lists, that lead to a value
Result = TypeVar("Result")

_TYPE_NAMES = {
    int: "a whole number",
    str: "text in quotes",
    bool: "true or false",
    list: "a list in square brackets",
    dict: "a table",
}
_LONGEST_QUOTE = 60
_STRING_COMMENT_OR_SIGN = regex(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\'|#[^\n]*|[\[\]{}\n]', re.DOTALL
)
_CLOSERS = {"[": "]", "{": "}"}


class Invalid(Exception):
    """What is wrong and where, without the file's name."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class UnknownKey(Invalid):
    def __init__(self, known: Collection[str], *place: str) -> None:
        advice = nearest(place[-1], known) or f"The keys there are {', '.join(known)}."
        super().__init__(f"unknown key {named(place)}. {advice}", *place)


def read_table(
    text: str, path: object, version: int, top_keys: dict[str, type], read: Callable[[dict[str, Any]], Result]
) -> Result:
    """What `read` makes of the file, or a `SettingsError` with its name and the line at fault."""
    import tomllib  # most people have no file, and need not wait for this

    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise SettingsError(f"{path}: {error}{_odd_character(text, str(error))}") from None
    except RecursionError:
        raise SettingsError(f"{path}: its brackets nest too deeply") from None
    try:
        _check_version(table, version)
        check_keys(table, top_keys)
        return read(table)
    except Invalid as error:
        message = str(error)
        if isinstance(error, UnknownKey) and error.place[-1] in top_keys:
            message = f"unknown key {named(error.place)}. It belongs above the first [table]."
        raise SettingsError(f"{path}: line {_line_of(error.place, text)}: {message}") from None


def _odd_character(text: str, error: str) -> str:
    """A no-break space or a curly quote, as a wiki leaves them, is hard to see in an editor."""
    import unicodedata

    place = re.search(r"line (\d+), column (\d+)", error)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found.isascii():
        return ""
    return f". That character is U+{ord(found):04X}, {unicodedata.name(found, 'unnamed').lower()}; retype it."


def _check_version(table: dict[str, Any], version: int) -> None:
    found = table.get("version")
    if type(found) is int and found > version:
        raise Invalid(f"version {found} needs a newer ShellGuard; this one reads {version}", "version")
    if table and found != version:
        raise Invalid(f"the file must start with the line: version = {version}", *["version"] * bool(found))


def check_keys(table: dict[str, Any], types: dict[str, type], *place: str) -> None:
    for key, value in table.items():
        if key not in types:
            raise UnknownKey(types, *place, key)
        if type(value) is not types[key]:
            raise Invalid(f"{named((*place, key))} must be {_TYPE_NAMES[types[key]]}", *place, key)


def texts(items: list[object], *place: str) -> tuple[str, ...]:
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise Invalid(f"{named((*place, index))} must be {_TYPE_NAMES[str]}", *place, index)
    return tuple(map(str, items))


def one_of(value: object, choices: Collection[str], *place: str | int) -> str:
    if isinstance(value, str) and value in choices:
        return value
    allowed = listed([f'"{choice}"' for choice in choices], "or")
    suggestion = nearest(value, choices) if isinstance(value, str) else ""
    raise Invalid(". ".join(filter(None, (f"{named(place)} must be {allowed}", suggestion))), *place)


def nearest(name: str, known: Collection[str]) -> str:
    """A question that offers the likeliest, or '' if none is alike."""
    from difflib import get_close_matches

    close = get_close_matches(name[:_LONGEST_QUOTE].lower(), list(known), n=1)
    return f"Did you mean {close[0]}?" if close else ""


def named(place: Place) -> str:
    if isinstance(place[-1], int):
        return f"item {place[-1] + 1} of {named(place[:-1])}"
    return ".".join(cut(str(key)) for key in place)


def cut(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def _line_of(place: Place, text: str) -> int:
    """tomllib does not tell, so it is where the shortest start of `text` that has the value ends."""
    import tomllib

    text += "\n"
    cuts = list(_cuts(text))
    index = bisect_left(cuts, True, key=lambda cut: _has(tomllib.loads(text[: cut[0]] + cut[1]), place))
    return text.count("\n", 0, cuts[index - 1][0] if index else 0) + 1


def _cuts(text: str) -> Iterator[tuple[int, str]]:
    """Each line end outside a string, with the brackets that would close the file there."""
    closers = ""
    for token in _STRING_COMMENT_OR_SIGN.finditer(text):
        if token[0] == "\n":
            yield token.end(), closers
        elif token[0] in _CLOSERS:
            closers = _CLOSERS[token[0]] + closers
        elif token[0] in _CLOSERS.values():
            closers = closers[1:]


def _has(value: Any, place: Place) -> bool:
    try:
        for step in place:
            value = value[step]
    except LookupError:
        return False
    return True
