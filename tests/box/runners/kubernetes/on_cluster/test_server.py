"""`shellguard serve` in front, from the manifests, with its own account's token."""

import json
import os
import signal
import subprocess
from ipaddress import ip_network

import pytest

from tests.box.runners.kubernetes import cluster
from tests.box.runners.kubernetes.cluster.node import POD_RANGE
from tests.box.support import ShellGuard, eventually


def kubectl(*arguments):
    return cluster.kubectl(*arguments, "--namespace", "shellguard")


def replicas():
    """Those that the Service would send a client to: the test cluster has no proxy that does it."""
    found = kubectl("get", "endpointslices", "--selector", "kubernetes.io/service-name=server", "-o", "json")
    return {
        endpoint["targetRef"]["name"]: f"https://{endpoint['addresses'][0]}:{each['ports'][0]['port']}"
        for each in json.loads(found)["items"]
        for endpoint in each["endpoints"] or ()
        if endpoint["conditions"]["ready"]
    }


@pytest.fixture(scope="module")
def credentials(server_manifests, tmp_path_factory):
    """The folder with a person's token and the server's certificate, once the server runs."""
    folder = tmp_path_factory.mktemp("credentials")
    names = ",".join(f"IP:{address}" for address in ip_network(POD_RANGE))
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=server -keyout key -out certificate".split()
    )
    subprocess.run(
        [*request, "-addext", f"subjectAltName={names}"], cwd=folder, check=True, capture_output=True
    )
    (folder / "token").touch(0o600)
    (folder / "token").write_text(
        ShellGuard(folder)("serve", "add", "first", "--people", "people.json").stdout
    )
    kubectl("create", "secret", "tls", "tls", "--cert", folder / "certificate", "--key", folder / "key")
    kubectl("create", "secret", "generic", "people", "--from-file", folder / "people.json")
    kubectl("scale", "deployment/server", "--replicas", "2")
    kubectl("rollout", "status", "deployment/server", "--timeout", "8m")
    eventually(lambda: len(replicas()) == 2)
    yield folder
    kubectl("scale", "deployment/server", "--replicas", "0")


@pytest.fixture
def client_of(shellguard, credentials):
    return lambda url: shellguard.use(
        f'url = "{url}"\ntoken_file = "{credentials}/token"\nca_file = "{credentials}/certificate"'
    )


def test_every_replica_runs_a_paste_in_a_pod_and_logs_who_but_not_what(client_of):
    for name, url in replicas().items():
        result = client_of(url).run("echo zebra; cat /etc/hostname; exit 3")
        assert result.returncode == 3, result
        assert result.stdout.startswith("zebra\nshellguard-")
        eventually(lambda name=name: '"first"' in kubectl("logs", name))
        assert "zebra" not in kubectl("logs", name)
    eventually(lambda: not cluster.objects())


def test_a_killed_client_leaves_nothing_behind_the_server(client_of, sleeper):
    with client_of(min(replicas().values())).start("run", sleeper):
        sleeper.wait_until_running()
    sleeper.wait_until_gone()
    eventually(lambda: not cluster.objects())


def test_a_run_outlasts_its_replicas_replacement(client_of, sleeper):
    name, url = replicas().popitem()
    with client_of(url).start("run", f"{sleeper}; echo whole") as process:
        pid = sleeper.wait_until_running()
        kubectl("delete", "pod", name, "--wait=false")
        eventually(lambda: name not in replicas() and len(replicas()) == 2)  # so the new one has reaped
        os.kill(int(pid), signal.SIGTERM)
        assert process.communicate()[0].endswith("whole\n")
        assert process.returncode == 0
