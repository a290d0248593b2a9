"""How the log is kept, in the state folder.

    log/v1.jsonl      an `Entry` a line, the newest last
    log/v1.old.jsonl  what that file held when it was last full

Every later release must open this: add keys, and change none. Another format takes other file names.
"""

import json
import os
import stat
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, TypedDict, get_args, get_origin, get_type_hints, is_typeddict

from shellguard.files import LockTimeout, SettingsError, locked, xdg_folder

VERSION = 1
MAX_ENTRY_BYTES = 64 << 10
MAX_FILE_BYTES = 2 << 20
_LOCK_TIMEOUT_SECONDS = 2.0  # the user's command is waiting


class LoggedFinding(TypedDict):
    rule: str
    level: str
    message: str
    consequence: str
    revealed: str | None
    policy: str | None


class LoggedReport(TypedDict):
    """A list that the runner could not observe is None."""

    runner: str
    boundary: str
    reach: str | None
    status: str
    exit_code: int | None
    level: str | None
    headline: str
    findings: list[LoggedFinding]
    findings_not_kept: int
    programs: list[str] | None
    files: list[str] | None
    hosts: list[str] | None
    decoys: list[str] | None
    caveats: list[str]
    output: str


class Entry(TypedDict):
    """Every string can hold anything: make it printable before showing it."""

    version: int
    id: str
    time: str  # ISO 8601
    source: str  # "card" or "run"
    folder: str
    shell: str
    level: str  # the gravest of the findings and the reports
    decision: str
    text: str
    repaired: str | None
    findings: list[LoggedFinding]
    findings_not_kept: int
    reports: list[LoggedReport]


class Contents(NamedTuple):
    entries: list[Entry]  # the newest last
    damaged: int  # lines
    newer: int  # lines of a later format


def log_folder() -> Path:
    return xdg_folder("STATE") / "log"


def append(line: bytes) -> None:
    """Raises `SettingsError` or `OSError`."""
    current, old = _paths()
    try:
        with locked(log_folder(), _LOCK_TIMEOUT_SECONDS):
            if not _append_within(MAX_FILE_BYTES, current, line):
                current.replace(old)
                _append_within(MAX_FILE_BYTES, current, line)
    except LockTimeout:  # one write at the end is whole even so; only starting a new file needs the lock
        _append_within(2 * MAX_FILE_BYTES, current, line)


def read() -> Contents:
    """Takes no lock, so it works in a folder that is read-only. Raises `SettingsError`."""
    entries, damaged, newer = [], 0, 0
    for line in filter(None, _lines()):
        try:
            entry = json.loads(line)
            if entry["version"] > VERSION:
                newer += 1
            elif _fits(entry, Entry) and local_time(entry):
                entries.append(entry)
            else:
                damaged += 1
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            damaged += 1
    return Contents(entries, damaged, newer)


def clear() -> None:
    if log_folder().exists():
        with locked(log_folder()):
            for path in _paths():
                try:
                    path.unlink(missing_ok=True)
                except OSError as error:
                    raise SettingsError(f"cannot delete {path}: {error.strerror}") from None


def local_time(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry["time"]).astimezone()


def _paths() -> tuple[Path, Path]:
    return log_folder() / f"v{VERSION}.jsonl", log_folder() / f"v{VERSION}.old.jsonl"


def _open(path: str, flags: int) -> int:
    """A pipe in the file's place would hold the card up for ever."""
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise SettingsError(f"{path} is not a file. Move it away.")
    return descriptor


def _append_within(most_bytes: int, path: Path, line: bytes) -> bool:
    with open(path, "a+b", buffering=0, opener=_open) as file:
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":  # a writer was cut off
            line = b"\n" + line
        if size + len(line) > most_bytes:
            return False
        os.fchmod(file.fileno(), 0o600)
        file.write(line)
    return True


def _lines() -> list[bytes]:
    try:
        with ExitStack() as stack:
            files = {}  # by inode: the current file can become the old one between the two openings
            for path in _paths():
                with suppress(FileNotFoundError, NotADirectoryError):
                    file = stack.enter_context(open(path, "rb", opener=_open))
                    files[os.fstat(file.fileno()).st_ino] = file
            oldest_first = reversed(files.values())
            return [line for file in oldest_first for line in file.read(4 * MAX_FILE_BYTES).split(b"\n")]
    except OSError as error:
        raise SettingsError(f"cannot read {error.filename or log_folder()}: {error.strerror}") from None


_fields_of = cache(get_type_hints)


def _fits(value: Any, shape: Any) -> bool:
    if type(value) is shape:
        return True
    if isinstance(shape, UnionType):
        return any(_fits(value, option) for option in get_args(shape))
    if get_origin(shape) is list:
        return type(value) is list and all(_fits(item, *get_args(shape)) for item in value)
    return is_typeddict(shape) and all(_fits(value[key], each) for key, each in _fields_of(shape).items())
