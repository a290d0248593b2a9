"""One HTTP request to a server, with each way that it can fail put into words."""

import io
import json
import re
import ssl
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import BadStatusLine, RemoteDisconnected
from pathlib import Path
from typing import NamedTuple

from shellguard import __version__
from shellguard.runners.base import Inputs
from shellguard.runners.client_inputs import Typist
from shellguard.runners.pipe import MAX_STREAM_MIB
from shellguard.runners.server_api import INPUT_ROUTE, RUN_HEADER
from shellguard.runners.transport import (
    Answer,
    ConnectTimeout,
    Direct,
    Patience,
    ProxyFailed,
    Transport,
    is_plainly_reached,
)
from shellguard.supervisor.protocol import MAX_LINE_BYTES, MEDIA_TYPE, MIB, RUNS_ROUTE, Job, encode

CONNECT_SECONDS = 10
SILENCE_SECONDS = 30  # a live runner speaks every second or two
# A runner is not trusted to keep to its own limits.
STARTING_SECONDS = 600  # a cluster may have an image to pull
OVERTIME_SECONDS = 60
_USUAL_RETRY_SECONDS = 5
_LONGEST_REASON = 4096
_REDIRECTS = (301, 302, 303, 307, 308)
_STARTED = re.compile(rb'"event"\s*:\s*"started"')


class Refused(Exception):
    """The job did not start. The message continues 'runner "NAME" ...'."""


class Unreachable(Refused):
    """The job never left this machine whole."""


class Busy(Refused):
    def __init__(self, reason: str, seconds: int) -> None:
        self.reason = reason[:300]
        self.seconds = max(seconds, 1)
        super().__init__(f"refused the job: {self.reason}")


class TooOld(Refused):
    """It does not know one of the job's keys."""


class CutShort(Exception):
    """The job may have started, and its end never arrived."""


class Endpoint(NamedTuple):
    name: str
    url: str
    token: str
    ca_file: Path | None
    direct: bool  # past any proxy

    def transport(self) -> Transport:
        patience = Patience(CONNECT_SECONDS, SILENCE_SECONDS)
        if self.direct or is_plainly_reached(self.url):
            return Direct(self.url, self.ca_file, patience)
        from shellguard.runners.transport_proxied import Proxied

        return Proxied(self.url, self.ca_file, patience)

    def headers(self, content_type: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": content_type,
            "Accept-Encoding": "identity",
            "User-Agent": f"shellguard/{__version__}",
        }


def post(server: Endpoint, job: Job, inputs: Inputs, wait: int) -> Generator[bytes, None, None]:
    """Send the job once, with leave to queue it for `wait` seconds, and yield the lines of the answer."""
    _check_authority(server)
    body = io.BytesIO(encode(job))
    with ExitStack() as exchange:
        transport = exchange.enter_context(closing(server.transport()))
        try:
            headers = server.headers("application/json") | {"Prefer": f"wait={wait}"}
            response = transport.post(RUNS_ROUTE, body, headers)
        except OSError as error:
            raise _without_answer(error, server.url, sent=not body.read(1)) from None
        try:
            _check_accepted(response)
            typist = None
            for line in _lines(response, job, wait):
                # Not before: what is typed at a job in the queue must outlast a second attempt.
                if job.terminal and not typist and _STARTED.search(line):
                    typist = exchange.enter_context(closing(_typist(server, response, inputs)))
                yield line
                if typist and typist.fault:
                    raise CutShort(f"what you typed did not reach it: {typist.fault}")
        except OSError as error:
            raise _lost(error) from None


def _typist(server: Endpoint, response: Answer, inputs: Inputs) -> Typist:
    run = response.header(RUN_HEADER) or ""
    if not re.fullmatch(r"[\w-]{1,100}", run, re.ASCII):
        raise CutShort(f"its answer has no {RUN_HEADER} header, which a terminal needs")

    def send(transport: Transport, sequence: int, lines: bytes) -> str | None:
        route = f"{INPUT_ROUTE.format(run=run)}?sequence={sequence}"
        try:
            answer = transport.post(route, io.BytesIO(lines), server.headers(MEDIA_TYPE))
            reason = _stated_reason(answer)  # read in any case, so that the connection can be used again
        except OSError as error:
            return str(_lost(error))
        return None if answer.status == HTTPStatus.NO_CONTENT else reason or f"HTTP {answer.status}"

    return Typist(inputs, server.transport(), send)


