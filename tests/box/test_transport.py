"""A server is treated alike whether or not the machine has a proxy."""

import io
import os
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shellguard.box import client
from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.box.transport import Direct, Patience
from shellguard.box.transport_proxied import Proxied
from shellguard.supervisor.protocol import Job
from tests.box.server.canned import ENDED, STARTED, canned, stream
from tests.box.support import DEADLINE_SECONDS, eventually
from tests.box.test_client import FAULTS
from tests.support.sites import Authority, Site

PATIENCE = Patience(DEADLINE_SECONDS, DEADLINE_SECONDS)
CLOSED_PORT = "http://127.0.0.1:9"
BOTH = pytest.mark.parametrize("kind", [Direct, Proxied])


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, home):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SHELLGUARD_TOKEN", "the-token")


@pytest.fixture
def as_if_far_away(monkeypatch):
    endpoint = client.Endpoint
    monkeypatch.setattr(client, "Endpoint", lambda *fields, direct: endpoint(*fields, direct=False))


def run(url):
    return list(choose_runner(url).run(Job("true")))


def post(transport):
    answer = transport.post("/route", io.BytesIO(b"job"), {})
    return answer.status, b"".join(answer.chunks)


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_a_proxy_gets_the_job_with_our_token(as_if_far_away, monkeypatch, home, variable):
    (home / ".netrc").write_text("default login me password mine\n")
    with canned(stream(ENDED)) as (proxy, requests):
        monkeypatch.setenv(variable, proxy)
        assert run(CLOSED_PORT)[-1].status == "finished"
    assert [headers["Authorization"] for headers, _ in requests] == ["Bearer the-token"]


def test_no_proxy_is_obeyed(as_if_far_away, monkeypatch):
    monkeypatch.setenv("http_proxy", CLOSED_PORT)
    with canned(stream(ENDED)) as (url, _):
        with pytest.raises(RunnerError, match="through the proxy: Connection refused"):
            run(url)
        monkeypatch.setenv("no_proxy", "127.0.0.0/8")
        assert run(url)[-1].status == "finished"


@pytest.mark.parametrize("fault", sorted(FAULTS.keys() - {"own failure"}))
def test_a_fault_behind_a_proxy_is_named_and_never_retried(as_if_far_away, monkeypatch, fault):
    answer, cause = FAULTS[fault]
    with canned(answer) as (proxy, requests), pytest.raises(RunnerError) as raised:
        monkeypatch.setenv("http_proxy", proxy)
        run(CLOSED_PORT)
    assert cause in str(raised.value)
    assert len(requests) == 1


def test_silence_behind_a_proxy(as_if_far_away, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.2)
    with canned(stream(STARTED), then_hang=True) as (proxy, _), pytest.raises(RunnerError, match="nothing"):
        monkeypatch.setenv("http_proxy", proxy)
        run(CLOSED_PORT)


@BOTH
def test_a_certificate_needs_a_trusted_authority_and_the_right_name(kind, tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    with canned(b"HTTP/1.1 200 OK\r\n\r\nyes", tls=authority.server_context()) as (url, requests):
        assert_unverified(kind(url, None, PATIENCE))
        assert not requests
        with closing(kind(url, authority.file, PATIENCE)) as transport:
            assert post(transport) == (200, b"yes")
        monkeypatch.setenv("CURL_CA_BUNDLE", str(authority.file))
        with closing(kind(url, None, PATIENCE)) as transport:
            assert post(transport) == (200, b"yes")
        (tmp_path / "other").mkdir()
        assert_unverified(kind(url, Authority(tmp_path / "other").file, PATIENCE))
    with canned(b"", tls=authority.server_context("DNS:other.test")) as (url, requests):
        assert_unverified(kind(url, authority.file, PATIENCE))
        assert not requests


@pytest.mark.parametrize(
    ("host", "name"),
    [("runner.test", "runner.test"), ("runner.test.", "runner.test"), ("fa\u00df.test", "xn--fa-hia.test")],
)
def test_a_host_is_known_by_its_true_name(host, name, tmp_path, monkeypatch):
    look_up, asked = socket.getaddrinfo, []

    def on_loopback(host, *rest):
        asked.append(host.rstrip("."))
        return look_up("127.0.0.1", *rest)

    authority = Authority(tmp_path)
    with canned(b"HTTP/1.1 200 OK\r\n\r\nyes", tls=authority.server_context(f"DNS:{name}")) as (url, _):
        monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
        server = client.Endpoint("far", url.replace("127.0.0.1", host), "token", authority.file, direct=False)
        with closing(server.transport()) as transport:
            assert post(transport) == (200, b"yes")
    assert asked == [name]


def assert_unverified(transport):
    with closing(transport), pytest.raises(OSError) as raised:
        post(transport)
    assert isinstance(client._root_cause(raised.value), ssl.SSLCertVerificationError)


@BOTH
def test_a_missing_bundle_is_named(kind, monkeypatch, tmp_path):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "gone.pem"))
    with pytest.raises(OSError, match=r"gone\.pem"):
        post(kind("https://127.0.0.1:9", None, PATIENCE))


@BOTH
def test_a_path_in_the_url_is_kept_and_quoted(kind):
    with Site() as site, closing(kind(f"{site.url}/a b/é%2F/", None, PATIENCE)) as transport:
        post(transport)
    assert site.paths == ["/a%20b/%C3%A9%2F/route"]


@contextmanager
def keeping_alive(requests_on_one):
    """Yields its URL, the client's port for each request, and those of the connections that it closed."""
    ports, closed = [], []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            ports.append(self.client_address[1])
            self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")
            self.close_connection = len(ports) % requests_on_one == 0

    class Server(ThreadingHTTPServer):
        def shutdown_request(self, request):
            super().shutdown_request(request)
            closed.append(ports[-1])

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", ports, closed
        server.shutdown()


@BOTH
def test_a_connection_is_used_again_until_the_server_hangs_up(kind):
    with keeping_alive(2) as (url, ports, closed), closing(kind(url, None, PATIENCE)) as transport:
        assert post(transport) == post(transport) == (204, b"")
        eventually(lambda: closed)
        assert post(transport) == (204, b"")
    assert ports[0] == ports[1] != ports[2]


def test_without_a_proxy_requests_is_not_loaded():
    code = "import sys; from shellguard.cli import main; main(); print('requests' in sys.modules)"
    with canned(stream(ENDED)) as (url, requests):
        command = [sys.executable, "-c", code, "run", "--runner", url, "true"]
        assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "False\n"
    assert requests
