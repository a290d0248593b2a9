"""What a Pod is given, and what the runner's account may do."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from shellguard.box.runners.kubernetes.pod import timer_for
from shellguard.supervisor.protocol import MAX_FILE_BYTES, MIB
from tests.box.runners.kubernetes import cluster
from tests.box.runners.kubernetes.cluster import BOXES, RUNNER_KUBECONFIG, kubectl, try_kubectl
from tests.box.runners.kubernetes.cluster.node import NODE
from tests.box.runners.kubernetes.support import a_pod
from tests.box.support import eventually


def test_setting_up_as_the_manual_says(shellguard):
    added = shellguard("runners", "add", "team", "kubernetes", "--set", f"kubeconfig={RUNNER_KUBECONFIG}")
    assert added.returncode == 0, added
    assert shellguard.output("--runner", "team", "echo hello") == "hello\n"


def test_a_run_removes_its_own_pod_and_timer(shellguard):
    shellguard.output("true")
    eventually(lambda: not cluster.objects())


def test_the_paste_has_no_privilege_and_no_word_of_the_cluster(shellguard):
    status = dict(line.split(":\t") for line in shellguard.output("cat /proc/self/status").splitlines())
    assert "0" not in status["Uid"].split()
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"]) == (0, "1")
    assert "KUBERNETES" not in shellguard.output("env")
    assert shellguard.run("test -w /dev/termination-log").returncode == 1


def test_the_pod_has_no_token_and_the_cluster_keeps_no_text_or_output(shellguard, sleeper):
    with shellguard.start("run", f"echo zebra; {sleeper}") as process:
        assert process.stdout.readline() == "zebra\n"
        (name,) = (pod["metadata"]["name"] for pod in cluster.pods())
        mounts = kubectl("exec", name, "--namespace", BOXES, "--", "cat", "/proc/mounts")
        assert "/etc/hosts" in mounts
        assert "serviceaccount" not in mounts
        assert kubectl("logs", name, "--namespace", BOXES) == ""
        assert "zebra" not in kubectl("get", "pods,jobs,events", "--namespace", BOXES, "--output", "json")


@pytest.mark.parametrize(
    "request_",
    [
        f"get secrets --namespace {BOXES}",
        "get secrets --namespace shellguard",
        "get pods --namespace shellguard",
        "get pods --all-namespaces",
        "get nodes",
        "create token runner --namespace shellguard",
        "run other --image localhost/pause --namespace default --dry-run=server",
        f"get --raw /api/v1/namespaces/{BOXES}/pods/any/log",
        f"delete networkpolicy/nothing --namespace {BOXES} --dry-run=server",
        f"delete quota/boxes --namespace {BOXES} --dry-run=server",
        f"label namespace/{BOXES} other=label --dry-run=server",
    ],
)
def test_the_account_is_refused_all_else(request_):
    assert 'User "system:serviceaccount:shellguard:runner" cannot' in as_runner(*request_.split()).stderr


def test_the_namespace_holds_pods_to_baseline_and_ours_pass():
    def dry_run(manifest):
        arguments = f"create --filename - --namespace {BOXES} --dry-run=server --warnings-as-errors".split()
        return as_runner(*arguments, stdin=json.dumps(manifest)).stderr

    pod = a_pod()
    assert dry_run(pod) == dry_run(timer_for(pod)) == ""
    pod["spec"]["containers"][0]["securityContext"]["capabilities"]["add"].append("SYS_PTRACE")
    assert 'violates PodSecurity "baseline' in dry_run(pod)


def as_runner(*arguments, stdin=""):
    return try_kubectl(*arguments, stdin=stdin, kubeconfig=RUNNER_KUBECONFIG)


@pytest.fixture
def site(tmp_path):
    """On the node's address, which exists only in the cluster's namespaces."""
    (tmp_path / "page").write_text("served\n")
    with HTTPServer((NODE, 0), lambda *given: SimpleHTTPRequestHandler(*given, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{NODE}:{server.server_port}"
        server.shutdown()


def test_the_proxy_serves_an_allowed_host_and_the_report_owns_up_to_its_gap(shellguard, site):
    _, report = shellguard.report("--network", site, "--allow-host", site, f"curl -fsS http://{site}/page")
    assert report["output"] == "served\n"
    assert "can go around the proxy" in json.dumps(report)


def test_reach_none_holds_although_this_cluster_enforces_no_network_policy(shellguard, site):
    result = shellguard.run("--network", "none", f"curl -fsS --noproxy '*' http://{site}/page")
    assert result.returncode == 7  # could not connect


def test_the_largest_files_go_in_and_come_back_whole(shellguard, home):
    data = os.urandom(MAX_FILE_BYTES - MIB)
    (home / "sent").write_bytes(data)
    shellguard.output("--with", "sent", "--get", "copy", "cp sent copy")
    (returned,) = (home / "shellguard-results").rglob("copy")
    assert returned.read_bytes() == data


def test_runs_at_once_each_get_their_own_output(shellguard):
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(shellguard.output, [f"echo run {number}" for number in range(4)]))
    assert outputs == [f"run {number}\n" for number in range(4)]
