"""A shell in a real pty. Bytes are timed as they arrive, since drawing a screen would add our own delay."""

import fcntl
import os
import re
import select
import shutil
import signal
import struct
import termios
import time
from collections.abc import Sequence
from contextlib import chdir
from typing import Self

from benchmarks.speed import orphans
from benchmarks.speed.lab import PROMPT, Home
from benchmarks.speed.rows import Broken

PAUSE_SECONDS = 0.1  # long enough for the processor to go idle, as it does between a person's actions
_PATIENCE_SECONDS = 30
_SIZE = struct.pack("4H", 40, 120, 0, 0)
_IGNORED_BY_US = (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ)
_ANSWERS = {b"\x1b[c": b"\x1b[?62c", b"\x1b[0c": b"\x1b[?62c", b"\x1b[6n": b"\x1b[1;1R"}


class LiveShell:
    """At its first prompt once constructed."""

    def __init__(self, shell: str, home: Home, under: Sequence[str] = ()) -> None:
        self.name = shell
        self._seen = b""
        self._pty, far_end = os.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, _SIZE)
        argv = [*under, shell]
        program = shutil.which(argv[0]) or argv[0]
        streams = [(os.POSIX_SPAWN_OPEN, stream, os.ttyname(far_end), os.O_RDWR, 0) for stream in range(3)]
        # Not a fork, which costs this process a good part of what an empty rc costs a shell.
        with chdir(home.work):
            began = time.perf_counter()
            self.pid = os.posix_spawn(
                program, argv, home.environment, file_actions=streams, setsid=True, setsigdef=_IGNORED_BY_US
            )
        os.close(far_end)
        self.seconds_to_prompt = self._await(PROMPT) - began

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._pty)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def press(self, keys: str, until: str) -> float:
        """After a pause, send `keys`. Returns the seconds until the output matches `until`."""
        began = self._send(keys)
        return self._await(until) - began

    def drain(self, keys: str, until: bytes) -> float:
        """As `press`, for more output than is worth keeping."""
        began = self._send(keys)
        while until not in self._seen:
            self._seen = self._seen[-len(until) :]
            if not self._read(_PATIENCE_SECONDS):
                raise Broken(f"{self.name} never showed {until!r}")
        return time.perf_counter() - began

    def has_shown(self, pattern: str) -> bool:
        """Since the last keys."""
        return bool(re.search(pattern.encode(), self._seen, re.DOTALL))

    def type(self, text: str) -> None:
        for key in text:
            self._send(key)

    def paste(self, text: str, until: str) -> float:
        return self.press("\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~", until)

    def cancel(self) -> None:
        """Ctrl-C, at a line or a card. One that comes too early is dropped, so it may take several."""
        for _ in range(_PATIENCE_SECONDS):
            self._send("\x03")
            if self._shows(PROMPT, patience=1):
                return
        raise Broken(f"{self.name} did not come back to its prompt: {self._seen[-300:]!r}")

    def settle(self, seconds: float = PAUSE_SECONDS) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while any([orphans.any_at_work(), self._read(seconds)]):
            if time.monotonic() > deadline:
                raise Broken(f"{self.name} never came to rest")

    def _send(self, keys: str) -> float:
        self.settle()
        self._seen = b""
        began = time.perf_counter()
        unsent = keys.encode()
        while unsent:
            unsent = unsent[os.write(self._pty, unsent) :]
        return began

    def _await(self, pattern: str) -> float:
        if not self._shows(pattern, _PATIENCE_SECONDS):
            raise Broken(f"{self.name} never showed {pattern!r}, only {self._seen[-300:]!r}")
        return time.perf_counter()

    def _shows(self, pattern: str, patience: float) -> bool:
        while not self.has_shown(pattern):
            if not self._read(patience):
                return False
        return True

    def _read(self, seconds: float) -> bool:
        if not select.select([self._pty], [], [], seconds)[0]:
            return False
        try:
            received = os.read(self._pty, 65536)
        except OSError:
            raise Broken(f"{self.name} ended, after {self._seen[-300:]!r}") from None
        self._seen += received
        for question, answer in _ANSWERS.items():
            if question in received:
                os.write(self._pty, answer)
        return True
