"""Whatever stops a run is told in the cluster's own words."""

import json
from contextlib import contextmanager

import pytest

from shellguard.box.runner import RunnerError
from shellguard.box.runners.kubernetes import pod as spec
from shellguard.supervisor.protocol import Job, Limits, Policy
from tests.box.runners.kubernetes import cluster
from tests.box.runners.kubernetes.cluster import BOXES, kubectl
from tests.box.runners.kubernetes.cluster.supplies import PAUSE_IMAGE
from tests.box.runners.kubernetes.support import a_pod
from tests.box.support import eventually


def failure(shellguard, setting=""):
    result = shellguard.use(cluster.runner_settings() + setting).run("echo ran")
    assert (result.returncode, result.stdout) == (125, ""), result
    assert "Nothing was run." in result.stderr
    return result.stderr


def read_until(stream, words):
    assert any(words in line for line in stream), f"it never said {words!r}"


@contextmanager
def runtime_class(handler):
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
    cluster.create(kind | {"metadata": {"name": handler}, "handler": handler})
    yield f'runtime_class = "{handler}"'
    kubectl("delete", f"runtimeclass/{handler}")


@pytest.mark.parametrize(
    ("setting", "words", "fix"),
    [
        ('namespace = "default"', 'cannot create resource "pods"', 'Role "runner"'),
        ('runtime_class = "unknown"', 'RuntimeClass "unknown" not found', "kubectl get runtimeclass"),
        (
            'image = "localhost/absent"',
            'ErrImageNeverPull: Container image "localhost/absent"',
            "Containerfile",
        ),
        (f'image = "{PAUSE_IMAGE}"', '"python3": executable file not found', "needs python3"),
    ],
)
def test_a_wrong_setting(shellguard, setting, words, fix):
    message = failure(shellguard, setting)
    assert words in message
    assert fix in message
    eventually(lambda: not cluster.objects())


def test_a_full_quota(shellguard, no_free_node):
    cluster.create({"apiVersion": "v1", "kind": "List", "items": [a_pod() for _ in range(20)]})
    assert "exceeded quota: boxes" in failure(shellguard)
    assert len(cluster.objects()) == 20


def test_a_run_says_why_it_waits_and_starts_once_there_is_room(shellguard, no_free_node):
    with shellguard.start("run", "echo ran") as process:
        read_until(process.stderr, "0/1 nodes are available: 1 node(s) were unschedulable")
        kubectl("uncordon", "node")
        assert (process.communicate()[0], process.returncode) == ("ran\n", 0)


def test_a_runtime_class_is_used(shellguard, sleeper):
    with (
        runtime_class("runc") as setting,
        shellguard.use(cluster.runner_settings() + setting).start("run", sleeper),
    ):
        sleeper.wait_until_running()
        assert [pod["spec"]["runtimeClassName"] for pod in cluster.pods()] == ["runc"]


def test_a_runtime_that_the_node_lacks(shellguard):
    with runtime_class("kata") as setting:
        shellguard.use(cluster.runner_settings() + setting)
        with shellguard.start("run", "true") as process:
            read_until(process.stderr, 'no runtime for "kata" is configured')


def test_an_eviction(shellguard, sleeper):
    with shellguard.start("run", sleeper) as process:
        sleeper.wait_until_running()
        (name,) = (pod["metadata"]["name"] for pod in cluster.pods())
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        kubectl(
            "create", "--raw", f"/api/v1/namespaces/{BOXES}/pods/{name}/eviction", "-f", "-", stdin=eviction
        )
        message = process.communicate()[1]
    assert process.returncode == 125
    assert "EvictionByEvictionAPI" in message
    assert "How the run ended is not known." in message


def test_a_pod_that_runs_out_of_memory(monkeypatch):
    monkeypatch.setattr(spec, "OWN_MIB", 12)  # enough for the first process, and not for the supervisor
    with pytest.raises(RunnerError, match="OOMKilled"):
        list(cluster.runner(Policy(Limits(memory_mib=1, disk_mib=1))).run(Job("true")))


def test_the_supervisor_notices_a_greedy_paste_before_the_cluster_does(shellguard):
    shellguard.use(cluster.runner_settings(), "[limits]\nmemory_mib = 64")
    hold = """python3 -c 'import time; a = b"x" * 30_000_000; time.sleep(100)'"""
    _, report = shellguard.report(f"for n in 1 2 3 4; do {hold} & done; wait")
    assert report["status"] == "incomplete"
    assert "64 MiB of memory" in json.dumps(report)
