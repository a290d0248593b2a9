"""The manifests as data, and Pods as a cluster would list them."""

from datetime import timedelta

import yaml

from shellguard.box.runners.kubernetes.pod import DEFAULT_IMAGE, pod_for
from shellguard.supervisor.protocol import Job, Policy
from tests.box.runners.kubernetes.cluster import MANIFESTS
from tests.box.runners.kubernetes.stand_in import NOW


def manifests():
    """Those that a kustomization lists."""
    return [
        manifest
        for listing in MANIFESTS.rglob("kustomization.yaml")
        for name in yaml.safe_load(listing.read_text())["resources"]
        for manifest in yaml.safe_load_all((listing.parent / name).read_text())
    ]


def manifest(kind, name):
    (found,) = (each for each in manifests() if (each["kind"], each["metadata"]["name"]) == (kind, name))
    return found


def granted(role):
    rules = manifest("Role", role)["rules"]
    return {
        f"{verb} {resource}" for rule in rules for resource in rule["resources"] for verb in rule["verbs"]
    }


def a_pod(policy=None, image=DEFAULT_IMAGE, runtime_class=None, **job):
    return pod_for(Job("true", **job), policy or Policy(), image, runtime_class)


def aged_pod(phase, seconds, changed_seconds_ago=None):
    def ago(seconds):
        return f"{NOW - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"

    pod = a_pod()
    pod["metadata"]["creationTimestamp"] = ago(seconds)
    conditions = [{"lastTransitionTime": ago(changed_seconds_ago or seconds)}]
    return pod | {"status": {"phase": phase, "conditions": conditions}}
