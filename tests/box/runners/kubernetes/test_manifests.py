"""The Pod that the code asks for, and the manifests' agreement with it."""

import argparse
import shutil
from ipaddress import ip_address, ip_network

import pytest
from kubernetes.utils.quantity import parse_quantity

from shellguard.box.runners.kubernetes.pod import timer_for
from shellguard.box.runners.kubernetes.target import DEFAULT_NAMESPACE
from shellguard.cli import serve
from shellguard.guard.settings import load_settings, settings_path
from shellguard.supervisor.protocol import MIB, Limits, NetworkPolicy, Policy
from tests.box.runners.kubernetes.cluster import MANIFESTS, machine
from tests.box.runners.kubernetes.support import a_pod, manifest, manifests

# Those that the Pod Security Standard `baseline` lets a container add.
BASELINE = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID "
    "SYS_CHROOT"
).split()


def test_a_pod_is_given_nothing_of_the_clusters():
    spec = a_pod()["spec"]
    (container,) = spec["containers"]
    assert (spec["automountServiceAccountToken"], spec["enableServiceLinks"]) == (False, False)
    assert not [key for key in (*spec, *container) if key.startswith(("host", "volume", "env", "stdin"))]
    assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    capabilities = container["securityContext"].pop("capabilities")
    assert container["securityContext"] == {"allowPrivilegeEscalation": False}
    assert capabilities["drop"] == ["ALL"]
    assert set(capabilities["add"]) < set(BASELINE)


def test_limits_follow_the_policy_with_room_for_the_supervisor():
    pod = a_pod(Policy(Limits(seconds=50, memory_mib=100, disk_mib=10)), timeout=9999)
    limits = pod["spec"]["containers"][0]["resources"]["limits"]
    assert 110 * MIB < parse_quantity(limits["memory"]) < 500 * MIB
    assert 10 * MIB < parse_quantity(limits["ephemeral-storage"]) < 500 * MIB
    assert 50 < pod["spec"]["activeDeadlineSeconds"] < 1000


def test_a_timer_runs_nothing_and_lasts_as_long_as_its_pod_may():
    pod = a_pod()
    timer = timer_for(pod)["spec"]
    assert (timer["parallelism"], timer["ttlSecondsAfterFinished"]) == (0, 0)
    assert timer["activeDeadlineSeconds"] == pod["spec"]["activeDeadlineSeconds"]


def test_a_runtime_class_is_optional():
    assert "runtimeClassName" not in a_pod()["spec"]
    assert a_pod(runtime_class="gvisor")["spec"]["runtimeClassName"] == "gvisor"


@pytest.mark.parametrize(("image", "pull"), [("localhost/box", "Never"), ("localhost:5000/box", None)])
def test_only_a_registrys_image_is_pulled(image, pull):
    assert a_pod(image=image)["spec"]["containers"][0].get("imagePullPolicy") == pull


def policies_for(pod):
    return [
        each["spec"]
        for each in manifests()
        if (each["kind"], each["metadata"].get("namespace")) == ("NetworkPolicy", DEFAULT_NAMESPACE)
        and each["spec"]["podSelector"].get("matchLabels", {}).items() <= pod["metadata"]["labels"].items()
    ]


@pytest.mark.parametrize(("wanted", "allowed"), [("none", "public"), ("public", "none"), ("a.test", "none")])
def test_reach_none_has_no_way_in_or_out(wanted, allowed):
    pod = a_pod(Policy(network=NetworkPolicy(allowed)), network=wanted)
    assert policies_for(pod) == [{"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}]
    assert pod["spec"]["dnsPolicy"] == "None"


@pytest.mark.parametrize("reach", ["public", "a.test"])
def test_any_other_reach_has_public_addresses_only(reach):
    rules = [rule for policy in policies_for(a_pod(network=reach)) for rule in policy.get("egress", ())]
    assert all(rule["to"] for rule in rules)  # without it, a rule allows every address
    blocks = [peer["ipBlock"] for rule in rules for peer in rule["to"] if "ipBlock" in peer]

    def allowed(text):
        address = ip_address(text)
        return any(
            address in ip_network(block["cidr"])
            and not any(address in ip_network(n) for n in block["except"])
            for block in blocks
        )

    private = "10.0.0.1 172.31.0.1 192.168.0.1 127.0.0.1 224.0.0.1 ::1 fe80::1 64:ff9b::a00:1 2002:a00:1::"
    metadata = "169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254"
    assert list(filter(allowed, f"{private} {metadata}".split())) == []
    assert allowed("203.0.113.7")
    assert allowed("2001:db8::7")


def test_the_quota_fits_its_number_of_pods_and_every_replicas_runs():
    quota = manifest("ResourceQuota", "boxes")
    hard = {name: parse_quantity(amount) for name, amount in quota["spec"]["hard"].items()}
    resources = a_pod()["spec"]["containers"][0]["resources"]
    bounded = [name.split(".") for name in hard if name.startswith(("requests.", "limits."))]
    assert quota["metadata"]["namespace"] == DEFAULT_NAMESPACE
    assert bounded
    for side, name in bounded:
        assert hard["pods"] * parse_quantity(resources[side][name]) == hard[f"{side}.{name}"]
    assert manifest("Deployment", "server")["spec"]["replicas"] * server_options().max_runs < hard["pods"]


def test_no_right_reaches_past_the_boxes_namespace_and_no_account_lives_in_it():
    places = {(each["kind"], each["metadata"].get("namespace")) for each in manifests()}
    assert {namespace for kind, namespace in places if "Role" in kind} == {DEFAULT_NAMESPACE}
    assert ("ServiceAccount", DEFAULT_NAMESPACE) not in places


def server_pod():
    return manifest("Deployment", "server")["spec"]["template"]["spec"]


def server_options():
    parser = argparse.ArgumentParser()
    serve.configure(parser)
    return parser.parse_args(server_pod()["containers"][0]["args"])


def test_the_deployment_starts_the_server_as_it_can_be_started():
    options = server_options()
    settings_path().parent.mkdir(parents=True)
    shutil.copy(MANIFESTS / "server/config.toml", settings_path())
    assert load_settings().runners[options.runner].kind == "kubernetes"
    assert [port["containerPort"] for port in server_pod()["containers"][0]["ports"]] == [options.listen[1]]
    assert server_pod()["terminationGracePeriodSeconds"] >= options.grace + 20


def test_the_cluster_suite_would_notice_a_changed_sysctl(tmp_path):
    for name, mode in {"panic": 0o644, "steady": 0o644, "figure": 0o444}.items():
        (tmp_path / name).write_text("1\n")
        (tmp_path / name).chmod(mode)
    before = machine.sysctls(tmp_path)
    (tmp_path / "panic").write_text("10\n")
    assert before.keys() == {"panic", "steady"}
    assert machine.changes(before, machine.sysctls(tmp_path)) == ["panic: 1 became 10"]
