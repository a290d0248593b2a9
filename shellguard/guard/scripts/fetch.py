"""One GET, as the paste's curl or wget would make it, but with nothing of the user's and within limits."""

import os
import socket
import ssl
import threading
import warnings
from concurrent.futures import Future, wait
from contextlib import closing
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import truststore
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, InsecureRequestWarning

from shellguard.errors import ShellGuardError
from shellguard.guard.scripts.request import Request
from shellguard.supervisor.network.access import why_not_public

MAX_BYTES = 8 << 20
SECONDS = 30.0  # for all of it, from the first look-up to the last byte

_SECONDS_TO_CONNECT = 8  # to one of a host's addresses
_REDIRECTS = (301, 302, 303, 307, 308)
# A cloud hands out its machine's keys at these, and `s` would pass them on to a box.
_NEVER_FETCHED = ("a cloud's metadata address", "a link-local address")


class FetchError(ShellGuardError):
    """Its text is a clause, and can quote the site."""


class Fetched(NamedTuple):
    data: bytes
    redirects: tuple[str, ...] = ()  # each address that the site sent us on to
    is_private: bool = False  # whether it came from this machine or a private network


def fetch(request: Request) -> Fetched:
    """Raises `FetchError`. The work is done in a thread, since nothing interrupts the look-up of a name."""
    outcome: Future[Fetched] = Future()
    abandoned = threading.Event()

    def work() -> None:
        try:
            outcome.set_result(_follow(request, abandoned))
        except (HTTPError, OSError, ValueError) as error:
            outcome.set_exception(FetchError(_cause(error)))
        except Exception as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=work, daemon=True).start()
        if not wait([outcome], SECONDS).done:
            raise FetchError(f"it took more than {SECONDS:g} seconds")
        return outcome.result()
    finally:
        abandoned.set()


def is_public(address: str) -> bool:
    return why_not_public(ip_address(address)) is None


def check_addresses(host: str, addresses: list[str], *, public_only: bool) -> None:
    """Raises `FetchError`."""
    for address in addresses:
        if (kind := why_not_public(ip_address(address))) in _NEVER_FETCHED:
            raise FetchError(f"{host} is {kind}")
    if public_only and not all(map(is_public, addresses)):
        raise FetchError(f"a public site redirects to {host}, which is a private address")


def _follow(request: Request, abandoned: threading.Event) -> Fetched:
    trail, public_only = [request.url], False
    while not abandoned.is_set():
        response, was_public = _get(trail[-1], request, public_only=public_only)
        with closing(response):
            if response.status == 200:
                return Fetched(_body(response, request, abandoned), tuple(trail[1:]), not was_public)
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                raise FetchError(
                    f"the site answered {response.status} {(response.reason or '')[:60]}".strip()
                )
            onward = _onward(trail[-1], response.headers["Location"])
        if not request.redirects:
            raise FetchError(f"the site redirects to {onward[:200]}, and the paste would not follow")
        if len(trail) > request.redirects:
            raise FetchError(f"the site redirects more than {request.redirects} times")
        trail.append(onward)
        public_only |= was_public
    raise FetchError("it was given up")


def _onward(url: str, location: str) -> str:
    onward = urllib3.util.parse_url(urljoin(url, location))._replace(fragment=None)
    if onward.scheme not in ("http", "https") or not onward.host or onward.auth is not None:
        raise FetchError("the site redirects to something other than a plain web address")
    if onward.scheme == "http" and urlsplit(url).scheme == "https":
        raise FetchError(f"the site redirects from HTTPS to plain HTTP, at {onward.host}")
    return onward.url


def _get(url: str, request: Request, *, public_only: bool) -> tuple[urllib3.BaseHTTPResponse, bool]:
    """Also whether the host was public. It is looked up once, so what is checked is what is connected to."""
    parts = urllib3.util.parse_url(url)
    host, proxy = (parts.host or "").strip("[]"), _proxy_for(parts)
    addresses = _addresses(host, is_proxied=proxy is not None)
    check_addresses(host, addresses, public_only=public_only)
    tls = _tls_options(request)
    if proxy:
        login = proxy.auth and unquote(proxy.auth)
        headers = urllib3.make_headers(proxy_basic_auth=login)
        through = urllib3.ProxyManager(
            proxy._replace(auth=None).url,
            proxy_headers=headers,
            proxy_ssl_context=tls.get("ssl_context"),
            **tls,
        )
        return _ask(through, url, parts.netloc, request), not addresses or any(map(is_public, addresses))
    for address in addresses:
        direct = parts._replace(host=f"[{address}]" if ":" in address else address).url
        try:
            pool = urllib3.PoolManager(server_hostname=host, **tls)
            return _ask(pool, direct, parts.netloc, request), is_public(address)
        except ConnectTimeoutError as error:  # a refusal is one too
            failure = error
    raise FetchError(f"cannot connect to {host}: {_cause(failure)}")


def _tls_options(request: Request) -> dict[str, Any]:
    if not request.verifies:
        return {"cert_reqs": "CERT_NONE"}
    if any(map(os.environ.get, ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"))):
        return {"ca_certs": os.environ.get("CURL_CA_BUNDLE") or None}  # OpenSSL reads the other two itself
    # OpenSSL's own store is empty in python.org's build, and never has what a company puts in the Keychain.
    return {"ssl_context": truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def _ask(pool: urllib3.PoolManager, url: str, host: str | None, request: Request) -> urllib3.BaseHTTPResponse:
    headers = urllib3.HTTPHeaderDict({"Host": host or "", "User-Agent": request.agent, "Accept": "*/*"})
    headers.update(request.headers)
    with warnings.catch_warnings(action="ignore", category=InsecureRequestWarning):  # the card says so
        return pool.request(
            "GET",
            url,
            headers=headers,
            timeout=urllib3.Timeout(connect=_SECONDS_TO_CONNECT, read=SECONDS + 1),
            retries=False,
            redirect=False,
            preload_content=False,
        )


def _proxy_for(url: urllib3.util.Url) -> urllib3.util.Url | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme or "") or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc or ""):
        return None
    try:
        parts = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    except HTTPError:
        parts = None
    if not parts or parts.scheme not in ("http", "https"):  # not quoted: it can hold a password
        raise FetchError("the proxy in your environment is not an HTTP or HTTPS one")
    return parts


def _addresses(host: str, *, is_proxied: bool) -> list[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        if is_proxied:  # often only the proxy can look up outside names
            return []
        raise FetchError(f"cannot look up {host}: {error.strerror}") from None
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def _body(response: urllib3.BaseHTTPResponse, request: Request, abandoned: threading.Event) -> bytes:
    too_large = FetchError(f"it is larger than {MAX_BYTES >> 20} MiB")
    if (response.length_remaining or 0) > MAX_BYTES:
        raise too_large
    body = bytearray()
    while not abandoned.is_set() and (more := response.read1(1 << 16, decode_content=request.decompresses)):
        body += more
        if len(body) > MAX_BYTES:
            raise too_large
    if not body:
        raise FetchError("the site sent nothing")
    return bytes(body)


def _cause(error: BaseException) -> str:
    """urllib3 wraps the words of the system in layers of its own."""
    while inner := error.__cause__ or next((arg for arg in error.args if isinstance(arg, Exception)), None):
        error = inner
    if type(error).__name__ == "IncompleteRead":  # urllib3's or the standard library's
        return "the download broke off before its end"
    if problem := getattr(error, "verify_message", None):
        return f"the site's certificate is not trusted: {problem}"
    return (getattr(error, "strerror", None) or str(error))[:200]
