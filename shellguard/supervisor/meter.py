"""What a whole box uses, measured from outside: the kernel's own limits count one process at a time."""

import os
import re

from .protocol import MIB, Limits

_OWN_MEMORY = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss): +(\d+) kB", re.MULTILINE)
_KERNEL_BYTES_PER_FILE = 1024
_DISK_SLACK = MIB  # so that filling the root is an ordinary "no space left", not the end of the run


class Meter:
    def __init__(self, init_pid: int, writable_mounts: list[str], limits: Limits) -> None:
        """Make one before the paste starts, while these paths still mean what we built."""
        root = f"/proc/{init_pid}/root"
        self._proc = os.open(f"{root}/proc", os.O_RDONLY)
        self._mounts = [os.open(root + mount, os.O_RDONLY) for mount in writable_mounts]
        self._limits = limits

    def exceeded(self) -> str | None:
        """The limit that the box is past, in words."""
        limits = self._limits
        pids = [name for name in os.listdir(self._proc) if name.isdigit()]
        if len(pids) > limits.processes:
            return f"{limits.processes} processes"
        disks = [os.statvfs(mount) for mount in self._mounts]
        stored = sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks)
        if stored > limits.disk_mib * MIB + _DISK_SLACK:
            return f"{limits.disk_mib} MiB of files"
        files = sum(disk.f_files - disk.f_ffree for disk in disks)
        if sum(map(self._memory_of, pids)) + files * _KERNEL_BYTES_PER_FILE > limits.memory_mib * MIB:
            return f"{limits.memory_mib} MiB of memory"
        return None

    def _memory_of(self, pid: str) -> int:
        try:
            with open(os.open(f"{pid}/smaps_rollup", os.O_RDONLY, dir_fd=self._proc), "rb") as summary:
                return 1024 * sum(map(int, _OWN_MEMORY.findall(summary.read())))
        except OSError:  # it ended just now
            return 0
