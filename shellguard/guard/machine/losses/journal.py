"""What the earlier git commands of a paste have saved or changed."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase

from shellguard.analysis.effects.paths import is_pattern, resolve
from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.commands import Command, Unknown
from shellguard.guard.machine.losses.evidence import Item
from shellguard.guard.machine.losses.layout import Saving
from shellguard.lazy import TYPE_CHECKING
from shellguard.locations import is_within

if TYPE_CHECKING:
    from shellguard.guard.machine.losses.look import Look

_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# They make no uncommitted change and no untracked file, and leave HEAD where it is.
_HARMLESS = frozenset(
    "status log diff show grep ls-files ls-remote rev-parse rev-list describe blame shortlog fetch config"
    " clean version help".split()
)

_Choice = Callable[[Item], bool]


class Journal:
    """Of one repository."""

    def __init__(self) -> None:
        self.head: str | None = "HEAD"  # what HEAD will be, in today's terms. None if that is not known
        self.staged: list[tuple[Saving, _Choice]] = []
        self.committed: list[tuple[tuple[Saving, ...], _Choice]] = []
        self.stashed: list[tuple[Saving, _Choice]] = []
        self.has_new_commit = False
        self.is_pruned = False  # so a remote branch that is here now may be gone
        self.pushed: list[tuple[Saving, list[str]]] = []  # revisions, since the last commit
        self.marked: list[tuple[Saving, str]] = []  # revisions that a new branch or tag leads to
        self.dropped: list[str] = []  # branches that have been deleted or reset

    def ways_to_save(self, item: Item) -> list[tuple[Saving, ...]]:
        stashes = [(step,) for step, takes in self.stashed if takes(item)]
        return [*stashes, *(steps for steps, takes in self.committed if takes(item))]


class GitCommand:
    """Raises `Unknown` unless it is plain where it works."""

    def __init__(self, look: "Look", runs: Runs) -> None:
        self.site = runs.site
        self.options = options = Invocation(runs.program, runs.arguments)
        command = Command(runs, look.place, is_doubtful=False)
        is_elsewhere = options.globals.has("--git-dir --work-tree") or any(
            map(command.exported, _OTHER_REPOSITORY)
        )
        if options.program != "git" or is_elsewhere or options.has("--pathspec-from-file"):
            raise Unknown
        self.name, *self.operands = options.words or [""]
        self._look, self._folder = look, runs.folder
        for each in options.globals.values("-C"):
            self._folder = resolve(each.text, self._folder)
        self.folder = look.located(self._folder, follows=True)

    @property
    def top(self) -> str:
        """A folder that is not there yet may become a repository of its own."""
        is_as_now = self._look.layout.real(self.folder) == self.folder
        if not (top := is_as_now and self._look.survey.tree(self.folder)):
            raise Unknown
        return top

    @property
    def journal(self) -> Journal:
        return self._look.journals.setdefault(self.top, Journal())

    def path(self, word: str) -> str:
        return self._look.located(resolve(word, self._folder))

    def choice(self, pathspecs: list[str]) -> _Choice:
        """Whether a file is among these. No pathspec at all stands for every file."""
        if any(each.startswith(":") and each != ":/" for each in pathspecs):
            raise Unknown
        paths = [self.top if each == ":/" else self.path(each) for each in pathspecs]
        return lambda item: (
            not paths
            or any(
                is_within(item.path, path) or (is_pattern(path) and fnmatchcase(item.path, path))
                for path in paths
            )
        )


def note_git(look: "Look", runs: Runs) -> None:
    """Raises `Unknown` if the files may be otherwise afterwards."""
    command = GitCommand(look, runs)
    if command.name in ("fetch", "pull") and command.options.has("--prune"):
        command.journal.is_pruned = True
    if command.name in _HARMLESS or command.options.only_looks:
        return
    if command.name in ("clone", "init"):
        _start(look, command)
    elif command.name == "mv" and len(command.operands) == 2:
        _move(look, command)
    elif command.name in _NOTERS and not command.options.has("--patch --interactive"):
        _NOTERS[command.name](command, command.journal)
    else:
        raise Unknown


def _start(look: "Look", command: GitCommand) -> None:
    if command.name == "init" or not command.operands:
        raise Unknown
    address, *named = command.operands
    name = named[0] if named else os.path.basename(address.rstrip("/").replace(":", "/")).removesuffix(".git")
    look.layout.make_folder(command.path(name))
    look.clones.add(command.path(name))


def _move(look: "Look", command: GitCommand) -> None:
    """It fails if git tracks nothing there."""
    source, target = map(command.path, command.operands)
    if look.layout.is_folder(target):
        target = os.path.join(target, os.path.basename(source))
    look.layout.copy(source, target, Saving(command.site, may_fail=True))
    look.layout.remove(source)
    raise Unknown  # the move is itself an uncommitted change


def _add(command: GitCommand, journal: Journal) -> None:
    options, is_chosen = command.options, command.choice(command.operands)
    if options.has("-N --intent-to-add") or not (command.operands or options.has("--all --update")):
        return
    kinds = {"changed"} if options.has("--update") else {"changed", "untracked"}
    kinds |= {"ignored"} if options.has("--force") else set()
    journal.staged.append((Saving(command.site), lambda item: _is_seen(item, kinds) and is_chosen(item)))


def _commit(command: GitCommand, journal: Journal) -> None:
    """A hook, or a missing name or key, can make it fail."""
    step, is_chosen = Saving(command.site, may_fail=True), command.choice(command.operands)
    if command.operands or command.options.has("--all"):
        journal.committed.append(((step,), lambda item: _is_seen(item, {"changed"}) and is_chosen(item)))
    if not command.operands:
        journal.committed.append(((step,), lambda item: item.letters[1:] == " "))
        journal.committed += [((added, step), takes) for added, takes in journal.staged]
    journal.has_new_commit, journal.pushed = True, []


def _stash(command: GitCommand, journal: Journal) -> None:
    options, (action, *paths) = command.options, command.operands or ["push"]
    if options.after_dashes is not None:
        action, paths = "push", [each.text for each in options.after_dashes]
    if action in ("list", "show"):
        return
    if action not in ("push", "save") or options.has("-S --staged"):
        was_stashed, journal.stashed = journal.stashed, []
        if was_stashed or action not in ("drop", "clear"):
            raise Unknown
        return
    kinds = {"changed"}
    kinds |= {"untracked"} if options.has("--include-untracked --all") else set()
    kinds |= {"ignored"} if options.has("--all") else set()
    is_chosen, step = command.choice(paths if action == "push" else []), Saving(command.site)
    journal.stashed.append((step, lambda item: _is_seen(item, kinds) and is_chosen(item)))
    journal.stashed += [(step, takes) for _, takes in journal.staged if not paths]


def _is_seen(item: Item, standings: set[str]) -> bool:
    """git saves no change that it is told to overlook, and stashes nothing during a conflict."""
    is_plain = item.letters not in ("", "AA", "DD") and "U" not in item.letters
    return item.standing in standings and (is_plain or item.standing != "changed")


def _push(command: GitCommand, journal: Journal) -> None:
    options, refs = command.options, command.operands[1:]
    if options.has("--delete --force --force-with-lease --prune") or any(each[:1] in ":+" for each in refs):
        raise Unknown  # a commit that the remote has now may go
    if options.has("--all --mirror"):
        revisions = ["--branches"]
    else:
        revisions = [each.partition(":")[0] for each in refs] or ["HEAD"] * (not options.has("--tags"))
    if journal.head == "HEAD" and not any(has_hole(each) or each.startswith("-") for each in refs):
        journal.pushed.append((Saving(command.site, may_fail=True), revisions))


def _branch_or_tag(command: GitCommand, journal: Journal) -> None:
    options, operands = command.options, command.operands
    if options.has("--move -M --force") and not options.has("--delete"):
        raise Unknown
    if options.has("--delete -D"):
        if command.name == "tag" or options.has("--remotes") or journal.marked:
            raise Unknown
    elif operands and not options.has("--list --all --remotes --contains --merged --set-upstream-to"):
        start = operands[1] if len(operands) > 1 else journal.head
        if start and not start.startswith("-"):
            journal.marked.append((Saving(command.site), start))


def _switch(command: GitCommand, journal: Journal) -> None:
    """Uncommitted changes come along, and files from another commit are new ones."""
    options, operands = command.options, command.operands
    if options.has("--merge --orphan") or (options.after_dashes and operands[: -len(options.after_dashes)]):
        raise Unknown
    if options.has("-b -B -c -C") or len(operands) > 1:
        journal.head = None
    elif operands and not (options.after_dashes or os.path.lexists(command.path(operands[0]))):
        journal.head = None if has_hole(operands[0]) or operands[0].startswith("-") else operands[0]


def _reset(command: GitCommand, journal: Journal) -> None:
    is_to_head = command.operands in ([], ["HEAD"])
    if not (is_to_head or command.options.has("--hard")):
        raise Unknown
    journal.staged = []
    if not is_to_head:
        journal.head = None


def _restore(command: GitCommand, journal: Journal) -> None:
    if command.options.has("--source"):
        raise Unknown
    journal.staged = []


def _pull(command: GitCommand, journal: Journal) -> None:
    if command.options.has("--squash --no-commit"):
        raise Unknown
    if command.name == "merge":
        journal.marked += [
            (Saving(command.site, may_fail=True), each) for each in command.operands if each != "-"
        ]
    journal.head = None


_NOTERS: dict[str, Callable[[GitCommand, Journal], None]] = {
    "add": _add,
    "commit": _commit,
    "stash": _stash,
    "push": _push,
    "branch": _branch_or_tag,
    "tag": _branch_or_tag,
    "checkout": _switch,
    "switch": _switch,
    "reset": _reset,
    "restore": _restore,
    "pull": _pull,
    "merge": _pull,
}
