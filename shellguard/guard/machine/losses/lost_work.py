"""What a git command would throw away."""

import os
from collections.abc import Callable, Iterator

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import HOME, has_hole
from shellguard.analysis.effects.vocabulary import MovesBranch, Runs
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses.clean import cleaned
from shellguard.guard.machine.losses.disk import has_content
from shellguard.guard.machine.losses.evidence import Evidence, Item
from shellguard.guard.machine.losses.history import weigh_commits
from shellguard.guard.machine.losses.index import is_object
from shellguard.guard.machine.losses.journal import GitCommand
from shellguard.guard.machine.losses.layout import Saving
from shellguard.guard.machine.losses.look import Look
from shellguard.wording import count

IN_SUBMODULES = "It goes into submodules too, and their commits were not looked at."
_FALSE = ("false", "no", "off", "0")


def weigh_git(look: Look, runs: Runs | None, moved: MovesBranch | None, evidence: Evidence) -> None:
    if runs is None:
        raise Unknown
    command = GitCommand(look, runs)
    if command.name not in _SUBCOMMANDS or any(map(has_hole, command.operands)):
        raise Unknown
    if command.folder in look.clones and not os.path.lexists(command.folder):
        return  # the paste has only just cloned it
    try:
        discard = _Discard(look, command, evidence)
        if moved:
            discard.move_branch(moved)
        else:
            _SUBCOMMANDS[command.name](discard)
    except NoAnswer:
        raise Unknown from None


