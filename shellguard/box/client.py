"""One HTTP request to a server, with each way that it can fail put into words."""

import io
import json
import math
import random
import re
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import BadStatusLine, RemoteDisconnected
from pathlib import Path
from typing import NamedTuple

from shellguard import __version__
from shellguard.box.pipe import MAX_STREAM_MIB
from shellguard.box.runner import Inputs, OwnNotice
from shellguard.box.server.api import (
    INPUT_ROUTE,
    MAX_INPUT_REQUEST_BYTES,
    RUN_HEADER,
    Queued,
    decode_queue_event,
)
from shellguard.box.transport import (
    Answer,
    ConnectTimeout,
    Direct,
    Patience,
    ProxyFailed,
    Transport,
    is_plainly_reached,
)
from shellguard.supervisor.protocol import (
    MAX_LINE_BYTES,
    MEDIA_TYPE,
    MIB,
    RUNS_ROUTE,
    Alive,
    Input,
    Job,
    Keys,
    encode,
)
from shellguard.supervisor.reach import NONE

RETRY_SECONDS = 10
_SECONDS_BETWEEN_ATTEMPTS = 0.2
_PIECE_BYTES = MAX_INPUT_REQUEST_BYTES // 4  # half a request once it is Base64

# Given a transport, a number that rises and some lines. It returns what went wrong, if anything.
Send = Callable[[Transport, int, bytes], str | None]


class Typist:
    """Works in a thread of its own. If it has to give up, `fault` says why."""

    def __init__(self, inputs: Inputs, transport: Transport, send: Send) -> None:
        self.fault: str | None = None
        self._inputs = inputs
        self._transport = transport
        self._send = send
        self._closed = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _work(self) -> None:
        with closing(self._transport):
            for sequence, lines in enumerate(self._batches(), 1):
                if self._closed.is_set() or not self._deliver(sequence, lines):
                    return

    def _batches(self) -> Iterator[bytes]:
        """All that was typed while the last request was under way goes in the next."""
        batch = b""
        for given in iter(self._inputs.get, None):
            for piece in _pieces(given):
                batch += encode(piece)
                if len(batch) > _PIECE_BYTES:
                    yield batch
                    batch = b""
            if batch and self._inputs.empty():
                yield batch
                batch = b""

    def _deliver(self, sequence: int, lines: bytes) -> bool:
        """The server passes over a number that it has seen, so trying again types nothing twice."""
        deadline = time.monotonic() + RETRY_SECONDS
        while fault := self._send(self._transport, sequence, lines):
            if time.monotonic() > deadline:
                self.fault = fault
            if self.fault or self._closed.wait(_SECONDS_BETWEEN_ATTEMPTS):
                return False
            # Behind a balancer, a new connection may reach the server that has the run.
            self._transport.close()
        return True


def _pieces(given: Input) -> list[Input]:
    if not isinstance(given, Keys):
        return [given]
    return [Keys(given.data[at : at + _PIECE_BYTES]) for at in range(0, len(given.data), _PIECE_BYTES)]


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
        from shellguard.box.transport_proxied import Proxied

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


PATIENCE_SECONDS = 120
SECONDS_BETWEEN_NOTICES = 10
_SECONDS_TO_COME_BACK = 2

Line = bytes | OwnNotice


def deliver(server: Endpoint, job: Job, inputs: Inputs) -> Generator[Line, None, None]:
    wait = _Wait(server.name)
    while True:
        try:
            yield from _attempt(server, job, inputs, wait)
            return
        except TooOld:
            job = _for_an_older_server(job)
            yield OwnNotice(f'runner "{server.name}" is an older release, whose boxes have no network')
        except Busy as refusal:
            yield from wait.pause(refusal, refusal.reason, refusal.seconds)
        except Unreachable as refusal:
            if not wait.has_begun:  # then it is more likely to be the wrong address than a restart
                raise
            yield from wait.pause(
                refusal, "it cannot be reached, and may be restarting", _SECONDS_TO_COME_BACK
            )


def _attempt(server: Endpoint, job: Job, inputs: Inputs, wait: "_Wait") -> Iterator[Line]:
    with closing(post(server, job, inputs, wait.seconds_left)) as lines:
        for line in lines:
            event = decode_queue_event(line)
            if isinstance(event, Queued):
                yield wait.progress(event.message[:300], "you are in its queue")
            elif event:
                raise Busy(event.message, event.retry_after)
            else:
                yield line
                if line != encode(Alive()):
                    break
        # It has left the queue. From here on, no line can make us send it again.
        yield from lines


def _for_an_older_server(job: Job) -> Job:
    """Any server may narrow a job's network. Nothing else can be left out."""
    wishes = {"take files": job.files, "bring files back": job.get, "give a terminal": job.terminal}
    if lacking := [wish for wish, wanted in wishes.items() if wanted]:
        raise Refused(f"is an older release, which cannot {' or '.join(lacking)}; its owner can upgrade it")
    if job.network == NONE:
        raise Refused("does not know the keys of a plain job; check that it is `shellguard serve`")
    return job._replace(network=NONE)


class _Wait:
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
        return max(0, PATIENCE_SECONDS - self._seconds_spent)

    @property
    def _seconds_spent(self) -> int:
        return int(time.monotonic() - self._began)

    def progress(self, reason: str, plan: str) -> Line:
        if reason == self._told and time.monotonic() - self._told_at < SECONDS_BETWEEN_NOTICES:
            return encode(Alive())
        self._told, self._told_at = reason, time.monotonic()
        return OwnNotice(
            f'waiting for runner "{self._runner}" ({self._seconds_spent} s of at most {PATIENCE_SECONDS}): '
            f"{reason}; {plan}"
        )

    def pause(self, refusal: Refused, reason: str, seconds: int) -> Iterator[Line]:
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
