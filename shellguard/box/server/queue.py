"""Who gets the next box."""

import asyncio
from collections import Counter, deque

from shellguard.box.server.limits import Capacity, TooManyRequests, User


class Ticket:
    def __init__(self, user: User) -> None:
        self.user = user
        self.granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()


class RunQueue:
    """A free box goes to whoever has the fewest, and among equals in rotation."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._running: Counter[str] = Counter()
        self._waiting: dict[str, deque[Ticket]] = {}  # in the order of the rotation

    def obstacle(self, user: User) -> str | None:
        """Why this user cannot have a box now. It tells nothing of anyone else's runs."""
        if self._running[user.name] >= user.quota.runs < self._capacity.runs:
            return f"it is busy with as many of your runs as it allows ({user.quota.runs})"
        if self._running.total() >= self._capacity.runs:
            return f"it is busy with as many runs as it allows ({self._capacity.runs})"
        return None

    def check_room(self, user: User, *, will_wait: bool) -> None:
        if (obstacle := self.obstacle(user)) and not (will_wait and self._can_queue(user)):
            raise TooManyRequests(obstacle)

    def join(self, user: User, *, will_wait: bool) -> Ticket:
        self.check_room(user, will_wait=will_wait)
        ticket = Ticket(user)
        self._waiting.setdefault(user.name, deque()).append(ticket)
        self._grant()
        return ticket

    def leave(self, ticket: Ticket) -> None:
        if ticket.granted.done():
            self._running[ticket.user.name] -= 1
            self._grant()
        else:
            self._dequeue(ticket)

    def _can_queue(self, user: User) -> bool:
        own, everyone = len(self._waiting.get(user.name, ())), sum(map(len, self._waiting.values()))
        return own < user.quota.queued and everyone < self._capacity.queued

    def _grant(self) -> None:
        while ready := [line[0] for line in self._waiting.values() if not self.obstacle(line[0].user)]:
            ticket = min(ready, key=lambda ticket: self._running[ticket.user.name])
            name = ticket.user.name
            self._waiting[name] = self._waiting.pop(name)
            self._dequeue(ticket)
            self._running[name] += 1
            ticket.granted.set_result(None)

    def _dequeue(self, ticket: Ticket) -> None:
        line = self._waiting[ticket.user.name]
        line.remove(ticket)
        if not line:
            del self._waiting[ticket.user.name]
