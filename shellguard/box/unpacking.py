"""Files on their way back from a box. The runner is not trusted to have kept to any rule."""

import itertools
import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.locations import is_within
from shellguard.supervisor.protocol import MAX_FILE_BYTES, MAX_FILES, MIB, Returned, stays_inside
from shellguard.wording import count

DEFAULT_FOLDER = "shellguard-results"
_MOST_REFUSALS = 10
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def wanted(paths: Sequence[str]) -> tuple[str, ...]:
    """What the user named, as paths from the box's home."""
    return tuple(dict.fromkeys(map(_from_home, paths)))


def _from_home(path: str) -> str:
    # The user's own shell has turned an unquoted `~` into their home.
    relative = path.removeprefix("~/").removeprefix(f"{Path.home()}/")
    if ".." in relative.split("/") or not stays_inside(plain := posixpath.normpath(relative)):
        raise ShellGuardError(
            f"cannot get {path!r}: name a file or folder inside the box's home, where the paste starts, "
            "without `..`"
        )
    return plain


class Unpacker:
    """Writes plain files into a folder of its own making, so nothing is overwritten and no link is met."""

    def __init__(self, wanted: Sequence[str], folder: Path | None = None) -> None:
        if folder and os.path.lexists(folder):
            raise ShellGuardError(f"{folder} exists already; results only go into a new folder")
        self.folder = folder  # unless one is named, None until the first file arrives
        self._wanted = wanted
        self._made = False
        self._written: set[str] = set()
        self._current: str | None = None
        self._room = MAX_FILE_BYTES
        self._refused: dict[str, str] = {}

    def add(self, piece: Returned) -> None:
        continues, self._current = piece.path == self._current, piece.path
        if continues and (piece.path in self._refused or piece.path not in self._written):
            return
        if not (reason := self._objection(piece, continues)):
            target = self._results() / piece.path
            try:
                self._write(target, piece, continues)
                return
            except OSError as error:
                reason = error.strerror or str(error)
        if continues:  # half a file must not pass for one
            self._written.remove(piece.path)
            (self._results() / piece.path).unlink()
        if len(self._refused) <= MAX_FILES:
            self._refused[piece.path] = reason

    def finish(self) -> list[str]:
        """What to tell the user. The paths in it come from the runner."""
        refusals = [f"refused {path[:200]}: {reason}" for path, reason in self._refused.items()]
        if len(refusals) > _MOST_REFUSALS:
            refusals[_MOST_REFUSALS:] = [f"refused {len(refusals) - _MOST_REFUSALS} more"]
        absent = [
            f"nothing came back for {top}"
            for top in self._wanted
            if not any(is_within(path, top) for path in self._written)
        ]
        files = count(len(self._written), "file")
        arrived = f"brought {files} into {self.folder}; trust nothing there more than you trust the paste"
        return [*refusals, *absent, *[arrived] * bool(self._written)]

    def _objection(self, piece: Returned, continues: bool) -> str | None:
        if not stays_inside(piece.path):
            return "it would leave the folder"
        if not any(is_within(piece.path, top) for top in self._wanted):
            return "it was not asked for"
        # A prompt that shows the git branch would run what such a folder's config says, on a mere `cd`.
        names = piece.path.lower().split("/")
        if ".git" in names:
            return "git would obey what is in a .git folder"
        if names[-1] == "head":
            return "git would take its folder for a repository, and obey what is in it"
        if len(piece.data) > self._room:
            return f"it would pass the limit of {MAX_FILE_BYTES // MIB} MiB in all"
        if not continues and len(self._written) == MAX_FILES:
            return f"it would pass the limit of {MAX_FILES} files"
        return None

    def _write(self, target: Path, piece: Returned, continues: bool) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_APPEND if continues else _CREATE
        with open(os.open(target, flags, 0o777 if piece.executable else 0o666), "wb") as file:
            file.write(piece.data)
        self._room -= len(piece.data)
        self._written.add(piece.path)

    def _results(self) -> Path:
        if not self._made:
            self.folder, self._made = _new_folder(self.folder), True
        assert self.folder
        return self.folder


def _new_folder(named: Path | None) -> Path:
    numbered = (Path(f"{DEFAULT_FOLDER}-{number}") for number in itertools.count(2))
    folder = named or next(
        each for each in itertools.chain([Path(DEFAULT_FOLDER)], numbered) if not os.path.lexists(each)
    )
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise ShellGuardError(f"cannot make {folder} for the results: {error.strerror}") from None
    return folder
