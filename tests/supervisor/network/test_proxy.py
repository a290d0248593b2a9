"""The proxy, over real sockets on loopback."""

import os
import random
import socket
import threading
from http.client import IncompleteRead

import pytest

from shellguard.supervisor.network import dialer, gateway, http, log
from shellguard.supervisor.protocol import Connection, Notice
from tests.supervisor.network.support import (
    Proxy,
    Scripted,
    answering,
    echo,
    eventually,
    head,
    read_all,
    read_exactly,
    read_head,
)
from tests.support.sites import Site

LARGE = random.Random(0).randbytes(6_000_000)
SECRET = bytes(range(256))


@pytest.fixture
def site(start):
    return start(Site({"/a": "first", "/large": LARGE, "/echo": lambda request: request.body}))


@pytest.fixture
def proxy(proxy_to, site):
    return proxy_to(site)


def chunks(*pieces):
    return b"".join(b"%x;note\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\nA: b\r\n\r\n"


def test_a_plain_request_is_forwarded_and_logged(proxy, site):
    assert proxy.ask(f"GET {site.url}/a?b=c").body == b"first"
    assert site.paths == ["/a?b=c"]
    assert proxy.events == [Connection("127.0.0.1", site.port, True, None, "GET /a?b=c")]


def test_the_server_is_told_the_host_that_was_judged_and_nothing_meant_for_the_proxy(proxy, site):
    fields = ("Host: other.test", "Proxy-Authorization: x", "Connection: X-Hop", "X-Hop: 1", "X-Kept: 2")
    proxy.ask(f"GET http://other.test@0x7f.1:{site.port}/a", *fields)
    assert dict(site.requests[0].headers) == {"Host": site.host, "X-Kept": "2", "Connection": "close"}


def test_each_pipelined_request_is_judged_by_itself(start, proxy_to, site):
    second, unlisted = start(Site({"/a": "second"})), start(Site({"/a": "unlisted"}))
    proxy = proxy_to(site, second)
    with proxy.connect() as client:
        client.sendall(
            head(f"GET {site.url}/a")
            + head(f"POST {unlisted.url}/a", "Content-Length: 4")
            + b"body"
            + head(f"HEAD {site.url}/large")
            + head(f"GET {second.url}/a")
        )
        client.shutdown(socket.SHUT_WR)
        answers = [client.answer(method) for method in ("GET", "POST", "HEAD", "GET")]
    assert [answer.status for answer in answers] == [200, 403, 200, 200]
    assert (answers[2].headers["Content-Length"], answers[3].body) == (str(len(LARGE)), b"second")
    assert [event.allowed for event in proxy.connections] == [True, False, True, True]
    assert not unlisted.requests


def test_a_request_hidden_in_a_body_stays_a_body(proxy, site):
    hidden = head(f"GET {site.url}/a")
    fields = (f"Content-Length: {len(hidden)}", "Connection: Content-Length")
    assert proxy.ask(f"POST {site.url}/echo", *fields, body=hidden).body == hidden
    assert site.paths == ["/echo"]


@pytest.mark.parametrize("chunked", [False, True])
def test_large_bodies_pass_both_ways(proxy, site, chunked):
    field = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(LARGE)}"
    body = chunks(LARGE[:1], LARGE[1:]) if chunked else LARGE
    assert proxy.ask(f"PUT {site.url}/echo", field, body=body).body == LARGE


def test_a_client_that_waits_for_leave_to_send_gets_it(proxy, site):
    with proxy.connect() as client:
        client.sendall(head(f"POST {site.url}/echo", "Content-Length: 2", "Expect: 100-continue"))
        assert read_head(client).startswith(b"HTTP/1.1 100 ")
        client.sendall(b"hi")
        assert client.answer().body == b"hi"


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks(b"he", b"llo"),
        b"HTTP/1.0 200 OK\r\n\r\nhello",
        b"HTTP/1.1 200\nContent-Length: 5\n\nhello and more",
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
    ],
)
def test_every_way_to_end_an_answer_is_understood(start, proxy_to, answer, version):
    server = start(Scripted(answering(answer)))
    response = proxy_to(server).ask(f"GET {server.url}/ HTTP/{version}")
    assert (response.body, response.will_close) == (b"hello", version == "1.0")


