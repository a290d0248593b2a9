"""Whether a Python started now would load the code that we have loaded."""

import os
import sys
import time

_CLOCK_SLACK_SECONDS = 0.1  # for a file's coarser clock, and for Python's own start


class LoadedCode:
    def __init__(self, loading_since: float) -> None:
        self._paths = [os.fsencode(path) for path in _sources() if os.path.exists(path)]
        self._stamps = self._read_stamps()
        # A file that changed while we were loading may have been read before the change.
        since, now = loading_since - _CLOCK_SLACK_SECONDS, time.time()
        self._is_sure = not any(since <= changed <= now for _, changed, _ in self._stamps)

    def is_current(self) -> bool:
        try:
            return self._is_sure and self._read_stamps() == self._stamps
        except OSError:
            return False

    def _read_stamps(self) -> list[tuple[int, float, int]]:
        """The time of change, since an installer may set the time of modification to anything."""
        return [(found.st_ino, found.st_ctime, found.st_size) for found in map(os.stat, self._paths)]


def _sources() -> list[str]:
    """The interpreter stands for its library, and a folder of packages for what is installed in it."""
    files = [
        getattr(module, "__file__", None)
        for name, module in sys.modules.items()
        if name.partition(".")[0] not in sys.stdlib_module_names
    ]
    return [sys.executable, *(path for path in sys.path if path.endswith("-packages")), *filter(None, files)]
