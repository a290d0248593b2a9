"""How a request gets to a server. Every failure is an `OSError`, with the system's own at its root.

Loading requests takes longer than building a box, so it is kept for a proxy or an unusual host name.
"""

import io
import os
import re
import select
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import quote, urlsplit

CHUNK_BYTES = 64 * 1024
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_PLAIN_HOST = re.compile(r"(?:[a-z0-9_.-]*[a-z0-9]|\[[0-9a-f:.]+\])(?::[0-9]*)?")


class ConnectTimeout(OSError):
    pass


class ProxyFailed(OSError):
    pass


class Patience(NamedTuple):
    """In seconds."""

    connecting: float
    silence: float  # for each block, and not for a whole upload or answer


class Answer(NamedTuple):
    status: int
    header: Callable[[str], str | None]
    chunks: Iterator[bytes]  # each as soon as it has come


class Transport(Protocol):
    def post(self, route: str, body: io.BytesIO, headers: dict[str, str]) -> Answer:
        """Sends once, and follows no redirect. The last answer cannot be read afterwards."""

    def close(self) -> None:
        """The next request makes a new connection."""


def is_plainly_reached(url: str) -> bool:
    """http.client fails TLS for a name that ends in a dot, and spells `ß` as another host's `ss`."""
    host = urlsplit(url).netloc.lower()
    return bool(_PLAIN_HOST.fullmatch(host)) and not _may_have_a_proxy()


def _may_have_a_proxy() -> bool:
    """macOS can name one in the system's settings."""
    named = any(value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES)
    return named or sys.platform == "darwin"


def authorities(ca_file: Path | None) -> str:
    """The file or folder of those whose certificates are trusted."""
    if named := ca_file or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE"):
        return str(named)
    import certifi

    return certifi.where()


class Direct:
    def __init__(self, url: str, ca_file: Path | None, patience: Patience) -> None:
        self._url, self._ca_file, self._patience = urlsplit(url), ca_file, patience
        self._connection: HTTPConnection | None = None
        self._response: HTTPResponse | None = None

    def post(self, route: str, body: io.BytesIO, headers: dict[str, str]) -> Answer:
        path = quote(self._url.path.rstrip("/"), safe="%/:!$&'()*+,;=") + route
        with _as_os_errors():
            if not self._can_be_reused():
                self.close()
            connection = self._connection = self._connection or self._connect()
            # A server may refuse a long job without reading it all, and its answer says why.
            with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                connection.request(
                    "POST", path, body, headers | {"Content-Length": str(len(body.getvalue()))}
                )
            response = self._response = connection.getresponse()
        return Answer(response.status, response.getheader, _chunks(response))

    def close(self) -> None:
        if self._response:
            self._response.close()
        if self._connection:
            self._connection.close()
        self._response = self._connection = None

    def _can_be_reused(self) -> bool:
        if not (self._connection and self._connection.sock and self._response and self._response.isclosed()):
            return False
        idle = select.poll()
        idle.register(self._connection.sock, select.POLLIN)
        return not idle.poll(0)  # or the server has hung up

    def _connect(self) -> HTTPConnection:
        host, port, seconds = self._url.hostname or "", self._url.port, self._patience.connecting
        connection = (
            HTTPSConnection(host, port or 443, timeout=seconds, context=self._tls(), blocksize=CHUNK_BYTES)
            if self._url.scheme == "https"
            else HTTPConnection(host, port or 80, timeout=seconds, blocksize=CHUNK_BYTES)
        )
        try:
            connection.connect()
        except TimeoutError as error:
            raise ConnectTimeout from error
        connection.sock.settimeout(self._patience.silence)
        return connection

    def _tls(self) -> ssl.SSLContext:
        trusted = authorities(self._ca_file)
        if not os.path.exists(trusted):
            raise OSError(f"{trusted}, which should hold the authorities to trust, does not exist")
        is_folder = os.path.isdir(trusted)
        context = ssl.create_default_context(
            cafile=None if is_folder else trusted, capath=trusted if is_folder else None
        )
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default refuses many private ones
        context.hostname_checks_common_name = False
        context.set_alpn_protocols(["http/1.1"])
        return context


def _chunks(response: HTTPResponse) -> Iterator[bytes]:
    with _as_os_errors(), response:
        while chunk := response.read1(CHUNK_BYTES):
            yield chunk


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except HTTPException as error:
        raise ConnectionError from error