@pytest.mark.parametrize(
    "rest", [b"Content-Length: 9\r\n\r\nhalf", b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"]
)
def test_a_download_that_breaks_off_does_not_look_whole(start, proxy_to, rest):
    server = start(Scripted(answering(b"HTTP/1.1 200 OK\r\n" + rest)))
    with pytest.raises(IncompleteRead):
        proxy_to(server).ask(f"GET {server.url}/")


@pytest.mark.parametrize("answer", [b"", b"SSH-2.0\r\n\r\n"])
def test_a_server_that_gives_no_answer_is_logged_as_a_failure(start, proxy_to, answer):
    server = start(Scripted(answering(answer)))
    proxy = proxy_to(server)
    assert proxy.ask(f"GET {server.url}/").status == 502
    assert "no usable answer" in proxy.connections[-1].reason


def test_an_upload_that_breaks_off_ends_the_servers_connection(start, proxy_to):
    received = []
    server = start(Scripted(lambda connection: received.append(read_all(connection))))
    proxy = proxy_to(server)
    with proxy.connect() as client:
        client.sendall(head(f"PUT {server.url}/", "Transfer-Encoding: chunked") + b"4\r\nhalf\r\n")
    assert eventually(lambda: received)[0].endswith(b"half\r\n")
    assert not proxy.gaps


def test_a_tunnel_carries_both_ways_at_once(start, proxy_to):
    server = start(Scripted(echo))
    proxy = proxy_to(server)
    with proxy.connect() as client:
        client.sendall(head(f"CONNECT {server.host}") + b"early")
        assert client.answer("CONNECT").status == 200
        threading.Thread(target=client.sendall, args=[LARGE]).start()
        assert read_exactly(client, 5 + len(LARGE)) == b"early" + LARGE
    assert proxy.events == [Connection("127.0.0.1", server.port, True)]


def test_a_tunnel_that_the_box_half_closes_still_brings_the_answer(start, proxy_to):
    server = start(Scripted(lambda connection: connection.sendall(read_all(connection).upper())))
    with proxy_to(server).connect() as client:
        client.sendall(head(f"CONNECT {server.host}") + b"all of it")
        client.shutdown(socket.SHUT_WR)
        client.answer("CONNECT")
        assert read_all(client) == b"ALL OF IT"


def test_a_tunnel_that_the_server_half_closes_still_takes_more(start, proxy_to):
    received = []
    server = start(Scripted(lambda peer: (peer.shutdown(socket.SHUT_WR), received.append(read_all(peer)))))
    with proxy_to(server).connect() as client:
        client.sendall(head(f"CONNECT {server.host}"))
        client.answer("CONNECT")
        assert read_all(client) == b""
        client.sendall(b"late")
    assert eventually(lambda: received) == [b"late"]


@pytest.mark.parametrize("line", ["GET http://Secret.site.test:81/", "CONNECT Secret.site.test:81"])
@pytest.mark.parametrize(("wanted", "why"), [("none", "has no network"), ("a.test", "not on the list")])
def test_a_refusal_says_why_and_looks_nothing_up(start, looked_up, line, wanted, why):
    proxy = start(Proxy(wanted))
    answer = proxy.ask(line)
    (event,) = proxy.events
    assert (answer.status, event[:3]) == (403, ("secret.site.test", 81, False))
    assert why in event.reason
    assert answer.body.decode() == f"{answer.reason}\n"
    assert answer.reason == f"ShellGuard: secret.site.test:81 was refused, because {event.reason}"
    assert proxy.saw(b"Secret")
    assert not looked_up


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "a.localhost", "2130706433", "[::ffff:127.0.0.1]"]
)
def test_listing_loopback_in_a_job_does_not_open_it(start, site, host):
    proxy = start(Proxy(f"{host}:{site.port}"))
    assert "a loopback address" in proxy.ask(f"GET http://{host}:{site.port}/a").reason
    assert not site.requests


def test_a_narrowed_job_is_told_so(start, site):
    proxy = start(Proxy(site.host, reach="none", allow_hosts=(site.host,)))
    assert proxy.gateway.reach == "none"
    assert proxy.events == [
        Notice("this runner allows less network than was asked for: the box gets no network")
    ]
    assert proxy.ask(f"GET {site.url}/a").status == 403


