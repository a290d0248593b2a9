"""What a build or an install makes again. A copy goes without it, and an apply leaves it out."""

import os

from shellguard.box.project.disk import joined, read_text
from shellguard.box.project.folder import ProjectFolder
from shellguard.box.project.repository import Repositories
from shellguard.guard.generated import GENERATED_FOLDERS, is_generated_folder
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.gitignore import Ignores

_USUAL_OUTPUT = "build _build dist out obj coverage vendor deps Pods _site env".split()
# Named like output, but people keep things there, and a trial should show their loss.
_SCRATCH_FOLDERS = ("tmp", "temp", ".tmp", "output")
_COMPILED = tuple(".o .obj .a .so .lo .la .dylib .class .pyc .pyo .beam .elc .hi .gch .pch .rlib".split())


def rebuildable_names(folder: ProjectFolder) -> tuple[str, ...]:
    """For a box, which goes by names alone. Its start waits for this, so patterns are read only roughly."""
    files = {f"{folder.top}/.gitignore", f"{folder.top}/{joined(folder.start, '.gitignore')}"}
    ignored = {line.strip("/* \r") for file in files for line in read_text(file).split("\n")}
    return (*GENERATED_FOLDERS, "venv", "target", *(name for name in _USUAL_OUTPUT if name in ignored))


class Rebuildable:
    """Paths are from the project's top. Nothing that git tracks is rebuildable."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._repositories = Repositories(top)
        self._ignores: dict[str, Ignores] = {}
        self._answers: dict[str, bool] = {}

    def folder_of(self, path: str, *, is_folder: bool = False) -> str | None:
        """The topmost rebuildable folder that `path` is, or is in. It need not exist."""
        folder = ""
        for name in path.split("/")[: None if is_folder else -1]:
            if name in ("", ".git"):
                break
            folder = joined(folder, name)
            if folder not in self._answers:
                self._answers[folder] = self._is_filled(folder) and not self._repositories.tracks(folder)
            if self._answers[folder]:
                return folder
        return None

    def is_compiled(self, file: str) -> bool:
        """Such as an object file beside its source."""
        if not file.endswith(_COMPILED) or self._repositories.tracks(file):
            return False
        return self._is_ignored(file, is_folder=False)

    def _is_filled(self, folder: str) -> bool:
        """By a tool. A folder above counts too: one tracked file in node_modules does not bring the rest."""
        from shellguard.guard.machine.losses import worth  # with most of the analyser

        tree, _ = self._repositories.owner(folder.rpartition("/")[0])
        names = folder[len(tree) :].lstrip("/").split("/")
        real = f"{self._top}/{folder}"
        if any(map(is_generated_folder, names)) or worth.is_marked_as_output(real):
            return True
        if os.path.lexists(f"{real}/.git"):  # a checkout, as of a site's pages in dist, can hold work
            return False
        if names[-1] == "venv" and not os.path.lexists(real):  # a box has made it, with its marker
            return True
        is_output = names[-1].lower() not in _SCRATCH_FOLDERS and worth.is_output_folder(
            folder, is_ignored=True
        )
        return is_output and self._is_ignored(folder, is_folder=True)

    def _is_ignored(self, path: str, *, is_folder: bool) -> bool:
        from shellguard.gitignore import Ignores  # pathspec is slow to load

        tree, repository = self._repositories.owner(path.rpartition("/")[0])
        if tree not in self._ignores:
            excludes = [repository.users_excludes, f"{repository.common}/info/exclude"] if repository else []
            self._ignores[tree] = Ignores(os.path.join(self._top, tree), excludes)
        return self._ignores[tree].covers(path[len(tree) :].lstrip("/"), is_folder=is_folder)
