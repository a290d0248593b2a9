"""What our shells leave running, which is the resident checker. It becomes our child, so none is mistaken."""

import os
import re
import signal
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path


def residents(shells: Collection[int] = ()) -> list[int]:
    return [pid for pid in _descendants(os.getpid(), but=shells) if "python" in _program(pid)]


def any_at_work() -> bool:
    """On a busy machine a silent shell may only be waiting for the processor.

    One that waits for a disk does not count: on a hung mount it does so for ever, even once killed.
    """
    return any(_read(pid, "stat").rpartition(") ")[2].startswith("R") for pid in _descendants(os.getpid()))


def await_rest(pids: Collection[int]) -> None:
    """Until they have finished starting, which is when they stop using the processor."""
    before = None
    while (now := [_read(pid, "schedstat") for pid in pids]) != before:
        before = now
        time.sleep(0.25)


def megabytes(pids: Sequence[int]) -> float:
    """The peak of the first, and what its forks do not share with it."""
    own = (_bytes(pid, "smaps_rollup", "Private_Dirty") or _bytes(pid, "status", "VmHWM") for pid in pids[1:])
    return (_bytes(pids[0], "status", "VmHWM") + sum(own)) / 1e6


def end_all() -> None:
    """Only for when no shell is open."""
    ending = signal.SIGTERM
    while pids := _descendants(os.getpid()):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, ending)
        time.sleep(0.1)
        for pid in pids:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        ending = signal.SIGKILL


def _descendants(parent: int, but: Collection[int] = ()) -> list[int]:
    children = [pid for pid in map(int, _read(parent, f"task/{parent}/children").split()) if pid not in but]
    return [pid for child in children for pid in (child, *_descendants(child))]


def _program(pid: int) -> str:
    with suppress(OSError):
        return Path(f"/proc/{pid}/exe").readlink().name
    return _read(pid, "cmdline").partition("\0")[0]  # a process that guards its memory hides the link


def _bytes(pid: int, name: str, field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", _read(pid, name))
    return 1024 * int(found[1]) if found else 0


def _read(pid: int, name: str) -> str:
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""
