"""What is typed at a run's terminal, on its way to a server: in order, once each, or not at all."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from shellguard.runners.base import Inputs
from shellguard.runners.server_api import MAX_INPUT_REQUEST_BYTES
from shellguard.runners.transport import Transport
from shellguard.supervisor.protocol import Input, Keys, encode

RETRY_SECONDS = 10
_SECONDS_BETWEEN_ATTEMPTS = 0.2
_PIECE_BYTES = MAX_INPUT_REQUEST_BYTES // 4  # half a request once it is Base64

# Given a transport, a number that rises and some lines. It returns what went wrong, if anything.
Send = Callable[[Transport, int, bytes], str | None]


class Typist:
    """Works in a thread of its own. If it has to give up, `fault` says why."""

    def __init__(self, inputs: Inputs, transport: Transport, send: Send) -> None:
        self.fault: str | None = None
        self._inputs = inputs
        self._transport = transport
        self._send = send
        self._closed = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _work(self) -> None:
        with closing(self._transport):
            for sequence, lines in enumerate(self._batches(), 1):
                if self._closed.is_set() or not self._deliver(sequence, lines):
                    return

    def _batches(self) -> Iterator[bytes]:
        """All that was typed while the last request was under way goes in the next."""
        batch = b""
        for given in iter(self._inputs.get, None):
            for piece in _pieces(given):
                batch += encode(piece)
                if len(batch) > _PIECE_BYTES:
                    yield batch
                    batch = b""
            if batch and self._inputs.empty():
                yield batch
                batch = b""

    def _deliver(self, sequence: int, lines: bytes) -> bool:
        """The server passes over a number that it has seen, so trying again types nothing twice."""
        deadline = time.monotonic() + RETRY_SECONDS
        while fault := self._send(self._transport, sequence, lines):
            if time.monotonic() > deadline:
                self.fault = fault
            if self.fault or self._closed.wait(_SECONDS_BETWEEN_ATTEMPTS):
                return False
            # Behind a balancer, a new connection may reach the server that has the run.
            self._transport.close()
        return True


def _pieces(given: Input) -> list[Input]:
    if not isinstance(given, Keys):
        return [given]
    return [Keys(given.data[at : at + _PIECE_BYTES]) for at in range(0, len(given.data), _PIECE_BYTES)]
