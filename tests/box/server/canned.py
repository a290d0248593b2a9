"""A server that says what a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n\r\n"
STARTED = {"event": "started", "shell": "bash"}
ENDED = {"event": "ended", "status": "finished", "exit_code": 0, "truncated": False}


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def stream(*events):
    return STREAM + b"".join(chunk(json.dumps(event).encode() + b"\n") for event in events)


@contextmanager
def canned(*answers, then_hang=False, tls=None):
    """A loopback server that repeats its last answer. Yields its URL and the requests that it has had."""
    requests, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            with suppress(OSError):
                self.wfile.write(answers[min(len(requests), len(answers)) - 1])
            if then_hang:
                done.wait()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            done.set()
            server.shutdown()


def refusal(status, reason, headers=""):
    return f"HTTP/1.1 {status} No\r\n{headers}\r\n{json.dumps({'error': reason})}".encode()
