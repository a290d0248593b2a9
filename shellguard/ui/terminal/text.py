"""The one way untrusted text reaches a terminal."""

import unicodedata

from shellguard.lazy import regex

# Controls, format characters, surrogates, unassigned code points, and line or paragraph breaks.
_UNPRINTABLE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})


def printable(text: str, keep: str = "") -> str:
    """Spell out each character that could move the cursor or hide text, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(char if char in keep else _spelled(char) for char in text)


def _spelled(char: str) -> str:
    code = ord(char)
    if unicodedata.category(char) not in _UNPRINTABLE_CATEGORIES:
        return char
    if code < 0x20 or code == 0x7F:
        return "^" + chr(code ^ 0x40)
    if 0xDC80 <= code <= 0xDCFF:  # a byte that was not UTF-8, as `surrogateescape` keeps it
        return f"<0x{code - 0xDC00:02X}>"
    return f"<U+{code:04X}>"


# Latin, Cyrillic, dashes, quotes and box lines: one column each, and no need to load wcwidth's tables.
NARROW = regex("[ -~\xa0-\xac\xae-\u02ff\u0400-\u0482\u2010-\u2027\u2212\u2500-\u257f]*")


def width_of(text: str) -> int:
    """Character by character, as prompt_toolkit lays it out."""
    if NARROW.fullmatch(text):
        return len(text)
    from wcwidth import wcwidth

    return sum(max(wcwidth(char), 0) for char in text)
