"""The HTTP client of `shellguard serve`, with each way that it can fail put into words.

A job is sent again only when it is certain that it did not run: the server said so, or never had all of it.
"""

import io
import json
import math
import os
import random
import re
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from email.utils import parsedate_to_datetime
from functools import cached_property
from http import HTTPStatus
from http.client import BadStatusLine, RemoteDisconnected
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import certifi
from requests import ConnectTimeout, Request, Response
from requests.adapters import HTTPAdapter
from requests.exceptions import ProxyError
from requests.utils import get_environ_proxies, prepend_scheme_if_needed, select_proxy
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError
from urllib3.util import create_urllib3_context

from shellguard import __version__
from shellguard.box.runner import CutShort, Feed, Lines, OwnNotice, split_lines
from shellguard.box.server import api
from shellguard.supervisor.protocol import (
    MEDIA_TYPE,
    RUNS_ROUTE,
    STALLED_SECONDS,
    TRANSFER_SECONDS,
    Alive,
    Input,
    Job,
    Keys,
    encode,
)

CONNECT_SECONDS = 10
SILENCE_SECONDS = 30  # a live runner speaks every second or two
# A runner is not trusted to keep to its own limits.
STARTING_SECONDS = 600  # a cluster may have an image to pull
OVERTIME_SECONDS = 60
MAX_WAIT_SECONDS = 120  # for a busy server
SECONDS_BETWEEN_NOTICES = 10
INPUT_RETRY_SECONDS = 10

_SECONDS_BETWEEN_INPUT_ATTEMPTS = 0.2
_SECONDS_TO_COME_BACK = 2
_USUAL_RETRY_SECONDS = 5
_CHUNK_BYTES = 64 * 1024
_BATCH_BYTES = api.MAX_INPUT_REQUEST_BYTES // 4  # half a request once it is Base64
_SECONDS_FOR_A_PIECE = 2
_LARGEST_PIECE = api.MAX_PIECE_BYTES // 2  # what nginx lets through unless it is told otherwise
_LONGEST_REASON = 4096
_STARTED = re.compile(rb'"event"\s*:\s*"started"')
_RECEIVING = re.compile(rb'"event"\s*:\s*"receiving"')
_KNOWS_NO_PROJECTS = "unknown key 'project'"  # as a server before version 1.3 of the API puts it
_NETWORK_ERRORS = (OSError, HTTPError)


class Refused(Exception):
    """The job did not start. The message continues 'runner "NAME" ...'."""


class _Unreachable(Refused):
    """The job never left this machine whole."""


class _Busy(Refused):
    def __init__(self, reason: str, seconds: int) -> None:
        self.reason = reason[:300]
        self.seconds = max(seconds, 1)
        super().__init__(f"refused the job: {self.reason}")


class Endpoint(NamedTuple):
    name: str
    url: str
    token: str
    ca_file: Path | None
    direct: bool  # past any proxy


class _Uploading(HTTPConnection):
    """Mixed into whichever kind of connection urllib3 picks."""

    def endheaders(self, *arguments: Any, **options: Any) -> None:
        """urllib3 holds an upload to the timeout for connecting, which is too short for a slow tunnel."""
        super().endheaders(*arguments, **options)
        self.sock.settimeout(SILENCE_SECONDS)

    def request(self, *arguments: Any, **options: Any) -> None:
        """A server may refuse a long job unread. urllib3 reads why only after a broken pipe."""
        try:
            super().request(*arguments, **options)
        except ssl.SSLEOFError:
            raise BrokenPipeError from None


class Transport(HTTPAdapter):
    """Not a session, which would send a login from ~/.netrc, and read a redirect's body without limit."""

    def __init__(self, server: Endpoint) -> None:
        super().__init__()
        self._server = server

    def post(self, route: str, body: io.BytesIO, headers: dict[str, str]) -> Response:
        """Sends once. The answer's body is left for `chunks`."""
        server, url = self._server, self._server.url.rstrip("/") + route
        ours = {"Authorization": f"Bearer {server.token}", "User-Agent": f"shellguard/{__version__}"}
        bundle = server.ca_file or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
        return self.send(
            Request("POST", url, ours | headers, data=body).prepare(),
            stream=True,
            timeout=(CONNECT_SECONDS, SILENCE_SECONDS),
            verify=str(bundle or certifi.where()),
            proxies={} if server.direct else self._proxies_for(url),
        )

    def _proxies_for(self, url: str) -> dict[str, str]:
        proxies = get_environ_proxies(url)
        try:
            if proxy := select_proxy(url, proxies):
                urlsplit(proxy)  # requests reads it with both parsers
                self.proxy_manager_for(prepend_scheme_if_needed(proxy, "http"))  # type: ignore[no-untyped-call]
        except (ValueError, TypeError):  # not quoted: the message can hold the proxy's password
            raise Refused(
                f"cannot be reached through the proxy: {url.partition(':')[0].lower()}_proxy or all_proxy "
                "must look like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, "
                "with the password percent-encoded"
            ) from None
        return proxies

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = type("Connection", (_Uploading, type(pool).ConnectionCls), {})
        return pool

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._tls} if host["scheme"] == "https" else pool

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = create_urllib3_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default refuses many private CAs
        return context


