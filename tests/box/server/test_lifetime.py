"""How a server starts and ends."""

import json
import os
import signal
from urllib.parse import urlsplit

import pytest

from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.box.server import log
from shellguard.cli.serve import _prepare
from tests.box.server.support import events_of, output_of, post, queue, read_until, request, said_until
from tests.box.support import DEADLINE_SECONDS, eventually
from tests.support.server import running_server


def health(server):
    answer = request(server, "GET", "/v1/health")
    return answer.status, json.load(answer)


def test_a_drain_finishes_what_runs_and_hands_back_the_rest(sleeper):
    with running_server("--max-runs", "1", "--grace", "600") as server:
        assert health(server) == (200, {"status": "ok"})
        running, waiting = queue(server, f"{sleeper}; exit 7"), queue(server, "true")
        pid = sleeper.wait_until_running()
        server.process.terminate()
        assert events_of(waiting)[-1] == {
            "event": "refused",
            "message": "it is shutting down",
            "retry_after": 5,
        }
        assert health(server) == (503, {"status": "draining"})
        late = post(server, {"text": "true"})
        assert (late.status, late.getheader("Retry-After")) == (429, "5")
        os.kill(int(pid), signal.SIGKILL)
        assert read_until(running, "ended")["exit_code"] == 7
        assert server.process.wait(DEADLINE_SECONDS) == 0
        assert len(server.audit("started")) == 1


def test_a_drain_waits_for_a_client_that_is_still_reading():
    with running_server("--grace", "600") as server:
        slow = queue(server, "head -c 3M /dev/zero")  # 18 MiB as JSON, more than the sockets hold
        eventually(lambda: server.audit("ended"))
        server.process.terminate()
        eventually(lambda: health(server)[0] == 503)
        assert len(output_of(slow)) == 3 * 2**20
        assert server.process.wait(DEADLINE_SECONDS) == 0


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_second_signal_cuts_the_grace_short(sleeper, blow, status):
    with running_server("--grace", "600") as server:
        running = queue(server, str(sleeper))
        sleeper.wait_until_running()
        server.process.terminate()
        eventually(lambda: health(server)[0] == 503)
        server.process.send_signal(blow)
        assert "shut down" in read_until(running, "failed")["message"]
        assert server.process.wait(DEADLINE_SECONDS) == status
        assert not sleeper.pids()
        assert [line["status"] for line in server.audit("ended")] == ["shut-down"]


def test_a_waiting_client_rides_out_a_restart(shellguard, sleeper):
    with running_server("--max-runs", "1", "--grace", "0") as old, queue(old, str(sleeper)):
        shellguard.env |= old.env
        with shellguard.start("run", "echo once") as client:
            said_until(client, "you are in its queue")
            old.process.terminate()
            said_until(client, "may be restarting")
            old.process.wait(DEADLINE_SECONDS)
            with running_server("--listen", urlsplit(old.url).netloc, env=old.env) as new:
                assert client.communicate()[0] == "once\n"
                assert (len(old.audit("started")), len(new.audit("started"))) == (1, 1)


def test_leftovers_are_reaped_at_the_start_and_failing_to_is_not_fatal(capfd):
    def reap():
        raise RunnerError("not\x1b allowed")

    runner = choose_runner("local")
    runner.reap = reap
    _prepare(runner)
    assert "left by an earlier server: not\\x1b allowed\n" in capfd.readouterr().err


def test_an_audit_that_nobody_reads_is_kept_within_bounds_and_stops_nothing(monkeypatch, capfd):
    reading, writing = os.pipe()
    monkeypatch.setattr(log, "_output", log._LineWriter(writing))
    monkeypatch.setattr(log, "STUCK_SECONDS", 0.1)
    monkeypatch.setattr(log, "MOST_UNWRITTEN", 3)
    for number in range(9):
        log.audit("test", number=number, filler="x" * 2**21)  # more than a pipe holds
    with open(reading) as lines:
        assert [json.loads(next(lines))["number"] for _ in range(3)] == [0, 1, 2]
    os.close(writing)
    said = eventually(lambda: capfd.readouterr().err)
    assert said == "shellguard: audit lines are being lost: nothing reads them\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--runner", "nowhere"], 'no runner is named "nowhere"'),
        (["--network", "a b"], "is not a host"),
        (["--allow-host", "localhost"], "must be one HOST:PORT"),
        (["--max-runs", "0"], "from 1"),
        (["--tls-key", "key.pem"], "needs --tls-cert"),
        (["--tls-cert", "missing.pem"], "cannot read missing.pem"),
    ],
)
def test_a_bad_flag_stops_it_with_the_cause(shellguard, flags, cause):
    shellguard.env["SHELLGUARD_TOKEN"] = "x" * 32
    result = shellguard("serve", "--listen", "127.0.0.1:0", *flags)
    assert result.returncode and cause in result.stderr
