"""A supervisor that is started ahead of its job."""

import os
import signal
from pathlib import Path

from shellguard.runners import Job
from shellguard.runners.local import LocalRunner
from shellguard.supervisor.protocol import Ended, Policy
from tests.runners.support import children_of, eventually
from tests.support.server import running_server

FINISHED = Ended("finished", 0, False)


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return None


def warmed(runner):
    before = set(children_of(os.getpid()))
    runner.warm_up()
    runner.warm_up()
    (spare,) = set(children_of(os.getpid())) - before
    return spare


def test_it_serves_one_run_and_the_next_gets_another():
    runner = LocalRunner(Policy())
    spare = warmed(runner)
    assert list(runner.run(Job("touch marker")))[-1] == FINISHED
    assert state_of(spare) is None
    assert list(runner.run(Job("test ! -e marker")))[-1] == FINISHED


def test_one_that_died_while_waiting_is_passed_over():
    runner = LocalRunner(Policy())
    spare = warmed(runner)
    os.kill(spare, signal.SIGKILL)
    eventually(lambda: state_of(spare) == "Z")
    assert list(runner.run(Job("true")))[-1] == FINISHED


def test_a_server_keeps_one_ready_and_takes_it_along_when_killed(shellguard):
    with running_server() as server:
        (first,) = children_of(server.process.pid)
        shellguard.env |= server.env
        assert shellguard.output("echo hello") == "hello\n"
        (second,) = eventually(lambda: children_of(server.process.pid))
        assert second != first
        assert not children_of(second)
    eventually(lambda: state_of(second) in (None, "Z"))
