"""The FIFOs that hooks talk through, and the offer that lists them. Paths are inside the folder."""

import fcntl
import os
import stat
import sys
import time
from collections.abc import Iterable
from io import FileIO

from shellguard.resident.folder import ANSWER, ASK, OFFER, TAKEN, discard

MOST_ROOM = 16 << 10  # bounds the grammar's memory; a longer text takes longer to read than Python to start
_ROOM_IF_UNKNOWN = 4 << 10  # half of a FIFO on macOS
_PAGE_SLACK = 2  # Linux starts a new page for a write that does not fit, so a page may be half empty
_ABANDONED_SECONDS = 10


class Slot:
    """We hold both FIFOs open and read neither. Once we let go, a waiting hook sees the end of the file."""

    def __init__(self) -> None:
        self.name = os.urandom(8).hex()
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
    lines = (str(min(slot.room for slot in slots)), " ".join(variables), " ".join(s.name for s in slots))
    with open(draft := f"{OFFER}.new", "w", encoding="ascii") as file:
        file.write("\n".join(lines) + "\n")
    os.replace(draft, OFFER)
