"""The sockets under the proxy, and HTTP/1.1 as far as it must understand it: heads, and where a body ends."""

import re
import select
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

IDLE_SECONDS = 300.0
CHUNK_BYTES = 64 * 1024

MAX_HEAD_BYTES = 64 * 1024
CHUNKED, UNTIL_CLOSED = -1, -2  # in place of a body's length
CLOSE = ("Connection", "close")

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_FIELD = re.compile(rf"({_TOKEN}):([^\0\r]*)", re.ASCII)
_REQUEST_LINE = re.compile(rf"({_TOKEN}) ([^\0- ]+) HTTP/1\.([01])", re.ASCII)
_STATUS_LINE = re.compile(r"HTTP/1\.[01] ([1-9]\d\d)(?: [^\0\r]*)?", re.ASCII)
_URL = re.compile(r"(?P<scheme>[a-z]+)://(?:[^/?#]*@)?(?P<authority>[^/?#]*)(?P<path>[^#]*).*", re.IGNORECASE)
_AUTHORITY = re.compile(
    r"(?:\[(?P<address>[^\]]*:[^\]]*)\]|(?P<name>[^:]+))(?::(?P<port>\d{0,5}))?", re.ASCII
)
_CHUNK_LINE = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*)?\r?\n")
_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
_FOR_ONE_HOP = frozenset(
    "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te upgrade".split()
)


class Stream:
    """A socket, with what was read from it and is not used yet."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.unread = b""
        connection.settimeout(IDLE_SECONDS)
        with suppress(OSError):  # a head and its body are written apart, and should not wait for each other
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self, most: int = CHUNK_BYTES) -> bytes:
        data = self.unread or self.socket.recv(CHUNK_BYTES)
        self.unread = data[most:]
        return data[:most]

    def read_line(self, most: int) -> bytes:
        """It lacks its line feed if the stream ended or `most` was reached."""
        line = bytearray()
        while len(line) < most and not line.endswith(b"\n") and (data := self.read(most - len(line))):
            start, end, rest = data.partition(b"\n")
            line += start + end
            self.unread = rest + self.unread
        return bytes(line)

    def write(self, data: bytes) -> None:
        self.socket.sendall(data)


class Sockets:
    """Those in use. Shutting one down wakes the thread that waits on it, which then closes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: set[socket.socket] = set()
        self.ended = False

    def add(self, connection: socket.socket) -> socket.socket:
        with self._lock:
            self._open.add(connection)
            if self.ended:
                _shut(connection, socket.SHUT_RDWR)
        return connection

    def close(self, connection: socket.socket) -> None:
        with self._lock:
            self._open.discard(connection)
            connection.close()

    def end(self) -> None:
        with self._lock:
            self.ended = True
            for connection in self._open:
                _shut(connection, socket.SHUT_RDWR)


def join(client: Stream, server: Stream, on_outgoing: Callable[[bytes], None]) -> None:
    """Carries bytes each way until both ways have ended, or nothing has moved for too long."""
    flows = [_Flow(client, server, on_outgoing), _Flow(server, client, lambda _: None)]
    while flows := [flow for flow in flows if not flow.ended]:
        moved = [flow.step() for flow in flows]
        if not any(moved) and not _wait(flows):
            return


class _Flow:
    def __init__(self, source: Stream, sink: Stream, on_data: Callable[[bytes], None]) -> None:
        self._source, self._sink, self._on_data = source, sink.socket, on_data
        self._carrying = b""
        self.ended = False
        source.socket.setblocking(False)

    @property
    def awaited(self) -> tuple[socket.socket, int]:
        return (self._sink, select.POLLOUT) if self._carrying else (self._source.socket, select.POLLIN)

    def step(self) -> bool:
        """Whether anything happened."""
        try:
            if self._carrying:
                self._carrying = self._carrying[self._sink.send(self._carrying) :]
            else:
                self._carrying = self._source.read()
                self._on_data(self._carrying)
                self.ended = not self._carrying
        except BlockingIOError:
            return False
        except OSError:
            self.ended = True
        if self.ended:
            _shut(self._sink, socket.SHUT_WR)
        return True


def _wait(flows: list[_Flow]) -> bool:
    wanted: dict[socket.socket, int] = {}
    for connection, event in (flow.awaited for flow in flows):
        wanted[connection] = wanted.get(connection, 0) | event
    poll = select.poll()
    for connection, events in wanted.items():
        poll.register(connection, events)
    return bool(poll.poll(IDLE_SECONDS * 1000))


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, how)  # a TLS socket's own method would also stop decrypting


class Malformed(Exception):
    """The message says what is wrong with it."""


