"""An upstream proxy, which here answers for every host itself, and a private authority."""

import base64
import threading
from ipaddress import ip_address

import pytest

from shellguard.supervisor.network import dialer
from shellguard.supervisor.network.dialer import Dialer
from shellguard.supervisor.network.gateway import BUNDLE
from tests.supervisor.network.support import Proxy, Scripted, echo, head, read_exactly, read_head
from tests.support.sites import Site

TOKEN = base64.b64encode(b"ann:p@ss word").decode()


@pytest.fixture(autouse=True)
def only_loopback_is_dialled(monkeypatch):
    real = Dialer._connect

    def connect(self, addresses, *rest):
        assert all(address.is_loopback for address in addresses)
        return real(self, addresses, *rest)

    monkeypatch.setattr(Dialer, "_connect", connect)


@pytest.fixture
def company(start):
    """A gateway behind a proxy that answers with `status`, and quotes the request as error pages do."""

    def make(status=200, *, context=None, user="ann:p%40ss%20word@", **policy):
        def script(connection):
            with context.wrap_socket(connection, server_side=True) if context else connection as peer:
                asked = read_head(peer)
                proxy.heads.append(asked.decode())
                if asked.startswith(b"CONNECT") and status == 200:
                    peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    echo(peer)
                else:
                    body = b"fine" if status == 200 else asked
                    peer.sendall(
                        b"HTTP/1.1 %d No\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)
                    )

        url = f"{'https' if context else 'http'}://{user}{start(Scripted(script)).host}"
        proxy = start(Proxy("public", upstream_proxy=url, **policy))
        proxy.heads = []
        return proxy

    return make


def resolving(monkeypatch, name, *addresses):
    real = dialer.resolve
    found = [*map(ip_address, addresses)]
    monkeypatch.setattr(dialer, "resolve", lambda host: found if host == name else real(host))


def test_a_plain_request_goes_upstream_with_the_owners_credentials(company):
    proxy = company()
    assert proxy.ask("GET http://a.test/x", "Proxy-Authorization: Basic mine").body == b"fine"
    fields = ("Host: a.test", f"Proxy-Authorization: Basic {TOKEN}", "Connection: close")
    assert proxy.heads == [head("GET http://a.test/x", *fields).decode()]


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_tunnel_goes_through_it(company, authority, encrypted):
    proxy = company(context=authority.server_context() if encrypted else None, authorities=authority.pem)
    data = bytes(range(256)) * 8000
    with proxy.connect() as client:
        client.sendall(head("CONNECT a.test:443"))
        assert client.answer("CONNECT").status == 200
        threading.Thread(target=client.sendall, args=[data]).start()
        assert read_exactly(client, len(data)) == data
    assert proxy.heads[0].startswith("CONNECT a.test:443 ")
    assert TOKEN in proxy.heads[0]


def test_a_proxy_whose_certificate_is_not_trusted_gets_no_password(company, authority):
    proxy = company(context=authority.server_context())
    assert "certificate is not trusted" in proxy.ask("CONNECT a.test:443").reason
    assert not proxy.heads


@pytest.mark.parametrize("line", ["GET http://a.test/", "CONNECT a.test:443"])
@pytest.mark.parametrize("status", [403, 407, 503])
def test_the_password_reaches_neither_the_box_nor_an_event(company, line, status):
    proxy = company(status)
    answer = proxy.ask(line)
    assert answer.status == (status if line.startswith("GET") and status != 407 else 502)
    shown = (answer.reason, answer.getheaders(), answer.body, proxy.events, proxy.traffic)
    given = (proxy.gateway.environment, proxy.gateway.files(lambda _: None))
    assert TOKEN in proxy.heads[0]
    assert not [word for word in (TOKEN, "ann:", "p@ss", "p%40ss") if word in repr((shown, given))]
    assert status != 407 or "user and password" in proxy.connections[-1].reason


def test_without_a_password_error_pages_are_passed_on(company):
    assert company(404, user="").ask("GET http://a.test/").body.startswith(b"GET http://a.test/")


@pytest.mark.parametrize("host", ["10.0.0.1", "[fd00::1]", "0xa.1", "intranet", "db.internal", "mixed.test"])
def test_what_is_plainly_private_is_not_passed_upstream(company, monkeypatch, host):
    resolving(monkeypatch, "mixed.test", "11.0.0.1", "10.0.0.1")
    proxy = company()
    assert proxy.ask(f"CONNECT {host}:443").status == 403
    assert not proxy.heads


def test_a_public_name_is_passed_as_a_name(company, monkeypatch):
    resolving(monkeypatch, "a.test", "11.0.0.1")
    proxy = company()
    assert proxy.ask("CONNECT a.test:443").status == 200
    assert proxy.heads[0].startswith("CONNECT a.test:443 ")


def test_a_name_unknown_here_is_looked_up_only_once(company, looked_up):
    proxy = company()
    assert [proxy.ask("GET http://a.test/").body for _ in range(2)] == [b"fine", b"fine"]
    assert looked_up == [b"a.test"]


def test_an_allowed_private_host_is_reached_directly(start, company):
    site = start(Site({"/": "direct"}))
    proxy = company(allow_hosts=(site.host,))
    assert proxy.ask(f"GET {site.url}/").body == b"direct"
    assert "Proxy-Authorization" not in site.requests[0].headers
    assert not proxy.heads


def test_a_proxy_that_is_down_is_never_gone_around(start, monkeypatch):
    resolving(monkeypatch, "a.test", "11.0.0.1")
    proxy = start(Proxy("public", upstream_proxy="http://proxy.test:3128"))
    assert proxy.ask("CONNECT a.test:443").reason.endswith("the runner's upstream proxy cannot be reached")


@pytest.mark.parametrize("path", [BUNDLE, "/etc/pki/tls/certs/ca-bundle.crt"])
def test_an_authority_is_trusted_beside_the_systems_own(start, authority, path):
    gateway = start(Proxy("none", authorities=authority.pem)).gateway
    files = gateway.files({path: b"the system's"}.get)
    assert (
        files[path]
        == files[gateway.environment["SSL_CERT_FILE"]]
        == b"the system's\n" + authority.pem.encode()
    )
