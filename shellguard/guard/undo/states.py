"""What is at a path. No link is followed, and no FIFO or device is opened."""

import hashlib
import os
import stat
from io import BufferedReader

from shellguard.lazy import Literal, NamedTuple

Kind = Literal["file", "folder", "link", "special"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class State(NamedTuple):
    """Where there is nothing, None stands for it."""

    kind: Kind
    mode: int = 0  # a link has none
    value: str = ""  # a file's SHA-256, or a link's target
    size: int = 0  # of a file
    # These are brought back where they are known, and two states are the same without them.
    modified_ns: int | None = None
    owner: int | None = None
    group: int | None = None
    changed_ns: int | None = None  # its ctime, which only tells how old it was


class Change(NamedTuple):
    path: str
    before: State | None
    after: State | None

    @property
    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before)

    @property
    def removes_a_folder(self) -> bool:
        return is_a("folder", self.before) and not is_a("folder", self.after)

    @property
    def is_of_mode_alone(self) -> bool:
        before, after = self.before, self.after
        return before is not None and after is not None and same(before._replace(mode=after.mode), after)


def same(one: State | None, other: State | None) -> bool:
    return one is other if one is None or other is None else one[:3] == other[:3]


def is_a(kind: Kind, state: State | None) -> bool:
    return state is not None and state.kind == kind


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def without_content(path: str, status: os.stat_result) -> State:
    """A file's hash is left empty."""
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "special")
    mode, target = (0, os.readlink(path)) if kind == "link" else (stat.S_IMODE(status.st_mode), "")
    size = status.st_size if kind == "file" else 0
    owners = status.st_uid, status.st_gid
    return State(kind, mode, target, size, status.st_mtime_ns, *owners, status.st_ctime_ns)


def read_state(path: str) -> State | None:
    """Raises OSError. Links among the folders above `path` are the caller's to rule out."""
    if (status := status_of(path)) is None:
        return None
    state = without_content(path, status)
    if state.kind != "file":
        return state
    with open_file(path) as file:
        return state._replace(value=hashlib.file_digest(file, "sha256").hexdigest())


def open_file(path: str) -> BufferedReader:
    """For a path that was a regular file a moment ago."""
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY), "rb")


def is_reached_by_a_link(path: str) -> bool:
    """Of an absolute path: whether a folder above it is one."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) != folder
