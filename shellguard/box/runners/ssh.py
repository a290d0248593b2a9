"""A box on any Linux host that the system's ssh can reach. Nothing of ours is installed there."""

import os
import re
import shlex
import shutil
import subprocess
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from shellguard.box import bootstrap
from shellguard.box.is_local import is_this_machine
from shellguard.box.pipe import PipeRunner, ProcessPipe
from shellguard.box.runner import Feed, Lines, OwnNotice, Runner, RunnerError
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Job, Policy

# Nothing that ssh, or a shell that it gives %h or %r to, could read as anything but a name.
_URL = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@+-]*)@)?(?:(?P<name>\w[\w.-]*)|\[(?P<address>[0-9a-f]*:[0-9a-f:.]+)\])"
    r"(?::(?P<port>\d{1,5}))?/?",
    re.ASCII | re.IGNORECASE,
)
# The command line wins over every config. The host is about to run hostile code: give it no way back.
_FORCED = {
    "ForwardAgent": "no",
    "ForwardX11": "no",
    "ClearAllForwardings": "yes",
    "Tunnel": "no",
    "PermitLocalCommand": "no",
    "RemoteCommand": "none",
    "RequestTTY": "no",
    "EscapeChar": "none",
    "ControlMaster": "no",
    "ControlPath": "none",  # a shared connection would bring its own forwardings
    "SetEnv": "SHELLGUARD=1",  # takes the place of the config's list
    "NoHostAuthenticationForLocalhost": "no",
    "LogLevel": "INFO",
    "ServerAliveInterval": "15",
    "ServerAliveCountMax": "3",
}
# An ssh that is older, or built without them, refuses these names.
_FORCED_IF_KNOWN = {
    "GSSAPIDelegateCredentials": "no",
    "ForkAfterAuthentication": "no",
    "StdinNull": "no",
    "SessionType": "default",
}
_NEEDED_BY_SSH = ("PATH", "HOME", "SSH_AUTH_SOCK", "KRB5CCNAME")
_CONNECT_SECONDS = 15
_SECONDS_TO_READ_CONFIG = 30  # `Match exec` can run anything
_SHARES_OUR_KERNEL = "hides your files and keys, but shares your kernel"

Config = dict[str, list[str]]


class Destination(NamedTuple):
    host: str
    user: str | None
    port: int | None

    @property
    def arguments(self) -> list[str]:
        user = ["-l", self.user] if self.user else []
        return [*user, *(["-p", str(self.port)] if self.port else []), "--", self.host]


def create(name: str | None, entry: RunnerSettings, policy: Policy) -> Runner:
    return SshRunner(name, _destination(entry.url), entry.ssh_config, policy)


