"""A server's runs, each from its place in the queue to its last event. None of it outlasts the process."""

import asyncio
import secrets
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import closing, suppress
from enum import Enum
from http import HTTPStatus
from typing import Any

from shellguard.box.runner import BoxFailed, Inputs, Runner, RunnerError
from shellguard.box.server.api import MAX_INPUT_BYTES, Queued, Refused, encode_queue_event
from shellguard.box.server.limits import (
    RETRY_AFTER_SECONDS,
    Capacity,
    MemoryBudget,
    RateLimiter,
    Refusal,
    Reservation,
    TooManyRequests,
    User,
)
from shellguard.box.server.log import audit, say
from shellguard.box.server.queue import RunQueue, Ticket
from shellguard.box.server.relay import Relay
from shellguard.box.server.users import Authenticator
from shellguard.guard.redact import Redactor
from shellguard.guard.settings.runners import LOCAL
from shellguard.supervisor.protocol import (
    MIB,
    PROJECT_REFUSED,
    Content,
    Ended,
    Event,
    Failed,
    Input,
    Job,
    Notice,
    ProtocolError,
    Upload,
    encode,
)

_SHUTTING_DOWN = "it is shutting down"
_INPUT_MEMORY = 4 * MIB  # for the requests that are open at once
_MOST_UNSENT_BYTES = 8 * MIB  # of a project's changes, which could fill all of their user's quota
_BROKE = Failed("the server broke; its log says how")


class StopReason(Enum):
    """Why a run was ended from outside, as its client is told."""

    ABANDONED = "the connection was closed"
    REVOKED = "your token was revoked"
    SHUT_DOWN = "the server was shut down in the middle of the run"


class Run:
    """It belongs to the event loop, but for `_follow`, which has a thread of its own."""

    def __init__(self, job: Job, ticket: Ticket, address: str, reservation: Reservation) -> None:
        self.id = secrets.token_hex(16)
        self.ticket = ticket
        self.unsent: asyncio.Queue[bytes | None] = asyncio.Queue()  # None follows the last line
        self.reservation = reservation
        # Its own: if what others hold could keep out its keys, they could end the run.
        self.input_memory = MemoryBudget(_INPUT_MEMORY)
        self._job = job
        self._address = address
        self._loop = asyncio.get_running_loop()
        self._stopped: asyncio.Future[StopReason] = self._loop.create_future()
        self._inputs = Inputs()
        self._relay = Relay() if job.project else None
        self._unsent_bytes = 0
        self._input_bytes = 0
        self._last_sequence = 0
        self._arrived = time.monotonic()

    @property
    def user(self) -> User:
        return self.ticket.user

    def stop(self, why: StopReason) -> None:
        if not self._stopped.done():
            self._stopped.set_result(why)

    def feed(self, inputs: Sequence[Input], size: int, sequence: int) -> None:
        """A number that has been seen is passed over, so that a request can be sent again."""
        if any(isinstance(given, Upload) for given in inputs):
            raise ProtocolError("a project has a route of its own")
        if not self._job.terminal:
            raise Refusal(HTTPStatus.CONFLICT, "this run has no terminal")
        if sequence <= self._last_sequence:
            return
        if self._input_bytes + size > MAX_INPUT_BYTES:
            raise Refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a run takes {MAX_INPUT_BYTES // MIB} MiB of input"
            )
        self._input_bytes += size
        self._last_sequence = sequence
        for given in inputs:
            self._inputs.put(given)

    @property
    def relay(self) -> Relay:
        if not (self._relay and self.ticket.granted.done()):
            raise Refusal(HTTPStatus.CONFLICT, "this run does not wait for a project")
        return self._relay

    async def next_line(self) -> bytes | None:
        line = await self.unsent.get()
        self._count_unsent(-len(line or b""))
        return line

    async def wait_in_queue(self, queue: RunQueue, seconds: int) -> None:
        ways_out: list[asyncio.Future[Any]] = [self.ticket.granted, self._stopped]
        while not any(way.done() for way in ways_out):
            if time.monotonic() - self._arrived >= seconds:
                return
            self._send(encode_queue_event(Queued(queue.obstacle(self.user) or "")))
            await asyncio.wait(ways_out, timeout=1, return_when=asyncio.FIRST_COMPLETED)

    async def execute(self, runner: Runner) -> bytes:
        """Return the last line, once the box is gone or it is clear that there will be none."""
        if self._stopped.done() or not self.ticket.granted.done():
            return self._why_not_started()
        last: asyncio.Future[Ended | Failed] = self._loop.create_future()
        # Not an executor's thread, which a back end that hangs would keep the process waiting for.
        thread = threading.Thread(target=self._follow, args=[runner, last], daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            return encode(Failed(f"the server {error}, and nothing was run"))
        return encode(await last)

    def end(self, last_line: bytes) -> None:
        if self._relay:
            self._relay.close()
        self._send(last_line)
        self.unsent.put_nowait(None)

    def _why_not_started(self) -> bytes:
        if not self._stopped.done():
            return encode_queue_event(
                Refused("it is busy, and no box came free in time", RETRY_AFTER_SECONDS)
            )
        if (why := self._stopped.result()) is StopReason.SHUT_DOWN:
            return encode_queue_event(Refused(_SHUTTING_DOWN, RETRY_AFTER_SECONDS))
        return encode(Failed(f"{why.value}, and nothing was run"))

    def _follow(self, runner: Runner, result: asyncio.Future[Ended | Failed]) -> None:
        """Ahead of the client, as far as the user's quota of memory goes."""
        last: Ended | Failed = _BROKE
        began = time.monotonic()
        try:
            self._audit("started", runner=runner.name, waited=round(began - self._arrived, 3), **self._asked)
            last = self._forward_all_but_last(runner)
        except RunnerError as error:
            last = Failed(error.cause if isinstance(error, BoxFailed) else str(error))
            cause = Redactor([self._job.text]).start_of(last.message, 2000)  # a back end can quote the job
            if cause.startswith(PROJECT_REFUSED):  # the rest can name the client's files
                cause = PROJECT_REFUSED
            say(f"run {self.id} failed: {cause}")
        except Exception as error:  # without its message, which could quote the job
            place = traceback.extract_tb(error.__traceback__)[-1]
            say(f"run {self.id} broke the server: {type(error).__name__} at {place.filename}:{place.lineno}")
        finally:
            self._audit("ended", **self._outcome(last), seconds=round(time.monotonic() - began, 3))
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(result.set_result, last)

    def _forward_all_but_last(self, runner: Runner) -> Ended | Failed:
        if runner.name != LOCAL:
            self._forward(
                encode(Notice(f"the server passes this on. For its owner, that is {runner.boundary}"))
            )
        # What to redact was the client's decision, and has been taken.
        events = runner.run(self._job, send_secrets=True, inputs=self._inputs, project=self._relay)
        with closing(events):
            for event in events:  # at least one a second
                if isinstance(event, Ended):
                    return event
                while self._is_too_far_ahead(event) and not self.unsent.empty() and not self._stopped.done():
                    time.sleep(0.05)
                if self._stopped.done():
                    return Failed(self._stopped.result().value)
                # A notice of our runner's own is a runner's word like any other to the client.
                self._forward(encode(Notice(*event) if isinstance(event, Notice) else event))
        return _BROKE

    def _is_too_far_ahead(self, event: Event) -> bool:
        is_paced = isinstance(event, Content) and self._unsent_bytes > _MOST_UNSENT_BYTES
        return is_paced or self.reservation.is_over_quota

    def _forward(self, line: bytes) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._send, line)

    def _send(self, line: bytes) -> None:
        self._count_unsent(len(line))
        self.unsent.put_nowait(line)

    def _count_unsent(self, size: int) -> None:
        self._unsent_bytes += size
        self.reservation.add(size)

    def _audit(self, what: str, **facts: object) -> None:
        audit(what, run=self.id, person=self.user.name, address=self._address, **facts)

    @property
    def _asked(self) -> dict[str, object]:
        job = self._job
        return {
            "shell": job.shell,
            "text_bytes": len(job.script),
            "files": len(job.files),
            "network": "".join(job.network.split()),  # only its spaces can be of any length
            "terminal": job.terminal is not None,
            "project": job.project is not None,
        }

    def _outcome(self, last: Ended | Failed) -> dict[str, object]:
        if isinstance(last, Ended):
            return {"status": last.status, "exit_code": last.exit_code}
        status = self._stopped.result().name.lower().replace("_", "-") if self._stopped.done() else "failed"
        return {"status": status, "exit_code": None}


