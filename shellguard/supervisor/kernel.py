"""System calls that Python 3.10 does not offer, each of which raises OSError, and the kernel's files."""

import ctypes
import os
import signal
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

NEW_MOUNTS, NEW_USERS, NEW_PIDS = 0x00020000, 0x10000000, 0x20000000
NO_SUID, NO_DEVICES, NO_EXEC, REMOUNT, BIND, RECURSIVE, PRIVATE = 2, 4, 8, 32, 4096, 16384, 1 << 18
SHARED = 1 << 20
OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

_SET_PDEATHSIG, _SET_DUMPABLE, _SET_CHILD_SUBREAPER = 1, 4, 36
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442  # the same on every processor
_CURRENT_FOLDER, _EMPTY_PATH = -100, 0x1000
_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: Any) -> int:
    function = getattr(_libc, name)
    result: int = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), name)
    return result


def unshare(namespaces: int) -> None:
    _call("unshare", namespaces)


def join(namespace: int) -> None:
    _call("setns", namespace, 0)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    _call("mount", *map(os.fsencode, (source, target, kind)), flags, os.fsencode(options))


def clone_mount(folder: str) -> int:
    """A mount of `folder`, not yet attached, without the mounts below it."""
    clone = 1
    return _call("syscall", _OPEN_TREE, _CURRENT_FOLDER, os.fsencode(folder), clone | os.O_CLOEXEC)


def mapped_view(folder: str, user_namespace: int) -> int:
    """A read-only mount of `folder`, not yet attached, whose owners are translated as in that namespace."""
    read_only, idmap = 1, 0x100000
    view = clone_mount(folder)
    attributes = struct.pack("4Q", read_only | idmap, 0, PRIVATE, user_namespace)
    _call("syscall", _MOUNT_SETATTR, view, b"", _EMPTY_PATH, attributes, len(attributes))
    return view


def attach(view: int, target: str) -> None:
    from_descriptor = 4
    _call("syscall", _MOVE_MOUNT, view, b"", _CURRENT_FOLDER, os.fsencode(target), from_descriptor)


def make_files_as(identity: int) -> None:
    _libc.setfsgid(identity)
    _libc.setfsuid(identity)


def die_with_parent() -> None:
    _call("prctl", _SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def become_dumpable() -> None:
    """A process that has changed its ids is not, which closes its files in /proc to its parent."""
    _call("prctl", _SET_DUMPABLE, 1, 0, 0, 0)


def adopt_orphans() -> None:
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def memory_file(data: bytes) -> int:
    descriptor = _call("memfd_create", b"box", 1)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
        file.seek(0)
    return descriptor


def new_inotify() -> int:
    return _call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)


def watch(inotify: int, path: str, events: int) -> int:
    return _call("inotify_add_watch", inotify, os.fsencode(path), events)


def read(path: str, folder: int | None = None) -> bytes:
    """A file of /proc or /sys. Empty if it cannot be read: it can be gone, and gVisor has only some."""
    try:
        with open(os.open(path, os.O_RDONLY, dir_fd=folder), "rb") as file:
            return file.read()
    except OSError:
        return b""


def process_statuses() -> dict[str, bytes]:
    return {pid: read(f"/proc/{pid}/status") for pid in os.listdir("/proc") if pid.isdigit()}


@contextmanager
def open_folder(parent: int | None, name: str) -> Iterator[int]:
    """Never through a link, which could lead out of a box."""
    folder = os.open(name, OPEN_FOLDER, dir_fd=parent)
    try:
        yield folder
    finally:
        os.close(folder)
