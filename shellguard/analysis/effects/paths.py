"""Paths in one normal form, and tables to look them up in."""

import posixpath
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from shellguard.analysis.effects.values import HOME, starts_with_hole
from shellguard.lazy import regex

EVERYTHING_BELOW = "**"
_HOME_PATH = f"/home/{HOME}"
_SOME_HOME = regex(r"(?:/home/(?!linuxbrew)[^/]+|/users/(?!shared)[^/]+|/var/root|/root)(?=/|$)")
_OTHER_NAME = regex(r"(?:/private(?=/(?:etc|var|tmp))|/system/volumes/data|/proc/(?:self|1)/root)(?=/|$)")
_ANCHORS = ("", "~", ".")
_LONGEST_PATTERN = 256


def resolve(text: str, folder: str) -> str:
    """The normal form of `text` as read in `folder`, which is in normal form itself."""
    if not (text.startswith(("/", HOME)) or starts_with_hole(text)):
        text = f"{as_text(folder)}/{text}"
    if text.startswith(HOME):
        text = _HOME_PATH + text[1:]
    path = posixpath.normpath("/" + text.lstrip("/") if text.startswith("//") else text)
    if path == _HOME_PATH or path.startswith(_HOME_PATH + "/"):
        return "~" + path[len(_HOME_PATH) :]
    return f"./{path}" if path.startswith("~") else path


def as_text(path: str) -> str:
    """A normal path as a word would hold it."""
    return HOME + path[1:] if path.startswith("~") else path


def canonical(path: str) -> str:
    """One spelling for comparing: every home is `~`, and case is ignored, as macOS does."""
    path = path.lower()
    if not path.startswith("/"):
        return path
    if other_name := _OTHER_NAME.match(path):
        path = path[other_name.end() :] or "/"
    if (home := _SOME_HOME.match(path)) and not home[0].endswith("*"):
        return "~" + path[home.end() :]
    return path


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def matches(name: str, pattern: str) -> bool:
    if len(pattern) > _LONGEST_PATTERN:
        return False
    if "?" in pattern or "[" in pattern:
        return fnmatchcase(name, pattern)
    # Compiling a pattern takes a hundred times as long as this.
    if "*" not in pattern:
        return name == pattern
    head, *middle, tail = pattern.split("*")
    position, end = len(head), len(name) - len(tail)
    if position > end or not (name.startswith(head) and name.endswith(tail)):
        return False
    for piece in middle:
        if (position := name.find(piece, position, end)) < 0:
            return False
        position += len(piece)
    return True


class Places:
    """Places and what each is. A place takes in all that is below it.

    A key is a list of places with spaces between them; `+` stands for a space inside one. A place
    that starts with none of `/`, `~` and `./` is found at any depth. A name may have one `*`.
    """

    def __init__(self, table: Mapping[str, str], *, patterns: bool = False) -> None:
        """With `patterns`, a path with a wildcard is in each place that it could match."""
        self._is_same = _could_be if patterns else _is_same
        self._table = table

    @cached_property
    def _places(self) -> list[tuple[list[str], str]]:
        return [
            (place.replace("+", " ").lower().split("/"), label)
            for places, label in self._table.items()
            for place in places.split()
        ]

    @cached_property
    def _last_names(self) -> set[str]:
        return {place[-1] for place, _ in self._places}

    @cached_property
    def _wild_ends(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A name that matches a last name with a `*` starts with one of these, or ends with one of those."""
        ends = [name.split("*", 1) for name in self._last_names if "*" in name]
        return tuple(head for head, tail in ends if not tail), tuple(tail for _, tail in ends if tail)

    def find(self, path: str) -> str | None:
        """What the place is that `path` is in."""
        names = _names(path)
        return next((label for label, _ in self._found(names)), None) if self._may_hold(names) else None

    def find_exactly(self, path: str) -> str | None:
        if not self._may_hold(names := _names(path)):
            return None
        return next((label for label, exact in self._found(names) if exact), None)

    def find_below(self, folder: str) -> str | None:
        """What a place is that lies inside `folder`."""
        names = canonical(folder).rstrip("/").split("/")
        for place, label in self._places:
            if place[0] in _ANCHORS and len(names) < len(place) and all(map(self._is_same, names, place)):
                return label
        return None

    def _may_hold(self, names: tuple[str, ...]) -> bool:
        """Most paths are in no place, and can be told so by this one look."""
        if not self._last_names.isdisjoint(names) or self._is_wild(names):
            return True
        heads, tails = self._wild_ends
        return bool(heads or tails) and any(name.startswith(heads) or name.endswith(tails) for name in names)

    def _is_wild(self, names: tuple[str, ...]) -> bool:
        return self._is_same is _could_be and is_pattern("".join(names))

    def _found(self, names: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
        wild = self._is_wild(names)
        for place, label in self._places:
            if not (wild or place[-1] in names or "*" in place[-1]):
                continue
            anchored = place[0] in _ANCHORS
            room = len(names) - len(place)
            for start in range(min(room + 1, 1) if anchored else room + 1):
                # Anywhere, `*.json` could be anything; that is no reason to take it for something.
                is_same = self._is_same if anchored or names[start].lstrip(".")[:1].isalpha() else _is_same
                if all(map(is_same, names[start : start + len(place)], place)):
                    yield label, start == room


@lru_cache(maxsize=4)  # each rule asks its own tables about the same path
def _names(path: str) -> tuple[str, ...]:
    names = canonical(path).split("/")
    if names[0] in _ANCHORS:
        return tuple(names)
    # `./` is any folder that is not known.
    return ".", *names[starts_with_hole(names[0]) and len(names) > 1 :]


def _is_same(name: str, wanted: str) -> bool:
    head, star, tail = wanted.partition("*")
    return name.startswith(head) and name.endswith(tail) if star else name == wanted


def _could_be(name: str, wanted: str) -> bool:
    if _is_same(name, wanted):
        return True
    out_of_reach = (
        wanted in _ANCHORS
        or name == EVERYTHING_BELOW
        or (wanted.startswith(".") and not name.startswith("."))
    )
    return not out_of_reach and is_pattern(name) and matches(wanted, name)
