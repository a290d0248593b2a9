"""Backslash escapes, as `$'..'`, `printf` and `echo -e` read them."""

import re

from shellguard.lazy import NamedTuple

_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_ESCAPE = r"\\(?:(%s)|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|c([A-Za-z@\[])|(.))"


class Unescaped(NamedTuple):
    text: str
    encoded: bool  # a letter was spelled as a number, which only serves to hide it


def unescape(text: str, *, zero_before_octal: bool = False) -> Unescaped:
    """`echo` takes `\\0101` for `A`; the others take `\\101`."""
    encoded = False

    def character(match: re.Match[str]) -> str:
        nonlocal encoded
        octal, byte, short, long, control, letter = match.groups()
        if letter:
            is_kept = zero_before_octal and letter in "'\"?"  # by every `echo`
            return match[0] if is_kept else _LETTERS.get(letter, match[0])
        if control:
            return chr(ord(control) & 0x1F)
        code = int(octal, 8) & 0xFF if octal else int(byte or short or long, 16)
        encoded |= code < 0x80 and chr(code).isalpha()
        if code >= 0x80 and (octal or byte):
            return chr(0xDC00 + code)  # a raw byte, as `surrogateescape` keeps it
        return chr(code) if code < 0xD800 or 0xE000 <= code < 0xFDD0 or 0xFDF0 <= code <= 0x10FFFF else "?"

    if "\\" in text:
        octal_digits = "0?[0-7]{1,3}" if zero_before_octal else "[0-7]{1,3}"
        text = re.sub(_ESCAPE % octal_digits, character, text, flags=re.DOTALL)
    return Unescaped(text, encoded)
