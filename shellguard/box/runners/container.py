"""A box in a container that serves one run, from podman or docker."""

import hashlib
import re
import secrets
import sys
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from shellguard.box import bootstrap
from shellguard.box.pipe import SECONDS_BETWEEN_NOTICES, PipeRunner, ProcessPipe, WaitClock, as_text, lifetime
from shellguard.box.runner import BARE, Feed, Lines, OwnNotice, Runner, RunnerError
from shellguard.box.runners.engines import Engine, EngineError, environment, find_engine, isolation
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import PROJECT_ROOM_MIB, Event, Job, Policy, Started
from shellguard.supervisor.reach import NONE

LABEL = "shellguard=box"

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The supervisor's: to prepare files, become another user and end that user's processes. The paste has none.
_CAPABILITIES = "CHOWN DAC_OVERRIDE FOWNER KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
_SUPERVISOR_MIB = 256
_SUPERVISOR_THREADS = 512
_BUILD_SECONDS = 1800
_ANONYMOUS_VOLUME = re.compile("[0-9a-f]{64}")  # one that the image asks for, removed with the container


def create(name: str | None, entry: RunnerSettings, policy: Policy) -> Runner:
    if entry.image is not None and not re.fullmatch(r"\w[\w./:@-]*", entry.image, re.ASCII):
        raise RunnerError(f"{entry.image[:80]!r} is not the name of an image")
    return ContainerRunner(name or "container", entry, policy)


def containerfile() -> Path:
    """In the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).parents[2]
    shipped = package / "deploy/Containerfile"
    return shipped if shipped.exists() else package.parent / "deploy/Containerfile"


def default_image() -> str:
    """A new recipe makes a new name, and so a new build."""
    return f"localhost/shellguard-box:{hashlib.sha256(containerfile().read_bytes()).hexdigest()[:12]}"


class ContainerRunner(PipeRunner):
    def __init__(self, name: str, entry: RunnerSettings, policy: Policy) -> None:
        self.name = name
        self._entry = entry
        self._policy = policy._replace(root=None, disposable=True)
        # As the last box showed them. An engine's word for its runtimes is not to be relied on.
        self._own_kernel: str | None = None
        self._was_bare: bool | None = None

    @cached_property
    def _engine(self) -> Engine:
        return find_engine(self._entry.engine, self._entry.runtime)

    @cached_property
    def remote(self) -> bool:  # type: ignore[override]
        try:
            # A port on this machine may be a tunnel, unless it leads to the engine's own VM.
            over_network = self._engine.endpoint.startswith(("tcp:", "ssh:", "http"))
            return bool(self._engine.other_host) or (over_network and sys.platform == "linux")
        except EngineError:  # a run will say why
            return True

    @cached_property
    def on_this_machine(self) -> bool:  # type: ignore[override]
        try:
            return not self._engine.other_host
        except EngineError:
            return True

    @property
    def boundary(self) -> str:  # type: ignore[override]
        try:
            return _what_it_shares(self._engine, self._own_kernel, self._was_bare is None) + self._if_bare()
        except EngineError as error:
            return (
                f"a throwaway box in a container, which cannot start now: {str(error).splitlines()[0][:160]}"
            )

    def _if_bare(self) -> str:
        if self._was_bare is not None:
            return f"; {BARE}" if self._was_bare else ""
        return f"; {why}, {BARE}" if (why := self._engine.why_bare) else ""

    def _decode(self, line: bytes) -> Event:
        event = super()._decode(line)
        if isinstance(event, Started):
            self._was_bare = "network" not in event.observes
        return event

    def reap(self) -> None:
        """A running container ends by itself, but an engine that was killed can leave a stopped one."""
        with suppress(EngineError):
            self._engine.ask("container", "prune", "--force", f"--filter=label={LABEL}", "--filter=until=5m")

    def _exchange(self, job: Job, feed: Feed) -> Lines:
        try:
            if not self._entry.image:
                yield from self._build_if_missing(default_image())
            yield from self._in_container(self._entry.image or default_image(), job, feed)
        except EngineError as error:
            raise self._not_started(str(error)) from None

    def _in_container(self, image: str, job: Job, feed: Feed) -> Lines:
        container = f"shellguard-{secrets.token_hex(8)}"
        pipe = ProcessPipe(self._run_command(container, image, job), environment())
        try:
            with pipe:
                kernel = yield from self._await_greeting(pipe, f"waiting for {self._engine.kind}")
                self._check_kernel(kernel)
                self._check_unshared(container)
                yield from self._converse(pipe, bootstrap.opening(self._policy, job), job, feed)
        finally:
            if pipe.status != 0:  # or else the engine saw it end, and has removed it
                with suppress(EngineError):
                    self._engine.remove(container)

    def _run_command(self, container: str, image: str, job: Job) -> list[str]:
        limits = self._policy.limits
        online = NONE not in (job.network, self._policy.network.reach)
        memory = limits.memory_mib + limits.disk_mib + _SUPERVISOR_MIB  # a box's files are kept in memory
        memory += PROJECT_ROOM_MIB if job.project else 0
        return [
            *self._engine.run_command(online=online, seconds=lifetime(self._policy, job)),
            *("--rm", "--interactive", "--pull=never", f"--name={container}", f"--label={LABEL}"),
            *("--log-driver=none", "--no-healthcheck", "--hostname=box", "--ipc=private"),
            *("--cap-drop=ALL", *(f"--cap-add={capability}" for capability in _CAPABILITIES.split())),
            *("--security-opt=no-new-privileges", "--user=0:0", f"--env=PATH={_PATH}"),
            *(f"--memory={memory}m", f"--memory-swap={memory}m"),
            f"--pids-limit={limits.processes + _SUPERVISOR_THREADS}",
            *("--entrypoint=sh", image, "-c", bootstrap.script(self._policy, job, names_kernel=True)),
        ]

    def _check_kernel(self, shown: str) -> None:
        self._own_kernel = shown if shown in ("gVisor", "Kata") else None
        if (wanted := isolation(self._entry.runtime)) and wanted != self._own_kernel:
            raise EngineError(
                f'the runtime "{self._entry.runtime}" was chosen, but the container is not under {wanted}. '
                "If this is docker on podman's socket, choose the runtime in podman's containers.conf."
            )

    def _check_unshared(self, container: str) -> None:
        """No option takes back a folder that the engine's own settings put in every container."""
        mounts = self._engine.ask_json("container", "inspect", "--format={{json .Mounts}}", container)
        for mount in mounts or ():
            if mount.get("Type") != "tmpfs" and not _ANONYMOUS_VOLUME.fullmatch(mount.get("Name") or ""):
                raise EngineError(
                    f"{self._engine.kind}'s own settings mount {mount.get('Source')} in every container, "
                    "where a paste could reach it. Take that out of `volumes` in containers.conf."
                )

    def _build_if_missing(self, image: str) -> Lines:
        if self._engine.ask("images", "--quiet", f"--filter=reference={image}") and self._is_native(image):
            return
        yield OwnNotice(f"building the box's image with {self._engine.kind}, once; this takes a few minutes")
        with tempfile.TemporaryDirectory(prefix="shellguard-") as nothing:  # no file of the user's goes in
            recipe = ("--force-rm", f"--tag={image}", f"--file={containerfile()}", nothing)
            # Or a base that was once pulled for another processor would be used again.
            native = [f"--platform=linux/{name}" for name in filter(None, [self._engine.architecture])]
            with ProcessPipe([*self._engine.command, "build", *native, *recipe], environment()) as build:
                yield from _progress(build)
                said = build.last_words()
                if build.status != 0:
                    raise EngineError(f"the image could not be built:\n{said}")

    def _is_native(self, image: str) -> bool:
        wanted = self._engine.architecture
        return not wanted or wanted == self._engine.ask(
            "image", "inspect", "--format={{.Architecture}}", image
        )

    def _fix(self, cause: str) -> str | None:
        if re.search("image not known|No such image", cause) and (image := self._entry.image):
            return f"A run never downloads a named image. Get it with: {self._engine.kind} pull {image}"
        if bootstrap.NO_PYTHON in cause:
            return "Add python3, bubblewrap and strace to the image, or leave `image` unset."
        if re.search("runsc|kata", cause) and not self._entry.runtime:
            return 'It was chosen for having its own kernel. To do without, set runtime = "runc" or "crun".'
        return None