class Head(NamedTuple):
    line: str
    fields: tuple[tuple[str, str], ...] = ()

    def __bytes__(self) -> bytes:
        lines = (self.line, *(f"{name}: {value}" for name, value in self.fields), "", "")
        return "\r\n".join(lines).encode("latin-1")

    def values(self, name: str) -> list[str]:
        listed = (value.lower().split(",") for field, value in self.fields if field.lower() == name)
        return [value.strip() for values in listed for value in values]

    def passed_on(self, *also_without: str) -> tuple[tuple[str, str], ...]:
        """Without the framing too, which is written anew so that the next reader cannot see it otherwise."""
        dropped = {*_FOR_ONE_HOP, *self.values("connection"), "content-length", "transfer-encoding"}
        return tuple(field for field in self.fields if field[0].lower() not in dropped.union(also_without))

    def body_length(self) -> int | None:
        """None if the head does not say."""
        codings, lengths = self.values("transfer-encoding"), set(self.values("content-length"))
        if codings == ["chunked"] and not lengths:
            return CHUNKED
        if codings or len(lengths) > 1 or not all(re.fullmatch(r"[0-9]{1,18}", text) for text in lengths):
            raise Malformed("the length of its body is unclear")
        return int(lengths.pop()) if lengths else None

    def status(self) -> int:
        if not (found := _STATUS_LINE.fullmatch(self.line)):
            raise Malformed("it is not HTTP/1")
        return int(found[1])


class Request(NamedTuple):
    head: Head
    method: str
    scheme: str | None  # None for CONNECT
    host: str  # as it was written
    port: int
    path: str
    modern: bool  # HTTP/1.1, and not 1.0

    @property
    def summary(self) -> str | None:
        return f"{self.method} {self.path}" if self.scheme else None

    @property
    def keeps_alive(self) -> bool:
        return self.modern and "close" not in self.head.values("connection") + self.head.values(
            "proxy-connection"
        )


def read_head(stream: Stream) -> Head | None:
    """None if the stream ends before one begins."""
    lines: list[str] = []
    room = MAX_HEAD_BYTES
    while (line := stream.read_line(room)).endswith(b"\n"):
        room -= len(line)
        if text := line.decode("latin-1").removesuffix("\n").removesuffix("\r"):
            lines.append(text)
        elif lines:
            return Head(lines[0], tuple(map(_field, lines[1:])))
    if len(line) == room:
        raise Malformed(f"its head is longer than {MAX_HEAD_BYTES // 1024} KiB")
    if lines or line:
        raise Malformed("its head is cut off")
    return None


def _field(line: str) -> tuple[str, str]:
    if not (found := _FIELD.fullmatch(line)):
        raise Malformed("a line of its head is not a field")
    return found[1], found[2].strip(" \t")


def parse_request(head: Head) -> Request:
    if not (line := _REQUEST_LINE.fullmatch(head.line)):
        raise Malformed("it is not HTTP/1")
    method, target, minor = line.groups()
    if method == "CONNECT":
        scheme, authority, path = None, target, ""
    elif url := _URL.fullmatch(target):
        scheme, authority, path = url["scheme"].lower(), url["authority"], "/" + url["path"].removeprefix("/")
    else:
        raise Malformed("it names no host, as a request to a proxy must")
    found = _AUTHORITY.fullmatch(authority)
    port = int(found["port"] or _DEFAULT_PORTS.get(scheme or "", 0)) if found else 0
    if not found or not 0 < port < 65536:
        raise Malformed("it names no host and port")
    return Request(head, method, scheme, found["address"] or found["name"], port, path, minor == "1")


def reply(status: int, words: str, *fields: tuple[str, str]) -> bytes:
    """Ours, with the words in the status line too: of a failed CONNECT, programs show no more than that."""
    words = f"ShellGuard: {words}".encode("ascii", "replace").decode()
    body = f"{words}\n".encode()
    fields += (("Content-Type", "text/plain"), *framing(len(body)))
    return bytes(Head(f"HTTP/1.1 {status} {words}", fields)) + body


def framing(length: int | None) -> tuple[tuple[str, str], ...]:
    if length in (None, UNTIL_CLOSED):
        return ()
    return (("Transfer-Encoding", "chunked"),) if length == CHUNKED else (("Content-Length", str(length)),)


def framed(pieces: Iterable[bytes], length: int | None) -> Iterator[bytes]:
    if length != CHUNKED:
        yield from pieces
        return
    for piece in pieces:
        yield b"%x\r\n%b\r\n" % (len(piece), piece)
    yield b"0\r\n\r\n"


def read_body(stream: Stream, length: int | None) -> Iterator[bytes]:
    """Its content, in pieces that are never empty. Trailers are dropped."""
    if length == UNTIL_CLOSED:
        yield from iter(stream.read, b"")
    elif length == CHUNKED:
        yield from _read_chunks(stream)
    else:
        yield from _read_exactly(stream, length or 0)


def _read_exactly(stream: Stream, length: int) -> Iterator[bytes]:
    while length:
        if not (piece := stream.read(min(length, CHUNK_BYTES))):
            raise ConnectionError("the body is cut off")
        length -= len(piece)
        yield piece


def _read_chunks(stream: Stream) -> Iterator[bytes]:
    while line := _CHUNK_LINE.fullmatch(_line_of_body(stream)):
        if not (length := int(line[1], 16)):
            while _line_of_body(stream).strip():
                pass
            return
        yield from _read_exactly(stream, length)
        if _line_of_body(stream).strip():
            break
    raise Malformed("its chunks are broken")


def _line_of_body(stream: Stream) -> bytes:
    if not (line := stream.read_line(MAX_HEAD_BYTES)):
        raise ConnectionError("the body is cut off")
    return line
