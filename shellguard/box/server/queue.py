"""Who gets the next box."""

import asyncio
from collections import Counter, deque

from shellguard.box.server.limits import Capacity, NotNow, Person


class Turn:
    def __init__(self, person: Person) -> None:
        self.person = person
        self.granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()


class Turns:
    """A free box goes to whoever has the fewest, and among equals in rotation."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._running: Counter[str] = Counter()
        self._waiting: dict[str, deque[Turn]] = {}  # in the order of the rotation

    def obstacle(self, person: Person) -> str | None:
        """Why this person cannot have a box now. It tells nothing of anyone else's runs."""
        if self._running[person.name] >= person.share.runs < self._capacity.runs:
            return f"it is busy with as many of your runs as it allows ({person.share.runs})"
        if self._running.total() >= self._capacity.runs:
            return f"it is busy with as many runs as it allows ({self._capacity.runs})"
        return None

    def check_room(self, person: Person, *, will_wait: bool) -> None:
        if (obstacle := self.obstacle(person)) and not (will_wait and self._can_queue(person)):
            raise NotNow(obstacle)

    def join(self, person: Person, *, will_wait: bool) -> Turn:
        self.check_room(person, will_wait=will_wait)
        turn = Turn(person)
        self._waiting.setdefault(person.name, deque()).append(turn)
        self._grant()
        return turn

    def leave(self, turn: Turn) -> None:
        if turn.granted.done():
            self._running[turn.person.name] -= 1
            self._grant()
        else:
            self._dequeue(turn)

    def _can_queue(self, person: Person) -> bool:
        own, everyone = len(self._waiting.get(person.name, ())), sum(map(len, self._waiting.values()))
        return own < person.share.queued and everyone < self._capacity.queued

    def _grant(self) -> None:
        while ready := [line[0] for line in self._waiting.values() if not self.obstacle(line[0].person)]:
            turn = min(ready, key=lambda turn: self._running[turn.person.name])
            name = turn.person.name
            self._waiting[name] = self._waiting.pop(name)
            self._dequeue(turn)
            self._running[name] += 1
            turn.granted.set_result(None)

    def _dequeue(self, turn: Turn) -> None:
        line = self._waiting[turn.person.name]
        line.remove(turn)
        if not line:
            del self._waiting[turn.person.name]
