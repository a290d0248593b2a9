"""Holding a table of a settings file to the keys and types that it may have."""

from typing import Any

_TYPE_NAMES = {
    int: "a whole number",
    str: "text in quotes",
    bool: "true or false",
    list: "a list in square brackets",
    dict: "a table",
}
TOP_KEYS = {
    "version": int,
    "guard": str,
    "threat_model": str,
    "log": bool,
    "resident": bool,
    "default_runner": str,
    "production": list,
    "root": str,
    "runners": dict,
    "limits": dict,
    "network": dict,
}


class Invalid(Exception):
    """What is wrong, without the file's name."""


def check_keys(table: dict[str, Any], types: dict[str, type], prefix: str = "") -> None:
    for key, value in table.items():
        if key not in types:
            raise Invalid(f"unknown key {prefix}{key}. {_suggestion(key, list(types))}")
        if type(value) is not types[key]:
            raise Invalid(f"{prefix}{key} must be {_TYPE_NAMES[types[key]]}")


def texts(items: list[object], name: str) -> tuple[str, ...]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, str):
            raise Invalid(f"item {number} of {name} must be {_TYPE_NAMES[str]}")
    return tuple(map(str, items))


def _suggestion(key: str, known: list[str]) -> str:
    from difflib import get_close_matches

    if key in TOP_KEYS:
        return "It belongs above the first [table]."
    if nearest := get_close_matches(key.lower(), known, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"The keys there are {', '.join(known)}."
