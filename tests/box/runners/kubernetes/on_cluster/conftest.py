import pytest

from tests.box.runners.kubernetes import cluster
from tests.box.runners.kubernetes.cluster import BOXES, kubectl
from tests.box.support import eventually


@pytest.fixture
def shellguard(shellguard):
    return shellguard.use(cluster.runner_settings())


@pytest.fixture(autouse=True)
def empty_namespace():
    yield
    kubectl("delete", "jobs,pods", "--all", "--namespace", BOXES)
    used = ("get", "quota/boxes", "--namespace", BOXES, "--output", "jsonpath={.status.used.pods}")
    eventually(lambda: kubectl(*used) == "0")


@pytest.fixture
def no_free_node():
    kubectl("cordon", "node")
    yield
    kubectl("uncordon", "node")


@pytest.fixture(scope="session")
def server_manifests():
    """Applied, with no server running and the reaper's schedule off: tests start them."""
    kubectl("apply", "--kustomize", cluster.MANIFESTS / "server", "--warnings-as-errors")
    kubectl("scale", "deployment/server", "--namespace", "shellguard", "--replicas", "0")
    kubectl("patch", "cronjob/reaper", "--namespace", "shellguard", "--patch", '{"spec": {"suspend": true}}')
