"""Asking this machine questions that it may never answer."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

Result = TypeVar("Result")


class Answer(NamedTuple):
    sentences: tuple[str, ...]
    production: bool = False


class Deadline(NamedTuple):
    end: float
    clock: Callable[[], float]

    @classmethod
    def after(cls, seconds: float, clock: Callable[[], float] = time.monotonic) -> "Deadline":
        return cls(clock() + seconds, clock)

    @property
    def left(self) -> float:
        return max(0.0, self.end - self.clock())

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after this much of the time that is left."""
        return Deadline.after(self.left * fraction, self.clock)


class Inquiry(Generic[Result]):
    """Draws ever better drafts from a generator, on a thread that can be left behind: a call into
    a hung file system cannot be interrupted.
    """

    def __init__(self, drafts: Iterator[Result]) -> None:
        self._latest: Result | None = None
        self._thread = threading.Thread(target=self._follow, args=(drafts,), daemon=True)
        with suppress(RuntimeError):  # no more threads are to be had
            self._thread.start()

    def result(self, deadline: Deadline) -> Result | None:
        """The last draft made before it ended, failed or ran out of time."""
        if self._thread.is_alive():
            self._thread.join(deadline.left)
        return self._latest

    def _follow(self, drafts: Iterator[Result]) -> None:
        # Whatever went wrong, the verdict stands, and a traceback would land on top of the card.
        with suppress(Exception):
            for draft in drafts:
                self._latest = draft
