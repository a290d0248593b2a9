"""The resident's loop. It hands each request, unread, to a worker, and leaves when it has no more use."""

import os
import select
import sys
import time

from shellguard.hooks.resident import folder
from shellguard.hooks.resident.control import is_wanted
from shellguard.hooks.resident.folder import Slot, Stalls, publish
from shellguard.hooks.resident.request import VARIABLES, load_everything
from shellguard.hooks.resident.worker import Worker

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


IDLE_SECONDS = 30 * 60
SLOTS = 24

_MOST_AT_WORK = 3  # bounds our memory; further requests wait their turn
_ROUND_SECONDS = 2.0  # between looks at the folder, the code and the settings
_LULL_SECONDS = 0.03  # after an answer, the processor is left to the shell and the terminal for this long


def serve(path: str, started: float) -> None:
    """The working directory is the folder, and we hold its lock."""
    _empty_folder()
    load_everything()
    server = _Server(path, LoadedCode(started))
    try:
        server.run()
    finally:
        server.close()


def _empty_folder() -> None:
    for entry in os.listdir():
        folder.discard(entry)


class _Server:
    def __init__(self, path: str, code: LoadedCode) -> None:
        self._path, self._code = path, code
        self._free: list[Slot] = []
        self._busy: list[Worker] = []
        self._spare: Worker | None = None
        self._stalls = Stalls()
        self._home = home if os.path.isdir(home := os.path.expanduser("~")) else "/"
        self._last_of_use = time.time()  # this clock also runs while the machine sleeps

    def run(self) -> None:
        while self._has_a_use():
            self._restock()
            self._stalls.review()
            self._serve_until_lull()

    def close(self) -> None:
        for worker in self._workers():
            worker.end()
        _empty_folder()

    def _workers(self) -> list[Worker]:
        return [*self._busy, self._spare] if self._spare else [*self._busy]

    def _may_answer(self) -> bool:
        return folder.is_working_directory(self._path) and self._code.is_current()

    def _has_a_use(self) -> bool:
        if time.time() - self._last_of_use > IDLE_SECONDS or not self._may_answer():
            return False
        if self._free and not (os.path.exists(folder.OFFER) and all(map(Slot.is_intact, self._free))):
            return False  # someone is clearing the folder out
        if not os.path.isdir(self._home):
            return False  # unmounted at logout, which a folder in /tmp would not show
        return is_wanted()

    def _restock(self) -> None:
        for worker in filter(Worker.is_overdue, self._workers()):
            self._end(worker)
        for slot in [slot for slot in self._free if slot.is_abandoned()]:
            self._free.remove(slot)
            slot.remove()
        self._spare = self._spare or self._new_worker()
        if len(self._free) < SLOTS:
            self._free += (Slot() for _ in range(SLOTS - len(self._free)))
            publish(self._free, VARIABLES)

    def _serve_until_lull(self) -> None:
        """Or until a round has passed, or half of the slots are used."""
        round_ends = until = time.monotonic() + _ROUND_SECONDS
        while (seconds := until - time.monotonic()) > 0 and len(self._free) > SLOTS // 2:
            watched: list[Slot | Worker] = [*self._workers()]
            if len(self._busy) < _MOST_AT_WORK:
                watched += self._free
            for ready in select.select(watched, [], [], seconds)[0]:
                if isinstance(ready, Worker):
                    self._end(ready)
                    until = min(time.monotonic() + _LULL_SECONDS, round_ends)
                elif len(self._busy) < _MOST_AT_WORK:
                    self._hand_over(ready)

    def _hand_over(self, slot: Slot) -> None:
        worker, self._spare = self._spare or self._new_worker(), None
        worker.give(slot)
        self._free.remove(slot)
        self._busy.append(worker)

    def _new_worker(self) -> Worker:
        return Worker(self._may_answer)

    def _end(self, worker: Worker) -> None:
        if worker is self._spare:
            self._spare = None
        else:
            self._busy.remove(worker)
        if worker.end():  # one that only ever says `cold` should make way
            self._last_of_use = time.time()
