"""The e2b runner: the real SDK, against the stand-in."""

import json
import os
import socket
import subprocess
import sys

import pytest

from shellguard.box import pipe
from shellguard.box.runner import RunnerError
from shellguard.box.runners import e2b_vm
from shellguard.box.runners.e2b import outbound_rules
from shellguard.supervisor.protocol import Job, NetworkPolicy, Started
from tests.box.runners.e2b_stand_in import Refusal, check_rules
from tests.box.runners.support import failure, runner_from
from tests.box.support import ShellGuard, eventually

LIVE_KEY = os.environ.get("SHELLGUARD_TEST_E2B_LIVE_KEY")  # read now, since no test sees it


@pytest.fixture
def client(e2b, home):
    return ShellGuard(home).use(e2b.settings())


def test_the_vm_is_leased_fenced_and_never_sees_the_key(client, e2b):
    result = client.run("--network", "none", "env; echo ran")
    (vm,) = e2b.created
    assert result.stdout.endswith("ran\n")
    assert vm.user == "root"
    assert (vm.request["timeout"], vm.request["autoPause"]) == (e2b_vm.LEASE_SECONDS, False)
    assert vm.request["network"] == {"allowPublicTraffic": False, "denyOut": ["0.0.0.0/0"]}
    assert e2b.key not in repr((result, vm.request, vm.command, e2b.inputs))
    assert not e2b.leftovers()


def test_a_token_file_wins_over_the_variable(client, e2b, tmp_path):
    (tmp_path / "key").write_text(e2b.key + "\n")
    client.env["E2B_API_KEY"] = "e2b_wrong"
    assert client.use(f'{e2b.settings()}token_file = "{tmp_path}/key"').output("echo ran") == "ran\n"


def test_without_a_key_nothing_is_asked_of_the_service(client, e2b):
    del client.env["E2B_API_KEY"]
    client.env["SHELLGUARD_TOKEN"] = e2b.key
    assert "Set E2B_API_KEY" in failure(client.run("true"))
    assert not e2b.created


def test_without_the_sdk_the_error_says_how_to_get_it(shellguard, e2b, monkeypatch):
    monkeypatch.setitem(sys.modules, "e2b", None)
    with pytest.raises(RunnerError, match="--with e2b"):
        list(runner_from(shellguard, e2b.settings()).run(Job("true")))


def test_a_wrong_key_is_told_and_not_repeated(client):
    client.env["E2B_API_KEY"] = "e2b_hunter2"
    said = failure(client.run("true"))
    assert "Invalid API key REDACTED" in said
    assert "Check the API key in E2B_API_KEY" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("status", "message", "ours"),
    [
        (429, "you have reached the maximum number of concurrent sandboxes", "plan limits"),
        (503, "no capacity", "Nothing was run"),
        (403, "team is blocked", "Nothing was run"),
        (500, "Failed to place sandbox", "Nothing was run"),
    ],
)
def test_a_refusal_is_passed_on(shellguard, e2b, status, message, ours):
    e2b.refusals = [Refusal(status, message)] * 10
    with pytest.raises(RunnerError, match=f"(?s){status}.*{message}.*{ours}"):
        list(runner_from(shellguard, e2b.settings()).run(Job("true")))


def test_a_passing_rate_limit_is_waited_out_and_the_paste_runs_once(client, e2b):
    e2b.refusals = [Refusal(429, "slow down")] * 2
    assert client.output("echo ran") == "ran\n"
    assert len(e2b.created) == 1