def chunks(response: Response) -> Iterator[bytes]:
    """Each as soon as it has come, and never decompressed."""
    return iter(lambda: response.raw.read1(_CHUNK_BYTES), b"")


def submit(server: Endpoint, job: Job, feed: Feed) -> Lines:
    """The run's lines, once a server that is busy or restarting has taken it. Raises `Refused`."""
    _check_ca_file(server.ca_file)
    backoff = _Backoff(server.name)
    while True:
        try:
            yield from _attempt(server, job, feed, backoff)
            return
        except _Busy as refusal:
            yield from backoff.pause(refusal, refusal.reason, refusal.seconds)
        except _Unreachable as refusal:
            if not backoff.has_begun:  # then it is more likely to be the wrong address than a restart
                raise
            reason = "it cannot be reached, and may be restarting"
            yield from backoff.pause(refusal, reason, _SECONDS_TO_COME_BACK)


def _attempt(server: Endpoint, job: Job, feed: Feed, backoff: "_Backoff") -> Lines:
    with closing(_post_job(server, job, feed, backoff.seconds_left)) as lines:
        for line in lines:
            event = api.decode_queue_event(line)
            if isinstance(event, api.Queued):
                yield backoff.progress(event.message[:300], "you are in its queue")
            elif event:
                raise _Busy(event.message, event.retry_after)
            else:
                yield line
                if line != encode(Alive()):
                    break
        # It has left the queue. From here on, no line can make us send it again.
        yield from lines


def _post_job(server: Endpoint, job: Job, feed: Feed, wait: int) -> Generator[bytes, None, None]:
    """Send the job once, with leave to queue it for `wait` seconds, and yield the lines of the answer."""
    body = io.BytesIO(encode(job))
    with ExitStack() as exchange:
        transport = exchange.enter_context(closing(Transport(server)))
        try:
            headers = {"Content-Type": "application/json", "Prefer": f"wait={wait}"}
            response = exchange.enter_context(transport.post(RUNS_ROUTE, body, headers))
        except _NETWORK_ERRORS as error:
            raise _without_answer(error, server.url, sent=not body.read(1)) from None
        try:
            _check_accepted(response)
            # Not started sooner: what is meant for a job in the queue must outlast a second attempt.
            waiting: dict[re.Pattern[bytes], type[Sender]] = {}
            waiting |= {_RECEIVING: ProjectSender} if job.project else {}
            waiting |= {_STARTED: InputSender} if job.terminal else {}
            senders: list[Sender] = []
            for line in _lines(response, job, wait):
                for event in [event for event in waiting if event.search(line)]:
                    sender = waiting.pop(event)(server, response.headers.get(api.RUN_HEADER, ""), feed)
                    senders.append(exchange.enter_context(closing(sender)))
                yield line
                for sender in senders:
                    sender.check()
        except _NETWORK_ERRORS as error:
            raise _lost(error) from None


def _lines(response: Response, job: Job, wait: int) -> Iterator[bytes]:
    """Only waiting for the runner counts against it. A pager, Ctrl-Z or a closed lid is not its fault."""
    transfer = TRANSFER_SECONDS if job.project else 0
    seconds_left: float = wait + STARTING_SECONDS + transfer
    started = False

    def chunks_in_time() -> Iterator[bytes]:
        nonlocal seconds_left
        asked = time.monotonic()
        for chunk in chunks(response):
            seconds_left -= min(time.monotonic() - asked, SILENCE_SECONDS)
            yield chunk
            if seconds_left < 0:
                raise CutShort("it went on long after the time-out" if started else "no box started in time")
            asked = time.monotonic()

    for line in split_lines(chunks_in_time()):
        if not started and _STARTED.search(line):
            started, seconds_left = True, job.timeout + OVERTIME_SECONDS + transfer
        yield line


