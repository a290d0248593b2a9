"""Removing the Pods that killed clients left behind."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from shellguard.box.runners.kubernetes.pod import (
    ENDS_WITHIN,
    LABELS,
    NAME_PREFIX,
    STARTS_WITHIN,
    ClusterError,
    Manifest,
    has_finished,
)

if TYPE_CHECKING:
    from shellguard.box.runners.kubernetes.api import Api

GRACE_SECONDS = 30  # for a live client to read how its Pod ended, and to remove it


def reap(api: "Api") -> Iterator[str]:
    """Yields the name of each Pod as it is removed."""
    pods = api.pods(LABELS)
    # Never by our own clock: one that is ahead would end other people's runs.
    if (now := api.now) is None:
        raise ClusterError("the cluster's answer has no date, so no Pod's age is known")
    for pod in pods:
        if is_leftover(pod, now):
            remove(api, pod["metadata"]["name"])
            yield pod["metadata"]["name"]


def remove(api: "Api", name: str) -> None:
    api.delete("pods", name)
    with suppress(ClusterError):  # a timer removes itself in the end
        api.delete("jobs", name)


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
