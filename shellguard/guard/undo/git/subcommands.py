"""What each of git's subcommands may change. Where that cannot be told, it is taken to be more."""

import codecs
import os
from collections.abc import Callable, Sequence

from shellguard.analysis.effects.paths import EVERYTHING_BELOW, is_pattern
from shellguard.analysis.effects.values import HOME, has_hole
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses.journal import GitCommand
from shellguard.guard.machine.losses.worth import is_generated_folder
from shellguard.guard.undo.git.forecast import ALL, IGNORED, UNTRACKED, Forecast, Selection, Target
from shellguard.guard.undo.git.repository import BRANCHES, HEAD, REMOTES, STASH, TAGS, commit_of, lines_of
from shellguard.wording import count

_WOULD_REMOVE = b"Would remove "
_KINDS = ("heads/", "tags/", "remotes/")


class Subcommand:
    """One command of the paste, in one working tree."""

    def __init__(self, command: GitCommand, home: str, top: str, forecast_at: Callable[[str], Forecast]):
        self._command = command
        self._options = command.options
        self._operands = command.operands
        self._home = home
        self._forecast_at = forecast_at
        self._forecast = forecast = forecast_at(top)
        self._repository = forecast.repository
        self._scope = forecast.scope

    def note(self) -> None:
        _SUBCOMMANDS[self._command.name](self)

    # Those that rewrite files

    def reset(self) -> None:
        forecast = self._forecast
        revision, paths = self._revision_and_paths()
        target = forecast.target(revision)
        forecast.loses |= not self._options.has("--soft") or revision != HEAD
        if self._options.has("--hard --merge --keep") or self._has_unknown_words():
            self._check_out(target, is_forced=True)
        elif not self._options.has("--soft"):
            forecast.stage(forecast.differing(target.commit or self._repository.head, self._selection(paths)))
            self._scope.has_all_names |= not target.is_certain
        if not paths or self._has_unknown_words():
            forecast.end_operation()
            if revision not in (HEAD, "@"):
                forecast.move_head(target.commit if target.is_certain else None)

    def checkout(self) -> None:
        if self._options.has("-b -B --orphan"):
            return self.switch()
        revision, paths = self._revision_and_paths()
        if paths or self._options.has("--patch"):
            self._restore(self._forecast.target(revision), self._selection(paths))
        if self._has_unknown_words() and self._options.after_dashes is None:
            self._restore(self._forecast.target(None), ALL)
        elif paths or self._options.has("--patch"):
            return None
        return self.switch()

    def switch(self) -> None:
        forecast, options = self._forecast, self._options
        word = self._word(0, HEAD)
        new = options.value("-b -B --orphan" if self._command.name == "checkout" else "-c -C --orphan")
        is_forced = options.has("--force --discard-changes --merge")
        target = forecast.target(word)
        self._check_out(target, is_forced=is_forced)
        if options.has("--orphan") and self._command.name == "switch":
            forecast.rewrite(forecast.tracked())
        forecast.loses |= is_forced or options.has("-B -C") or word != HEAD
        forecast.end_operation()
        if new and has_hole(new.text):
            forecast.replace_any(BRANCHES)
            forecast.switch(None)
        elif new or (options.has("--track") and word):
            branch = BRANCHES + (new.text if new else (word or "").partition("/")[2])
            forecast.replace(branch)
            forecast.switch(branch)
        elif options.has("--detach"):
            forecast.switch(HEAD)
        elif word is None or word == "-" or word.startswith("@{"):
            forecast.switch(None)
        elif word != HEAD:
            self._switch_to(word)

    def restore(self) -> None:
        source, selection = self._options.value("--source"), self._selection(self._operands)
        target = self._forecast.target(_known(source.text) if source else HEAD)
        if self._options.has("--staged") and not self._options.has("--worktree"):
            self._forecast.stage(self._forecast.differing(target.commit or self._repository.head, selection))
            self._scope.has_all_names |= not target.is_certain
            self._forecast.loses = True
        else:
            self._restore(target, selection)

    def read_tree(self) -> None:
        for position in range(len(self._operands) or 1):
            self._restore(self._forecast.target(self._word(position, HEAD)), ALL)
        self._scope.has_all_names = True

    def rm(self) -> None:
        forecast, selection = self._forecast, self._selection(self._operands)
        forecast.loses = True
        if self._options.has("--cached"):
            forecast.stage(forecast.tracked(selection))
            return
        forecast.rewrite(forecast.tracked(selection))
        if submodules := forecast.submodules(selection):
            forecast.rewrite([".gitmodules"])
            forecast.names.update(submodules)

    def mv(self) -> None:
        forecast = self._forecast
        forecast.loses |= self._options.has("--force")
        forecast.rewrite(forecast.tracked(self._selection(self._operands)))
        self._scope.has_all_names = True
        if len(self._operands) < 2 or any(has_hole(each) or is_pattern(each) for each in self._operands):
            forecast.rewrite_others()
            return
        *sources, target = map(self._command.path, self._operands)
        is_into = os.path.isdir(target)
        targets = [f"{target}/{os.path.basename(each)}" for each in sources] if is_into else [target]
        forecast.names.update(os.path.relpath(each, self._repository.top) for each in (*sources, *targets))

    def clean(self) -> None:
        forecast, options = self._forecast, self._options
        forecast.loses = True
        selection = self._selection(self._operands)
        is_unknown = bool(self._operands) and not selection.pathspecs
        flags = [flag for flag in ("-d", "-x", "-X") if options.has(flag) or (flag == "-d" and is_unknown)]
        flags += ["-f"] * sum("--force" in each.names for each in options.given)
        flags += [f"--exclude={each.text}" for each in options.values("--exclude") if not has_hole(each.text)]
        if self._has_unknown_words() and options.after_dashes is None:
            flags = ["-ffdx"]
        forecast.rewrite([])
        forecast.names |= self._cleaned(flags, Selection() if is_unknown else selection, is_unknown)
        forecast.names |= forecast.reclassified(selection)
        if self._scope.rewrites_others:  # what is ignored now may no longer be
            ignored = forecast.having(IGNORED, selection)
            forecast.names |= {each for each in ignored if not is_generated_folder(os.path.basename(each))}

    def stash(self) -> None:
        forecast = self._forecast
        dashed = self._options.after_dashes
        is_bare = not self._operands or (dashed is not None and len(dashed) == len(self._operands))
        action = "push" if is_bare else self._operands[0]
        if action in ("list", "show", "create"):
            return
        if action in ("push", "save"):
            self._push_stash(self._operands[not is_bare :] if action == "push" else [])
        elif action not in ("drop", "clear", "store"):
            self._apply_stash(self._word(2 if action == "branch" else 1, "0"))
        if action == "branch" and (name := self._word(1)):
            forecast.rewrite_others()
            forecast.replace(BRANCHES + name)
            forecast.switch(BRANCHES + name)
        if action not in ("push", "save", "store", "apply"):
            stashes = len(lines_of(self._repository.stashes))
            forecast.loses |= bool(stashes) or forecast.has_new_stash
            if stashes:
                forecast.words.append(count(stashes if action == "clear" else 1, "stash", "stashes"))
        self._scope.has_stashes |= action != "apply"

    def combine(self) -> None:
        """`merge`, `pull`, `rebase` and their like."""
        forecast, options, name = self._forecast, self._options, self._command.name
        if name == "pull":
            self.fetch()
        forecast.end_operation(may_begin_one=True)
        if options.has("--abort --skip"):
            forecast.loses = True
            self._check_out(forecast.target(HEAD), is_forced=True)
        if options.has("--abort") and name == "merge":
            return
        forecast.rewrite_others()
        if name not in ("rebase", "pull") and not options.has("--abort"):
            forecast.advance_head()
            return
        forecast.loses |= name == "rebase"
        base = forecast.target(self._word(0) if name == "rebase" and not options.has("--onto") else None)
        forecast.move_head(base.commit if base.is_certain else None)
        if name == "rebase":
            forecast.switch(HEAD)  # a conflict leaves it detached
            under_way = map(forecast.note_of, ("rebase-merge/head-name", "rebase-apply/head-name"))
            for branch in (*under_way, BRANCHES + (self._word(1) or "")):
                if branch in self._repository.refs:
                    forecast.move(branch)

    def filter_history(self) -> None:
        self._forecast.loses = True
        self._scope.trusts_remotes = False
        self._forecast.rewrite_others()
        self._forecast.move_head()
        for prefix in (BRANCHES, TAGS):
            self._forecast.replace_any(prefix)

    # Those that change only the index or refs

    def add(self) -> None:
        forecast, selection = self._forecast, self._selection(self._operands)
        forecast.stage(forecast.changed(selection))
        if not self._options.has("--update"):
            ignores = () if self._options.has("--force") else ("--exclude-standard",)
            forecast.stage(self._others(ignores, selection))
            if others := forecast.reclassified(selection):
                forecast.stage(others)
                self._scope.has_all_names = True  # a folder stands for the files in it

    def commit(self) -> None:
        forecast = self._forecast
        if self._operands or self._options.has("--all --patch --interactive"):
            forecast.stage(forecast.changed(self._selection(self._operands)))
        forecast.stage(self._repository.staged)
        forecast.end_operation()
        if self._options.has("--amend"):
            forecast.loses = True
            forecast.move_head(self._repository.git.commit("HEAD^"))
        else:
            forecast.advance_head()

    def branch(self) -> None:
        forecast, options = self._forecast, self._options
        prefix = REMOTES if options.has("--remotes") else BRANCHES
        if options.has("--delete -D"):
            self._replace(prefix, self._operands, but_for_head=True)
        elif options.has("--move -M --copy -C"):
            current = (self._repository.branch or "").removeprefix(BRANCHES)
            names = self._operands if len(self._operands) > 1 else [current, *self._operands]
            self._replace(BRANCHES, names if options.has("--move -M") else names[-1:])
            if options.has("--move -M") and (names[0] == current or HEAD in self._scope.refs):
                forecast.switch(None if has_hole(names[-1]) else BRANCHES + names[-1])
        elif self._operands and not options.has(_LISTING):
            self._replace(BRANCHES, self._operands[:1], loses=options.has("--force"))

    def tag(self) -> None:
        if self._options.has("--delete"):
            self._replace(TAGS, self._operands)
        elif self._operands and not self._options.has(_LISTING):
            self._replace(TAGS, self._operands[:1], loses=self._options.has("--force"))

    def update_ref(self) -> None:
        forecast, name = self._forecast, self._word(0)
        forecast.loses = True
        self._scope.has_stashes |= name in (STASH, None)
        if name is None:
            forecast.replace_any("refs/")
        elif name == HEAD:
            forecast.move_head()
            forecast.move(HEAD)
        elif name.startswith("refs/") and name != STASH:
            forecast.move(name)

    def reflog(self) -> None:
        """The list of stashes is a reflog."""
        if self._word(0) in ("expire", "delete", "drop") and self._repository.stashes:
            self._forecast.loses = self._scope.has_stashes = True
            self._forecast.words.append(count(len(lines_of(self._repository.stashes)), "stash", "stashes"))

    def fetch(self) -> None:
        self.reach_remote()
        for ref in overwritten_by_fetch(self._options):
            self._forecast.loses = True
            if has_hole(ref) or "*" in ref:
                self._forecast.replace_any("refs/" if has_hole(ref) else ref.partition("*")[0])
            else:
                self._forecast.move(ref)

    def reach_remote(self) -> None:
        self._scope.trusts_remotes = False

    # Those about other working trees

    def worktree(self) -> None:
        if self._word(0) != "remove":
            return
        word = self._word(1)
        lines = self._repository.text("worktree", "list", "--porcelain").split("\n")
        tops = [os.path.realpath(line[9:]) for line in lines if line.startswith("worktree ")][1:]
        if word is not None and not is_pattern(word):  # it can go by the end of its path
            tops = [each for each in tops if each == self._command.path(word) or each.endswith(f"/{word}")]
        for top in filter(os.path.isdir, tops):
            self._forecast.loses = True
            self._forecast.paths |= {top, self._forecast_at(top).repository.own_folder}
            self._scope.worktrees.add(top)

    def submodule(self) -> None:
        forecast, action = self._forecast, self._word(0)
        selection = self._selection(self._operands[1:])
        if action == "update" and self._options.has("--force"):
            self._enter_submodules(forecast, selection)
        for name in forecast.submodules(selection) if action == "deinit" else ():
            top = f"{self._repository.top}/{name}"
            forecast.loses = True
            forecast.paths |= {top, f"{self._forecast_at(top).repository.own_folder}/config"}
            self._scope.sections.update(
                each for each in self._repository.sections if each.startswith("submodule.")
            )

    def _check_out(self, target: Target, *, is_forced: bool) -> None:
        self._forecast.rewrite(self._forecast.changed() if is_forced else ())
        self._forecast.rewrite_from(target)
        if is_forced and self._goes_into_submodules():
            self._enter_submodules(self._forecast, ALL)

    def _restore(self, target: Target, selection: Selection) -> None:
        self._forecast.loses = True
        self._forecast.rewrite(self._forecast.changed(selection))
        self._forecast.rewrite_from(target, selection)
        if self._goes_into_submodules():
            self._enter_submodules(self._forecast, selection)

    def _switch_to(self, word: str) -> None:
        forecast, branch = self._forecast, BRANCHES + word
        if branch in self._repository.refs or branch in self._scope.refs:
            forecast.switch(branch)
        elif self._repository.git.commit(word):
            forecast.switch(HEAD)
        else:  # git makes it from a remote's
            forecast.replace(branch)
            forecast.switch(branch)

    def _replace(
        self, prefix: str, words: Sequence[str], *, loses: bool = True, but_for_head: bool = False
    ) -> None:
        self._forecast.loses |= loses
        names = [each for each in words if _known(each) and not (is_pattern(each) or each[0] in "-@")]
        if loses and (len(names) < len(words) or not words):
            self._forecast.replace_any(prefix, but_for_head=but_for_head)
        for name in names:
            self._forecast.replace(prefix + name)

    def _push_stash(self, words: Sequence[str]) -> None:
        forecast, selection = self._forecast, self._selection(words)
        forecast.has_new_stash = True
        forecast.rewrite(forecast.changed(selection))
        if self._options.has("--include-untracked --all"):
            forecast.names |= forecast.having(UNTRACKED, selection) | forecast.reclassified(selection)
            forecast.names |= self._cleaned(["-dx" if self._options.has("--all") else "-d"], selection, True)

    def _apply_stash(self, word: str | None) -> None:
        git, commits = self._repository.git, [*map(commit_of, lines_of(self._repository.stashes))]
        if word and not self._scope.has_stashes:
            commit = git.commit(f"stash@{{{word}}}" if word.isdecimal() else word)
            commits = [commit] if commit else commits
        for commit in commits:
            for changed in (commit, f"{commit}^2"):
                names = git.records("diff-tree", "-r", "-z", "--name-only", f"{commit}^", changed)
                self._forecast.rewrite(names)
            if untracked := git.commit(f"{commit}^3"):
                self._forecast.rewrite(git.records("ls-tree", "-r", "-z", "--name-only", untracked))

    def _cleaned(self, flags: Sequence[str], selection: Selection, is_from_top: bool) -> set[str]:
        """git is asked itself. It names them from the folder that it runs in."""
        top, git = self._repository.top, self._repository.git
        folder = selection.folder or (top if is_from_top else self._command.folder)
        arguments = ("-c", "core.quotePath=true", "clean", "--dry-run", *flags)
        try:
            answer = git.ask(*arguments, "--", *selection.pathspecs, folder=folder)
        except NoAnswer:
            folder, answer = top, git.ask(*arguments, "-d")
        lines = (each for each in bytes(answer).split(b"\n") if each.startswith(_WOULD_REMOVE))
        names = (_unquoted(each.removeprefix(_WOULD_REMOVE)) for each in lines)
        return {os.path.relpath(os.path.join(folder, name), top) for name in names}

    def _others(self, options: Sequence[str], selection: Selection) -> list[str]:
        arguments = ("ls-files", "-z", "--full-name", "--others", *options, "--")
        git = self._repository.git
        try:
            names = git.records(*arguments, *selection.pathspecs, folder=selection.folder)
        except NoAnswer:
            names = git.records(*arguments)
        return [name.removesuffix("/") for name in names]

    def _goes_into_submodules(self) -> bool:
        if self._options.has("--no-recurse-submodules") or not self._forecast.submodules():
            return False
        settings = (each.text.lower() for each in self._options.globals.values("-c"))
        is_told = any(each.startswith("submodule.recurse") for each in settings)
        is_set = "submodule.recurse" in self._repository.git.settings
        return is_told or is_set or self._options.has("--recurse-submodules")

    def _enter_submodules(self, around: Forecast, selection: Selection) -> None:
        for name in around.submodules(selection):
            inner = self._forecast_at(f"{around.repository.top}/{name}")
            inner.loses = True
            inner.rewrite(inner.changed())
            inner.rewrite_others()
            inner.switch(HEAD)
            self._enter_submodules(inner, ALL)

    def _revision_and_paths(self) -> tuple[str | None, list[str]]:
        words, dashed = self._operands, self._options.after_dashes
        if dashed is not None:
            has_revision = len(words) > len(dashed)
        else:  # the first word is a commit, unless it names files and no commit
            has_revision = bool(words) and not self._names_only_files(words[0])
        return (_known(words[0]), words[1:]) if has_revision else (HEAD, words)

    def _names_only_files(self, word: str) -> bool:
        if has_hole(word) or word == "-" or self._forecast.target(word).commit:
            return False
        if BRANCHES + word in self._scope.refs:
            return False
        selection = self._selection([word])
        return bool(
            is_pattern(word)
            or os.path.lexists(self._command.path(word))
            or (
                selection.pathspecs
                and (self._forecast.tracked(selection) or self._forecast.changed(selection))
            )
        )

    def _has_unknown_words(self) -> bool:
        """Such a word may be anything, also an option."""
        dashed = len(self._options.after_dashes or ())
        return any(map(has_hole, self._operands[: len(self._operands) - dashed]))

    def _word(self, position: int, default: str | None = None) -> str | None:
        return _known(self._operands[position]) if position < len(self._operands) else default

    def _selection(self, words: Sequence[str]) -> Selection:
        is_unknown = any(has_hole(each) or EVERYTHING_BELOW in each or not each for each in words)
        if not words or is_unknown or not os.path.isdir(self._command.folder):
            return ALL
        pathspecs = [each.replace(HOME, self._home) for each in words]
        # The shell may expand a pattern to a folder, which then stands for all in it.
        below = [f"{each.rstrip('/')}/*" for each in pathspecs if is_pattern(each) and each[0] != ":"]
        return Selection([*pathspecs, *below], self._command.folder)


