"""Real copies in an overlay's upper layer, for what the kernel will not copy up by itself.

Without privileges it refuses to rename a folder of a lower layer, as `git mv src lib` does, and to change a
file of another user or group. Copying takes time, so a large project gets it only if it is likely to matter.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ..protocol import MIB
from .baseline import (
    GIT,
    Baseline,
    State,
    folders_above,
    is_rebuildable,
    join,
    names_in,
    open_file,
    pieces_of,
)

OPAQUE = "user.overlay.opaque"
FEW_ENTRIES, _FEW_BYTES = 1500, 16 * MIB
_MANY_ENTRIES, _MANY_BYTES = 100_000, 256 * MIB
_ENTRIES_OF_A_SMALL_CACHE = 200  # such as src/__pycache__, which would hold src in place
_RENAMES = re.compile(r"\bgit\b[^\n;|&]{0,200}\bmv\b|rename|\bos\.replace\b", re.IGNORECASE)


class Found(NamedTuple):
    path: str
    status: os.stat_result
    is_closed: bool  # a folder whose entries do not follow


def is_foreign(status: os.stat_result) -> bool:
    """In our user namespace, the box's user and its group are 0."""
    return bool(status.st_uid or status.st_gid)


def walk(top: int, start: str, rebuildable: tuple[str, ...] | None) -> Iterator[Found]:
    """A folder before its entries. With `rebuildable`, not into such folders, nor into .git."""
    pending = [(start, names_in(top, start))]
    while pending:
        folder, names = pending[-1]
        if not names:
            pending.pop()
            continue
        path = join(folder, names.pop())
        status = os.stat(path, dir_fd=top, follow_symlinks=False)
        inside = _open(top, path, rebuildable) if stat.S_ISDIR(status.st_mode) else []
        yield Found(path, status, inside is None)
        if inside:  # at once, so that a walk that is broken off has listed few folders
            pending.append((path, inside))


def _open(top: int, path: str, rebuildable: tuple[str, ...] | None) -> list[str] | None:
    name = path.rpartition("/")[2]
    if rebuildable is not None and name in (GIT, *rebuildable):
        return None
    try:
        names = names_in(top, path)
    except OSError:
        return None
    return None if rebuildable is not None and is_rebuildable(name, names, rebuildable) else names


def copy_up(base: int, upper: int, baseline: Baseline, rebuildable: tuple[str, ...], text: str) -> None:
    """From `base`, which has the patch over it, so that no secret is copied."""
    try:
        chosen, room = _choose(base, rebuildable, text)
    except OSError:  # it is changing under us
        chosen, room = [], 0
    stuck, folders = set[str](), [Found("", os.fstat(base), is_closed=False)]
    for found in chosen:
        size = found.status.st_size if stat.S_ISREG(found.status.st_mode) else 0
        if size <= room and not found.is_closed and _copy(base, upper, found, baseline):
            room -= size
            folders += [found] * stat.S_ISDIR(found.status.st_mode)
        else:
            stuck.update(folders_above(found.path))
    for path, status, _ in reversed(folders):
        if path and path not in stuck:
            os.setxattr(f"/proc/self/fd/{upper}/{path}", OPAQUE, b"y")
            baseline.whole.add(path)
        os.chmod(path or ".", stat.S_IMODE(status.st_mode), dir_fd=upper)
        os.utime(path or ".", ns=(status.st_atime_ns, status.st_mtime_ns), dir_fd=upper)


def _choose(base: int, rebuildable: tuple[str, ...], text: str) -> tuple[list[Found], int]:
    """Nothing, if there is too much. Also how many bytes may be copied."""
    entries = walk(base, "", rebuildable)
    found, most, room = list(islice(entries, FEW_ENTRIES + 1)), FEW_ENTRIES, _FEW_BYTES
    if _RENAMES.search(text) or any(is_foreign(each.status) for each in found):
        most, room = _MANY_ENTRIES, _MANY_BYTES
        found += islice(entries, most + 1 - len(found))
    if len(found) > most:
        return [], 0
    chosen: list[Found] = []
    for each in found:
        inside = None
        if each.is_closed and "/" in each.path and most > len(found):
            with suppress(OSError):
                inside = list(islice(walk(base, each.path, None), _ENTRIES_OF_A_SMALL_CACHE + 1))
                most -= len(inside)
        is_small = inside is not None and len(inside) <= _ENTRIES_OF_A_SMALL_CACHE
        chosen += [each._replace(is_closed=False), *(inside or ())] if is_small else [each]
    return chosen, room


def _copy(base: int, upper: int, found: Found, baseline: Baseline) -> bool:
    path, status, _ = found
    times = status.st_atime_ns, status.st_mtime_ns
    try:
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(path, dir_fd=upper)
            state = State(status.st_mode)
        elif stat.S_ISLNK(status.st_mode):
            state = State(status.st_mode, target=(target := os.readlink(path, dir_fd=base)))
            os.symlink(target, path, dir_fd=upper)
            os.utime(path, ns=times, dir_fd=upper, follow_symlinks=False)
        elif stat.S_ISREG(status.st_mode):
            mode, new = stat.S_IMODE(status.st_mode), os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open_file(base, path) as source, open(os.open(path, new, dir_fd=upper), "wb") as copy:
                state = baseline.write(copy, pieces_of(source), mode)
                os.fchmod(copy.fileno(), mode)
                os.utime(copy.fileno(), ns=times)
        else:
            return False
    except OSError:
        with suppress(OSError):
            os.unlink(path, dir_fd=upper)
        return False
    baseline.add(path, state)
    return True
