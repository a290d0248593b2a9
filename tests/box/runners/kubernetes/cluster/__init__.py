"""A real single-node cluster, as the tests inside it see it. `tests/run --kubernetes` starts it."""

import json
import subprocess
import time
from pathlib import Path

from shellguard.box.runners import kubernetes
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Policy

CHECKOUT = Path(__file__).parents[5]
MANIFESTS = CHECKOUT / "deploy/kubernetes"

# In a /run that only the cluster's namespaces have, so no test can take another cluster for this one.
STATE = Path("/run/shellguard-test-cluster")
ADMIN_KUBECONFIG = STATE / "admin.kubeconfig"
RUNNER_KUBECONFIG = STATE / "runner.kubeconfig"
CERTIFICATE = STATE / "api.crt"
KUBECTL = STATE / "kubectl"
BOXES = "shellguard-boxes"


def runner_settings():
    """The body of a [runners.NAME] table, for the service account that the manifests give a runner."""
    return f'kind = "kubernetes"\nkubeconfig = "{RUNNER_KUBECONFIG}"\n'


def runner(policy=None):
    entry = RunnerSettings(kind="kubernetes", kubeconfig=RUNNER_KUBECONFIG)
    return kubernetes.create(None, entry, policy or Policy())


def leftovers():
    """What remains once the reaper has had a turn, as it does before any run."""
    if objects():
        runner().reap()
        time.sleep(1)  # callers poll, and the cluster needs the processor
    return objects()


def objects():
    return kubectl("get", "pods,jobs", "--namespace", BOXES, "--output", "name").split()


def pods():
    return json.loads(kubectl("get", "pods", "--namespace", BOXES, "--output", "json"))["items"]


def create(manifest):
    kubectl("create", "--filename", "-", "--namespace", BOXES, stdin=json.dumps(manifest))


def kubectl(*arguments, stdin=""):
    result = try_kubectl(*arguments, stdin=stdin)
    assert result.returncode == 0, result.stderr
    return result.stdout


def try_kubectl(*arguments, stdin="", kubeconfig=ADMIN_KUBECONFIG):
    command = [KUBECTL, "--kubeconfig", kubeconfig, "--cache-dir", STATE / "kubectl-cache", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
