"""Finds the files under some paths whose content git does not have. It follows no link."""

import os
import stat
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice

from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import Git, working_tree
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.areas import Areas
from shellguard.guard.machine.losses.disk import has_content, is_folder, mode, name_in, paths_in, size_of
from shellguard.guard.machine.losses.evidence import Item, Standing
from shellguard.guard.machine.losses.index import Index, is_object
from shellguard.guard.machine.processes import Processes
from shellguard.locations import is_within

_MOST_PATHSPECS = 20
_SMALL_INDEX = 500_000  # bytes, or about 5,000 files
# Build output is searched only this far for a key or a database that has strayed into it.
_OUTPUT_DEPTH = 2
_OUTPUT_ENTRIES = 1000
_STANDINGS: dict[str, Standing] = {"??": "untracked", "!!": "ignored"}


class _Answers:
    """What git says about part of a working tree. The status, which takes longest, may not be needed."""

    def __init__(self, git: Git, names: Sequence[str]) -> None:
        self.git = git
        self.names = names
        self._pathspecs = [f":(literal){name}" for name in names if name]
        self.index = Index(git, self._pathspecs)

    @cached_property
    def status(self) -> dict[str, str]:
        return self.git.status(["--untracked-files=normal", "--ignored=matching"], self._pathspecs)


