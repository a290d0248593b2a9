"""git's own state: what a paste may change of it, keeping that, and putting it back.

`forecast` and `subcommands` find the `Scope`, `snapshot` keeps it, and `rewind` puts it back.
"""

import os
from collections.abc import Collection, Iterator, Sequence

from shellguard.analysis.effects.values import HOLE, Value, shown
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.place import Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Dialect, Span
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses.disk import paths_in
from shellguard.guard.machine.losses.journal import GitCommand
from shellguard.guard.machine.losses.look import Look
from shellguard.guard.machine.losses.survey import Survey
from shellguard.guard.machine.processes import Processes
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo.git import snapshot
from shellguard.guard.undo.git.forecast import Forecast
from shellguard.guard.undo.git.repository import BRANCHES, HEAD, SYMBOLIC, TAGS, Repository, is_bare
from shellguard.guard.undo.git.scope import Scope
from shellguard.guard.undo.git.subcommands import KNOWN, Subcommand, overwritten_by_fetch
from shellguard.guard.undo.records import CannotKeep
from shellguard.guard.undo.shelf import Draft
from shellguard.lazy import Any, NamedTuple
from shellguard.locations import is_within
from shellguard.wording import count

_MOST_NAMED = 2
_DEFAULT_BYTES = UndoSettings().most_bytes
_LOSING_NOTHING = frozenset("add commit fetch merge pull push remote cherry-pick revert am".split())
_FROM_FILE = "--pathspec-from-file"


class GitStakes(NamedTuple):
    # Real and absolute: files, links or whole folders that the commands may remove, replace or create.
    paths: list[str]
    repositories: list[Scope]
    in_words: list[str]  # what is kept besides files
    beyond: list[str]  # what cannot be undone


def git_stakes(
    commands: Sequence[Runs], place: Place, deadline: Deadline, touched: Collection[str] = ()
) -> GitStakes:
    """`commands` are a paste's local runs of git, in order, and `touched` what the rest of it may change.

    It only reads. Raises `TimeoutError` or `NoAnswer`.
    """
    invocations = [(runs, Invocation(runs.program, runs.arguments)) for runs in commands]
    acting = [(runs, options) for runs, options in invocations if options.words and not options.only_looks]
    stakes = GitStakes([], [], [], [words for _, options in acting for words in _beyond(options)])
    processes = Processes()
    if any("excludesfile" in word.text.lower() for runs in commands for word in runs.arguments):
        touched = [*touched, f"{place.home}/.gitconfig"]
    follower = _Follower(Look("", Dialect(), place, Survey(place, processes, deadline), deadline), touched)
    try:
        for runs, options in acting if any(_may_lose(options) for _, options in acting) else ():
            try:
                follower.follow(runs, options.words)
            except Unknown:
                if _may_lose(options):
                    stakes.beyond.append(f"what `git {options.words[0]}` does where only the run will tell")
        stakes.paths.extend(follower.paths)
        for forecast in (each for each in follower.forecasts.values() if each.loses):
            stakes.paths.extend(forecast.finish())
            stakes.in_words.extend(_in_words(forecast))
            stakes.repositories.extend([] if forecast.scope.is_empty else [forecast.scope])
    finally:
        processes.close()
    return stakes._replace(paths=[*dict.fromkeys(stakes.paths)], beyond=[*dict.fromkeys(stakes.beyond)])


def keep_repositories(
    repositories: Sequence[Scope], draft: Draft, most_bytes: int = _DEFAULT_BYTES
) -> list[dict[str, Any]]:
    """For `Record.repositories`. Raises OSError or `CannotKeep`."""
    moving = {name for scope in repositories for name in scope.refs}
    try:
        return [snapshot.take(scope, moving, draft, most_bytes)._asdict() for scope in repositories]
    except NoAnswer as error:
        raise CannotKeep(f"git could not copy what is at stake: {error}".removesuffix(": ")) from None
    except TimeoutError:
        raise CannotKeep("git took too long to copy what is at stake") from None


