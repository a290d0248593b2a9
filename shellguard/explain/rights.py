"""`chmod` and `chown` in plain words."""

import re

from shellguard.effects.values import shown
from shellguard.effects.vocabulary import ChangesAccess
from shellguard.wording import listed

_WHO = {"u": "the owner", "g": "the group", "o": "others", "a": "everyone"}
_RIGHTS = {"r": "read", "w": "change", "x": "run"}


def change_of_access(effect: ChangesAccess, place: str) -> str:
    mode = shown(effect.mode or "")
    if effect.owner:
        return f"gives {place} to {shown(effect.owner)}"
    if mode in ("+x", "u+x", "a+x"):
        return f"lets {place} be run as a program"
    if found := re.fullmatch(r"([ugoa]+)([+-])([rwx]+)", mode):
        who, rights = listed([_WHO[each] for each in found[1]]), listed([_RIGHTS[each] for each in found[3]])
        return f"{'lets' if found[2] == '+' else 'no longer lets'} {who} {rights} {place}"
    if found := re.fullmatch(r"0?([0-7]{3})", mode):
        return f"sets who may use {place} ({_spelled(found[1])})"
    return f"sets who may use {place}" + (f" to {mode}" if mode else "")


def _spelled(digits: str) -> str:
    if len(set(digits)) == 1:
        return f"everyone: {_rights(digits[0])}"
    if digits[1] == digits[2]:
        return f"the owner: {_rights(digits[0])}; everyone else: {_rights(digits[1])}"
    return "; ".join(f"{_WHO[who]}: {_rights(digit)}" for who, digit in zip("ugo", digits, strict=True))


def _rights(digit: str) -> str:
    given = [right for bit, right in zip((4, 2, 1), _RIGHTS.values(), strict=True) if int(digit) & bit]
    return listed(given) or "nothing"
