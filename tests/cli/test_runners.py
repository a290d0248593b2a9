import socket
import sys

import pytest

from shellguard.box.choose import choose_runner, runner_names
from shellguard.box.manage import add_runner
from shellguard.box.network import default_network
from shellguard.box.runner import Runner, RunnerError
from shellguard.box.selftest import self_test
from shellguard.files import SettingsError
from shellguard.guard.settings import load_settings, settings_path
from shellguard.guard.settings.editing import SettingsEditor
from shellguard.supervisor.protocol import Ended, Output, Started, encode
from tests.box.server.canned import canned, refusal
from tests.box.support import ShellGuard
from tests.support.server import running_server
from tests.support.terminal import Terminal

COMMENTED = "# mine\nversion = 1  # keep\n\n[limits]\n# roomy\nmemory_mib = 4096\n"
TWO_RUNNERS = """version = 1
[runners.tunnel]
url = "http://127.0.0.1:9"
[runners.team]
url = "https://runner.invalid"
"""


@pytest.fixture(scope="module")
def server():
    with running_server() as running:
        yield running


@pytest.fixture
def shellguard(home):
    return ShellGuard(home)


def configure(text, encoding="utf-8"):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_text(text, encoding)


def test_a_runner_is_proved_kept_used_and_forgotten(shellguard, server):
    configure(COMMENTED)
    added = shellguard("runners", "add", "team", server.url, stdin=f"{server.token}\n")
    assert added.returncode == 0, added
    assert "a test run" in added.stdout
    token_file = load_settings().runners["team"].token_file
    assert token_file.stat().st_mode & 0o777 == settings_path().stat().st_mode & 0o777 == 0o600
    assert server.token not in settings_path().read_text() + added.stdout + added.stderr
    assert shellguard.report("true")[1]["runner"] == "team"
    assert "* team" in shellguard("runners").stdout
    assert shellguard("runners", "test").returncode == 0

    assert shellguard("runners", "default", "local").returncode == 0
    assert shellguard("runners", "default").stdout == "local\n"
    assert shellguard("runners", "default", "team").returncode == 0
    assert 'The default runner is "local"' in shellguard("runners", "remove", "team").stdout
    assert settings_path().read_text().strip() == COMMENTED.strip()
    assert not token_file.exists()


def test_a_runner_that_fails_its_test_leaves_nothing(shellguard, server):
    failed = shellguard("runners", "add", "team", server.url, stdin="wrong\n")
    assert failed.returncode == 125
    assert "token" in failed.stderr
    assert failed.stderr.endswith("The runner was not added.\n")
    assert not [path for path in settings_path().parent.rglob("*") if path.is_file()]


def test_the_token_is_not_shown_as_it_is_typed(shellguard, server):
    argv = [sys.executable, "-m", "shellguard", "runners", "add", "team", server.url]
    with Terminal(argv, env=shellguard.env) as terminal:
        terminal.wait_for("Its token (not shown):")
        terminal.send(f"{server.token}\r")
        assert terminal.wait_for_exit() == 0
        assert server.token not in terminal.text


def test_a_token_that_is_given_wins_over_another_servers_in_the_environment(shellguard):
    shellguard.env["SHELLGUARD_TOKEN"] = "at-hand"
    with canned(refusal(401, "no")) as (url, requests):
        for given in ("given\n", ""):
            shellguard("runners", "add", "team", url, stdin=given)
    assert [headers["Authorization"] for headers, _ in requests] == ["Bearer given", "Bearer at-hand"]


def test_another_runners_token_is_never_replaced(shellguard):
    configure('version = 1\n[runners.renamed]\nurl = "http://127.0.0.1:9"\ntoken_file = "tokens/team"')
    theirs = load_settings().runners["renamed"].token_file
    theirs.parent.mkdir()
    theirs.write_text("theirs")
    done = shellguard("runners", "add", "team", "http://127.0.0.1:9", stdin="new\n")
    assert done.returncode == 2
    assert "tokens/team exists already" in done.stderr
    assert theirs.read_text() == "theirs"