def _check_authority(server: Endpoint) -> None:
    if server.ca_file:
        try:
            ssl.create_default_context(cafile=server.ca_file)
        except OSError as error:
            cause = (
                "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise Refused(f"has a ca_file, {server.ca_file}, that cannot be used: {cause}") from None


def _check_accepted(response: Answer) -> None:
    status = response.status
    if status == HTTPStatus.OK and (response.header("Content-Type") or "").startswith(MEDIA_TYPE):
        return
    if status == HTTPStatus.UNAUTHORIZED:
        raise Refused("refused the token, which is wrong or revoked; its owner can make you another")
    if status in _REDIRECTS and (target := response.header("Location")):
        raise Refused(f"redirects to {target[:200]}; if you trust that, use its URL")
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:  # a proxy may have passed the job on before it gave up
        raise CutShort(f"it, or a proxy before it, answered HTTP {status}; check that the server is up")
    reason = _stated_reason(response)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        if response.header("WWW-Authenticate"):  # waiting would not make the token right
            raise Refused(f"refused the token: {reason}; check yours, and try again in a minute")
        raise Busy(reason or "it, or a proxy before it, is busy", _retry_after(response))
    if not reason:
        raise Refused(f"answered HTTP {status}, and not as `shellguard serve` does; check its URL")
    too_old = status == HTTPStatus.BAD_REQUEST and reason.startswith("unknown key ")
    raise (TooOld if too_old else Refused)(f"refused the job: {reason}")


def _retry_after(response: Answer) -> int:
    """It gives seconds, or a date."""
    text = (response.header("Retry-After") or "").strip()
    try:
        return int(text if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return _USUAL_RETRY_SECONDS


def _stated_reason(response: Answer) -> str | None:
    try:
        reason = json.loads(_start_of(response))["error"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return " ".join(reason.split()) if isinstance(reason, str) else None


def _start_of(response: Answer) -> bytes:
    start = b""
    for chunk in response.chunks:
        if len(start := start + chunk) >= _LONGEST_REASON:
            break
    return start[:_LONGEST_REASON]


def _lines(response: Answer, job: Job, wait: int) -> Iterator[bytes]:
    """Only waiting for the runner counts against it. A pager, Ctrl-Z or a closed lid is not its fault."""
    seconds_left: float = wait + STARTING_SECONDS
    started = False
    unfinished = bytearray()
    received = 0
    asked = time.monotonic()
    for chunk in response.chunks:
        seconds_left -= min(time.monotonic() - asked, SILENCE_SECONDS)
        received += len(chunk)
        if received > MAX_STREAM_MIB * MIB or len(unfinished) > MAX_LINE_BYTES:
            raise CutShort("it sent more than any run can produce")
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = bytes(unfinished) + end + b"\n"
            unfinished.clear()
            if not started and _STARTED.search(line):
                started, seconds_left = True, job.timeout + OVERTIME_SECONDS
            yield line
        unfinished += rest
        if seconds_left < 0:
            raise CutShort("it went on long after the time-out" if started else "no box started in time")
        asked = time.monotonic()
    if unfinished:
        yield bytes(unfinished)


def _without_answer(error: OSError, url: str, *, sent: bool) -> Refused | CutShort:
    """Once the job's last byte has left, only an answer can show that it did not run."""
    cause = _root_cause(error)
    if isinstance(cause, BadStatusLine) and not isinstance(cause, RemoteDisconnected):
        return Refused(f"does not speak HTTP at {url}; check the port")
    if sent:
        plain_to_tls = url.lower().startswith("http:") and not isinstance(cause, TimeoutError)
        return CutShort(f"{_lost(error)}{' (if it serves TLS, use https://)' if plain_to_tls else ''}")
    if isinstance(error, ConnectTimeout):
        return Unreachable(f"cannot be reached at {url}: no connection in {CONNECT_SECONDS} seconds")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Refused(
            f"has a certificate that cannot be verified: {cause.verify_message}; "
            "the runner's ca_file, or REQUESTS_CA_BUNDLE, can name the authority that signed it"
        )
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return Refused(f"does not speak TLS as expected ({cause.reason}); check the URL's scheme and port")
    route = " through the proxy" if isinstance(error, ProxyFailed) else ""
    return Unreachable(f"cannot be reached at {url}{route}: {getattr(cause, 'strerror', None) or cause}")


def _lost(error: OSError) -> CutShort:
    if isinstance(_root_cause(error), TimeoutError):
        return CutShort(f"it said nothing for {SILENCE_SECONDS} seconds")
    return CutShort("the connection was lost")


def _root_cause(error: BaseException) -> BaseException:
    """The system's own error, from under the layers that a transport wraps it in."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
