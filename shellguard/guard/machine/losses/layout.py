"""Where the files that are here now will be, once the earlier steps of a paste have run."""

import os
from collections.abc import Callable, Iterator

from shellguard.analysis.effects.vocabulary import Site
from shellguard.lazy import NamedTuple
from shellguard.locations import is_within


class Saving(NamedTuple):
    """A step that keeps a copy of something."""

    site: Site
    may_fail: bool = False  # so it counts only for a step that waits for its success, as after `&&`
    is_certain: bool = False  # no condition stands before it


class Holding:
    """What is now at `real` will be at `at`, less the real paths in `gone`."""

    def __init__(self, at: str, real: str, made_by: tuple[Saving, ...] = ()) -> None:
        self.at = at
        self.real = real
        self.made_by = made_by
        self.gone: set[str] = set()
        self.filters: tuple[Callable[[str], bool], ...] = ()  # each says whether a real path was left out

    def has(self, real: str) -> bool:
        if not is_within(real, self.real) or any(leaves_out(real) for leaves_out in self.filters):
            return False
        while self.gone and real:
            if real in self.gone:
                return False
            real = real.rpartition("/")[0]
        return True

    def part(self, path: str) -> tuple[str, str] | None:
        """How much of it is at or below `path`: where that will be, and where it is now."""
        if is_within(self.at, path):
            return self.at, self.real
        return (path, rebased(path, self.at, self.real)) if is_within(path, self.at) else None


class Layout:
    def __init__(self) -> None:
        self._holdings = [Holding("/", "/")]
        self.folders: set[str] = set()  # that the paste has made
        self.written: set[str] = set()  # the files that it has made or replaced

    def sources(self, path: str) -> list[str]:
        """Where all that may be at or below `path` by then is now."""
        return [part[1] for holding in self._holdings if (part := holding.part(path))]

    def real(self, path: str) -> str | None:
        """Where the file or folder that will be at `path` is now."""
        for holding in reversed(self._holdings):
            if is_within(path, holding.at):
                real = rebased(path, holding.at, holding.real)
                if holding.has(real) and os.path.lexists(real):
                    return real
        return None

    def is_folder(self, path: str) -> bool:
        return path in self.folders or os.path.isdir(self.real(path) or "")

    def entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        """The name of each, and whether it is a folder and no link. Some may have been removed by then."""
        for holding in self._holdings:
            if is_within(folder, holding.at):
                try:
                    with os.scandir(rebased(folder, holding.at, holding.real)) as entries:
                        yield from ((each.name, each.is_dir(follow_symlinks=False)) for each in entries)
                except (FileNotFoundError, NotADirectoryError):
                    continue
            elif is_within(holding.at, folder):
                name, _, rest = holding.at[len(folder) :].lstrip("/").partition("/")
                yield name, bool(rest) or os.path.isdir(holding.real)

    def make_folder(self, path: str) -> None:
        while path not in self.folders:
            self.folders.add(path)
            path = os.path.dirname(path)

    def remove(self, path: str) -> None:
        for holding in self._holdings:
            if part := holding.part(path):
                holding.gone.add(part[1])
        if path in self.folders:
            self.folders = {each for each in self.folders if not is_within(each, path)}

    def copy(
        self, source: str, target: str, step: Saving, leaves_out: Callable[[str], bool] | None = None
    ) -> None:
        for holding in list(self._holdings):
            if part := holding.part(source):
                copy = Holding(rebased(part[0], source, target), part[1], (*holding.made_by, step))
                copy.gone = {
                    each for each in holding.gone if is_within(each, copy.real) or is_within(copy.real, each)
                }
                copy.filters = (*holding.filters, leaves_out) if leaves_out else holding.filters
                self._holdings.append(copy)

    def copies_of(self, real: str) -> list[tuple[Saving, ...]]:
        """For each place that will still have this file, the steps that put it there."""
        return [holding.made_by for holding in self._holdings if holding.has(real)]


def rebased(path: str, old: str, new: str) -> str:
    rest = path[len(old) :].lstrip("/")
    return os.path.join(new, rest) if rest else new
