"""What every runner is, and the rules that hold whatever the back end."""

import io
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from queue import SimpleQueue
from typing import Protocol

from shellguard.errors import ShellGuardError
from shellguard.files import SettingsError
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import Ended, Event, Failed, Input, Job, Notice, ProtocolError, Receiving

MAX_STREAM_MIB = 1024  # a project's changes can be half of that

# For a job with a terminal, fed by another thread. None follows once the run is over.
Inputs = SimpleQueue[Input | None]
# Ends the boundary of a runner that is known to allow no inner box, the only thing that enforces the proxy.
BARE = "the box is bare: no sudo or apt, and given a network, it can reach private ones too"


class RunnerError(ShellGuardError):
    """The runner failed, as opposed to the paste."""

    exit_code = 125


class BoxFailed(RunnerError):
    """The runner itself said what went wrong."""

    def __init__(self, runner: str, cause: str) -> None:
        self.cause = cause
        # Indented, so that no line from the runner can pass for one of ours.
        super().__init__(f'runner "{runner}" failed: ' + cause[:2000].replace("\n", "\n  "))


class CutShort(Exception):
    """The job may have started, and its end never arrived. `Runner.run` makes a `RunnerError` of it."""


class OwnNotice(Notice):
    """A notice that is ours rather than the runner's."""


Lines = Generator[bytes | OwnNotice, None, None]


class ProjectSource(Protocol):
    """Where a job's project comes from."""

    @property
    def top(self) -> str | None:
        """Its real folder on this machine, which `local` may overlay. None if it came from a client."""

    def archive(self, *, whole: bool) -> Iterator[bytes]:
        """A gzipped tar, in pieces, as `Receiving` asks. Raises `ShellGuardError`."""


class Feed:
    """What follows a job: its project's archive once the box asks for that, and then what is typed."""

    def __init__(self, inputs: Inputs, project: ProjectSource | None = None) -> None:
        self.inputs = inputs
        self.is_uploading = False
        self.project = project
        self._request: Receiving | None = None
        self._settled = threading.Event()
        self._error: Exception | None = None

    def archive(self) -> Iterator[bytes]:
        """For another thread, since it waits. An empty piece ends it, and is missing if it broke off."""
        self._settled.wait()
        if not (self.project and self._request):
            return
        self.is_uploading = True
        try:
            yield from filter(None, self.project.archive(whole=self._request.whole))
            yield b""
        except Exception as error:  # raised again by `check`
            self._error = error
        finally:
            self.is_uploading = False

    def ask(self, request: Receiving) -> None:
        self._request = self._request or request
        self._settled.set()

    def check(self) -> None:
        """Raises what kept the archive from being made."""
        if self._error:
            raise self._error from None

    def close(self) -> None:
        self._settled.set()
        self.inputs.put(None)


class Runner(ABC):
    name: str
    remote: bool  # whether the text leaves this process for one that somebody else may own
    on_this_machine: bool  # whether what the box sends would, or might, come from the user's address
    boundary: str  # one line: what the box protects and what it exposes
    advice: str | None = None  # one line on how to get a stronger boundary

    def run(
        self,
        job: Job,
        *,
        send_secrets: bool = False,
        inputs: Inputs | None = None,
        project: ProjectSource | None = None,
    ) -> Generator[Event, None, None]:
        """Yield events up to `Ended`, or raise `RunnerError`. Closing the generator destroys the box."""
        try:
            job.check()
        except ProtocolError as error:
            raise RunnerError(f"nothing was sent to a box: {error}") from None
        if job.project and project is None:
            raise RunnerError("nothing was sent to a box: the job's project has no source")
        if self.remote and not send_secrets:
            job, kinds = _without_secrets(job)
            if kinds:
                yield OwnNotice(f"redacted before sending, so the run may go differently: {', '.join(kinds)}")
        feed = Feed(inputs or Inputs(), project if job.project else None)
        try:
            with closing(self._exchange(job, feed)) as lines:
                for line in lines:
                    event = line if isinstance(line, OwnNotice) else self._decode(line)
                    feed.check()
                    if isinstance(event, Receiving):
                        feed.ask(event)
                    if isinstance(event, Failed):
                        raise BoxFailed(self.name, event.message)
                    yield event
                    if isinstance(event, Ended):
                        return
            raise CutShort("it stopped answering")
        except CutShort as cause:
            feed.check()
            raise RunnerError(
                f'the stream from runner "{self.name}" was cut short: {cause}. '
                "How the run ended is not known."
            ) from None
        except SettingsError as error:  # a token is read only when it is needed
            raise RunnerError(str(error)) from None
        finally:
            feed.close()

    def warm_up(self) -> None:  # noqa: B027 - most back ends can do nothing without a job
        """A run is likely to follow: get on with whatever needs no job. Builds no box and never fails."""

    def reap(self) -> None:  # noqa: B027 - most boxes cannot outlive their run
        """Destroy what runs that were cut off have left behind. Raises `RunnerError`."""

    @abstractmethod
    def _exchange(self, job: Job, feed: Feed) -> Lines:
        """Start a box, yield the lines that its supervisor writes, and destroy it when closed.

        While it waits for a box it yields a notice now and then, so that the wait is seen and can be ended.
        """

    def _decode(self, line: bytes) -> Event:
        if not line.endswith(b"\n"):
            raise CutShort("its last message broke off")
        try:
            return protocol.decode_event(line)
        except ProtocolError as error:
            raise RunnerError(f'runner "{self.name}" sent a message that makes no sense: {error}') from None


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Within bounds, whatever a runner sends. The last lacks its line feed if the stream broke off."""
    line = bytearray()
    received = 0
    for chunk in chunks:
        received += len(chunk)
        for piece in io.BytesIO(chunk):
            line += piece
            if received > MAX_STREAM_MIB * protocol.MIB or len(line) > protocol.MAX_LINE_BYTES:
                raise CutShort("it sent more than any run can produce")
            if line.endswith(b"\n"):
                yield bytes(line)
                line.clear()
    if line:
        yield bytes(line)


def _without_secrets(job: Job) -> tuple[Job, list[str]]:
    """Also the kinds of secret that it held."""
    from shellguard.analysis.paste.secrets import find_secrets, redact  # its patterns take time to compile

    kinds = dict.fromkeys(secret.kind for secret in find_secrets(job.text))
    return job._replace(text=redact(job.text)), list(kinds)
