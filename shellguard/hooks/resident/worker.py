"""A forked child that answers one request and exits. Pasted text is in no other process of ours."""

import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from shellguard.hooks.resident.folder import ANSWER, ASK, COLD, MOST_ROOM, READY, Slot
from shellguard.hooks.resident.request import Request, rehearsal, reply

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


PATIENCE_SECONDS = 10


class Worker:
    """The parent's handle on one."""

    def __init__(self, may_answer: Callable[[], bool]) -> None:
        orders, self._orders = os.pipe()
        self._lifeline, lifeline = os.pipe()
        self.slot: Slot | None = None
        self._deadline = float("inf")
        self._pid = os.fork()
        if self._pid == 0:
            answered = False
            try:
                _close_all_but(orders, lifeline)
                answered = _work(orders, may_answer)
            finally:
                os._exit(0 if answered else 1)
        os.close(orders)
        os.close(lifeline)

    def fileno(self) -> int:
        """Readable once the child has ended."""
        return self._lifeline

    def give(self, slot: Slot) -> None:
        self.slot, self._deadline = slot, time.monotonic() + PATIENCE_SECONDS
        slot.leave_to_hook()
        with suppress(BrokenPipeError):  # it has just died, which `fileno` will show
            os.write(self._orders, slot.name.encode())

    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def end(self) -> bool:
        """Whether it had given an answer."""
        with suppress(ProcessLookupError):  # which some systems say of a child that is not yet reaped
            os.kill(self._pid, signal.SIGKILL)  # the id is still this child's, since only we can reap it
        if self.slot:
            self.slot.remove()
        os.close(self._orders)
        os.close(self._lifeline)
        return os.waitpid(self._pid, 0)[1] == 0


def _close_all_but(*kept: int) -> None:
    """If the parent dies, its lock must come free and its FIFOs must close."""
    first, last = 3, max(map(int, os.listdir("/dev/fd")))
    for descriptor in (*sorted(kept), last + 1):
        os.closerange(first, descriptor)
        first = descriptor + 1


def _work(orders: int, may_answer: Callable[[], bool]) -> bool:
    may_answer()  # a rehearsal too
    for _ in rehearsal():
        if select.select([orders], [], [], 0)[0]:
            break
    exit_on_growth()
    if not (slot := os.read(orders, 64)):
        return False
    signal.alarm(PATIENCE_SECONDS)  # for when the parent is not there to end us
    ask = os.open(f"{slot.decode()}/{ASK}", os.O_RDONLY | os.O_NONBLOCK)
    answer = os.open(f"{slot.decode()}/{ANSWER}", os.O_RDWR)
    os.set_blocking(ask, True)
    line = COLD
    with suppress(Exception):  # NeedsEnvironment, or a fault that the cold path will meet and report
        head = _read_until(ask, b"\0\0")
        if may_answer():
            _say(answer, READY)
            line = reply(Request.parse(head, _read_until(ask, b"\0" + slot + b"\0")))
    _say(answer, line)
    return line != COLD


def _say(descriptor: int, line: str) -> None:
    os.write(descriptor, f"{line}\n".encode(errors="surrogateescape"))


def _read_until(descriptor: int, ending: bytes) -> str:
    received = b""
    while not received.endswith(ending):
        if not (more := os.read(descriptor, MOST_ROOM - len(received))):
            raise EOFError("the hook gave up, or sent more than the offer allows")
        received += more
    return received.removesuffix(ending).decode(errors="surrogateescape")
