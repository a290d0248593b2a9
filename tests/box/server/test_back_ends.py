"""What stands behind a server, and what its owner lets a box reach."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from shellguard.box.choose import choose_runner
from shellguard.supervisor.protocol import MAX_FILE_BYTES, File, Job, Returned
from tests.box.runners.podman import Podman
from tests.box.runners.sshd import running_sshd
from tests.box.server.canned import ENDED, STARTED, canned, stream
from tests.box.server.support import events_of, output_of, post, read_until
from tests.box.support import eventually
from tests.support.server import running_server
from tests.support.sites import Site

GITHUB_TOKEN = "ghp_" + "a1B2" * 9


@contextmanager
def ssh(folder):
    with running_sshd() as sshd:
        yield sshd.settings(folder), sshd.leftovers


@contextmanager
def container(folder):
    with Podman(folder / "engine") as podman:
        yield podman.settings(), podman.leftovers


@pytest.mark.parametrize("back_end", [ssh, container])
def test_a_back_end_serves_runs_at_once_and_a_crash_leaves_nothing_on_it(back_end, tmp_path, sleeper):
    with (
        back_end(tmp_path) as (table, leftovers),
        running_server("--runner", "behind", settings=f"version = 1\n[runners.behind]\n{table}") as server,
    ):
        with ThreadPoolExecutor(3) as pool:
            outputs = pool.map(lambda n: output_of(post(server, {"text": f"echo {n}"})), range(3))
        assert list(outputs) == ["0\n", "1\n", "2\n"]
        with post(server, {"text": str(sleeper)}):
            sleeper.wait_until_running()
            assert leftovers()
            server.process.kill()
            sleeper.wait_until_gone()
        eventually(lambda: not leftovers())


def test_a_server_in_front_of_another_runner_says_so_and_redacts_nothing(shellguard, team, tmp_path, sleeper):
    behind = team[0]
    (tmp_path / "token").write_text(behind.token)
    settings = f'version = 1\n[runners.behind]\nurl = "{behind.url}"\ntoken_file = "{tmp_path}/token"'
    with running_server("--runner", "behind", settings=settings) as front:
        shellguard.env |= front.env
        result = shellguard.run("--send-secrets", f"echo {GITHUB_TOKEN}")
        assert result.stdout == GITHUB_TOKEN + "\n"
        assert "runner: the server passes this on" in result.stderr
        assert "runner: the server passes this on" in shellguard("runners", "test").stdout
        assert shellguard.output(f"echo {GITHUB_TOKEN}") == "REDACTED\n"
        with post(front, {"text": str(sleeper)}):
            sleeper.wait_until_running()
        sleeper.wait_until_gone()


def test_a_back_ends_wait_and_its_failure_reach_the_client():
    queued, failed = {"event": "queued", "message": "no room"}, {"event": "failed", "message": "out of quota"}
    with (
        canned(stream(STARTED, ENDED), stream(queued, failed)) as (url, _),
        running_server("--runner", url) as server,
    ):
        *_, waiting, last = (
            event for event in events_of(post(server, {"text": "true"})) if "message" in event
        )
        assert waiting["event"] == "notice" and "no room" in waiting["message"]
        assert last == failed
        assert [line["status"] for line in server.audit("ended")] == ["failed"]


def test_the_default_back_end_is_local_whatever_the_owner_uses_as_a_client():
    with canned(b"") as (url, requests), running_server(env={"SHELLGUARD_RUNNER": url}) as server:
        assert output_of(post(server, {"text": "echo here"})) == "here\n"
    assert not requests


@pytest.mark.parametrize("owner", ["none", "listed"])
def test_a_job_gets_no_more_network_than_it_asked_for_and_the_owner_allows(owner):
    with Site({"/": "reached"}) as allowed, Site({"/": "reached"}) as other:
        most = "none" if owner == "none" else allowed.host
        text = f"curl -fsm 60 {allowed.url}; curl -fsm 60 {other.url}"
        with running_server("--network", most, "--allow-host", allowed.host) as server:
            for wish in ({}, {"network": "public"}, {"network": f"{allowed.host},{other.host}"}):
                response = post(server, {"text": text, **wish})
                assert read_until(response, "started")["network"] == (most if wish else "none")
                assert output_of(response) == ("reached" if wish and owner == "listed" else "")
    assert (len(allowed.requests), other.requests) == (0 if owner == "none" else 2, [])


def test_public_does_not_include_the_servers_own_ports(team):
    with Site({"/": "reached"}) as site:
        for network in ("public", site.host):
            assert output_of(post(team[0], {"text": f"curl -fsm 60 {site.url}", "network": network})) == ""
    assert not site.requests


def test_the_most_files_go_there_and_back(team, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TOKEN", team[0].token)
    data = os.urandom(MAX_FILE_BYTES)
    events = choose_runner(team[0].url).run(Job("mv ~/in ~/out", files=(File("in", data),), get=("out",)))
    assert b"".join(event.data for event in events if isinstance(event, Returned)) == data
