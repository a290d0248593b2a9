"""The routes, which openapi.py describes. A request is read within limits of size, time and memory."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import ExitStack
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from shellguard.box.server import api
from shellguard.box.server.limits import (
    MAX_WAIT_SECONDS,
    REQUEST_BYTES,
    MemoryBudget,
    Refusal,
    Reservation,
    User,
)
from shellguard.box.server.listener import IDLE_SECONDS, Connection, Listener
from shellguard.box.server.openapi import description
from shellguard.box.server.service import Run, Service, StopReason
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import Alive, Job, ProtocolError, encode

SILENCE_SECONDS = 30
LEAST_BYTES_A_SECOND = 16 * 1024
# Parsed, each `[],` takes twenty times its size. A real job has these marks only in its text and paths.
_MOST_PUNCTUATION = protocol.MAX_TEXT_BYTES + 20 * protocol.MAX_FILES

UNREAD_SECONDS = 600  # long, since the reader may be a user at a pager
_QUIET_SECONDS = 2  # a back end that is still starting its box may say nothing for a while


async def _read_body(request: Request, most: int, reservation: Reservation, connection: Connection) -> bytes:
    too_large = Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the request is larger than {most} bytes")
    if (held := int(request.headers.get("Content-Length", 0))) > most:
        raise too_large
    reservation.ask(held)
    body = bytearray()
    clock = asyncio.get_running_loop().time
    began = clock()
    connection.allow(SILENCE_SECONDS + IDLE_SECONDS)
    try:
        async with asyncio.timeout(SILENCE_SECONDS) as limit:
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise too_large
                if len(body) > held:
                    reservation.ask(len(body) - held)
                    held = len(body)
                limit.reschedule(min(clock(), began + len(body) / LEAST_BYTES_A_SECOND) + SILENCE_SECONDS)
                connection.allow(SILENCE_SECONDS + IDLE_SECONDS)
    except TimeoutError:
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "the request came too slowly") from None
    except ClientDisconnect:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the request broke off") from None
    return bytes(body)


def _parse_job(body: bytes) -> Job:
    if sum(map(body.count, b"[{,")) > _MOST_PUNCTUATION:
        raise ProtocolError("it holds more values than any job")
    return protocol.decode_job(body)


class RunStream(StreamingResponse):
    """A run as an HTTP response. The box lives no longer than the connection."""

    def __init__(self, run: Run, connection: Connection, cleanup: ExitStack) -> None:
        # Proxies must pass each line on as it comes.
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no", api.RUN_HEADER: run.id}
        super().__init__(self._lines(), media_type=protocol.MEDIA_TYPE, headers=headers)
        self._run = run
        self._connection = connection
        self._cleanup = cleanup

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._cleanup:
            try:
                await super().__call__(scope, receive, send)
            finally:
                self._run.stop(StopReason.ABANDONED)

    async def _lines(self) -> AsyncIterator[bytes]:
        while line := await self._next_line():
            self._connection.allow(UNREAD_SECONDS)
            yield line
            await asyncio.sleep(0)  # a long backlog must not hold up everyone else

    async def _next_line(self) -> bytes | None:
        try:
            async with asyncio.timeout(_QUIET_SECONDS):
                return await self._run.next_line()
        except TimeoutError:
            return encode(Alive())


def create_app(service: Service, listener: Listener) -> Starlette:
    def authenticate(request: Request, cleanup: ExitStack) -> tuple[User, Connection]:
        """The connection is the user's until `cleanup` ends."""
        connection = listener.connection(request.scope["client"], request.scope["server"])
        if connection is None:
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "the request came too slowly")
        user = service.authenticator.identify(request.headers.get("Authorization", ""), _address(request))
        cleanup.enter_context(connection.used())
        return user, connection

    async def start_run(request: Request) -> Response:
        with ExitStack() as cleanup:
            user, connection = authenticate(request, cleanup)
            max_wait = _max_wait(request)
            reservation = _reserve(service.memory, user, cleanup)
            service.admit(user, max_wait)
            job = _parse_job(await _read_body(request, protocol.MAX_JOB_BYTES, reservation, connection))
            run = service.submit(job, user, _address(request), reservation, max_wait)
            return RunStream(run, connection, cleanup=cleanup.pop_all())

    async def send_input(request: Request) -> Response:
        with ExitStack() as cleanup:
            user, connection = authenticate(request, cleanup)
            run = service.find(request.path_params["run"], user)
            reservation = _reserve(run.input_memory, user, cleanup)
            body = await _read_body(request, api.MAX_INPUT_REQUEST_BYTES, reservation, connection)
            run.feed(
                [protocol.decode_input(line) for line in body.splitlines()], len(body), _sequence(request)
            )
            return Response(status_code=HTTPStatus.NO_CONTENT)

    async def send_project(request: Request) -> Response:
        with ExitStack() as cleanup:
            user, connection = authenticate(request, cleanup)
            relay, sequence = service.find(request.path_params["run"], user).relay, _sequence(request)
            reservation = _reserve(service.memory, user, cleanup)
            await relay.put(sequence, await _read_body(request, api.MAX_PIECE_BYTES, reservation, connection))
            return Response(status_code=HTTPStatus.NO_CONTENT)

    async def health(_: Request) -> Response:
        status = (
            "draining" if service.draining else "ok" if service.authenticator.can_read_users() else "broken"
        )
        code = HTTPStatus.OK if status == "ok" else HTTPStatus.SERVICE_UNAVAILABLE
        return JSONResponse({"status": status}, code, {"Cache-Control": "no-store", "Connection": "close"})

    async def openapi(_: Request) -> Response:
        return Response(description(), media_type="application/json")

    routes = [
        Route(protocol.RUNS_ROUTE, start_run, methods=["POST"]),
        Route(api.INPUT_ROUTE, send_input, methods=["POST"]),
        Route(api.PROJECT_ROUTE, send_project, methods=["POST"]),
        Route(api.HEALTH_ROUTE, health),
        Route(api.OPENAPI_ROUTE, openapi),
    ]
    refusals = dict.fromkeys((Refusal, ProtocolError, HTTPException), _refuse)
    app = Starlette(routes=routes, exception_handlers=refusals)
    app.router.redirect_slashes = False
    return app


def _reserve(memory: MemoryBudget, user: User, cleanup: ExitStack) -> Reservation:
    reservation = Reservation(memory, user)
    cleanup.callback(reservation.release)
    reservation.ask(REQUEST_BYTES)
    return reservation


async def _refuse(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    refusal = error if isinstance(error, Refusal) else Refusal(HTTPStatus.BAD_REQUEST, str(error))
    return JSONResponse({"error": str(refusal)}, refusal.status, refusal.headers)


def _address(request: Request) -> str:
    return str(request.scope["client"][0])


def _max_wait(request: Request) -> int:
    """The seconds that the client will spend in the queue, from `Prefer: wait=SECONDS`."""
    found = re.search(r"(?:^|,)\s*wait\s*=\s*([0-9]{1,9})", request.headers.get("Prefer", ""), re.IGNORECASE)
    return min(int(found[1]), MAX_WAIT_SECONDS) if found else 0


def _sequence(request: Request) -> int:
    text = request.query_params.get("sequence", "")
    if not re.fullmatch(r"[1-9][0-9]{0,15}", text):
        raise ProtocolError("'sequence' must count the run's requests to this route from 1")
    return int(text)