class _Backoff:
    """The time spent on one job before it starts, and what the user has been told of it."""

    def __init__(self, runner: str) -> None:
        self._runner = runner
        self._began = time.monotonic()
        self._told = ""
        self._told_at = -math.inf

    @property
    def has_begun(self) -> bool:
        return bool(self._told)

    @property
    def seconds_left(self) -> int:
        return max(0, MAX_WAIT_SECONDS - self._seconds_spent)

    @property
    def _seconds_spent(self) -> int:
        return int(time.monotonic() - self._began)

    def progress(self, reason: str, plan: str) -> bytes | OwnNotice:
        if reason == self._told and time.monotonic() - self._told_at < SECONDS_BETWEEN_NOTICES:
            return encode(Alive())
        self._told, self._told_at = reason, time.monotonic()
        return OwnNotice(
            f'waiting for runner "{self._runner}" ({self._seconds_spent} s of at most {MAX_WAIT_SECONDS}): '
            f"{reason}; {plan}"
        )

    def pause(self, refusal: Refused, reason: str, seconds: int) -> Lines:
        """Yields each second, since that is when a caller can give up."""
        if seconds > self.seconds_left:
            waited = (
                f"gave up after {self._seconds_spent} s" if self.has_begun else f"try again in {seconds} s"
            )
            raise Refused(f"{refusal}; {waited}")
        # Spread out, or all who were turned away together come back together.
        until = time.monotonic() + seconds + random.uniform(0, min(seconds / 2, 2))
        while (left := until - time.monotonic()) > 0:
            yield self.progress(reason, f"trying again in {math.ceil(left)} s")
            time.sleep(min(left, 1))


class Sender(ABC):
    """Sends numbered requests for a run, from a thread of its own: in order, once each, or not at all."""

    _route: str
    _media_type: str

    def __init__(self, server: Endpoint, run: str, feed: Feed) -> None:
        if not re.fullmatch(r"[\w-]{1,100}", run, re.ASCII):
            raise CutShort(f"its answer has no {api.RUN_HEADER} header, which a terminal or a project needs")
        self._fault: str | None = None
        self._run, self._feed = run, feed
        self._transport = Transport(server)
        self._closed = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    @abstractmethod
    def check(self) -> None:
        """Raises if it has had to give up."""

    @abstractmethod
    def _bodies(self) -> Iterator[bytes]: ...

    @property
    @abstractmethod
    def _retry_seconds(self) -> float: ...

    def _work(self) -> None:
        with closing(self._transport):
            for sequence, body in enumerate(self._bodies(), 1):
                if self._closed.is_set() or not self._deliver(sequence, body):
                    return

    def _deliver(self, sequence: int, body: bytes) -> bool:
        """The server passes over a number that it has seen, so trying again sends nothing twice."""
        deadline = time.monotonic() + self._retry_seconds
        while fault := self._send(sequence, body):
            if time.monotonic() > deadline:
                self._fault = fault
            if self._fault or self._closed.wait(_SECONDS_BETWEEN_INPUT_ATTEMPTS):
                return False
            # Behind a balancer, a new connection may reach the server that has the run.
            self._transport.close()
        return True

    def _send(self, sequence: int, body: bytes) -> str | None:
        """Returns what went wrong, if anything."""
        route = f"{self._route.format(run=self._run)}?sequence={sequence}"
        try:
            with self._transport.post(
                route, io.BytesIO(body), {"Content-Type": self._media_type}
            ) as response:
                reason = _stated_reason(response)  # read in any case, or the connection is not kept
        except _NETWORK_ERRORS as error:
            return str(_lost(error))
        status = response.status_code
        return None if status == HTTPStatus.NO_CONTENT else reason or f"HTTP {status}"


