"""Starting and ending a resident. No signal is sent, so no process id is trusted."""

import os
import sys
import time
from contextlib import suppress

from shellguard.errors import ShellGuardError
from shellguard.policy.locations import settings_file
from shellguard.resident import folder

LOCK_DESCRIPTOR = 3
_TO_FIND_SETTINGS = ("HOME", "XDG_CONFIG_HOME")


def follow_settings(path: str) -> None:
    """Have a resident in `path` if one is wanted, and none if not. Pastes are checked either way."""
    if not os.path.isabs(path) or os.path.basename(path) != folder.name():
        return  # the hook was made for another user or installation
    with suppress(OSError, folder.NotPrivate):
        if is_wanted():
            start(path)
        else:
            dismiss(path)


def is_wanted() -> bool:
    """Not while the settings are broken, since they may say no."""
    if not os.path.lexists(settings_file()):
        return True
    from shellguard.policy.settings import load_settings

    try:
        return load_settings().resident
    except ShellGuardError:
        return False


def start(path: str) -> None:
    """The lock is taken here and handed down, so twenty shells at once start one process."""
    folder.verify_base(path)
    with suppress(FileExistsError):
        os.mkdir(path, folder.PRIVATE)
        os.chmod(path, folder.PRIVATE)  # whatever the umask, and without an inherited set-group-id bit
    lock = folder.opened(path)
    try:
        if folder.take_lock(lock):
            _spawn(path, lock)
    finally:
        os.close(lock)


def dismiss(path: str) -> None:
    """A resident leaves once its folder has gone."""
    folder.verify(path)
    folder.discard(path)


def is_running(path: str) -> bool:
    try:
        lock = folder.opened(path)
    except FileNotFoundError:
        return False
    try:
        return not folder.take_lock(lock)
    finally:
        os.close(lock)


def stop(path: str, seconds: float) -> bool:
    """Dismiss it, and say whether it left in time. A suspended one leaves when it is continued."""
    lock = folder.opened(path)
    try:
        dismiss(path)
        deadline = time.monotonic() + seconds
        while not folder.take_lock(lock):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True
    finally:
        os.close(lock)


def _spawn(path: str, lock: int) -> None:
    """By hand, since subprocess is slow to import and some builds of Python lack posix_spawn's setsid."""
    if os.fork():
        return
    try:
        os.setsid()
        os.dup2(lock, LOCK_DESCRIPTOR)
        os.set_inheritable(LOCK_DESCRIPTOR, True)  # in case it had that number already
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nothing, stream)
        variables = {name: os.environ[name] for name in _TO_FIND_SETTINGS if name in os.environ}
        os.execve(
            sys.executable, [sys.executable, "-EP", "-Xutf8", "-m", "shellguard.resident", path], variables
        )
    finally:
        os._exit(1)
