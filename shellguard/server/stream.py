"""A run as an HTTP response. The box lives no longer than the connection."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import closing, suppress

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from shellguard.runners.base import BoxFailed, RunnerError
from shellguard.supervisor.protocol import MEDIA_TYPE, Ended, Event, Failed, encode


class RunStream(StreamingResponse):
    """A thread follows the run to its end whether or not the client keeps up.

    Events come at least once a second, and at each the thread looks whether it is still wanted.
    """

    def __init__(
        self,
        events: Generator[Event, None, None],
        server_closing: threading.Event,
        when_box_is_gone: Callable[[], None],
    ) -> None:
        # Proxies must pass each line on as it comes.
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(self._lines(), media_type=MEDIA_TYPE, headers=headers)
        self._events = events
        self._server_closing = server_closing
        self._when_box_is_gone = when_box_is_gone
        self._client_left = threading.Event()
        self._loop = asyncio.get_running_loop()
        self._unsent: asyncio.Queue[Event] = asyncio.Queue()  # bounded by the run's output limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        threading.Thread(target=self._follow, daemon=True).start()
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._client_left.set()

    async def _lines(self) -> AsyncIterator[bytes]:
        while True:
            event = await self._unsent.get()
            yield encode(event)
            if isinstance(event, Ended | Failed):
                return

    def _follow(self) -> None:
        last: Event = Failed("the server broke; its log says how")
        try:
            with closing(self._events):
                last = self._forward_all_but_last()
        except RunnerError as error:
            last = Failed(error.cause if isinstance(error, BoxFailed) else str(error))
        finally:
            # In this order, so that a client who has seen the end can start its next run at once.
            self._when_box_is_gone()
            self._forward(last)

    def _forward_all_but_last(self) -> Event:
        for event in self._events:
            if isinstance(event, Ended):
                return event
            if self._client_left.is_set() or self._server_closing.is_set():
                break
            self._forward(event)
        return Failed("the server was shut down in the middle of the run")

    def _forward(self, event: Event) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._unsent.put_nowait, event)
