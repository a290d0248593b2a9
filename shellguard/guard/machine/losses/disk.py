"""Small questions about paths. None follows a last link, or blocks on a FIFO."""

import os
import stat
from collections.abc import Iterator
from io import BufferedReader


def name_in(folder: str, path: str) -> str:
    return path[len(folder) :].lstrip("/")


def mode(path: str) -> int:
    """0 if nothing is there. Unlike `lexists`, it does not take a folder that may not be read for empty."""
    try:
        return os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def is_folder(path: str) -> bool:
    return stat.S_ISDIR(mode(path))


def size_of(path: str) -> int:
    """Links and special files have none."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def has_content(path: str) -> bool:
    return size_of(path) > 0


def paths_in(folder: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        yield from (entry.path for entry in entries)


def opened(path: str) -> BufferedReader:
    """For a path that was a regular file a moment ago."""
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb")


def as_git_spells(top: str, path: str) -> str:
    """APFS finds a file under any case and either Unicode form of its name, and git knows only one."""
    if not (os.path.lexists(f"{top}/.GIT") and os.path.lexists(path)):
        return path
    from unicodedata import normalize

    spelled = top
    for part in filter(None, normalize("NFC", name_in(top, path)).split("/")):
        names = [normalize("NFC", each) for each in os.listdir(spelled)]
        alike = (each for each in names if each.casefold() == part.casefold())
        spelled = os.path.join(spelled, part if part in names else next(alike, part))
    return spelled
