"""One connection from the box to its proxy. Each request on it is judged and logged by itself."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..protocol import MIB, Connection
from . import http
from .access import Refused, Target, canonical
from .dialer import ENDED_FIRST, Dialer, Outbound, Unreachable, in_words, upstream_refusal
from .http import CHUNKED, CLOSE, UNTIL_CLOSED, Head, Malformed, Request, Sockets, Stream, reply
from .log import Log, Tap

_WITHHELD = "this came through an upstream proxy, and its text is withheld"

MOST_UNWANTED_BYTES = 16 * MIB  # of a refused request, which is read to see what would have left
_LINGER_SECONDS = 2.0
_NOT_IN_THE_BOX = "nothing in the box listens there, and the runner does not allow its own loopback address"


def _pass_request(target: Target, request: Request, body: Iterable[bytes], line: Outbound) -> bool:
    """Whether the server took all of it. One that did not may have answered all the same."""
    for data in _rewritten_request(target, request, body, line):
        try:
            line.stream.write(data)
        except OSError:
            return False
    return True


def _rewritten_request(
    target: Target, request: Request, body: Iterable[bytes], line: Outbound
) -> Iterator[bytes]:
    length = request.head.body_length()
    authority = str(target).removesuffix(":80")  # what was judged, whatever the box's own Host field says
    resource = f"http://{authority}{request.path}" if line.upstream else request.path
    fields = (
        ("Host", authority),
        *request.head.passed_on("host", "expect"),
        *http.framing(length),
        *(line.upstream.credentials if line.upstream else ()),
        CLOSE,
    )
    yield bytes(Head(f"{request.method} {resource} HTTP/1.1", fields))
    yield from http.framed(body, length)


def _pass_answer(request: Request, line: Outbound, client: Stream, goes_on: bool) -> bool:
    """Whether another request may follow. Raises `Unreachable` if there is no answer to pass."""
    try:
        head = _final_head(line.stream)
        status, length = head.status(), head.body_length()
    except (OSError, Malformed) as error:
        raise Unreachable(f"no usable answer came: {in_words(error)}") from None
    if line.upstream and status == 407:
        raise Unreachable(upstream_refusal(status))
    if line.upstream and line.upstream.credentials and status >= 400:
        # A proxy's error page can quote the request, password and all.
        challenges = (field for field in head.fields if field[0].lower() == "www-authenticate")
        client.write(reply(status, _WITHHELD, *challenges, CLOSE))
        return False
    if request.method == "HEAD" or status in (204, 304):
        client.write(_answer_head(head, length, goes_on))
        return goes_on
    theirs = UNTIL_CLOSED if length is None else length
    ours = theirs if theirs >= 0 else CHUNKED if request.modern else UNTIL_CLOSED
    client.write(_answer_head(head, ours, goes_on))
    try:
        for data in http.framed(http.read_body(line.stream, theirs), ours):
            client.write(data)
    except Malformed:
        return False  # breaking off is how the box learns of it
    return goes_on


def _final_head(server: Stream) -> Head:
    while head := http.read_head(server):
        if head.status() >= 200:
            return head
    raise Malformed("the server hung up")


def _answer_head(head: Head, length: int | None, goes_on: bool) -> bytes:
    fields = (*head.passed_on(), *http.framing(length), *([] if goes_on else [CLOSE]))
    return bytes(Head("HTTP/1.1 " + head.line.partition(" ")[2], fields))


class _NotListening(Refused):
    """On the box's own loopback."""


