"""A cgroup for a box, where the user has been given part of the version 2 tree, or systemd will give one."""

import os
import re
import subprocess
import time
from contextlib import suppress

from .. import kernel
from ..host import find_program
from ..protocol import MIB, Limits

_TOP = "/sys/fs/cgroup"
_BOX = re.compile(r"shellguard-box-(\d+)")
_SPARE_MIB = 64  # so that the meter mostly sees a limit passed before the kernel kills for it
_LOW_WEIGHT = "20"  # of 100, so that the user's own programs come first
_PERIOD = 100_000
_FEWEST_PROCESSORS = 2
_SECONDS_FOR_SYSTEMD = 1


class Cgroup:
    def __init__(self, parent: str, limits: Limits) -> None:
        """Raises OSError. It is held open, since a supervisor goes on to change its user and its mounts."""
        self._parent = os.open(parent, os.O_RDONLY)
        self._name = f"shellguard-box-{os.getpid()}"
        self._sweep()
        _write(self._parent, "cgroup.subtree_control", "+memory")
        with suppress(OSError):  # before systemd 252, a user is not given this one
            _write(self._parent, "cgroup.subtree_control", "+cpu")
        os.mkdir(self._name, dir_fd=self._parent)
        self._folder = os.open(self._name, os.O_RDONLY, dir_fd=self._parent)
        # A box's files are kept in memory, and charged to it.
        _write(self._folder, "memory.max", str((limits.memory_mib + limits.disk_mib + _SPARE_MIB) * MIB))
        processors = max(_FEWEST_PROCESSORS, len(os.sched_getaffinity(0)) // 2)
        optional = {"memory.swap.max": "0", "cpu.max": f"{processors * _PERIOD} {_PERIOD}"}
        for name, value in (optional | {"cpu.weight": _LOW_WEIGHT}).items():
            with suppress(OSError):
                _write(self._folder, name, value)
        self._members = os.open("cgroup.procs", os.O_WRONLY, dir_fd=self._folder)

    def take(self, pid: int) -> bool:
        """With all that it starts from now on. False if the kernel does not let us."""
        try:
            os.write(self._members, b"%d" % pid)
        except OSError:
            return False
        return True

    def in_use(self) -> int:
        """With the box's files, and without what the kernel can drop and read again."""
        parts = self._figures("memory.stat")
        cache = parts["file"] - parts["shmem"] + parts["slab_reclaimable"]
        return int(kernel.read("memory.current", self._folder)) - cache

    def ran_out(self) -> bool:
        return self._figures("memory.events")["oom"] > 0

    def remove(self) -> None:
        with suppress(OSError):  # having given up root, we may not. The next supervisor does.
            os.rmdir(self._name, dir_fd=self._parent)

    def _figures(self, name: str) -> dict[str, int]:
        lines = kernel.read(name, self._folder).decode().splitlines()
        return {key: int(value) for key, value in map(str.split, lines)}

    def _sweep(self) -> None:
        for found in filter(None, map(_BOX.fullmatch, os.listdir(self._parent))):
            if found[0] == self._name or not os.path.exists(f"/proc/{found[1]}"):
                with suppress(OSError):
                    os.rmdir(found[0], dir_fd=self._parent)


def find_parent() -> str | None:
    """A cgroup with no processes, below which we may make a box's. It can move this process."""
    with suppress(OSError):
        own = _own()
        # To leave our cgroup would be to slip out of a limit that somebody has set on it.
        if own is None or _is_limited(own):
            return None
        if _is_delegated(parent := os.path.dirname(own)):
            return parent
        if _is_delegated(own) and _text(f"{own}/cgroup.procs") == str(os.getpid()):
            return _vacate(own)
        if own.startswith(f"{_TOP}/user.slice/") and (scope := _move_to_a_scope()):
            return _vacate(scope)
    return None


def _own() -> str | None:
    path = re.search(r"(?m)^0::(/.+)", _text("/proc/self/cgroup"))
    return _TOP + path[1] if path and "memory" in _text(f"{_TOP}/cgroup.controllers").split() else None


def _is_limited(cgroup: str) -> bool:
    limits = (_text(f"{cgroup}/{name}") for name in ("memory.max", "memory.high", "cpu.max"))
    return any(limit and not limit.startswith("max") for limit in limits)


def _is_delegated(cgroup: str) -> bool:
    """A user's slices belong to that user, but are for their systemd to arrange."""
    if re.search(r"(?:\.slice|/user@\d+\.service)$", cgroup) or not os.access(cgroup, os.W_OK):
        return False
    if "memory" not in _text(f"{cgroup}/cgroup.controllers").split():
        return False
    with suppress(OSError):
        return os.getxattr(cgroup, "user.delegate") == b"1"
    return os.geteuid() != 0 and not cgroup.endswith((".scope", ".service"))


def _vacate(cgroup: str) -> str:
    """One that has processes cannot give controllers to those below it."""
    os.mkdir(f"{cgroup}/supervisor")
    with open(f"{cgroup}/supervisor/cgroup.procs", "w") as members:
        members.write(str(os.getpid()))
    return cgroup


def _move_to_a_scope() -> str | None:
    """One of the user's own systemd, which removes it when its last process ends."""
    runtime, busctl = f"/run/user/{os.geteuid()}", find_program("busctl")
    if not (busctl and os.path.exists(f"{runtime}/bus")):
        return None
    name = f"shellguard-{os.urandom(6).hex()}.scope"
    properties = (
        f"PIDs au 1 {os.getpid()}",
        "Delegate b true",
        f"CPUWeight t {_LOW_WEIGHT}",
        "CollectMode s inactive-or-failed",
    )
    call = "call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
    call += f" StartTransientUnit ssa(sv)a(sa(sv)) {name} fail {len(properties)} {' '.join(properties)} 0"
    answer = subprocess.run(
        [busctl, "--user", f"--timeout={_SECONDS_FOR_SYSTEMD}", *call.split()],
        env={"XDG_RUNTIME_DIR": runtime},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    deadline = time.monotonic() + _SECONDS_FOR_SYSTEMD
    while answer.returncode == 0 and time.monotonic() < deadline:  # the answer comes before the move
        if (own := _own()) and own.endswith(name):
            return own
        time.sleep(0.001)
    return None


def _text(path: str) -> str:
    with suppress(FileNotFoundError), open(path) as file:
        return file.read().strip()
    return ""


def _write(folder: int, name: str, value: str) -> None:
    with open(os.open(name, os.O_WRONLY, dir_fd=folder), "w") as file:
        file.write(value)
