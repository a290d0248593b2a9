"""Keeps a shell from waiting for a process that cannot end.

A look at the disk runs on a thread, and one that is stuck in a hung file system can outlast even SIGKILL.
Until it returns, its process cannot be reaped and its pipes stay open. So the work is done in a child, and
the process that the shell waits for only passes on signals and the exit status.
"""

import _thread
import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.ui.terminal.keyboard import ENDING_SIGNALS

_RELAYED = (*ENDING_SIGNALS, signal.SIGALRM)


@contextmanager
def in_a_child() -> Iterator[None]:
    writing, status = become_a_child(), 1
    try:
        yield
        status = 0
    finally:
        hand_over(writing, status)


def become_a_child() -> int:
    """The caller goes on as the child, with a descriptor for `hand_over`. The parent never returns."""
    reading, writing = os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, there would be no status to wait for
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _RELAYED)  # until each side is ready for them
    if child := os.fork():
        os.close(writing)
        for number in _RELAYED:
            signal.signal(number, lambda received, _: _send(child, received))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os._exit(_status_of(child, reading))
    _end_with_parent(writing)
    os.close(reading)
    signal.signal(signal.SIGINT, _interrupt_once)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return writing


def hand_over(writing: int, status: int) -> None:
    """Lets the parent end with this status, if a thread may keep us from ending."""
    if _thread._count():
        sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        os.write(writing, bytes([status]))


def _send(child: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(child, number)


def _status_of(child: int, reading: int) -> int:
    """The child writes it if it may be unable to end."""
    if written := os.read(reading, 1):
        return written[0]
    signal.pthread_sigmask(signal.SIG_BLOCK, _RELAYED)  # once it is reaped, its id may be another's
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


def _end_with_parent(writing: int) -> None:
    """The kernel sends SIGIO when the pipe's other end is closed."""
    signal.signal(signal.SIGIO, lambda *_: os._exit(1))
    fcntl.fcntl(writing, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(writing, fcntl.F_SETFL, os.O_ASYNC)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes twice: from the terminal, and through the parent."""
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt
