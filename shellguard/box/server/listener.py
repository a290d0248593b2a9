"""The listening socket, which gives every connection a deadline, and its TLS certificate.

uvicorn waits for ever for a request's first lines, and for a client to read. Watching the sockets
themselves covers both, and the TLS handshake as well.
"""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from shellguard.box.server.log import say
from shellguard.errors import ShellGuardError
from shellguard.files import read_saved

IDLE_SECONDS = 15  # from connecting until a good token is shown
MAX_IDLE = 512

Address = tuple[str, int]


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        self.socket = peer
        self.idle_since: float | None = time.monotonic()  # None during a request with a good token
        self.allow(IDLE_SECONDS)

    def allow(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds

    @contextmanager
    def used(self) -> Iterator[None]:
        self.idle_since = None
        try:
            yield
        finally:
            self.idle_since = time.monotonic()

    def drop(self) -> None:
        """Closing it is left to the event loop, which finds it ended."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


class Listener(socket.socket):
    def __init__(self, family: socket.AddressFamily) -> None:
        super().__init__(family, socket.SOCK_STREAM)
        self._connections: dict[tuple[Address, Address], Connection] = {}

    def accept(self) -> tuple[socket.socket, Any]:
        peer, address = super().accept()
        self.drop_overdue()
        # Those who say nothing make room, so that they cannot keep out those who have a token.
        idle = {ends: other.idle_since for ends, other in self._connections.items() if other.idle_since}
        if len(idle) >= MAX_IDLE:
            self._connections.pop(min(idle, key=idle.__getitem__)).drop()
        self._connections[address[:2], peer.getsockname()[:2]] = Connection(peer)
        return peer, address

    def connection(self, client: Address, server: Address) -> Connection | None:
        return self._connections.get((client, server))

    def drop_overdue(self) -> None:
        now = time.monotonic()
        for ends, connection in list(self._connections.items()):
            if connection.socket.fileno() < 0 or now > connection.deadline:
                self._connections.pop(ends).drop()


def bind(host: str, port: int) -> Listener:
    """It takes no connection until the server starts."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = Listener(family)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise ShellGuardError(f"cannot listen on {host}:{port}: {cause}. Try another --listen.") from None
    # Each connection inherits this. Without it a line of output can wait 40 ms for the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Certificate:
    """It can be renewed while the server runs. Raises `ShellGuardError` unless the two files make a pair."""

    def __init__(self, chain: Path, key: Path | None) -> None:
        self.chain = chain
        self.key = key or chain
        self._seen = self._contents()
        self._load(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))

    def renew(self, context: ssl.SSLContext) -> None:
        try:
            contents = self._contents()
        except ShellGuardError:  # in the middle of being replaced
            return
        if contents == self._seen:
            return
        self._seen = contents
        try:
            # Tried apart first: a load that fails leaves a context with half of each pair.
            self._load(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            self._load(context)
        except ShellGuardError as error:
            say(f"keeping the certificate that is in use: {error}")
        else:
            say(f"now using the renewed certificate in {self.chain}")

    def _contents(self) -> tuple[str, str]:
        return read_saved(self.chain), read_saved(self.key)

    def _load(self, context: ssl.SSLContext) -> None:
        try:
            context.load_cert_chain(self.chain, self.key, password=self._refuse_to_ask)
        except OSError as error:
            if getattr(error, "reason", None) == "KEY_VALUES_MISMATCH":
                raise ShellGuardError(
                    f"{self.key} is not the key of the certificate in {self.chain}"
                ) from None
            raise ShellGuardError(
                f"TLS needs a certificate in {self.chain} and its key in {self.key}, both in PEM form: "
                f"{error.strerror}"
            ) from None

    def _refuse_to_ask(self) -> NoReturn:
        raise ShellGuardError(f"the key in {self.key} has a passphrase. Give --tls-key one without.")
