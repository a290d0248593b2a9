"""The server as a process: what it does each moment, and how it ends."""

import math
import signal
import socket
import time
from types import FrameType

import uvicorn

from shellguard.box.server.app import UNREAD_SECONDS, create_app
from shellguard.box.server.listener import Certificate, Listener
from shellguard.box.server.log import say
from shellguard.box.server.service import Service

_SECONDS_TO_DESTROY_BOXES = 12
_SECONDS_TO_SAY_GOODBYE = 5
_TICKS_A_SECOND = 10


class Server(uvicorn.Server):
    def __init__(self, service: Service, listener: Listener, tls: Certificate | None, grace: int) -> None:
        super().__init__(
            uvicorn.Config(
                create_app(service, listener),
                loop="asyncio",  # the others do not call the listener's `accept`
                http="h11",  # which bounds a request's head
                ws="none",
                backlog=128,  # accepted at one go, so well below the number that may be idle
                lifespan="off",
                log_level="error",  # below that, any stranger can fill the log
                server_header=False,
                proxy_headers=False,  # whoever comes through a tunnel could claim any address
                ssl_certfile=tls.chain if tls else None,
                ssl_keyfile=tls.key if tls else None,
                timeout_keep_alive=UNREAD_SECONDS,  # the listener ends idle connections
                timeout_graceful_shutdown=_SECONDS_TO_SAY_GOODBYE,
            )
        )
        self._service = service
        self._listener = listener
        self._tls = tls
        self._grace = grace
        self._end_runs_at = math.inf
        self._interrupted = False

    def serve_until_stopped(self) -> None:
        self.run([self._listener])
        if self._interrupted:
            raise KeyboardInterrupt

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host, port = self._listener.getsockname()[:2]
        say(f"listening on http{'s' if self._tls else ''}://{f'[{host}]' if ':' in host else host}:{port}")

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """The first SIGTERM gives runs their grace. Ctrl-C, or a second one, does not."""
        self._interrupted |= sig == signal.SIGINT
        graceful = sig == signal.SIGTERM and self._end_runs_at == math.inf
        self._end_runs_at = min(self._end_runs_at, time.monotonic() + (self._grace if graceful else 0))

    async def on_tick(self, counter: int) -> bool:
        """Whether to exit."""
        self._listener.drop_overdue()
        self._service.end_revoked_runs()
        if self._tls and self.config.ssl and counter % _TICKS_A_SECOND == 0:
            self._tls.renew(self.config.ssl)
        return await super().on_tick(counter) or (self._end_runs_at < math.inf and self._drained())

    def _drained(self) -> bool:
        service = self._service
        overdue = time.monotonic() - self._end_runs_at
        if not service.draining:
            service.drain()
            if service.run_count and overdue < 0:
                say(f"shutting down: no new runs, and {self._grace} s for those under way")
        if overdue >= 0:
            service.end_all_runs()
        if overdue > _SECONDS_TO_DESTROY_BOXES and service.run_count:
            say("leaving boxes that are slow to go to their own time limit, or to the next start")
            return True
        # The grace is also for a run that has ended, and whose client is still reading.
        return not service.run_count and (overdue >= 0 or not service.memory.held.total())
