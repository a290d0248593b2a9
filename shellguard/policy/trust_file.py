"""How trust is kept, in the state folder.

    trust/trust.json       {"version": 1, "entries": [ENTRY, ...]}, with the fields of `Entry`
    trust/policies/SHA256  the text of an approved policy, redacted

Every later release must open this. The file is replaced whole under a lock, so readers need none.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from shellguard.policy.files import SettingsError, write_private, xdg_folder

VERSION = 1
ID_LENGTH = 8
_MAX_BYTES = 32 << 20  # more than the most entries can come to
_CLOCK_SLACK = 5 * 60  # by which a clock is put back in the ordinary course of things
_YEAR_9999 = 253_370_764_800

Kind = Literal["command", "script", "policy"]


class Entry(NamedTuple):
    """`what` and `folder` can hold anything: make them printable before showing them."""

    kind: Kind
    key: str  # the SHA-256 of what it is looked up by, which may hold a secret
    what: str  # the command or the address, redacted and shortened, or the policy's path
    since: int  # seconds since 1970
    until: int | None  # None for a policy, and only for one
    folder: str | None = None  # of a command
    shell: str | None = None  # of a command
    sha256: str | None = None  # of a script's or a policy's content

    @property
    def id(self) -> str:
        return self.key[:ID_LENGTH]

    @property
    def has_expired(self) -> bool:
        return self.until is not None and self.until <= time.time()

    @property
    def is_in_force(self) -> bool:
        """A clock that was put back must not stretch the time that the user gave."""
        return self.until is None or self.since - _CLOCK_SLACK <= time.time() < self.until

    @property
    def until_in_words(self) -> str:
        """Follows "until"."""
        if self.until is None:
            return "it changes"
        return time.strftime("%d %b %Y %H:%M", time.localtime(self.until)).lstrip("0")


def trust_path() -> Path:
    return xdg_folder("STATE") / "trust" / "trust.json"


def copy_path(policy: Entry) -> Path:
    return _copies() / str(policy.sha256)


def load() -> list[Entry]:
    """Oldest first, and none that has expired. Raises `SettingsError`."""
    path = trust_path()
    try:
        if not path.exists():
            return []
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise ValueError
        return [entry for entry in _parsed(path.read_bytes()) if not entry.has_expired]
    except OSError as error:
        problem, remedy = f"cannot be read ({error.strerror})", ""
    except _Newer:
        problem, remedy = "is from a newer ShellGuard", " Upgrade, or move it away to start afresh."
    except (ValueError, TypeError, KeyError, RecursionError):
        problem, remedy = "is damaged", " Mend it, or move it away to start afresh."
    raise SettingsError(f"{path} {problem}, so nothing counts as remembered or approved.{remedy}")


@contextmanager
def changing() -> Iterator[list[Entry]]:
    """The entries, to be changed in place. A file that cannot be used is left as it is."""
    import json

    from shellguard.policy.locking import locked

    with locked(trust_path().parent):
        entries = load()
        yield entries
        document = {"version": VERSION, "entries": [entry._asdict() for entry in entries]}
        _entries(document)  # one bad entry would make the whole file count as damaged
        write_private(trust_path(), json.dumps(document, indent=1).encode() + b"\n")
        _clear_up(entries)


class _Newer(Exception):
    pass


@lru_cache(maxsize=1)  # one paste makes several lookups
def _parsed(data: bytes) -> tuple[Entry, ...]:
    import json

    return _entries(json.loads(data))


def _entries(document: Any) -> tuple[Entry, ...]:
    if document["version"] > VERSION:
        raise _Newer
    if document["version"] != VERSION or type(document["entries"]) is not list:
        raise ValueError("not a list of entries")
    return tuple(_checked(Entry(*(item[name] for name in Entry._fields))) for item in document["entries"])


def _checked(entry: Entry) -> Entry:
    is_whole = (
        entry.kind in ("command", "script", "policy")
        and _is_hash(entry.key)
        and type(entry.what) is str
        and _is_time(entry.since)
        and (entry.until is None if entry.kind == "policy" else _is_time(entry.until))
        and (
            type(entry.folder) is type(entry.shell) is str
            if entry.kind == "command"
            else _is_hash(entry.sha256)
        )
    )
    if not is_whole:
        raise ValueError("not a whole entry")
    return entry


def _is_hash(value: object) -> bool:
    return type(value) is str and len(value) == 64 and value.isalnum()


def _is_time(value: object) -> bool:
    return type(value) is int and 0 <= value < _YEAR_9999


def _copies() -> Path:
    return trust_path().with_name("policies")


def _clear_up(entries: list[Entry]) -> None:
    """Copies that no approval needs, and drafts that a killed writer has left."""
    import shutil

    needed = {entry.sha256 for entry in entries if entry.kind == "policy"}
    for path in [*_copies().glob("*"), *trust_path().parent.glob(".new-*")]:
        with suppress(OSError):
            if path.name.startswith(".new-"):
                shutil.rmtree(path)
            elif path.name not in needed:
                path.unlink()
