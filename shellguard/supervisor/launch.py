"""The processes that carry a paste, from the gate where it waits to the death of the last one."""

import fcntl
import json
import os
import re
import resource
import signal
import socket
import struct
import subprocess
import termios
from collections.abc import Callable
from contextlib import suppress

from . import kernel
from .host import BoxError
from .observe.strace import spell
from .protocol import MIB, Limits, Size

# The box's first program. The process limit is set here because, set outside, it would count all of the
# user's processes. It then waits for our word, so that nothing runs unmeasured or after we are gone.
_GATE = """
ulimit -c 0 -u "$1" -d "$2" -f "$3" || exit
echo 1000 2>/dev/null >/proc/self/oom_score_adj
echo ready >&0
read -r SHELL paste mask start TERM terminal && printf -v start %b "$start" || exit
cd "$start" && umask "$mask" || exit
export SHELL TERM
unset OLDPWD
[ -z "$terminal" ] || exec setsid -c "$SHELL" "$paste" <>"$terminal" >&0 2>&0
exec "$SHELL" "$paste" </dev/null
"""
# The trace is on strace's standard error, so nothing that it starts may keep that.
_WITHOUT_TRACE = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")
_SECONDS_TO_REACH_THE_GATE = 60
_CREDENTIALS = struct.Struct("3i")

_GET_NUMBER, _SET_LOCK = 0x80045430, 0x40045431
_OPEN = os.O_RDWR | os.O_NOCTTY

AsDescriptor = Callable[[bytes | int], str]


class NotStarted(Exception):
    """The gate was not reached. The message is what the programs before it said."""


def gate_command(limits: Limits) -> list[str]:
    """A limit on address space would break Node, so memory is limited as data."""
    processes = _at_most_ours(resource.RLIMIT_NPROC, limits.processes + _processes_counted_against_us())
    memory = _at_most_ours(resource.RLIMIT_DATA, limits.memory_mib * MIB) // 1024
    one_file = _at_most_ours(resource.RLIMIT_FSIZE, limits.disk_mib * MIB) // 1024
    return ["bash", "--norc", "-c", _GATE, "bash", *map(str, (processes, memory, one_file))]


