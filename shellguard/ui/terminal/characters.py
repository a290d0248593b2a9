"""How to show and name the characters that a reader could miss or mistake."""

import unicodedata

from shellguard.lazy import regex
from shellguard.ui.terminal.text import printable, width_of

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
