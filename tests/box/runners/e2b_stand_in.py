"""A stand-in for E2B on loopback, written from the API that its SDK is generated from.

A "VM" is a podman container without a network. As at the service, a command and its input outlive the
connection that started them, and a VM ends only when it is killed or its time is up.
"""

import base64
import json
import os
import re
import secrets
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

LONGEST_LIFE = 3600  # on the free plan


class Refusal(Exception):
    """An HTTP status and the service's message."""


class Sandbox:
    def __init__(self, request, now):
        self.id, self.token = secrets.token_hex(10), secrets.token_hex(16)
        self.request = request
        self.ends = now + request.get("timeout", 300)
        self.command = self.user = self.process = None


class StandIn(ThreadingHTTPServer):
    def __init__(self, podman):
        super().__init__(("127.0.0.1", 0), Handler)
        self.podman = podman
        self.key = f"e2b_{secrets.token_hex(20)}"
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refusals = []  # for the next requests to create a VM
        self.templates = {"base"}
        self.has_our_template = True
        self.builds, self.build_error = [], None
        self.created, self.live, self.renewals = [], {}, []
        self.inputs = bytearray()
        self._skipped = 0

    @property
    def env(self):
        urls = {"E2B_API_URL": self.url, "E2B_SANDBOX_URL": self.url}
        return {**urls, "E2B_API_KEY": self.key, "NO_PROXY": "*", "no_proxy": "*"}

    def assert_sdk_stays_on_loopback(self):
        from e2b import ConnectionConfig

        config = ConnectionConfig(debug=False)
        for url in (config.api_url, config.get_sandbox_url("any", config.domain)):
            assert ip_address(urlsplit(url).hostname).is_loopback, url

    def settings(self):
        """The body of a [runners.NAME] table."""
        return 'kind = "e2b"\n'

    def leftovers(self):
        return [*self.live, *self.podman.leftovers()]

    def now(self):
        return time.monotonic() + self._skipped

    def skip(self, seconds):
        """Move the service's clock on."""
        self._skipped += seconds

    def service_actions(self):
        for sandbox in list(self.live.values()):
            if sandbox.ends < self.now():
                self.kill(sandbox)

    def kill(self, sandbox):
        if self.live.pop(sandbox.id, None) and sandbox.process:
            self.podman.remove(f"e2b-{sandbox.id}")
            sandbox.process.kill()

    def start(self, sandbox):
        program, *arguments = sandbox.command
        container = (f"--name=e2b-{sandbox.id}", f"--user={sandbox.user}", f"--entrypoint={program}")
        isolation = ("--network=none", "--pull=never", "--http-proxy=false")
        like_a_vm = ("--security-opt=unmask=ALL", "--security-opt=seccomp=unconfined")
        run = (
            "run",
            "--interactive",
            "--timeout=900",
            "--log-driver=none",
            *isolation,
            *like_a_vm,
            *container,
        )
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        sandbox.process = subprocess.Popen(
            [self.podman.program, *run, self.podman.image, *arguments], **pipes
        )

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients that are killed are the point
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def route(self):
        body = self.read_body()
        request = f"{self.command} {urlsplit(self.path).path}"
        try:
            for pattern, answer in ROUTES.items():
                if found := re.fullmatch(pattern, request):
                    if not re.search("process|health", request):
                        self.check_key()
                    return answer(self, body, *found.groups())
            raise Refusal(404, f"no route for {request}")
        except Refusal as refusal:
            status, message = refusal.args
            return self.reply(status, {"code": status, "message": message})

    do_GET = do_POST = do_DELETE = route

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def reply(self, status, fields=None):
        body = b"" if fields is None else json.dumps(fields).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        if status in (429, 503):
            self.send_header("Retry-After", 0)
        self.end_headers()
        self.wfile.write(body)

    def check_key(self):
        if (key := self.headers.get("X-API-Key")) != self.server.key:
            raise Refusal(401, f"Invalid API key {key}")

    def sandbox(self, sandbox_id):
        if sandbox := self.server.live.get(sandbox_id):
            return sandbox
        raise Refusal(404, f"sandbox {sandbox_id} doesn't exist or you don't have access to it")

    def addressed_sandbox(self):
        sandbox = self.server.live.get(self.headers.get("E2b-Sandbox-Id"))
        if not sandbox:
            raise Refusal(502, "The sandbox was not found")
        if self.headers.get("X-Access-Token") != sandbox.token:
            raise Refusal(401, "unauthorized access, please provide a valid access token")
        return sandbox

    def create(self, body):
        request, service = json.loads(body), self.server
        if service.refusals:
            raise service.refusals.pop(0)
        template = request["templateID"]
        if template not in service.templates and not (service.has_our_template and "shellguard" in template):
            raise Refusal(404, f"template '{template}' not found")
        if request.get("timeout", 0) > LONGEST_LIFE:
            raise Refusal(400, "Timeout cannot be greater than 1 hours")
        check_rules(request.get("network", {}))
        sandbox = Sandbox(request, service.now())
        service.created.append(sandbox)
        service.live[sandbox.id] = sandbox
        names = {"templateID": template, "sandboxID": sandbox.id, "clientID": "stand-in"}
        self.reply(201, {**names, "envdVersion": "0.6.4", "envdAccessToken": sandbox.token})

    def delete(self, _, sandbox_id):
        self.server.kill(self.sandbox(sandbox_id))
        self.reply(204)

    def set_timeout(self, body, sandbox_id):
        seconds = json.loads(body)["timeout"]
        self.sandbox(sandbox_id).ends = self.server.now() + seconds
        self.server.renewals.append(seconds)
        self.reply(204)

    def health(self, _):
        self.addressed_sandbox()
        self.reply(204)

    def request_build(self, body):
        name = json.loads(body)["name"]
        lists = {"names": [name], "aliases": [name], "tags": []}
        self.reply(202, {"templateID": name, "buildID": "1", "public": False, **lists})

    def start_build(self, body, template):
        self.server.builds.append(json.loads(body))
        if not self.server.build_error:
            self.server.templates.add(template)
        self.reply(202)

    def build_status(self, _, template):
        error = self.server.build_error
        status = {"status": "error", "reason": {"message": error}} if error else {"status": "ready"}
        self.reply(200, {"templateID": template, "buildID": "1", "logs": [], "logEntries": [], **status})

    def send_input(self, body):
        data = base64.b64decode(json.loads(body)["input"]["stdin"])
        self.server.inputs += data
        stdin = self.addressed_sandbox().process.stdin
        try:
            stdin.write(data)
            stdin.flush()
        except BrokenPipeError:
            raise Refusal(404, "process with pid 2 not found") from None
        self.reply(200, {})

    def start(self, body):
        """A Connect stream: each message has a byte of flags and four of length before it."""
        sandbox, request = self.addressed_sandbox(), json.loads(body[5:])
        assert request["stdin"] and not request["process"].get("envs")
        sandbox.command = [request["process"]["cmd"], *request["process"]["args"]]
        sandbox.user = base64.b64decode(self.headers["Authorization"].split()[1]).decode().rstrip(":")
        self.server.start(sandbox)
        self.send_response(200)
        self.send_header("Content-Type", "application/connect+json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.writing = threading.Lock()
        self.stream({"event": {"start": {"pid": 2}}})
        errors = threading.Thread(target=self.relay, args=[sandbox.process, "stderr"], daemon=True)
        errors.start()
        self.relay(sandbox.process, "stdout")
        errors.join()
        status = sandbox.process.wait()
        if sandbox.id not in self.server.live:  # a VM that is gone says no goodbye
            self.close_connection = True
            return
        self.stream(
            {"event": {"end": {"exitCode": status, "exited": True, "status": f"exit status {status}"}}}
        )
        self.stream({}, flags=2)
        self.wfile.write(b"0\r\n\r\n")

    def relay(self, process, name):
        while data := os.read(getattr(process, name).fileno(), 32 * 1024):
            self.stream({"event": {"data": {name: base64.b64encode(data).decode()}}})

    def stream(self, message, flags=0):
        body = json.dumps(message).encode()
        with self.writing, suppress(OSError):
            self.wfile.write(b"%x\r\n%b%b\r\n" % (len(body) + 5, struct.pack(">BI", flags, len(body)), body))


ROUTES = {
    "POST /v2/sandboxes": Handler.create,
    r"DELETE /sandboxes/(\w+)": Handler.delete,
    r"POST /sandboxes/(\w+)/timeout": Handler.set_timeout,
    "POST /v3/templates": Handler.request_build,
    r"POST /v2/templates/([\w-]+)/builds/1": Handler.start_build,
    r"GET /templates/([\w-]+)/builds/1/status": Handler.build_status,
    "GET /health": Handler.health,
    "POST /process.Process/Start": Handler.start,
    "POST /process.Process/SendInput": Handler.send_input,
}


def check_rules(network):
    denied = network.get("denyOut", [])
    for entry in denied:
        if not is_range(entry) or (ip_network(entry)[0].is_unspecified and entry != "0.0.0.0/0"):
            raise Refusal(400, f"invalid denied CIDR {entry}")
    if not all(map(is_range, network.get("allowOut", []))) and "0.0.0.0/0" not in denied:
        raise Refusal(400, "allowing a domain needs ALL_TRAFFIC in denyOut")


def is_range(entry):
    try:
        return bool(ip_network(entry))
    except ValueError:
        return False


@contextmanager
def running_stand_in(podman):
    with StandIn(podman) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield stand_in
        finally:
            stand_in.shutdown()
            for sandbox in list(stand_in.live.values()):
                stand_in.kill(sandbox)