def test_a_service_that_cannot_be_reached(client):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client.env["E2B_API_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "connection to E2B failed" in failure(client.run("true"))


def test_debug_mode_cannot_skip_the_vm(client, e2b):
    client.env["E2B_DEBUG"] = "true"
    assert client.output("echo ran") == "ran\n"
    assert len(e2b.created) == 1
    assert not e2b.live


def test_the_first_run_builds_the_template_and_the_next_does_not(client, e2b):
    e2b.has_our_template = False
    assert client.output("echo one") + client.output("echo two") == "one\ntwo\n"
    (build,) = e2b.builds
    assert build["fromImage"] == "debian:bookworm"
    assert "bubblewrap strace" in build["steps"][0]["args"][0]


def test_a_build_that_fails_names_the_way_around(client, e2b):
    e2b.has_our_template, e2b.build_error = False, "memory is above your plan's limit"
    said = failure(client.run("true"))
    assert e2b.build_error in said
    assert 'template = "base"' in said


def test_a_named_template_is_never_built(client, e2b):
    assert "'absent' not found" in failure(client.use(e2b.settings() + 'template = "absent"').run("true"))
    assert not e2b.builds


def test_the_lease_is_renewed_but_not_past_the_lifetime(shellguard, e2b, sleeper, monkeypatch):
    monkeypatch.setattr(e2b_vm, "RENEWAL_SECONDS", 0.2)
    monkeypatch.setattr(e2b_vm, "LEASE_SECONDS", 3000)
    events = runner_from(shellguard, e2b.settings()).run(Job(str(sleeper), timeout=200))
    next(event for event in events if isinstance(event, Started))
    eventually(lambda: len(e2b.renewals) > 1)  # although nobody reads
    events.close()
    assert max(e2b.renewals) <= 200 + pipe.SPARE_SECONDS
    assert not e2b.leftovers()


def test_a_vm_that_dies_is_no_result(client, e2b, sleeper):
    with client.start("run", "--json", sleeper) as process:
        sleeper.wait_until_running()
        e2b.kill(*e2b.created)
        report, said = process.communicate()
    assert (process.returncode, json.loads(report)["status"]) == (125, "incomplete")
    assert "cut short" in said


ALL, PRIVATE = "0.0.0.0/0", "169.254.0.0/16"


@pytest.mark.parametrize(
    ("wanted", "policy", "denied", "allowed"),
    [
        ("none", {"allow_hosts": ("10.0.0.5:80",)}, ALL, []),
        ("public", {"reach": "none"}, ALL, []),
        ("public", {}, PRIVATE, []),
        ("a.test,*.b.test:443", {}, ALL, ["a.test", "*.b.test"]),
        ("public", {"reach": "a.test"}, ALL, ["a.test"]),
        ("*.b.test,c.test", {"reach": "x.b.test,d.test"}, ALL, ["x.b.test"]),
        ("a.test,169.254.169.254,10.0.0.5,[fd00::1],2852039166", {}, ALL, ["a.test"]),
        ("a.test:8443", {}, PRIVATE, []),
        ("public", {"allow_hosts": ("10.0.0.5:80", "a.test:80")}, PRIVATE, []),
        ("a.test", {"upstream_proxy": "http://me:hunter2@10.0.0.6:3128"}, PRIVATE, []),
    ],
)
def test_outbound_rules_follow_the_reach(wanted, policy, denied, allowed):
    """Only data: nothing connects."""
    rules = outbound_rules(wanted, NetworkPolicy(**policy))
    assert denied in rules["deny_out"]
    assert rules.get("allow_out", []) == allowed
    check_rules({"denyOut": rules["deny_out"], "allowOut": allowed})


@pytest.mark.parametrize(
    ("network", "setting", "cause"),
    [
        ("public", 'upstream_proxy = "http://10.0.0.6:3128"', "private upstream_proxy 10.0.0.6"),
        ("a.test", 'upstream_proxy = "http://proxy.corp:3128"', "private upstream_proxy proxy.corp"),
        ("10.0.0.5:80", 'allow_hosts = ["10.0.0.5:80"]', "even one in allow_hosts: 10.0.0.5"),
    ],
)
def test_a_run_that_needs_a_private_host_is_refused_before_a_vm_is_paid_for(
    client, e2b, network, setting, cause
):
    client.use(e2b.settings(), f"[network]\n{setting}")
    assert cause in failure(client.run("--network", network, "true"))
    assert not e2b.created
    assert client.output("--network", "none", "echo ran") == "ran\n"


def test_a_private_host_that_a_run_can_do_without_is_named(client, e2b):
    client.use(e2b.settings(), '[network]\nallow_hosts = ["mirror.internal:443"]')
    status, report = client.report("--network", "public", "true")
    assert status == 0
    assert any(
        "cannot reach a private host" in each and "mirror.internal" in each for each in report["notices"]
    )


def test_the_stock_template_is_said_to_be_bare(shellguard, e2b):
    assert "bare" in runner_from(shellguard, e2b.settings() + 'template = "base"').boundary
    assert "bare" not in runner_from(shellguard, e2b.settings()).boundary


def test_showing_the_boundary_does_not_import_the_sdk():
    show = "import sys; from shellguard.box.choose import choose_runner; choose_runner('e2b').boundary"
    subprocess.run([sys.executable, "-c", f"{show}; sys.exit('e2b' in sys.modules)"], check=True)


@pytest.mark.skipif(not LIVE_KEY, reason="starts a real VM, at a cost: set SHELLGUARD_TEST_E2B_LIVE_KEY")
def test_the_service_itself(shellguard):
    from e2b import Sandbox, SandboxQuery

    shellguard.env["E2B_API_KEY"] = LIVE_KEY
    with shellguard.start(
        "run", "--runner=e2b", "--network=none", "--json", "touch ~/marker; echo ran; exit 3"
    ) as run:
        report = json.loads(run.communicate()[0])  # the first run builds the template
    assert (report["status"], report["exit_code"], report["output"]) == ("finished", 3, "ran\n")
    assert any(file["path"].endswith("marker") for file in report["files"])
    ours = SandboxQuery(metadata={"shellguard": "box"})
    eventually(lambda: not Sandbox.list(ours, api_key=LIVE_KEY).next_items())
