"""What a server writes: audit lines on standard output, and words for its owner on standard error."""

import json
import os
import threading
from collections import deque
from datetime import UTC, datetime

STUCK_SECONDS = 5
MOST_UNWRITTEN = 10_000


class _LineWriter:
    """A line is written before `put` returns, unless nobody reads: that must not stop the server."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._changed = threading.Condition()
        self._unwritten: deque[bytes] = deque()
        self._stuck = False
        self.fault: str | None = None  # while lines are being lost

    def put(self, line: str) -> None:
        with self._changed:
            if len(self._unwritten) >= MOST_UNWRITTEN:
                self.fault = "nothing reads them"
                return
            self._unwritten.append(line.encode() + b"\n")
            if len(self._unwritten) == 1:
                threading.Thread(target=self._write_all, daemon=True).start()
            if not self._stuck:
                self._stuck = not self._changed.wait_for(lambda: not self._unwritten, STUCK_SECONDS)

    def _write_all(self) -> None:
        while True:
            self._write(self._unwritten[0])
            with self._changed:
                self._unwritten.popleft()
                if not self._unwritten:
                    self._stuck = False
                    self._changed.notify_all()
                    return

    def _write(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as error:
            self.fault = error.strerror
        else:
            self.fault = None


_output, _errors = _LineWriter(1), _LineWriter(2)


def audit(what: str, **facts: object) -> None:
    """No caller may pass a token, a paste's text or its output."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    known_fault = _output.fault
    _output.put(json.dumps({"time": now, "audit": what, **facts}))
    if _output.fault and not known_fault:
        say(f"audit lines are being lost: {_output.fault}")


def say(words: str) -> None:
    """On one line, and with no control character: the words may be a back end's."""
    _errors.put("shellguard: " + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in words))
