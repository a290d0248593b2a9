"""`shellguard serve`, as a real process, through its route."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.box.server.support import events_of, output_of, post
from tests.box.support import DEADLINE_SECONDS, children_of, eventually
from tests.support.server import running_server


def test_a_run_is_a_stream_of_events(server):
    response = post(server, {"text": "echo hello; exit 3"})
    assert response.getheader("Content-Type") == "application/x-ndjson"
    started, *rest = (
        event for event in events_of(response) if event["event"] in ("started", "output", "ended")
    )
    assert started.items() >= {"event": "started", "shell": "bash", "network": "none"}.items()
    assert rest == [
        {"event": "output", "text": "hello\n"},
        {"event": "ended", "status": "finished", "exit_code": 3, "truncated": False},
    ]


def test_a_quiet_run_shows_that_it_is_alive(server, sleeper):
    with post(server, {"text": str(sleeper)}) as response:
        assert {"event": "alive"} in map(json.loads, response)


@pytest.mark.parametrize(
    "offer", [None, "", "Bearer", "Bearer wrong", "Bearer \xe9", "Basic {}", "Bearer {}x"]
)
def test_the_token_is_required_before_anything_is_read(server, offer):
    response = post(
        server, b"not JSON", {} if offer is None else {"Authorization": offer.format(server.token)}
    )
    assert (response.status, json.load(response)) == (401, {"error": "the token is missing or wrong"})


def test_the_token_reaches_neither_the_box_nor_the_log(server):
    seen = output_of(post(server, {"text": "env; cat /proc/[0-9]*/{environ,cmdline}"}))
    assert "HOME=" in seen
    assert server.token not in seen + server.log.read_text()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not a JSON object"),
        (b"\xff{", "not a JSON object"),
        (b"[]", "not a JSON object"),
        pytest.param(b"[" * 100_000, "not a JSON object", id="deep"),
        ({}, "'text' is missing"),
        ({"text": 1}, "'text' has the wrong type"),
        ({"text": "a\0b"}, "NUL"),
        ({"text": "\ud800"}, "not valid Unicode"),
        ({"text": "x" * (2**20 + 1)}, "longer than 1 MiB"),
        ({"text": "true", "shell": "/bin/sh"}, "bash, zsh, fish"),
        ({"text": "true", "timeout": 0}, "time-out"),
        ({"text": "true", "timeout": float("nan")}, "time-out"),
        ({"text": "true", "timeout": True}, "'timeout' has the wrong type"),
        ({"text": "true", "memory_mib": 9999}, "unknown key 'memory_mib'"),
        ({"text": "true", "allow_hosts": ["127.0.0.1:1"]}, "unknown key 'allow_hosts'"),
        ({"text": "true", "network": "a b"}, "is not a host"),
        ({"text": "true", "files": [{"path": "../x", "data": ""}]}, "not a plain path"),
        pytest.param(b'{"text": [' + b"[]," * 2**20 + b"[]]}", "more values than any job", id="wide"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(server, body, cause):
    response = post(server, body)
    assert response.status == 400
    assert cause in json.load(response)["error"]


def test_a_request_that_announces_too_much_is_refused_unread(server):
    headers = {"Authorization": f"Bearer {server.token}", "Content-Length": str(2**40)}
    assert post(server, None, headers).status == 413


def test_a_request_that_grows_too_large_is_refused(server):
    assert post(server, (b" " * 2**20 for _ in range(33))).status == 413


def test_there_is_no_other_route(server):
    assert post(server, {}, route="/docs").status == 404


def test_runs_at_once_keep_their_own_output(server):
    with ThreadPoolExecutor(6) as pool:
        outputs = pool.map(lambda n: output_of(post(server, {"text": f"yes {n} | head -9999"})), range(6))
    assert list(outputs) == [f"{n}\n" * 9999 for n in range(6)]


def test_a_full_server_refuses_until_a_dropped_connection_frees_its_place(shellguard, sleeper):
    with running_server("--max-runs", "1") as server:
        shellguard.env |= server.env
        with shellguard.start("run", sleeper):
            sleeper.wait_until_running()
            response = post(server, {"text": "true"})
            assert (response.status, response.getheader("Retry-After")) == (429, "5")
            assert "it is busy" in json.load(response)["error"]
        assert shellguard.run("true").returncode == 0
        assert [output_of(post(server, {"text": "echo next"})) for _ in range(3)] == ["next\n"] * 3
        assert not sleeper.pids()
        (spare,) = eventually(lambda: children_of(server.process.pid))
        assert os.listdir(f"/proc/{spare}/task") == [str(spare)]  # a job would have given it a second thread
        assert not children_of(spare)
        assert "Traceback" not in server.log.read_text()


def test_limits_are_the_servers_not_the_clients(shellguard):
    shellguard.configure("limits.output_mib = 8")
    with running_server(settings="version = 1\nlimits.output_mib = 1") as server:
        shellguard.env |= server.env
        assert len(shellguard.output("yes | head -c 2M")) == 2**20


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGTERM, "shut down"), (signal.SIGKILL, "cut short")])
def test_a_server_that_ends_takes_its_boxes_along(shellguard, sleeper, blow, cause):
    with running_server("--grace", "1") as server:
        shellguard.env |= server.env
        with shellguard.start("run", "--json", f"echo begun; {sleeper}") as client:
            sleeper.wait_until_running()
            server.process.send_signal(blow)
            report, complaint = client.communicate()
        assert client.returncode == 125
        assert cause in complaint
        assert json.loads(report)["status"] == "incomplete"
        sleeper.wait_until_gone()
        server.process.wait(DEADLINE_SECONDS)
        assert "Traceback" not in server.log.read_text()


def test_a_token_file_wins_over_the_variable(tmp_path):
    (tmp_path / "token").write_text("from-a-file\n")
    with running_server("--token-file", str(tmp_path / "token")) as server:
        assert post(server, {"text": "true"}).status == 401
        assert output_of(post(server._replace(token="from-a-file"), {"text": "echo in"})) == "in\n"
        assert "fewer than 16 characters" in server.log.read_text()


@pytest.mark.parametrize("env", [{}, {"SHELLGUARD_TOKEN": " "}])
def test_it_does_not_start_without_a_token(shellguard, env):
    shellguard.env |= env
    result = shellguard("serve", "--listen", "127.0.0.1:0")
    assert result.returncode == 2
    assert "needs a token" in result.stderr


def test_a_port_without_a_host_means_loopback():
    with running_server("--listen", "0") as server:
        assert urlsplit(server.url).hostname == "127.0.0.1"


def test_a_port_in_use_is_named(shellguard, server):
    shellguard.env |= server.env
    result = shellguard("serve", "--listen", urlsplit(server.url).netloc)
    assert result.returncode == 2
    assert "Address already in use" in result.stderr
