"""Walking a folder as git would, without running git: a repository's config can make git run anything."""

import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from shellguard.files import decode_saved, xdg_folder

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
        lines = decode_saved(file.read_bytes(), errors="replace").splitlines()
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