def _progress(build: ProcessPipe) -> Lines:
    clock = WaitClock()
    told = 0.0
    while (progress := clock.receive(build)) != b"":
        # Some engines tell their progress on one stream, and some on the other.
        build.add_stderr(progress or b"")
        if clock.seconds > _BUILD_SECONDS:
            raise EngineError(f"the image was not built after {_BUILD_SECONDS // 60} minutes")
        if clock.seconds - told > SECONDS_BETWEEN_NOTICES:
            told = clock.seconds
            yield OwnNotice("still building: " + as_text(build.stderr_tail).rpartition("\n")[2][:100])


def _what_it_shares(engine: Engine, own_kernel: str | None, is_untried: bool) -> str:
    shares = "may share" if is_untried and isolation(engine.runtime) and not own_kernel else "shares"
    box = f"a throwaway box in a {own_kernel or engine.kind} container"
    if host := engine.other_host:
        shared = "hardware" if own_kernel else "kernel"
        return (
            f"{box} on {host}: has none of your files or keys, "
            f"but {shares} that host's {shared}, and its owner sees the text"
        )
    if engine.in_vm:
        return (
            f"{box}, in {engine.kind}'s VM on this machine: hides your files, keys and kernel, "
            "but shares that VM, which usually has your home folder mounted"
        )
    if own_kernel:
        return f"{box} on this machine: hides your files, keys and kernel, but shares your hardware"
    return f"{box} on this machine, a weaker boundary: hides your files and keys, but {shares} your kernel"
