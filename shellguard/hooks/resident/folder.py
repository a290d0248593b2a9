"""The resident's private folder: where it is, whether to trust it, who holds it, and the slots in it."""

import fcntl
import os
import stat
import sys
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO

from shellguard.errors import ShellGuardError
from shellguard.files import acquire_lock
from shellguard.locations import stable_prefix

OFFER, STALLED = "offer-1", "stalled"
ASK, ANSWER, TAKEN = "ask", "answer", "taken"  # in each slot
READY, COLD, VARIABLE = "ready", "cold", "variable"  # what the resident says
PRIVATE = 0o700
SLOT_NAME_LENGTH = 16
MOST_ROOM = 32 << 10
LONGEST_TEXT = 16 << 10  # bounds the grammar's memory; a longer one takes longer to read than Python to start
_ROOM_IF_UNKNOWN = 4 << 10  # half of a FIFO on macOS
_PAGE_SLACK = 2  # Linux starts a new page for a write that does not fit, so a page may be half empty
_ABANDONED_SECONDS = 10


class NotPrivate(ShellGuardError):
    """Someone else could reach into the folder, or put another in its place."""


def name(prefix: str | None = None) -> str:
    """One for each user and installation. It outlasts an upgrade, since hooks are saved with it."""
    place = os.path.abspath(prefix or stable_prefix())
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


def take_lock(descriptor: int, timeout: float = 0) -> bool:
    """A resident holds this for as long as it lives, so no process id has to be trusted."""
    return acquire_lock(descriptor, timeout)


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


class Slot:
    """We hold both FIFOs open and read neither. Once we let go, a waiting hook sees the end of the file."""

    def __init__(self) -> None:
        self.name = os.urandom(SLOT_NAME_LENGTH // 2).hex()
        os.mkdir(self.name)
        self._ask, self._answer = self._fifo(ASK), self._fifo(ANSWER)
        self._seen_taken: float | None = None

    def _fifo(self, name: str) -> FileIO:
        os.mkfifo(path := f"{self.name}/{name}", 0o600)
        return FileIO(path, "r+")

    def fileno(self) -> int:
        """Readable once a request has begun."""
        return self._ask.fileno()

    @property
    def room(self) -> int:
        if sys.platform == "linux":  # where a user who has many pipes gets smaller ones
            return min(fcntl.fcntl(self._ask, fcntl.F_GETPIPE_SZ) // _PAGE_SLACK, MOST_ROOM)
        return _ROOM_IF_UNKNOWN

    def is_intact(self) -> bool:
        try:
            return all(stat.S_ISFIFO(os.lstat(f"{self.name}/{end}").st_mode) for end in (ASK, ANSWER))
        except OSError:
            return False

    def is_abandoned(self) -> bool:
        """Taken by a hook that was interrupted before it asked."""
        if self._seen_taken is None and os.path.lexists(f"{self.name}/{TAKEN}"):
            self._seen_taken = time.monotonic()
        return self._seen_taken is not None and time.monotonic() - self._seen_taken > _ABANDONED_SECONDS

    def leave_to_hook(self) -> None:
        """With the hook as the only writer, a worker finds out at once if it gives up."""
        self._ask.close()

    def remove(self) -> None:
        discard(self.name)
        self._ask.close()
        self._answer.close()


def publish(slots: list[Slot], variables: Iterable[str]) -> None:
    """Writes the offer. As for a `Slot`, the working directory must be the folder."""
    lines = (str(min(slot.room for slot in slots)), " ".join(variables), " ".join(s.name for s in slots))
    with open(draft := f"{OFFER}.new", "w", encoding="ascii") as file:
        file.write("\n".join(lines) + "\n")
    os.replace(draft, OFFER)
