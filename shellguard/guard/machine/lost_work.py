"""What a git command would throw away."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shellguard.analysis.effects.values import Value
from shellguard.analysis.effects.vocabulary import Change, Changes
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.commands import Command, Step, Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import Git, Modified, NoAnswer
from shellguard.wording import count, some_of

_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_MAY_RECURSE = ("reset", "switch", "read-tree", "checkout", "restore")

IN_SUBMODULES = "With submodule.recurse set, changes inside submodules can go too. They are not counted."
SAVED_FIRST = "That is as things are now: an earlier stash or commit in the paste may save some of it."


class Remark(NamedTuple):
    sentence: str
    is_loss: bool = True


def describe(steps: list[Step], deadline: Deadline) -> Iterator[tuple[str, ...]]:
    remarks: list[Remark] = []
    complete = True
    for effect, command in steps:
        if isinstance(effect, Changes) and effect.kind is Change.LOCAL_WORK:
            try:
                for remark in _remarks(command, deadline):
                    remarks.append(remark)
                    yield (_losses(remarks))
                if _losses(remarks) and any(map(_saves_work, command.earlier)):
                    remarks.append(Remark(SAVED_FIRST))
            except (Unknown, NoAnswer):
                complete = False
    # That one command loses nothing must not pass for word on the others.
    if complete:
        yield (_losses(remarks) or tuple(dict.fromkeys(each.sentence for each in remarks)))
    elif not deadline.left:
        yield ((*_losses(remarks), "There was no time for git to say all that would be lost."))


def _losses(remarks: list[Remark]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.sentence for each in remarks if each.is_loss))


def _saves_work(command: Command) -> bool:
    invocation = command.invocation
    subcommand, action, *_ = *invocation.words, "", ""
    is_stash = subcommand == "stash" and action in ("", "push", "save")
    return invocation.program == "git" and (is_stash or subcommand == "commit")


def _remarks(command: Command, deadline: Deadline) -> Iterator[Remark]:
    as_written = command.invocation
    if as_written.program != "git" or as_written.words[0] not in _SUBCOMMANDS:
        raise Unknown
    options = Invocation("git", [Value(command.filled(each.text)) for each in as_written.arguments])
    is_elsewhere = options.globals.has("--git-dir --work-tree") or any(
        map(command.variable, _OTHER_REPOSITORY)
    )
    if is_elsewhere or options.has("--pathspec-from-file --recurse-submodules"):
        raise Unknown
    folder = os.path.join(command.folder, *(each.text for each in options.globals.values("-C")))
    git, subcommand = Git(folder, deadline, command.place), as_written.words[0]
    yield from _SUBCOMMANDS[subcommand](git, options)
    if subcommand in _MAY_RECURSE and not options.has("--no-recurse-submodules"):
        settings = options.globals.values("-c")
        is_told = any(each.text.lower().startswith("submodule.recurse") for each in settings)
        if is_told or git.recurses_into_submodules():
            yield Remark(IN_SUBMODULES)


def _operands(options: Invocation) -> list[str]:
    """Those after the subcommand."""
    return options.words[1:]


def _changes(files: list[Modified], *, keeps_staged: bool = False) -> Remark:
    names = {each.path for each in files if each.unstaged or not keeps_staged}
    if not names:
        return Remark("It would lose no changes to tracked files now.", is_loss=False)
    return Remark(f"It would lose the uncommitted changes in {count(len(names), 'file')}: {some_of(names)}.")


def _stranded(commits: int) -> Remark:
    return Remark(f"It would drop {count(commits, 'commit')} that no other branch or tag has.")


def _whole_tree(git: Git, options: Invocation) -> Iterator[Remark]:
    yield _changes(git.modified([]))


def _reset(git: Git, options: Invocation) -> Iterator[Remark]:
    yield _changes(git.modified([]))
    if _operands(options) and (commits := git.commits_left_behind(_operands(options)[0])):
        yield _stranded(commits)


def _rm(git: Git, options: Invocation) -> Iterator[Remark]:
    yield _changes(git.modified(_operands(options)))


def _checkout(git: Git, options: Invocation) -> Iterator[Remark]:
    words, paths = _operands(options), [each.text for each in options.after_dashes or ()]
    if options.after_dashes is None and words:
        # Without `--`, the first word is a commit unless it names files.
        paths = words if git.tracked(words[:1]) else words[1:]
    yield _changes(git.modified(paths), keeps_staged=bool(paths) and paths == words)


def _restore(git: Git, options: Invocation) -> Iterator[Remark]:
    yield _changes(git.modified(_operands(options)), keeps_staged=not options.has("--staged"))


def _clean(git: Git, options: Invocation) -> Iterator[Remark]:
    names = _cleaned(git, options)
    files = [name for name in names if not name.endswith("/")]
    # A repository inside is listed as a folder, and goes only with a second `-f`.
    is_forced_twice = sum("--force" in each.names for each in options.given) > 1
    repositories = [name for name in names if name.endswith("/") and is_forced_twice]
    if files:
        yield Remark(f"It would delete {count(len(files), 'untracked file')}: {some_of(files)}.")
    if repositories:
        amount = count(len(repositories), "whole repository", "whole repositories")
        yield Remark(f"It would delete {amount}: {some_of(repositories)}.")
    if not (files or repositories):
        yield Remark("It would delete no files now.", is_loss=False)


def _cleaned(git: Git, options: Invocation) -> list[str]:
    choice = [f"--exclude={each.text}" for each in options.values("--exclude")]
    if not options.has("-x"):
        choice += ["--exclude-standard", *(["--ignored"] if options.has("-X") else [])]
    if options.has("-d") or _operands(options):
        return git.untracked(choice, _operands(options))
    # Folders that would go whole are left alone.
    names = git.untracked([*choice, "--directory"], [])
    folders = tuple(name for name in names if name.endswith("/"))
    return [name for name in names if not name.startswith(folders)]


def _stash(git: Git, options: Invocation) -> Iterator[Remark]:
    if not (stashes := git.stashes()):
        yield Remark("There are no stashes now.", is_loss=False)
    else:
        share = "" if _operands(options)[:1] == ["clear"] or stashes == 1 else "one of "
        yield Remark(f"It would delete {share}{count(stashes, 'stash', 'stashes')}.")


def _branch(git: Git, options: Invocation) -> Iterator[Remark]:
    branches = _operands(options)
    if not branches or options.has("--remotes"):
        raise Unknown
    if commits := git.commits_only_on(branches):
        yield _stranded(commits)
    else:
        yield Remark(f"Every commit on {some_of(branches)} is also on another branch or tag.", is_loss=False)


_SUBCOMMANDS: dict[str, Callable[[Git, Invocation], Iterator[Remark]]] = {
    "reset": _reset,
    "switch": _whole_tree,
    "read-tree": _whole_tree,
    "checkout": _checkout,
    "checkout-index": _restore,
    "restore": _restore,
    "rm": _rm,
    "clean": _clean,
    "stash": _stash,
    "branch": _branch,
}
