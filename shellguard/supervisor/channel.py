"""The supervisor's standard input and output. A client that stalls on either never stops the clock."""

import codecs
import os
import select
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from . import protocol
from .host import BoxError
from .protocol import MIB, Alive, Content, Event, Input, Limits, Notice, Output, ProtocolError, Upload

INPUT, _OUTPUT = 0, 1
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 1.0
_SECONDS_FOR_A_STALLED_CLIENT = 300
_CHUNK_BYTES = 64 * 1024
_UNSENT_BYTES = 4 * MIB  # of a project's changed files


class Abandoned(BaseException):
    """Nobody wants this run any more."""


class Inbox:
    def __init__(self, already_read: bytes) -> None:
        self._unread = bytearray(already_read)

    def take(self, readable: bool) -> list[Input]:
        if readable:
            self._read()
        return list(iter(self._next, None))

    def archive(self) -> Iterator[bytes]:
        """A project's, read no faster than it is used. It comes before any other input."""
        deadline, size = time.monotonic() + protocol.TRANSFER_SECONDS, 0
        while True:
            while (given := self._next()) is None:
                if not select.select([INPUT], [], [], protocol.STALLED_SECONDS)[0]:
                    raise BoxError(f"nothing more of the project came for {protocol.STALLED_SECONDS} seconds")
                if time.monotonic() > deadline:
                    raise BoxError(f"the project had not come after {protocol.TRANSFER_SECONDS} seconds")
                self._read()
            if not isinstance(given, Upload):
                raise ProtocolError("another input came in the middle of the project")
            if not given.data:
                return
            if (size := size + len(given.data)) > protocol.MAX_ARCHIVE_BYTES:
                raise BoxError("the project's archive is larger than any project's")
            yield given.data

    def _read(self) -> None:
        more = os.read(INPUT, _CHUNK_BYTES)
        if not more:
            raise Abandoned
        self._unread += more

    def _next(self) -> Input | None:
        while (end := self._unread.find(b"\n")) >= 0:
            line = bytes(self._unread[:end])
            del self._unread[: end + 1]
            if line:
                return protocol.decode_input(line)
        if len(self._unread) > protocol.MAX_LINE_BYTES:
            raise ProtocolError("an input is too long")
        return None


class Outbox:
    """Holds events until `open`: a process that has threads cannot enter a user namespace."""

    def __init__(self) -> None:
        self._events: SimpleQueue[Event | None] = SimpleQueue()
        self.opened = self.broken = False

    def send(self, event: Event) -> None:
        self._events.put(event)

    def send_paced(self, events: Iterable[Event]) -> None:
        """No faster than the client reads, since they may not fit in memory together."""
        unsent = 0
        for event in events:
            self.send(event)
            unsent += len(event.data) if isinstance(event, Content) else 0
            while unsent > _UNSENT_BYTES and not self._events.empty():
                if self.broken or not self._is_wanted(0.005):
                    raise Abandoned
            if unsent > _UNSENT_BYTES:
                unsent = 0

    def open(self) -> None:
        if not self.opened:
            self.opened = True
            self._last_write = time.monotonic()  # a supervisor may have waited hours for its job
            # Not made earlier: a fork marks even an unstarted thread as ended, and `close` would not wait.
            self._writer = threading.Thread(target=self._write, daemon=True)
            self._writer.start()

    def close(self) -> None:
        """Returns when all is written, or the client has left, or has read nothing for minutes."""
        self._events.put(None)
        self.open()
        self._writer.join(_SECONDS_BETWEEN_SIGNS_OF_LIFE)
        while self._writer.is_alive() and self._is_wanted(0):
            self._writer.join(0.1)

    def _is_wanted(self, wait: float) -> bool:
        has_left = select.select([INPUT], [], [], wait)[0] and not os.read(INPUT, _CHUNK_BYTES)
        return not has_left and time.monotonic() - self._last_write < _SECONDS_FOR_A_STALLED_CLIENT

    def _write(self) -> None:
        with suppress(OSError):
            for batch in self._batches():
                rest = memoryview(batch)
                while rest:
                    rest = rest[os.write(_OUTPUT, rest[:_CHUNK_BYTES]) :]
                    self._last_write = time.monotonic()
        self.broken = True

    def _batches(self) -> Iterator[bytearray]:
        """Events that are waiting go together, and none waits for another."""
        batch = bytearray()
        while (event := self._next()) is not None:
            batch += protocol.encode(event)
            if len(batch) >= _CHUNK_BYTES or self._events.empty():
                yield batch
                batch = bytearray()
        yield batch

    def _next(self) -> Event | None:
        try:
            return self._events.get(timeout=_SECONDS_BETWEEN_SIGNS_OF_LIFE)
        except Empty:
            return Alive()


class OutputRelay:
    """The box's output as events, up to the limit. The rest is read and dropped, so the paste goes on."""

    def __init__(
        self, limits: Limits, send: Callable[[Event], None], inspect: Callable[[bytes], None]
    ) -> None:
        """`inspect` sees all of the output, dropped or not."""
        self._limits = limits
        self._send = send
        self._inspect = inspect
        self._room = limits.output_mib * MIB
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self.truncated = False

    def pass_on(self, source: int) -> bool:
        """Whether there was something to read."""
        try:
            data = os.read(source, _CHUNK_BYTES)
        except OSError:  # how a terminal ends, or a pipe that someone else emptied
            return False
        if not self.truncated:
            self.truncated = len(data) > self._room
            if text := self._decoder.decode(data[: self._room]):
                self._send(Output(text))
            self._room -= len(data)
            if self.truncated:
                self._send(Notice(f"output past {self._limits.output_mib} MiB is dropped; the run goes on"))
        self._inspect(data)
        return bool(data)

    def finish(self, sources: list[int]) -> None:
        for source in sources:
            while self.pass_on(source):
                pass
        if not self.truncated and (text := self._decoder.decode(b"", final=True)):
            self._send(Output(text))
