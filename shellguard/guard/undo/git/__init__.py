"""git's own state: what a paste may change of it, keeping that, and putting it back.

`forecast` and `subcommands` find the `Scope`, `snapshot` keeps it, and `rewind` puts it back.
"""

import os
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import HOLE, Value, shown
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.place import Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Dialect
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses.journal import GitCommand
from shellguard.guard.machine.losses.look import Look
from shellguard.guard.machine.losses.survey import Survey
from shellguard.guard.machine.processes import Processes
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo.git import snapshot
from shellguard.guard.undo.git.forecast import Forecast
from shellguard.guard.undo.git.repository import BRANCHES, HEAD, SYMBOLIC, TAGS, Repository, is_bare
from shellguard.guard.undo.git.scope import Scope
from shellguard.guard.undo.git.subcommands import KNOWN, Subcommand
from shellguard.guard.undo.records import CannotKeep
from shellguard.guard.undo.shelf import Draft
from shellguard.lazy import Any, NamedTuple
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


def git_stakes(commands: Sequence[Runs], place: Place, deadline: Deadline) -> GitStakes:
    """`commands` are a paste's local runs of git, in order. It only reads.

    Raises `TimeoutError` or `NoAnswer`.
    """
    processes = Processes()
    look = Look("", Dialect(), place, Survey(place, processes, deadline), deadline)
    forecasts: dict[str, Forecast] = {}

    def forecast_at(top: str) -> Forecast:
        if top not in forecasts:
            forecasts[top] = Forecast(Repository(top, look.survey.git(top)))
        return forecasts[top]

    stakes = GitStakes([], [], [], [])
    may_be_new = False
    try:
        for runs in commands:
            options = Invocation(runs.program, runs.arguments)
            name = options.words[0] if options.words else ""
            may_be_new |= name in ("clone", "init", "worktree")
            if options.only_looks:
                continue
            stakes.beyond.extend(_beyond(name, options))
            try:
                if name in KNOWN and (
                    top := _top(command := GitCommand(look, _plain(runs)), look, may_be_new)
                ):
                    Subcommand(command, place.home or "", top, forecast_at).note()
            except Unknown:
                if name not in _LOSING_NOTHING:
                    stakes.beyond.append(f"what `git {name}` does, since only the run will tell where")
        for forecast in (each for each in forecasts.values() if each.loses):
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


def _plain(runs: Runs) -> Runs:
    """Pathspecs from a file are ones that only the run will tell."""
    for position, argument in enumerate(runs.arguments):
        if argument.text.startswith(_FROM_FILE):
            rest = runs.arguments[position + (2 if argument.text == _FROM_FILE else 1) :]
            return runs._replace(arguments=(*runs.arguments[:position], *rest, Value("--"), Value(HOLE)))
    return runs


def _top(command: GitCommand, look: Look, may_be_new: bool) -> str | None:
    if may_be_new and not os.path.isdir(command.folder):
        return None
    return command.folder if is_bare(command.folder) else look.survey.tree(command.folder)


def _beyond(name: str, options: Invocation) -> Iterator[str]:
    operands = options.words[1:]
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