class Launch:
    """Waiting at the gate once constructed."""

    def __init__(
        self,
        command: Callable[[AsDescriptor, str], list[str]],
        environment: dict[str, str],
        tracer: list[str] | None,
        prepare: Callable[[], None],
        output_pipe: Callable[[], tuple[int, int]] = os.pipe,
    ) -> None:
        """`command` is given a way to pass on data or a descriptor, and the descriptor for the exit code."""
        with suppress(OSError):  # gVisor leaves them to the container's first process
            kernel.adopt_orphans()
        self._gate, their_gate = socket.socketpair()
        self._gate.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self.output, output = output_pipe()
        (self.status, status), (self.trace, trace) = os.pipe(), os.pipe()
        with suppress(OSError):
            fcntl.fcntl(trace, fcntl.F_SETPIPE_SZ, MIB)
        passed = [status]

        def as_descriptor(data: bytes | int) -> str:
            passed.append(os.dup(data) if isinstance(data, int) else kernel.memory_file(data))
            return str(passed[-1])

        self._said = b""
        try:
            self._process = subprocess.Popen(
                [*([*tracer, *_WITHOUT_TRACE] if tracer else []), *command(as_descriptor, str(status))],
                stdin=their_gate.fileno(),
                stdout=output,
                stderr=trace if tracer else output,
                pass_fds=passed,
                cwd="/",
                env=environment,  # not --clearenv: the box can read bubblewrap's own environment in /proc/1
                start_new_session=True,
                preexec_fn=prepare,  # noqa: PLW1509 (no thread has started yet)
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise NotStarted(str(error)) from None
        finally:
            their_gate.close()
            for descriptor in (output, trace, *passed):
                os.close(descriptor)
        self.pid = self._await_gate()

    def _await_gate(self) -> int:
        """The gate's id as we know it, which the kernel attaches to what it says."""
        said = b""
        self._gate.settimeout(_SECONDS_TO_REACH_THE_GATE)
        with suppress(TimeoutError):
            said, attached, _, _ = self._gate.recvmsg(64, socket.CMSG_SPACE(_CREDENTIALS.size))
        for pipe in (self.trace, self.status):
            os.set_blocking(pipe, False)
        if said:
            return int(_CREDENTIALS.unpack(attached[0][2])[0])
        self.destroy()
        lines = (os.read(self.output, MIB) + os.read(self.trace, MIB)).decode(errors="replace").splitlines()
        raise NotStarted(" ".join(line.strip() for line in lines if not line[:1].isdigit()))

    def release(self, shell: str, paste: str, terminal: str | None, folder: str, umask: int) -> None:
        screen = f"xterm-256color {terminal}" if terminal else "dumb"
        with self._gate:
            self._gate.sendall(f"{shell} {paste} {umask:04o} {spell(folder)} {screen}\n".encode())

    def exit_code(self) -> int | None:
        """The paste's own, once it has one. Ask when `status` can be read."""
        more = os.read(self.status, 4096)
        if not more:
            raise BoxError("something outside the box killed it")
        *lines, self._said = (self._said + more).split(b"\n")
        codes = (json.loads(line).get("exit-code") for line in lines)
        return next((code for code in codes if code is not None), None)

    def destroy(self) -> None:
        """Returns once nothing is left. Whatever loses its parent becomes our child, and is next."""
        self._process.kill()
        self._process.wait()
        with suppress(ChildProcessError):
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    for child in _children():
                        with suppress(ProcessLookupError, PermissionError):
                            os.kill(child, signal.SIGKILL)
                    os.waitpid(-1, 0)


def _children() -> list[int]:
    ours = os.getpid()
    if children := kernel.read(f"/proc/self/task/{ours}/children").split():
        return list(map(int, children))
    return [
        int(pid) for pid, status in kernel.process_statuses().items() if b"\nPPid:\t%d\n" % ours in status
    ]


def _at_most_ours(kind: int, wanted: int) -> int:
    _, ours = resource.getrlimit(kind)
    return wanted if ours == resource.RLIM_INFINITY else min(wanted, ours)


def _processes_counted_against_us() -> int:
    """Linux before 5.14 counts the user's processes outside the box too. The meter keeps the true limit."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14):
        return 0
    with open("/proc/loadavg") as file:
        return int(file.read().split()[3].split("/")[1])


class Terminal:
    """For the paste. We hold its other side."""

    def __init__(self, terminals: str | None = None, owner: int | None = None) -> None:
        """One of the box's own `terminals`, which is our name for its /dev/pts, or else one of ours."""
        self.screen = os.open(f"{terminals or '/dev'}/ptmx", _OPEN | os.O_NONBLOCK)
        fcntl.ioctl(self.screen, _SET_LOCK, bytes(4))
        (number,) = struct.unpack("I", fcntl.ioctl(self.screen, _GET_NUMBER, bytes(4)))
        self.path = f"/dev/pts/{number}"
        # Held until the end, so that the screen does not close before the paste has opened it.
        self._inside = os.open(f"{terminals or '/dev/pts'}/{number}", _OPEN)
        if owner is not None:
            os.fchown(self._inside, owner, owner)
        self.unread = b""

    def resize(self, size: Size) -> None:
        fcntl.ioctl(self.screen, termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))

    def type(self, keys: bytes = b"") -> None:
        """Never waits: what the paste does not take now is kept for later, up to a limit."""
        self.unread = (self.unread + keys)[:MIB]
        with suppress(OSError):
            self.unread = self.unread[os.write(self.screen, self.unread) :]

    def hang_up(self) -> None:
        os.close(self._inside)