class Survey:
    """Raises `TimeoutError` at the deadline, and `NoAnswer` if git fails."""

    def __init__(self, place: Place, processes: Processes, deadline: Deadline) -> None:
        self._place = place
        self._processes = processes
        self._deadline = deadline
        self._gits: dict[str, Git] = {}
        self._answers: dict[str, _Answers] = {}
        self._trees: dict[str, str | None] = {}

    @cached_property
    def here(self) -> str:
        return os.path.realpath(self._place.folder or "/")

    @cached_property
    def areas(self) -> Areas:
        return Areas(self._place, self.tree(self.here) or self.here)

    def tree(self, folder: str) -> str | None:
        if folder not in self._trees:
            self._trees[folder] = working_tree(folder)
        return self._trees[folder]

    def git(self, top: str) -> Git:
        return self._gits.setdefault(top, Git(top, self._deadline, self._place, self._processes))

    def index(self, top: str, names: Collection[str]) -> Index:
        return self._ask(top, names).index

    def status(self, top: str, names: Collection[str]) -> dict[str, str]:
        return self._ask(top, names).status

    def under(self, roots: Collection[str]) -> Iterator[Item]:
        """The roots are real paths, apart from their last names."""
        by_tree: dict[str, list[str]] = {}
        for root in roots:
            self._deadline.check()
            folder, name = os.path.split(root)
            is_a_folder = is_folder(root)
            if not (is_a_folder or has_content(root)) or (not is_a_folder and worth.is_rebuilt(name)):
                continue
            area = self.areas.of(root)
            if area == "throwaway":
                continue
            top = self.tree(root if is_a_folder else folder)
            if any(map(worth.is_generated_folder, self._telling_names(root, top))):
                continue
            if area == "installed" or "/.git/" in root.lower():
                yield Item(root, "outside", is_doubtful=True)
            elif name.lower() == ".git":
                yield from self._history(folder)
            elif top:
                by_tree.setdefault(top, []).append(root)
            else:
                yield from self._not_in_git(root, "outside", None, {})
        for top, paths in by_tree.items():
            yield from self.in_tree(top, paths)
            if top in paths:
                yield from self._history(top)

    def in_tree(self, top: str, roots: Collection[str]) -> Iterator[Item]:
        names = {name_in(top, root) for root in roots}
        answers = self._ask(top, names)
        for name in [*filter(None, names)]:
            self._deadline.check()
            path = os.path.join(top, name)
            is_output = self._is_in_output(path, top, "untracked") and not answers.index.has(name)
            if is_output and not any(self._strays(path, "untracked", top)):
                names.remove(name)  # with no need for `git status`
        if names:
            yield from self._by_status(top, names, answers)

    def _by_status(self, top: str, names: set[str], answers: _Answers) -> Iterator[Item]:
        status = answers.status
        for name, letters in status.items():
            self._deadline.check()
            path = os.path.join(top, name)
            if not _is_among(name, names):
                continue
            if letters not in _STANDINGS:
                if has_content(path):
                    yield self.item(path, "changed", top)._replace(letters=letters)
            elif not _is_among(os.path.dirname(name), status):
                yield from self._not_in_git(path, _STANDINGS[letters], top, status)
        above_listed = {parent for name in status for parent in _parents(name)}
        for name in filter(None, names - status.keys()):
            self._deadline.check()
            # git lists some folders as a whole, and passes over those that it may not read.
            whole = next(filter(status.get, _parents(name)), None)
            if whole or not (name in above_listed or answers.index.has(name)):
                standing = _STANDINGS.get(status.get(whole or "", ""), "untracked")
                yield from self._not_in_git(os.path.join(top, name), standing, top, status)
        for name, content in answers.index.overlooked():
            self._deadline.check()
            path = os.path.join(top, name)
            if _is_among(name, names) and has_content(path) and not is_object(path, content):
                yield self.item(path, "changed", top)
        for name in answers.index.submodules():
            if _is_among(name, names):
                yield from self._submodule(os.path.join(top, name), goes_whole="" in names)

    def _submodule(self, top: str, *, goes_whole: bool) -> Iterator[Item]:
        """As a rule its history is in the `.git` of the repository above."""
        if os.path.lexists(f"{top}/.git"):
            yield from self.in_tree(top, [top])
            if goes_whole or os.path.isdir(f"{top}/.git"):
                yield Item(f"{top}/.git", "history", top=top)
        elif is_folder(top):
            yield from self._not_in_git(top, "outside", None, {})

    def _history(self, top: str) -> Iterator[Item]:
        """That of a linked worktree is somewhere else."""
        if is_folder(f"{top}/.git"):
            yield Item(f"{top}/.git", "history", top=top)

    def _ask(self, top: str, names: Collection[str]) -> _Answers:
        earlier = self._answers.get(top)
        if earlier and all(_is_among(name, earlier.names) for name in names):
            return earlier
        if "" in names or (earlier and size_of(f"{top}/.git/index") < _SMALL_INDEX):  # more may follow
            names = [""]
        elif len(names) > _MOST_PATHSPECS:
            names = [os.path.commonpath([*names])]
        self._answers[top] = _Answers(self.git(top), [*names])
        return self._answers[top]

    def _not_in_git(
        self, root: str, standing: Standing, top: str | None, status: dict[str, str]
    ) -> Iterator[Item]:
        if any(map(worth.is_generated_folder, self._telling_names(root, top))):
            return
        if standing == "ignored" and top and is_within(self.areas.home, top):
            standing = "outside"  # a repository of dot files ignores everything else
        is_a_tools = standing == "outside" and self.areas.of(root) == "tools"
        if is_a_tools or self._is_in_output(root, top, standing):
            yield from self._strays(root, standing, top, is_a_tools=is_a_tools)
        else:
            yield from self._walk(root, standing, top, status)

    def _walk(self, root: str, standing: Standing, top: str | None, status: dict[str, str]) -> Iterator[Item]:
        folders = self._telling_names(root if is_folder(root) else os.path.dirname(root), top)
        is_data = any(map(worth.is_data_folder, folders[-2:]))
        waiting = [iter([root])]
        while waiting:
            self._deadline.check()
            if (path := next(waiting[-1], None)) is None:
                waiting.pop()
                continue
            name, is_below = os.path.basename(path), path != root
            if is_below and top and status.get(name_in(top, path)) == "!!":
                yield from self._not_in_git(path, "ignored", top, {})
            elif not is_folder(path):
                is_meant = standing != "ignored" or (is_data and (is_below or not worth.is_code(name)))
                is_meant = is_meant or worth.is_kept_out_of_git(name, by_its_own_name=not is_below)
                yield from self._file(path, standing, top, is_doubtful=not is_meant)
            elif worth.is_generated_folder(name):
                continue
            elif os.path.lexists(f"{path}/.git") or (is_below and not top and self.areas.of(path) != "own"):
                yield from self.under([path])
            elif worth.is_marked_as_output(path) or (
                is_below and worth.is_output_folder(path, is_ignored=standing == "ignored")
            ):
                yield from self._strays(path, standing, top)
            elif not os.access(path, os.R_OK | os.X_OK):  # as a container leaves its database
                yield Item(path, standing, is_precious=is_data, is_doubtful=not is_data, top=top)
            else:
                waiting.append(paths_in(path))

    def _file(self, path: str, standing: Standing, top: str | None, *, is_doubtful: bool) -> Iterator[Item]:
        name = os.path.basename(path)
        is_a_backup = name.endswith(".bak")  # of a file that is still there, as a rule
        if (worth.is_rebuilt(name) and not is_a_backup) or not has_content(path):
            return
        if not (mode(path) & stat.S_IXUSR and worth.is_compiled(path)):
            yield self.item(path, standing, top)._replace(is_doubtful=is_doubtful or is_a_backup)

    def item(self, path: str, standing: Standing, top: str | None) -> Item:
        is_precious = worth.is_precious(os.path.basename(path)) or self.areas.holds_settings(path)
        return Item(path, standing, is_precious, top=top)

    def _strays(
        self, root: str, standing: Standing, top: str | None, *, is_a_tools: bool = False
    ) -> Iterator[Item]:
        """The keys, databases and clones near the top of some build output, or of a tool's own folder."""
        if is_a_tools or (standing == "outside" and not is_within(root, self.here)):
            yield Item(root, standing, is_doubtful=True)  # away from a project, a name is only a guess
        counts = worth.is_precious if is_a_tools else worth.is_secret_or_database
        paths = [root]
        for depth in range(_OUTPUT_DEPTH + 1):
            inside: list[str] = []
            for path in paths:
                self._deadline.check()
                name = os.path.basename(path)
                if counts(name) and not worth.is_rebuilt(name) and has_content(path):
                    yield Item(path, standing, is_precious=True, top=top)
                elif depth == _OUTPUT_DEPTH or worth.is_generated_folder(name) or not is_folder(path):
                    continue
                elif os.path.lexists(f"{path}/.git"):
                    yield from self.under([path])
                else:
                    inside += islice(paths_in(path), _OUTPUT_ENTRIES - len(inside))
            paths = inside

    def _is_in_output(self, path: str, top: str | None, standing: Standing) -> bool:
        """A folder with tracked files is one of sources, whatever its name."""
        folder = path if is_folder(path) else os.path.dirname(path)
        for _ in self._telling_names(folder, top):
            if worth.is_output_folder(folder, is_ignored=standing == "ignored"):
                name = name_in(top, folder) if top and standing == "untracked" else ""
                tracked = self.index(top, [name]).below(name) if top and name else ()
                if all(os.path.basename(each).lower().startswith((".", "readme")) for each in tracked):
                    return True
            folder = os.path.dirname(folder)
        return not top and worth.is_marked_as_output(os.path.dirname(path))

    def _telling_names(self, path: str, top: str | None) -> list[str]:
        """Those of its folders that say something about it. A project may itself be in `~/build`."""
        start = top or os.path.commonpath([path, self.here])
        if not top and start == self.here and os.path.basename(start) not in ("tmp", "temp"):
            start = os.path.dirname(start)
        if not top and is_within(path, self.areas.home):
            start = max(start, self.areas.home, key=len)
        return [name for name in name_in(start, path).split("/") if name]


def _parents(name: str) -> Iterator[str]:
    while name:
        name = name.rpartition("/")[0]
        yield name


def _is_among(name: str, folders: Collection[str]) -> bool:
    return name in folders or any(each in folders for each in _parents(name))
