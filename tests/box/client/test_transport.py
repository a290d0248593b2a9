"""How a request gets to a server: proxies, TLS and connections."""

import io
import os
import socket
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

import pytest
from urllib3.util import create_urllib3_context

from shellguard.box import client
from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.supervisor.network import http
from shellguard.supervisor.protocol import MIB, Ended, Job, encode
from tests.box.client.test_faults import FAULTS
from tests.box.server.canned import ENDED, STARTED, canned, stream
from tests.box.support import eventually
from tests.support.sites import Authority, Site

CLOSED_PORT = "http://127.0.0.1:9"
YES = b"HTTP/1.1 200 OK\r\n\r\nyes"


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


def connect(url, ca_file=None):
    return client.Transport(client.Endpoint("far", url, "token", ca_file, direct=False))


def post(transport, body=b"job"):
    with transport.post("/route", io.BytesIO(body), {}) as response:
        return response.status_code, b"".join(client.chunks(response))


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_a_proxy_gets_the_job_with_our_token(as_if_far_away, monkeypatch, home, variable):
    (home / ".netrc").write_text("default login me password mine\n")
    with canned(stream(ENDED)) as (proxy, requests):
        monkeypatch.setenv(variable, proxy)
        assert run(CLOSED_PORT)[-1].status == "finished"
    assert [headers["Authorization"] for headers, _ in requests] == ["Bearer the-token"]


def test_a_tunnel_gets_its_own_login_and_the_runner_gets_the_token(tmp_path, monkeypatch):
    asked = []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.headers)
            with socket.create_connection(("127.0.0.1", int(self.path.partition(":")[2]))) as runner:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                http.join(http.Stream(self.connection), http.Stream(runner), lambda _: None)

    authority = Authority(tmp_path)
    with (
        canned(YES, tls=authority.server_context()) as (url, requests),
        HTTPServer(("127.0.0.1", 0), Tunnel) as proxy,
        closing(connect(url, authority.file)) as transport,
    ):
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://me:p%2Fw@127.0.0.1:{proxy.server_port}")
        assert post(transport) == (200, b"yes")
    (at_proxy,), ((at_runner, _),) = asked, requests
    assert (at_proxy["Proxy-Authorization"], at_proxy["Authorization"]) == ("Basic bWU6cC93", None)
    assert (at_runner["Proxy-Authorization"], at_runner["Authorization"]) == (None, "Bearer token")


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


def test_a_certificate_needs_a_trusted_authority_and_the_right_name(tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    with canned(YES, tls=authority.server_context()) as (url, requests):
        assert_unverified(connect(url))
        assert not requests
        with closing(connect(url, authority.file)) as transport:
            assert post(transport) == (200, b"yes")
        with monkeypatch.context() as patch, closing(connect(url)) as transport:
            patch.setattr("certifi.where", lambda: str(authority.file))
            assert post(transport) == (200, b"yes")
        monkeypatch.setenv("CURL_CA_BUNDLE", str(authority.file))
        with closing(connect(url)) as transport:
            assert post(transport) == (200, b"yes")
        (tmp_path / "other").mkdir()
        assert_unverified(connect(url, Authority(tmp_path / "other").file))
    with canned(b"", tls=authority.server_context("DNS:other.test")) as (url, requests):
        assert_unverified(connect(url, authority.file))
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
    with canned(YES, tls=authority.server_context(f"DNS:{name}")) as (url, _):
        monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
        with closing(connect(url.replace("127.0.0.1", host), authority.file)) as transport:
            assert post(transport) == (200, b"yes")
    assert asked == [name]


def assert_unverified(transport):
    with closing(transport), pytest.raises(OSError) as raised:
        post(transport)
    assert isinstance(client._root_cause(raised.value), ssl.SSLCertVerificationError)


def test_a_missing_bundle_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "gone.pem"))
    with pytest.raises(OSError, match=r"gone\.pem"):
        post(connect("https://127.0.0.1:9"))


def test_a_path_in_the_url_is_kept_and_quoted():
    with Site() as site, closing(connect(f"{site.url}/a b/é%2F/")) as transport:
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


def test_a_connection_is_used_again_until_the_server_hangs_up():
    with keeping_alive(2) as (url, ports, closed), closing(connect(url)) as transport:
        assert post(transport) == post(transport) == (204, b"")
        eventually(lambda: closed)
        assert post(transport) == (204, b"")
    assert ports[0] == ports[1] != ports[2]


def test_a_private_authority_need_not_meet_the_strict_rules_of_newer_pythons(tmp_path, monkeypatch):
    def strict():
        context = create_urllib3_context()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(client, "create_urllib3_context", strict)
    authority = Authority(tmp_path)
    with (
        canned(YES, tls=authority.server_context()) as (url, _),
        closing(connect(url, authority.file)) as transport,
    ):
        assert post(transport) == (200, b"yes")
        assert not transport._tls.verify_flags & ssl.VERIFY_X509_STRICT


def test_events_come_at_once_from_a_proxy_that_sends_no_chunks():
    answer = b"HTTP/1.0 200 OK\r\nContent-Type: application/x-ndjson\r\n\r\n" + encode(
        Ended("finished", 0, False)
    )
    with canned(answer, then_hang=True) as (url, _):
        assert run(url)[-1].status == "finished"


def test_a_redirects_body_is_not_waited_for():
    answer = b"HTTP/1.1 307 Moved\r\nLocation: http://[broken\r\n\r\nmore to come"
    with canned(answer, then_hang=True) as (url, _), pytest.raises(RunnerError, match="redirects to"):
        run(url)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_refusal_is_read_from_a_server_that_hangs_up_during_the_upload(scheme, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self):
            self.wfile.write(b"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n")

    authority = Authority(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if scheme == "https":
            server.socket = authority.server_context().wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(connect(f"{scheme}://127.0.0.1:{server.server_port}", authority.file)) as transport:
            assert post(transport, bytes(32 * MIB)) == (401, b"")


def test_an_upload_may_stall_for_longer_than_a_connection_may_take(monkeypatch):
    send_all, allowed = socket.socket.sendall, {}

    def noting_the_timeout(connection, data):
        allowed[data] = connection.gettimeout()
        send_all(connection, data)

    monkeypatch.setattr(socket.socket, "sendall", noting_the_timeout)
    with canned(YES) as (url, _), closing(connect(url)) as transport:
        post(transport, b"job")
    assert allowed[b"job"] == client.SILENCE_SECONDS


def test_a_refusal_is_read_no_further_than_its_start_whatever_size_it_claims():
    head = b"HTTP/1.1 403 No\r\nTransfer-Encoding: chunked\r\n\r\n-1\r\n"
    answer = head + b'{"error": "not today"}'.ljust(MIB)
    with canned(answer, then_hang=True) as (url, _), pytest.raises(RunnerError, match="not today"):
        run(url)


@pytest.mark.parametrize(
    "proxy",
    [
        "http://me:hunter2@127.0.0.1:99999",
        "http://me:hunter2/x@127.0.0.1:9",
        "http://me:hunter2[@127.0.0.1:9",
        "http://me:hunter2\u20ac@127.0.0.1:9",
        "http://me:hunter2@",
        "ftp://me:hunter2@127.0.0.1:9",
    ],
)
def test_a_malformed_proxy_is_named_and_its_password_is_not(as_if_far_away, monkeypatch, proxy):
    monkeypatch.setenv("http_proxy", proxy)
    with pytest.raises(RunnerError, match=r"http_proxy.*Nothing was run") as raised:
        run(CLOSED_PORT)
    assert "hunter2" not in str(raised.value)
