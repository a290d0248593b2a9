"""Text for a terminal: made printable, measured, shortened and wrapped, with hidden characters named.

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


# Unicode counts these as letters, marks or symbols, but they leave no ink.
_BLANKS = regex(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_MOST_ACCENTS = 3  # on one letter; a taller pile spills over the rows around it
_MINUS = "\u2212"
# Unicode gives controls no name, and this mark one that nobody knows it by.
_NAMES = {
    "\a": "bell",
    "\b": "backspace",
    "\r": "carriage return",
    "\x1b": "escape",
    "\ufeff": "byte order mark",
}


def shown_at(text: str, index: int, *, marked: bool) -> str:
    """The character itself, or its code if it would not be seen. A `marked` accent gets its code too."""
    char = text[index]
    if (shown := _shown(char)) != char or width_of(char):
        return shown
    below = text[max(index - _MOST_ACCENTS, 0) : index].rpartition("\n")[2]
    return char if width_of(below) and not marked else _code(char)


def name_of(char: str) -> str | None:
    """As in `<U+00A0> = no-break space`, for a character that is invisible or passes for a hyphen."""
    shown = _shown(char)
    is_dash = char == _MINUS or (char != "-" and unicodedata.category(char) == "Pd")
    name = _NAMES.get(char) or unicodedata.name(char, "").lower()
    return f"{shown} = {name}" if name and (shown != char or is_dash) else None


def _shown(char: str) -> str:
    is_odd_space = char != " " and unicodedata.category(char) == "Zs"
    return _code(char) if is_odd_space or _BLANKS.match(char) else printable(char)


def _code(char: str) -> str:
    return f"<U+{ord(char):04X}>"