def test_a_failure_is_not_a_refusal(start, looked_up):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        proxy = start(Proxy(f"{host},gone.test", allow_hosts=(host,)))
        assert [proxy.ask(f"CONNECT {to}").status for to in (host, "gone.test:443")] == [502, 502]
    assert [(event.allowed, event.reason) for event in proxy.events] == [
        (True, "connecting failed: connection refused"),
        (True, "no address was found for the name"),
    ]
    assert looked_up == [b"gone.test"]


def test_nothing_is_reached_if_the_runners_own_addresses_are_unknown(proxy, site, monkeypatch):
    monkeypatch.setattr(dialer, "_RTM_GETADDR", 0xFFF0)
    assert "own addresses" in proxy.ask(f"GET {site.url}/a").reason
    assert not site.requests


@pytest.mark.parametrize(
    "line", ["TRACE http://{}/", "GET https://{}/a", "GET ftp://{}/a", "GET http://$(x);y/"]
)
def test_what_cannot_be_forwarded_is_refused_and_logged(proxy, site, line):
    answer = proxy.ask(line.format(site.host))
    assert (answer.status, [event.allowed for event in proxy.events], site.requests) == (403, [False], [])
    assert not {*b"$();"} & {*answer.body}


@pytest.mark.parametrize(
    "request_",
    [
        b"\x16\x03\x01 hello\r\n\r\n",
        b"GET /a HTTP/1.1\r\nHost: SITE\r\n\r\n",
        b"CONNECT 127.0.0.1 HTTP/1.1\r\n\r\n",
        b"CONNECT 127.0.0.1:65536 HTTP/1.1\r\n\r\n",
        b"GET http://SITE/a HTTP/1.1\r\nA: b\rGET: /c\r\n\r\n",
        b"GET http://SITE/a HTTP/1.1\r\nA: b\r\n folded\r\n\r\n",
        b"GET http://SITE/a HTTP/1.1\r\nA: " + b"b" * 70_000 + b"\r\n\r\n",
        b"GET http://SITE/a HTTP/1.1\r\n" + b"A: b\r\n" * 20_000 + b"\r\n",
        b"PUT http://SITE/a HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"PUT http://SITE/a HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        b"PUT http://SITE/a HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
    ],
    ids=lambda data: repr(data[:70]),
)
def test_what_is_not_clearly_one_request_goes_nowhere_and_leaves_a_gap(proxy, site, request_):
    with proxy.connect() as client:
        client.sendall(request_.replace(b"SITE", site.host.encode()))
        assert client.answer().status == 400
    assert not site.requests
    assert [gap.partial for gap in proxy.gaps] == [True]
    assert proxy.ask(f"GET {site.url}/a").body == b"first"


@pytest.mark.parametrize("refused", [False, True])
def test_a_value_is_seen_whole_however_it_is_cut(proxy, site, refused):
    url = "http://out.test" if refused else site.url
    proxy.ask(f"POST {url}/echo", "Transfer-Encoding: chunked", body=chunks(*(bytes([b]) for b in SECRET)))
    assert proxy.saw(SECRET) == {"out.test" if refused else "127.0.0.1"}


def test_what_goes_into_a_tunnel_is_seen_and_what_comes_back_is_not(start, proxy_to):
    server = start(Scripted(lambda peer: (read_exactly(peer, len(SECRET)), peer.sendall(b"the answer"))))
    proxy = proxy_to(server)
    with proxy.connect() as client:
        client.sendall(head(f"CONNECT {server.host}") + SECRET[:255])
        client.answer("CONNECT")
        client.sendall(SECRET[255:])
        assert read_all(client) == b"the answer"
    assert (proxy.saw(SECRET), proxy.saw(b"the answer")) == ({"127.0.0.1"}, set())


def test_repeats_are_folded_but_not_an_upload_nor_a_later_one(start, monkeypatch):
    now = [100.0]
    monkeypatch.setattr(log, "monotonic", lambda: now[0])
    proxy = start(Proxy("none"))
    for number in range(30):
        proxy.ask(f"GET http://a.test/{number}")
    proxy.ask("POST http://a.test/upload")
    now[0] += 1
    proxy.ask("GET http://a.test/later")
    first = [f"GET /{number}" for number in range(log.REQUESTS_BEFORE_FOLDING)]
    assert [event.request for event in proxy.events] == [*first, "POST /upload", "GET /later"]


