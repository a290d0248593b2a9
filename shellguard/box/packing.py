"""The user's files on their way to a box."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.box.secret_files import secret_by_name, secret_in_content
from shellguard.errors import ShellGuardError
from shellguard.gitignore import walk
from shellguard.supervisor.protocol import MAX_FILE_BYTES, MAX_FILES, MIB, File, stays_inside
from shellguard.wording import listed

_MOST_NAMED = 5
_MOSTLY_SETTINGS = (".npmrc",)  # many projects commit one, so only what it holds counts


class Upload(NamedTuple):
    files: tuple[File, ...]
    warnings: list[str]  # sentences, those about secrets among them
    secrets: list[str]  # the paths of the files that seem to hold one


def pack(paths: Sequence[Path]) -> Upload:
    """A path below the current folder keeps its place below the box's home. Any other goes there by name.

    What is named is sent. Inside a folder, what git would ignore stays here, and so do links.
    """
    packer = _Packer()
    try:
        for path in paths:
            packer.add_named(path)
    except OSError as error:
        _give_up(error)
    return packer.upload()


def _give_up(error: OSError) -> NoReturn:
    raise ShellGuardError(f"cannot send {error.filename}: {error.strerror}") from None


class _Packer:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}
        self._sources: dict[str, Path] = {}
        self._secrets: dict[str, str] = {}
        self._ignored: list[str] = []
        self._not_plain: list[str] = []
        self._room = MAX_FILE_BYTES

    def add_named(self, path: Path) -> None:
        whole = Path(os.path.abspath(path))
        place = whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else Path(whole.name)
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            self._add_folder(whole.resolve(), place)
        elif stat.S_ISREG(mode):
            self._add_file(whole.resolve(), place)
        else:
            raise ShellGuardError(f"cannot send {path}: it is neither a file nor a folder")

    def upload(self) -> Upload:
        secrets = [f"{name} ({what})" for name, what in self._secrets.items()]
        groups = {
            "among the files to send are secrets": secrets,
            "left out, as git would": self._ignored,
            "left out, as links or special files": self._not_plain,
        }
        warnings = [
            f"{heading}: {listed(names, most=_MOST_NAMED)}" for heading, names in groups.items() if names
        ]
        return Upload(tuple(self._files.values()), warnings, list(self._secrets))

    def _add_folder(self, folder: Path, place: Path) -> None:
        for inner, kind in walk(folder, _give_up):
            if kind == "file":
                self._add_file(folder / inner, place / inner)
            else:
                (self._ignored if kind == "ignored" else self._not_plain).append(str(place / inner))

    def _add_file(self, source: Path, place: Path) -> None:
        name = str(place)
        if (earlier := self._sources.setdefault(name, source)) != source:
            raise ShellGuardError(f"{earlier} and {source} would both be {name} in the box")
        if name in self._files:
            return
        if not stays_inside(name):
            raise ShellGuardError(f"cannot send {source}: its path is too long")
        with source.open("rb") as file:
            data = file.read(self._room + 1)
        self._room -= len(data)
        if self._room < 0 or len(self._files) == MAX_FILES:
            limit = f"{MAX_FILE_BYTES // MIB} MiB" if self._room < 0 else f"{MAX_FILES} files"
            raise ShellGuardError(f"more than {limit} would be sent, counting as far as {source}")
        self._files[name] = File(name, data, bool(source.stat().st_mode & stat.S_IXUSR))
        if what := _secret_of(source, place, data):
            self._secrets[name] = what


def _secret_of(source: Path, place: Path, data: bytes) -> str | None:
    """By its name, or that of the link to it, and then by what it holds."""
    home = Path.home().resolve()
    path = f"~/{source.relative_to(home)}" if source.is_relative_to(home) else str(source)
    if source.name not in _MOSTLY_SETTINGS:
        by_place = secret_in(path) or secret_in(f"./{place.name}")
        if by_name := by_place or secret_by_name(source.name) or secret_by_name(place.name):
            return by_name
    return secret_in_content(source.name, data)
