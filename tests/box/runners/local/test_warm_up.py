"""A supervisor that is started ahead of its job."""

import errno
import os
import signal
from pathlib import Path

import pytest

from shellguard.box.runner import RunnerError
from shellguard.box.runners.local import LocalRunner
from shellguard.supervisor.protocol import Ended, Job, Policy
from tests.box.support import DEADLINE_SECONDS, children_of, eventually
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


def test_running_out_of_descriptors_fails_no_warming_up(monkeypatch):
    def exhausted():
        raise OSError(errno.EMFILE, "Too many open files")

    runner = LocalRunner(Policy())
    with monkeypatch.context() as patch:
        patch.setattr(os, "pipe", exhausted)
        runner.warm_up()
    assert list(runner.run(Job("true")))[-1] == FINISHED


def test_the_root_is_looked_at_when_the_job_comes(tmp_path):
    root = tmp_path / "root"
    runner = LocalRunner(Policy(root=str(root)))
    spare = warmed(runner)
    eventually(lambda: state_of(spare) == "S")
    root.mkdir()
    with pytest.raises(RunnerError, match="is not a system with bash"):
        list(runner.run(Job("true")))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_server_keeps_one_ready_and_takes_it_along(shellguard, ending):
    with running_server() as server:
        (first,) = children_of(server.process.pid)
        shellguard.env |= server.env
        assert shellguard.output("echo hello") == "hello\n"
        (second,) = eventually(lambda: children_of(server.process.pid))
        assert second != first
        assert not children_of(second)
        server.process.send_signal(ending)
        server.process.wait(DEADLINE_SECONDS)
    eventually(lambda: state_of(second) in (None, "Z"))
