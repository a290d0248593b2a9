"""The supervisor as a program: its policy and a job in, and events out until the last.

Its input stays open for as long as the run is wanted. When that ends, for any reason, so does the box.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from . import fake_home, transfer
from .box import Box
from .bubblewrap import BubblewrapBox
from .channel import INPUT, Abandoned, Inbox, Outbox, OutputRelay
from .host import BoxError
from .launch import Terminal
from .network.gateway import Gateway
from .observe.observer import Observer
from .protocol import (
    MAX_JOB_BYTES,
    MAX_LINE_BYTES,
    Ended,
    Failed,
    Job,
    Keys,
    Notice,
    Policy,
    ProtocolError,
    Size,
    Started,
    decode_job,
    decode_policy,
)
from .resources.cgroup import find_parent
from .resources.meter import Meter

if TYPE_CHECKING:
    from .project.workspace import Workspace

_NO_INNER_BOX = 75

_UMASK = 0o022
_KILLED = 137  # as a shell reports SIGKILL
_SECONDS_BETWEEN_LOOKS = 0.025
_SECONDS_BETWEEN_MEASUREMENTS = 0.1
_SHELL_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin")


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, _abandon)
    os.umask(_UMASK)
    outbox = Outbox()
    with suppress(Abandoned):
        try:
            _supervise(outbox)
        except (BoxError, ProtocolError) as error:
            outbox.send(Failed(str(error)))
        except Exception as error:
            outbox.send(Failed(f"{type(error).__name__}: {error}"))
        outbox.close()


def _abandon(*_: object) -> None:
    raise Abandoned


def _supervise(outbox: Outbox) -> None:
    cgroups = find_parent()  # first, so that a supervisor that waits for its job has this behind it
    policy = decode_policy(sys.stdin.buffer.readline(MAX_LINE_BYTES))
    job = decode_job(sys.stdin.buffer.readline(MAX_JOB_BYTES))
    inbox = Inbox(_buffered_input())
    if policy.disposable and not policy.root and os.geteuid() == 0:
        _supervise_as_root(policy, job, lambda: Run(policy, job, inbox, outbox))
    else:
        run = Run(policy, job, inbox, outbox)
        run.execute(BubblewrapBox(policy, run.environment, job.project, cgroups))


def _supervise_as_root(policy: Policy, job: Job, new_run: Callable[[], "Run"]) -> None:
    """A child tries for an inner box, since the namespaces that it enters cannot be left again."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        run = new_run()
        try:
            box = BubblewrapBox(policy, run.environment, job.project)
        except (BoxError, OSError) as error:
            os.write(writer, str(error).partition("\n")[0][:300].encode(errors="replace"))
            os._exit(_NO_INNER_BOX)
        run.execute(box)
        return
    os.close(writer)
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except Abandoned:
        os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)
        raise
    if code != _NO_INNER_BOX:
        sys.exit(code != 0)  # the child has said all that there is to say
    from .bare import BareBox

    run = new_run()
    run.execute(BareBox(policy, run.environment, run.reach, os.read(reader, 4096).decode(errors="replace")))


def _buffered_input() -> bytes:
    """What came right behind the job. From here on the descriptor is read directly."""
    os.set_blocking(INPUT, False)
    try:
        return sys.stdin.buffer.read1() or b""  # type: ignore[union-attr]
    finally:
        os.set_blocking(INPUT, True)


class _Outcome(NamedTuple):
    status: str
    exit_code: int | None
    reason: str | None = None  # why we stopped it


