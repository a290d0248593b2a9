"""Reading a project that may be a stranger's, and may change meanwhile. Nothing here blocks or raises."""

import os
import re
import stat
from io import BufferedReader

from shellguard.files import MAX_BYTES


def open_regular(path: str, *, follow: bool = False) -> BufferedReader | None:
    """None for anything but a regular file that can be read. To open a device can set it off."""
    flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow else os.O_NOFOLLOW)
    try:
        if not stat.S_ISREG(os.stat(path, follow_symlinks=follow).st_mode):
            return None
        descriptor = os.open(path, flags)
    except (OSError, ValueError):
        return None
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return open(descriptor, "rb")
    os.close(descriptor)
    return None


def read_start(path: str, most: int = MAX_BYTES, *, follow: bool = False) -> bytes | None:
    if (file := open_regular(path, follow=follow)) is None:
        return None
    with file:
        try:
            return file.read(min(most, os.fstat(file.fileno()).st_size))
        except OSError:
            return None


def read_text(path: str) -> str:
    """One of git's small files, through a link too. Empty if there is none."""
    return os.fsdecode(read_start(path, follow=True) or b"")


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def path_from(top: str, real: str) -> str | None:
    """None unless `real` is below `top`."""
    return real[len(top) + 1 :] if real.startswith(f"{top}/") else None


def joined(folder: str, name: str) -> str:
    """For paths from a project's top, which is itself the empty one."""
    return f"{folder}/{name}" if folder else name


class Mounts:
    """The mount points below a folder. Linux lists them, so one that hangs is never touched."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._points: set[str] | None
        try:
            with open("/proc/self/mountinfo", "rb") as table:
                self._points = {_unescaped(line.split(b" ")[4]) for line in table}
        except OSError:
            self._points = None

    def __contains__(self, folder: str) -> bool:
        real = f"{self._top}/{folder}"
        return os.path.ismount(real) if self._points is None else real in self._points


def _unescaped(field: bytes) -> str:
    if b"\\" in field:
        field = re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), field)
    return os.fsdecode(field)