class _Discard:
    def __init__(self, look: Look, command: GitCommand, evidence: Evidence) -> None:
        self._look = look
        self._command = command
        self._evidence = evidence
        self._options = command.options
        self._operands = command.operands
        self._top = command.top
        self._git = look.survey.git(self._top)
        self._journal = command.journal

    def reset(self) -> None:
        self._changes([])
        if staged := self._journal.staged:  # an earlier `git add` has made them tracked files
            items = self._look.survey.in_tree(self._top, [self._top])
            self._weigh(
                each
                for each in items
                if each.standing != "changed" and any(takes(each) for _, takes in staged)
            )
        if self._operands in ([], ["HEAD"], ["@"]):
            return
        target, head = self._commit(self._operands[0]), self._journal.head
        self._in_the_way(target, [])
        if head is None or (head != "HEAD" and "HEAD" in self._operands[0]):
            raise Unknown
        branch = self._git.branch if head == "HEAD" else head
        revisions = [self._commit(head), f"^{target}"]
        weigh_commits(self._look, self._top, revisions, [branch] if branch else [], self._evidence)

    def checkout(self) -> None:
        words, dashed = self._operands, self._options.after_dashes
        if dashed is not None:
            revisions, paths = words[: len(words) - len(dashed)], [each.text for each in dashed]
        else:  # the first word is a commit, if there is such a one
            is_commit = words and words[0] != "." and (words[0] == "-" or self._git.commit(words[0]))
            is_commit = is_commit or (words and not self._names_files(words[0]))
            revisions, paths = (words[:1], words[1:]) if is_commit else ([], words)
        if paths:
            self._changes(paths, keeps_staged=not revisions)
            if revisions:
                self._in_the_way(self._commit(revisions[0]), paths)
        elif self._options.has("--force"):
            self.switch()

    def switch(self) -> None:
        self._changes([])
        if self._options.has("-B -C --orphan"):
            raise Unknown
        if self._operands and self._operands != ["HEAD"]:
            target = self._commit(self._operands[0])
            if self._command.name == "checkout":  # `switch` refuses
                self._in_the_way(target, [])
            if self._git.branch is None:
                weigh_commits(self._look, self._top, ["HEAD", f"^{target}"], [], self._evidence)

    def read_tree(self) -> None:
        self._changes([])
        if self._operands:
            self._in_the_way(self._commit(self._operands[0]), [])

    def restore(self) -> None:
        self._changes(self._operands, keeps_staged=not self._options.has("--staged"))
        if source := self._options.value("--source"):
            self._in_the_way(self._commit(source.text), self._operands)

    def rm(self) -> None:
        self._changes(self._operands)
        self._evidence.has_gaps |= os.path.lexists(f"{self._top}/.gitmodules")

    def clean(self) -> None:
        self._weigh(cleaned(self._look, self._command))

    def stash(self) -> None:
        if stashes := self._git.stashes() + bool(self._journal.stashed):
            share = "" if self._operands[:1] == ["clear"] or stashes == 1 else "one of "
            self._evidence.history.append(share + count(stashes, "stash", "stashes"))

    def branch(self) -> None:
        if (
            not self._operands
            or self._options.has("--remotes")
            or any(each[:1] in "-@" for each in self._operands)
        ):
            raise Unknown
        revisions = [f"refs/heads/{name}" for name in self._operands]
        weigh_commits(self._look, self._top, revisions, self._operands, self._evidence)

    def move_branch(self, moved: MovesBranch) -> None:
        head = self._journal.head
        start = moved.start or head
        if start is None or (head != "HEAD" and "HEAD" in start):
            raise Unknown
        commit = self._commit(start)
        revisions = [f"refs/heads/{moved.name}", f"^{commit}"]
        weigh_commits(self._look, self._top, revisions, [moved.name], self._evidence)
        self._journal.marked.append((Saving(moved.site), commit))

    def remove_checkout(self) -> None:
        """`worktree remove` and `submodule deinit`, which leave the history."""
        paths = [*map(self._command.path, self._operands[1:])]
        if not paths or not all(os.path.isfile(f"{each}/.git") for each in paths):
            raise Unknown  # a worktree can go by the end of its path
        self._look.take(paths, self._evidence, lambda item: False)
        for path in paths if self._command.name == "worktree" else ():
            if self._look.survey.git(path).branch is None:
                weigh_commits(self._look, path, ["HEAD"], [], self._evidence)

    def _changes(self, words: list[str], *, keeps_staged: bool = False) -> None:
        self._weigh(self._changed_files(self._top, self._pathspecs(words), keeps_staged))
        if self._goes_into_submodules():
            self._evidence.has_gaps = True
            self._evidence.remark(IN_SUBMODULES)
            for name in self._look.survey.index(self._top, [""]).submodules():
                if os.path.lexists(f"{self._top}/{name}/.git") and not words:
                    self._weigh(self._changed_files(f"{self._top}/{name}", [], keeps_staged))

    def _changed_files(self, top: str, pathspecs: list[str], keeps_staged: bool) -> Iterator[Item]:
        survey, folder = self._look.survey, self._command.folder if top == self._top else top
        index = survey.index(top, [""])
        for name, letters in survey.git(top).status(["--untracked-files=no"], pathspecs, folder).items():
            path = f"{top}/{name}"
            is_only_staged = letters[1] == " " and letters != "D "
            is_only_in_the_index = letters in ("AD", "MD") and not keeps_staged
            if is_only_in_the_index or (has_content(path) and not (keeps_staged and is_only_staged)):
                yield survey.item(path, "changed", top)._replace(letters=letters)
        is_chosen = self._command.choice([each for each in pathspecs if not each.startswith(":")])
        for name, content in index.overlooked(only_assumed=True):
            item = Item(f"{top}/{name}", "changed", top=top)
            if is_chosen(item) and has_content(item.path) and not is_object(item.path, content):
                yield item

    def _in_the_way(self, commit: str, words: list[str]) -> None:
        """Files that are not tracked here, and that the commit has with other content."""
        options = ("--cached", "--raw", "-z", "--no-renames", "--diff-filter=D", "--ignore-submodules=all")
        pathspecs, folder = self._pathspecs(words), self._command.folder
        records = self._git.records("diff-index", *options, commit, "--", *pathspecs, folder=folder)
        paths = []
        for description, name in zip(records[::2], records[1::2], strict=True):
            self._look.deadline.check()
            path = f"{self._top}/{name}"
            if os.path.isdir(path) or (has_content(path) and not is_object(path, description.split()[2])):
                paths.append(path)
        self._weigh(each for each in self._look.survey.under(paths) if each.standing != "changed")

    def _weigh(self, items: Iterator[Item]) -> None:
        def removed(item: Item) -> Item:
            self._look.layout.remove(item.path)
            return item

        self._look.weigh(map(removed, items), self._evidence)

    def _commit(self, revision: str) -> str:
        """A branch that only a remote has can be named without it."""
        revision = "@{-1}" if revision == "-" else revision
        if not (commit := self._git.commit(revision) or self._git.commit(f"origin/{revision}")):
            raise Unknown
        return commit

    def _names_files(self, word: str) -> bool:
        return is_pattern(word) or word.startswith(":") or os.path.lexists(self._command.path(word))

    def _pathspecs(self, words: list[str]) -> list[str]:
        return [word.replace(HOME, self._look.place.home or "") for word in words]

    def _goes_into_submodules(self) -> bool:
        if self._options.has("--no-recurse-submodules") or not os.path.lexists(f"{self._top}/.gitmodules"):
            return False
        is_told = any(
            each.text.lower().startswith("submodule.recurse") for each in self._options.globals.values("-c")
        )
        is_set = self._git.settings.get("submodule.recurse", "false").lower() not in _FALSE
        return is_told or is_set or self._options.has("--recurse-submodules")


_SUBCOMMANDS: dict[str, Callable[[_Discard], None]] = {
    "reset": _Discard.reset,
    "checkout": _Discard.checkout,
    "switch": _Discard.switch,
    "read-tree": _Discard.read_tree,
    "checkout-index": _Discard.restore,
    "restore": _Discard.restore,
    "rm": _Discard.rm,
    "clean": _Discard.clean,
    "stash": _Discard.stash,
    "branch": _Discard.branch,
    "worktree": _Discard.remove_checkout,
    "submodule": _Discard.remove_checkout,
}
