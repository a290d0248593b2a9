"""Walking a folder as git would, without running git: a repository's config can make git run anything."""

import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from shellguard.files import MAX_BYTES, decode_saved, xdg_folder

Kind = Literal["file", "ignored", "other"]  # the last for links and special files


class _Ignore(NamedTuple):
    folder: Path  # that the patterns start from
    patterns: GitIgnoreSpec


def walk(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[Path, Kind]]:
    """What is below `folder`, in order, as paths from it. It enters no link and no ignored folder."""
    top = folder.resolve()

    def below(here: Path, ignores: list[_Ignore]) -> Iterator[tuple[Path, Kind]]:
        try:
            ignores = [*ignores, *_ignores_in(here / ".gitignore", here)]
            children = [(child, child.lstat().st_mode) for child in sorted(here.iterdir())]
        except OSError as error:
            on_error(error)
            return
        for child, mode in children:
            if child.name == ".git" or _is_ignored(child, stat.S_ISDIR(mode), ignores):
                yield child.relative_to(top), "ignored"
            elif stat.S_ISDIR(mode):
                yield from below(child, ignores)
            else:
                yield child.relative_to(top), "file" if stat.S_ISREG(mode) else "other"

    try:
        yield from below(top, list(_ignores_above(top)))
    except OSError as error:
        on_error(error)


class Ignores:
    """What one working tree ignores, for paths from its top. They need not exist."""

    def __init__(self, top: str, excludes: Sequence[str]) -> None:
        """`excludes` are the files of patterns that apply besides each `.gitignore`, the weakest first."""
        self._top = Path(top)
        self._excludes = [each for file in excludes for each in _readable_ignores(Path(file), self._top)]
        self._by_folder: dict[Path, list[_Ignore]] = {}

    def covers(self, path: str, *, is_folder: bool) -> bool:
        here, ignores = self._top, self._excludes
        names = path.split("/")
        for depth, name in enumerate(names, 1):
            if here not in self._by_folder:
                self._by_folder[here] = [*ignores, *_readable_ignores(here / ".gitignore", here)]
            here, ignores = here / name, self._by_folder[here]
            if _is_ignored(here, is_folder or depth < len(names), ignores):
                return True
        return False


def _readable_ignores(file: Path, folder: Path) -> Iterator[_Ignore]:
    with suppress(OSError):
        yield from _ignores_in(file, folder)


def _ignores_above(folder: Path) -> Iterator[_Ignore]:
    """The weakest first, as git ranks them."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    yield from _ignores_in(xdg_folder("CONFIG", "git") / "ignore", top)
    yield from _ignores_in(top / ".git/info/exclude", top)
    for parent in reversed(folder.parents):
        if parent.is_relative_to(top):
            yield from _ignores_in(parent / ".gitignore", parent)


def _ignores_in(file: Path, folder: Path) -> Iterator[_Ignore]:
    if file.is_file():
        with file.open("rb") as opened:
            lines = decode_saved(opened.read(MAX_BYTES), errors="replace").splitlines()
        yield _Ignore(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))


def _is_pattern(line: str) -> bool:
    """git passes over a line that it cannot read, where pathspec would give up the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, is_folder: bool, ignores: list[_Ignore]) -> bool:
    for folder, patterns in reversed(ignores):
        answer = patterns.check_file(f"{path.relative_to(folder)}{'/' * is_folder}").include
        if answer is not None:
            return answer
    return False
