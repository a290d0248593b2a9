"""The resident's process. It hands each request, unread, to a worker, and leaves when it has no more use.

control.py starts it: in a session of its own, in its folder, and holding that folder's lock.
"""

import gc
import os
import select
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from time import monotonic

from shellguard.analysis.preload import warm_up
from shellguard.analysis.programs import spec
from shellguard.errors import ShellGuardError
from shellguard.hooks.resident import folder
from shellguard.hooks.resident.control import STARTED, is_wanted
from shellguard.hooks.resident.folder import STALLED, Slot, publish
from shellguard.hooks.resident.worker import VARIABLES, Worker, touch_pages
from shellguard.lazy import compile_patterns
from shellguard.locations import state_path

IDLE_SECONDS = 30 * 60
SLOTS = 24

_MOST_AT_WORK = 3  # bounds our memory; further requests wait their turn
_ROUND_SECONDS = 2.0  # between looks at the folder, the code and the settings
_LULL_SECONDS = 0.03  # after an answer, the processor is left to the shell and the terminal for this long
_CLOCK_SLACK_SECONDS = 0.1  # a file's clock is coarser
_RESTS_SECONDS = (0, 15, 60, 600)
_FORGOTTEN_SECONDS = 600

# What the guard loads only once there is a file that calls for it.
_LATE_MODULES = (
    "packages.weigh",
    "settings",
    "team.approved",
    "team.last_approved",
    "team.policy_file",
    "trust.repeatable",
)
# What only a paste that touches files, a cluster, a package or a project's scripts loads.
_LATE_PACKAGES = (
    "shellguard.guard.machine",
    "shellguard.guard.packages.ecosystems",
    "shellguard.analysis.effects",
    "shellguard.analysis.tasks",
)


def serve(path: str, started: float) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    _empty_folder()
    load_everything()
    server = _Server(path, _LoadedCode(started))
    try:
        server.run()
    finally:
        server.close()
    remove_expired_copies()


def remove_expired_copies() -> None:
    """Or one of a deleted `.env` would stay until the next is made. No paste waits for us by now."""
    if any(os.path.isdir(state_path(name)) for name in ("undo", "trials")):
        from shellguard.box.project import trials
        from shellguard.guard.settings import load_settings
        from shellguard.guard.undo import records

        with suppress(ShellGuardError, OSError):
            trials.prune()
            records.prune(load_settings().undo)


def load_everything() -> None:
    warm_up()
    for module in _LATE_MODULES:
        import_module(f"shellguard.guard.{module}")
    for package in _LATE_PACKAGES:
        _import_all(package)
    compile_patterns()
    for _ in touch_pages():
        pass
    gc.collect()
    gc.freeze()  # a child's collector then leaves the pages that it shares with us alone


def _import_all(package: str) -> None:
    """As pkgutil.walk_packages, which would load `inspect` and more."""
    for entry in os.scandir(import_module(package).__path__[0]):
        if entry.name.startswith(("_", ".")):
            continue
        if entry.is_dir():
            _import_all(f"{package}.{entry.name}")
        elif entry.name.endswith(".py"):
            import_module(f"{package}.{entry.name.removesuffix('.py')}")


def _empty_folder() -> None:
    for entry in os.listdir():
        folder.discard(entry)


class _Server:
    def __init__(self, path: str, code: "_LoadedCode") -> None:
        self._path, self._code = path, code
        self._free: list[Slot] = []
        self._busy: list[Worker] = []
        self._ended: list[Worker] = []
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

    def _is_private(self) -> bool:
        return folder.is_working_directory(self._path)

    def _has_a_use(self) -> bool:
        if time.time() - self._last_of_use > IDLE_SECONDS:
            return False
        if not (self._is_private() and self._code.is_current()):
            return False
        if self._free and not (os.path.exists(folder.OFFER) and all(map(Slot.is_intact, self._free))):
            return False  # someone is clearing the folder out
        if not os.path.isdir(self._home):
            return False  # unmounted at logout, which a folder in /tmp would not show
        return is_wanted()

    def _restock(self) -> None:
        for worker in filter(Worker.is_overdue, self._workers()):
            self._end(worker)
        self._ended = [worker for worker in self._ended if not worker.reap()]
        for slot in [slot for slot in self._free if slot.is_abandoned()]:
            self._free.remove(slot)
            slot.remove()
        self._spare = self._spare or self._new_worker()
        if len(self._free) < SLOTS:
            self._free += (Slot() for _ in range(SLOTS - len(self._free)))
            publish(self._free, VARIABLES)

    def _serve_until_lull(self) -> None:
        """Or until a round has passed, or half of the slots are used."""
        round_ends = until = monotonic() + _ROUND_SECONDS
        while (seconds := until - monotonic()) > 0 and len(self._free) > SLOTS // 2:
            watched: list[Slot | Worker] = [*self._workers()]
            if len(self._busy) < _MOST_AT_WORK:
                watched += self._free
            for ready in select.select(watched, [], [], seconds)[0]:
                if isinstance(ready, Worker):
                    self._end(ready)
                    until = min(monotonic() + _LULL_SECONDS, round_ends)
                elif len(self._busy) < _MOST_AT_WORK:
                    self._hand_over(ready)

    def _hand_over(self, slot: Slot) -> None:
        worker, self._spare = self._spare or self._new_worker(), None
        worker.give(slot)
        worker.confirm(self._code.is_current())
        self._free.remove(slot)
        self._busy.append(worker)

    def _new_worker(self) -> Worker:
        return Worker(self._is_private)

    def _end(self, worker: Worker) -> None:
        if worker is self._spare:
            self._spare = None
        else:
            self._busy.remove(worker)
        self._ended.append(worker)
        if worker.end():  # one that only ever says `cold` should make way
            self._last_of_use = time.time()


class _LoadedCode:
    """Whether a Python started now would load the code and the specs that we have loaded."""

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
    packages = [path for path in sys.path if path.endswith("-packages")]
    # A spec that is added changes only its folder.
    return [sys.executable, *packages, *filter(None, files), spec.FOLDER, *spec.sources()]


class Stalls:
    """A hook that waits in vain leaves a mark, and no hook asks us while it is there.

    The first mark goes as soon as we run again. If more come we are no help, so each stays longer.
    """

    def __init__(self) -> None:
        self._count = 0
        self._is_resting = False
        self._rest_ends = monotonic()

    def review(self) -> None:
        now = monotonic()
        if not self._is_resting and os.path.lexists(STALLED):
            if now - self._rest_ends > _FORGOTTEN_SECONDS:
                self._count = 0
            self._rest_ends = now + _RESTS_SECONDS[min(self._count, len(_RESTS_SECONDS) - 1)]
            self._count += 1
            self._is_resting = True
        if self._is_resting and now >= self._rest_ends:
            self._is_resting = False
            with suppress(FileNotFoundError):
                os.unlink(STALLED)


if __name__ == "__main__":
    serve(sys.argv[1], float(os.environ.pop(STARTED)))
