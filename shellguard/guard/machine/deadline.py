"""Asking this machine questions that it may never answer."""

import _thread  # `threading` takes a millisecond to load
import time
from collections.abc import Callable, Iterator

from shellguard.lazy import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from typing import TypeVar

    Result = TypeVar("Result")


# Called once each. A program that must be able to end can fork here, and spare most checks the cost of that.
BEFORE_THE_FIRST_THREAD: list[Callable[[], object]] = []


class Deadline(NamedTuple):
    end: float
    clock: Callable[[], float]

    @classmethod
    def after(cls, seconds: float, clock: Callable[[], float] = time.monotonic) -> "Deadline":
        return cls(clock() + seconds, clock)

    @property
    def left(self) -> float:
        return max(0.0, self.end - self.clock())

    def check(self) -> None:
        if self.clock() >= self.end:
            raise TimeoutError

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after this much of the time that is left."""
        return Deadline.after(self.left * fraction, self.clock)


def best_by(deadline: Deadline, drafts: "Iterator[Result]") -> "Result | None":
    """The last of a generator's ever better drafts, when it ends, fails or runs out of time.

    It runs on a thread that can be left behind: a call into a hung file system cannot be interrupted.
    """
    while BEFORE_THE_FIRST_THREAD:
        BEFORE_THE_FIRST_THREAD.pop()()
    latest: list[Result | None] = [None]
    running = _thread.allocate_lock()

    def follow() -> None:
        try:
            for draft in drafts:
                latest[0] = draft
        except Exception:  # the text's verdict stands, and a traceback would land on top of the prompt
            pass
        finally:
            running.release()

    running.acquire()
    try:
        _thread.start_new_thread(follow, ())
    except RuntimeError:  # no more threads are to be had
        return None
    running.acquire(timeout=deadline.left)
    return latest[0]
