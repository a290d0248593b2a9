"""Which stretches of a damaged text are code, and which are quoted text that must stay as it is.

The parser cannot say: it reads what a shell would, and curly quotes mean nothing to a shell.
"""

import re
from collections.abc import Iterator

from shellguard.lazy import regex

CODE, QUOTED, CURLY, COMMENT, DOCUMENT = "c", "q", "u", "#", "d"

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


def regions(text: str, position: int = 0) -> Iterator[tuple[str, int, int]]:
    """A quote that is never closed is taken for an apostrophe."""
    opened: list[str] = []
    delimiters: list[str] = []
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
            delimiters.append(match["delimiter"])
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
            last_line = re.compile(rf"(?m)^\t*{re.escape(delimiters.pop(0))}\r?$").search(text, position)
            end = last_line.end() if last_line else len(text)
            yield DOCUMENT, position, end
            position = end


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
