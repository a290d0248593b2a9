"""A box's memory, added up from all the places where the kernel keeps some for it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from .. import kernel
from . import proc
from .holdings import Holdings, Inode
from .kernel_objects import in_sockets, in_system_v

_SECONDS_OF_COUNTING = 0.05  # at each reading


class Memory(NamedTuple):
    apart_from_files: int
    in_files: int  # in /dev/shm or deleted, which is how programs share memory


class Estimate:
    def __init__(self, processes: int, shm: str, open_system_v: Callable[[], list[int]]) -> None:
        """`processes` is a /proc that has the box's, and `shm` is our name for its /dev/shm."""
        self._processes, self._shm, self._open_system_v = processes, shm, open_system_v
        self._last = self._current = Holdings()
        self._counting: Iterator[None] = iter(())
        self._reach: dict[Inode, int] = {}
        self._of_others = self._machines_shared_memory()

    def read(self, pids: list[str], stored: int) -> Memory:
        """`stored` is how much the box has written to files."""
        statuses = dict(map(self._live_task, pids))
        sizes = [self._size(task, status) for task, status in statuses.items()]
        self._count(list(statuses))
        segments, queues = in_system_v(self._system_v)
        everyones = self._machines_shared_memory()
        anonymous, in_files = self._unnamed(everyones, stored)
        shared = anonymous + segments
        if self._last.is_partial:
            # A memfd that is only mapped, or waits in a socket, shows in the machine's total alone.
            shared = max(shared, everyones - stored - self._of_others)
        elif self._last is self._current:
            self._of_others = everyones - stored - shared
        shared = max(shared, sum(mapped for _, mapped in sizes) - in_files)
        buffers = max(self._last.buffers, self._current.buffers) + in_sockets(self._processes) + queues
        return Memory(sum(own for own, _ in sizes) + shared + buffers, in_files)

    @property
    def in_deleted_files(self) -> int:
        return sum(size for (device, _), size in self._last.open.items() if device != self._anonymous_device)

    def _live_task(self, pid: str) -> tuple[str, bytes]:
        """With its status. A process lives on without its first thread, which then tells nothing."""
        status = proc.read(self._processes, f"{pid}/status")
        if b"\nState:\tZ" in status:
            with suppress(OSError):
                for thread in proc.names(self._processes, f"{pid}/task"):
                    if b"\nVmRSS:" in (other := proc.read(self._processes, f"{pid}/task/{thread}/status")):
                        return f"{pid}/task/{thread}", other
        return pid, status

    def _size(self, task: str, status: bytes) -> tuple[int, int]:
        """Its own memory, and its part of the shared memory that it has touched."""
        page_tables = proc.amount(status, b"VmPTE")
        if b"Pss_Anon" in (parts := proc.read(self._processes, f"{task}/smaps_rollup")):
            return page_tables + proc.amount(parts, b"Pss_Anon", b"SwapPss"), proc.amount(parts, b"Pss_Shmem")
        own = proc.amount(status, b"RssAnon", b"VmSwap") or proc.amount(status, b"VmRSS")  # gVisor's is rough
        return page_tables + own, proc.amount(status, b"RssShmem")

    def _count(self, tasks: list[str]) -> None:
        """Goes on with the pass that is under way, or starts the next."""
        if self._last is self._current:
            self._current = Holdings()
            self._counting = self._current.gather(self._processes, tasks, self._shm)
        deadline = time.monotonic() + _SECONDS_OF_COUNTING
        for _ in self._counting:
            if time.monotonic() > deadline:
                return
        self._last = self._current

    def _unnamed(self, everyones: int, stored: int) -> tuple[int, int]:
        """In anonymous shared memory, and in files."""
        opened = self._last.open | self._last.segments | self._current.open | self._current.segments
        # Pages stay after a process lets go of them, so a mapping counts at the most that it has reached.
        self._reach = {
            inode: max(reach, self._reach.get(inode, 0))
            for inode, reach in (self._last.mapped | self._current.mapped).items()
            if inode not in opened
        }
        anonymous = in_files = 0
        for (device, _), size in (opened | self._reach).items():
            if device == self._anonymous_device:
                anonymous += size
            else:
                in_files += size
        # A mapping can be mostly empty, and holds no more than there is.
        in_open_files = sum(size for (device, _), size in opened.items() if device != self._anonymous_device)
        return min(anonymous, everyones or anonymous), min(in_files, max(stored, in_open_files))

    def _machines_shared_memory(self) -> int:
        """Counting all that is in swap, where it cannot be told apart."""
        summary = proc.read(self._processes, "meminfo")
        return proc.amount(summary, b"Shmem", b"SwapTotal") - proc.amount(summary, b"SwapFree")

    @cached_property
    def _anonymous_device(self) -> int:
        with open(kernel.memory_file(b""), "rb") as sample:
            return os.fstat(sample.fileno()).st_dev

    @cached_property
    def _system_v(self) -> list[int]:
        try:
            return self._open_system_v()
        except OSError:  # this kernel has none, or does not list them
            return []
