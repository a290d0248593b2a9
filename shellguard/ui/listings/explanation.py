"""An explanation as rows of styled pieces, for the terminal and for the card alike."""

from collections.abc import Iterator
from itertools import pairwise

from shellguard.analysis.explain.steps import Explanation, Step
from shellguard.analysis.paste.secrets import REDACTED, Secret, excerpt, find_secrets
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.ui.listings.verdict import attribution
from shellguard.ui.terminal.text import printable, width_of, wrapped
from shellguard.wording import count, listed

Row = list[tuple[str, str]]  # of a style's name, as the card has them, and text

_INDENT = " " * 4
_GUTTER = "│ "
_MOST_ROWS_OF_CODE = 4
_LONGEST_REVEALED = 400
_CONTEXT = 24  # characters on each side of a step, where its line is too long to show


def explanation_rows(explanation: Explanation, verdict: Verdict, columns: int) -> Iterator[Row]:
    width = max(columns - len(_INDENT), 20)
    if repair := verdict.analysis.repair:
        yield from prose_rows(f"The text has {listed(repair.damage)}. As it was likely meant:", columns, "")
        yield []
    secrets = find_secrets(explanation.text)
    for number, step in enumerate(explanation.steps, 1):
        yield from _step(number, step, _in_its_line(explanation.text, step.span, secrets), width)
        yield []
    if explanation.left_out:
        yield from prose_rows(f"Not explained: {count(explanation.left_out, 'more command')}.", columns, "")
    elif not explanation.steps:
        yield from prose_rows("No command was found in it.", columns, "")
    for finding in explanation.other_findings:
        yield from _finding(finding, columns, "")


def _step(number: int, step: Step, pieces: list[str], width: int) -> Iterator[Row]:
    for index, row in enumerate(_code(pieces, width - len(_GUTTER))):
        yield [("class:strong", _INDENT if index else f"{number:>2}  "), ("", _GUTTER), *row]
    yield from prose_rows(" ".join([*step.sentences, *step.links, str(step.undo)]), width)
    for finding in step.findings:
        yield from _finding(finding, width)


def _finding(finding: Finding, width: int, indent: str = _INDENT) -> Iterator[Row]:
    level = str(finding.level)
    first, *rest = prose_rows(f"{level}: {finding.message}. {finding.consequence}", width, indent)
    yield [("", indent), (f"class:{level}", level), ("", first[-1][1].removeprefix(level))]
    yield from rest
    for fact in (*finding.through, *finding.facts):
        yield from prose_rows(fact, width, indent)
    if finding.revealed:
        yield from prose_rows(f"It hides: {excerpt(finding.revealed, _LONGEST_REVEALED)}", width, indent)
    yield from prose_rows(finding.advice and f"With less risk: {finding.advice}", width, indent)
    yield from prose_rows(attribution(finding), width, indent)


def prose_rows(words: str, width: int, indent: str = _INDENT) -> Iterator[Row]:
    for line in filter(None, wrapped(printable(words), width)):
        yield [("", indent), ("", line)]


def _in_its_line(text: str, span: Span, secrets: list[Secret]) -> list[str]:
    """What stands before the step, the step, and what follows. It can take all three to know a secret."""
    line_end = text.find("\n", span.end)
    cuts = (text.rfind("\n", 0, span.start) + 1, *span, len(text) if line_end < 0 else line_end)
    pieces = []
    for start, end in pairwise(cuts):
        parts, position = [], start
        for _, secret in secrets:
            if secret.start < end and start < secret.end:
                parts += [text[position : secret.start], REDACTED]
                position = secret.end
        pieces.append("".join(parts) + text[position:end])
    return pieces


def _code(pieces: list[str], width: int) -> Iterator[Row]:
    """The step in its line, with carets below unless it is the whole line."""
    near = (pieces[0].lstrip()[-width:], pieces[1], pieces[2][:width])
    before, own, after = (printable(piece.replace("\t", " "), keep="\n") for piece in near)
    if len(before + own + after) > width:
        before = before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:]}"
        after = after if len(after) <= _CONTEXT else f"{after[:_CONTEXT]}…"
    if "\n" not in own and len(before + own + after) <= width:
        yield [("", before), ("class:strong", own), ("", after)]
        if before or after.strip():
            yield [("", " " * width_of(before)), ("class:strong", "^" * width_of(own))]
        return
    rows = [line[start : start + width] for line in own.split("\n") for start in range(0, len(line), width)]
    yield from ([("class:strong", row)] for row in rows[:_MOST_ROWS_OF_CODE])
    if len(rows) > _MOST_ROWS_OF_CODE:
        yield [("", f"… {count(len(rows) - _MOST_ROWS_OF_CODE, 'more row')}")]
