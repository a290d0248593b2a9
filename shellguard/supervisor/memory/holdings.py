"""What a box's processes keep alive through descriptors and shared mappings, which their sizes leave out."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress

from . import proc

PIPE_BYTES = 64 * 1024  # the filter keeps them from growing
_DESCRIPTOR_BYTES = 256
_SHARED_AND_UNNAMED = re.compile(
    rb"(?m)^(\w+)-(\w+) ...s (\w+) (\w+):(\w+) (\d+) +(\[anon_shmem:.*|/(?!SYSV).* \(deleted\))$"
)
_IN_FLIGHT = re.compile(rb"scm_fds:\s+(\d+)")

Inode = tuple[int, int]


class Holdings:
    """One pass over a box."""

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
            self._note_mappings(proc.read(processes, f"{task}/maps"))
            yield
            try:
                descriptors = proc.names(processes, f"{task}/fd")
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
            waiting = _IN_FLIGHT.search(proc.read(processes, f"{task}/fdinfo/{descriptor}"))
            self._in_flight[status.st_ino] = int(waiting[1]) if waiting else 0

    def _note_posix_segments(self, folder: str) -> Iterator[None]:
        """They are the files in /dev/shm."""
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    self.segments[status.st_dev, status.st_ino] = 512 * status.st_blocks
                yield
