"""One bubblewrap box, from its start to the death of its last process."""

import ctypes
import json
import os
import re
import resource
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from . import layout, seccomp
from .host import BoxError, Bubblewrap, explain_failure
from .meter import Meter
from .protocol import MIB, Limits

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-drop", "ALL"),
    *("--hostname", layout.HOSTNAME, "--new-session", "--die-with-parent"),
)
# The box's first program. The process limit is set here because, set outside, it would count all of the
# user's processes. It then waits for our word, so that nothing runs unmeasured or after we are gone.
_GATE = """
ulimit -c 0 -u "$1" -d "$2" -f "$3" || exit
echo 1000 2>/dev/null >/proc/self/oom_score_adj
echo ready >&2
read -r && exec "${@:4}" </dev/null 2>&1
"""
_PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None, use_errno=True)


class Box:
    """Built and waiting once constructed; `release` starts the paste."""

    def __init__(self, bubblewrap: Bubblewrap, shell: str, script: bytes, limits: Limits) -> None:
        # The box's first process outlives bubblewrap by a moment. This makes it ours to wait for.
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        self._process, self._init_pid = _spawn(bubblewrap, shell, script, limits)
        assert self._process.stdout
        self.output = self._process.stdout.fileno()
        try:
            self._await_gate()
            assert self._init_pid
            self.meter = Meter(self._init_pid, layout.writable_mounts(bubblewrap.options), limits)
        except BaseException:
            self.destroy()
            raise

    def _await_gate(self) -> None:
        assert self._process.stderr
        # Closed before the paste starts, so that nothing it writes can pass for bubblewrap's words.
        with self._process.stderr as lines:
            complaints = []
            for line in lines:
                if line == b"ready\n":
                    return
                complaints.append(line.decode(errors="replace").strip())
        raise BoxError(explain_failure(" ".join(complaints)))

    def release(self) -> None:
        assert self._process.stdin
        with self._process.stdin as gate:
            gate.write(b"\n")

    def exit_code(self) -> int:
        """The paste's own. Ask once `output` has ended."""
        code = self._process.wait()
        if code < 0:
            raise BoxError(f"something outside the box killed it, with signal {-code}")
        return code

    def destroy(self) -> None:
        """Returns once nothing is left: the kernel ends a namespace's first process after all the others."""
        self._process.kill()
        self._process.wait()
        pid, self._init_pid = self._init_pid, None
        with suppress(ChildProcessError):  # bubblewrap saw it end, and the number may be another's by now
            if pid and os.waitpid(pid, os.WNOHANG)[0] == 0:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def build(bubblewrap: Bubblewrap, shell: str, script: bytes, limits: Limits) -> Box:
    try:
        return Box(bubblewrap, shell, script, limits)
    except BoxError:
        if "--tmp-overlay" not in bubblewrap.options:
            raise
    # Old kernels refuse overlays, and so does a folder with other mounts below it, as on WSL.
    return Box(bubblewrap._replace(options=bubblewrap.options - {"--tmp-overlay"}), shell, script, limits)


def _spawn(
    bubblewrap: Bubblewrap, shell: str, script: bytes, limits: Limits
) -> tuple[subprocess.Popen[bytes], int | None]:
    """Bubblewrap, and the id of the box's first process if it got so far."""
    info_reader, info_writer = os.pipe()
    descriptors = [info_writer]

    def send(data: bytes) -> str:
        descriptors.append(_memory_file(data))
        return str(descriptors[-1])

    command = [bubblewrap.path, *_ISOLATION, "--info-fd", str(info_writer)]
    if "--disable-userns" in bubblewrap.options:
        command.append("--disable-userns")
    if program := seccomp.program(os.uname().machine):
        command += ["--seccomp", send(program)]
    command += layout.arguments(script, limits.disk_mib, bubblewrap.options, send)
    command += ["bash", "-c", _GATE, "bash", *_ulimits(limits), shell, layout.PASTE]
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=descriptors,
        umask=0o022,
        # Not --clearenv: the box can read bubblewrap's own environment in /proc/1.
        env={**layout.ENVIRONMENT, "SHELL": shell},
    )
    for descriptor in descriptors:
        os.close(descriptor)
    with open(info_reader, "rb") as info:
        return process, json.loads(info.read() or "{}").get("child-pid")


def _memory_file(data: bytes) -> int:
    descriptor: int = _libc.memfd_create(b"box", 0)  # not every build of Python has os.memfd_create
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
        file.seek(0)
    return descriptor


def _ulimits(limits: Limits) -> list[str]:
    """Processes, then KiB of memory, then KiB in one file. A limit on address space would break Node."""
    return [
        str(_at_most_ours(resource.RLIMIT_NPROC, limits.processes + _processes_counted_against_us())),
        str(_at_most_ours(resource.RLIMIT_DATA, limits.memory_mib * MIB) // 1024),
        str(_at_most_ours(resource.RLIMIT_FSIZE, limits.disk_mib * MIB) // 1024),
    ]


def _at_most_ours(kind: int, wanted: int) -> int:
    _, ours = resource.getrlimit(kind)
    return wanted if ours == resource.RLIM_INFINITY else min(wanted, ours)


def _processes_counted_against_us() -> int:
    """Linux before 5.14 counts the user's processes outside the box too. The meter keeps the true limit."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14):
        return 0
    _running, everyone = Path("/proc/loadavg").read_text().split()[3].split("/")
    return int(everyone)
