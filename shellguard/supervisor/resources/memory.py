"""A box's memory, added up from all the places where the kernel keeps some for it."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from .. import kernel

PIPE_BYTES = 64 * 1024  # the filter keeps them from growing
_DESCRIPTOR_BYTES = 256
_SHARED_AND_UNNAMED = re.compile(
    rb"(?m)^(\w+)-(\w+) ...s (\w+) (\w+):(\w+) (\d+) +(\[anon_shmem:.*|/(?!SYSV).* \(deleted\))$"
)
_IN_FLIGHT = re.compile(rb"scm_fds:\s+(\d+)")

Inode = tuple[int, int]

_MIB_OF_PAGES = 256
_DATAGRAM, _DATAGRAMS_IN_A_QUEUE = b"0002", 11
_USUAL_SEND_BUFFER = 212_992
_OVERHEAD = 64  # of a message or a semaphore

_SECONDS_OF_COUNTING = 0.05  # at each reading


def _names(folder: int, path: str) -> list[str]:
    """Raises OSError."""
    with kernel.open_folder(folder, path) as opened:
        return os.listdir(opened)


def _amount(text: bytes, *keys: bytes) -> int:
    """The sum of these lines, in bytes."""
    return 1024 * sum(map(int, re.findall(rb"(?m)^(?:%b):\s+(\d+) kB" % b"|".join(keys), text)))


class DescriptorScan:
    """One pass over what descriptors and shared mappings keep alive, which processes' sizes leave out."""

    def __init__(self) -> None:
        self.open: dict[Inode, int] = {}  # files with no name, and the bytes in each
        self.mapped: dict[Inode, int] = {}  # the same, and how far into each a mapping reaches
        self.segments: dict[Inode, int] = {}  # POSIX shared memory
        self.is_partial = False  # something may be held whose size we cannot learn
        self._mapped_memfds: set[Inode] = set()
        self._pipes: set[int] = set()
        self._in_flight: dict[int, int] = {}
        self._descriptors = 0

    @property
    def buffers(self) -> int:
        pipes = len(self._pipes) + sum(self._in_flight.values())
        return pipes * PIPE_BYTES + self._descriptors * _DESCRIPTOR_BYTES

    def gather(self, processes: int, tasks: list[str], shm: str) -> Iterator[None]:
        """Yields often, so that a box with a million descriptors cannot hold up its supervisor."""
        for task in tasks:
            self._note_mappings(kernel.read(f"{task}/maps", processes))
            yield
            try:
                descriptors = _names(processes, f"{task}/fd")
            except OSError as error:
                self.is_partial |= isinstance(error, PermissionError)
                continue
            for descriptor in descriptors:
                with suppress(OSError):
                    self._note_descriptor(processes, task, descriptor)
                yield
        yield from self._note_posix_segments(shm)
        self.is_partial |= any(self._in_flight.values()) or not self._mapped_memfds <= self.open.keys()

    def _note_mappings(self, maps: bytes) -> None:
        for *numbers, number, name in _SHARED_AND_UNNAMED.findall(maps):
            start, end, offset, major, minor = (int(each, 16) for each in numbers)
            inode = os.makedev(major, minor), int(number)
            self.mapped[inode] = max(self.mapped.get(inode, 0), offset + end - start)
            if name.startswith(b"/memfd:"):
                self._mapped_memfds.add(inode)

    def _note_descriptor(self, processes: int, task: str, descriptor: str) -> None:
        status = os.stat(f"{task}/fd/{descriptor}", dir_fd=processes)
        self._descriptors += 1
        if stat.S_ISREG(status.st_mode) and not status.st_nlink:
            self.open[status.st_dev, status.st_ino] = 512 * status.st_blocks
        elif stat.S_ISFIFO(status.st_mode):
            self._pipes.add(status.st_ino)
        elif stat.S_ISSOCK(status.st_mode) and status.st_ino not in self._in_flight:
            waiting = _IN_FLIGHT.search(kernel.read(f"{task}/fdinfo/{descriptor}", processes))
            self._in_flight[status.st_ino] = int(waiting[1]) if waiting else 0

    def _note_posix_segments(self, folder: str) -> Iterator[None]:
        """They are the files in /dev/shm."""
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    self.segments[status.st_dev, status.st_ino] = 512 * status.st_blocks
                yield


