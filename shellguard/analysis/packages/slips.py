"""Whether a name is a slip of a widely used one.

Many honest packages are one key away from a popular one. That is likelier the shorter the name is, and a
slip is likelier the more the name is typed. So a short name, or one far down the list, allows fewer edits.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

from shellguard.analysis.packages.names import (
    is_a_known_scope,
    is_an_honest_neighbour,
    is_widely_used,
    most_used,
    normalised,
)
from shellguard.lazy import NamedTuple, regex

_ROWS = ("1234567890-", "qwertyuiop", "asdfghjkl", "zxcvbnm,./")
_TYPED = regex(r"(?a)[\w@][\w@/.-]{1,100}")
_SEPARATORS = regex(r"[-_./@]+")

_LEADING = 1000  # places at the top of a list


class _Shortest(NamedTuple):
    """The length from which a name's slips of each kind count."""

    likely_key: int  # left out, doubled, swapped, or a neighbour of the right one
    separators: int
    any_key: int


_OF_A_LEADING_NAME = _Shortest(3, 5, 5)
_OF_ANOTHER = _Shortest(6, 9, 9)


def meant_by(ecosystem: str, written: str) -> str | None:
    """The name that this is a slip of."""
    meant = nearest(ecosystem, written)
    return None if meant and is_an_honest_neighbour(ecosystem, written) else meant


@lru_cache(maxsize=1024)
def nearest(ecosystem: str, written: str) -> str | None:
    """The most used name that it looks like, unless it is widely used itself."""
    if not _TYPED.fullmatch(written) or is_widely_used(ecosystem, written):
        return None
    typed = normalised(ecosystem, written).lower()
    return min(_candidates(ecosystem, typed), default=(0, None))[1]


def _candidates(ecosystem: str, typed: str) -> Iterator[tuple[int, str]]:
    scope = typed.partition("/")[0]
    is_in_a_known_scope = typed.startswith("@") and "/" in typed and is_a_known_scope(scope)
    for length in range(len(typed) - 3, len(typed) + 4):
        for rank, name in _by_length(ecosystem).get(length, ()):
            # Most names have neither end in common with it.
            if name[-1] != typed[-1] and name[0] != typed[0]:
                continue
            shortest = _OF_A_LEADING_NAME if rank < _LEADING else _OF_ANOTHER
            if not is_in_a_known_scope:
                is_a_slip = _is_a_slip(typed, name.lower(), shortest)
            else:  # @koa/router does not pose as koa-router, and @types/d3 is as short as d3
                start = len(scope) + 1
                is_a_slip = name[:start] == typed[:start] and _is_a_slip(
                    typed[start:], name[start:], shortest
                )
            if is_a_slip:
                yield rank, name


def _is_a_slip(typed: str, name: str, shortest: _Shortest) -> bool:
    if len(name) < shortest.likely_key:
        return False
    if abs(len(name) - len(typed)) <= 1 and _is_one_key_off(
        typed, name, any_key=len(name) >= shortest.any_key
    ):
        return True
    return len(name) >= shortest.separators and name[-2:] == typed[-2:] and _letters(name) == _letters(typed)


def _is_one_key_off(typed: str, name: str, *, any_key: bool) -> bool:
    at = 0
    while at < len(typed) and typed[at] == name[at : at + 1]:
        at += 1
    rest, meant = typed[at:], name[at:]
    if rest == meant[1:]:  # left out, or the two differ only in case
        return len(typed) > 2
    if rest[1:] == meant:  # added
        if rest.isdigit() and not meant and rest != name[-1]:
            return False  # a fork or a successor, as jinja2 is of jinja
        around = typed[max(at - 1, 0) : at] + meant[:1]
        return any_key or any(rest[0] == key or are_neighbours(rest[0], key) for key in around)
    if rest[1:] == meant[1:]:  # replaced
        if rest[0].isdigit() and meant[0].isdigit():
            return False  # base62 is no slip of base64
        return any_key or are_neighbours(rest[0], meant[0])
    return rest[2:] == meant[2:] and rest[:2] == meant[1::-1]  # swapped


def are_neighbours(one: str, other: str) -> bool:
    """On a QWERTY keyboard, where each row stands a little to the right of the one above."""
    keys = _keys()
    if one not in keys or other not in keys:
        return False
    (row, column), (other_row, other_column) = sorted((keys[one], keys[other]))
    return (other_row - row, other_column - column) in ((0, 1), (1, 0), (1, -1))


def _letters(name: str) -> str:
    """The same for `@types/node`, `types-node` and `types_node`."""
    return _SEPARATORS.sub("", name).lower()


@cache
def _keys() -> dict[str, tuple[int, int]]:
    return {key: (row, column) for row, keys in enumerate(_ROWS) for column, key in enumerate(keys)}


@cache
def _by_length(ecosystem: str) -> dict[int, list[tuple[int, str]]]:
    names: dict[int, list[tuple[int, str]]] = {}
    for entry in enumerate(most_used(ecosystem)):
        names.setdefault(len(entry[1]), []).append(entry)
    return names
