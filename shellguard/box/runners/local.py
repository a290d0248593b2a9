"""The runner that needs no set-up: a supervisor on this machine."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from shellguard import supervisor
from shellguard.box.pipe import PipeRunner, ProcessPipe
from shellguard.box.runner import Feed, Lines, RunnerError
from shellguard.guard.settings.runners import LOCAL
from shellguard.supervisor.protocol import Job, Policy, encode

# Imported as a package of its own, which holds it to the standard library.
_START_SUPERVISOR = (
    "import gc, os, sys; gc.set_threshold(100_000); os.chdir('/'); sys.path.append(sys.argv[1]); "
    "from supervisor.session import main; main()"
)


class LocalRunner(PipeRunner):
    name = LOCAL
    remote = False
    on_this_machine = True
    boundary = (
        "a throwaway box on this machine, the weaker boundary: "
        "hides your files and keys, but shares your kernel"
    )
    advice = "For a box on another machine: shellguard runners add NAME ssh://HOST"

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._spare: ProcessPipe | None = None
        self._lock = threading.Lock()  # a server's runs have a thread each

    def warm_up(self) -> None:
        """Starting Python is half the wait for a box. One that gets no job ends with this process."""
        with self._lock, suppress(RunnerError, OSError):
            self._spare = self._spare or _start_supervisor()

    def _exchange(self, job: Job, feed: Feed) -> Lines:
        policy = self._policy._replace(project=feed.project.top if feed.project else None)
        with self._take_spare() or _start_supervisor() as pipe:
            yield from self._converse(pipe, encode(policy) + encode(job), job, feed)

    def _take_spare(self) -> ProcessPipe | None:
        with self._lock:
            spare, self._spare = self._spare, None
        if spare and spare.status is not None:  # it died while it waited
            with spare:
                return None
        return spare


def _start_supervisor() -> ProcessPipe:
    packages = Path(supervisor.__file__).absolute().parents[1]
    command = [sys.executable, "-I", "-S", "-X", "utf8", "-c", _START_SUPERVISOR, str(packages)]
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return ProcessPipe(command, env)
