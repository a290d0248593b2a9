"""A project through a server: in pieces, for one run, and with nothing of it kept or logged."""

import asyncio
import json
import random

import pytest

from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.box.server import relay
from shellguard.box.server.api import MAX_PIECE_BYTES
from shellguard.box.server.limits import Refusal, TooManyRequests
from shellguard.errors import ShellGuardError
from shellguard.supervisor.protocol import MIB, Job, Project, Started
from tests.box.server.canned import canned, refusal
from tests.box.server.support import bearer, events_of, output_of, post, read_until, send_piece
from tests.supervisor.project.support import Packed, Trial, archive_of, entry

COPY = Job("cp data copy", project=Project("shop"))


@pytest.fixture
def remote(server, home, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TOKEN", server.token)
    return choose_runner(server.url)


def waiting_run(server, text="cat file", **job):
    run = post(server, {"text": text, "project": {"name": "unmistakable"}, **job})
    assert read_until(run, "receiving")["whole"]
    return run


def test_a_piece_can_be_sent_again_but_none_left_out(server):
    run, archive = waiting_run(server), archive_of(entry("file", b"content"))
    pieces = [(archive[:50], 1), (archive[:50], 1), (archive[50:], 3), (archive[50:], 2), (b"", 3)]
    assert [send_piece(server, run, *each).status for each in pieces] == [204, 204, 409, 204, 204]
    assert output_of(run) == "content"


def test_more_than_is_held_at_once_goes_there_and_back(remote):
    data = random.randbytes(12 * MIB)
    assert Trial(remote.run(COPY, project=Packed(archive_of(entry("data", data))))).contents == {"copy": data}


def test_the_log_says_that_a_project_came_and_names_nothing_in_it(server):
    run = waiting_run(server)
    send_piece(server, run, archive_of(entry("../unmistakable")), 1)
    send_piece(server, run, b"", 2)
    assert "not a plain path" in events_of(run)[-1]["message"]
    (started,) = (each for each in server.audit("started") if each["run"] == run.getheader("ShellGuard-Run"))
    assert started["project"] is True and "unmistakable" not in server.log.read_text()


def test_a_client_gets_no_folder_of_the_servers(server, remote, tmp_path):
    (tmp_path / "private").touch()
    job = Job("ls -A", project=Project(tmp_path.name))
    trial = Trial(remote.run(job, project=Packed(archive_of(), top=str(tmp_path))))
    assert (trial.is_overlay, trial.output, trial.ended.exit_code) == (False, "", 0)
    run = post(server, {"text": "true", "project": {"name": "a", "top": str(tmp_path)}})
    with run:
        assert read_until(run, "receiving")["whole"]
    assert post(server, {"text": "true", "project": {"name": str(tmp_path)}}).status == 400


def test_what_is_no_piece_of_this_run_is_refused(server, sleeper):
    with waiting_run(server, terminal={"rows": 1, "columns": 1}) as run:
        route = f"/v1/runs/{run.getheader('ShellGuard-Run')}"
        too_long = bearer(server) | {"Content-Length": str(MAX_PIECE_BYTES + 1)}
        assert post(server, None, too_long, f"{route}/project?sequence=1").status == 413
        assert post(server, b"", {}, f"{route}/project?sequence=1").status == 401
        assert post(server, {"input": "upload", "data": ""}, route=f"{route}/input?sequence=1").status == 400
    with post(server, {"text": str(sleeper)}) as run:
        assert "does not wait" in json.load(send_piece(server, run, b"", 1))["error"]


def test_an_archive_that_cannot_be_finished_runs_nothing(remote):
    events, source = [], Packed(archive_of(entry("data")), then=ShellGuardError("it has grown too large"))
    with pytest.raises(ShellGuardError, match="grown too large"):
        events.extend(remote.run(COPY, project=source))
    assert not any(isinstance(event, Started) for event in events)


def test_an_older_server_needs_upgrading(home, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TOKEN", "the-token")
    with canned(refusal(400, "unknown key 'project'")) as (url, _), pytest.raises(RunnerError) as raised:
        list(choose_runner(url).run(COPY, project=Packed(b"")))
    assert "needs to upgrade" in str(raised.value) and "Nothing was run" in str(raised.value)


def test_one_piece_waits_for_the_box_and_the_whole_is_bounded(monkeypatch):
    monkeypatch.setattr(relay, "SECONDS_TO_MAKE_ROOM", 0.01)
    monkeypatch.setattr(relay, "MAX_ARCHIVE_BYTES", 5)
    held = relay.Relay()
    pieces = held.archive(whole=True)
    asyncio.run(held.put(1, b"one"))
    with pytest.raises(TooManyRequests):
        asyncio.run(held.put(2, b"2"))
    assert next(pieces) == b"one"
    with pytest.raises(Refusal, match="a run takes"):
        asyncio.run(held.put(2, b"two"))
    held.close()
    with pytest.raises(RunnerError):
        next(pieces)
