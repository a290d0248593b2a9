"""A Kubernetes API on loopback that says what a test tells it to. Nothing that it is sent is ever run."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websocket import ABNF
from websocket._abnf import frame_buffer

from shellguard.box.pipe import GREETING
from shellguard.supervisor.protocol import Ended, Output, Started, decode_job, decode_policy, encode

TOKEN = "token-of-the-stand-in"
NOW = datetime(2020, 1, 1, 12, tzinfo=UTC)  # far from this machine's clock, which must not count
STDOUT, STDERR, STATUS = 1, 2, 3
FINISHED = Ended("finished", 0, False)
_ROUTE = re.compile(r"/(?:api|apis/batch)/v1/namespaces/([^/]+)/(\w+)(?:/([^/]+))?(/exec)?")


def container(phase, **state):
    return {"phase": phase, "containerStatuses": [{"name": "box", "state": state}]}


RUNNING = container("Running", running={})


def kubeconfig(server, context="stand-in"):
    return json.dumps(
        {
            "clusters": [{"name": context, "cluster": {"server": server}}],
            "users": [{"name": context, "user": {"token": TOKEN}}],
            "contexts": [
                {"name": context, "context": {"cluster": context, "user": context, "namespace": "prod"}}
            ],
            "current-context": context,
        }
    )


def echo(session):
    """As a supervisor whose paste prints its own text."""
    session.start()
    session.say(Output(session.job.text[-100:]), FINISHED)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statuses = [RUNNING]  # of a Pod, one for each look at it; the last one stays
        self.events = []
        self.refusals = {}  # from "VERB RESOURCE" to the (status, message) of its next requests
        self.supervisor = echo
        self.objects = {"pods": {}, "jobs": {}}
        self.created = []
        self.requests = []  # (namespace, "VERB RESOURCE", target and body)
        self.sessions = []

    def left(self):
        return [*self.objects["pods"], *self.objects["jobs"]]

    def answer(self, verb, resource, name, body):
        stored = self.objects.get(resource)
        if verb == "list":
            return 200, {"kind": "List", "items": self.events if stored is None else list(stored.values())}
        if verb == "create":
            body["metadata"] |= {"uid": f"uid-{len(self.created)}", "creationTimestamp": NOW.isoformat()}
            stored[body["metadata"]["name"]] = body
            self.created.append(body)
            return 201, body
        if name not in stored:
            return 404, {"kind": "Status", "message": f'{resource} "{name}" not found'}
        if verb == "delete":
            return 200, stored.pop(name)
        return 200, stored[name] | {"status": self.statuses.pop(0) if self.statuses[1:] else self.statuses[0]}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url = urlsplit(self.path)
        namespace, resource, name, executes = _ROUTE.fullmatch(url.path).groups()
        verb = {"POST": "create", "DELETE": "delete", "GET": "get" if name else "list"}[self.command]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        action = f"{verb} {resource}{executes or ''}"
        self.server.requests.append((namespace, action, self.path + body.decode()))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self._reply(401, {"kind": "Status", "message": "Unauthorized"})
        elif refusals := self.server.refusals.get(action):
            status, message = refusals.pop(0)
            self._reply(
                status, message if isinstance(message, bytes) else {"kind": "Status", "message": message}
            )
        elif executes:
            self._execute(parse_qs(url.query)["command"])
        else:
            self._reply(*self.server.answer(verb, resource, name, body and json.loads(body)))

    do_GET = do_POST = do_DELETE = handle_any

    def _reply(self, status, answer):
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _execute(self, command):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header(
            "Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        )
        self.end_headers()
        session = Session(command, self.rfile, self.wfile)
        self.server.sessions.append(session)
        with suppress(EOFError, ConnectionError):
            self.server.supervisor(session)
        session.over.set()

    def date_time_string(self, timestamp=None):
        return format_datetime(NOW, usegmt=True)

    def log_message(self, *_):
        pass


class Session:
    """The far end of an exec."""

    def __init__(self, command, incoming, outgoing):
        self.command = command
        self.over = threading.Event()
        self._incoming, self._outgoing = incoming, outgoing
        self._frames = frame_buffer(self._read, skip_utf8_validation=True)
        self._input = bytearray()

    def start(self):
        self.write(STDOUT, b"")  # as the API does, to say that the streams stand
        self.write(STDOUT, f"{GREETING} \n".encode())
        self.line()  # the supervisor's own code
        self.policy, self.job = decode_policy(self.line()), decode_job(self.line())
        self.say(Started("bash"))

    def line(self):
        while (end := self._input.find(b"\n")) < 0:
            frame = self._frames.recv_frame()
            assert (frame.opcode, frame.data[0]) == (ABNF.OPCODE_BINARY, 0)
            self._input += frame.data[1:]
        line, self._input = self._input[: end + 1], self._input[end + 1 :]
        return bytes(line)

    def say(self, *events):
        data = b"".join(map(encode, events))
        for start in range(0, len(data), 7):  # a message need not be a line
            self.write(STDOUT, data[start : start + 7])

    def write(self, stream, data):
        frame = ABNF(fin=1, opcode=ABNF.OPCODE_BINARY, mask_value=0, data=bytes([stream]) + data)
        self._outgoing.write(frame.format())

    def _read(self, count):
        if data := self._incoming.read(count):
            return data
        raise EOFError


@contextmanager
def running_stand_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
