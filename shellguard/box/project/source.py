"""What a box gets of a project: a whole copy, or a patch to lay over an overlay of it."""

import os
import stat
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from io import BufferedReader
from itertools import chain

from shellguard.box.project.archive import PIECE_BYTES, Archive, Entry
from shellguard.box.project.baseline import Baseline
from shellguard.box.project.disk import joined, names_in, open_regular, read_start, status_of
from shellguard.box.project.folder import ProjectFolder
from shellguard.box.project.git_files import GitFiles
from shellguard.box.project.listing import Bounds, Listing
from shellguard.box.project.rebuildable import Rebuildable, rebuildable_names
from shellguard.box.project.repository import Repositories
from shellguard.box.project.secrets import Secrets
from shellguard.box.project.stand_ins import new_marker
from shellguard.errors import ShellGuardError
from shellguard.files import MAX_BYTES
from shellguard.lazy import NamedTuple
from shellguard.supervisor import protocol
from shellguard.wording import count, listed, quoted, size

_FRESH_SECONDS = 5  # a question can stay open for long, and a secret be saved meanwhile
_MOST_BYTES_READ_AHEAD = 16 * protocol.MIB  # of untracked files, so that the question can name their secrets
_KINDS_SENT = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
# The order in which rebuildable folders are named. Measuring them would take long.
_LARGEST_FIRST = "node_modules target .venv venv vendor Pods build .next .gradle .terraform .tox dist".split()


class Extent(NamedTuple):
    files: int
    size: int  # unpacked, with history
    history_size: int
    left_out: tuple[str, ...]  # rebuildable folders, the largest kinds first


