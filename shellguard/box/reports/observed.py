"""Observed command lines and changed files as effects, by the walker and the tables that read a paste.

Both are needed. A box's home has few folders, so `rm -rf ~/thesis` changes no file there: only its words
tell. And what a line in an rc file would do is worked out from the file.
"""

import posixpath
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from shellguard.analysis.effects.paths import as_text
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.sensitive_paths import CRON_TABLES, SERVICE_FILES, STARTUP_FILES
from shellguard.analysis.effects.values import EMPTY, HOME, From, Value, unknown
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    ChangesAccess,
    Deletes,
    Effect,
    Reads,
    RunsCode,
    Sends,
    Site,
    Unseen,
    Writes,
)
from shellguard.analysis.effects.walker import Walker
from shellguard.analysis.limits import Budget, LimitReached, OutOfTime
from shellguard.analysis.programs.handlers.shells import SHELLS
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Dialect
from shellguard.box.reports.evidence import Evidence, Program, diff_lines
from shellguard.box.reports.programs import name_of
from shellguard.box.reports.routine import OwnFolders
from shellguard.supervisor.protocol import FileChange

MOST_SECONDS = 10.0  # of processor time, for all the observations of one kind

# Longer code is a script, with branches that never ran. What did run has events of its own.
_LONGEST_COMMAND = 2000
_IN_EVERY_HOME = ("Documents", "Downloads")
_PIPE_REACH = 3  # how many starts apart two ends of a pipe can be

_GIT_WITH_STEPS = frozenset("gc maintenance stash worktree merge pull rebase am cherry-pick revert".split())

_USUAL_MODES = (0o600, 0o644, 0o700, 0o755, 0o1777)


class _Walk:
    """What one observation writes, a later one can read. None can use up the time of the others."""

    def __init__(self, site: Site) -> None:
        self._walker = Walker("", Budget())
        self._frame = Frame(site, Dialect(), offset=None)
        self._deadline = time.thread_time() + MOST_SECONDS

    def check_clock(self) -> None:
        if time.thread_time() > self._deadline:
            raise OutOfTime

    def step(
        self, subject: str, action: Callable[[Walker, Frame], Value | None]
    ) -> tuple[list[Effect], Value]:
        """The effects of `action`, and what it prints. Raises `OutOfTime` once all the time is spent."""
        self.check_clock()
        walker = self._walker
        walker.budget, walker.effects = Budget(), []
        try:
            return walker.effects, action(walker, self._frame) or EMPTY
        except (LimitReached, RecursionError):
            return [*walker.effects, Unseen(self._frame.site, f"{subject} is too involved to judge")], EMPTY


class Commands:
    """One walker reads them all in order, so that a download is followed from `curl -o` to where it runs."""

    def __init__(self, evidence: Evidence, site: Site) -> None:
        self._evidence = evidence
        self._walk = _Walk(site)
        self._own = OwnFolders(evidence)

    def effects(self) -> Iterator[tuple[Program, list[Effect]]]:
        """Raises `OutOfTime`."""
        programs = list(self._evidence.programs.values())
        seen = set()
        for index, program in enumerate(programs):
            self._own.note(program)
            if (key := (program.argv, program.path, program.folder, program.exit_code)) in seen:
                continue
            effects, output = self.read(program)
            yield program, [effect for effect in _with_wildcard(effects) if self._is_news(effect, program)]
            if not output.origin(From.DOWNLOAD):
                seen.add(key)
                continue
            for other in programs[max(index - _PIPE_REACH, 0) : index + _PIPE_REACH + 1]:
                if _may_be_piped(program, other):
                    yield other, [each for each in self.read(other, output)[0] if isinstance(each, RunsCode)]

    def read(self, program: Program, stdin: Value = EMPTY) -> tuple[list[Effect], Value]:
        """All that its words say that it does, and what it prints."""
        words = [Value(self._evidence.with_tildes(word, HOME)) for word in program.argv]
        if program.path:
            words[0] = Value(as_text(self._evidence.absolute(program.path)))

        def run(walker: Walker, frame: Frame) -> Value:
            with walker.scope.process(inherits=False):
                # With no project, the box's home stands for the current folder, as in the paste's text.
                if program.folder and (program.folder != "~" or self._evidence.project):
                    walker.scope.set("PWD", Value(as_text(self._evidence.absolute(program.folder))))
                return walker.run_program(words, frame._replace(stdin=stdin))

        effects, output = self._walk.step(f"a command line of {name_of(program)}", run)
        return [*map(self._with_a_relative_path, effects)], output

    def is_in_the_project(self, effect: Effect, program: Program) -> bool:
        """Whether all that it can lose is the project's."""
        if _discards_work(effect, program):
            return self._evidence.is_in_the_project(self._own.repository_of(program))
        return isinstance(effect, Deletes | Writes) and self._evidence.is_in_the_project(effect.path)

    def _with_a_relative_path(self, effect: Effect) -> Effect:
        if isinstance(effect, Reads | Writes | Deletes | ChangesAccess):
            return effect._replace(path=self._evidence.relative(effect.path))
        return effect

    def _is_news(self, effect: Effect, program: Program) -> bool:
        """Whether no other event says it better."""
        if _runs_shell_code(program):  # its commands are seen one by one, but not how data flows between them
            is_brief = sum(map(len, program.argv)) <= _LONGEST_COMMAND
            return is_brief and isinstance(effect, RunsCode | Sends) and not effect.site.later
        if effect.site.later or isinstance(effect, Writes):
            is_in_the_files = self._evidence.sees("files") and not program.exit_code
            return not is_in_the_files or name_of(program) in ("crontab", "at")
        if isinstance(effect, Deletes | ChangesAccess):
            return not self._own.holds(effect.path)
        if _discards_work(effect, program):
            return not (_is_a_step_of_git(program) or self._own.holds(self._own.repository_of(program)))
        return True


