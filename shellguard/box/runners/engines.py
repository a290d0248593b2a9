"""What differs between podman and docker: where their containers run, in what, and how to ask for one."""

import json
import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from shellguard.box.is_local import is_this_machine

_SECONDS_TO_ANSWER = 60
_SECONDS_FOR_THE_CARD = 10  # which may be waiting for this answer
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# Settings of the engine's kernel under which a container's user namespaces are of no use.
_FORBIDDING = {
    "/proc/sys/user/max_user_namespaces": "0",
    "/proc/sys/kernel/unprivileged_userns_clone": "0",
    "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1",
}
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")


class EngineError(Exception):
    """In the engine's own words, where it gave any."""


def isolation(runtime: str | None) -> str | None:
    """Which of the runtimes with a kernel of their own this is meant to be. Only a box shows if it is."""
    name = os.path.basename(runtime or "").lower()
    return "gVisor" if "runsc" in name or "gvisor" in name else "Kata" if "kata" in name else None


def environment() -> dict[str, str]:
    """For an engine. Another processor's image is emulated, and strace and seccomp do not work there."""
    return {name: value for name, value in os.environ.items() if name != "DOCKER_DEFAULT_PLATFORM"}


class Engine(ABC):
    """Each property asks the engine at most once, and raises `EngineError`."""

    kind: str

    def __init__(self, program: str, runtime: str | None) -> None:
        self.command = [program]
        self._wanted_runtime = runtime

    @property
    @abstractmethod
    def endpoint(self) -> str:
        """The URL of the engine's service, if it has one."""

    @property
    @abstractmethod
    def in_vm(self) -> bool: ...

    @property
    @abstractmethod
    def runtime(self) -> str | None:
        """The one wanted, or else the strongest that is present. None leaves it to the engine."""

    @property
    def architecture(self) -> str | None:
        """Of the engine's machine, as images name it. None if it always builds for that one."""
        return None

    @property
    @abstractmethod
    def confined_by(self) -> str | None:
        """The security module whose profile for containers forbids the mounts of an inner box."""

    @abstractmethod
    def run_command(self, *, online: bool, seconds: int) -> list[str]:
        """`run`, with the options that only this engine has."""

    @abstractmethod
    def remove(self, container: str) -> None: ...

    @property
    def why_bare(self) -> str | None:
        """What is known to rule out an inner box, as in "under SELinux"."""
        if isolation(self.runtime) == "gVisor":
            return "under the runtime that it asks for"
        if isolation(self.runtime):
            return None
        if self.confined_by:
            return f"under {self.confined_by}"
        is_our_kernel = not (self.other_host or self.in_vm)
        return "with user namespaces restricted" if is_our_kernel and _are_namespaces_restricted() else None

    @property
    def other_host(self) -> str | None:
        """Where the engine is, unless that is this machine."""
        try:
            url = urlsplit(self.endpoint)
        except ValueError:
            raise EngineError(f"{self.kind}'s host is not a URL") from None
        return None if url.scheme == "unix" or is_this_machine(url.hostname or "localhost") else url.hostname

    def ask(self, *arguments: str, seconds: int = _SECONDS_TO_ANSWER) -> str:
        try:
            answer = subprocess.run(
                [*self.command, *arguments],
                stdin=subprocess.DEVNULL,
                env=environment(),
                capture_output=True,
                errors="replace",
                timeout=seconds,
                start_new_session=True,
                check=False,
            )
        except OSError as error:
            raise EngineError(f"cannot start {self.command[0]}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise EngineError(f"{self.kind} gave no answer in {seconds} seconds") from None
        if answer.returncode:
            raise EngineError(answer.stderr.strip() or f"{self.kind} exited with {answer.returncode}")
        return answer.stdout.strip()

    def ask_json(self, *arguments: str, seconds: int = _SECONDS_TO_ANSWER) -> Any:
        try:
            return json.loads(self.ask(*arguments, seconds=seconds))
        except ValueError:
            raise EngineError(f"`{self.kind} {arguments[0]}` did not answer in JSON") from None


class Podman(Engine):
    kind = "podman"

    def __init__(self, program: str, runtime: str | None) -> None:
        super().__init__(program, runtime)
        self._connection = os.environ.get("CONTAINER_CONNECTION")
        self._is_client = bool(
            sys.platform != "linux" or self._connection or os.environ.get("CONTAINER_HOST")
        )
        if not self._is_client:
            self.command.append("--remote=false")  # or containers.conf could send the text elsewhere unsaid

    @cached_property
    def endpoint(self) -> str:
        if not self._is_client:
            return ""
        if not self._connection and (host := os.environ.get("CONTAINER_HOST")):
            return host
        for known in self.ask_json("system", "connection", "list", "--format=json") or ():
            if known.get("Name") == self._connection if self._connection else known.get("Default"):
                return str(known.get("URI"))
        return ""

    @property
    def in_vm(self) -> bool:
        return sys.platform != "linux"

    @cached_property
    def runtime(self) -> str | None:
        if self._is_client and self._wanted_runtime:
            raise EngineError("podman cannot choose a runtime from afar. Set it in containers.conf there.")
        if self._is_client or self._wanted_runtime:
            return self._wanted_runtime
        candidates = ("runsc", "kata-runtime") if os.geteuid() == 0 else ("runsc",)  # Kata needs root
        return next(filter(None, map(shutil.which, candidates)), None)

    @cached_property
    def _host(self) -> dict[str, Any]:
        with suppress(EngineError):  # a run will say why
            return dict(self.ask_json("info", "--format=json", seconds=_SECONDS_FOR_THE_CARD).get("host", {}))
        return {}

    @property
    def confined_by(self) -> str | None:
        if not (self._is_client or _has_security_module()):  # podman takes a while to answer
            return None
        security = self._host.get("security", {})
        if security.get("selinuxEnabled"):
            return "SELinux"
        return "AppArmor" if security.get("apparmorEnabled") and not security.get("rootless") else None

    def run_command(self, *, online: bool, seconds: int) -> list[str]:
        before = [f"--runtime={self.runtime}"] if self.runtime else []
        options = [
            f"--network={'private' if online else 'none'}",
            f"--timeout={seconds}",
            *("--pid=private", "--uts=private"),
            *("--image-volume=ignore", "--http-proxy=false", "--unsetenv-all"),
            "--security-opt=unmask=ALL",  # a box gets no /proc while parts of this one are covered
        ]
        if not self._is_client:
            before.append(f"--default-mounts-file={os.devnull}")  # some systems mount their licence keys
            options.append("--env-host=false")
        if isolation(self.runtime) == "gVisor":
            flags = [*([] if online else ["network=none"]), *(["ignore-cgroups"] if os.geteuid() else [])]
            before += [f"--runtime-flag={flag}" for flag in flags]
            options.append("--security-opt=label=disable")  # it refuses SELinux labels
        return [*self.command, *before, "run", *options]

    def remove(self, container: str) -> None:
        self.ask("rm", "--force", "--ignore", "--time=0", container)


class Docker(Engine):
    kind = "docker"

    @cached_property
    def endpoint(self) -> str:
        if not os.environ.get("DOCKER_CONTEXT") and (host := os.environ.get("DOCKER_HOST")):
            return host if "://" in host else f"tcp://{host}"
        return self.ask("context", "inspect", "--format={{.Endpoints.docker.Host}}")

    @cached_property
    def _info(self) -> dict[str, Any]:
        info = self.ask_json("info", "--format={{json .}}", seconds=_SECONDS_FOR_THE_CARD)
        if errors := info.get("ServerErrors"):  # some versions still exit with 0
            raise EngineError("\n".join(errors))
        return dict(info)

    @property
    def in_vm(self) -> bool:
        return sys.platform != "linux" or self._info.get("OperatingSystem") == "Docker Desktop"

    @cached_property
    def _is_podman(self) -> bool:
        """podman's socket lists every runtime that it has heard of, and ignores a choice."""
        with suppress(EngineError):
            return "Podman Engine" in self.ask("version", "--format={{json .Server.Components}}")
        return False

    @property
    def architecture(self) -> str | None:
        name = self._info.get("Architecture")
        return _ARCHITECTURES.get(name or "", name)

    @property
    def confined_by(self) -> str | None:
        return "SELinux" if "name=selinux" in (self._info.get("SecurityOptions") or ()) else None

    @property
    def runtime(self) -> str | None:
        present = sorted(filter(isolation, self._info.get("Runtimes") or ()), key=len)
        return self._wanted_runtime or (present[0] if present and not self._is_podman else None)

    def run_command(self, *, online: bool, seconds: int) -> list[str]:
        return [
            *(*self.command, "run", f"--network={'bridge' if online else 'none'}"),
            *([f"--runtime={self.runtime}"] if self.runtime else []),
            # Each of these profiles forbids an inner box, which enforces the proxy and has its own filter.
            *(f"--security-opt={profile}=unconfined" for profile in ("seccomp", "apparmor", "systempaths")),
            *(["--security-opt=unmask=ALL"] if self._is_podman else []),  # it passes over `systempaths`
            # Those that are left unset, the client fills in from ~/.docker/config.json, passwords and all.
            *(f"--env={spelling}=" for name in _PROXY_VARIABLES for spelling in (name, name.upper())),
        ]

    def remove(self, container: str) -> None:
        self.ask("rm", "--force", "--volumes", container)


def _are_namespaces_restricted() -> bool:
    return any(_setting(path) == value for path, value in _FORBIDDING.items())


def _has_security_module() -> bool:
    has_apparmor = _setting("/sys/module/apparmor/parameters/enabled") == "Y" and os.geteuid() == 0
    return has_apparmor or _setting("/sys/fs/selinux/enforce") == "1"


def _setting(path: str) -> str | None:
    with suppress(OSError):
        return Path(path).read_text().strip()
    return None


def find_engine(program: str | None, runtime: str | None) -> Engine:
    """Raises `EngineError`."""
    path = next(filter(None, map(shutil.which, [program] if program else ["podman", "docker"])), None)
    if path is None:
        install = "brew install podman" if sys.platform == "darwin" else "sudo apt-get install podman"
        start = " && podman machine init --now" if sys.platform == "darwin" else ""
        missing = f"{program} is not" if program else "neither podman nor docker is"
        raise EngineError(f"{missing} installed. One way to get an engine: {install}{start}")
    for engine in (Podman, Docker):
        if engine.kind in os.path.basename(path):
            return engine(path, runtime)
    raise EngineError(f'the engine must be podman or docker, or the path of one, and "{program}" is not')
