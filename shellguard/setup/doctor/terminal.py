"""Just enough of a terminal to start a shell in, and to read what it says."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

# In a process of its own, since preexec_fn can deadlock beside threads. Python ignores these two signals.
_TAKE_TERMINAL = """
import os, signal, sys
os.login_tty(int(sys.argv[1]))
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execv(sys.argv[2], sys.argv[2:])
"""
_ROWS, _COLUMNS = 40, 200
_LOCAL_MODES = 3  # their place in what tcgetattr returns
_MOST_KEPT = 256 * 1024
_SECONDS_TO_HANG_UP = 3
_SECONDS_OF_A_QUESTION = 0.8
# fish 4, ble.sh and some prompts wait for these: what kind of terminal is this, and where is the cursor?
_ANSWERS = {b"c": b"\x1b[?62c", b"0c": b"\x1b[?62c", b">c": b"\x1b[>1;1;0c", b"6n": b"\x1b[1;1R"}
_QUERY = re.compile(rb"\x1b\[(0?c|>c|6n)")
_PASTES_ON, _PASTES_OFF = b"\x1b[?2004h", b"\x1b[?2004l"
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])")


class Terminal:
    def __init__(self, argv: list[str], environment: dict[str, str]) -> None:
        self._master, slave = os.openpty()
        self._received = b""
        self._last_event = time.monotonic()
        self.position = 0  # in all that has been received
        self.question: str | None = None  # an unfinished line at which the shell stood still, unprompted
        self.takes_pastes = False
        self.is_open = True
        try:
            fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", _ROWS, _COLUMNS, 0, 0))
            self._shell = subprocess.Popen(
                [sys.executable, "-IS", "-c", _TAKE_TERMINAL, str(slave), *argv],
                env=environment,
                cwd=Path.home(),
                pass_fds=[slave],
            )
        finally:
            os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """As when a window is closed, so that the user's exit traps run."""
        os.close(self._master)
        try:
            self._shell.wait(_SECONDS_TO_HANG_UP)
        except subprocess.TimeoutExpired:
            self._shell.kill()
            self._shell.wait()

    @property
    def lines(self) -> list[str]:
        return self.lines_since(0)

    def lines_since(self, position: int) -> list[str]:
        text = _plain(self._since(position))
        return [line.strip() for line in text.splitlines() if line.strip()]

    def asked_for_pastes_anew(self, position: int) -> bool:
        """As after a command. A line editor may also repeat its request, with no pause."""
        return self.takes_pastes and _PASTES_OFF in self._since(position)

    def asked_for_pastes_after(self, word: str) -> bool:
        return self._received.rfind(_PASTES_ON) > self._received.rfind(word.encode())

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._last_event

    @property
    def is_editing_a_line(self) -> bool:
        """Whether keys are read one at a time, as far as the terminal's modes show."""
        try:
            return not termios.tcgetattr(self._master)[_LOCAL_MODES] & termios.ICANON
        except termios.error:
            return False

    def send(self, keys: bytes) -> None:
        self._last_event = time.monotonic()
        with suppress(OSError):  # reading will tell that the shell has gone
            os.write(self._master, keys)

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if not self.is_open or time.monotonic() > deadline:
                return False
            if select.select([self._master], [], [], 0.02)[0]:
                self._read()
            elif not self.takes_pastes and self.quiet_seconds > _SECONDS_OF_A_QUESTION:
                self.question = (
                    self.question or re.split("[\r\n]", _plain(self._received))[-1].strip() or None
                )
        return True

    def wait_for_quiet(self, seconds: float) -> None:
        self.wait_until(lambda: self.quiet_seconds > seconds, 8 * seconds)  # a prompt with a clock never is

    def _since(self, position: int) -> bytes:
        return self._received[max(len(self._received) - self.position + position, 0) :]

    def _read(self) -> None:
        try:
            data = os.read(self._master, 65536)
        except OSError:  # how Linux reports the end
            data = b""
        self.is_open, self._last_event = bool(data), time.monotonic()
        earlier = self._received[-3:]  # a query may come in two pieces
        self._received = (self._received + data)[-_MOST_KEPT:]
        self.position += len(data)
        for query in _QUERY.finditer(earlier + data):
            if query.end() > len(earlier):
                self.send(_ANSWERS[query[1]])
        self.takes_pastes = self._received.rfind(_PASTES_ON) > self._received.rfind(_PASTES_OFF)


def _plain(received: bytes) -> str:
    return _ESCAPE.sub(b"", received).decode(errors="replace")
