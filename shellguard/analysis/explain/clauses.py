"""One effect in plain words, and whether it can be undone."""

import posixpath
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from shellguard.analysis.effects.addresses import ANYONE, parse_address
from shellguard.analysis.effects.paths import EVERYTHING_BELOW
from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.analysis.effects.values import From, Value, shown, starts_with_hole
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    ChangesAccess,
    Connects,
    Deletes,
    Effect,
    Reads,
    RunsCode,
    Sends,
    Sets,
    Shadows,
    Site,
    Writes,
)
from shellguard.analysis.paste.secrets import excerpt, redact
from shellguard.analysis.place import Place
from shellguard.wording import listed


class Undo(IntEnum):
    """In order, so that the hardest part of a step decides."""

    NEEDLESS = 0
    THIS_SHELL = 1
    POSSIBLE = 2
    IF_NEW = 3
    UNKNOWN = 4
    IMPOSSIBLE = 5

    def __str__(self) -> str:
        return _WORDS[self]


_WORDS = {
    Undo.NEEDLESS: "Changes nothing.",
    Undo.THIS_SHELL: "Lasts only in this shell.",
    Undo.POSSIBLE: "Can be undone.",
    Undo.IF_NEW: "Can be undone, but what it writes over is lost.",
    Undo.UNKNOWN: "May not be undoable.",
    Undo.IMPOSSIBLE: "Cannot be undone.",
}


_WHO = {"u": "the owner", "g": "the group", "o": "others", "a": "everyone"}
_RIGHTS = {"r": "read", "w": "change", "x": "run"}

_LONGEST_VALUE = 60
_SOURCES = {
    From.DOWNLOAD: "the code that {} sends",
    From.CLONE: "code from the repository at {}",
    From.SOCKET: "whatever {} sends",
    From.CLIPBOARD: "what is on the clipboard",
    From.DECODING: "code that was hidden by an encoding",
    From.COMPUTATION: "code that is put together as it runs",
}
_LASTING = (
    *(Change.DISK, Change.POWER, Change.FILES, Change.LOCAL_WORK, Change.SHARED_HISTORY, Change.DATA),
    *(Change.INFRASTRUCTURE, Change.WITHDRAWAL, Change.TRACKS),
)
_SETTINGS = (Change.AUTOSTART, Change.ACCESS, Change.PROTECTION, Change.PACKAGE_SOURCE, Change.TRUST_ROOT)


class Clause(NamedTuple):
    words: str  # whose subject is the command: "deletes /srv/app/logs and all in it"
    undo: Undo
    named: tuple[str, ...] = ()  # the paths and other operands in a program's purpose
    subject: str = ""  # a path or host, where the words say no more than that it is written or reached
    is_alone: bool = False  # it takes a sentence of its own

    def repeats(self, named: Sequence[str]) -> bool:
        is_host = "/" not in self.subject
        return bool(self.subject) and any(
            self.subject == each or (is_host and self.subject == _host(each)) for each in named
        )


