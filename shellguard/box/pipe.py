"""Talking to a supervisor over a byte pipe, whose far end may be slow, dead or hostile."""

import math
import os
import selectors
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

from shellguard.box.runner import (
    BoxFailed,
    CutShort,
    Feed,
    Lines,
    OwnNotice,
    Runner,
    RunnerError,
    split_lines,
)
from shellguard.supervisor.protocol import TRANSFER_SECONDS, Alive, Job, Policy, Upload, encode

GREETING = "shellguard-is-listening"  # starts a line from the far end, once it is ready for the supervisor
START_SECONDS = 180  # enough to find and type a passphrase
SILENCE_SECONDS = 60  # a live supervisor speaks every second
SPARE_SECONDS = 180  # beyond the paste's own time: to send the job, build the box and bring back the results
TICK_SECONDS = 1.0
SECONDS_BETWEEN_NOTICES = 15
_SECONDS_BEFORE_A_NOTICE = 5
_SECONDS_TO_CLEAN_UP = 10
_KEPT_BYTES = 1200  # of what a program says beside the protocol
_CHUNK_BYTES = 64 * 1024
_UPLOAD_BYTES = 256 * 1024


class Pipe(ABC):
    """To a supervisor. Leaving its context hangs up, which destroys the box."""

    sent = 0  # bytes that the far end has taken so far
    stderr_tail = b""
    _chunk_bytes = _CHUNK_BYTES

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def send(self, messages: Iterable[bytes]) -> None:
        """Returns at once. Another thread goes through `messages`, which may block."""
        threading.Thread(target=self._write_all, args=[messages], daemon=True).start()

    @abstractmethod
    def receive(self, seconds: float) -> bytes | None:
        """None if nothing came in that time, and empty at the end."""

    @abstractmethod
    def last_words(self) -> str:
        """Why it ended, as the tool or the service put it."""

    def add_stderr(self, said: bytes) -> None:
        self.stderr_tail = (self.stderr_tail + said)[-_KEPT_BYTES:]

    def _write_all(self, messages: Iterable[bytes]) -> None:
        with suppress(OSError):  # reading will tell
            for message in messages:
                start = 0
                while start < len(message):
                    written = self._write(message[start : start + self._chunk_bytes])
                    start += written
                    self.sent += written

    @abstractmethod
    def _write(self, data: bytes) -> int:
        """How much of it was taken. Raises `OSError` once nothing more can be."""


def lifetime(policy: Policy, job: Job) -> int:
    """Seconds after which a box must be gone, whatever has become of its client and its supervisor."""
    transfers = 2 * TRANSFER_SECONDS if job.project else 0
    return math.ceil(min(job.timeout, policy.limits.seconds)) + SPARE_SECONDS + transfers


def _messages(opening: bytes, job: Job, feed: Feed) -> Iterator[bytes]:
    yield opening
    if job.project:
        for piece in feed.archive():
            for start in range(0, len(piece) or 1, _UPLOAD_BYTES):
                yield encode(Upload(piece[start : start + _UPLOAD_BYTES]))
            if not piece:
                break
        else:
            return
    if job.terminal:
        yield from map(encode, iter(feed.inputs.get, None))


class PipeRunner(Runner):
    _policy: Policy

    def _converse(self, pipe: Pipe, opening: bytes, job: Job, feed: Feed) -> Lines:
        """Send `opening` and then the feed, and yield the lines that come back."""
        pipe.send(_messages(opening, job, feed))
        answered = False
        for line in split_lines(self._chunks(pipe, len(opening), feed, lifetime(self._policy, job))):
            if line.endswith(b"\n"):  # for a line that broke off, the pipe's last words say more
                yield line
                answered = True
        if not answered:
            raise BoxFailed(self.name, pipe.last_words())
        # Indented, so that no line from the far end can pass for one of ours.
        raise CutShort("it stopped answering (" + pipe.last_words().replace("\n", "\n  ") + ")")

    def _chunks(self, pipe: Pipe, opening_bytes: int, feed: Feed, seconds: int) -> Iterator[bytes]:
        clock = WaitClock()
        heard = delivered = 0.0
        while (chunk := clock.receive(pipe)) != b"":
            # A job or a project on a slow link is progress. Keys that go in while nothing comes out are not.
            if chunk or delivered < (pipe.sent if feed.is_uploading else min(pipe.sent, opening_bytes)):
                heard, delivered = clock.seconds, pipe.sent
            if clock.seconds - heard > SILENCE_SECONDS:
                raise CutShort(f"it said nothing for {SILENCE_SECONDS} seconds")
            if clock.seconds > seconds:
                raise CutShort("it went on long after the time-out")
            if chunk:
                yield chunk

    def _await_greeting(
        self, pipe: Pipe, waiting: str, *, worth_telling: Callable[[str], bool] = lambda said: True
    ) -> Generator[bytes | OwnNotice, None, str]:
        """Pass over all that comes before `GREETING`, and return the rest of its line.

        Nothing is sent until then. If it takes a while, the user is told `waiting` and the tool's words.
        """
        clock = WaitClock()
        seen = b""
        told = False
        while (chunk := clock.receive(pipe)) != b"":
            seen = seen[-_KEPT_BYTES:] + (chunk or b"")
            greeting, whole, _ = seen.partition(f"{GREETING} ".encode())[2].partition(b"\n")
            if whole:
                pipe.stderr_tail = b""
                return as_text(greeting)
            said = as_text(pipe.stderr_tail + seen[-_KEPT_BYTES:])
            if clock.seconds > START_SECONDS:
                cause = f"it was not ready after {START_SECONDS} seconds"
                raise self._not_started(f"{cause}, and last said:\n{said}" if said else cause)
            if clock.seconds > _SECONDS_BEFORE_A_NOTICE and not told and worth_telling(said):
                told = True
                yield OwnNotice(f"{waiting}, which says: {said[-300:]}" if said else waiting)
            elif chunk is None:
                yield encode(Alive())  # so that whoever reads can end the wait
        last_words = pipe.last_words()
        raise self._not_started("\n".join(filter(None, (as_text(seen[-300:]), last_words))))

    def _not_started(self, cause: str) -> BoxFailed:
        return BoxFailed(self.name, "\n".join(filter(None, (cause, self._fix(cause), "Nothing was run."))))

    def _fix(self, cause: str) -> str | None:
        """What to do about a failure to start, where the cause is a known one."""
        return None


