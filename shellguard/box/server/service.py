"""All that a server knows while it lives: who is running what. None of it needs to outlast the process."""

import asyncio
from http import HTTPStatus

from shellguard.box.runner import Runner
from shellguard.box.server.limits import Capacity, Hold, Memory, NotNow, Person, Rate, Refusal
from shellguard.box.server.queue import Turns
from shellguard.box.server.run import SHUTTING_DOWN, Run, Stop
from shellguard.box.server.users import Logins
from shellguard.supervisor.protocol import Job


class Service:
    def __init__(self, runner: Runner, logins: Logins, capacity: Capacity) -> None:
        self.logins = logins
        self.memory = Memory(capacity.memory)
        self.draining = False
        self._runner = runner
        self._turns = Turns(capacity)
        self._rate = Rate()
        self._runs: dict[Run, asyncio.Task[None]] = {}

    @property
    def run_count(self) -> int:
        return len(self._runs)

    def admit(self, person: Person, patience: int) -> None:
        """Before a job is read, so that one with no chance costs nothing."""
        self._check_open()
        self._turns.check_room(person, will_wait=patience > 0)
        if rate := person.share.rate:
            if wait := self._rate.seconds_to_wait(person.name, rate):
                raise NotNow(f"you have started as many runs as it allows ({rate} a minute)", wait)
            self._rate.spend(person.name, rate)

    def submit(self, job: Job, person: Person, address: str, hold: Hold, patience: int) -> Run:
        self._check_open()
        run = Run(job, self._turns.join(person, will_wait=patience > 0), address, hold)
        self._runs[run] = asyncio.create_task(self._conduct(run, patience))
        return run

    def find(self, run_id: str, person: Person) -> Run:
        """Another person's run is answered for exactly as one that never was."""
        for run in self._runs:
            if run.person == person and run.id == run_id:
                return run
        raise Refusal(HTTPStatus.NOT_FOUND, "you have no such run on this server")

    def end_revoked_runs(self) -> None:
        revoked = set(filter(self.logins.is_revoked, {run.person for run in self._runs}))
        for run in self._runs:
            if run.person in revoked:
                run.stop(Stop.REVOKED)

    def drain(self) -> None:
        """Take no more jobs, and hand back those that have not started."""
        self.draining = True
        for run in self._runs:
            if not run.turn.granted.done():
                run.stop(Stop.SHUT_DOWN)

    def end_all_runs(self) -> None:
        for run in self._runs:
            run.stop(Stop.SHUT_DOWN)

    def _check_open(self) -> None:
        if self.draining:
            raise NotNow(SHUTTING_DOWN)

    async def _conduct(self, run: Run, patience: int) -> None:
        try:
            await run.wait_for_turn(self._turns, patience)
            if self.logins.is_revoked(run.person):
                run.stop(Stop.REVOKED)
            last_line = await run.execute(self._runner)
        finally:
            del self._runs[run]
            self._turns.leave(run.turn)
        # Only now, so that a client who has seen the end can start its next run at once.
        run.end(last_line)
        if not self.draining:
            self._runner.warm_up()
