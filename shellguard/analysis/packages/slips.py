"""Whether a name is a slip of a widely used one.

Many honest packages are one key away from a popular one. That is likelier the shorter the name is, and a
slip is likelier the more the name is typed. So a short name, or one far down the list, allows fewer edits.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

from shellguard.analysis.packages.names import is_widely_used, most_used, normalised
from shellguard.lazy import regex

_ROWS = ("1234567890-", "qwertyuiop", "asdfghjkl", "zxcvbnm,./")
_TYPED = regex(r"(?a)[\w@][\w@/.-]{1,100}")
_SEPARATORS = regex(r"[-_./@]+")

_LEADING = {"npm": 1000, "pypi": 500}  # places at the top of the list; npm's merges three rankings
# The shortest names for which any key may be the wrong one, and for which a likely one may.
_SHORTEST_LEADING = 5, 3
_SHORTEST_OTHER = 9, 6


@lru_cache(maxsize=1024)
def meant_by(ecosystem: str, written: str) -> str | None:
    """The most used name that this is a slip of. A widely used name is no slip."""
    if not _TYPED.fullmatch(written) or is_widely_used(ecosystem, written):
        return None
    typed = normalised(ecosystem, written).lower()
    return min(_candidates(ecosystem, typed), default=(0, None))[1]


def _candidates(ecosystem: str, typed: str) -> Iterator[tuple[int, str]]:
    letters = _letters(typed)
    for length in range(len(typed) - 3, len(typed) + 4):
        for rank, name in _by_length(ecosystem).get(length, ()):
            # Most names have neither end in common with it.
            if name[-1] != typed[-1] and name[0] != typed[0]:
                continue
            any_key, likely_key = _SHORTEST_LEADING if rank < _LEADING[ecosystem] else _SHORTEST_OTHER
            if length < likely_key:
                continue
            is_close = abs(length - len(typed)) <= 1
            if (is_close and _is_one_key_off(typed, name.lower(), any_key=length >= any_key)) or (
                length >= any_key and name[-2:] == typed[-2:] and _letters(name) == letters
            ):
                yield rank, name


def _is_one_key_off(typed: str, name: str, *, any_key: bool) -> bool:
    at = 0
    while at < len(typed) and typed[at] == name[at : at + 1]:
        at += 1
    rest, meant = typed[at:], name[at:]
    if rest == meant[1:]:  # left out, or the two differ only in case
        return len(typed) > 2
    if rest[1:] == meant:  # added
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
