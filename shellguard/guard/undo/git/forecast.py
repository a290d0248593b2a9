"""Follows the git commands of a paste through one working tree, and notes all that they may change.

Any of them may fail or be skipped, so nothing that has been noted is ever taken back.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses.worth import is_generated_folder
from shellguard.guard.undo.git.repository import BRANCHES, HEAD, SUBMODULE_MODE, Repository, is_bare
from shellguard.guard.undo.git.scope import Scope
from shellguard.guard.undo.states import open_file
from shellguard.lazy import NamedTuple
from shellguard.locations import folders_above, is_within

UNTRACKED, IGNORED = "??", "!!"
_NAMING_OBJECTS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH")
_UNDER_WAY = (
    *_NAMING_OBJECTS,
    *"MERGE_MSG MERGE_MODE MERGE_RR SQUASH_MSG sequencer rebase-merge rebase-apply".split(),
)
_LONGEST_NOTE = 4096
_MAY_HOLD_IGNORE_RULES = r"(?:ignore[^/]*|/\.?git/(?:info(?:/exclude)?|config)|/\.gitconfig)$"


class Selection(NamedTuple):
    """Some of the files, as a command names them."""

    pathspecs: Sequence[str] = ()  # none stands for all
    folder: str | None = None


ALL = Selection()


class Target(NamedTuple):
    commit: str | None  # as it is now
    is_certain: bool  # it will be the same by then


class Forecast:
    def __init__(self, repository: Repository, touched: Collection[str] = ()) -> None:
        """`touched` are the paths that the paste's other commands may change."""
        self.repository = repository
        self._touched = touched
        self.scope = Scope(repository.top)
        self.loses = False  # until it does, there is nothing to undo
        self.names: set[str] = set()  # of files and folders in the working tree
        self.paths: set[str] = set()  # elsewhere
        self.words: list[str] = []
        self.has_new_stash = False
        self._at_head = {repository.branch or HEAD}  # the refs that a commit may move by then
        self._in_case: set[str] = set()
        self._accepted: set[tuple[str, ...]] = set()
        self._statuses: dict[tuple[object, ...], dict[str, str]] = {}

    # Questions

    def target(self, revision: str | None) -> Target:
        """None stands for a revision that only the run will tell."""
        if revision is None:
            return Target(None, is_certain=False)
        if revision in (HEAD, "@"):  # whatever has moved it has noted the files that differ
            return Target(self.repository.head, is_certain=True)
        revision = "@{-1}" if revision == "-" else revision
        commit = self.repository.git.commit(revision) or self._only_on_a_remote(revision)
        is_fixed = commit is not None and commit.startswith(revision)
        is_undisturbed = self.scope.trusts_remotes and not (self.scope.refs or self.scope.has_stashes)
        return Target(commit, is_certain=commit is not None and (is_fixed or is_undisturbed))

    def having(self, letters: str, selection: Selection = ALL) -> set[str]:
        """Untracked or ignored files. A folder of nothing else stands for all in it."""
        options = ("--untracked-files=normal", *["--ignored=matching"] * (letters == IGNORED))
        return {name for name, found in self._status(options, selection).items() if found == letters}

    def reclassified(self, selection: Selection = ALL) -> set[str]:
        """Files that git may see otherwise by then: as ignored or not, or as no longer tracked."""
        top = self.repository.top
        names: set[str] = set()
        for path in self._touched:
            if path in (f"{top}/.git", f"{top}/.git/index", top):
                names.update(self.tracked(selection), self.having(IGNORED, selection))
                names.update(self.having(UNTRACKED, selection))
            elif path.endswith("/.git") and is_within(path, top):  # git no longer spares that folder
                names.add(os.path.relpath(os.path.dirname(path), top))
        rules = (*self._touched, *(each for each in self.scope.names if each.endswith(".gitignore")))
        if any(re.search(_MAY_HOLD_IGNORE_RULES, each) for each in rules):
            names |= self.having(IGNORED, selection) | self.having(UNTRACKED, selection)
        return names

    def changed(self, selection: Selection = ALL) -> set[str]:
        """Tracked files that differ from HEAD or the index, or that git is told not to look at."""
        status = self._status(("--untracked-files=normal",), selection)
        names = {name for name, letters in status.items() if letters != UNTRACKED}
        overlooked = (name for name, entry in self.tracked(selection).items() if entry[0] in "hsS")
        present = {name for name in overlooked if os.path.lexists(f"{self.repository.top}/{name}")}
        return names | present | self.differing(self.repository.head, selection)

    def differing(self, commit: str | None, selection: Selection = ALL) -> set[str]:
        return self.repository.differing_from(commit, *self._checked(selection))

    def tracked(self, selection: Selection = ALL) -> dict[str, str]:
        index = self.repository.index
        if not selection.pathspecs:
            return index
        pathspecs, folder = self._checked(selection)
        names = self.repository.git.records("ls-files", "-z", "--full-name", "--", *pathspecs, folder=folder)
        return {name: index[name] for name in names if name in index}

    def submodules(self, selection: Selection = ALL) -> list[str]:
        """Those that are checked out."""
        names = (name for name, entry in self.tracked(selection).items() if entry[2:8] == SUBMODULE_MODE)
        tops = {name: f"{self.repository.top}/{name}" for name in names}
        real = {name: top for name, top in tops.items() if os.path.realpath(top) == top}  # a link may loop
        return [name for name, top in real.items() if os.path.lexists(f"{top}/.git")]

    def note_of(self, name: str) -> str:
        """One of git's own small files."""
        with suppress(OSError), open_file(f"{self.repository.own_folder}/{name}") as file:
            return os.fsdecode(file.read(_LONGEST_NOTE) or b"").strip()
        return ""

    # Notes

    def stage(self, names: Iterable[str]) -> None:
        self.scope.names.update(names)

    def rewrite(self, names: Iterable[str]) -> None:
        """In the index and the working tree. What an earlier command has staged or unstaged is among them."""
        self.stage(names)
        if self.scope.names:
            self.names |= self.scope.names.difference(self.submodules())

    def rewrite_from(self, target: Target, selection: Selection = ALL) -> None:
        if target.commit:
            self.rewrite(self.differing(target.commit, selection))
        if not target.is_certain:
            self.rewrite_others()

    def rewrite_others(self) -> None:
        """Any file may be, by a commit that is not here yet. git overwrites ignored files without a word."""
        if self.scope.rewrites_others:
            return
        self.scope.rewrites_others = self.scope.has_all_names = True
        top = self.repository.top
        ignored = (name for name in self.having(IGNORED) if not os.path.isdir(f"{top}/{name}"))
        untracked = (name for name in self.having(UNTRACKED) if not is_generated_folder(name))
        self._in_case.update(self.changed().difference(self.submodules()), ignored, untracked)
        # git has such a file only in another form, and we run no filter to turn it back.
        settings = self.repository.git.settings
        drivers = {key.split(".", 1)[1].rpartition(".")[0] for key in settings if key.startswith("filter.")}
        if filtered := [f":(attr:filter={each})" for each in drivers if re.fullmatch(r"[\w-]+", each)]:
            self._in_case.update(self.tracked(Selection(filtered)))

    def move(self, ref: str, reaching: str | None = None) -> None:
        """`reaching` is a commit that it will still lead to, unless it stays where it is."""
        is_first = ref not in self.scope.refs
        self.scope.refs[ref] = reaching if is_first else None
        self.scope.bystanders.discard(ref)

    def move_head(self, reaching: str | None = None) -> None:
        for ref in self._at_head:
            self.move(ref, reaching)

    def advance_head(self) -> None:
        """To a commit that descends from where it is."""
        for ref in self._at_head:
            self.scope.refs.setdefault(ref, self.repository.refs.get(ref))

    def replace(self, ref: str) -> None:
        """It is made, deleted or renamed, and a branch's settings with it."""
        self.move(ref)
        if ref.startswith(BRANCHES):
            self.scope.sections.add(f"branch.{ref.removeprefix(BRANCHES)}")

    def replace_any(self, prefix: str, *, but_for_head: bool = False) -> None:
        spared = self._at_head if but_for_head and HEAD not in self.scope.refs else ()
        for ref in self.repository.refs:
            if ref.startswith(prefix) and ref not in self.scope.refs and ref not in spared:
                self.replace(ref)
                self.scope.bystanders.add(ref)

    def switch(self, ref: str | None) -> None:
        """HEAD goes to this branch, or is detached. None if it may go to any."""
        self.move(HEAD)
        self._at_head |= {ref} if ref else {HEAD, *filter(_is_a_branch, self.repository.refs)}

    def end_operation(self, *, may_begin_one: bool = False) -> None:
        """A merge, a rebase or the like."""
        paths = (f"{self.repository.own_folder}/{name}" for name in _UNDER_WAY)
        if found := [path for path in paths if may_begin_one or os.path.lexists(path)]:
            self.paths.update(found)
            notes = (*_NAMING_OBJECTS, "rebase-merge/autostash", "rebase-apply/autostash")
            named = re.findall("[0-9a-f]{40,64}", " ".join(map(self.note_of, notes)))
            self.scope.objects.update(filter(self.repository.git.commit, named))

    # The outcome

    def finish(self) -> list[str]:
        """The paths. Those of `Scope.bystanders` are among them."""
        if is_bare(self.repository.top):
            return sorted(self.paths)
        certain, in_case = self._real(self.names), self._real(self._in_case)
        self.scope.bystanders |= in_case - certain
        return sorted(self.paths | certain | in_case)

    def _real(self, names: Iterable[str]) -> set[str]:
        return {path for name in names for path in self._in_the_way(name)}

    def _in_the_way(self, name: str) -> Iterator[str]:
        """The folders that would be made for it, and itself. Or the file or link where one must be made."""
        top = self.repository.top
        if not {"", ".", "..", ".git"}.isdisjoint(name.lower().split("/")):
            return  # git writes no such name, though a commit can hold it
        for folder in reversed([f"{top}/{each}" for each in folders_above(name)]):
            if not os.path.lexists(folder):
                yield folder
            elif os.path.islink(folder) or not os.path.isdir(folder):
                yield folder
                return
        yield f"{top}/{name}"

    def _status(self, options: Sequence[str], selection: Selection) -> dict[str, str]:
        if (key := (*options, *selection.pathspecs, selection.folder)) not in self._statuses:
            self._statuses[key] = self.repository.git.status(options, *self._checked(selection))
        return self._statuses[key]

    def _checked(self, selection: Selection) -> tuple[Sequence[str], str]:
        """If git does not take the pathspecs as they stand, they stand for all."""
        pathspecs, folder = selection
        if pathspecs and folder and (key := (folder, *pathspecs)) not in self._accepted:
            try:
                self.repository.git.ask("ls-files", "--unmerged", "--", *pathspecs, folder=folder)
            except NoAnswer:
                return (), self.repository.top
            self._accepted.add(key)
        return pathspecs, folder or self.repository.top

    def _only_on_a_remote(self, branch: str) -> str | None:
        pattern = re.compile(rf"refs/remotes/[^/]+/{re.escape(branch)}")
        commits = {value for name, value in self.repository.refs.items() if pattern.fullmatch(name)}
        return commits.pop() if len(commits) == 1 else None


def _is_a_branch(ref: str) -> bool:
    return ref.startswith(BRANCHES)