def _is_a_step_of_git(program: Program) -> bool:
    """`git stash` runs `git reset --hard` once it has saved the changes, and `git gc` runs `git prune`."""
    parent = program.parent
    if parent is None or name_of(parent) != "git":
        return False
    return "".join(Invocation("git", [*map(Value, parent.argv[1:])]).words[:1]) in _GIT_WITH_STEPS


def _discards_work(effect: Effect, program: Program) -> bool:
    return isinstance(effect, Changes) and effect.kind is Change.LOCAL_WORK and name_of(program) == "git"


def _with_wildcard(effects: list[Effect]) -> list[Effect]:
    """A shell has expanded `rm -rf ~/*` before rm starts, to the few folders that a box's home has."""
    deleted = {each.path: each for each in effects if isinstance(each, Deletes)}
    for start in ("~/", ""):
        if all(start + name in deleted for name in _IN_EVERY_HOME):
            matched = [each for path, each in deleted.items() if re.fullmatch(f"{start}[^./~][^/]*", path)]
            return [matched[0]._replace(path=f"{start}*"), *(each for each in effects if each not in matched)]
    return effects


def _runs_shell_code(program: Program) -> bool:
    """Also behind `sudo` or `env`."""
    return any(posixpath.basename(word) in SHELLS.split() for word in program.argv[:3]) and any(
        re.fullmatch(r"-[a-z]*c", word) for word in program.argv[1:5]
    )


def _may_be_piped(source: Program, other: Program) -> bool:
    """Pipes are not observed, but their two ends are started by one shell and run side by side."""
    first, second = sorted((source, other), key=lambda each: each.started)
    side_by_side = first.ended is None or first.ended > second.started
    return other is not source and other.parent is source.parent and side_by_side


def file_effects(evidence: Evidence, site: Site) -> Iterator[tuple[FileChange, list[Effect]]]:
    """What runs later is walked last, to follow a line into a file that it sources, and is given first.

    Raises `OutOfTime`.
    """
    walk = _Walk(site)

    def effects_of(change: FileChange, runs_later: bool) -> tuple[FileChange, list[Effect]]:
        action = partial(_walk_file, change, runs_later, change.path not in evidence.files)
        return change, walk.step(f"what it wrote to {change.path}", action)[0]

    later, others = [], []
    refused = (FileChange(path, "created") for path in evidence.failed_writes if path not in evidence.files)
    for change in chain(evidence.files.values(), refused):
        if evidence.is_for_the_review(change):
            continue
        if not _runs_later(change.path):
            others.append(effects_of(change, runs_later=False))
        elif not _is_inert(change.path):
            later.append(change)
    for found in chain((effects_of(change, runs_later=True) for change in later), others):
        walk.check_clock()  # judging takes time too
        yield found


def _walk_file(change: FileChange, runs_later: bool, is_refused: bool, walker: Walker, frame: Frame) -> None:
    path, site = change.path, frame.site
    if change.change == "deleted":
        walker.emit(Deletes(site, path, recursive=change.kind == "folder"))
        return
    is_usual = change.change == "created" and change.mode in _USUAL_MODES
    if change.mode is not None and change.kind != "link" and not is_usual:
        walker.emit(ChangesAccess(site, path, False, f"{change.mode:03o}"))
    if change.kind == "folder":
        if change.inside and runs_later:
            walker.emit(Unseen(site, f"what it put in {path} was not listed"))
        return
    if _is_for_direnv(path):
        walker.emit(Changes(site, Change.ROUTINE, f"changes {path}, which direnv runs in your shell"))
    if change.diff is not None:
        content = Value("".join(f"{line}\n" for line in diff_lines(change, "+")))
        walker.files.write(path, content, frame, append=not _replaces(change))
        if _is_for_direnv(path):
            with walker.scope.subshell():
                walker.run_code(content, frame.later("whenever you enter the folder"))
    elif change.change == "created" or change.mode is None or change.kind == "link":
        walker.files.write(path, unknown(), frame, append=change.change == "created" or change.kind != "link")
        if change.size and change.kind == "file" and runs_later:
            walker.emit(Unseen(site, f"what it wrote to {path} is too long, or not text"))
        elif runs_later and is_refused:
            walker.emit(Unseen(site, f"it tried to write {path}, which the box did not allow"))


def _replaces(change: FileChange) -> bool:
    """Whether no line of the old file is left beside the changes."""
    marks = {line[:1] for line in (change.diff or "").split("\n")}
    return "-" in marks and " " not in marks


def _runs_later(path: str) -> bool:
    tables = (STARTUP_FILES, CRON_TABLES, SERVICE_FILES)
    return _is_for_direnv(path) or any(each.find(path) for each in tables)


def _is_for_direnv(path: str) -> bool:
    """Elsewhere than in a project, it is that of something downloaded."""
    return posixpath.basename(path) == ".envrc" and not path.startswith(("/", "~"))


def _is_inert(path: str) -> bool:
    """Named like a file that matters, in a place where nothing obeys it."""
    return "/.git/hooks/" in f"/{path}" and path.endswith(".sample")
