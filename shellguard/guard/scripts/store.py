"""Saved scripts, and which of them the user last ran for each address.

    pins/v1/scripts/SHA256               the bytes that have this hash
    pins/v1/approved/SHA256-OF-URL.json  {"version": 1, "site": HOST, "sha256": ..., "approved": ISO-8601}

Every later release must open this: add keys, and change none. Each file stands alone and is replaced whole,
so shells need no lock, and damage costs one file. An address is kept only as a hash: it can hold a token.
A script that the user's trust remembers is never pruned, so that a change to it can be shown.
"""

import hashlib
import json
import re
import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from shellguard.files import SettingsError, write_private, xdg_folder
from shellguard.guard.trust import remembered_scripts

VERSION = 1
MAX_BYTES = 64 << 20  # of all the scripts together, unless the remembered ones alone come to more
MAX_FILES = 1000  # of each kind

_SECONDS_IN_USE = 24 * 60 * 60  # for so long a card may be open on a copy, or a line be about to read it


class Approval(NamedTuple):
    sha256: str
    when: datetime


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Store:
    """Whatever cannot be read is taken as absent. Writing raises `SettingsError`."""

    def __init__(self) -> None:
        self._root = xdg_folder("STATE") / "pins"
        self._scripts = self._root / f"v{VERSION}" / "scripts"
        self._approved = self._root / f"v{VERSION}" / "approved"

    def path_of(self, sha256: str) -> Path:
        return self._scripts / sha256

    def load(self, sha256: str) -> bytes | None:
        data = _read(self.path_of(sha256))
        return data if data is not None and digest(data) == sha256 else None

    def save(self, data: bytes) -> None:
        """Afterwards the copy has been read back and has its hash, whatever was in its place."""
        path = self.path_of(sha256 := digest(data))
        self._write(path, data)
        self._prune(keep=path)
        if self.load(sha256) is None:
            raise SettingsError(f"{path} does not hold what was just written to it")

    def approval(self, url: str) -> Approval | None:
        return _approval(self._record_of(url))

    def approve(self, url: str, sha256: str) -> None:
        when = datetime.now(UTC).isoformat(timespec="seconds")
        record = {"version": VERSION, "site": urlsplit(url).hostname, "sha256": sha256, "approved": when}
        self._write(self._record_of(url), json.dumps(record).encode() + b"\n")
        remembered = remembered_scripts()
        for stale, _, _ in _newest_first(self._approved)[MAX_FILES:]:
            if stale.stem not in remembered:
                _remove(stale)

    def _record_of(self, url: str) -> Path:
        return self._approved / f"{digest(url.encode())}.json"

    def _write(self, path: Path, data: bytes) -> None:
        with suppress(OSError):  # writing will tell
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.is_symlink() or path.is_dir():  # a link would be written through
                _remove(path)
        write_private(path, data)

    def _prune(self, keep: Path) -> None:
        """Old scripts that were only looked at go first, and then those that were used longest ago."""
        approvals = filter(None, (_approval(path) for path, _, _ in _newest_first(self._approved)))
        approved = {approval.sha256 for approval in approvals}
        scripts = _newest_first(self._scripts)
        spared = {keep.name, *(entry.sha256 for entry in remembered_scripts().values())}
        scripts.sort(
            key=lambda each: (each.path.name not in spared, each.is_old and each.path.name not in approved)
        )
        total = 0
        for count, (path, size, _) in enumerate(scripts, 1):
            total += size
            if path.name not in spared and (total > MAX_BYTES or count > MAX_FILES):
                _remove(path)


class _Entry(NamedTuple):
    path: Path
    size: int
    is_old: bool


def _newest_first(folder: Path) -> list[_Entry]:
    """Clears away what a writer that was killed has left."""
    found = []
    for path in folder.glob("*"):
        with suppress(OSError):  # another shell may have just removed it
            status = path.lstat()
            entry = _Entry(path, status.st_size, time.time() - status.st_mtime > _SECONDS_IN_USE)
            if not path.name.startswith("."):
                found.append((status.st_mtime_ns, entry))
            elif entry.is_old:
                _remove(path)
    return [entry for _, entry in sorted(found, reverse=True)]


def _approval(path: Path) -> Approval | None:
    with suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        record = json.loads(_read(path) or b"")
        if record["version"] == VERSION and re.fullmatch("[0-9a-f]{64}", record["sha256"]):
            return Approval(record["sha256"], datetime.fromisoformat(record["approved"]).astimezone())
    return None


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            return path.read_bytes()
    return None


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
