"""A text under repair, which remembers where each of its characters stood in the paste."""

import re
from collections.abc import Iterator
from functools import cached_property

from shellguard.analysis.limits import Budget
from shellguard.analysis.text import Dialect, Edit, Span
from shellguard.lazy import regex

CODE, QUOTED, CURLY, COMMENT, DOCUMENT = "c", "q", "u", "#", "d"

BLANKS = " \t\u00a0"
CURLY_DOUBLE = "\u201c\u201d\u201e\u201f\u2033"
CURLY_SINGLE = "\u2018\u2019\u201a\u201b\u2032"

_IN_CODE = regex(
    r"""(?P<quoted>\$'(?:[^'\\]|\\.)*+'|'[^']*')"""
    r"|(?P<comment>(?<![^\s;|(])#[^\n]*)"
    r"|<<<|<<-?[^\S\n]*[^\w\s(<&$]?(?P<delimiter>[A-Za-z_][\w.-]*|(?<=['\"])[^'\"\n]+)['\"\u2018-\u201f]?"
    r"|[\w /.=-]+|\\.|.",
    re.DOTALL,
)
_IN_QUOTES = regex(r'(?:[^"\\$]|\\.|\$(?!\())++|\$\(|.', re.DOTALL)
_CURLY_DOUBLE_PAIR = regex(
    rf'[{CURLY_DOUBLE}](?:[^{CURLY_DOUBLE}\\]|\\.){{0,4000}}+[{CURLY_DOUBLE}]|[{CURLY_DOUBLE}][^"\n]*+"',
    re.DOTALL,
)
# An apostrophe has a letter on each side; a closing quote does not.
_CURLY_SINGLE_PAIR = regex(
    rf"[{CURLY_SINGLE}](?:[^{CURLY_SINGLE}]|(?<=[a-z])\u2019(?=[a-z])){{0,4000}}+[{CURLY_SINGLE}]"
    rf"|[{CURLY_SINGLE}][^'\n]*+'"
)
_HALF_CURLY = {
    '"': rf'"[^"\n{CURLY_DOUBLE}]*+[{CURLY_DOUBLE}](?![^\s;|&)])',
    "'": rf"'[^'\n{CURLY_SINGLE}]*+[{CURLY_SINGLE}](?![^\s;|&)])",
}

_INSERTED = -1
_COMMAND_REACH = 600
_BEFORE_A_COMMAND = regex(r"(?:[\s({!]|\w+=\S*\s|(?:sudo|time|then|do|else|if|xargs|env)\s)*+")


def regions(text: str, position: int = 0) -> Iterator[tuple[str, int, int]]:
    """Which stretches of a damaged text are code, and which are quoted text that must stay as it is.

    The parser cannot say: curly quotes mean nothing to a shell. A quote that is never closed is taken for
    an apostrophe.
    """
    opened: list[str] = []
    delimiters: list[re.Match[str]] = []
    may_be_curly = not text.isascii()
    while position < len(text):
        in_quotes = opened[-1:] == ['"']
        curly = _curly_pair(text, position) if may_be_curly and not in_quotes else None
        match = curly or (_IN_QUOTES if in_quotes else _IN_CODE).match(text, position)
        assert match, "each pattern ends in a catch-all"
        token, kind = match[0], CURLY if curly else QUOTED if in_quotes else CODE
        if match.lastgroup in ("quoted", "comment"):
            kind = QUOTED if match.lastgroup == "quoted" else COMMENT
        elif match.lastgroup == "delimiter" and opened[-2:] != ["(", "("]:
            delimiters.append(match)
        elif token == ('"' if in_quotes else ")"):
            del opened[-1:]
        elif token == ("$(" if in_quotes else "("):
            opened.append("(")
        elif token == '"' and text.find('"', match.end()) >= 0:
            opened.append('"')
            kind = QUOTED
        yield kind, position, match.end()
        position = match.end()
        while delimiters and token == "\n" and kind == CODE:
            end = _end_of_document(text, position, delimiters.pop(0))
            yield DOCUMENT, position, end
            position = end


