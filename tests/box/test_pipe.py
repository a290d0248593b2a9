"""The pipe, against far ends that are slow, dead or hostile."""

import os
import subprocess
import sys

import pytest

from shellguard.box import bootstrap, pipe
from shellguard.box.pipe import ProcessPipe
from shellguard.box.runner import Inputs, RunnerError
from shellguard.errors import ShellGuardError
from shellguard.supervisor.protocol import (
    MIB,
    Ended,
    Job,
    Keys,
    Limits,
    Notice,
    Policy,
    Project,
    Size,
    Upload,
    encode,
)
from tests.box.runners.support import output_of
from tests.supervisor.project.support import Packed

HELPERS = """
import json, os, sys, time
def say(event, **fields): print(json.dumps({"event": event, **fields}), flush=True)
def end(): say("ended", status="finished", exit_code=0, truncated=False)
def a_while(): return (None for _ in range(20000) if not time.sleep(0.005))
"""


class Scripted(pipe.PipeRunner):
    name, remote, on_this_machine, boundary = "scripted", False, True, ""
    _policy = Policy()

    def __init__(self, script, greets=False):
        self._script, self._greets = script, greets

    def _exchange(self, job, feed):
        with ProcessPipe([sys.executable, "-I", "-S", "-c", HELPERS + self._script], {}) as self.far_end:
            if self._greets:
                self.greeting = yield from self._await_greeting(self.far_end, "waiting for it")
            yield from self._converse(self.far_end, encode(job), job, feed)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pipe, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(pipe, "_SECONDS_TO_CLEAN_UP", 0.5)


def failure_of(script, job=None, **options):
    runner = Scripted(script, **options)
    with pytest.raises(RunnerError) as caught:
        list(runner.run(job or Job("true")))
    assert runner.far_end.status is not None
    return str(caught.value)


def test_a_large_job_and_a_talkative_far_end_do_not_wait_for_each_other():
    script = """
say("output", text="x" * 1000000); sys.stderr.write("y" * 1000000)
say("output", text=str(len(json.loads(input())["text"]))); end()
"""
    assert output_of(Scripted(script).run(Job("#" * MIB))) == "x" * 1000000 + str(MIB)


def test_inputs_follow_the_job_in_order():
    inputs = Inputs()
    given = [Keys(b"\0\xff"), Size(5, 7), Keys(b"z")]
    for each in given:
        inputs.put(each)
    script = "input()\nfor _ in range(3): say('output', text=sys.stdin.readline())\nend()"
    events = Scripted(script).run(Job("true", terminal=Size(24, 80)), inputs=inputs)
    assert output_of(events).encode() == b"".join(map(encode, given))


def test_keys_that_are_typed_early_wait_for_the_project():
    inputs = Inputs()
    inputs.put(Keys(b"early"))
    script = """
input(); say("receiving", whole=True)
for _ in range(3): say("output", text=sys.stdin.readline())
end()
"""
    job = Job("true", terminal=Size(24, 80), project=Project("shop"))
    events = Scripted(script).run(job, inputs=inputs, project=Packed(b"archive"))
    assert output_of(events).encode() == b"".join(
        map(encode, [Upload(b"archive"), Upload(b""), Keys(b"early")])
    )


def test_an_archive_that_cannot_be_finished_is_never_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(pipe, "_SECONDS_TO_CLEAN_UP", 120)
    script = f"""
import threading
input(); say("receiving", whole=True)
copy = open({str(tmp_path / "read")!r}, "wb", 0)
threading.Thread(target=lambda: copy.write(sys.stdin.buffer.read())).start()
for _ in a_while(): say("alive")
"""
    source = Packed(b"start", then=ShellGuardError("it has grown too large"))
    with pytest.raises(ShellGuardError, match="grown too large"):
        list(Scripted(script).run(Job("true", project=Project("shop")), project=source))
    assert (tmp_path / "read").read_bytes() == encode(Upload(b"start"))


def test_a_project_on_a_slow_link_is_neither_silence_nor_the_pastes_time(monkeypatch):
    monkeypatch.setattr(pipe, "SILENCE_SECONDS", 1)
    monkeypatch.setattr(pipe, "SPARE_SECONDS", 0)
    script = """
os.read(0, 1000); say("receiving", whole=True)
while not os.read(0, 16384).endswith(b'""}\\n'): time.sleep(0.01)
end()
"""
    job = Job("true", timeout=1, project=Project("shop"))
    assert isinstance(list(Scripted(script).run(job, project=Packed(bytes(2 * MIB))))[-1], Ended)


