"""npm's versions and ranges, as node-semver reads them. The tests compare the two."""

import operator
import re
from collections.abc import Callable, Iterator

# It sorts as versions do: three numbers, whether it is a release, and the parts of a prerelease's name.
Version = tuple[int, int, int, bool, tuple[tuple[int, str], ...]]
_Bound = tuple[Callable[[Version, Version], bool], Version]

_PART = r"(\d{1,16}|[xX*])"
_PARTIAL = re.compile(rf"[v=]*{_PART}(?:\.{_PART}(?:\.{_PART}(?:-?([\w.-]+))?(?:\+[\w.-]+)?)?)?", re.ASCII)
_OPERATOR = re.compile(r"(~>?|\^|[<>]=?|=)?(.*)", re.DOTALL)
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_LONGEST = 256
_WORD = 1 << 64  # after any number


def parse(text: str) -> Version | None:
    try:
        numbers, prerelease = _partial(text.strip())
    except ValueError:
        return None
    return _version(numbers, prerelease) if len(numbers) == 3 else None


class Range:
    """Raises `ValueError` for what is not one, such as a tag."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST:
            raise ValueError(text)
        self._choices = [[*_bounds(each.strip())] for each in text.split("||")]

    def __contains__(self, version: Version) -> bool:
        """A prerelease fits only where the range names one of the same version."""
        return any(
            all(holds(version, limit) for holds, limit in bounds)
            and (version[3] or any(limit[:3] == version[:3] and limit[4] for _, limit in bounds))
            for bounds in self._choices
        )


def _partial(text: str) -> tuple[list[int], str]:
    if len(text) > _LONGEST or not (found := _PARTIAL.fullmatch(text)):
        raise ValueError(text)
    numbers: list[int] = []
    for part in found.groups()[:3]:
        if not (part and part.isdigit()):
            return numbers, ""
        numbers.append(int(part))
    return numbers, found[4] or ""


def _version(numbers: list[int], prerelease: str = "") -> Version:
    major, minor, patch = [*numbers, 0, 0, 0][:3]
    parts = prerelease.split(".") if prerelease else []
    return major, minor, patch, not parts, tuple((int(p), "") if p.isdigit() else (_WORD, p) for p in parts)


def _before(numbers: list[int]) -> Version:
    """Below all of that version's prereleases."""
    return (*_version(numbers)[:3], False, ())


def _next(numbers: list[int]) -> list[int]:
    return [*numbers[:-1], numbers[-1] + 1]


def _bounds(text: str) -> Iterator[_Bound]:
    words = re.sub(r"([<>=~^])\s+", r"\1", text).split()
    if len(words) == 3 and words[1] == "-":
        words = [f">={words[0]}", f"<={words[2]}"]
    for word in words:
        found = _OPERATOR.fullmatch(word)
        assert found
        yield from _comparison(found[1] or "=", *_partial(found[2]))


def _comparison(sign: str, numbers: list[int], prerelease: str) -> list[_Bound]:
    lowest = _version(numbers, prerelease)
    if not numbers:
        return [(operator.lt, _before([]))] if sign in ("<", ">") else []
    if (sign in _COMPARISONS and len(numbers) == 3) or sign == ">=":
        return [(_COMPARISONS[sign], lowest)]
    if sign == ">":
        return [(operator.ge, _version(_next(numbers)))]
    if sign in ("<", "<="):
        return [(operator.lt, _before(numbers if sign == "<" else _next(numbers)))]
    if sign == "^":
        numbers = numbers[: next((at for at, number in enumerate(numbers, 1) if number), 3)]
    elif sign != "=":
        numbers = numbers[:2]
    return [(operator.ge, lowest), (operator.lt, _before(_next(numbers)))]
