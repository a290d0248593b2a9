"""The hooks' side of the conversation, for the doctor."""

import os
import select
from contextlib import ExitStack, suppress
from io import FileIO

from shellguard.resident import folder
from shellguard.resident.folder import ANSWER, ASK, COLD, OFFER, READY, TAKEN


class Conversation(ExitStack):
    """One slot. Raises OSError if none is free, and TimeoutError if a line takes `patience` seconds."""

    def __init__(self, path: str, patience: float) -> None:
        super().__init__()
        folder.verify(path)
        with open(f"{path}/{OFFER}", encoding="ascii") as offer:
            room, variables, slots = offer.read().splitlines()
        self.room, self._variables, self._patience = int(room), variables.split(), patience
        self._slot = _take(path, slots.split())
        with ExitStack() as opening:
            self._ask = opening.enter_context(_opened(f"{path}/{self._slot}/{ASK}", os.O_RDWR))
            with _opened(answer := f"{path}/{self._slot}/{ANSWER}", os.O_RDWR):
                self._answer = opening.enter_context(_opened(answer, os.O_RDONLY))
            self.push(opening.pop_all())

    def ask(self, words: str, text: str, columns: int) -> str:
        return self.finish(text) if self.begin(words, columns) else COLD

    def begin(self, words: str, columns: int) -> bool:
        exported = [f"{name}={os.environ[name]}" for name in self._variables if name in os.environ]
        return self.exchange(words, str(os.getpid()), os.getcwd(), str(columns), *exported, "") == READY

    def finish(self, text: str) -> str:
        return self.exchange(text, self._slot)

    def send(self, *fields: str) -> None:
        self._ask.write("".join(f"{field}\0" for field in fields).encode(errors="surrogateescape"))

    def exchange(self, *fields: str) -> str:
        self.send(*fields)
        if not select.select([self._answer], [], [], self._patience)[0]:
            raise TimeoutError
        line = self._answer.readline().decode(errors="surrogateescape")
        return line.removesuffix("\n") if line.endswith("\n") else COLD


def _take(path: str, slots: list[str]) -> str:
    for slot in slots:
        with suppress(OSError), open(f"{path}/{slot}/{TAKEN}", "xb"):
            return slot
    raise FileNotFoundError("no slot is free")


def _opened(path: str, flags: int) -> FileIO:
    return FileIO(os.open(path, flags), "r+" if flags == os.O_RDWR else "r")
