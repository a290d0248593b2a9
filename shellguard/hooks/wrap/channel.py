"""What the session and the checker say to each other.

For each paste the session sends it and its listener. The answer is `PASS`, or `ASK`. After `ASK` the session
makes room and sends `SHOW`, and the answer is what to send on: `PASS`, other bytes, or None for nothing.
"""

import marshal
import socket

from shellguard.lazy import Any

PASS, ASK, SHOW = "pass", "ask", "show"
_SIZE_BYTES = 8


class Channel:
    """Raises `EOFError` or `OSError` once the other end is gone."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end

    def send(self, message: Any) -> None:
        packed = marshal.dumps(message)
        self.socket.sendall(len(packed).to_bytes(_SIZE_BYTES) + packed)

    def receive(self) -> Any:
        return marshal.loads(self._read(int.from_bytes(self._read(_SIZE_BYTES))))

    def _read(self, size: int) -> bytes:
        received = bytearray()
        while len(received) < size:
            if not (more := self.socket.recv(min(size - len(received), 1 << 20))):
                raise EOFError
            received += more
        return bytes(received)
