"""One run's course: create a Pod, wait for it, talk to its supervisor, remove it."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from http import HTTPStatus
from itertools import islice
from typing import TYPE_CHECKING

from shellguard.box.bootstrap import bundle
from shellguard.box.pipe import PipeRunner
from shellguard.box.runner import BoxFailed, Feed, Lines, OwnNotice, RunnerError
from shellguard.box.runners.kubernetes import pod as pods
from shellguard.box.runners.kubernetes.pod import ClusterError, Manifest
from shellguard.box.runners.kubernetes.target import Target, find_target
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Alive, Job, Policy, encode

if TYPE_CHECKING:
    from shellguard.box.runners.kubernetes.api import Api

QUIET_SECONDS = 4  # most Pods start within this, and need no word
_SECONDS_BETWEEN_REMINDERS = 30
_SECONDS_BETWEEN_SWEEPS = 60
_MOST_REMOVED_BY_A_RUN = 10
SECONDS_FOR_A_LAST_STATUS = 10  # the stream ends before the kubelet has said why


class KubernetesRunner(PipeRunner):
    remote = True

    def __init__(self, name: str, entry: RunnerSettings, policy: Policy) -> None:
        self.name = name
        self._entry = entry
        self._policy = policy._replace(root=None, disposable=True)
        self._target = find_target(entry)
        self._next_sweep = 0.0
        self.on_this_machine = self._target.on_this_machine
        self.boundary = _boundary(self._target, entry.runtime_class)
        if not entry.runtime_class:
            self.advice = (
                "For a kernel of the box's own, set `runtime_class` to a gVisor or Kata RuntimeClass."
            )

    def reap(self) -> None:
        self.remove_leftovers()

    def remove_leftovers(self) -> list[str]:
        """Returns the Pods' names."""
        try:
            with closing(self._connect()) as api:
                return list(api.remove_leftovers())
        except ClusterError as error:
            raise BoxFailed(self.name, str(error)) from None

    def _exchange(self, job: Job, feed: Feed) -> Lines:
        try:
            with closing(self._connect()) as api:
                self._sweep(api)
                yield from self._run_in_a_pod(api, job, feed)
        except ClusterError as error:
            raise self._not_started(str(error)) from None

    def _run_in_a_pod(self, api: "Api", job: Job, feed: Feed) -> Lines:
        from shellguard.box.runners.kubernetes.api import ExecStream

        pod = pods.pod_for(
            job, self._policy, self._entry.image or pods.DEFAULT_IMAGE, self._entry.runtime_class
        )
        name = pod["metadata"]["name"]
        try:
            yield from _create(api, pod)
            yield from _wait_until_running(api, name)
            with ExecStream(api.execute(name, pods.SUPERVISOR), lambda: _last_status(api, name)) as stream:
                yield from self._await_greeting(stream, f"waiting for an answer from Pod {name}")
                yield from self._converse(stream, bundle(self._policy, job), job, feed)
        finally:
            if api.has_answered:  # or else this would only be one more wait
                with suppress(ClusterError):  # the Pod then ends by itself, and its timer removes it
                    api.remove(name)

    def _connect(self) -> "Api":
        try:
            from shellguard.box.runners.kubernetes.api import Api
        except ImportError as error:
            raise RunnerError(
                f'runner "{self.name}" needs the Kubernetes client ({error}). '
                "In ShellGuard's folder: ./install.sh --with kubernetes"
            ) from None
        return Api(self._target)

    def _sweep(self, api: "Api") -> None:
        """In passing, and first, since leftovers can hold the quota."""
        if time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + _SECONDS_BETWEEN_SWEEPS
        try:
            list(islice(api.remove_leftovers(), _MOST_REMOVED_BY_A_RUN))
        except ClusterError:
            if not api.has_answered:  # out of reach, which is no use finding out twice
                raise

    def _fix(self, cause: str) -> str | None:
        return pods.fix_for(cause)


def _boundary(target: Target, runtime_class: str | None) -> str:
    cluster = f'cluster "{target.context}"' if target.context else "this cluster"
    if runtime_class:
        kernel = f'relies on RuntimeClass "{runtime_class}" to protect its node'
    else:
        kernel = "shares its node's kernel" + (" (perhaps yours)" if target.on_this_machine else "")
    return (
        f"a throwaway box in a Pod of {cluster}: has none of your files or keys, but {kernel}, "
        "and shows the cluster the text; the box is bare: no sudo or apt, and given a network, it can reach "
        "the cluster's unless NetworkPolicy is enforced"
    )


def _create(api: "Api", pod: Manifest) -> Generator[OwnNotice, None, None]:
    try:
        timer = api.create(pods.timer_for(pod))
    except ClusterError as error:
        if error.status is None or error.status == HTTPStatus.UNAUTHORIZED:
            raise
        api.create(pod)
        yield OwnNotice(f"if this process is killed, only a reaper will remove its Pod: for a timer, {error}")
    else:
        api.create(pods.owned_by(timer, pod))


def _wait_until_running(api: "Api", name: str) -> Lines:
    began = time.monotonic()
    said, reminder = "", 0.0
    while True:
        pod = api.pod(name)
        if cause := pods.why_ended(pod):
            raise ClusterError(cause)
        assert pod
        if pods.is_running(pod):
            return
        waited = time.monotonic() - began
        if waited < QUIET_SECONDS:
            time.sleep(0.2)
            continue
        reason = pods.why_waiting(pod, api.events(pod))
        if waited > pods.START_SECONDS:
            raise ClusterError(f"the Pod did not start within {pods.START_SECONDS} seconds: {reason}")
        if reason != said or waited > reminder:
            yield OwnNotice(f"waiting for Pod {name} ({waited:.0f} s): {' '.join(reason.split())[:500]}")
            said, reminder = reason, waited + _SECONDS_BETWEEN_REMINDERS
        else:
            yield encode(Alive())  # so that whoever reads can end the wait
        time.sleep(1)


def _last_status(api: "Api", name: str) -> str | None:
    deadline = time.monotonic() + SECONDS_FOR_A_LAST_STATUS
    try:
        while not (cause := pods.why_ended(api.pod(name))) and time.monotonic() < deadline:
            time.sleep(0.5)
    except ClusterError as error:
        return str(error)
    return cause