class ProxyConnection:
    def __init__(self, connection: socket.socket, dialer: Dialer, sockets: Sockets, log: Log) -> None:
        self._client = Stream(connection)
        self._dialer = dialer
        self._sockets = sockets
        self._log = log

    def serve(self) -> None:
        with suppress(OSError):  # one side hung up, or fell silent
            try:
                while (head := http.read_head(self._client)) and self._answer(http.parse_request(head)):
                    pass
            except Malformed as error:
                self._log.gap("the proxy got a request that it could not read, and refused it")
                self._tell(reply(400, f"the request was refused, because {error}", CLOSE))
            self._linger(_unseen)

    def carry_to(self, target: Target) -> None:
        """For a connection that was made straight to `target`, in whatever protocol."""
        tap = self._log.tap(target.host)
        try:
            line = self._dial(target, None)
        except (Refused, Unreachable) as error:
            self._tell(_refusal(str(target), error, CLOSE))
            with suppress(OSError):
                self._linger(tap)
            return
        try:
            http.join(self._client, line.stream, tap)
        finally:
            self._sockets.close(line.stream.socket)

    def _answer(self, request: Request) -> bool:
        """Whether another request may follow."""
        target = Target(canonical(request.host) or request.host, request.port)
        in_box = self._dialer.is_in_box(target) and request.scheme in (None, "http")
        tap = self._log.tap(target.host)
        try:
            line = self._dial_box(target, request) if in_box else self._dial(target, request)
        except (Refused, Unreachable) as error:
            return self._refuse(target, request, error, tap)
        tap = _unseen if in_box else tap
        try:
            tap(bytes(request.head))
            if request.scheme:
                return self._forward(target, request, line, tap)
            self._tell(b"HTTP/1.1 200 Connection established\r\n\r\n")
            http.join(self._client, line.stream, tap)
            return False
        finally:
            self._sockets.close(line.stream.socket)

    def _dial(self, target: Target, request: Request | None) -> Outbound:
        """Logs it, whatever comes of it."""
        event = Connection(*target, True, None, request.summary if request else None)
        self._log.withdraw(target.host, None)  # its look-up
        with self._log.underway(event._replace(reason=ENDED_FIRST)):
            try:
                if request:
                    _check_form(request)
                line = self._dialer.dial(target, tunnel=not event.request)
            except (Refused, Unreachable) as error:
                self._log.record(event._replace(allowed=isinstance(error, Unreachable), reason=str(error)))
                raise
            self._log.record(event)
        return line

    def _dial_box(self, target: Target, request: Request) -> Outbound:
        try:
            line = self._dialer.dial_box(target)
        except Unreachable:
            # Held back, since a script that waits for its own server to start asks too early.
            self._log.hold(Connection(*target, False, _NOT_IN_THE_BOX, request.summary))
            raise _NotListening(_NOT_IN_THE_BOX) from None
        self._log.withdraw(*target)
        return line

    def _refuse(self, target: Target, request: Request, error: Exception, tap: Tap) -> bool:
        tap(bytes(request.head))
        room = MOST_UNWANTED_BYTES
        for piece in self._body(request, tap):
            if (room := room - len(piece)) < 0:
                break
        # An answer that breaks off makes curl fail, as `until curl localhost:8000` needs it to.
        broken = isinstance(error, _NotListening)
        last = broken or room < 0 or request.method in ("CONNECT", "HEAD") or not request.keeps_alive
        # Only a checked name is quoted: the answer may be piped to a shell.
        name = str(target) if canonical(request.host) else "the request"
        answer = _refusal(name, error, *([CLOSE] if last else []))
        self._tell(answer[:-1] if broken else answer)
        return not last

    def _forward(self, target: Target, request: Request, line: Outbound, tap: Tap) -> bool:
        goes_on = _pass_request(target, request, self._body(request, tap), line) and request.keeps_alive
        try:
            return _pass_answer(request, line, self._client, goes_on)
        except Unreachable as error:
            if not self._sockets.ended and tap is not _unseen:
                self._log.record(Connection(*target, True, str(error), request.summary))
            self._tell(_refusal(str(target), error, CLOSE))
            return False

    def _body(self, request: Request, tap: Tap) -> Iterator[bytes]:
        length = request.head.body_length() if request.scheme else None
        if length and request.modern and "100-continue" in request.head.values("expect"):
            self._tell(b"HTTP/1.1 100 Continue\r\n\r\n")
        for piece in http.read_body(self._client, length):
            tap(piece)
            yield piece

    def _tell(self, data: bytes) -> None:
        """The box need not be listening: what else it has sent is still to be read and logged."""
        with suppress(OSError):
            self._client.write(data)

    def _linger(self, tap: Tap) -> None:
        """Closing with bytes unread would reset the connection, and could lose our last words."""
        with suppress(OSError):
            self._client.socket.shutdown(socket.SHUT_WR)
        self._client.socket.settimeout(_LINGER_SECONDS)
        room = MOST_UNWANTED_BYTES
        while room > 0 and (data := self._client.read()):
            tap(data)
            room -= len(data)


def _unseen(data: bytes) -> None:
    """The tap for what goes to no other machine."""


def _refusal(name: str, error: Exception, *fields: tuple[str, str]) -> bytes:
    status, outcome = (403, "refused") if isinstance(error, Refused) else (502, "not reached")
    return reply(status, f"{name} was {outcome}, because {error}", *fields)


def _check_form(request: Request) -> None:
    if not canonical(request.host):
        raise Refused("its host is neither a name nor an address")
    if request.scheme not in (None, "http"):
        raise Refused("only http is forwarded, and all else must use CONNECT")
    if request.method.upper() == "TRACE":  # an upstream proxy would echo its password
        raise Refused("TRACE is not forwarded")
