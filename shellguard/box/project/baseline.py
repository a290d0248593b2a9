"""What a box started with, so that an edit made here during its run is never overwritten."""

import os
import stat
import sys
import time

from shellguard.box.project.listing import Listing

_CLOCK_REALTIME_COARSE = 5  # Linux stamps files by this clock, which lags by a tick
_SECOND = 10**9


class Baseline:
    def __init__(self) -> None:
        self._moment = time.time_ns()
        self._signatures: dict[str, int] = {}

    def start(self) -> None:
        """Before a box sees anything. From its return on, no change gets a time before the moment."""
        self._signatures.clear()
        for _ in range(20 if sys.platform == "linux" else 0):
            if time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) >= self._moment:
                break
            time.sleep(0.001)

    def note(self, path: str, status: os.stat_result) -> None:
        """Taken before the content is read, so that a change during the reading counts."""
        self._signatures[path] = _signature(status)

    def has(self, path: str) -> bool:
        return path in self._signatures

    def has_changed(self, path: str, status: os.stat_result | None, listing: Listing | None) -> bool:
        """`listing` is of the folder that an overlay shows."""
        if path in self._signatures:
            return status is None or _signature(status) != self._signatures[path]
        is_folder = status is not None and stat.S_ISDIR(status.st_mode)
        kind = "absent" if status is None else "folder" if is_folder else "file"
        if listing and listing.kind_of(path) not in (kind, None):
            return True
        if status is None:
            return False
        # A new entry sets both times of its folder, and a new mode only the one.
        return self._is_recent(status.st_ctime_ns) and not (
            is_folder and status.st_ctime_ns == status.st_mtime_ns
        )

    def _is_recent(self, time_ns: int) -> bool:
        is_rounded = time_ns % _SECOND == 0  # as on HFS+, and on FAT to two seconds
        return time_ns + (2 * _SECOND if is_rounded else 0) >= self._moment


def _signature(status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode
    return hash((status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
