"""Signals that tell us to end become an exception, so that the terminal is put back on the way out."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import NoReturn

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class Signalled(SystemExit):
    """As a `SystemExit`, it passes through asyncio and through every `except Exception`."""


def end(number: int, _: FrameType | None) -> NoReturn:
    raise Signalled(128 + number)


@contextmanager
def handling(signals: Iterable[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    with ExitStack() as undo:
        for number in signals:
            undo.callback(signal.signal, number, signal.signal(number, handler))
        yield
