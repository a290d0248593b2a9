"""`shellguard` as a real process, and ways to see what it leaves behind."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.terminal import Terminal

DEADLINE_SECONDS = 120
# A suite that was started in the background would pass on its deafness to Ctrl-C.
WITH_DEFAULT_SIGNALS = [shutil.which("env"), "--default-signal=INT,HUP"]


class ShellGuard:
    """The command line, as one user on one machine sees it."""

    def __init__(self, home, python=sys.executable, env=None, **popen):
        self.home = home
        self.env = os.environ | {"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config")} | (env or {})
        self._command = [*WITH_DEFAULT_SIGNALS, python, "-m", "shellguard"]
        self._popen = popen

    def configure(self, settings):
        path = self.home / ".config/shellguard/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"version = 1\n{settings}\n")

    def use(self, runner, more=""):
        """Make this body of a [runners.NAME] table the default runner, named `far`."""
        self.configure(f'default_runner = "far"\n{more}\n[runners.far]\n{runner}')
        return self

    def terminal(self, *arguments, **size):
        user = self._popen.get("user")
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
        return Terminal(
            [*become, *self._command, *arguments], env=self.env, cwd=self._popen.get("cwd", self.home), **size
        )

    @contextmanager
    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*self._command, *map(str, arguments)]
        options = {"env": self.env, "cwd": self.home, "errors": "surrogateescape", **pipes, **self._popen}
        options.setdefault(
            "start_new_session", True
        )  # or ssh would prompt on the terminal that runs the tests
        with subprocess.Popen(command, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def __call__(self, *arguments, stdin=""):
        with self.start(*arguments) as process:
            stdout, stderr = process.communicate(stdin, timeout=DEADLINE_SECONDS)
            return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def run(self, *arguments, stdin=""):
        return self("run", *arguments, stdin=stdin)

    def output(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result
        return result.stdout

    def report(self, *arguments):
        result = self.run("--json", *arguments)
        return result.returncode, json.loads(result.stdout)


class Sleeper:
    """A `sleep` that can be told from every other on the machine, and outlasts every deadline."""

    def __init__(self):
        self._seconds = f"{3 * DEADLINE_SECONDS}.{random.getrandbits(48)}"

    def __str__(self):
        return f"sleep {self._seconds}"

    def pids(self):
        wanted = f"sleep\0{self._seconds}\0".encode()
        return [pid for pid in os.listdir("/proc") if pid.isdigit() and _read(pid, "cmdline") == wanted]

    def wait_until_running(self):
        return eventually(self.pids)[0]

    def wait_until_gone(self):
        eventually(lambda: not self.pids())


def children_of(pid):
    return [
        int(other)
        for other in os.listdir("/proc")
        if other.isdigit() and f"\nPPid:\t{pid}\n".encode() in _read(other, "status")
    ]


def _read(pid, name):
    with suppress(OSError):
        return Path("/proc", pid, name).read_bytes()
    return b""


def eventually(condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def wait_until_none(leftovers):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while left := leftovers():
        assert time.monotonic() < deadline, f"left behind: {left}"
        time.sleep(0.25)


def put_bubblewrap(folder, script):
    """Return a PATH on which `bwrap` is this script, with the real one in $real."""
    path = folder / "bwrap"
    path.write_text(f"#!/bin/sh\nreal={shlex.quote(shutil.which('bwrap'))}\n{script}\n")
    path.chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def bubblewrap_without(*options):
    """A script for the real bubblewrap as it was before it had these options."""
    return f"""
        [ "$1" != --help ] || {{ "$real" --help | grep -v -e {" -e ".join(options)}; exit; }}
        for argument; do
            case $argument in {"*|".join(options)}*) echo "bwrap: Unknown option $argument" >&2; exit 1; esac
        done
        exec "$real" "$@"
    """