def clause_for(effect: Effect, place: Place) -> Clause | None:
    """None for what is not worth saying, or is said by a finding. The text starts in `place`."""

    def where(path: str) -> str:
        return resolved(path, effect.site, place)

    match effect:
        case Deletes(selective=True):
            return Clause(f"deletes what matches in {where(effect.path)}", Undo.IMPOSSIBLE)
        case Deletes() if effect.path.endswith(EVERYTHING_BELOW):
            return Clause(
                f"deletes all in {where(effect.path.removesuffix(EVERYTHING_BELOW))}", Undo.IMPOSSIBLE
            )
        case Deletes():
            return Clause(
                f"deletes {where(effect.path)}{' and all in it' * effect.recursive}", Undo.IMPOSSIBLE
            )
        case Writes() if effect.path.startswith("/dev/"):
            return Clause(f"writes to the device {shown(effect.path)}", Undo.IMPOSSIBLE)
        case Writes(replaces=True):
            return Clause(f"writes {where(effect.path)}", Undo.IF_NEW, subject=where(effect.path))
        case Writes() if (lines := effect.content.shown).endswith("\n") and lines.strip("…\n"):
            count = lines.count("\n")
            added = f"the line `{excerpt(lines.strip(), _LONGEST_VALUE)}`" if count == 1 else f"{count} lines"
            return Clause(f"adds {added} to {where(effect.path)}", Undo.POSSIBLE)
        case Writes():
            return Clause(f"makes or changes {where(effect.path)}", Undo.POSSIBLE, subject=where(effect.path))
        case Reads() if secret := secret_in(effect.path):
            return Clause(f"reads {where(effect.path)} ({secret})", Undo.NEEDLESS)
        case ChangesAccess():
            # Each file had rights of its own before, and nothing remembers them.
            undo = Undo.IMPOSSIBLE if effect.recursive else Undo.POSSIBLE
            return Clause(
                _change_of_access(effect, where(effect.path) + " and all in it" * effect.recursive), undo
            )
        case Connects(certain=True) if effect.address == ANYONE:
            return Clause("waits for connections from anyone", Undo.UNKNOWN)
        case Connects(certain=True) if "://" in effect.address:
            return Clause(f"fetches {excerpt(shown(effect.address), 3 * _LONGEST_VALUE)}", Undo.NEEDLESS)
        case Connects(certain=True):
            return Clause(
                f"connects to {_host(effect.address)}", Undo.NEEDLESS, subject=_host(effect.address)
            )
        case Sends() if effect.data.text:
            return _sending(effect)
        case RunsCode():
            return _foreign_code(effect.code)
        case Sets(value=None):
            return Clause(f"unsets {effect.name}", Undo.THIS_SHELL)
        case Sets() if effect.value:
            # It can take the name to know the value for a secret.
            setting = redact(f"{effect.name}={effect.value.shown.strip()}")
            value = excerpt(setting.removeprefix(f"{effect.name}="), _LONGEST_VALUE)
            is_known = value.strip("…") not in ("", f"${effect.name}")
            return Clause(f"sets {effect.name}" + f" to {value}" * is_known, Undo.THIS_SHELL)
        case Shadows():
            return Clause(f"puts its own code in the place of {effect.name}", Undo.THIS_SHELL)
        case Changes():
            lasting = Undo.IMPOSSIBLE if effect.kind in _LASTING and not effect.is_guess else Undo.UNKNOWN
            return Clause(effect.what, Undo.POSSIBLE if effect.kind in _SETTINGS else lasting)
    return None


def resolved(path: str, site: Site, place: Place) -> str:
    """Only what runs here and now starts in the place's folder."""
    if path[:1] in "/~" or starts_with_hole(path) or site.remote or site.later:
        return shown(path)
    whole, home = posixpath.normpath(posixpath.join(place.folder or ".", path)), place.home
    return shown("~" + whole.removeprefix(home) if home and f"{whole}/".startswith(f"{home}/") else whole)


def _sending(effect: Sends) -> Clause | None:
    host = _host(effect.address)
    if secret := effect.data.origin(From.SECRET):
        return Clause(f"sends {secret.detail} to {host}", Undo.IMPOSSIBLE)
    if credential := effect.data.origin(From.CREDENTIAL):
        return Clause(f"sends ${credential.detail} to {host}", Undo.IMPOSSIBLE)
    if effect.role == "post":
        return None
    if effect.role == "login":
        return Clause(f"logs in to {host}", Undo.UNKNOWN)
    return Clause(f"sends data to {host}", Undo.UNKNOWN) if effect.role == "content" else None


def _foreign_code(code: Value) -> Clause | None:
    for source, words in _SOURCES.items():
        if origin := code.origin(source):
            return Clause(f"runs {words.format(_host(origin.detail))}", Undo.UNKNOWN)
    return None


def _host(address: str) -> str:
    return "whoever connects" if address == ANYONE else shown(parse_address(address).host or address)


def _change_of_access(effect: ChangesAccess, path: str) -> str:
    """`chmod` and `chown` in plain words."""
    mode = shown(effect.mode or "")
    if effect.owner:
        return f"gives {path} to {shown(effect.owner)}"
    if mode in ("+x", "u+x", "a+x"):
        return f"lets {path} be run as a program"
    if found := re.fullmatch(r"([ugoa]+)([+-])([rwx]+)", mode):
        who, rights = listed([_WHO[each] for each in found[1]]), listed([_RIGHTS[each] for each in found[3]])
        return f"{'lets' if found[2] == '+' else 'no longer lets'} {who} {rights} {path}"
    if found := re.fullmatch(r"0?([0-7]{3})", mode):
        return f"sets who may use {path} ({_spelled(found[1])})"
    return f"sets who may use {path}" + (f" to {mode}" if mode else "")


def _spelled(digits: str) -> str:
    if len(set(digits)) == 1:
        return f"everyone: {_rights(digits[0])}"
    if digits[1] == digits[2]:
        return f"the owner: {_rights(digits[0])}; everyone else: {_rights(digits[1])}"
    return "; ".join(f"{_WHO[who]}: {_rights(digit)}" for who, digit in zip("ugo", digits, strict=True))


def _rights(digit: str) -> str:
    given = [right for bit, right in zip((4, 2, 1), _RIGHTS.values(), strict=True) if int(digit) & bit]
    return listed(given) or "nothing"
