"""One GET from a registry, whose reply may be huge, slow or malformed.

This uses http.client, since importing urllib3 takes longer than most look-ups.
"""

import http.client
import json
import os
import re
import socket
import ssl
import zlib
from contextlib import closing
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urljoin

from shellguard import __version__
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages import LOOPBACK_VARIABLE
from shellguard.guard.packages.registry import Connection, Registry, Url, parse_url
from shellguard.guard.packages.release import NoAnswer
from shellguard.supervisor.network.access import why_not_public

MOST_BYTES = 16 << 20  # unpacked. Nothing can interrupt the parsing of JSON, so this bounds the wait too
_MOST_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_NEVER_ASKED = ("a cloud's metadata address", "a link-local address")
_NEXT_PAGE = re.compile(r'<([^<>]{1,2000})>\s{0,9};\s{0,9}rel="?next\b')


class Reply(NamedTuple):
    host: str
    is_missing: bool
    body: bytes
    next_page: str | None = None

    def json(self) -> object:
        """None if it is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    def unusable(self) -> NoAnswer:
        what = "an answer that makes no sense" if self.body.strip() else "an empty answer"
        return NoAnswer(f"{self.host} gave {what}")


def get(registry: Registry, address: str, accept: str, deadline: Deadline) -> Reply:
    """`address` may be relative to the registry's. Raises `NoAnswer`, unless the status is 200, 404 or 410.

    A name's look-up, or headers that drip in, can outlast the deadline: call it on a thread.
    """
    try:
        return _follow(registry, urljoin(registry.url, address), accept, deadline)
    except TimeoutError:
        raise NoAnswer(f"{registry.host} did not answer in time") from None
    except ssl.SSLCertVerificationError:
        raise NoAnswer(f"the certificate of {registry.host} is not trusted") from None
    except (http.client.HTTPException, zlib.error):
        raise NoAnswer(f"{registry.host} gave a broken answer") from None
    except (OSError, ValueError):  # a ValueError may quote a header
        raise NoAnswer(f"{registry.host} cannot be reached") from None


def _follow(registry: Registry, address: str, accept: str, deadline: Deadline) -> Reply:
    home, host = parse_url(registry.url), registry.host
    for _ in range(_MOST_REDIRECTS + 1):
        url = parse_url(address)
        if not (url and home) or (home.scheme, url.scheme) == ("https", "http"):
            raise NoAnswer(f"{host} redirects to an address that is not followed")
        headers = {"Accept": accept, "Accept-Encoding": "gzip", "User-Agent": f"shellguard/{__version__}"}
        settings = registry.connection
        if url.origin != home.origin:
            settings = settings._replace(client_certificate=None, verifies=True)
        elif registry.credentials:
            headers["Authorization"] = registry.credentials
        with closing(_send(url, headers, settings, deadline)) as connection:
            response = connection.getresponse()
            if response.status in (200, 404, 410):
                link = _NEXT_PAGE.search(response.getheader("Link", ""))
                next_page = urljoin(address, link[1]) if link else None
                return Reply(host, response.status != 200, _body(response, host, deadline), next_page)
            if response.status in (401, 403):
                raise NoAnswer(f"{host} refused access ({response.status})")
            if response.status not in _REDIRECTS:
                raise NoAnswer(f"{host} answered {response.status}")
            address = urljoin(address, response.getheader("Location", ""))
    raise NoAnswer(f"{host} redirects too often")


def _send(
    url: Url, headers: dict[str, str], settings: Connection, deadline: Deadline
) -> http.client.HTTPConnection:
    proxy = _proxy(settings.proxy)
    _check_allowed(url)
    peer, target = proxy or url, url.path
    host = peer.host.strip("[]")
    connection = (
        http.client.HTTPSConnection(host, peer.port, context=_tls(settings))
        if url.scheme == "https"
        else http.client.HTTPConnection(host, peer.port)
    )
    connection._create_connection = lambda *_: _connect(peer, deadline)  # type: ignore[attr-defined]
    if proxy:
        login = {"Proxy-Authorization": proxy.authorization} if proxy.authorization else {}
        if url.scheme == "https":
            connection.set_tunnel(url.host.strip("[]"), url.port, login)
        else:
            target, headers = url.origin + url.path, headers | login
    try:
        connection.request("GET", target, headers=headers)
    except BaseException:
        connection.close()
        raise
    return connection


def _proxy(text: str | None) -> Url | None:
    if not text:
        return None
    proxy = parse_url(text if "://" in text else f"http://{text}")
    if not proxy or proxy.scheme != "http":  # not quoted: it can hold a password
        raise NoAnswer("your proxy is not a plain HTTP one")
    _check_allowed(proxy)
    return proxy


def _check_allowed(url: Url) -> None:
    """Before its name is looked up, which would tell a name server."""
    is_loopback = re.fullmatch(r"localhost|\[::1\]|127(\.\d+){3}", url.host)
    if os.environ.get(LOOPBACK_VARIABLE) and not is_loopback:
        raise NoAnswer(f"{LOOPBACK_VARIABLE} rules out {url.authority}")


def _connect(url: Url, deadline: Deadline) -> socket.socket:
    """Each address gets a share of the time, so that broken IPv6 leaves some for IPv4."""
    found = socket.getaddrinfo(url.host.strip("[]"), url.port, type=socket.SOCK_STREAM)
    found.sort(key=lambda each: each[0] != socket.AF_INET)
    failure = OSError()
    for at, (*_, (address, *_)) in enumerate(found, 1):
        if (kind := why_not_public(ip_address(address))) in _NEVER_ASKED:
            raise NoAnswer(f"{url.host} is {kind}")
        deadline.check()
        try:
            seconds = deadline.left if at == len(found) else deadline.left / 2
            connected = socket.create_connection((str(address), url.port), seconds)
        except OSError as error:
            failure = error
        else:
            connected.settimeout(deadline.left or 0.001)
            return connected
    raise failure


def _tls(settings: Connection) -> ssl.SSLContext:
    if settings.verifies and settings.trusts_usual:
        import truststore  # OpenSSL's own store is empty in python.org's build

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not settings.verifies:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    for path in settings.ca_files:
        if os.path.isdir(path):
            context.load_verify_locations(capath=path)
        elif os.path.isfile(path):
            context.load_verify_locations(path)
    if settings.ca_text:
        context.load_verify_locations(cadata=settings.ca_text)
    if (files := settings.client_certificate) and all(map(os.path.isfile, filter(None, files))):
        context.load_cert_chain(*files, password="")  # or OpenSSL would ask for one on the terminal
    return context


def _body(response: http.client.HTTPResponse, host: str, deadline: Deadline) -> bytes:
    is_packed = response.getheader("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    while (response.length or 0) <= MOST_BYTES and len(body) <= MOST_BYTES:
        deadline.check()
        if unpacker.eof or not (more := response.read1(1 << 16)):
            if not unpacker.eof and (response.length or (is_packed and body)):
                raise http.client.IncompleteRead(b"")
            return bytes(body)
        body += unpacker.decompress(more, MOST_BYTES + 1 - len(body)) if is_packed else more
    raise NoAnswer(f"the answer of {host} is larger than {MOST_BYTES >> 20} MiB")
