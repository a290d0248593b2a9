"""The repositories that a paste makes itself. They are its own to tidy, unless they were there before it."""

import posixpath

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.analysis.effects.values import HOLE, emptied, join, never_empty
from shellguard.analysis.rules.stakes import Stake, stake_in, vital_name, whole_folder
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker
    from shellguard.analysis.programs.call import Call


class Clones:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._started: set[tuple[str | None, str]] = set()  # by `git init`, with the machine that each is on
        self._cloned: set[tuple[str | None, str]] = set()

    def note_init(self, call: "Call", folder: str) -> None:
        self._started.add((call.site.remote, never_empty(folder)))

    def note_fetch(self, call: "Call") -> None:
        """`git init` and `git fetch` make a clone too. `git init` alone may be on the user's files."""
        if (call.site.remote, folder := repository_of(call)) in self._started:
            self.note_clone(call, folder)

    def note_clone(self, call: "Call", folder: str) -> None:
        if folder.strip("./") and folder != HOLE and not vital_name(folder):
            self._cloned.add((call.site.remote, never_empty(folder)))

    def holds(self, path: str, frame: Frame) -> bool:
        """Not if it may have the user's work in it: it was there already, or files were moved there."""
        inside = f"{never_empty(path)}/"
        folders = (each for machine, each in self._cloned if machine == frame.site.remote)
        if not (folder := next((each for each in folders if inside.startswith(f"{each}/")), None)):
            return False
        moved_to = (each.copies.target for each in self._walker.files.moved if each.copies.how == "move")
        if any(f"{target}/".startswith(f"{folder}/") for target in moved_to):
            return False
        local = self._walker.local
        is_there = local.kind(folder, frame) not in (None, "missing")
        local.made_a_difference |= is_there
        return not is_there

    def may_delete(self, path: str, frame: Frame) -> bool:
        """Only where the path is sure to be the clone's."""
        is_empty_too = emptied(path)[0] != path and bool(emptied(path)[0])  # as `$dir/*` may be
        has_strayed = self._walker.directories.may_have_strayed
        # A clone onto someone's files only fails, so it must be no excuse for deleting them.
        by_name = stake_in(posixpath.basename(whole_folder(path)), recursive=True)
        is_elsewhere = path.startswith("/") and stake_in(path, recursive=True) >= Stake.WORK
        if by_name >= Stake.WORK or is_elsewhere or secret_in(path, recursive=True):
            return False
        return not (is_empty_too or has_strayed) and self.holds(path, frame)

    def is_in_one(self, call: "Call") -> bool:
        """For a run of git. After a `cd` that may have failed, it may be in the user's own."""
        may_have_strayed = self._walker.directories.may_have_strayed and not _names_its_folder(call)
        return not may_have_strayed and self.holds(repository_of(call), call.frame)


def repository_of(call: "Call") -> str:
    options, folder = call.options.globals, call.walker.files.folder
    for step in options.values("-C"):
        folder = resolve(step.text, folder)
    variables = (call.walker.scope.items(name) for name in ("GIT_WORK_TREE", "GIT_DIR"))
    named = [
        *options.values("--work-tree"),
        *options.values("--git-dir"),
        *(join(each) for each in variables if each),
    ]
    if named:
        folder = resolve(named[0].text, folder).removesuffix("/.git")
    return never_empty(call.walker.local.settled(folder, call.frame))


def _names_its_folder(call: "Call") -> bool:
    named = call.options.globals.values("-C --work-tree")
    return any(resolve(each.text, "a") == resolve(each.text, "b") for each in named)