class Run:
    """Fills a box that stands, lets the paste go, watches, destroys the box, and says what happened."""

    def __init__(self, policy: Policy, job: Job, inbox: Inbox, outbox: Outbox) -> None:
        self._limits, self._job, self._inbox, self._outbox = policy.limits, job, inbox, outbox
        self._send = outbox.send
        self._observer = Observer(outbox.send)
        self._relay = OutputRelay(policy.limits, outbox.send, self._observer.see_output)
        self._gateway = Gateway(
            policy.network, job.network, self._observer.enqueue, self._observer.see_traffic
        )
        self._terminal: Terminal | None = None
        self._project: Workspace | None = None
        if job.project:  # slow to import, and out of reach once the box is built
            from .project import workspace

            self._new_workspace = workspace.Workspace
        self.environment, self.reach = self._gateway.environment, self._gateway.reach

    def execute(self, box: Box) -> None:
        with closing(self._gateway):
            try:
                home, meter = self._begin(box)
                outcome = self._watch(box, meter)
                meter.last_look()
            finally:
                box.destroy()
        self._observer.last_look()
        if self._terminal:
            self._terminal.hang_up()
        self._relay.finish(self._sources(box))
        for limit in meter.reached():
            self._send(Notice(f"the box reached its limit of {limit}, which may have stopped the paste"))
        if outcome.reason:
            self._send(Notice(outcome.reason))
        self._observer.finish()
        for event in fake_home.without_user_files(transfer.collect(self._job.get, home), self._job.files):
            self._send(event)
        if self._project:
            self._outbox.send_paced(self._project.changes())
        self._send(Ended(outcome.status, outcome.exit_code, self._relay.truncated))

    def _begin(self, box: Box) -> tuple[int, Meter]:
        """Returns the box's home, as a descriptor that outlasts the box."""
        job = self._job
        shell = _find_shell(box, job.shell) or _find_shell(box, "bash")
        if shell is None:
            raise BoxError("a box needs bash in /bin or /usr/bin. Install it there, or use a remote runner.")
        home = os.open(box.tree.locate(box.home), os.O_RDONLY | os.O_DIRECTORY)
        try:
            transfer.deliver(job.files, home, box.tree.owner)
        except OSError as error:
            raise BoxError(f"{error.filename} could not be put in the box: {error.strerror}") from None
        fake_home.populate_home(box.tree, box.home)
        if job.project:
            self._project = self._new_workspace(box, job.project)
            self._send(self._project.request)
            self._outbox.open()
            self._project.fill(self._inbox.archive(), job.text)
        paste = box.install(self._gateway.files(box.base.read), job.script)
        self._observer.plant_decoys(box)
        if job.terminal:
            self._terminal = box.open_terminal()
            self._terminal.resize(job.terminal)
        areas, meter = box.seal()
        observes, gaps = self._observer.begin(box, areas, (shell, paste), self._project)
        self._gateway.open(box.launch.pid if box.own_network else None)

        name = os.path.basename(shell)
        project, start = (self._project.path, self._project.start) if self._project else (None, box.home)
        self._send(Started(name, fake_home.system_name(box.base), box.home, self.reach, observes, project))
        if name != job.shell:
            self._send(
                Notice(f"the box has no {job.shell}, so this runs in bash, which may read it differently")
            )
        if job.timeout > self._limits.seconds:
            self._send(Notice(f"this runner allows a run {self._limits.seconds} s at most"))
        for remark in (*box.remarks, *gaps):
            self._send(remark)
        terminal = self._terminal.path if self._terminal else None
        box.launch.release(shell, paste, terminal, start, job.project.umask if job.project else _UMASK)
        self._outbox.open()
        return home, meter

    def _watch(self, box: Box, meter: Meter) -> _Outcome:
        seconds = min(self._job.timeout, self._limits.seconds)
        started = time.monotonic()
        next_measurement = started + _SECONDS_BETWEEN_MEASUREMENTS
        sources = self._sources(box)
        for source in sources:
            os.set_blocking(source, False)
        while not self._outbox.broken:
            # The trace is read in batches: waking for each of its lines would slow the paste.
            ready, _, _ = select.select([INPUT, box.launch.status, *sources], [], [], _SECONDS_BETWEEN_LOOKS)
            self._take_inputs(INPUT in ready)
            self._observer.look()
            for source in {*ready} & {*sources}:
                self._relay.pass_on(source)
            if box.launch.status in ready and (exit_code := box.launch.exit_code()) is not None:
                limit = meter.enforced()
                return _past(limit) if limit else _Outcome("finished", exit_code)
            now = time.monotonic()
            if now - started >= seconds:
                return _Outcome("timed-out", None, f"still running at the time limit of {seconds:g} s")
            if now >= next_measurement:
                if limit := meter.exceeded():
                    return _past(limit)
                next_measurement = time.monotonic() + _SECONDS_BETWEEN_MEASUREMENTS
        raise Abandoned

    def _take_inputs(self, readable: bool) -> None:
        inputs = self._inbox.take(readable)
        if self._terminal is None:
            return
        for given in inputs:
            if isinstance(given, Keys):
                self._terminal.type(given.data)
            elif isinstance(given, Size):
                self._terminal.resize(given)
        if self._terminal.unread:
            self._terminal.type()

    def _sources(self, box: Box) -> list[int]:
        return [box.launch.output, *([self._terminal.screen] if self._terminal else [])]


def _past(limit: str) -> _Outcome:
    return _Outcome("incomplete", _KILLED, f"the box went past its limit of {limit}")


def _find_shell(box: Box, name: str) -> str | None:
    return next(filter(box.tree.can_run, (f"{folder}/{name}" for folder in _SHELL_FOLDERS)), None)
