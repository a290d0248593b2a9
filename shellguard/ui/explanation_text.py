"""An explanation as rows of styled pieces, for the terminal and for the card alike."""

import textwrap
import unicodedata
from collections.abc import Iterator

from shellguard.explain.steps import Explanation, Step
from shellguard.paste.secrets import redact
from shellguard.ui.printable import printable
from shellguard.verdict import Finding, Span, Verdict
from shellguard.wording import listed

Row = list[tuple[str, str]]  # of a style's name, as the card has them, and text

_INDENT = " " * 4
_GUTTER = "│ "
_MOST_ROWS_OF_CODE = 4
_CONTEXT = 24  # characters on each side of a step, where its line is too long to show


def explanation_rows(explanation: Explanation, verdict: Verdict, columns: int) -> Iterator[Row]:
    width = max(columns - len(_INDENT), 20)
    if verdict.repair:
        yield from _prose(
            f"The text has {listed(verdict.repair.damage)}. As it was likely meant:", columns, ""
        )
        yield []
    for number, step in enumerate(explanation.steps, 1):
        yield from _step(number, step, explanation.text, width)
        yield []
    if explanation.left_out:
        yield from _prose(f"{explanation.left_out} more commands are not explained.", columns, "")
    elif not explanation.steps:
        yield from _prose("No command was found in it.", columns, "")
    for finding in explanation.other_findings:
        yield from _finding(finding, columns, "")


def _step(number: int, step: Step, text: str, width: int) -> Iterator[Row]:
    for index, row in enumerate(_code(text, step.span, width - len(_GUTTER))):
        yield [("class:strong", _INDENT if index else f"{number:>2}  "), ("", _GUTTER), *row]
    yield from _prose(" ".join([*step.sentences, str(step.undo)]), width)
    for finding in step.findings:
        yield from _finding(finding, width)


def _finding(finding: Finding, width: int, indent: str = _INDENT) -> Iterator[Row]:
    level = str(finding.level)
    first, *rest = _prose(
        f"{level}: {finding.message}. {finding.consequence} {finding.advice}", width, indent
    )
    yield [("", indent), (f"class:{level}", level), ("", first[-1][1].removeprefix(level))]
    yield from rest


def _prose(words: str, width: int, indent: str = _INDENT) -> Iterator[Row]:
    for line in textwrap.wrap(printable(words), width, break_on_hyphens=False):
        yield [("", indent), ("", line)]


def _code(text: str, span: Span, width: int) -> Iterator[Row]:
    """The step in its line, with carets below unless it is the whole line."""
    line_start = text.rfind("\n", 0, span.start) + 1
    pieces = (text[line_start : span.start].lstrip(), text[slice(*span)], text[span.end :].partition("\n")[0])
    before, own, after = (printable(redact(piece).replace("\t", " "), keep="\n") for piece in pieces)
    if len(before + own + after) > width:
        before = before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:]}"
        after = after if len(after) <= _CONTEXT else f"{after[:_CONTEXT]}…"
    if "\n" not in own and len(before + own + after) <= width:
        yield [("", before), ("class:strong", own), ("", after)]
        if before or after.strip():
            yield [("", " " * _cells(before)), ("class:strong", "^" * _cells(own))]
        return
    rows = [line[start : start + width] for line in own.split("\n") for start in range(0, len(line), width)]
    yield from ([("class:strong", row)] for row in rows[:_MOST_ROWS_OF_CODE])
    if len(rows) > _MOST_ROWS_OF_CODE:
        yield [("", f"… {len(rows) - _MOST_ROWS_OF_CODE} more rows")]


def _cells(text: str) -> int:
    return sum(
        (unicodedata.east_asian_width(char) in "WF") + (not unicodedata.combining(char)) for char in text
    )
