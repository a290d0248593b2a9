"""A token for each user."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from shellguard.box.server.limits import Capacity, Refusal
from shellguard.box.server.users import FAILURES_A_MINUTE, Authenticator, UserStore
from shellguard.errors import ShellGuardError
from tests.box.server.support import events_of, output_of, post, queue, read_until, request
from tests.box.support import Sleeper, eventually
from tests.support.server import running_server

# As the first release with people wrote it. Every later one must open it.
VERSION_1 = """{"version": 1, "people": {"ops@team": {"added": "2026-12-25",
    "sha256": "2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae"}}}"""


def test_add_list_and_revoke(shellguard, home):
    added = shellguard("serve", "add", "first")
    token = added.stdout.strip()
    path = home / ".local/state/shellguard/people.json"
    assert len(token) > 43 and token not in added.stderr + path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert shellguard("serve", "people").stdout.startswith("first  added 20")
    assert "has a token already" in shellguard("serve", "add", "first").stderr
    mistake = shellguard("serve", "revoke", token)
    assert mistake.returncode == 2 and token not in mistake.stderr
    assert shellguard("serve", "revoke", "first").returncode == 0
    assert shellguard("serve", "people").stdout == ""


def test_the_file_can_be_named_on_either_side_of_the_command(shellguard, users):
    shellguard("serve", "--people", users.path, "add", "first")
    shellguard("serve", "add", "second", "--people", users.path)
    assert list(users.dates_added()) == ["first", "second"]


@pytest.mark.parametrize("name", ["", "a b", "a\n", "-a", "é", "a" * 65, "(shared token)", "shellguard_abc"])
def test_a_name_is_plain(users, name):
    with pytest.raises(ShellGuardError, match="a name is"):
        users.add(name)


def test_version_1_opens_and_keeps_what_it_does_not_know(tmp_path):
    users = UserStore(tmp_path / "people.json")
    users.path.write_text(json.dumps(json.loads(VERSION_1) | {"later": 1}))
    users.path.chmod(0o600)
    users.add("second")
    assert Authenticator(users, None, Capacity(4, 4)).identify("Bearer foo", "127.0.0.1").name == "ops@team"
    assert json.loads(users.path.read_text())["later"] == 1


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        ("", 0o600, "is not a list of people"),
        ("[]", 0o600, "is not a list of people"),
        ('{"version": 1, "people": {"a": {"sha256": "", "added": ""}}}', 0o600, "is not a list of people"),
        ('{"version": 2}', 0o600, "needs a newer ShellGuard"),
        (VERSION_1, 0o620, "others can write"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(tmp_path, text, mode, cause):
    path = tmp_path / "people.json"
    path.write_text(text)
    path.chmod(mode)
    with pytest.raises(ShellGuardError, match=cause):
        UserStore(path).add("first")
    assert path.read_text() == text


def test_a_change_gives_up_on_a_writer_that_is_stuck(users, monkeypatch):
    monkeypatch.setattr("shellguard.box.server.users._LOCK_SECONDS", 0)
    with users._editing(), pytest.raises(ShellGuardError, match="still writing"):
        UserStore(users.path).add("first")
    assert not users.dates_added()


def test_changes_at_the_same_moment_all_hold(users):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: UserStore(users.path).add(f"person{n}"), range(24)))
    assert len(users.dates_added()) == 24


def test_revoking_ends_that_persons_runs_and_no_others(shellguard, users, sleeper):
    tokens, other_sleeper = [users.add("first")], Sleeper()
    with running_server("--people", str(users.path), env={"SHELLGUARD_TOKEN": ""}) as server:
        tokens.append(users.add("second"))
        first, second = (server._replace(token=token) for token in tokens)
        assert [post(server._replace(token=token), {}).status for token in (server.token, "")] == [401, 401]
        running = [queue(first, str(sleeper)) for _ in range(2)]
        waiting = queue(first, "true")
        read_until(waiting, "queued")
        with queue(second, str(other_sleeper)):
            other_sleeper.wait_until_running()
            eventually(lambda: len(sleeper.pids()) == 2)
            shellguard("serve", "revoke", "first", "--people", users.path)
            assert post(first, {"text": "true"}).status == 401
            assert [events_of(run)[-1]["message"] for run in running] == ["your token was revoked"] * 2
            assert events_of(waiting)[-1]["message"] == "your token was revoked, and nothing was run"
            sleeper.wait_until_gone()
            assert other_sleeper.pids()
            assert [(line["person"], line["status"]) for line in server.audit("ended")] == [
                ("first", "revoked")
            ] * 2


def test_a_broken_file_lets_nobody_in_until_it_is_mended(users):
    token = users.add("first")
    good = users.path.read_text()
    with running_server("--people", str(users.path)) as server:
        first = server._replace(token=token)
        users.path.write_text(good[:-9])
        assert "cannot read its list of people" in json.load(post(first, {"text": "true"}))["error"]
        assert json.load(request(server, "GET", "/v1/health")) == {"status": "broken"}
        assert server.log.read_text().count("no personal token is accepted") == 1
        users.path.write_text(good)
        assert output_of(post(first, {"text": "echo in"})) == "in\n"


def test_the_audit_says_who_and_how_but_not_what(team):
    first, _ = team
    text = "echo un''mistakable; env; cat /proc/[0-9]*/{environ,cmdline}; exit 3"
    response = post(first, {"text": text})
    seen = output_of(response)
    run = response.getheader("ShellGuard-Run")
    (started,), (ended,) = (
        [e for e in first.audit(what) if e["run"] == run] for what in ("started", "ended")
    )
    assert started.items() >= {"person": "first", "address": "127.0.0.1", "text_bytes": len(text)}.items()
    assert ended.items() >= {"person": "first", "status": "finished", "exit_code": 3}.items()
    assert "unmistakable" in seen and "mistakable" not in first.log.read_text()
    assert first.token not in seen + first.log.read_text()


def status_of(authenticator, token, address):
    try:
        authenticator.identify(f"Bearer {token}", address)
    except Refusal as refusal:
        return refusal.status
    return 200


@pytest.mark.parametrize(("shared", "afterwards"), [("short", 429), ("x" * 32, 200)])
@pytest.mark.parametrize(
    ("address", "same", "other"),
    [("127.0.0.1", "::ffff:127.0.0.1", "127.0.0.2"), ("::1", "::2", "0:0:0:1::1")],
)
def test_failures_shut_out_only_a_token_that_can_be_guessed(users, shared, afterwards, address, same, other):
    personal = users.add("first")
    authenticator = Authenticator(users, shared, Capacity(4, 4))
    statuses = [status_of(authenticator, "wrong", address) for _ in range(2 * FAILURES_A_MINUTE)]
    assert statuses[:FAILURES_A_MINUTE] == [401] * FAILURES_A_MINUTE and 429 in statuses
    authenticator._failures._clock = lambda: 0  # so that the minute cannot pass
    assert status_of(authenticator, shared, same) == afterwards
    assert status_of(authenticator, personal, same) == status_of(authenticator, shared, other) == 200


def test_a_client_with_a_wrong_token_does_not_wait_out_the_limit(shellguard):
    with running_server(constants={"users.FAILURES_A_MINUTE": 1}) as server:
        assert post(server, {}, {}).status == 401
        shellguard.env |= server._replace(token="wrong").env
        said = shellguard.run("true").stderr
    assert "refused the token: too many wrong tokens" in said and "waiting" not in said


def test_a_job_cannot_pad_its_audit_line(team):
    first, _ = team
    response = post(first, {"text": "true", "network": "127.0.0.1:9" + " " * 2**20})
    run = response.getheader("ShellGuard-Run")
    response.read()
    assert [line["network"] for line in first.audit("started") if line["run"] == run] == ["127.0.0.1:9"]
