"""How much of a server each user gets, and the counters that hold them to it."""

import math
import time
from collections import Counter
from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple

from shellguard.supervisor.protocol import MAX_JOB_BYTES, MIB

RETRY_AFTER_SECONDS = 5

DEFAULT_RATE = 60
MAX_WAIT_SECONDS = 600  # in the queue
REQUEST_BYTES = MIB // 2  # what any open request counts as, which bounds their number too
_MOST_COUNTERS = 10_000


class Refusal(Exception):
    """After one, nothing has run."""

    def __init__(self, status: HTTPStatus, reason: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.headers = headers or {}


class TooManyRequests(Refusal):
    """Always 429, never 503: a proxy can answer 503 for a job that it has already passed on."""

    def __init__(self, reason: str, seconds: int = RETRY_AFTER_SECONDS) -> None:
        super().__init__(HTTPStatus.TOO_MANY_REQUESTS, reason, {"Retry-After": str(seconds)})


class Quota(NamedTuple):
    runs: int
    queued: int
    memory: int
    rate: int | None  # runs a minute


class User(NamedTuple):
    name: str
    digest: str  # of the token that they came with
    quota: Quota


class Capacity(NamedTuple):
    """The owner's flags."""

    runs: int
    queued: int
    runs_each: int | None = None
    rate: int | None = None

    @property
    def memory(self) -> int:
        return 8 * MAX_JOB_BYTES + REQUEST_BYTES * (self.runs + self.queued)

    @property
    def user_quota(self) -> Quota:
        runs = self.runs_each or math.ceil(self.runs / 2)
        queued = math.ceil(self.queued / 4)
        memory = 2 * MAX_JOB_BYTES + REQUEST_BYTES * (runs + queued)
        return Quota(runs, queued, memory, self.rate or DEFAULT_RATE)

    @property
    def shared_quota(self) -> Quota:
        """The shared token may stand for a whole team, so it is one user only where the owner says so."""
        return Quota(self.runs_each or self.runs, self.queued, self.memory, self.rate)


class RateLimiter:
    """For each key, a minute's allowance, which can be spent at once and comes back evenly."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._restored_at: dict[str, float] = {}

    def seconds_to_wait(self, key: str, per_minute: int) -> int:
        owed = self._restored_at.get(key, -math.inf) - self._clock()
        return math.ceil(max(0, owed + 60 / per_minute - 60 - 1e-6))

    def spend(self, key: str, per_minute: int) -> None:
        now = self._clock()
        self._restored_at[key] = max(self._restored_at.pop(key, now), now) + 60 / per_minute
        if len(self._restored_at) > _MOST_COUNTERS:
            del self._restored_at[next(iter(self._restored_at))]


class MemoryBudget:
    """The bytes kept for each user: jobs arriving, waiting or running, and output not yet read."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.held: Counter[str] = Counter()


class Reservation:
    """One request's part of `MemoryBudget`."""

    def __init__(self, memory: MemoryBudget, user: User) -> None:
        self._memory = memory
        self._user = user
        self._size = 0
        self._released = False

    def ask(self, size: int) -> None:
        held = self._memory.held
        if held[self._user.name] + size > self._user.quota.memory:
            raise TooManyRequests("it holds as much of your uploads and unread output as it allows")
        if held.total() + size > self._memory.most:
            raise TooManyRequests("it is busy with as much data as it allows")
        self.add(size)

    @property
    def is_over_quota(self) -> bool:
        return not self._released and self._memory.held[self._user.name] > self._user.quota.memory

    def add(self, size: int) -> None:
        """For output, which cannot be refused. Past the user's quota, their runs wait for it to be read."""
        if not self._released:
            self._size += size
            self._memory.held[self._user.name] += size

    def release(self) -> None:
        self.add(-self._size)
        self._released = True