def _end_of_document(text: str, start: int, operator: re.Match[str]) -> int:
    """Where the shell ends it. If it never would, where it was meant to end."""
    delimiter = re.escape(operator["delimiter"])
    tabs = r"\t*" if operator[0].startswith("<<-") else ""
    for last_line in (rf"{tabs}{delimiter}\r?$", rf"[{BLANKS}]*+{delimiter}(?:[{BLANKS}]*+\r?$|(?=\)))"):
        if found := re.compile(f"(?m)^{last_line}").search(text, start):
            return found.end()
    return len(text)


def layout_of(text: str) -> str:
    """For each character, the kind of region that it is in."""
    return "".join(kind * (end - start) for kind, start, end in regions(text))


def _curly_pair(text: str, position: int) -> re.Match[str] | None:
    char, before = text[position], text[position - 1 : position]
    if char in _HALF_CURLY:
        half = re.compile(_HALF_CURLY[char]).match(text, position)
        return half if half and text.count(char, position) % 2 else None
    if char not in CURLY_DOUBLE + CURLY_SINGLE or (before.isalpha() and not before.isascii()):
        return None  # in Chinese text, say, curly quotes are meant
    if char in CURLY_DOUBLE:
        return _CURLY_DOUBLE_PAIR.match(text, position)
    follows_an_option = text[max(position - 2, 0) : position - 1] == "-"
    if before.isalnum() and not follows_an_option:
        return None
    return _CURLY_SINGLE_PAIR.match(text, position)


class Draft:
    def __init__(self, text: str, dialect: Dialect, budget: Budget) -> None:
        self.text = text
        self.dialect = dialect
        self._budget = budget
        self._original = text
        self._sources: list[int] | None = None

    @cached_property
    def layout(self) -> str:
        return layout_of(self.text)

    def find(self, pattern: str, within: str = CODE) -> Iterator[re.Match[str]]:
        """The matches that start in one of these kinds of region."""
        return (match for match in re.finditer(pattern, self.text) if self.layout[match.start()] in within)

    def code_between(self, start: int, end: int) -> str:
        """That stretch, with `#` for each character of a comment and `_` for each that is quoted."""
        self._budget.check_clock()
        pairs = zip(self.text[start:end], self.layout[start:end], strict=True)
        return "".join(char if kind == CODE else "#" if kind == COMMENT else "_" for char, kind in pairs)

    def command_at(self, position: int) -> list[str]:
        """The words so far of the command that `position` is in."""
        code = self.code_between(max(position - _COMMAND_REACH, 0), position)
        command = re.split(r"[\n;|&(`]", code.replace("\\\n", " "))[-1]
        return _BEFORE_A_COMMAND.sub("", command, count=1).split() or [""]

    def apply(self, edits: list[Edit]) -> bool:
        self._budget.check_clock()
        edits = [edit for edit in edits if self.text[slice(*edit.span)] != edit.replacement]
        if not edits:
            return False
        old_sources = self._sources or list(range(len(self.text)))
        pieces, sources, position = [], [], 0
        for (start, end), replacement in sorted(edits):
            pieces += [self.text[position:start], replacement]
            sources += old_sources[position:start] + [_INSERTED] * len(replacement)
            position = max(position, end)
        self.text = "".join(pieces) + self.text[position:]
        self._sources = sources + old_sources[position:]
        vars(self).pop("layout", None)
        return True

    def edits(self) -> tuple[Edit, ...]:
        """All that has been applied, as edits to the paste."""
        edits, expected, inserted = [], 0, ""
        for char, source in zip([*self.text, ""], [*(self._sources or ()), len(self._original)], strict=True):
            if source == _INSERTED:
                inserted += char
                continue
            if inserted or source != expected:
                edits.append(Edit(Span(expected, source), inserted))
            expected, inserted = source + 1, ""
        return tuple(edits)


def replace(match: re.Match[str], replacement: str, group: int = 0) -> Edit:
    return Edit(Span(*match.span(group)), replacement)


def remove(start: int, end: int) -> Edit:
    return Edit(Span(start, end), "")