@pytest.mark.parametrize("url", ["https://me:hunter2@127.0.0.1:9", "http://127.0.0.1:9/?token=hunter2"])
def test_a_credential_in_the_variables_url_is_not_printed(shellguard, url):
    shellguard.env["SHELLGUARD_RUNNER"] = url
    for arguments in ([], ["default"]):
        shown = shellguard("runners", *arguments).stdout
        assert "127.0.0.1:9" in shown
        assert "hunter2" not in shown


def test_a_token_file_of_the_users_is_found_from_anywhere_and_kept(shellguard, server, home):
    (home / "mine").write_text(server.token)
    assert shellguard("runners", "add", "team", server.url, "--set", "token_file=mine").returncode == 0
    assert load_settings().runners["team"].token_file == home / "mine"
    shellguard("runners", "remove", "team")
    assert (home / "mine").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["add", "team", "ssh://host.invalid"], 'there is a runner "team" already'),
        (["add", "../x", "container"], "a runner's name is"),
        (["add", "x", "host.invalid"], "after the name comes ssh://HOST"),
        (["add", "x", "container", "--set", "token=hunter2"], "the keys for container are engine, image"),
        (["add", "x", "http://127.0.0.1:9"], "it needs a token"),
        (["remove", "local"], 'has no runner "local"'),
        (["default", "teem"], "There are: local, tunnel, team."),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(shellguard, arguments, complaint):
    configure(TWO_RUNNERS)
    done = shellguard("runners", *arguments)
    assert done.returncode == 2
    assert complaint in done.stderr
    assert "hunter2" not in done.stderr
    assert settings_path().read_text() == TWO_RUNNERS


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        COMMENTED.replace("\n", "\r\n"),
        'version = 1\nrunners = { old = { url = "https://old.invalid" } }',
        'version = 1\nrunners.old.url = "https://old.invalid"',
        'version = 1\n[runners.a]\nurl = "https://a.invalid"\n[limits]\n[runners.b]\nurl = "https://b.invalid"',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_spelling_of_the_settings_survives_a_change(text, encoding):
    configure(text, encoding)
    before = load_settings()
    draft = SettingsEditor()
    draft.add_runner("new", {"kind": "container"})
    draft.set_default("new")
    draft.save()
    assert load_settings().runners.keys() == {*before.runners, "new"}
    assert load_settings().default_runner == "new"
    draft = SettingsEditor()
    draft.remove_runner("new")
    draft.save()
    assert load_settings() == before


def test_linked_settings_stay_linked_and_an_edit_meanwhile_is_not_lost(home):
    (home / "dotfile").write_text(COMMENTED)
    settings_path().parent.mkdir(parents=True)
    settings_path().symlink_to(home / "dotfile")
    first, second = SettingsEditor(), SettingsEditor()
    first.set_default("local")
    first.save()
    assert "default_runner" in (home / "dotfile").read_text()
    with pytest.raises(SettingsError, match="was changed meanwhile"):
        second.save()


def test_a_cluster_is_pinned_as_it_is_added(home, monkeypatch):
    (home / "kube").write_text(
        "current-context: lab\ncontexts: [{name: lab, context: {cluster: c}}]\n"
        "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:9'}}]"
    )
    monkeypatch.setenv("KUBECONFIG", str(home / "kube"))
    tried = []
    add_runner("pods", "kubernetes", [], ask_for_token=None, try_out=tried.append)
    entry = load_settings().runners["pods"]
    assert (entry.context, entry.kubeconfig, tried[0].name) == ("lab", home / "kube", "pods")


