"""The server as a process: its socket, and how it ends."""

import socket
import threading
from types import FrameType

import uvicorn

from shellguard.errors import ShellGuardError
from shellguard.runners import Runner
from shellguard.server.app import create_app

_SECONDS_TO_SAY_GOODBYE = 5


class Server(uvicorn.Server):
    def __init__(self, runner: Runner, token: str, max_runs: int) -> None:
        self._closing = threading.Event()
        app = create_app(runner, token, max_runs, self._closing)
        super().__init__(
            uvicorn.Config(
                app,
                log_level="warning",
                lifespan="off",
                server_header=False,
                timeout_graceful_shutdown=_SECONDS_TO_SAY_GOODBYE,
            )
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._closing.set()
        super().handle_exit(sig, frame)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ShellGuardError(f"cannot listen on {host}:{port}: {cause}. Try another --listen.") from None
    # Each connection inherits this. Without it a line of output can wait 40 ms for the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
