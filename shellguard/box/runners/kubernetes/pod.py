"""A run's Pod: what we ask the cluster for, and what its status means.

Nothing of the job is in the manifest but its time, and whether it has a network and a project.
"""

import secrets
from datetime import datetime
from typing import Any

from shellguard.box.bootstrap import PYTHON_ARGUMENTS
from shellguard.box.pipe import GREETING, lifetime
from shellguard.errors import ShellGuardError
from shellguard.supervisor.protocol import PROJECT_ROOM_MIB, Job, Limits, Policy
from shellguard.supervisor.reach import NONE, PUBLIC

Manifest = dict[str, Any]

DEFAULT_IMAGE = "localhost/shellguard-box"
NAME_PREFIX = "shellguard-"
CONTAINER = "box"
LABELS = {"app.kubernetes.io/managed-by": "shellguard", "app.kubernetes.io/component": "box"}
NETWORK_LABEL = "shellguard/network"
# In seconds from the Pod's creation. Each Pod carries its own, so a reaper need not share its settings.
STARTS_WITHIN = "shellguard/starts-within"
ENDS_WITHIN = "shellguard/ends-within"

START_SECONDS = 300  # enough for a new node and the image
CONNECT_SECONDS = 120
GRACE_SECONDS = 30  # for a live client to read how its Pod ended, and to remove it

# The supervisor's, to set up the home, become the paste's user and read what it left. It needs each.
CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "SETGID", "SETUID")
OWN_MIB = 256  # of memory and of disk, so that the supervisor notices a limit before the cluster does

# What a container's first process prints is logged, so the supervisor comes by exec. Its shell outlasts
# it until the client hangs up, or else the Pod could end with the last events still on their way.
_PID_FILE = "/.supervisor.pid"
_SCRIPT = f'echo $$ >{_PID_FILE} && echo "{GREETING} " && python3 "$@" && cat >/dev/null'
SUPERVISOR = ("sh", "-c", _SCRIPT, "sh", *PYTHON_ARGUMENTS)

# The first process: it ends the Pod when that shell has ended, or has not come in time.
# The termination log is open to all, and the paste must not put words in the cluster's mouth.
_KEEPER = """\
import contextlib, os, pathlib, signal, sys, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
with contextlib.suppress(OSError):
    os.chmod("/dev/termination-log", 0o600)
pid_file, deadline = pathlib.Path(sys.argv[1]), time.monotonic() + float(sys.argv[2])
while not (pid := pid_file.exists() and pid_file.read_text().strip()):
    if time.monotonic() > deadline:
        sys.exit("no client came for this Pod")
    time.sleep(0.2)
while os.path.exists(f"/proc/{pid}"):
    time.sleep(0.2)
"""

# A kubelet would go on trying after these, but not with another result while somebody waits.
_HOPELESS = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
)
_SET_UP = "Apply ShellGuard's deploy/kubernetes to the cluster, or change the runner's `namespace`."
_FIXES = {
    "exceeded quota": "Try again when other runs have ended, or raise the quota.",
    "answered 401": "Log in to the cluster again.",
    "cannot create resource": 'The account needs the Role "runner" of deploy/kubernetes in that namespace.',
    "cannot get resource": 'The account needs the Role "runner" of deploy/kubernetes in that namespace.',
    'answered 404: namespaces "': _SET_UP,
    "violates PodSecurity": "A box needs the level `baseline`. " + _SET_UP,
    "RuntimeClass": "`kubectl get runtimeclass` lists those that the runner's `runtime_class` can name.",
    "executable file not found": "The image needs python3 and sh, as deploy/Containerfile has them.",
    **dict.fromkeys(
        ("ErrImage", "ImagePullBackOff", "InvalidImageName"),
        "Build deploy/Containerfile, push it where the cluster can pull it, and set the runner's `image`.",
    ),
}


