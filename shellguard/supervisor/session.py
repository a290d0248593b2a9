"""The supervisor as a program: its policy and a job in, and events out until the last.

Its input stays open for as long as the run is wanted. When that ends, for any reason, so does the box.
"""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from .bubblewrap import InnerBox
from .channel import INPUT, Abandoned, Inbox, Outbox
from .host import BoxError
from .protocol import MAX_JOB_BYTES, MAX_LINE_BYTES, Failed, Policy, ProtocolError, decode_job, decode_policy
from .resources.cgroup import find_parent
from .run import Run

_NO_INNER_BOX = 75


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, _abandon)
    os.umask(0o022)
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
        _supervise_as_root(policy, lambda: Run(policy, job, inbox, outbox))
    else:
        run = Run(policy, job, inbox, outbox)
        run.carry_out(InnerBox(policy, run.environment, cgroups))


def _supervise_as_root(policy: Policy, new_run: Callable[[], Run]) -> None:
    """A child tries for an inner box, since the namespaces that it enters cannot be left again."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        run = new_run()
        try:
            box = InnerBox(policy, run.environment)
        except (BoxError, OSError) as error:
            os.write(writer, str(error).partition("\n")[0][:300].encode(errors="replace"))
            os._exit(_NO_INNER_BOX)
        run.carry_out(box)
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
    run.carry_out(BareBox(policy, run.environment, run.reach, os.read(reader, 4096).decode(errors="replace")))


def _buffered_input() -> bytes:
    """What came right behind the job. From here on the descriptor is read directly."""
    os.set_blocking(INPUT, False)
    try:
        return sys.stdin.buffer.read1() or b""  # type: ignore[union-attr]
    finally:
        os.set_blocking(INPUT, True)
