"""The official client against a stand-in. The cluster's words here are as a real one spells them."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from shellguard.box.runner import Inputs, OwnNotice, RunnerError
from shellguard.box.runners.kubernetes import create
from shellguard.box.runners.kubernetes import pod as spec
from shellguard.box.runners.kubernetes import runner as runner_module
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import Alive, File, Job, Keys, Output, Policy, Size, Started
from tests.box.runners.kubernetes.stand_in import (
    FINISHED,
    RUNNING,
    STATUS,
    STDERR,
    TOKEN,
    container,
    kubeconfig,
    running_stand_in,
)
from tests.box.runners.kubernetes.support import aged_pod, granted, manifest
from tests.box.support import DEADLINE_SECONDS

TRUE = Job("true")
CREATING = container("Pending", waiting={"reason": "ContainerCreating"})
NO_ROOM = "0/1 nodes are available: 1 Insufficient memory."
UNSCHEDULABLE = {
    "phase": "Pending",
    "conditions": [
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": NO_ROOM}
    ],
}


@pytest.fixture
def api():
    with running_stand_in() as stand_in:
        yield stand_in


@pytest.fixture
def config(api, tmp_path):
    (tmp_path / "kubeconfig").write_text(kubeconfig(api.url))
    return tmp_path / "kubeconfig"


@pytest.fixture
def runner(config, monkeypatch):
    monkeypatch.setattr(runner_module, "QUIET_SECONDS", 0)
    return create("team", RunnerSettings(kind="kubernetes", kubeconfig=config), Policy())


def failure(runner):
    with pytest.raises(RunnerError) as caught:
        list(runner.run(TRUE))
    assert TOKEN not in str(caught.value)
    return str(caught.value)


def run(runner, job=TRUE, **options):
    with closing(runner.run(job, **options)) as events:
        yield from (event for event in events if not isinstance(event, Alive))


def notices(events):
    return [event.message for event in events if isinstance(event, OwnNotice)]


def test_a_run_has_one_pod_owned_by_its_timer_and_leaves_neither(runner, api):
    assert list(run(runner)) == [Started("bash"), Output("true"), FINISHED]
    timer, pod = api.created
    assert [owner["uid"] for owner in pod["metadata"]["ownerReferences"]] == [timer["metadata"]["uid"]]
    assert api.sessions[0].command == list(spec.SUPERVISOR)
    assert api.sessions[0].policy.disposable
    assert api.left() == []


def test_only_the_stream_carries_the_job(runner, api):
    list(run(runner, Job("echo zebra", network="zebra.test", files=(File("zebra", b""),), get=("zebra",))))
    assert api.sessions[0].job.text == "echo zebra"
    assert "zebra" not in str(api.requests)


def test_the_role_grants_what_a_run_asks_for_and_no_more(runner, api):
    api.statuses = [CREATING, RUNNING]
    list(run(runner))
    assert {action for _, action, _ in api.requests} == granted("runner") - {"create pods/exec"}
    assert {namespace for namespace, _, _ in api.requests} == {"shellguard-boxes"}


def test_a_large_job_arrives_whole(runner, api):
    job = Job("#" + "\x01" * 500_000, files=(File("large", bytes(range(256)) * 8192),))
    assert list(run(runner, job))[-1] == FINISHED
    assert api.sessions[0].job == job


def test_keys_and_sizes_reach_the_supervisor(runner, api):
    def supervisor(session):
        session.start()
        session.say(*(Output(repr(protocol.decode_input(session.line()))) for _ in range(2)), FINISHED)

    api.supervisor = supervisor
    inputs = Inputs()
    events = run(runner, Job("read answer", terminal=Size(24, 80)), inputs=inputs)
    assert next(events) == Started("bash")
    inputs.put(Keys(b"yes\r"))
    inputs.put(Size(30, 100))
    assert list(events) == [Output(repr(Keys(b"yes\r"))), Output(repr(Size(30, 100))), FINISHED]


def test_closing_a_run_hangs_up_and_removes_the_pod(runner, api):
    api.supervisor = lambda session: (session.start(), session.line())
    with closing(run(runner)) as events:
        assert next(events) == Started("bash")
    assert api.sessions[0].over.wait(DEADLINE_SECONDS)
    assert api.left() == []


def test_a_wait_is_shown_in_the_clusters_words_whenever_they_change(runner, api):
    api.statuses = [UNSCHEDULABLE, UNSCHEDULABLE, CREATING, RUNNING]
    api.events = [
        {"reason": "Pulling", "message": 'Pulling image "box"', "lastTimestamp": "2020-01-01T12:00:02Z"},
        {"reason": "Scheduled", "message": "Successfully assigned", "lastTimestamp": None},
    ]
    said = dict.fromkeys(notice.partition("s): ")[2] for notice in notices(run(runner)))
    assert list(said) == [f"Unschedulable: {NO_ROOM}", 'Pulling: Pulling image "box"']


def test_a_wait_can_be_ended(runner, api):
    api.statuses = [UNSCHEDULABLE]
    with closing(run(runner)) as events:
        assert NO_ROOM in next(events).message
    assert (api.left(), api.sessions) == ([], [])


def test_a_wait_has_an_end(runner, api, monkeypatch):
    monkeypatch.setattr(spec, "START_SECONDS", 0)
    api.statuses = [UNSCHEDULABLE]
    assert f"did not start within 0 seconds: Unschedulable: {NO_ROOM}" in failure(runner)
    assert api.left() == []


@pytest.mark.parametrize(
    ("action", "status", "words", "fix"),
    [
        (
            "create pods",
            403,
            'pods "x" is forbidden: exceeded quota: boxes, requested: pods=1',
            "raise the quota",
        ),
        ("create pods", 403, 'pods is forbidden: User "u" cannot create resource "pods"', 'Role "runner"'),
        (
            "create pods",
            403,
            'pods "x" is forbidden: pod rejected: RuntimeClass "k" not found',
            "runtime_class",
        ),
        ("create pods", 403, 'pods "x" is forbidden: violates PodSecurity "restricted:latest"', "baseline"),
        ("create pods", 404, 'namespaces "shellguard-boxes" not found', "deploy/kubernetes"),
        ("create jobs", 401, "Unauthorized", "Log in"),
        (
            "get pods/exec",
            403,
            'pods "x" is forbidden: User "u" cannot get resource "pods/exec"',
            'Role "runner"',
        ),
    ],
)
def test_a_refusal_is_passed_on_with_what_to_do(runner, api, action, status, words, fix):
    api.refusals[action] = [(status, words)]
    cause, advice, outcome = failure(runner).split("\n  ")
    assert cause == f'runner "team" failed: the cluster answered {status}: {words}'
    assert fix in advice
    assert outcome == "Nothing was run."
    assert api.left() == []


@pytest.mark.parametrize("reason", ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"])
def test_a_missing_image_is_not_waited_for(runner, api, reason):
    api.statuses = [container("Pending", waiting={"reason": reason, "message": "manifest unknown"})]
    assert f"{reason}: manifest unknown\n  Build deploy/Containerfile" in failure(runner)
    assert api.left() == []


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (container("Failed", terminated={"reason": "OOMKilled", "exitCode": 137}), "status 137, OOMKilled"),
        ({"phase": "Failed", "reason": "Evicted", "message": "Low on memory. "}, "Evicted: Low on memory.)"),
        (
            RUNNING
            | {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "Preemption"}]},
            "Preemption",
        ),
    ],
)
def test_a_pod_that_dies_is_no_result(runner, api, status, words):
    api.statuses = [RUNNING, RUNNING, status]  # the kubelet is late with the news
    api.supervisor = lambda session: session.start()
    message = failure(runner)
    assert words in message
    assert message.endswith("How the run ended is not known.")
    assert api.left() == []


@pytest.mark.parametrize(
    ("complaint", "words"), [(b"sh: cannot fork\n", "sh: cannot fork"), (b"", "non-zero exit code")]
)
def test_a_supervisor_that_cannot_start_is_quoted(runner, api, monkeypatch, complaint, words):
    def supervisor(session):
        session.write(STDERR, complaint)
        session.write(STATUS, json.dumps({"message": "command terminated with non-zero exit code"}).encode())

    monkeypatch.setattr(runner_module, "SECONDS_FOR_A_LAST_STATUS", 0)
    api.supervisor = supervisor
    assert failure(runner).endswith(f"{words}\n  Nothing was run.")


def test_an_api_that_is_out_of_reach(runner, config):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        config.write_text(kubeconfig(url))
        assert f"cannot reach the cluster at {url}: Connection refused\n" in failure(runner)


def test_something_else_at_the_address(runner, api):
    api.refusals["create jobs"] = [(200, b"<html>Sign in</html>")]
    assert "does not answer as a Kubernetes API does" in failure(runner)


@pytest.mark.parametrize("status", [409, 429])
def test_a_busy_api_is_asked_again(runner, api, status):
    api.refusals["create pods"] = [(status, "please try again")]
    assert list(run(runner))[-1] == FINISHED
    assert len(api.sessions) == 1


def test_an_account_with_only_pods_can_run_and_is_told_what_it_lacks(runner, api):
    api.statuses = [CREATING, RUNNING]
    api.refusals = {
        action: [(403, "forbidden")] for action in ("create jobs", "delete jobs", "list pods", "list events")
    }
    events = list(run(runner))
    assert events[-1] == FINISHED
    assert "only a reaper will remove its Pod" in notices(events)[0]
    assert notices(events)[1].endswith("ContainerCreating")
    assert api.left() == []


def test_a_run_reaps_in_passing_by_the_clusters_clock(runner, api):
    live, dead = aged_pod("Running", 10), aged_pod("Succeeded", 100)
    api.objects["pods"] = {pod["metadata"]["name"]: pod for pod in (live, dead)}
    list(run(runner))
    assert api.left() == [live["metadata"]["name"]]


def test_the_cron_jobs_command_reaps_and_needs_only_its_own_role(api, config, shellguard):
    name = (pod := aged_pod("Failed", 100))["metadata"]["name"]
    api.objects = {"pods": {name: pod}, "jobs": {name: spec.timer_for(pod)}}
    pod_spec = manifest("CronJob", "reaper")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    _, *arguments, runner_name = pod_spec["containers"][0]["command"]
    shellguard.configure(f'[runners.{runner_name}]\nkind = "kubernetes"')
    command = [sys.executable, *arguments, runner_name]
    environment = shellguard.env | {"KUBECONFIG": str(config)}
    assert subprocess.check_output(command, env=environment, text=True) == f"removed Pod {name}\n"
    assert {action for _, action, _ in api.requests} == granted("reaper")
    assert api.left() == []


def test_a_reaper_that_is_refused_says_so(runner, api):
    api.refusals["list pods"] = [(403, "pods is forbidden")]
    with pytest.raises(RunnerError, match="pods is forbidden"):
        runner.reap()


def test_the_client_is_needed_only_once_a_run_starts(config, shellguard):
    shellguard.use(f'kind = "kubernetes"\nkubeconfig = "{config}"')
    script = (
        "import sys; sys.modules['kubernetes'] = sys.modules['websocket'] = None\n"
        "from shellguard.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "run", "true"]
    result = subprocess.run(command, env=shellguard.env, capture_output=True, text=True, check=False)
    assert result.returncode == 125
    assert 'a Pod of cluster "stand-in"' in result.stderr
    assert "./install.sh --with kubernetes" in result.stderr
