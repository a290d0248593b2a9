"""A margin does no harm, unless it keeps a here-document from ending or indents a Python program."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.repairs.draft import BLANKS, CODE, DOCUMENT, Draft, regions, remove
from shellguard.analysis.text import Edit

Line = re.Match[str]
_INDENTED_PYTHON = r"""\bpython[\d.]* +(?:-\w+ +)*-c +["'] *\n\s*?^[ \t]+[a-z]"""


def margins(draft: Draft) -> Iterator[Edit]:
    documents = list(_unended_documents(draft.text))
    if not documents and not any(draft.find(f"(?m){_INDENTED_PYTHON}")):
        return
    lines = _lines(draft.text, 0, len(draft.text))
    first, *rest = (line for line in lines if line[0].strip())
    # A selection often starts at the first word, and so leaves out that line's margin.
    width = min(map(_indent, [first, *rest] if _indent(first) else rest), default=0)
    if width:
        yield from _dedented(lines, width)
        return
    for *body, last in documents:
        filled = [line for line in body if line[0].strip()]
        if all(_indent(line) >= _indent(last) for line in filled):
            yield from _dedented(body, _indent(last))
        yield from _dedented([last], _indent(last))
        # A terminal pads every line to its width. Otherwise a line's last blanks may be meant.
        is_padded = _padding(last) and filled and all(map(_padding, filled))
        for line in lines if is_padded else [last]:
            yield remove(line.end() - _padding(line), line.end())
        if is_padded:
            return


def _unended_documents(text: str) -> Iterator[list[Line]]:
    """The lines of each here-document whose last line is its delimiter with blanks around it."""
    operators: list[str] = []
    for kind, start, end in regions(text):
        if kind == CODE and re.match(r"<<[^<]", text[start:end]):
            operators.append(text[start:end])
        elif kind == DOCUMENT and operators:
            operator, lines = operators.pop(0), _lines(text, start, end)
            last = text[start:end].rpartition("\n")[2].lstrip("\t" if operator.startswith("<<-") else "")
            delimiter = operator.lstrip("<-").strip().strip("\\'\"")
            if last != delimiter and last.strip(BLANKS) == delimiter and lines:
                yield lines


def _lines(text: str, start: int, end: int) -> list[Line]:
    return list(re.compile(r"(?m)^.*").finditer(text, start, end))


def _indent(line: Line) -> int:
    return len(line[0]) - len(line[0].lstrip(BLANKS))


def _padding(line: Line) -> int:
    return len(line[0]) - len(line[0].rstrip(BLANKS))


def _dedented(lines: list[Line], width: int) -> Iterator[Edit]:
    return (remove(line.start(), line.start() + min(width, _indent(line))) for line in lines)
