"""The names in a project. A box's start waits for this walk, so it asks for nothing but names."""

import os
from collections import deque
from collections.abc import Iterator

from shellguard.box.project.disk import Mounts, joined, path_from
from shellguard.box.project.folder import own_folders
from shellguard.guard.generated import OUTPUT_MARKERS, is_generated_folder

_PACKAGE_FOLDERS = ("node_modules", "__pycache__", "site-packages", "bower_components")
_ALL_LEVELS = 1 << 16


class Bounds:
    """Where a walk of a project stops. Paths are from its top."""

    def __init__(self, top: str) -> None:
        self._mounts = Mounts(top)
        self.own = {path for own in own_folders() if (path := path_from(top, own))}

    def may_enter(self, folder: str) -> bool:
        return folder not in self.own and folder not in self._mounts


class Listing:
    """Paths are from the project's top.

    Folders of packages are not entered. Other generated folders are, for two levels, because tools copy
    secrets there, as to .next/standalone/.env and .terraform/terraform.tfstate.
    """

    def __init__(self, top: str) -> None:
        self._top = top
        self._bounds = Bounds(top)
        self.files: dict[str, list[str]] = {}  # the names of all but folders, by folder, the shallowest first
        self.folders: dict[str, list[str]] = {}
        self.trees: list[str] = []  # the folders that have a .git
        self.hidden = [path for path in self._bounds.own if os.path.lexists(f"{top}/{path}")]
        self._kinds: dict[str, dict[str, str]] = {}
        self._walk()

    def kind_of(self, path: str) -> str | None:
        """What it was: "folder", "file" for anything else, or "absent". None where the walk did not go."""
        folder, _, name = path.rpartition("/")
        if folder not in self.files:
            return "absent" if folder and self.kind_of(folder) in ("absent", "file") else None
        if folder not in self._kinds:
            files, folders = self.files[folder], self.folders[folder]
            self._kinds[folder] = dict.fromkeys(files, "file") | dict.fromkeys(folders, "folder")
        return self._kinds[folder].get(name, "absent")

    def files_below(self, folder: str) -> Iterator[str]:
        waiting = [folder]
        while waiting:
            folder = waiting.pop()
            yield from (joined(folder, name) for name in self.files.get(folder, ()))
            waiting += (joined(folder, name) for name in self.folders.get(folder, ()))

    def every_file(self) -> Iterator[str]:
        """Those in generated folders too."""
        waiting = [""]
        while waiting:
            files, folders = self._read(folder := waiting.pop()) or ([], [])
            yield from (joined(folder, name) for name in files)
            waiting += filter(
                self._bounds.may_enter, (joined(folder, name) for name in folders if name != ".git")
            )

    def _walk(self) -> None:
        waiting = deque([("", _ALL_LEVELS)])
        while waiting:
            folder, levels = waiting.popleft()
            if (names := self._read(folder)) is None:
                if folder and os.path.isdir(f"{self._top}/{folder}"):  # its files may still open by name
                    self.hidden.append(folder)
                continue
            files, folders = self.files[folder], self.folders[folder] = names
            if ".git" in folders or ".git" in files:
                self.trees.append(folder)
            elif folder and folders and not OUTPUT_MARKERS.isdisjoint(files):
                levels = min(levels, 2)
            for name in folders if levels > 1 else ():
                path = joined(folder, name)
                if name != ".git" and name not in _PACKAGE_FOLDERS and self._bounds.may_enter(path):
                    waiting.append((path, min(levels - 1, 2) if is_generated_folder(name) else levels - 1))

    def _read(self, folder: str) -> tuple[list[str], list[str]] | None:
        files: list[str] = []
        folders: list[str] = []
        try:
            with os.scandir(f"{self._top}/{folder}") as entries:
                for entry in entries:
                    (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
        except OSError:
            return None
        return files, folders
