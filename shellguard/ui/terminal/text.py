"""Text for a terminal: made printable, measured, shortened and wrapped.

`printable` is the one way that untrusted text reaches a terminal.
"""

import os
import unicodedata
from collections.abc import Iterator

from shellguard.lazy import regex
from shellguard.locations import from_home

# Controls, format characters, surrogates, unassigned code points, and line or paragraph breaks.
_UNPRINTABLE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})
# Latin, Cyrillic, dashes, quotes and box lines: one column each, and no need to load wcwidth's tables.
NARROW = regex("[ -~\xa0-\xac\xae-\u02ff\u0400-\u0482\u2010-\u2027\u2212\u2500-\u257f]*")


def printable(text: str, keep: str = "") -> str:
    """Spell out each character that could move the cursor or hide text, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(char if char in keep else _spelled(char) for char in text)


def shown_path(path: str | os.PathLike[str]) -> str:
    return printable(from_home(path))


def _spelled(char: str) -> str:
    code = ord(char)
    if unicodedata.category(char) not in _UNPRINTABLE_CATEGORIES:
        return char
    if code < 0x20 or code == 0x7F:
        return "^" + chr(code ^ 0x40)
    if 0xDC80 <= code <= 0xDCFF:  # a byte that was not UTF-8, as `surrogateescape` keeps it
        return f"<0x{code - 0xDC00:02X}>"
    return f"<U+{code:04X}>"


def width_of(text: str) -> int:
    """Character by character, as prompt_toolkit lays it out."""
    if NARROW.fullmatch(text):
        return len(text)
    from wcwidth import wcwidth

    return sum(max(wcwidth(char), 0) for char in text)


def max_width_of(text: str) -> int:
    """Never too small, and it loads no tables, so the hint can afford it."""
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def shortened(text: str, columns: int) -> str:
    if max_width_of(text) <= columns:
        return text
    text = text[: max(columns, 0)]
    while text and max_width_of(text) >= columns:
        text = text[:-1]
    return text + "…"


def cut(text: str, width: int) -> Iterator[str]:
    """Rows that are filled to `width`, wherever in a word that falls."""
    row, used = "", 0
    for char in text:
        if row and used + width_of(char) > width:
            yield row
            row, used = "", 0
        row, used = row + char, used + width_of(char)
    yield row


def wrapped(text: str, width: int, *, cut_long_words: bool = True) -> list[str]:
    """At least one row. textwrap would do, but it counts a wide character as one column."""
    rows: list[str] = []
    for word in text.split():
        if rows and width_of(joined := f"{rows[-1]} {word}") <= width:
            rows[-1] = joined
        else:
            rows += cut(word, width) if cut_long_words else [word]
    return rows or [""]