class SshRunner(PipeRunner):
    remote = True

    def __init__(self, name: str | None, to: Destination, config_file: Path | None, policy: Policy) -> None:
        self.name = name or to.host
        self._to = to
        self._config_file = config_file
        self._file_arguments = ["-F", str(config_file)] if config_file else []
        self._policy = policy._replace(disposable=False)

    @cached_property
    def on_this_machine(self) -> bool:  # type: ignore[override]
        try:
            # Only a config can make the name stand for another.
            has_config = self._config_file or os.path.exists(os.path.expanduser("~/.ssh/config"))
            config = self._config() if has_config else {}
        except RunnerError:  # a run will say why
            config = {}
        return "proxyjump" not in config and is_this_machine(config.get("hostname", [self._to.host])[0])

    @cached_property
    def boundary(self) -> str:  # type: ignore[override]
        if self.on_this_machine:
            return f"a throwaway box behind ssh to this machine: {_SHARES_OUR_KERNEL} unless that is a tunnel"
        return (
            f"a throwaway box on {self._to.host}: has none of your files or keys, "
            "but shares that host's kernel with your account there, and its owner sees the text"
        )

    def _exchange(self, job: Job, feed: Feed) -> Lines:
        config = self._config()
        prompts = _can_prompt() and config.get("batchmode") != ["yes"]
        options = [f"-o{name}={value}" for name, value in _options(config, prompts).items()]
        start = f"exec sh -c '{bootstrap.script(self._policy, job)}'"
        command = [_ssh(), *self._file_arguments, *options, *self._to.arguments, start]
        with ProcessPipe(command, _unsent_environment(config), prompts=prompts) as pipe:
            greeting = yield from self._await_greeting(
                pipe, "waiting for ssh", worth_telling=lambda said: not prompts or _is_news(said)
            )
            if bootstrap.is_our_kernel(greeting) and not self.on_this_machine:
                self.on_this_machine = True
                self.boundary = f"a throwaway box behind ssh to this machine: {_SHARES_OUR_KERNEL}"
                yield OwnNotice(f"{self._to.host} turns out to be this machine, with your kernel and address")
            yield from self._converse(pipe, bootstrap.opening(self._policy, job), job, feed)

    def _config(self) -> Config:
        """What ssh makes of its config for this host. It connects nowhere."""
        try:
            answer = subprocess.run(
                [_ssh(), "-G", *self._file_arguments, *self._to.arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_SECONDS_TO_READ_CONFIG,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise self._not_started(f"ssh could not read its config: {error}") from None
        if answer.returncode:
            raise self._not_started(answer.stderr.strip())
        config: Config = {}
        for name, _, value in (line.partition(" ") for line in answer.stdout.splitlines()):
            config.setdefault(name, []).append(value)
        return config

    def _fix(self, cause: str) -> str | None:
        by_hand = shlex.join(["ssh", *self._file_arguments, *self._to.arguments]).replace(" -- ", " ")
        if bootstrap.NO_PYTHON in cause:
            return "Install it on that host, as in: sudo apt-get install python3 bubblewrap strace"
        if "HAS CHANGED" in cause or "has changed" in cause:
            return "Ask the host's owner whether its key was replaced before you accept the new one."
        if "Host key verification failed" in cause:
            return f"Connect once by hand, and compare the host's key with what its owner says: {by_hand}"
        if "Permission denied" in cause:
            return f"Check that this works: {by_hand}\nWithout a terminal, a locked key needs ssh-add first."
        return None


def _destination(url: str) -> Destination:
    found = _URL.fullmatch(url.strip())
    if not found or not 0 < int(found["port"] or 1) < 65536:
        # Not quoted: it may hold a password.
        raise RunnerError(
            "an ssh runner's URL looks like ssh://[USER@]HOST[:PORT], with no password, path or options. "
            "Put anything else in ssh's config."
        )
    port = int(found["port"]) if found["port"] else None
    return Destination(found["name"] or found["address"], found["user"], port)


def _ssh() -> str:
    if path := shutil.which("ssh"):
        return path
    raise RunnerError(
        "ssh is not installed. Install OpenSSH's client, as in: sudo apt-get install openssh-client"
    )


def _options(config: Config, prompts: bool) -> dict[str, str]:
    options = _FORCED | {name: value for name, value in _FORCED_IF_KNOWN.items() if name.lower() in config}
    may_ask = prompts and config.get("stricthostkeychecking") != ["true"]
    options |= {"StrictHostKeyChecking": "ask" if may_ask else "yes", "BatchMode": "no" if prompts else "yes"}
    # That clock would run on while a jump host asks for a password.
    if config.get("connecttimeout") == ["none"] and not config.keys() & {"proxyjump", "proxycommand"}:
        options["ConnectTimeout"] = str(_CONNECT_SECONDS)
    return options


def _unsent_environment(config: Config) -> dict[str, str]:
    """No option clears SendEnv, but ssh cannot send what it does not have."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in _NEEDED_BY_SSH or not any(fnmatchcase(name, sent) for sent in config.get("sendenv", []))
    }


def _is_news(said: str) -> bool:
    """Such as a link to sign in at. A notice for less would only land in the middle of a prompt."""
    return bool(said) and not said.endswith("to the list of known hosts.")


def _can_prompt() -> bool:
    """ssh asks on the terminal itself, and would be stopped for good if we were in the background there."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
