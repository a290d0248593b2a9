"""What the client does when a server says "not now"."""

import signal
from types import SimpleNamespace

import pytest

from shellguard.box import client
from shellguard.box.choose import choose_runner
from shellguard.box.runner import OwnNotice, RunnerError
from shellguard.supervisor.protocol import Ended, Job
from tests.box.server.canned import ENDED, STARTED, canned, refusal, stream
from tests.box.server.support import queue, said_until
from tests.support.server import running_server

BUSY = refusal(429, "it is busy", "Retry-After: 1\r\n")
QUEUED = {"event": "queued", "message": "it is busy"}
REFUSED = {"event": "refused", "message": "it is shutting down", "retry_after": 1}


@pytest.fixture(autouse=True)
def token(monkeypatch, home):
    monkeypatch.setenv("SHELLGUARD_TOKEN", "the-token")


def notices_of(url, job):
    *events, last = choose_runner(url).run(job)
    assert isinstance(last, Ended)
    return "\n".join(event.message for event in events if isinstance(event, OwnNotice))


def test_a_job_that_did_not_run_is_sent_again_and_the_wait_is_told():
    with canned(BUSY, stream(QUEUED, REFUSED), stream(STARTED, ENDED)) as (url, requests):
        told = notices_of(url, Job("true"))
    assert "it is busy; trying again in" in told and "it is shutting down; trying again in" in told
    assert len(requests) == 3


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        stream(QUEUED),
        stream(STARTED, REFUSED),
        stream({"event": "failed", "message": "it is busy"}),
        refusal(503, "it is busy", "Retry-After: 1\r\n"),
    ],
    ids=["no answer", "lost in the queue", "refused after starting", "failed", "a proxy's 503"],
)
def test_a_job_that_may_have_run_is_never_sent_again(answer):
    with canned(BUSY, answer) as (url, requests), pytest.raises(RunnerError) as error:
        notices_of(url, Job("true"))
    assert len(requests) == 2
    assert "Nothing was run" not in str(error.value)


def test_the_wait_is_bounded(monkeypatch):
    monkeypatch.setattr(client, "MAX_WAIT_SECONDS", 2)
    with canned(BUSY) as (url, requests), pytest.raises(RunnerError, match=r"it is busy; .* Nothing was run"):
        notices_of(url, Job("true"))
    assert len(requests) <= 3


@pytest.mark.parametrize("when", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_wait_that_would_be_too_long_is_not_begun(when):
    busy = refusal(429, "it is busy", f"Retry-After: {when}\r\n")
    with canned(busy) as (url, requests), pytest.raises(RunnerError, match="try again in"):
        notices_of(url, Job("true"))
    assert len(requests) == 1


@pytest.mark.parametrize("places", ["1", "0"], ids=["in the queue", "outside it"])
def test_a_wait_is_seen_and_ends_in_ctrl_c_or_in_one_run(shellguard, sleeper, places):
    with running_server("--max-runs", "1", "--max-queue", places) as server:
        shellguard.env |= server.env
        with queue(server, str(sleeper)) as in_the_way:
            with shellguard.start("run", "echo never") as waiting:
                said_until(waiting, "waiting for runner")
                waiting.send_signal(signal.SIGINT)
                assert waiting.wait() == 130
            with shellguard.start("run", "echo once") as waiting:
                said_until(waiting, "it is busy")
                in_the_way.close()
                assert waiting.communicate()[0] == "once\n"
        assert len(server.audit("started")) == 2


def test_a_job_that_the_server_does_not_understand_is_not_sent_again():
    with (
        canned(refusal(400, "unknown key 'network'")) as (url, requests),
        pytest.raises(RunnerError, match=r"unknown key 'network'\. Nothing was run"),
    ):
        notices_of(url, Job("true", network="public"))
    assert len(requests) == 1


def test_time_spent_suspended_is_not_held_against_the_server(monkeypatch):
    clock = iter(range(0, 10**9, 3600))  # an hour passes at each look
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with canned(stream(STARTED, {"event": "alive"}, ENDED)) as (url, _):
        assert list(choose_runner(url).run(Job("true")))[-1] == Ended("finished", 0, False)
