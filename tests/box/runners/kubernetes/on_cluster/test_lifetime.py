"""Nothing depends on the client's staying alive."""

import subprocess
import sys
from datetime import UTC, datetime

from shellguard.box.runners.kubernetes import pod as spec
from shellguard.box.runners.kubernetes.reaper import is_leftover
from tests.box.runners.kubernetes import cluster
from tests.box.runners.kubernetes.cluster import kubectl
from tests.box.runners.kubernetes.support import a_pod
from tests.box.support import Sleeper, eventually

# A Pod's lifetime is then its time-out and no more, while the client would wait as long as ever.
WITH_A_SHORT_LIFETIME = """
from shellguard.cli import main
from shellguard.runners.kubernetes import spec
spec.lifetime = lambda policy, job: job.timeout.__ceil__() - spec.START_SECONDS
main()
"""


def phases():
    return [pod["status"]["phase"] for pod in cluster.pods()]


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
    with shellguard.start("run", live):
        live.wait_until_running()
        spared = cluster.objects()
        with shellguard.start("run", abandoned):
            abandoned.wait_until_running()
        abandoned.wait_until_gone()
        eventually(lambda: "Succeeded" in phases())
        eventually(lambda: any(is_leftover(pod, datetime.now(UTC)) for pod in cluster.pods()))
        kubectl("create", "job", "reap", "--from", "cronjob/reaper", "--namespace", "shellguard")
        kubectl(
            "wait", "job/reap", "--for", "condition=Complete", "--timeout", "4m", "--namespace", "shellguard"
        )
        assert kubectl("logs", "job/reap", "--namespace", "shellguard").count("removed Pod") == 1
        eventually(lambda: cluster.objects() == spared)
        assert live.pids()
