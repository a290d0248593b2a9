"""The analyser's view of this machine's files. They may be a stranger's, or on a mount that never answers."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from itertools import islice

from shellguard.analysis.place import Disk, Kind, Unreadable
from shellguard.guard.machine.deadline import Deadline, best_by
from shellguard.lazy import Any

_MOST_ENTRIES = 2000


class LocalDisk(Disk):
    """For one verdict: it remembers its answers, and waits only so long for all of them together."""

    def __init__(self, seconds: Callable[[], float]) -> None:
        self.waited = 0.0
        self.has_timed_out = False
        self._seconds = seconds
        self._answers: dict[tuple[object, ...], Any] = {}

    def kind(self, path: str) -> Kind | None:
        status = self._ask(os.stat, path)
        if isinstance(status, Exception):
            return "missing" if isinstance(status, FileNotFoundError | NotADirectoryError) else None
        return (
            "file" if stat.S_ISREG(status.st_mode) else "folder" if stat.S_ISDIR(status.st_mode) else "other"
        )

    def real(self, path: str) -> str | None:
        real = self._ask(os.path.realpath, path)
        return real if isinstance(real, str) else None

    def entries(self, path: str) -> dict[str, bool] | None:
        entries = self._ask(_entries, path)
        if isinstance(entries, FileNotFoundError | NotADirectoryError):
            return {}
        return entries if isinstance(entries, dict) and len(entries) <= _MOST_ENTRIES else None

    def modified(self, path: str) -> float | None:
        status = self._ask(os.stat, path)
        return status.st_mtime if isinstance(status, os.stat_result) else None

    def seconds_allowed(self) -> float:
        return self._seconds()

    def size(self, path: str) -> int:
        return int(self._ask(os.stat, path).st_size)

    def read(self, path: str, most_bytes: int) -> str:
        from shellguard.files import decode_saved

        data = self._ask(_read_regular, path, most_bytes)
        if isinstance(data, Exception):
            raise Unreadable(str(getattr(data, "strerror", None) or data).lower())
        return decode_saved(data, "replace").replace("\r\n", "\n")

    def _ask(self, function: Callable[..., object], *arguments: object) -> Any:
        """Its result, or what it raised."""

        def attempt() -> Iterator[object]:
            try:
                yield function(*arguments)
            except (OSError, ValueError, Unreadable) as error:
                yield error

        key = function, *arguments
        if key not in self._answers:
            start, left = time.monotonic(), self._seconds() - self.waited
            answer = best_by(Deadline.after(left), attempt()) if left > 0 else None
            self.waited += time.monotonic() - start
            self.has_timed_out |= answer is None
            self._answers[key] = Unreadable("the disk did not answer in time") if answer is None else answer
        return self._answers[key]


def _entries(path: str) -> dict[str, bool]:
    with os.scandir(path) as entries:
        return {each.name: each.is_dir() for each in islice(entries, _MOST_ENTRIES + 1)}


def _read_regular(path: str, most_bytes: int) -> bytes:
    """To open a FIFO or a device can do something in itself, and to read a file in /proc can block."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Unreadable("it is not a regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, most_bytes))
