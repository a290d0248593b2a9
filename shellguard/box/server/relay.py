"""A client's project on its way to the server's runner. One piece at a time is held, and none is stored."""

import asyncio
from collections.abc import Iterator
from http import HTTPStatus
from queue import SimpleQueue

from shellguard.box.runner import RunnerError
from shellguard.box.server.limits import Refusal, TooManyRequests
from shellguard.supervisor.protocol import MAX_ARCHIVE_BYTES, MIB

SECONDS_TO_MAKE_ROOM = 10
_SECONDS_BETWEEN_LOOKS = 0.005


class Relay:
    """A `ProjectSource`. It belongs to the event loop, but for `archive`."""

    top = None  # so that no folder of the server's is ever a client's project

    def __init__(self) -> None:
        self._pieces: SimpleQueue[bytes | None] = SimpleQueue()  # None if the run ends before the archive
        self._last_sequence = self._size = 0
        self._has_ended = False

    def archive(self, *, whole: bool) -> Iterator[bytes]:
        while piece := self._pieces.get():
            yield piece
        if piece is None:
            raise RunnerError("the project did not arrive")

    async def put(self, sequence: int, piece: bytes) -> None:
        """Returns once the runner has room for it. A number that has been seen is passed over."""
        try:
            async with asyncio.timeout(SECONDS_TO_MAKE_ROOM):
                while not (self._pieces.empty() or self._has_ended):
                    await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        except TimeoutError:
            raise TooManyRequests("the box has not taken the last piece yet", 1) from None
        if sequence <= self._last_sequence:
            return
        if self._has_ended or sequence != self._last_sequence + 1:
            raise Refusal(HTTPStatus.CONFLICT, f"the run does not wait for piece {sequence} of a project")
        if self._size + len(piece) > MAX_ARCHIVE_BYTES:
            raise Refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"a run takes {MAX_ARCHIVE_BYTES // MIB} MiB of a project",
            )
        self._last_sequence, self._size, self._has_ended = sequence, self._size + len(piece), not piece
        self._pieces.put(piece)

    def close(self) -> None:
        self._has_ended = True
        self._pieces.put(None)
