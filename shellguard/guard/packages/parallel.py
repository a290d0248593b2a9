"""Several questions by one deadline, on threads that can be left behind: nothing interrupts a DNS query."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from shellguard.guard.machine.deadline import BEFORE_THE_FIRST_THREAD, Deadline

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 16


def results_of(
    ask: Callable[[Item], Result], items: Sequence[Item], deadline: Deadline
) -> list[Result | Exception | None]:
    """For each item, what `ask` returned or raised, or None if it had done neither by the deadline."""
    while BEFORE_THE_FIRST_THREAD:
        BEFORE_THE_FIRST_THREAD.pop()()
    results: list[Result | Exception | None] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        while deadline.left and (at := next(waiting, None)) is not None:
            try:
                results[at] = ask(items[at])
            except Exception as error:
                results[at] = error

    threads = [threading.Thread(target=work, daemon=True) for _ in items[:_MOST_THREADS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(deadline.left)
    return results.copy()
