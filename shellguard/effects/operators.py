"""What the operators in `${name<operator>operand}` do to known text."""

import re

from shellguard.effects.paths import is_pattern, matches
from shellguard.limits import check_length

_LONGEST_TRIMMED = 2048


def apply_operator(text: str, operator: str, operand: str) -> str | None:
    """None if the result cannot be told."""
    if operator in ("#", "##", "%", "%%"):
        return _trimmed(text, operator, operand) if len(text) <= _LONGEST_TRIMMED else None
    if operator.startswith("/"):
        return _replaced(text, operator, *operand.partition("/")[::2])
    if operator == ":":
        return _sliced(text, operand)
    if operator in ("^", "^^", ",", ",,"):
        changed = text.upper() if "^" in operator else text.lower()
        return changed if len(operator) == 2 else changed[:1] + text[1:]
    if operator == "@":
        return {"U": text.upper(), "L": text.lower()}.get(operand, text)
    return text


def _trimmed(text: str, operator: str, pattern: str) -> str:
    lengths = range(len(text) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(text) - length
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if matches(removed, pattern):
            return kept
    return text


def _replaced(text: str, operator: str, old: str, new: str) -> str | None:
    if is_pattern(old):
        return None
    if operator == "/#":
        return new + text.removeprefix(old) if text.startswith(old) else text
    if operator == "/%":
        return text.removesuffix(old) + new if text.endswith(old) else text
    if not old:
        return text
    check_length(len(text) + text.count(old) * len(new))
    return text.replace(old, new, -1 if operator == "//" else 1)


def _sliced(text: str, bounds: str) -> str | None:
    match = re.fullmatch(r" *\(?(-?\d{1,9})\)? *(?:: *(-?\d{1,9}))?", bounds)
    if not match:
        return None
    rest = text[int(match[1]) :]
    return rest if match[2] is None else rest[: int(match[2])]