def _in_sockets(processes: int) -> int:
    """In the network of the first process in that /proc. Its tables have sockets that nobody holds, too."""

    def rows(table: str) -> Iterator[list[bytes]]:
        return (line.split() for line in kernel.read(f"1/net/{table}", processes).splitlines()[1:])

    # No table tells how full a Unix socket is, so each counts as full. The filter keeps them from growing.
    buffer = int(kernel.read("sys/net/core/wmem_default", processes) or _USUAL_SEND_BUFFER)
    total = sum(buffer * (_DATAGRAMS_IN_A_QUEUE if row[4] == _DATAGRAM else 1) for row in rows("unix"))
    total += sum(int(row[4]) + int(row[5]) for row in rows("netlink"))
    # These tables are slow to read, and the whole machine's total mostly shows that there is no need.
    for name, pages in re.findall(rb"(?m)^(TCP|UDP):.* mem (\d+)", kernel.read("1/net/sockstat", processes)):
        if int(pages) > _MIB_OF_PAGES:
            sockets = [*rows(name.decode().lower()), *rows(f"{name.decode().lower()}6")]
            total += sum(int(queue, 16) for row in sockets for queue in row[4].split(b":"))
    return total


def open_system_v() -> list[int]:
    """The tables stay those of the namespace that they were opened in. Raises OSError."""
    return [os.open(f"/proc/sysvipc/{name}", os.O_RDONLY) for name in ("shm", "msg", "sem")]


def _in_system_v(tables: list[int]) -> tuple[int, int]:
    """In shared segments, and in the rest."""
    shared = rest = 0
    for table in tables:
        os.lseek(table, 0, os.SEEK_SET)
        with open(table, closefd=False) as file:
            columns = file.readline().split()
            for line in file:
                row = dict(zip(columns, map(int, line.split()), strict=False))
                shared += row.get("rss", 0) + row.get("swap", 0)
                rest += row.get("cbytes", 0) + _OVERHEAD * (row.get("qnum", 0) + row.get("nsems", 0))
    return shared, rest


class Memory(NamedTuple):
    apart_from_files: int
    in_files: int  # in /dev/shm or deleted, which is how programs share memory


class MemoryEstimator:
    def __init__(self, processes: int, shm: str, open_system_v: Callable[[], list[int]]) -> None:
        """`processes` is a /proc that has the box's, and `shm` is our name for its /dev/shm."""
        self._processes, self._shm, self._open_system_v = processes, shm, open_system_v
        self._last = self._current = DescriptorScan()
        self._counting: Iterator[None] = iter(())
        self._reach: dict[Inode, int] = {}
        self._of_others = self._machines_shared_memory()

    def read(self, pids: list[str], stored: int) -> Memory:
        """`stored` is how much the box has written to files."""
        statuses = dict(map(self._live_task, pids))
        sizes = [self._size(task, status) for task, status in statuses.items()]
        self._count(list(statuses))
        segments, queues = _in_system_v(self._system_v)
        everyones = self._machines_shared_memory()
        anonymous, in_files = self._unnamed(everyones, stored)
        shared = anonymous + segments
        if self._last.is_partial:
            # A memfd that is only mapped, or waits in a socket, shows in the machine's total alone.
            shared = max(shared, everyones - stored - self._of_others)
        elif self._last is self._current:
            self._of_others = everyones - stored - shared
        shared = max(shared, sum(mapped for _, mapped in sizes) - in_files)
        buffers = max(self._last.buffers, self._current.buffers) + _in_sockets(self._processes) + queues
        return Memory(sum(own for own, _ in sizes) + shared + buffers, in_files)

    @property
    def in_deleted_files(self) -> int:
        return sum(size for (device, _), size in self._last.open.items() if device != self._anonymous_device)

    def _live_task(self, pid: str) -> tuple[str, bytes]:
        """With its status. A process lives on without its first thread, which then tells nothing."""
        status = kernel.read(f"{pid}/status", self._processes)
        if b"\nState:\tZ" in status:
            with suppress(OSError):
                for thread in _names(self._processes, f"{pid}/task"):
                    if b"\nVmRSS:" in (other := kernel.read(f"{pid}/task/{thread}/status", self._processes)):
                        return f"{pid}/task/{thread}", other
        return pid, status

    def _size(self, task: str, status: bytes) -> tuple[int, int]:
        """Its own memory, and its part of the shared memory that it has touched."""
        page_tables = _amount(status, b"VmPTE")
        if b"Pss_Anon" in (parts := kernel.read(f"{task}/smaps_rollup", self._processes)):
            return page_tables + _amount(parts, b"Pss_Anon", b"SwapPss"), _amount(parts, b"Pss_Shmem")
        own = _amount(status, b"RssAnon", b"VmSwap") or _amount(status, b"VmRSS")  # gVisor's is rough
        return page_tables + own, _amount(status, b"RssShmem")

    def _count(self, tasks: list[str]) -> None:
        """Goes on with the pass that is under way, or starts the next."""
        if self._last is self._current:
            self._current = DescriptorScan()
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
        summary = kernel.read("meminfo", self._processes)
        return _amount(summary, b"Shmem", b"SwapTotal") - _amount(summary, b"SwapFree")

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
