"""The resident's private folder: where it is, whether to trust it, and who holds it."""

import fcntl
import os
import stat
import zlib
from contextlib import suppress

from shellguard.errors import ShellGuardError
from shellguard.resident.interpreter import lasting_prefix

OFFER, STALLED = "offer-1", "stalled"
ASK, ANSWER, TAKEN = "ask", "answer", "taken"  # in each slot
READY, COLD = "ready", "cold"  # lines that the resident says
PRIVATE = 0o700


class NotPrivate(ShellGuardError):
    """Someone else could reach into the folder, or put another in its place."""


def name(prefix: str | None = None) -> str:
    """One for each user and installation. It outlasts an upgrade, since hooks are saved with it."""
    place = os.path.abspath(prefix or lasting_prefix())
    return f"shellguard-{os.geteuid()}-{zlib.crc32(os.fsencode(place)):08x}"


def candidates(prefix: str | None = None) -> list[str]:
    """A hook with our variables uses the first. One with fewer of them uses another."""
    bases = (os.environ.get("XDG_RUNTIME_DIR", ""), os.environ.get("TMPDIR", ""), "/tmp")
    return list(dict.fromkeys(os.path.join(base, name(prefix)) for base in bases if base.startswith("/")))


def verify_base(path: str) -> None:
    base = os.path.dirname(path)
    found = os.stat(base)
    if found.st_uid not in (0, os.geteuid()):
        raise NotPrivate(f"{base} belongs to another user")
    if found.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not found.st_mode & stat.S_ISVTX:
        raise NotPrivate(f"other users can replace what is in {base}")


def verify(path: str) -> os.stat_result:
    verify_base(path)
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode):
        raise NotPrivate(f"{path} is a {'link' if stat.S_ISLNK(found.st_mode) else 'file'}, not a folder")
    if found.st_uid != os.geteuid():
        raise NotPrivate(f"{path} belongs to another user")
    if (mode := found.st_mode & 0o777) != PRIVATE:
        raise NotPrivate(f"{path} has mode {mode:o}, not {PRIVATE:o}")
    return found


def is_working_directory(path: str) -> bool:
    """Whether `path` is private, and is still the folder that we are in."""
    try:
        return os.path.samestat(verify(path), os.stat("."))
    except (OSError, NotPrivate):
        return False


def opened(path: str) -> int:
    verify(path)
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def take_lock(descriptor: int) -> bool:
    """A resident holds this for as long as it lives, so no process id has to be trusted."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def discard(path: str) -> None:
    """It loses its name first. A hook that opened a FIFO just after its removal would create a file."""
    doomed = f"{path}.{os.urandom(4).hex()}"
    with suppress(OSError):
        os.rename(path, doomed)
        _remove(doomed)


def _remove(path: str) -> None:
    """As shutil.rmtree, which would add 2 MB to the resident."""
    with suppress(OSError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            for entry in os.listdir(path):
                _remove(os.path.join(path, entry))
            os.rmdir(path)
        else:
            os.unlink(path)
