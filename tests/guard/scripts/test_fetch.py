import base64
import gzip
import socket
import ssl
import threading
from contextlib import contextmanager, suppress

import pytest
import truststore

from shellguard.guard.scripts import fetch as fetching
from shellguard.guard.scripts.fetch import FetchError, check_addresses, fetch, is_public
from shellguard.guard.scripts.request import Request
from shellguard.ui.card.inspect import origin
from tests.guard.scripts.support import pinned
from tests.support.sites import Authority, Response, Site

SCRIPT = b"touch marker\n"


def get(url, **options):
    return fetch(Request(url, "curl/8", **options))


def moved(location, *headers):
    return Response("", 302, (("Location", location), *headers))


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@contextmanager
def raw_site(answer):
    """`answer` gets the connection, and an event that is set when the test is over."""
    over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with suppress(OSError), server.accept()[0] as connection:
                connection.recv(65536)
                answer(connection, over)

        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.getsockname()[1]}/"
        finally:
            over.set()


@pytest.mark.parametrize(("client", "agent"), [("curl", "curl/"), ("wget -O-", "Wget/")])
def test_it_asks_as_the_pastes_program_would(site, client, agent):
    site.pages["/i"] = lambda request: SCRIPT if request.headers["User-Agent"].startswith(agent) else "<html>"
    paste = pinned(f"{client} --header 'Accept: text/plain' '{site.url}/i?a=%20b' | sh")
    assert paste.scripts[0].data == SCRIPT
    [request] = site.requests
    assert (request.path, request.headers["Host"]) == ("/i?a=%20b", site.host)
    assert request.headers.get_all("Accept") == ["text/plain"]


def test_redirects_are_listed_and_no_login_or_cookie_goes_along(site, home):
    (home / ".netrc").write_text("default login me password word\n")
    (home / ".netrc").chmod(0o600)
    site.pages.update({"/a": moved("/b#part", ("Set-Cookie", "seen=1")), "/b": moved("c"), "/c": SCRIPT})
    assert get(f"{site.url}/a") == (SCRIPT, (f"{site.url}/b", f"{site.url}/c"), True)
    sent = {name for request in site.requests for name in request.headers}
    assert sent == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


@pytest.mark.parametrize(
    ("page", "options", "cause"),
    [
        (None, {}, "answered 404 Not Found"),
        ("", {}, "sent nothing"),
        (Response("", 302), {}, "answered 302"),
        (moved("/i"), {}, "redirects more than 10 times"),
        (moved("/other"), {"redirects": 0}, "the paste would not follow"),
        (moved("file:///nowhere"), {}, "other than a plain web address"),
        (moved("http://me:word@127.0.0.1:1/"), {}, "other than a plain web address"),
        (moved("http://[broken"), {}, "IPv6"),
    ],
)
def test_what_is_not_the_script_is_an_error(site, page, options, cause):
    site.pages["/i"] = page
    with pytest.raises(FetchError, match=cause):
        get(f"{site.url}/i", **options)
    assert set(site.paths) == {"/i"} and len(site.paths) <= 11


def test_a_closed_port_is_an_error_in_the_systems_words():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(FetchError, match=r"^cannot connect to 127.0.0.1: Connection refused$"):
            get(f"http://127.0.0.1:{unused.getsockname()[1]}/")


def test_certificates_are_checked_unless_the_paste_says_not_to(authority, monkeypatch):
    with Site({"/i": SCRIPT}, authority=authority) as site:
        with pytest.raises(FetchError, match="certificate is not trusted"):
            get(f"{site.url}/i")
        assert get(f"{site.url}/i", verifies=False).data == SCRIPT
        for variable in ("SSL_CERT_FILE", "CURL_CA_BUNDLE"):
            with monkeypatch.context() as patch:
                patch.setenv(variable, str(authority.file))
                assert get(f"{site.url}/i").data == SCRIPT


