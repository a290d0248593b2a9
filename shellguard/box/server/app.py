"""The routes. openapi.py describes them."""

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

from shellguard.box.server.api import (
    HEALTH_ROUTE,
    INPUT_ROUTE,
    MAX_INPUT_REQUEST_BYTES,
    OPENAPI_ROUTE,
    RUN_HEADER,
)
from shellguard.box.server.limits import MAX_WAIT_SECONDS, REQUEST_BYTES, Hold, Memory, Person, Refusal
from shellguard.box.server.listener import IDLE_SECONDS, Connection, Listener
from shellguard.box.server.openapi import description
from shellguard.box.server.run import Run, Stop
from shellguard.box.server.service import Service
from shellguard.supervisor.protocol import (
    MAX_FILES,
    MAX_JOB_BYTES,
    MAX_TEXT_BYTES,
    MEDIA_TYPE,
    RUNS_ROUTE,
    Alive,
    Job,
    ProtocolError,
    decode_input,
    decode_job,
    encode,
)

SILENCE_SECONDS = 30
LEAST_BYTES_A_SECOND = 16 * 1024
# Parsed, each `[],` takes twenty times its size. A real job has these marks only in its text and paths.
_MOST_PUNCTUATION = MAX_TEXT_BYTES + 20 * MAX_FILES


async def read_body(request: Request, most: int, hold: Hold, connection: Connection) -> bytes:
    too_large = Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the request is larger than {most} bytes")
    if (held := int(request.headers.get("Content-Length", 0))) > most:
        raise too_large
    hold.ask(held)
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
                    hold.ask(len(body) - held)
                    held = len(body)
                limit.reschedule(min(clock(), began + len(body) / LEAST_BYTES_A_SECOND) + SILENCE_SECONDS)
                connection.allow(SILENCE_SECONDS + IDLE_SECONDS)
    except TimeoutError:
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "the request came too slowly") from None
    except ClientDisconnect:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the request broke off") from None
    return bytes(body)


def job_in(body: bytes) -> Job:
    if sum(map(body.count, b"[{,")) > _MOST_PUNCTUATION:
        raise ProtocolError("it holds more values than any job")
    return decode_job(body)


UNREAD_SECONDS = 600  # long, since the reader may be a person at a pager
_QUIET_SECONDS = 2  # a back end that is still starting its box may say nothing for a while


class RunStream(StreamingResponse):
    def __init__(self, run: Run, connection: Connection, afterwards: ExitStack) -> None:
        # Proxies must pass each line on as it comes.
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no", RUN_HEADER: run.id}
        super().__init__(self._lines(), media_type=MEDIA_TYPE, headers=headers)
        self._run = run
        self._connection = connection
        self._afterwards = afterwards

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._afterwards:
            try:
                await super().__call__(scope, receive, send)
            finally:
                self._run.stop(Stop.ABANDONED)

    async def _lines(self) -> AsyncIterator[bytes]:
        while line := await self._next_line():
            self._connection.allow(UNREAD_SECONDS)
            yield line
            await asyncio.sleep(0)  # a long backlog must not hold up everyone else

    async def _next_line(self) -> bytes | None:
        try:
            async with asyncio.timeout(_QUIET_SECONDS):
                line = await self._run.unsent.get()
        except TimeoutError:
            return encode(Alive())
        self._run.hold.add(-len(line or b""))
        return line


def create_app(service: Service, listener: Listener) -> Starlette:
    def let_in(request: Request, visit: ExitStack) -> tuple[Person, Connection]:
        """The connection is the person's until `visit` ends."""
        connection = listener.connection(request.scope["client"], request.scope["server"])
        if connection is None:
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "the request came too slowly")
        person = service.logins.identify(request.headers.get("Authorization", ""), _address(request))
        visit.enter_context(connection.used())
        return person, connection

    async def start_run(request: Request) -> Response:
        with ExitStack() as visit:
            person, connection = let_in(request, visit)
            patience = _patience(request)
            hold = _hold(service.memory, person, visit)
            service.admit(person, patience)
            job = job_in(await read_body(request, MAX_JOB_BYTES, hold, connection))
            run = service.submit(job, person, _address(request), hold, patience)
            return RunStream(run, connection, afterwards=visit.pop_all())

    async def send_input(request: Request) -> Response:
        with ExitStack() as visit:
            person, connection = let_in(request, visit)
            run = service.find(request.path_params["run"], person)
            hold = _hold(run.input_memory, person, visit)
            body = await read_body(request, MAX_INPUT_REQUEST_BYTES, hold, connection)
            run.feed([decode_input(line) for line in body.splitlines()], len(body), _sequence(request))
            return Response(status_code=HTTPStatus.NO_CONTENT)

    async def health(_: Request) -> Response:
        status = "draining" if service.draining else "ok" if service.logins.can_read_people() else "broken"
        code = HTTPStatus.OK if status == "ok" else HTTPStatus.SERVICE_UNAVAILABLE
        return JSONResponse({"status": status}, code, {"Cache-Control": "no-store", "Connection": "close"})

    async def openapi(_: Request) -> Response:
        return Response(description(), media_type="application/json")

    routes = [
        Route(RUNS_ROUTE, start_run, methods=["POST"]),
        Route(INPUT_ROUTE, send_input, methods=["POST"]),
        Route(HEALTH_ROUTE, health),
        Route(OPENAPI_ROUTE, openapi),
    ]
    refusals = dict.fromkeys((Refusal, ProtocolError, HTTPException), _refuse)
    app = Starlette(routes=routes, exception_handlers=refusals)
    app.router.redirect_slashes = False
    return app


def _hold(memory: Memory, person: Person, visit: ExitStack) -> Hold:
    hold = Hold(memory, person)
    visit.callback(hold.release)
    hold.ask(REQUEST_BYTES)
    return hold


async def _refuse(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    refusal = error if isinstance(error, Refusal) else Refusal(HTTPStatus.BAD_REQUEST, str(error))
    return JSONResponse({"error": str(refusal)}, refusal.status, refusal.headers)


def _address(request: Request) -> str:
    return str(request.scope["client"][0])


def _patience(request: Request) -> int:
    """The seconds that the client will spend in the queue, from `Prefer: wait=SECONDS`."""
    found = re.search(r"(?:^|,)\s*wait\s*=\s*([0-9]{1,9})", request.headers.get("Prefer", ""), re.IGNORECASE)
    return min(int(found[1]), MAX_WAIT_SECONDS) if found else 0


def _sequence(request: Request) -> int:
    text = request.query_params.get("sequence", "")
    if not re.fullmatch(r"[1-9][0-9]{0,15}", text):
        raise ProtocolError("'sequence' must count the run's input requests from 1")
    return int(text)
