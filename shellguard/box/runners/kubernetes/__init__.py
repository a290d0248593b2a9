"""One Pod for each run. The cluster schedules, so whatever stands in front keeps no state."""

from shellguard.box.runners.kubernetes.runner import KubernetesRunner
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Policy


def create(name: str | None, entry: RunnerSettings, policy: Policy) -> KubernetesRunner:
    return KubernetesRunner(name or entry.kind, entry, policy)
