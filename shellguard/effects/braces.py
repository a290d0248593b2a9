"""Brace expansion: `a{b,c}` and `{1..3}`."""

import re
from itertools import pairwise

from shellguard.effects.values import HOLE
from shellguard.limits import Budget, check_word_count
from shellguard.syntax.tree import Part, Text

_OPEN, _COMMA, _CLOSE = Text("{"), Text(","), Text("}")
_RANGE = r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.-?\d+)?"
_LONGEST_COUNT = 4  # nothing hangs on which number it is, so a longer count is one unknown


def expand_braces(parts: tuple[Part, ...], budget: Budget) -> list[list[Part]]:
    if not any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in parts):
        return [list(parts)]
    pieces: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and not part.quoted:
            pieces += [Text(text) for text in re.split(r"([{,}])", part.text) if text]
        else:
            pieces.append(part)
    words: list[list[Part]] = []
    unfinished = [pieces]
    while unfinished:
        budget.check_clock()
        word = unfinished.pop()
        if found := _first_group(word):
            start, end, choices = found
            check_word_count(len(words) + len(unfinished) + len(choices))
            unfinished += [word[:start] + choice + word[end + 1 :] for choice in reversed(choices)]
        else:
            words.append(word)
    return words


def _first_group(word: list[Part]) -> tuple[int, int, list[list[Part]]] | None:
    """The outermost group that starts first: where it opens and closes, and its choices."""
    open_groups: list[list[int]] = []
    first: list[int] | None = None
    for index, part in enumerate(word):
        if part == _OPEN:
            open_groups.append([index])
        elif open_groups and part == _COMMA:
            open_groups[-1].append(index)
        elif open_groups and part == _CLOSE:
            marks = [*open_groups.pop(), index]
            expands = len(marks) > 2 or (index - marks[0] == 2 and _range(word[index - 1]))
            if expands and (first is None or marks[0] < first[0]):
                first = marks
    if first is None:
        return None
    if len(first) == 2:
        return first[0], first[1], [[Text(text)] for text in _range(word[first[0] + 1])]
    return first[0], first[-1], [word[start + 1 : end] for start, end in pairwise(first)]


def _range(part: Part) -> list[str]:
    match = isinstance(part, Text) and not part.quoted and re.fullmatch(_RANGE, part.text)
    if not match:
        return []
    if match[3]:
        return [chr(code) for code in _inclusive(ord(match[3]), ord(match[4]))]
    numbers = _inclusive(int(match[1]), int(match[2]))
    return [str(number) for number in numbers] if len(numbers) <= _LONGEST_COUNT else [match[1], HOLE]


def _inclusive(first: int, last: int) -> range:
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)
