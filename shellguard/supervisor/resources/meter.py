"""What a whole box uses, measured from outside: the kernel's own limits count one process at a time."""

import os
from typing import NamedTuple, Protocol

from ..namespaces import BoxNamespace
from ..protocol import MIB, Limits
from .cgroup import Cgroup
from .memory import Memory, MemoryEstimator, open_system_v

_KERNEL_BYTES_PER_FILE = 1024
_DISK_SLACK = MIB  # so that filling the root is an ordinary "no space left", not the end of the run


class Usage(NamedTuple):
    processes: int
    stored: int  # bytes in files
    files: int


class Gauge(Protocol):
    def read(self) -> Usage: ...

    def memory(self, stored: int) -> Memory:
        """`stored` is how much the paste has written to files."""


class Meter:
    def __init__(self, gauge: Gauge, limits: Limits, cgroup: Cgroup | None = None) -> None:
        """Make one when the box has its files, so that only the paste's files count."""
        self._gauge, self._limits, self._cgroup = gauge, limits, cgroup
        self._start = gauge.read()
        self._reached: dict[str, None] = {}

    def exceeded(self) -> str | None:
        """The limit that the box is past, in words."""
        limits, (processes, stored, files) = self._limits, self._usage()
        if processes > limits.processes:
            return f"{limits.processes} processes"
        if stored > limits.disk_mib * MIB + _DISK_SLACK:
            return f"{limits.disk_mib} MiB of files"
        if self._memory(stored) + files * _KERNEL_BYTES_PER_FILE > limits.memory_mib * MIB:
            return self._memory_limit
        return self.enforced()

    def enforced(self) -> str | None:
        """The limit for which the kernel has killed a process of the box."""
        return self._memory_limit if self._cgroup and self._cgroup.ran_out() else None

    def last_look(self) -> None:
        self._usage()

    def reached(self) -> list[str]:
        """The limits that the box ran up against without passing them."""
        return list(self._reached)

    @property
    def _memory_limit(self) -> str:
        return f"{self._limits.memory_mib} MiB of memory"

    def _usage(self) -> Usage:
        """The paste's own part of it."""
        usage = self._gauge.read()
        stored, most = usage.stored - self._start.stored, self._limits.disk_mib * MIB
        if most <= stored <= most + _DISK_SLACK:
            self._reached[f"{self._limits.disk_mib} MiB of files"] = None
        return Usage(usage.processes, stored, usage.files - self._start.files)

    def _memory(self, stored: int) -> int:
        estimate = self._gauge.memory(max(stored, 0))
        if not self._cgroup:
            return sum(estimate)
        charged = self._cgroup.in_use()
        # Read again: a file that was written in between is in the charge.
        return charged - max(stored, self._usage().stored, 0) + estimate.in_files


class NamespaceGauge:
    """For a box with a /proc and file systems of its own."""

    def __init__(self, pid: int, writable_mounts: list[str]) -> None:
        """Make one before the paste starts, while these paths still mean what we built."""
        root = f"/proc/{pid}/root"
        self._proc = os.open(f"{root}/proc", os.O_RDONLY)
        self._mounts = [os.open(mount, os.O_RDONLY) for mount in writable_mounts]
        shm, ipc = os.open(f"{root}/dev/shm", os.O_RDONLY), BoxNamespace(pid, "ipc")
        self._estimate = MemoryEstimator(self._proc, f"/proc/self/fd/{shm}", lambda: ipc.fetch(open_system_v))

    def read(self) -> Usage:
        disks = [os.statvfs(mount) for mount in self._mounts]
        return Usage(
            len(self._pids()),
            sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks),
            sum(disk.f_files - disk.f_ffree for disk in disks),
        )

    def memory(self, stored: int) -> Memory:
        return self._estimate.read(self._pids(), stored)

    def _pids(self) -> list[str]:
        return [name for name in os.listdir(self._proc) if name.isdigit()]
