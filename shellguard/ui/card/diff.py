"""A paste and its repair, or a script and its earlier version, line against line."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Literal

from shellguard.analysis.text import Repair, Span
from shellguard.lazy import NamedTuple

_LINES_OF_CONTEXT = 3
_MOST_PAIRS_COMPARED = 5000 * 5000  # difflib can take minutes beyond that


class DiffLine(NamedTuple):
    sign: Literal[" ", "-", "+"]
    span: Span  # in the newer text if the sign is +, and otherwise in the older
    number: int  # of the paste's line that it is, or that it comes from


def diff_lines(text: str, repair: Repair | None) -> Iterator[DiffLine]:
    """Every line of the paste, and each repaired line right under the last one that went into it."""
    pasted = _lines(text)
    if repair is None:
        yield from (DiffLine(" ", line, number) for number, line in enumerate(pasted, 1))
        return
    origins = _origins(text, repair)
    successors = defaultdict(list)
    for line in _lines(repair.text):
        origin = origins[max(line.start, line.end - 1)]
        successors[bisect_right(pasted, origin, key=lambda each: each.start)].append(line)
    for number, line in enumerate(pasted, 1):
        if [repair.text[start:end] for start, end in successors[number]] == [text[line.start : line.end]]:
            yield DiffLine(" ", line, number)
        else:
            yield DiffLine("-", line, number)
            yield from (DiffLine("+", successor, number) for successor in successors[number])


def changed_lines(old: str, new: str) -> Iterator[DiffLine]:
    """With a few lines around each change, and numbered as in the new text. Line 0 stands for a gap."""
    lines = list(_compared(old, new))
    changes = (index for index, line in enumerate(lines) if line.sign != " ")
    near = {index + step for index in changes for step in range(-_LINES_OF_CONTEXT, _LINES_OF_CONTEXT + 1)}
    shown = [index for index in range(len(lines)) if index in near]
    for index in shown:
        if index != shown[0] and index - 1 not in near:
            yield DiffLine(" ", Span(0, 0), 0)
        yield lines[index]


def _compared(old: str, new: str) -> Iterator[DiffLine]:
    before, after = _lines(old), _lines(new)
    at_old = at_new = 0
    for old_start, new_start, length in _alike(*(text.removesuffix("\n").split("\n") for text in (old, new))):
        yield from (DiffLine("-", span, at_new) for span in before[at_old:old_start])
        yield from (DiffLine("+", after[index], index + 1) for index in range(at_new, new_start))
        yield from (DiffLine(" ", before[old_start + step], new_start + step + 1) for step in range(length))
        at_old, at_new = old_start + length, new_start + length


def _alike(old: list[str], new: list[str], *, may_split: bool = True) -> Iterator[tuple[int, int, int]]:
    """Each stretch that both have: where it starts in each, and its length. The last reaches their ends."""
    from difflib import SequenceMatcher  # a paste's own diff does without it

    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    yield 0, 0, head
    if len(old) * len(new) <= _MOST_PAIRS_COMPARED:
        blocks: Iterable[tuple[int, int, int]] = SequenceMatcher(None, old, new).get_matching_blocks()
    else:
        blocks = _between_anchors(old, new) if may_split else ()
    for old_start, new_start, length in blocks:
        yield head + old_start, head + new_start, length
    yield head + len(old), head + len(new), tail


def _between_anchors(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Long texts are cut at lines that each has just once, as in a patience diff."""
    at_old = at_new = 0
    for old_end, new_end in (*_anchors(old, new), (len(old), len(new))):
        for old_start, new_start, length in _alike(old[at_old:old_end], new[at_new:new_end], may_split=False):
            yield at_old + old_start, at_new + new_start, length
        yield old_end, new_end, int(old_end < len(old))
        at_old, at_new = old_end + 1, new_end + 1


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run of such lines that is in the same order in both."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[tuple[int, int]] = []  # the best last pair for each length
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((at, places[line]) for at, line in enumerate(old) if line in places):
        length = bisect_right(ends, pair[1], key=lambda each: each[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _lines(text: str) -> list[Span]:
    lines, start = [], 0
    for line in text.removesuffix("\n").split("\n"):
        lines.append(Span(start, start + len(line)))
        start += len(line) + 1
    return lines


def _origins(text: str, repair: Repair) -> list[int]:
    """For each character of the repaired text, and for its end, the place in the paste that it came from."""
    origins: list[int] = []
    position = 0
    for (start, end), replacement in repair.edits:
        origins += [*range(position, start), *[start] * len(replacement)]
        position = end
    return [*origins, *range(position, len(text) + 1)]
