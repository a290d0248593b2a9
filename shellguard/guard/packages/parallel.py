"""Several waits on the network at once, none of which can outlast a deadline."""

from collections.abc import Callable, Sequence
from threading import Thread
from typing import TypeVar

from shellguard.guard.machine.deadline import BEFORE_THE_FIRST_THREAD, Deadline

_AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


def results_of(
    work: Callable[[Item], Result], items: Sequence[Item], deadline: Deadline
) -> list[Result | Exception | None]:
    """None for one that was not done in time. Its thread is left behind, and does not hold up the exit."""
    while BEFORE_THE_FIRST_THREAD:
        BEFORE_THE_FIRST_THREAD.pop()()
    results: list[Result | Exception | None] = [None] * len(items)
    queue = iter(list(enumerate(items)))

    def serve() -> None:
        for index, item in queue:
            try:
                results[index] = work(item)
            except Exception as error:
                results[index] = error

    threads = [Thread(target=serve, daemon=True) for _ in items[:_AT_ONCE]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(deadline.left)
        return [*results]
    finally:
        list(queue)  # after the deadline or Ctrl-C, nothing more is asked
