"""One HTTP request to a runner, with each way that it can fail put into words."""

import json
import ssl
import time
from collections.abc import Generator, Iterator
from http import HTTPStatus
from http.client import BadStatusLine

import requests

from shellguard import __version__
from shellguard.supervisor.protocol import MAX_LINE_BYTES, MEDIA_TYPE, MIB, RUNS_ROUTE, Job, encode

CONNECT_SECONDS = 10
SILENCE_SECONDS = 30  # a live runner speaks every second
# A runner is not trusted to keep to its own limits.
OVERTIME_SECONDS = 60
MAX_STREAM_MIB = 512
_CHUNK_BYTES = 64 * 1024


class Refused(Exception):
    """The job did not start. The message continues 'runner "NAME" ...'."""


class CutShort(Exception):
    """The job may have started, and its end never arrived."""


def post(url: str, token: str, job: Job, *, direct: bool) -> Generator[bytes, None, None]:
    """Yield the lines of the answer. Never retries, so a paste never runs twice."""

    # As `auth` rather than a header, which an entry in ~/.netrc would replace.
    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    with requests.Session() as session:
        try:
            response = session.post(
                url.rstrip("/") + RUNS_ROUTE,
                data=encode(job),
                auth=authorize,
                headers={
                    "Content-Type": "application/json",
                    "Accept-Encoding": "identity",
                    "User-Agent": f"shellguard/{__version__}",
                },
                proxies=dict.fromkeys(("http", "https", "all"), "") if direct else None,
                timeout=(CONNECT_SECONDS, SILENCE_SECONDS),
                allow_redirects=False,
                stream=True,
            )
        except OSError as error:  # the base of every exception in requests
            raise _without_answer(error, url) from None
        with response:
            try:
                _check_accepted(response)
                yield from _lines(response, deadline=time.monotonic() + job.timeout + OVERTIME_SECONDS)
            except requests.RequestException as error:
                raise _lost(error) from None


def _check_accepted(response: requests.Response) -> None:
    status = response.status_code
    if status == HTTPStatus.OK and response.headers.get("Content-Type", "").startswith(MEDIA_TYPE):
        return
    if status == HTTPStatus.UNAUTHORIZED:
        raise Refused("refused the token; it must be the one that `shellguard serve` was given")
    if response.is_redirect:
        raise Refused(f"redirects to {response.headers['Location'][:200]}; if you trust that, use its URL")
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:  # a proxy may have passed the job on before it gave up
        raise CutShort(f"it, or a proxy before it, answered HTTP {status}; check that the server is up")
    if reason := _stated_reason(response):
        raise Refused(f"refused the job: {reason}")
    raise Refused(f"answered HTTP {status}, and not as `shellguard serve` does; check its URL")


def _stated_reason(response: requests.Response) -> str | None:
    try:
        reason = json.loads(next(response.iter_content(4096), b""))["error"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return " ".join(reason.split()) if isinstance(reason, str) else None


def _lines(response: requests.Response, deadline: float) -> Iterator[bytes]:
    unfinished = bytearray()
    received = 0
    for chunk in response.iter_content(_CHUNK_BYTES):
        received += len(chunk)
        if received > MAX_STREAM_MIB * MIB or len(unfinished) > MAX_LINE_BYTES:
            raise CutShort("it sent more than any run can produce")
        if time.monotonic() > deadline:
            raise CutShort("it went on long after the time-out")
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            # A slow reader, such as a pager, is not the runner's fault.
            paused = time.monotonic()
            yield bytes(unfinished) + end + b"\n"
            deadline += time.monotonic() - paused
            unfinished.clear()
        unfinished += rest
    if unfinished:
        yield bytes(unfinished)


def _without_answer(error: OSError, url: str) -> Refused | CutShort:
    cause = _root_cause(error)
    if isinstance(error, requests.ConnectTimeout):
        return Refused(f"cannot be reached at {url}: no connection in {CONNECT_SECONDS} seconds")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Refused(
            f"has a certificate that cannot be verified: {cause.verify_message}; "
            "REQUESTS_CA_BUNDLE can name the authority that signed it"
        )
    if isinstance(cause, ssl.SSLError):
        return Refused(f"does not speak TLS as expected ({cause.reason}); check the URL's scheme and port")
    if isinstance(cause, TimeoutError | ConnectionResetError | BrokenPipeError):
        return _lost(error)
    if isinstance(cause, BadStatusLine):
        return Refused(f"does not speak HTTP at {url}; check the port")
    route = " through the proxy" if isinstance(error, requests.exceptions.ProxyError) else ""
    return Refused(f"cannot be reached at {url}{route}: {getattr(cause, 'strerror', None) or cause}")


def _lost(error: OSError) -> CutShort:
    if isinstance(_root_cause(error), TimeoutError):
        return CutShort(f"it said nothing for {SILENCE_SECONDS} seconds")
    return CutShort("the connection was lost")


def _root_cause(error: BaseException) -> BaseException:
    """The system's own error, from under the layers that urllib3 and requests wrap it in."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