def overwritten_by_fetch(options: Invocation) -> list[str]:
    """The local refs that a fetch or a pull may move by force, or prune. A `*` stands for any name."""
    is_forced = options.has("-f --force")
    refs = [f"{TAGS}*"] * (options.has("-P --prune-tags") or (is_forced and options.has("-t --tags")))
    for word in options.words[2:]:
        name = word.partition(":")[2]
        if name and (is_forced or word.startswith("+") or options.has("-p --prune")):
            start = "" if name.startswith("refs/") else "refs/" if name.startswith(_KINDS) else BRANCHES
            refs.append(start + name)
    return [each for each in refs if not each.startswith(REMOTES)]


def _known(word: str) -> str | None:
    return None if has_hole(word) else word


def _unquoted(name: bytes) -> str:
    """git quotes a name as C does."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


_LISTING = (
    "--list --all --remotes --contains --no-contains --merged --no-merged --points-at --set-upstream-to"
    " --unset-upstream --verify"
)
_SUBCOMMANDS: dict[str, Callable[[Subcommand], None]] = {
    "reset": Subcommand.reset,
    "checkout": Subcommand.checkout,
    "switch": Subcommand.switch,
    "restore": Subcommand.restore,
    "checkout-index": Subcommand.restore,
    "read-tree": Subcommand.read_tree,
    "rm": Subcommand.rm,
    "mv": Subcommand.mv,
    "clean": Subcommand.clean,
    "stash": Subcommand.stash,
    **dict.fromkeys("merge pull rebase cherry-pick revert am".split(), Subcommand.combine),
    **dict.fromkeys(("filter-branch", "filter-repo"), Subcommand.filter_history),
    "add": Subcommand.add,
    "commit": Subcommand.commit,
    "branch": Subcommand.branch,
    "tag": Subcommand.tag,
    "update-ref": Subcommand.update_ref,
    "reflog": Subcommand.reflog,
    "fetch": Subcommand.fetch,
    **dict.fromkeys(("push", "remote"), Subcommand.reach_remote),
    "worktree": Subcommand.worktree,
    "submodule": Subcommand.submodule,
}
KNOWN = frozenset(_SUBCOMMANDS)
