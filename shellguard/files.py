"""Our small files: where they are, reading those that people edit by hand, and writing ours.

The hooks come here, so pathlib and tempfile are imported only by what needs them.
"""

import codecs
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from shellguard.errors import ShellGuardError
from shellguard.lazy import TYPE_CHECKING
from shellguard.locations import XdgKind, xdg_home

if TYPE_CHECKING:
    from pathlib import Path

AnyPath = str | os.PathLike[str]
MAX_BYTES = 1024 * 1024
LOCK_TIMEOUT_SECONDS = 10.0
_SECONDS_BETWEEN_TRIES = 0.005


class SettingsError(ShellGuardError):
    """A settings file, or a file that one names, cannot be used."""


def xdg_folder(kind: XdgKind, program: str = "shellguard") -> "Path":
    from pathlib import Path

    return Path(xdg_home(kind), program)


def make_private_folder(folder: AnyPath) -> None:
    """And its parent, which is ShellGuard's own."""
    for each in (os.path.dirname(folder), folder):
        os.makedirs(each, mode=0o700, exist_ok=True)


def write_private(path: AnyPath, data: bytes, mode: int = 0o600) -> None:
    """All of it or none, and by default for the user alone. A link stays one: dotfiles often are."""
    import tempfile
    from pathlib import Path

    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".new-") as scratch:
            draft = Path(scratch, target.name)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                os.fchmod(file.fileno(), mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None


def decode_saved(data: bytes, errors: str = "strict") -> str:
    """Text as editors save it: UTF-8, or whatever a byte-order mark announces."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors)


def read_saved(path: AnyPath) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise SettingsError(f"{path} is larger than 1 MiB, so it cannot be the file that was meant")
    return text_of(data, path)


def text_of(data: bytes, path: object) -> str:
    """With plain line ends, however it was saved."""
    try:
        text = decode_saved(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


class LockTimeout(SettingsError):
    """Another process has held the lock for too long, as one that is suspended would."""


@contextmanager
def locked(folder: AnyPath, timeout: float | None = None) -> Iterator[None]:
    """One shell at a time in a folder of ours, which is made if need be. Raises `SettingsError`."""
    with ExitStack() as stack:
        try:
            make_private_folder(folder)
            descriptor = os.open(os.path.join(folder, "lock"), os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, descriptor)
            has_lock = acquire_lock(descriptor, LOCK_TIMEOUT_SECONDS if timeout is None else timeout)
        except OSError as error:
            raise SettingsError(f"cannot write in {folder}: {error.strerror}") from None
        if not has_lock:
            raise LockTimeout(
                f"another ShellGuard, perhaps a suspended one, is still writing in {folder}. Try again."
            )
        yield


def acquire_lock(descriptor: int, timeout: float = 0) -> bool:
    """False if it is still held after `timeout` seconds. The system frees a lock when its holder dies."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_SECONDS_BETWEEN_TRIES)
        else:
            return True
