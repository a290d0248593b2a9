"""Resident checkers for the shells to ask: the real one, and one that does as a test says."""

import atexit
import functools
import os
import select
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from shellguard.analysis.place import Names
from shellguard.hooks.resident import control, folder
from shellguard.hooks.shell.names import split_names
from tests.support.terminal import PATIENCE_SECONDS


def shared_runtime():
    """The runtime folder of a real resident that is up. It serves many tests, as it serves many shells."""
    path = _runtime() / folder.name()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (control.is_running(str(path)) and (path / folder.OFFER).exists()):
        assert time.monotonic() < deadline, "the resident did not come up"
        # It would leave with this test's home, in the middle of a later test.
        with mock.patch.dict(os.environ, HOME=str(path.parent), XDG_CONFIG_HOME=str(path.parent)):
            control.start(str(path))
        time.sleep(0.1)
    return path.parent


@functools.cache
def _runtime():
    path = Path(tempfile.mkdtemp(prefix="shellguard-test-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)  # which is the resident's cue to leave
    return path


class Request(NamedTuple):
    words: str
    directory: str
    variables: list[str]
    text: str
    names: Names
    told: list[str]  # the answers about variables


class StandIn:
    """Says `greeting` to the head of each request and `answer` to its text. None is silence.

    Before it answers, it asks about each variable in `questions`.
    """

    def __init__(self, runtime, *, room=4096, slots=40):
        self.runtime, self.folder = runtime, runtime / folder.name()
        self.greeting, self.answer = "ready\n", "pass\t\n"
        self.heads, self.requests, self.questions = [], [], []
        self.folder.mkdir(mode=0o700, parents=True)
        self._lock = folder.opened(str(self.folder))  # or a cold check would start a real one here
        assert folder.take_lock(self._lock)
        self._slots = {}
        for number in range(slots):
            slot = self.folder / f"slot-{number}"
            slot.mkdir(mode=0o700)
            ask, answer = (self._pipe(slot / name) for name in (folder.ASK, folder.ANSWER))
            self._slots[ask] = (slot.name, answer, bytearray())
        names = " ".join(name for name, *_ in self._slots.values())
        (self.folder / folder.OFFER).write_text(f"{room}\nSHOWN HIDDEN MISSING\n{names}\n")
        self._is_serving = True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def die(self):
        """As if killed: the folder stays."""
        self._is_serving = False
        self._thread.join()
        while self._slots:
            ask, (_, answer, _) = self._slots.popitem()
            os.close(ask)
            os.close(answer)

    def close(self):
        self.die()
        os.close(self._lock)

    @staticmethod
    def _pipe(path):
        os.mkfifo(path, 0o600)
        return os.open(path, os.O_RDWR)

    def _serve(self):
        while self._is_serving:
            for ask in select.select(list(self._slots), [], [], 0.02)[0]:
                name, answer, received = self._slots[ask]
                received += os.read(ask, 65536)
                os.write(answer, self._reply(name, received.decode(errors="replace")).encode())

    def _reply(self, slot, received):
        head, is_whole, rest = received.partition("\0\0")
        if not is_whole:
            return ""
        words, _, directory, _, *variables = head.split("\0")
        if not rest:
            self.heads.append(words)
            return self.greeting or ""
        body, is_whole, told = rest.partition(f"\0{slot}\0")
        if not is_whole or told[-1:] not in ("", "\0"):
            return ""
        if words.startswith("listen"):
            return "quiet\n"
        if told.count("\0") < len(self.questions):
            return f"variable {self.questions[told.count(chr(0))]}\n"
        names, text = split_names(body)
        request = Request(words, directory, variables, text, names, told.split("\0")[:-1])
        self.requests.append(request)
        return (self.answer(request) if callable(self.answer) else self.answer) or ""