def pod_for(job: Job, policy: Policy, image: str, runtime_class: str | None) -> Manifest:
    seconds = START_SECONDS + lifetime(policy, job)
    network = NONE if NONE in (job.network, policy.network.reach) else PUBLIC
    spec = {
        "containers": [_container(image, policy.limits, PROJECT_ROOM_MIB if job.project else 0)],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": seconds,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "securityContext": {"runAsUser": 0, "runAsGroup": 0, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    if runtime_class:
        spec["runtimeClassName"] = runtime_class
    if network == NONE:  # a look-up carries data out too
        spec |= {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"]}}
    metadata = {
        "name": NAME_PREFIX + secrets.token_hex(8),
        "labels": LABELS | {NETWORK_LABEL: network},
        "annotations": {STARTS_WITHIN: str(START_SECONDS), ENDS_WITHIN: str(seconds)},
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def timer_for(pod: Manifest) -> Manifest:
    """A Job that runs nothing, and at its deadline is deleted with all that it owns.

    A Pod's own deadline does not count until a node takes it, and never deletes it.
    """
    spec = {
        "parallelism": 0,
        "activeDeadlineSeconds": pod["spec"]["activeDeadlineSeconds"],
        "ttlSecondsAfterFinished": 0,
        "template": {"spec": pod["spec"]},  # required; this one passes whatever admits the Pod
    }
    metadata = {"name": pod["metadata"]["name"], "labels": LABELS}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def owned_by(timer: Manifest, pod: Manifest) -> Manifest:
    owner = {"apiVersion": "batch/v1", "kind": "Job"} | {
        key: timer["metadata"][key] for key in ("name", "uid")
    }
    return pod | {"metadata": pod["metadata"] | {"ownerReferences": [owner]}}


def _container(image: str, limits: Limits, project_mib: int) -> Manifest:
    files = limits.disk_mib + project_mib
    container = {
        "name": CONTAINER,
        "image": image,
        "command": ["python3", "-I", "-S", "-c", _KEEPER, _PID_FILE, str(CONNECT_SECONDS)],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "resources": {
            "requests": {"cpu": "100m", "memory": f"{OWN_MIB}Mi", "ephemeral-storage": f"{OWN_MIB}Mi"},
            "limits": {
                "cpu": "2",
                # Files count too where they are in memory, as under gVisor.
                "memory": f"{limits.memory_mib + files + OWN_MIB}Mi",
                "ephemeral-storage": f"{files + OWN_MIB}Mi",
            },
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"], "add": list(CAPABILITIES)},
        },
    }
    if image.startswith("localhost/"):  # podman's name for what it built: no registry has it
        container["imagePullPolicy"] = "Never"
    return container


class ClusterError(ShellGuardError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # of the HTTP answer, if that was a refusal


def fix_for(cause: str) -> str | None:
    return next((fix for words, fix in _FIXES.items() if words in cause), None)


def is_running(pod: Manifest) -> bool:
    return "running" in _state(pod)


def why_ended(pod: Manifest | None) -> str | None:
    """None while it is running, or may yet."""
    if pod is None:
        return "the Pod was deleted"
    status, state = pod.get("status", {}), _state(pod)
    if status.get("phase") == "Failed" and status.get("reason"):
        return _said(status)
    if disruption := _condition(pod, "DisruptionTarget", "True"):
        return _said(disruption)
    if pod["metadata"].get("deletionTimestamp"):
        return why_ended(None)
    if "terminated" in state:
        return (
            f"the Pod ended with status {state['terminated'].get('exitCode')}, {_said(state['terminated'])}"
        )
    if state.get("waiting", {}).get("reason") in _HOPELESS:
        return _said(state["waiting"])
    return "the Pod has ended" if has_finished(pod) else None


def has_finished(pod: Manifest) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def is_leftover(pod: Manifest, now: datetime) -> bool:
    """Whether it is ours, and no client can still have a use for it."""
    metadata, status = pod["metadata"], pod.get("status", {})
    ours = metadata["name"].startswith(NAME_PREFIX) and metadata.get("labels", {}).items() >= LABELS.items()
    if not ours or metadata.get("deletionTimestamp"):
        return False
    try:
        starts_within, ends_within = (
            int(metadata["annotations"][key]) for key in (STARTS_WITHIN, ENDS_WITHIN)
        )
    except (KeyError, ValueError):
        return False
    created = datetime.fromisoformat(metadata["creationTimestamp"])
    allowed = starts_within if status.get("phase") == "Pending" else ends_within
    if (now - created).total_seconds() > allowed + GRACE_SECONDS:
        return True
    changes = filter(None, (each.get("lastTransitionTime") for each in status.get("conditions", ())))
    last_change = max([created, *map(datetime.fromisoformat, changes)])
    return has_finished(pod) and (now - last_change).total_seconds() > GRACE_SECONDS


def why_waiting(pod: Manifest, events: list[Manifest]) -> str:
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return _said(unscheduled)
    # The status says only ContainerCreating, whether an image is on its way or a runtime is missing.
    if events:
        return _said(max(reversed(events), key=lambda event: event.get("lastTimestamp") or ""))
    return _said(_state(pod).get("waiting", {})) or "Pending"


def _state(pod: Manifest) -> Manifest:
    containers = pod.get("status", {}).get("containerStatuses", ())
    return next((each.get("state", {}) for each in containers if each["name"] == CONTAINER), {})


def _condition(pod: Manifest, kind: str, value: str) -> Manifest | None:
    conditions = pod.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, value)), None)


def _said(part: Manifest) -> str:
    return ": ".join(part[key].strip() for key in ("reason", "message") if part.get(key))
