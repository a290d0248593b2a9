"""A short text can expand to gigabytes. A worker that meets one exits, and leaves it to the cold path."""

import os
import resource
import signal
import sys

_MOST_GROWTH = 5 << 20
_LOOK_EVERY_SECONDS = 0.001  # of processor time, or as often as the kernel's clock allows
_BYTES_IN_UNIT = 1 if sys.platform == "darwin" else 1024
_TOO_LARGE = "confusable_homoglyphs"  # its table takes 20 MB in one step, during which we cannot look


class _ImportWatch:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == _TOO_LARGE:
            os._exit(1)


def exit_on_growth() -> None:
    """Not a resource limit: the analysis would take a MemoryError for a fault, and give another verdict."""
    most = _peak() + _MOST_GROWTH

    def look(*_: object) -> None:
        if _peak() > most:
            os._exit(1)

    sys.meta_path.insert(0, _ImportWatch)
    signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, _LOOK_EVERY_SECONDS, _LOOK_EVERY_SECONDS)


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_UNIT
