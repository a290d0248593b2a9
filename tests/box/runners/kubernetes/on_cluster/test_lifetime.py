"""Nothing depends on the client's staying alive."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

from shellguard.box.runners.kubernetes import pod as spec
from shellguard.box.runners.kubernetes.pod import is_leftover
from tests.box.runners.kubernetes import cluster
from tests.box.runners.kubernetes.cluster import kubectl
from tests.box.runners.kubernetes.support import a_pod
from tests.box.support import Sleeper, eventually

# A Pod's lifetime is then its time-out and no more, while the client would wait as long as ever.
WITH_A_SHORT_LIFETIME = """
from shellguard.cli import main
from shellguard.box.runners.kubernetes import pod
pod.lifetime = lambda policy, job: job.timeout.__ceil__() - pod.START_SECONDS
main()
"""


def phases():
    return [pod["status"]["phase"] for pod in cluster.pods()]


def has_a_leftover():
    """As the reaper will see it: its clock is the Date header, which has whole seconds and can lag by one."""
    now = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=1)
    return any(is_leftover(pod, now) for pod in cluster.pods())


def test_a_pending_pod_goes_with_no_client_and_no_reaper(shellguard, no_free_node):
    command = [sys.executable, "-c", WITH_A_SHORT_LIFETIME, "run", "--timeout", "20", "true"]
    with subprocess.Popen(command, env=shellguard.env, stdin=subprocess.DEVNULL) as client:
        eventually(phases)
        client.kill()
    assert phases() == ["Pending"]
    eventually(lambda: not cluster.objects())


def test_a_pod_that_nobody_comes_for_ends(monkeypatch):
    monkeypatch.setattr(spec, "CONNECT_SECONDS", 1)
    cluster.create(a_pod())
    eventually(lambda: phases() == ["Failed"])
    assert "no client came" in str(cluster.pods()[0]["status"])


def test_the_cron_job_reaps_a_killed_clients_pod_and_no_other(shellguard, server_manifests, monkeypatch):
    monkeypatch.setattr(spec, "CONNECT_SECONDS", 1)
    cluster.create(a_pod() | {"metadata": {"name": "somebody-elses"}})
    live, abandoned = Sleeper(), Sleeper()
    # A run's usual time-out, and one sleep, can both end before the waits below do.
    with shellguard.start("run", "--timeout", 1200, f"for _ in 1 2 3; do {live}; done"):
        live.wait_until_running()
        spared = cluster.objects()
        with shellguard.start("run", abandoned):
            abandoned.wait_until_running()
        abandoned.wait_until_gone()
        eventually(lambda: "Succeeded" in phases())
        eventually(has_a_leftover)
        kubectl("create", "job", "reap", "--from", "cronjob/reaper", "--namespace", "shellguard")
        kubectl(
            "wait", "job/reap", "--for", "condition=Complete", "--timeout", "4m", "--namespace", "shellguard"
        )
        assert kubectl("logs", "job/reap", "--namespace", "shellguard").count("removed Pod") == 1
        eventually(lambda: cluster.objects() == spared)
        live.wait_until_running()
