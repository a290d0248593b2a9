"""The line of a TOML file on which a value stands, which tomllib does not tell."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from shellguard.policy.tables import Place

_STRING_COMMENT_OR_SIGN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\'|#[^\n]*|[\[\]{}\n]', re.DOTALL
)
_CLOSERS = {"[": "]", "{": "}"}


def line_of(place: Place, text: str) -> int:
    """It is where the shortest start of `text` that has the value ends. `text` must be valid TOML."""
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
