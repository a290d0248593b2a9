"""Inside new namespaces: start the cluster, apply the manifests, and run a command beside it.

Nothing here is stopped or unmounted. It all ends with the namespaces' first process.
"""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

from tests.box.runners.kubernetes.cluster import (
    ADMIN_KUBECONFIG,
    BOXES,
    CERTIFICATE,
    KUBECTL,
    MANIFESTS,
    RUNNER_KUBECONFIG,
    STATE,
    kubectl,
    try_kubectl,
)
from tests.box.runners.kubernetes.cluster.machine import CGROUP, mount, shield_sysctls
from tests.box.runners.kubernetes.cluster.supplies import PAUSE_IMAGE, Supplies

NODE = "10.213.0.1"
POD_RANGE = "10.213.0.0/24"
# There is no kube-proxy, which sets machine-wide sysctls. So the API listens at its Service's own address.
API = "10.213.1.1"
SERVICE_RANGE = "10.213.1.0/24"
BRIDGE = "pods"
ETCD, ETCD_PEER = "http://127.0.0.1:2379", "http://127.0.0.1:2380"
CONTAINERD = STATE / "containerd.sock"
KEY = STATE / "api.key"
_SECONDS_TO_START = 600


class Node:
    def __init__(self, supplies):
        self._supplies = supplies
        self._daemons = []

    def start(self):
        _isolate()
        KUBECTL.symlink_to(self._supplies.conda / "bin/kubectl")
        self._start_containerd()
        self._start_control_plane()
        self._load_images()
        self._start_kubelet()
        kubectl("apply", "--kustomize", MANIFESTS)
        self._wait_for("get", "serviceaccount/default", "--namespace", BOXES)
        self._wait_for("wait", "nodes", "--all", "--for", "condition=Ready")
        self._wait_for("wait", "quota", "--all", "--namespace", BOXES, "--for", "jsonpath={.status.used}")
        token = kubectl("create", "token", "runner", "--namespace", "shellguard", "--duration", "12h")
        _write_kubeconfig(RUNNER_KUBECONFIG, token.strip())

    def _start_control_plane(self):
        _run(
            *"openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=cluster".split(),
            *("-addext", f"subjectAltName=IP:{API}", "-keyout", KEY, "-out", CERTIFICATE),
        )
        token = secrets.token_hex()
        _write_kubeconfig(ADMIN_KUBECONFIG, token)
        self._start(
            "etcd",
            data_dir="/var/lib/etcd",
            listen_client_urls=ETCD,
            advertise_client_urls=ETCD,
            listen_peer_urls=ETCD_PEER,
            initial_advertise_peer_urls=ETCD_PEER,
            initial_cluster=f"default={ETCD_PEER}",
        )
        self._start(
            "kube-apiserver",
            etcd_servers=ETCD,
            bind_address=API,
            advertise_address=API,
            secure_port=443,
            tls_cert_file=CERTIFICATE,
            tls_private_key_file=KEY,
            token_auth_file=_write("tokens.csv", f"{token},admin,admin,system:masters\n"),
            authorization_mode="RBAC",
            service_cluster_ip_range=SERVICE_RANGE,
            service_account_issuer=f"https://{API}",
            service_account_key_file=CERTIFICATE,
            service_account_signing_key_file=KEY,
            kubelet_preferred_address_types="InternalIP",
        )
        self._wait_for("get", "--raw", "/readyz")
        alone = {"kubeconfig": ADMIN_KUBECONFIG, "leader_elect": "false", "secure_port": 0}
        self._start("kube-scheduler", **alone)
        self._start(
            "kube-controller-manager",
            **alone,
            root_ca_file=CERTIFICATE,
            service_account_private_key_file=KEY,
            flex_volume_plugin_dir=STATE / "volume-plugins",
        )

    def _start_containerd(self):
        (STATE / "cni").mkdir()
        addresses = {"type": "host-local", "ranges": [[{"subnet": POD_RANGE, "gateway": NODE}]]}
        bridge = {
            "type": "bridge",
            "bridge": BRIDGE,
            "ipam": addresses | {"routes": [{"dst": SERVICE_RANGE}]},
        }
        _write("cni/pods.conflist", {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]})
        settings = f"""
            version = 2
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            grpc.address = "{CONTAINERD}"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE_IMAGE}"
            restrict_oom_score_adj = true
            disable_apparmor = true
            cni.bin_dir = "{self._supplies.debian}/usr/lib/cni"
            cni.conf_dir = "{STATE}/cni"
        """
        self._start("containerd", config=_write("containerd.toml", settings))

    def _load_images(self):
        _run(
            "ctr", "--address", CONTAINERD, "--namespace", "k8s.io", "images", "import", self._supplies.images
        )

    def _start_kubelet(self):
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "address": NODE,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "containerRuntimeEndpoint": f"unix://{CONTAINERD}",
            "cgroupDriver": "cgroupfs",
            "cgroupRoot": f"/{CGROUP}",
            "failCgroupV1": False,
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "makeIPTablesUtilChains": False,
            "protectKernelDefaults": True,  # stop rather than write a sysctl, should the shield have a gap
            "podPidsLimit": 2048,
            "clusterDNS": ["127.0.0.1"],  # there is none, and no look-up leaves its Pod
            "evictionHard": {"memory.available": "100Mi"},
            "imageGCHighThresholdPercent": 100,
            "volumePluginDir": str(STATE / "volume-plugins"),
        }
        config = _write("kubelet.json", settings)
        self._start("kubelet", config=config, kubeconfig=ADMIN_KUBECONFIG, node_ip=NODE)

    def _start(self, program, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        with open(self._supplies.logs / f"{program}.log", "wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._daemons.append(subprocess.Popen([program, *flags], **streams, start_new_session=True))

    def _wait_for(self, *question):
        deadline = time.monotonic() + _SECONDS_TO_START
        while (answer := try_kubectl(*question)).returncode:
            stopped = [daemon.args[0] for daemon in self._daemons if daemon.poll() is not None]
            if stopped or time.monotonic() > deadline:
                cause = f"{stopped[0]} stopped" if stopped else answer.stderr.strip()
                sys.exit(f"The cluster did not start: {cause}. Its logs are in {self._supplies.logs}.")
            time.sleep(1)


def _isolate():
    devices = json.loads(_run("ip", "-json", "link", "show", "up"))
    if any(devices) or os.getppid() != 1:
        sys.exit("This runs only in new namespaces: use tests/run --kubernetes.")
    for folder in ("/run", "/var/lib", "/var/log"):
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    STATE.mkdir()
    shield_sysctls(STATE)
    resolver = Path("/etc/resolv.conf").resolve()
    if resolver.is_relative_to("/run"):
        resolver.parent.mkdir(parents=True, exist_ok=True)
        resolver.touch()
    mount("--bind", _write("resolv.conf", "nameserver 127.0.0.1\n"), resolver)
    mount("--make-rshared", "/")
    _run("hostname", "node")
    for step in (
        "link set lo up",
        f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge",
        f"address add {NODE}/24 dev {BRIDGE}",
        f"address add {API}/32 dev {BRIDGE}",
        f"link set {BRIDGE} up",
    ):
        _run("ip", *step.split())


def _write_kubeconfig(path, token):
    cluster = {"server": f"https://{API}", "certificate-authority": str(CERTIFICATE)}
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    _write(path.name, kubeconfig)


def _write(name, content):
    (STATE / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return STATE / name


def _run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


def main(folder, *command):
    supplies = Supplies(Path(folder))
    for_the_tests = os.environ | {"SHELLGUARD_TEST_CLUSTER": "1"}
    os.environ["PATH"] = supplies.path
    Node(supplies).start()
    return subprocess.call(command, env=for_the_tests)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