class _Follower:
    """Hands each command to the forecast of the working tree that it runs in."""

    def __init__(self, look: Look, touched: Collection[str]) -> None:
        self._look, self._touched = look, touched
        self._begun: list[str] = []  # the folders that `git init` makes repositories of
        self.paths: list[str] = []  # at stake in those
        self._may_be_new = False  # a folder that is not there yet may be a repository of its own by then
        self._foreach: tuple[Span, list[str]] | None = None  # the last such command, and its submodules
        self.forecasts: dict[str, Forecast] = {}

    def follow(self, runs: Runs, words: list[str]) -> None:
        """Raises `Unknown` if it cannot be told where."""
        self._may_be_new |= words[0] in ("clone", "init", "worktree")
        if words[0] == "init":
            folder = GitCommand(self._look, runs).path(words[-1] if words[1:] else ".")
            self._begun += [
                each for each in (folder, GitCommand(self._look, runs).folder) if _is_plain(each)
            ][:1]
        if words[0] not in KNOWN:
            return
        top = self._note(runs)
        # The analyser has what `foreach` starts run where `foreach` does.
        if self._foreach and self._foreach[0].touches(runs.site.span):
            for submodule in self._foreach[1]:
                self._note(runs._replace(folder=submodule))
        if top and words[:2] == ["submodule", "foreach"]:
            self._foreach = runs.site.span, [*self._submodules_below(top)]

    def _note(self, runs: Runs) -> str | None:
        command = GitCommand(self._look, _plain(runs))
        if self._may_be_new and not os.path.isdir(command.folder):
            return None
        begun = [each for each in self._begun if is_within(command.folder, each)]
        if begun and (command.name in ("clean", "rm", "stash") or command.options.has("--hard --force")):
            self.paths += paths_in(begun[-1])  # there is no git yet to ask which
        if top := command.folder if is_bare(command.folder) else self._look.survey.tree(command.folder):
            Subcommand(command, self._look.place.home or "", top, self._forecast_at).note()
        return top

    def _forecast_at(self, top: str) -> Forecast:
        if top not in self.forecasts:
            self.forecasts[top] = Forecast(Repository(top, self._look.survey.git(top)), self._touched)
        return self.forecasts[top]

    def _submodules_below(self, top: str) -> Iterator[str]:
        for name in self._forecast_at(top).submodules():
            yield f"{top}/{name}"
            yield from self._submodules_below(f"{top}/{name}")


def _is_plain(folder: str) -> bool:
    return os.path.isdir(folder) and not os.path.lexists(f"{folder}/.git")


def _plain(runs: Runs) -> Runs:
    """Pathspecs from a file are ones that only the run will tell."""
    for position, argument in enumerate(runs.arguments):
        if argument.text.startswith(_FROM_FILE):
            rest = runs.arguments[position + (2 if argument.text == _FROM_FILE else 1) :]
            return runs._replace(arguments=(*runs.arguments[:position], *rest, Value("--"), Value(HOLE)))
    return runs


def _may_lose(options: Invocation) -> bool:
    name = options.words[0]
    if name in ("fetch", "pull") and overwritten_by_fetch(options):
        return True
    return name in KNOWN and (name not in _LOSING_NOTHING or options.has("--abort --skip --amend"))


def _beyond(options: Invocation) -> Iterator[str]:
    name, *operands = options.words
    if name in ("push", "send-pack"):
        is_named = operands and not any(sign in operands[0] for sign in "/:@")  # an address may hold a token
        yield f"the push to {shown(operands[0]) if is_named else 'the remote'}"
    elif name == "reflog" and operands[:1] in (["expire"], ["delete"], ["drop"]):
        yield "the loss of the reflog"
    elif name == "prune" or (name == "gc" and options.has("--prune")):
        yield "the pruning of commits that were dropped earlier"
    elif name == "remote" and operands[:1] in (["remove"], ["rm"]):
        yield "the removal of a remote"


def _in_words(forecast: Forecast) -> Iterator[str]:
    repository, scope = forecast.repository, forecast.scope
    existing = [name for name in scope.refs if name in repository.refs]
    for prefix, noun, plural in ((BRANCHES, "branch", "branches"), (TAGS, "tag", "tags")):
        refs = [name for name in existing if name.startswith(prefix) and name != repository.branch]
        if len(refs) > _MOST_NAMED:
            yield count(len(refs), noun, plural)
        else:
            yield from (f"the {noun} {name.removeprefix(prefix)}" for name in refs)
    if repository.head and (at_head := repository.branch or HEAD) in existing:
        reaching = scope.refs[at_head]
        elsewhere = (f"--exclude={at_head.removeprefix(BRANCHES)}", "--branches", "--tags", "--remotes")
        others = [reaching] if reaching and not reaching.startswith(SYMBOLIC) else elsewhere
        commits = repository.git.count(repository.head, "--not", *others)
        yield count(commits, "commit") if commits else "where HEAD is"
    yield from dict.fromkeys(forecast.words)
    if scope.has_index and any(scope.has_all_names or name in scope.names for name in repository.staged):
        yield "the staged changes"
