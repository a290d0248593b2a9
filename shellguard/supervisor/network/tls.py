"""TLS to an upstream proxy."""

import socket
import ssl
from typing import Any


class _Socket(ssl.SSLSocket):
    """Says that it would block in the way that a plain socket does."""

    def recv(self, *arguments: Any, **options: Any) -> bytes:
        try:
            return super().recv(*arguments, **options)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise BlockingIOError from None

    def send(self, *arguments: Any, **options: Any) -> int:
        try:
            return super().send(*arguments, **options)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise BlockingIOError from None


def encrypt(host: str, authorities: str | None, connection: socket.socket) -> socket.socket:
    """A second socket on the same connection, so that shutting down the first ends the handshake."""
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default refuses many companies' own
    context.sslsocket_class = _Socket
    if authorities:
        context.load_verify_locations(cadata=authorities)
    try:
        return context.wrap_socket(connection.dup(), server_hostname=host.encode())
    except ssl.SSLCertVerificationError:
        raise OSError("its certificate is not trusted, or is for another name") from None