class Service:
    """Who is running what."""

    def __init__(self, runner: Runner, authenticator: Authenticator, capacity: Capacity) -> None:
        self.authenticator = authenticator
        self.memory = MemoryBudget(capacity.memory)
        self.draining = False
        self._runner = runner
        self._queue = RunQueue(capacity)
        self._rate = RateLimiter()
        self._runs: dict[Run, asyncio.Task[None]] = {}

    @property
    def run_count(self) -> int:
        return len(self._runs)

    def admit(self, user: User, max_wait: int) -> None:
        """Before a job is read, so that one with no chance costs nothing."""
        self._check_open()
        self._queue.check_room(user, will_wait=max_wait > 0)
        if rate := user.quota.rate:
            if wait := self._rate.seconds_to_wait(user.name, rate):
                raise TooManyRequests(f"you have started as many runs as it allows ({rate} a minute)", wait)
            self._rate.spend(user.name, rate)

    def submit(self, job: Job, user: User, address: str, reservation: Reservation, max_wait: int) -> Run:
        self._check_open()
        run = Run(job, self._queue.join(user, will_wait=max_wait > 0), address, reservation)
        self._runs[run] = asyncio.create_task(self._execute(run, max_wait))
        return run

    def find(self, run_id: str, user: User) -> Run:
        """Another user's run is answered for exactly as one that never was."""
        for run in self._runs:
            if run.user == user and run.id == run_id:
                return run
        raise Refusal(HTTPStatus.NOT_FOUND, "you have no such run on this server")

    def end_revoked_runs(self) -> None:
        revoked = set(filter(self.authenticator.is_revoked, {run.user for run in self._runs}))
        for run in self._runs:
            if run.user in revoked:
                run.stop(StopReason.REVOKED)

    def drain(self) -> None:
        """Take no more jobs, and hand back those that have not started."""
        self.draining = True
        for run in self._runs:
            if not run.ticket.granted.done():
                run.stop(StopReason.SHUT_DOWN)

    def end_all_runs(self) -> None:
        for run in self._runs:
            run.stop(StopReason.SHUT_DOWN)

    def _check_open(self) -> None:
        if self.draining:
            raise TooManyRequests(_SHUTTING_DOWN)

    async def _execute(self, run: Run, max_wait: int) -> None:
        try:
            await run.wait_in_queue(self._queue, max_wait)
            if self.authenticator.is_revoked(run.user):
                run.stop(StopReason.REVOKED)
            last_line = await run.execute(self._runner)
        finally:
            del self._runs[run]
            self._queue.leave(run.ticket)
        # Only now, so that a client who has seen the end can start its next run at once.
        run.end(last_line)
        if not self.draining:
            self._runner.warm_up()