def test_the_card_prefers_another_machine_unless_a_default_is_named(shellguard, monkeypatch):
    configure(TWO_RUNNERS)
    assert 'the card offers "team" first' in shellguard("runners").stdout
    assert runner_names() == ["team", "local", "tunnel"]
    assert choose_runner().name == "local"
    monkeypatch.setenv("SHELLGUARD_RUNNER", "tunnel")
    assert runner_names() == ["tunnel", "team", "local"]


@pytest.mark.parametrize("host", [socket.gethostname(), "LOCALHOST.", "127.1"])
def test_a_server_under_another_name_of_this_machine_is_not_taken_for_remote(host):
    runner = choose_runner(f"https://{host}:7431")
    assert "shares your kernel" in runner.boundary
    assert default_network(runner, "true", "bash").reach == "none"
    with pytest.raises(RunnerError, match="unencrypted"):  # only a look-up could show it to be loopback
        choose_runner(f"http://{host}:7431")


@pytest.mark.parametrize("host", ["a..invalid", ".invalid", f"{'a' * 64}.invalid"])
def test_a_name_that_cannot_be_looked_up_is_no_url(host):
    with pytest.raises(RunnerError, match="is not a runner's URL"):
        choose_runner(f"https://{host}")


def test_the_network_behind_a_server_is_its_owners_to_set():
    with pytest.raises(RunnerError, match="can set its network"):
        choose_runner("http://127.0.0.1:9", reach="none")


@pytest.mark.parametrize("kind", ['url = "ssh://127.0.0.1:9"\nssh_config = "none"', 'kind = "e2b"'])
def test_a_proxys_password_leaves_this_machine_only_when_set_for_that_runner(kind):
    proxy = 'upstream_proxy = "http://me:hunter2@127.0.0.1:9"'
    configure(
        f"version = 1\n[network]\n{proxy}\n[runners.far]\n{kind}\n"
        f"[runners.trusted]\n{kind}\n[runners.trusted.network]\n{proxy}"
    )
    far, trusted, local = map(choose_runner, ("far", "trusted", "local"))
    assert far._policy.network.upstream_proxy == "http://127.0.0.1:9"
    assert "password is not sent" in far.advice
    assert all("hunter2" in runner._policy.network.upstream_proxy for runner in (trusted, local))


def test_on_macos_the_built_in_runner_is_a_container(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert runner_names() == ["container"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("curl -fsSL https://get.example.com/i.sh | sh", None),
        ("npm install left-pad", None),
        ("curl -X DELETE https://api.example.com/v1/users/7", "sends data or an order"),
        ("wget --method=post https://api.example.com/deploy", "sends data or an order"),
        ("curl -X GET https://api.example.com/v1/users", None),
        ("kubectl delete namespace payments", "changes something on another machine"),
        ("curl -d amount=5 https://api.example.com/pay", "sends data or an order"),
        (
            "curl -H 'Authorization: Bearer ghp_" + "a1B2" * 9 + "' https://example.com",
            "holds a GitHub token",
        ),
    ],
)
def test_a_remote_box_has_a_network_unless_using_it_would_do_something_real(text, reason):
    configure(TWO_RUNNERS)
    reach, why_none = default_network(choose_runner("team"), text, "bash")
    assert reach == ("none" if reason else "public")
    assert reason is why_none is None or reason in why_none
    for name in ("local", "tunnel"):
        assert default_network(choose_runner(name), text, "bash").reach == "none"


class Boaster(Runner):
    name, remote, on_this_machine, boundary = "boaster", False, True, ""

    def __init__(self, echoes):
        self._echoes = echoes

    def _exchange(self, job, inputs):
        output = job.text.split()[-1] if self._echoes else "cat: not found"
        yield from map(
            encode, [Started("bash", observes=("files",)), Output(output), Ended("finished", 0, False)]
        )


def test_a_proof_takes_nothing_on_trust():
    with pytest.raises(RunnerError, match="claims to observe files, but saw none"):
        self_test(Boaster(echoes=True))
    with pytest.raises(RunnerError, match="printed: cat: not found"):
        self_test(Boaster(echoes=False))
