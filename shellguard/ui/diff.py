"""A paste and its repair, line against line."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from shellguard.verdict import Repair, Span


class DiffLine(NamedTuple):
    sign: Literal[" ", "-", "+"]
    span: Span  # in the repaired text if the sign is +, and otherwise in the paste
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


def additions(repair: Repair) -> Iterator[Span]:
    """Where the replacements stand in the repaired text."""
    growth = 0
    for (start, end), replacement in repair.edits:
        yield Span(start + growth, start + growth + len(replacement))
        growth += len(replacement) - (end - start)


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