class WaitClock:
    """Time spent waiting for the far end. A slow reader, Ctrl-Z or a closed lid is not its fault."""

    seconds = 0.0

    def receive(self, pipe: Pipe) -> bytes | None:
        began = time.monotonic()
        chunk = pipe.receive(TICK_SECONDS)
        self.seconds += min(time.monotonic() - began, 2 * TICK_SECONDS)
        return chunk


def as_text(said: bytes) -> str:
    return said.decode(errors="backslashreplace").replace("\r\n", "\n").strip()


class ProcessPipe(Pipe):
    """Through a program on this machine: the supervisor itself, ssh or a container engine.

    The end of its input is the order to destroy the box, and comes too if we are killed.
    """

    def __init__(self, command: Sequence[str], env: Mapping[str, str], *, prompts: bool = False) -> None:
        """Only a program that `prompts` keeps our terminal: Ctrl-C must not stop the one who cleans up."""
        import subprocess  # not before: the card loads this module

        self._name = os.path.basename(command[0])
        far_input, self._input = os.pipe()
        try:
            self._process = subprocess.Popen(
                command,
                stdin=far_input,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                start_new_session=not prompts,
            )
        except OSError as error:
            os.close(self._input)
            raise RunnerError(f"cannot start {self._name}: {error.strerror}") from None
        finally:
            os.close(far_input)
        assert self._process.stdout and self._process.stderr
        self._output, self._errors = self._process.stdout, self._process.stderr
        self._closing = threading.Event()
        self._writing = threading.Lock()
        os.set_blocking(self._input, False)

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        with self._writing:
            os.close(self._input)
        self._output.close()
        try:
            self._wait(_SECONDS_TO_CLEAN_UP if self.sent else 0)
        finally:
            self._stop()
            self._errors.close()

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def _stop(self) -> None:
        self._process.terminate()  # first, so that one at a prompt puts the terminal back
        if not self._wait(TICK_SECONDS):
            self._process.kill()
            self._process.wait()

    def _wait(self, seconds: float) -> bool:
        from subprocess import TimeoutExpired

        with suppress(TimeoutExpired):
            self._process.wait(seconds)
        return self.status is not None

    def _write(self, data: bytes) -> int:
        with self._writing:
            if self._closing.is_set():
                raise BrokenPipeError
            return os.write(self._input, data) if _ready([self._input], selectors.EVENT_WRITE, 0.05) else 0

    def receive(self, seconds: float) -> bytes | None:
        streams = [stream.fileno() for stream in (self._output, self._errors) if not stream.closed]
        ready = _ready(streams, selectors.EVENT_READ, seconds)
        if not self._errors.closed and self._errors.fileno() in ready:
            self._read_stderr()
        return os.read(self._output.fileno(), _CHUNK_BYTES) if self._output.fileno() in ready else None

    def _read_stderr(self) -> None:
        said = os.read(self._errors.fileno(), _CHUNK_BYTES)
        self.add_stderr(said)
        if not said:
            self._errors.close()

    def last_words(self) -> str:
        deadline = time.monotonic() + 2 * TICK_SECONDS
        while not self._errors.closed and (left := deadline - time.monotonic()) > 0:
            if _ready([self._errors.fileno()], selectors.EVENT_READ, left):
                self._read_stderr()
        self._wait(_SECONDS_TO_CLEAN_UP)
        return as_text(self.stderr_tail) or f"{self._name} {_ending(self.status)}"


def _ending(status: int | None) -> str:
    if status is None:
        return "closed its output"
    return f"was killed by signal {-status}" if status < 0 else f"exited with {status}"


def _ready(descriptors: list[int], event: int, seconds: float) -> list[int]:
    with selectors.DefaultSelector() as selector:  # a busy server has descriptors past the reach of select()
        for descriptor in descriptors:
            selector.register(descriptor, event)
        return [key.fd for key, _ in selector.select(seconds)]
