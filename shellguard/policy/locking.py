"""One shell at a time in a folder of ours. The system frees the lock when its holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from shellguard.policy.files import SettingsError

PATIENCE_SECONDS = 10.0
_SECONDS_BETWEEN_TRIES = 0.005


class Busy(SettingsError):
    """Another process has held the lock for too long, as one that is suspended would."""


@contextmanager
def locked(folder: Path, patience: float | None = None) -> Iterator[None]:
    """Makes the folder if need be. Raises `SettingsError`."""
    with ExitStack() as stack:
        try:
            for each in (folder.parent, folder):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, descriptor)
            has_lock = _acquire(descriptor, PATIENCE_SECONDS if patience is None else patience)
        except OSError as error:
            raise SettingsError(f"cannot write in {folder}: {error.strerror}") from None
        if not has_lock:
            raise Busy(
                f"another ShellGuard, perhaps a suspended one, is still writing in {folder}. Try again."
            )
        yield


def _acquire(descriptor: int, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_SECONDS_BETWEEN_TRIES)
        else:
            return True