class ProjectSender(Sender):
    _route, _media_type = api.PROJECT_ROUTE, api.PIECE_MEDIA_TYPE
    _is_ending = False  # from then on it may all have arrived, and only the box can say

    @property
    def _retry_seconds(self) -> float:
        return STALLED_SECONDS / 2  # so that the cause is ours to tell

    def check(self) -> None:
        if self._fault and not self._is_ending:
            raise Refused(f"did not take all of the project: {self._fault}")

    def _bodies(self) -> Iterator[bytes]:
        """Small on a slow link, where a long one would look like silence, and larger on a fast one."""
        pending, size = bytearray(), _CHUNK_BYTES
        for piece in self._feed.archive():
            pending += piece
            while len(pending) >= size or (pending and not piece):
                began = time.monotonic()
                yield bytes(pending[:size])
                del pending[:size]
                is_quick = time.monotonic() - began < _SECONDS_FOR_A_PIECE
                size = min(2 * size, _LARGEST_PIECE) if is_quick else max(size // 2, _CHUNK_BYTES)
            if not piece:
                self._is_ending = True
                yield b""


class InputSender(Sender):
    """What is typed at a run's terminal."""

    _route, _media_type = api.INPUT_ROUTE, MEDIA_TYPE

    @property
    def _retry_seconds(self) -> float:
        return INPUT_RETRY_SECONDS

    def check(self) -> None:
        if self._fault:
            raise CutShort(f"what you typed did not reach it: {self._fault}")

    def _bodies(self) -> Iterator[bytes]:
        """All that was typed while the last request was under way goes in the next."""
        inputs, batch = self._feed.inputs, b""
        for given in iter(inputs.get, None):
            for piece in _pieces(given):
                batch += encode(piece)
                if len(batch) > _BATCH_BYTES:
                    yield batch
                    batch = b""
            if batch and inputs.empty():
                yield batch
                batch = b""


def _pieces(given: Input) -> list[Input]:
    if not isinstance(given, Keys):
        return [given]
    return [Keys(given.data[at : at + _BATCH_BYTES]) for at in range(0, len(given.data), _BATCH_BYTES)]


def _check_ca_file(ca_file: Path | None) -> None:
    try:
        if ca_file:
            ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise Refused(f"has a ca_file, {ca_file}, that cannot be used: {cause}") from None


def _check_accepted(response: Response) -> None:
    status, headers = response.status_code, response.headers
    if status == HTTPStatus.OK and headers.get("Content-Type", "").startswith(MEDIA_TYPE):
        return
    if status == HTTPStatus.UNAUTHORIZED:
        raise Refused("refused the token, which is wrong or revoked; its owner can make you another")
    if response.is_redirect:
        raise Refused(f"redirects to {headers['Location'][:200]}; if you trust that, use its URL")
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:  # a proxy may have passed the job on before it gave up
        raise CutShort(f"it, or a proxy before it, answered HTTP {status}; check that the server is up")
    reason = _stated_reason(response)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        if headers.get("WWW-Authenticate"):  # waiting would not make the token right
            raise Refused(f"refused the token: {reason}; check yours, and try again in a minute")
        raise _Busy(reason or "it, or a proxy before it, is busy", _retry_after(response))
    if reason == _KNOWS_NO_PROJECTS:
        raise Refused("is too old to take a project; its owner needs to upgrade ShellGuard there")
    if not reason:
        raise Refused(f"answered HTTP {status}, and not as `shellguard serve` does; check its URL")
    raise Refused(f"refused the job: {reason}")


def _retry_after(response: Response) -> int:
    """It gives seconds, or a date."""
    text = response.headers.get("Retry-After", "").strip()
    try:
        return int(text if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return _USUAL_RETRY_SECONDS


def _stated_reason(response: Response) -> str | None:
    start = b""
    for chunk in chunks(response):  # not `read(size)`, which a chunk of size -1 makes read without limit
        start += chunk
        if len(start) >= _LONGEST_REASON:
            break
    try:
        reason = json.loads(start[:_LONGEST_REASON])["error"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return " ".join(reason.split()) if isinstance(reason, str) else None


def _without_answer(error: Exception, url: str, *, sent: bool) -> Refused | CutShort:
    """Once the job's last byte has left, only an answer can show that it did not run."""
    cause = _root_cause(error)
    if isinstance(cause, BadStatusLine) and not isinstance(cause, RemoteDisconnected):
        return Refused(f"does not speak HTTP at {url}; check the port")
    if sent:
        plain_to_tls = url.lower().startswith("http:") and not isinstance(cause, TimeoutError)
        return CutShort(f"{_lost(error)}{' (if it serves TLS, use https://)' if plain_to_tls else ''}")
    if isinstance(error, ConnectTimeout):
        return _Unreachable(f"cannot be reached at {url}: no connection in {CONNECT_SECONDS} seconds")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Refused(
            f"has a certificate that cannot be verified: {cause.verify_message}; "
            "the runner's ca_file, or REQUESTS_CA_BUNDLE, can name the authority that signed it"
        )
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return Refused(f"does not speak TLS as expected ({cause.reason}); check the URL's scheme and port")
    route = " through the proxy" if isinstance(error, ProxyError) else ""
    return _Unreachable(f"cannot be reached at {url}{route}: {getattr(cause, 'strerror', None) or cause}")


def _lost(error: Exception) -> CutShort:
    if isinstance(_root_cause(error), TimeoutError):
        return CutShort(f"it said nothing for {SILENCE_SECONDS} seconds")
    return CutShort("the connection was lost")


def _root_cause(error: BaseException) -> BaseException:
    """The system's own error, from under the layers that requests and urllib3 wrap it in."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