class Source:
    """A `ProjectSource` for one run. Paths are from the project's top."""

    def __init__(
        self, folder: ProjectFolder, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> None:
        self.top = folder.top
        self.project = protocol.Project(
            os.path.basename(folder.top), folder.start, _umask(), rebuildable_names(folder)
        )
        marker = new_marker()
        self.marker = marker.encode()
        self._progress = progress
        self._baseline = Baseline()
        self._repositories = Repositories(self.top)
        self._secrets = Secrets(self.top, self._repositories, marker)
        self._searching = threading.Lock()
        self._listing: Listing | None = None
        self._listed_at = 0.0
        self._overlaid: Listing | None = None
        self._extent: Extent | None = None

    @property
    def stand_ins(self) -> Mapping[str, bytes]:
        """`extent` and a whole archive read more files, and can add to them."""
        self._search()
        return self._secrets.stand_ins

    def prepare(self) -> None:
        """Starts the search for secrets, so that it overlaps the start of a box."""

        def search() -> None:
            with suppress(Exception):  # whoever needs its result tries again, and gets the error
                self._search()

        with suppress(RuntimeError):  # no more threads are to be had
            threading.Thread(target=search, daemon=True).start()

    def extent(self) -> Extent:
        """Of a whole copy. Raises `ShellGuardError` past the limits, before any file is read for it."""
        if self._extent is None:
            tally, left_out, untracked = _Tally(), list[str](), []
            for entry in self._whole_copy(left_out):
                tally.add(entry)
                if entry.size and not _is_gits(entry.path) and not self._repositories.tracks(entry.path):
                    untracked.append((entry.size, entry.path))
            tally.check()
            self._read_ahead(untracked)
            left_out.sort(key=_rank)
            self._extent = Extent(tally.files, tally.size, tally.history_size, tuple(left_out))
        return self._extent

    def archive(self, *, whole: bool) -> Iterator[bytes]:
        """A gzipped tar, in pieces. Raises `ShellGuardError`."""
        self._baseline.start()
        listing = self._search(at_most_seconds_ago=_FRESH_SECONDS)
        self._overlaid = None if whole else listing
        total = self.extent().size if whole else 0
        archive, tally = Archive(), _Tally()
        for entry in self._whole_copy([]) if whole else _within_limits(self._patch(listing)):
            done = tally.size
            tally.add(entry)
            tally.check()  # it may have grown since it was measured
            for piece in self._packed(entry, archive):
                if whole:
                    self._progress(min(done := min(done + len(piece), tally.size), total), total)
                yield piece
        yield from archive.end()
        if whole:
            self._progress(total, total)

    def has_changed(self, path: str, status: os.stat_result | None) -> bool:
        """Whether `path`, whose lstat is now `status`, may differ from what the box started with."""
        return self._baseline.has_changed(path, status, self._overlaid)

    def was_shown(self, path: str) -> bool:
        """Whether the box had this file, or a stand-in for it."""
        if self._overlaid:
            return not any(f"{path}/".startswith(f"{each}/") for each in self._overlaid.hidden)
        return self._baseline.has(path)

    def _search(self, at_most_seconds_ago: float = float("inf")) -> Listing:
        with self._searching:
            if self._listing is None or time.monotonic() - self._listed_at > at_most_seconds_ago:
                listing = Listing(self.top)
                self._secrets.search(listing)
                self._listing, self._listed_at = listing, time.monotonic()
            return self._listing

    def _read_ahead(self, files: list[tuple[int, str]]) -> None:
        self._search()
        room = _MOST_BYTES_READ_AHEAD
        for length, path in sorted(files):
            if (room := room - max(length, 4096)) < 0:
                break
            if status := status_of(real := f"{self.top}/{path}"):
                self._secrets.examine(path, status, read_start(real) or b"")

    def _git_files(self, trees: list[str], *, whole: bool) -> Iterator[Entry]:
        unchanged = self._secrets.committed
        files = GitFiles(self.top, self._repositories, self.marker.decode(), unchanged, whole=whole)
        return (entry for entry in files.entries(trees) if _fits(entry.path))

    def _whole_copy(self, left_out: list[str]) -> Iterator[Entry]:
        """git's folders come last, when all the stand-ins are known."""
        rebuildable, bounds = Rebuildable(self.top), Bounds(self.top)
        needed = rebuildable.folder_of(self.project.start, is_folder=True)  # the paste may start in `build`
        waiting, trees = [""], []
        while waiting:
            for name in names_in(f"{self.top}/{(folder := waiting.pop())}"):
                path = joined(folder, name)
                if name == ".git":
                    trees.append(folder)
                elif not (entry := self._entry(path)) or path in bounds.own:
                    continue
                elif not stat.S_ISDIR(entry.mode):
                    if not rebuildable.is_compiled(path):
                        yield entry
                elif rebuildable.folder_of(path, is_folder=True) not in (None, needed):
                    left_out.append(path)
                else:
                    yield entry
                    if bounds.may_enter(path):
                        waiting.append(path)
        yield from self._git_files(trees, whole=True)

    def _patch(self, listing: Listing) -> Iterator[Entry]:
        """Each folder on the way to an entry is in it too, with its mode."""
        stand_ins = filter(None, map(self._entry, list(self._secrets.stand_ins)))
        hidden = map(Entry.hiding, filter(_fits, listing.hidden))
        sent = {""}
        for entry in chain(stand_ins, hidden, self._git_files(listing.trees, whole=False)):
            folder, missing = entry.path, []
            while (folder := os.path.dirname(folder)) not in sent:
                missing.append(folder)
            yield from filter(None, map(self._entry, reversed(missing)))
            if entry.path not in sent:
                yield entry
            sent.update(missing, [entry.path])

    def _entry(self, path: str) -> Entry | None:
        status = status_of(real := f"{self.top}/{path}")
        if status and stat.S_IFMT(status.st_mode) in _KINDS_SENT and _fits(path):
            entry = Entry.of(path, real, status)
            stand_in = self._secrets.stand_ins.get(path) if stat.S_ISREG(entry.mode) else None
            return entry if stand_in is None else entry.holding(stand_in)
        return None

    def _packed(self, entry: Entry, archive: Archive) -> Iterator[bytes]:
        """Nothing for what has gone, or cannot be read."""
        if entry.real and not _is_gits(entry.path):
            status = status_of(entry.real)
            if status is None or stat.S_IFMT(status.st_mode) != stat.S_IFMT(entry.mode):
                return
            self._baseline.note(entry.path, status)
        if entry.content is not None or entry.real is None or stat.S_ISDIR(entry.mode):
            yield from archive.add(entry, [entry.content or b""])
        elif stat.S_ISLNK(entry.mode):
            with suppress(OSError):
                yield from archive.add(entry, target=os.readlink(entry.real))
        elif file := open_regular(entry.real):
            with file:
                try:
                    yield from self._packed_file(entry, file, archive)
                except OSError as error:
                    raise ShellGuardError(f"cannot read {quoted(entry.path)}: {error.strerror}") from None

    def _packed_file(self, entry: Entry, file: BufferedReader, archive: Archive) -> Iterator[bytes]:
        status = os.fstat(file.fileno())
        start = file.read(min(status.st_size, MAX_BYTES))
        if not _is_gits(entry.path) and (stand_in := self._secrets.examine(entry.path, status, start)):
            return archive.add(entry.holding(stand_in), [stand_in])
        if len(start) < MAX_BYTES:
            return archive.add(entry.holding(start), [start])
        rest = iter(partial(file.read, PIECE_BYTES), b"")
        return archive.add(entry._replace(size=status.st_size), chain([start], rest))


class _Tally:
    def __init__(self) -> None:
        self.files = self.size = self.history_size = self._entries = 0
        self._sizes: Counter[str] = Counter()  # by the name at the project's top
        self._counts: Counter[str] = Counter()

    def add(self, entry: Entry) -> None:
        """Past the limit on bytes, the count goes on, so that the largest parts can be named."""
        part = entry.path.partition("/")[0]
        self._sizes[part] += entry.size
        self._counts[part] += 1
        self._entries += 1
        self.files += not stat.S_ISDIR(entry.mode)
        self.size += entry.size
        self.history_size += entry.size if _is_gits(entry.path) else 0
        if self._entries > protocol.MAX_PROJECT_FILES:
            self.check()

    def check(self) -> None:
        if self.size > protocol.MAX_PROJECT_BYTES:
            _refuse(f"{protocol.MAX_PROJECT_BYTES // protocol.MIB} MiB", self._sizes, size)
        if self._entries > protocol.MAX_PROJECT_FILES:
            _refuse(count(protocol.MAX_PROJECT_FILES, "file"), self._counts, partial(count, noun="file"))


def _within_limits(patch: Iterator[Entry]) -> list[Entry]:
    """A patch can be large too: a linked worktree's has the whole history."""
    tally, entries = _Tally(), []
    for entry in patch:
        tally.add(entry)
        entries.append(entry)
    tally.check()
    return entries


def _refuse(limit: str, parts: Counter[str], in_words: Callable[[int], str]) -> None:
    largest = [(name, amount) for name, amount in parts.most_common(3) if amount * 20 >= parts.total()]
    named = listed(
        [f"{quoted(name)} ({in_words(amount)})" for name, amount in largest or parts.most_common(1)]
    )
    raise ShellGuardError(f"a copy of the project would be over the limit of {limit}. The most is in {named}")


def _fits(path: str) -> bool:
    return protocol.stays_inside(path, protocol.MAX_PROJECT_PATH_BYTES)


def _is_gits(path: str) -> bool:
    return "/.git/" in f"/{path}/"


def _rank(folder: str) -> tuple[int, int, str]:
    name = os.path.basename(folder)
    return [*_LARGEST_FIRST, name].index(name), folder.count("/"), folder


def _umask() -> int:
    """Setting it is the only portable way to read it. A file that a thread makes meanwhile is private."""
    umask = os.umask(0o077)
    os.umask(umask)
    return umask