def test_too_many_hosts_leave_one_gap(start):
    proxy = start(Proxy("none"))
    with proxy.connect() as client:
        for number in range(log.MOST_HOSTS + 5):
            client.sendall(head(f"GET http://h{number}.test/{'x' * 1000}"))
            client.answer()
    assert len(proxy.connections) == log.MOST_HOSTS
    assert {len(event.request) for event in proxy.connections} == {255}
    assert [gap.partial for gap in proxy.gaps] == [True]


def test_a_new_host_is_listed_however_many_requests_came_before(start, monkeypatch):
    monkeypatch.setattr(log, "MOST_REPEATS", 2)
    proxy = start(Proxy("none"))
    for host in "aaaaab":
        proxy.ask(f"CONNECT {host}.test:443")
    assert [event.host[0] for event in proxy.connections] == [*"aaab"]
    assert [gap.partial for gap in proxy.gaps] == [True]


def test_connections_past_the_limit_are_refused_until_some_end(start, proxy, site, monkeypatch):
    monkeypatch.setattr(gateway, "MOST_CONNECTIONS", 3)
    held = [start(proxy.connect()) for _ in range(3)]
    with proxy.connect() as client:
        assert client.answer().status == 503
    assert [gap.partial for gap in proxy.gaps] == [True]
    held[0].close()
    eventually(lambda: _status(proxy, f"GET {site.url}/a") == 200)


def _status(proxy, line):
    try:
        return proxy.ask(line).status
    except ConnectionError:
        return None


@pytest.mark.parametrize("said", ["", "GET http://", "CONNECT {} HTTP/1.1\r\n\r\n"])
def test_a_silent_connection_is_ended(start, proxy_to, monkeypatch, said):
    monkeypatch.setattr(http, "IDLE_SECONDS", 0.2)
    server = start(Scripted(echo))
    with proxy_to(server).connect() as client:
        client.sendall(said.format(server.host).encode())
        assert read_all(client) in (b"", b"HTTP/1.1 200 Connection established\r\n\r\n")


def test_what_was_sent_as_the_run_ended_is_logged():
    with Proxy("none") as proxy:
        for number in range(50):
            with proxy.connect() as client:
                client.sendall(head(f"POST http://h{number}.test/", "Content-Length: 256") + SECRET)
    assert len(proxy.connections) == len(proxy.saw(SECRET)) == 50


def test_a_look_up_that_outlasts_the_run_is_logged_once(monkeypatch):
    asking, release = [], threading.Event()

    def slow(host):
        asking.append(threading.current_thread())
        release.wait()
        return []

    monkeypatch.setattr(dialer, "resolve", slow)
    monkeypatch.setattr(gateway, "_SECONDS_FOR_LOOKUPS", 0.1)
    with Proxy("slow.test") as proxy, proxy.connect() as client:
        client.sendall(head("CONNECT slow.test:443"))
        eventually(lambda: asking)
    release.set()
    asking[0].join()
    assert proxy.events == [Connection("slow.test", 443, True, "the run ended before it was reached")]


def test_a_request_left_unread_at_the_end_leaves_a_gap(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(gateway.ProxyConnection, "serve", lambda _: release.wait())
    monkeypatch.setattr(gateway, "_SECONDS_TO_FINISH", 0.1)
    with Proxy("none") as proxy, proxy.connect() as client:
        client.sendall(head("CONNECT a.test:443"))
    release.set()
    assert [gap.partial for gap in proxy.gaps] == [True]


def test_closing_ends_every_connection_and_thread(start):
    server = start(Scripted(read_all))
    threads, descriptors = set(threading.enumerate()), set(os.listdir("/proc/self/fd"))
    with Proxy(server.host, allow_hosts=(server.host,)) as proxy:
        clients = [proxy.connect() for _ in range(3)]
        clients[0].sendall(head(f"CONNECT {server.host}"))
        clients[1].sendall(head(f"GET {server.url}/"))
        eventually(lambda: len(proxy.events) == 2)
    for client in clients:
        with client:
            read_all(client)
    eventually(lambda: set(threading.enumerate()) <= threads)
    assert len(os.listdir("/proc/self/fd")) <= len(descriptors)
    assert len(proxy.events) == 2
