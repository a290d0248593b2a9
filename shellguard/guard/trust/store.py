"""How trust is kept, in the state folder.

    trust/trust.json            {"version": 1, "entries": [ENTRY, ...]}, with the fields of `Entry`
    trust/policies/SHA256       the text of an approved policy, redacted
    trust/settings/SHA256.json  its keys but `approved`, as JSON; an older approval may have none

Every later release must open this. The file is replaced whole under a lock, so readers need none.
A file that cannot be read is never changed.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from shellguard.errors import ShellGuardError
from shellguard.files import locked, write_private
from shellguard.lazy import Literal, NamedTuple
from shellguard.locations import state_path

VERSION = 1
ID_LENGTH = 8
_MAX_BYTES = 32 << 20  # more than the most entries can come to
_CLOCK_SLACK = 5 * 60  # by which a clock is put back in the ordinary course of things
_YEAR_9999 = 253_370_764_800

Kind = Literal["command", "script", "policy"]
MOST_ENTRIES: dict[Kind, int] = {"command": 500, "script": 50, "policy": 200}


class TrustError(ShellGuardError):
    """Trust cannot be read, or cannot be changed as asked."""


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
    use: str = ""  # a hash of how a script is run: by what, as whom, with which arguments
    team_rules: str = ""  # the ids of those that had stopped it by then, with blanks between

    def has_seen(self, team_rules: set[str]) -> bool:
        """A rule that the team has added since is news, and is to be read once."""
        return team_rules <= set(self.team_rules.split())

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


def trust_path() -> str:
    return state_path("trust", "trust.json")


def copy_path(policy: Entry) -> str:
    return state_path("trust", "policies", str(policy.sha256))


def settings_path(policy: Entry) -> str:
    return state_path("trust", "settings", f"{policy.sha256}.json")


def load() -> list[Entry]:
    """Oldest first, and none that has expired. Raises `TrustError`."""
    path = trust_path()
    try:
        return [entry for entry in _parsed(_read(path)) if not entry.has_expired]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problem, remedy = f"cannot be read ({error.strerror})", ""
    except _Newer:
        problem, remedy = "is from a newer ShellGuard", " Upgrade, or move it away to start afresh."
    except (ValueError, TypeError, KeyError, RecursionError):
        problem, remedy = "is damaged", " Mend it, or move it away to start afresh."
    raise TrustError(f"{path} {problem}, so nothing counts as remembered or approved.{remedy}")


def _encoded(entries: list[Entry]) -> bytes:
    """Checked on the way out too: one bad entry would make the whole file count as damaged."""
    import json

    document = {"version": VERSION, "entries": [_checked(entry)._asdict() for entry in entries]}
    return json.dumps(document, indent=1).encode() + b"\n"


class _Newer(Exception):
    pass


def _read(path: str) -> bytes:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
        raise ValueError("not a file of ours")
    with open(path, "rb") as file:
        return file.read()


@lru_cache(maxsize=1)  # one paste makes several lookups
def _parsed(data: bytes) -> tuple[Entry, ...]:
    import json

    document = json.loads(data)
    if document["version"] > VERSION:
        raise _Newer
    if document["version"] != VERSION or type(document["entries"]) is not list:
        raise ValueError("not a list of entries")
    items = ({"team_rules": ""} | item for item in document["entries"])
    return tuple(_checked(Entry(*(item[name] for name in Entry._fields))) for item in items)


def _checked(entry: Entry) -> Entry:
    is_whole = (
        entry.kind in ("command", "script", "policy")
        and _is_hash(entry.key)
        and type(entry.what) is type(entry.use) is type(entry.team_rules) is str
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


def add(entry: Entry, copy: str | None = None, settings: bytes | None = None) -> Entry:
    with _changing() as entries:
        _drop([entry], entries)
        alike = [each for each in entries if each.kind == entry.kind]
        if len(alike) >= MOST_ENTRIES[entry.kind]:
            entries.remove(_least_missed(alike))
        entries.append(entry)
        if copy is not None:
            write_private(copy_path(entry), copy.encode())
        if settings is not None:
            write_private(settings_path(entry), settings)
    return entry


def revoke(unwanted: Iterable[Entry]) -> None:
    with _changing() as entries:
        _drop(unwanted, entries)


@contextmanager
def _changing() -> Iterator[list[Entry]]:
    """The entries, to be changed in place."""
    with locked(state_path("trust")):
        entries = load()
        yield entries
        write_private(trust_path(), _encoded(entries))
        _clear_up(entries)


def _drop(unwanted: Iterable[Entry], entries: list[Entry]) -> None:
    keys = {(entry.kind, entry.key) for entry in unwanted}
    entries[:] = [entry for entry in entries if (entry.kind, entry.key) not in keys]


def _least_missed(alike: list[Entry]) -> Entry:
    """To forget a command costs one more question. To forget a policy would turn its rules off."""
    if alike[0].kind != "policy":
        return min(alike, key=lambda each: each.until or 0)
    if gone := [policy for policy in alike if not os.path.lexists(policy.what)]:
        # Where only the file is gone, its restrictions still apply.
        return min(gone, key=lambda policy: os.path.lexists(os.path.dirname(policy.what)))
    raise TrustError(
        f"{len(alike)} policies are approved, and no more fit. Revoke one: see `shellguard trust`."
    )


def _clear_up(entries: list[Entry]) -> None:
    """Copies that no approval needs, and drafts that a killed writer has left."""
    import shutil
    from pathlib import Path

    folder = Path(state_path("trust"))
    needed = {entry.sha256 for entry in entries if entry.kind == "policy"}
    for path in [*folder.glob("policies/*"), *folder.glob("settings/*"), *folder.glob(".new-*")]:
        with suppress(OSError):
            if path.name.startswith(".new-"):
                shutil.rmtree(path)
            elif path.stem not in needed:
                path.unlink()
