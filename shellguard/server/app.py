"""The one route: a job in, its events out."""

import hmac
import threading
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shellguard import __version__
from shellguard.runners import Job, Runner
from shellguard.server.stream import RunStream
from shellguard.supervisor.protocol import MAX_LINE_BYTES, RUNS_ROUTE, ProtocolError, decode_job

RETRY_AFTER_SECONDS = 5


def create_app(runner: Runner, token: str, max_runs: int, closing: threading.Event) -> FastAPI:
    """Setting `closing` ends every run, and tells its client why."""
    app = FastAPI(title="ShellGuard runner", version=__version__, openapi_url=None, redirect_slashes=False)
    slots = threading.BoundedSemaphore(max_runs)

    @app.exception_handler(HTTPException)
    async def refuse(_request: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.post(RUNS_ROUTE)
    async def run(request: Request) -> Response:
        _check_token(request, token)
        job = await _read_job(request)
        if not slots.acquire(blocking=False):
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"it is busy with as many runs as it allows ({max_runs}); try again shortly",
                {"Retry-After": str(RETRY_AFTER_SECONDS)},
            )
        return RunStream(runner.run(job), closing, when_box_is_gone=slots.release)

    return app


def _check_token(request: Request, token: str) -> None:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(offered.encode(), token.encode()):
        raise HTTPException(
            HTTPStatus.UNAUTHORIZED, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"}
        )


async def _read_job(request: Request) -> Job:
    too_large = HTTPException(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the request is larger than {MAX_LINE_BYTES} bytes"
    )
    if int(request.headers.get("Content-Length", 0)) > MAX_LINE_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_LINE_BYTES:
                raise too_large
        return decode_job(bytes(body))
    except ProtocolError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None
    except ClientDisconnect:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "the request broke off") from None