def test_closing_ends_the_input_of_a_far_end_that_has_read_only_part_of_the_job(tmp_path, monkeypatch):
    monkeypatch.setattr(pipe, "_SECONDS_TO_CLEAN_UP", 120)
    script = f"""
import select
os.read(0, 1); say("alive")
hang_up = select.poll(); hang_up.register(0, select.POLLHUP); hang_up.poll(100000)
open({str(tmp_path / "told")!r}, "w")
"""
    events = Scripted(script).run(Job("#" * MIB))
    next(events)
    events.close()
    assert (tmp_path / "told").exists()


def test_an_endless_line_is_refused():
    assert "more than any run can produce" in failure_of("for _ in range(100): os.write(1, b'x' * 1000000)")


def test_an_endless_stream_is_refused(monkeypatch):
    monkeypatch.setattr("shellguard.box.runner.MAX_STREAM_MIB", 1)
    assert "more than any run" in failure_of("for _ in range(100): say('output', text='x' * 100000)")


def test_complaints_are_not_a_sign_of_life(monkeypatch):
    monkeypatch.setattr(pipe, "SILENCE_SECONDS", 0.5)
    assert "said nothing" in failure_of("for _ in a_while(): os.write(2, b'x' * 1000)")


def test_signs_of_life_do_not_stretch_the_time_out(monkeypatch):
    monkeypatch.setattr(pipe, "SPARE_SECONDS", 0)
    assert "long after the time-out" in failure_of("for _ in a_while(): say('alive')", Job("true", timeout=1))


def test_only_the_end_of_the_complaints_is_kept_and_none_passes_for_our_words():
    said = failure_of("say('alive'); sys.exit('x' * 5000000 + '\\nshellguard: the cause')")
    assert "cut short" in said
    assert "\n  shellguard: the cause" in said
    assert len(said) < 2000


def test_an_end_without_a_word_gives_the_status(monkeypatch):
    monkeypatch.setattr(pipe, "_SECONDS_TO_CLEAN_UP", 120)
    assert "exited with 3" in failure_of("sys.exit(3)")
    assert "killed by signal 9" in failure_of("say('alive'); os.kill(os.getpid(), 9)")


def test_what_comes_before_the_greeting_is_passed_over_even_if_it_looks_like_an_event():
    script = f"""
end(); print("x" * 200000 + "{pipe.GREETING} id", flush=True)
input(); say("output", text="a"); end()
"""
    runner = Scripted(script, greets=True)
    events = list(runner.run(Job("true")))
    assert (runner.greeting, output_of(events), type(events[-1])) == ("id", "a", Ended)


def test_a_far_end_that_never_greets_is_sent_nothing(monkeypatch):
    monkeypatch.setattr(pipe, "START_SECONDS", 0.5)
    runner = Scripted("input()", greets=True)
    with pytest.raises(RunnerError, match=r"(?s)not ready after.*Nothing was run"):
        list(runner.run(Job("true")))
    assert runner.far_end.sent == 0


def test_a_long_wait_is_told(monkeypatch):
    monkeypatch.setattr(pipe, "_SECONDS_BEFORE_A_NOTICE", 0)
    events = Scripted("input()", greets=True).run(Job("true"))
    assert next(event for event in events if isinstance(event, Notice)).message == "waiting for it"
    events.close()


def test_the_lifetime_is_within_the_owners_limit():
    assert pipe.lifetime(Policy(Limits(seconds=10)), Job("true", timeout=9000)) == 10 + pipe.SPARE_SECONDS


@pytest.mark.parametrize("stuck", ["before the supervisor arrives", "in the supervisor"])
def test_the_far_end_ends_by_itself_when_the_link_stays_open_and_silent(monkeypatch, stuck):
    monkeypatch.setattr(pipe, "SPARE_SECONDS", 0)
    job = Job("true", timeout=1)
    command = ["sh", "-c", bootstrap.script(Policy(), job)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as far_end:
        if stuck == "in the supervisor":
            os.write(far_end.stdin.fileno(), bootstrap.opening(Policy(), job).splitlines(True)[0])
        assert far_end.wait(120) == 124
        assert far_end.stdout.read().count(b"\n") == 1  # it has ended, so no child holds it
