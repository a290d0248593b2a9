"""Files into the box's home before a run, and out of it afterwards.

We stand outside the box, where a link that the paste made would lead to the host's files: none is followed.
"""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from . import kernel
from .protocol import MAX_FILE_BYTES, MAX_FILES, MIB, File, Notice, Returned, stays_inside

_PIECE_BYTES = 256 * 1024
_MOST_ENTRIES = 4 * MAX_FILES  # looked at, of any kind
_MOST_COMPLAINTS = 10


def deliver(files: Sequence[File], home_fd: int, owner: int | None = None) -> None:
    """A file takes the place of one that the home had. Raises OSError, which names the file."""
    for file in files:
        *folders, name = file.path.split("/")
        try:
            with _descend(home_fd, folders, create=True, owner=owner) as folder:
                _write(folder, name, file, owner)
        except OSError as error:
            raise OSError(error.errno, error.strerror, file.path) from None


def collect(paths: Sequence[str], home_fd: int) -> Iterator[Returned | Notice]:
    """The plain files at and below `paths`, and a notice for what stays behind."""
    collection = _Collection(home_fd)
    complaints = 0
    try:
        for event in collection.gather(paths):
            complaints += isinstance(event, Notice)
            if isinstance(event, Returned) or complaints <= _MOST_COMPLAINTS:
                yield event
    except _TooMany:
        yield Notice(f"the rest was not brought back: the limit is {MAX_FILES} files")
    if complaints > _MOST_COMPLAINTS:
        yield Notice(f"{complaints - _MOST_COMPLAINTS} more paths were not brought back")


class _TooMany(Exception):
    """Looking further would take too long, or bring too much."""


class _Collection:
    def __init__(self, home_fd: int) -> None:
        self._home = home_fd
        self._seen: set[str] = set()
        self._files = 0
        self._room = MAX_FILE_BYTES

    def gather(self, paths: Sequence[str]) -> Iterator[Returned | Notice]:
        pending = list(reversed(paths))
        while pending:
            path = pending.pop()
            if path in self._seen:
                continue
            self._seen.add(path)
            try:
                yield from self._visit(path, pending)
            except OSError as error:
                yield Notice(f"{path[:200]} was not brought back: {error.strerror}")
            if len(self._seen) + len(pending) > _MOST_ENTRIES:
                raise _TooMany

    def _visit(self, path: str, pending: list[str]) -> Iterator[Returned]:
        if not stays_inside(path):
            raise OSError(errno.ENAMETOOLONG, "its name is too long")
        *folders, name = path.split("/")
        with _descend(self._home, folders) as parent:
            mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode):
                with _descend(parent, [name]) as folder:
                    pending += [f"{path}/{child}" for child in sorted(os.listdir(folder), reverse=True)]
            elif stat.S_ISREG(mode):
                yield from self._pieces(parent, name, path)
            else:
                raise OSError(errno.EINVAL, "it is a link" if stat.S_ISLNK(mode) else "it is a special file")

    def _pieces(self, parent: int, name: str, path: str) -> Iterator[Returned]:
        if self._files == MAX_FILES:
            raise _TooMany
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > self._room:
                raise OSError(errno.EFBIG, f"it would pass the limit of {MAX_FILE_BYTES // MIB} MiB in all")
            data = file.read(status.st_size)
        self._files += 1
        self._room -= len(data)
        for start in range(0, len(data) or 1, _PIECE_BYTES):
            yield Returned(path, data[start : start + _PIECE_BYTES], bool(status.st_mode & stat.S_IXUSR))


@contextmanager
def _descend(top: int, names: list[str], *, create: bool = False, owner: int | None = None) -> Iterator[int]:
    with ExitStack() as opened:
        folder = top
        for name in names:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, 0o755, dir_fd=folder)
            if stat.S_ISLNK(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode):
                raise OSError(errno.ELOOP, "the way to it leads through a link")
            folder = opened.enter_context(kernel.open_folder(folder, name))
            if owner is not None:
                os.fchown(folder, owner, owner)
        yield folder


def _write(folder: int, name: str, file: File, owner: int | None) -> None:
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)
    mode = 0o755 if file.executable else 0o644
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb") as target:
        if owner is not None:
            os.fchown(target.fileno(), owner, owner)
        target.write(file.data)