def test_a_certificate_is_checked_against_the_name_and_not_the_address(authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    monkeypatch.setattr(fetching, "_addresses", lambda *_, **__: ["127.0.0.1"])
    with Site({"/i": SCRIPT}, authority=authority) as site:
        assert get(f"https://get.site.test:{site.port}/i").data == SCRIPT
        with pytest.raises(FetchError, match="Hostname mismatch"):
            get(f"https://other.test:{site.port}/i")


def test_https_never_gives_way_to_http(site, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    secure = Site({"/i": moved(f"{site.url}/i")}, authority=authority)
    with secure, pytest.raises(FetchError, match="from HTTPS to plain HTTP"):
        get(f"{secure.url}/i")
    assert site.requests == []


def test_a_public_site_cannot_redirect_to_a_private_address(site, monkeypatch):
    monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.1")
    with Site({"/i": SCRIPT, "/out": moved(f"{site.url}/in")}, address="127.0.0.2") as private:
        site.pages["/in"] = moved(f"{private.url}/i")
        for start in (f"{site.url}/in", f"{private.url}/out"):
            with pytest.raises(FetchError, match="which is a private address"):
                get(start)
        assert private.paths == ["/out"]


@pytest.mark.parametrize("address", ["169.254.169.254", "::ffff:169.254.170.2", "fd00:ec2::254"])
def test_where_a_cloud_keeps_its_keys_is_never_asked(address):
    """Only the decision is tried."""
    check_addresses("get.test", ["10.0.0.1"], public_only=False)
    with pytest.raises(FetchError, match=r"get\.test is a (cloud's metadata|link-local) address"):
        check_addresses("get.test", ["10.0.0.1", address], public_only=False)


@pytest.mark.parametrize(
    ("host", "is_said"), [("get.test", True), ("localhost", False), ("127.0.0.1", False)]
)
def test_a_name_that_hides_a_private_address_is_pointed_out(site, monkeypatch, host, is_said):
    monkeypatch.setattr(fetching, "_addresses", lambda *_, **__: ["127.0.0.1"])
    site.pages["/i"] = SCRIPT
    paste = pinned(f"curl http://{host}:{site.port}/i | sh")
    assert any("a private network" in words for _, words in origin(paste.scripts[0])) == is_said


def test_which_addresses_are_public():
    """Nothing is sent to these."""
    private = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 224.0.0.1 :: ::1
        fe80::1 fe80::1%1 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""
    public = ["93.184.215.14", "2606:2800:21f::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"]
    assert list(filter(is_public, [*private.split(), *public])) == public


def test_the_environments_proxy_is_used_as_curl_would(site, monkeypatch):
    site.pages["/i"] = "direct"
    with Site({"/i": "proxied"}) as proxy:
        monkeypatch.setenv("http_proxy", f"http://me:a%40b@{proxy.host}")
        assert get(f"{site.url}/i").data == b"proxied"
        assert (
            proxy.requests[0].headers["Proxy-Authorization"].split()[1]
            == base64.b64encode(b"me:a@b").decode()
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert get(f"{site.url}/i").data == b"direct"


def test_compression_is_undone_only_where_curl_would_and_within_the_limit(site, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 1 << 20)
    encoded = (("Content-Encoding", "gzip"),)
    site.pages["/i"] = Response(packed := gzip.compress(SCRIPT), headers=encoded)
    site.pages["/large"] = Response(gzip.compress(bytes(2 << 20)), headers=encoded)
    assert get(f"{site.url}/i").data == packed
    assert get(f"{site.url}/i", decompresses=True).data == SCRIPT
    with pytest.raises(FetchError, match="larger than 1 MiB"):
        get(f"{site.url}/large", decompresses=True)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n", "larger than 8 MiB"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + b"#" * (9 << 20), "larger than 8 MiB"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ntouch", "broke off"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\ntouch\r\n9\r\n mar", "broke off"),
        (b"not HTTP\r\n", "not HTTP"),
    ],
    ids=["announced", "unannounced", "cut off", "a chunk cut off", "not http"],
)
def test_too_much_or_too_little_is_refused(answer, cause):
    with (
        raw_site(lambda connection, _: connection.sendall(answer)) as url,
        pytest.raises(FetchError, match=cause),
    ):
        get(url)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_site_that_drips_runs_out_of_time(monkeypatch, start):
    def drip(connection, over):
        connection.sendall(start)
        while not over.wait(0.05):
            connection.sendall(b"#")

    monkeypatch.setattr(fetching, "SECONDS", 0.5)
    with raw_site(drip) as url, pytest.raises(FetchError, match=r"more than 0\.5 seconds"):
        get(url)


def test_an_authority_that_only_the_system_knows_is_trusted(authority, monkeypatch):
    """As one in macOS's Keychain, which OpenSSL does not read and truststore does."""
    monkeypatch.setattr(truststore, "SSLContext", lambda _: ssl.create_default_context(cafile=authority.file))
    with Site({"/i": SCRIPT}, authority=authority) as site:
        assert get(f"{site.url}/i").data == SCRIPT
