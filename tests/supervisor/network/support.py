"""A gateway in this process, and both ends of a connection through it, byte by byte."""

import socket
import socketserver
import threading
import time
from contextlib import suppress
from http.client import HTTPResponse
from types import SimpleNamespace

from shellguard.supervisor.network.gateway import Gateway
from shellguard.supervisor.protocol import Connection, NetworkPolicy, Unobserved

DEADLINE_SECONDS = 120


class Proxy:
    def __init__(self, wanted, *, pid=None, **policy):
        self.events, self.traffic, self._pid = [], [], pid
        self.gateway = Gateway(
            NetworkPolicy(**policy), wanted, self.events.append, lambda *seen: self.traffic.append(seen)
        )
        self.url = self.gateway.environment["http_proxy"]

    def __enter__(self):
        self.gateway.open(self._pid)
        return self

    def __exit__(self, *_):
        self.gateway.close()

    @property
    def connections(self):
        return [event for event in self.events if isinstance(event, Connection)]

    @property
    def gaps(self):
        return [event for event in self.events if isinstance(event, Unobserved)]

    def saw(self, value):
        """The hosts that `value` was on its way to."""
        return {host for host, data in self.traffic if value in data}

    def connect(self):
        return Client(int(self.url.rpartition(":")[2]))

    def ask(self, line, *fields, body=b""):
        with self.connect() as client:
            client.sendall(head(line, *fields) + body)
            return client.answer(line.split()[0])


class Client(socket.socket):
    def __init__(self, port):
        super().__init__()
        self.settimeout(DEADLINE_SECONDS)
        self.connect(("127.0.0.1", port))

    def answer(self, method="GET"):
        # Unbuffered, so that it takes nothing of the answer that follows.
        response = HTTPResponse(SimpleNamespace(makefile=lambda _: _Exact(self, "rb")), method=method)
        response.begin()
        response.body = b"" if (method, response.status) == ("CONNECT", 200) else response.read()
        return response


class _Exact(socket.SocketIO):
    def read(self, size=-1):
        return self.readall() if size < 0 else read_exactly(self._sock, size)

    def close(self):
        pass


class Scripted(socketserver.ThreadingTCPServer):
    """Calls `script` with each connection."""

    daemon_threads = True

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), None)
        self._script = script
        self.port = self.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, _):
        request.settimeout(DEADLINE_SECONDS)
        with suppress(OSError):
            self._script(request)


def answering(data):
    """A script that reads a head, sends `data` and hangs up."""
    return lambda connection: (read_head(connection), connection.sendall(data))


def echo(connection):
    while data := connection.recv(65536):
        connection.sendall(data)


def head(line, *fields):
    line = line if " HTTP/" in line else f"{line} HTTP/1.1"
    return "\r\n".join((line, *fields, "", "")).encode("latin-1")


def read_head(connection):
    data = b""
    while not data.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        data += byte
    return data


def read_exactly(connection, size):
    data = bytearray()
    while len(data) < size and (piece := connection.recv(size - len(data))):
        data += piece
    return bytes(data)


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def eventually(condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
