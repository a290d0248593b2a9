"""The user's terminal, for as long as the session has it."""

import errno
import fcntl
import os
import select
import termios
import tty
from contextlib import suppress

from shellguard.ui.terminal.keyboard import is_dumb_terminal

INPUT, OUTPUT = 0, 1
MARKS_ON, MARKS_OFF = b"\x1b[?2004h", b"\x1b[?2004l"  # bracketed paste
_SHOW_CURSOR = b"\x1b[?25h"


class Terminal:
    def __init__(self) -> None:
        self.modes = termios.tcgetattr(INPUT)
        self.is_taken = False

    def take(self) -> None:
        """Raw, since the command's own pty does the echoing, the editing and the signals."""
        if not self.is_taken:
            self.modes = termios.tcgetattr(INPUT)
        self.is_taken = True
        tty.setraw(INPUT, termios.TCSANOW)
        if not is_dumb_terminal():
            write(MARKS_ON)

    def give_back(self) -> None:
        if self.is_taken:
            self.is_taken = False
            self._restore(MARKS_OFF)

    def rescue(self) -> None:
        """For another process, once the session is killed. A shell may have set its own modes by then."""
        with suppress(termios.error):
            if not termios.tcgetattr(INPUT)[tty.LFLAG] & (termios.ISIG | termios.ICANON):
                self._restore(MARKS_OFF + _SHOW_CURSOR)

    def _restore(self, sequences: bytes) -> None:
        with suppress(OSError, termios.error):  # the terminal has hung up
            termios.tcsetattr(INPUT, termios.TCSANOW, self.modes)
            if not is_dumb_terminal():
                write(sequences)


def is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(INPUT) == os.getpgrp()
    except OSError as error:  # it is not our controlling terminal, so there is no background
        return error.errno == errno.ENOTTY


def write(data: bytes) -> None:
    while data:
        try:
            data = data[os.write(OUTPUT, data) :]
        except BlockingIOError:  # an earlier program has left it so
            select.select([], [OUTPUT], [])


def copy_size(to: int) -> None:
    with suppress(OSError):
        fcntl.ioctl(to, termios.TIOCSWINSZ, fcntl.ioctl(INPUT, termios.TIOCGWINSZ, bytes(8)))
