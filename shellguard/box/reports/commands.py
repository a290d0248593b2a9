"""Observed command lines as effects, by the same tables that read a paste.

A box's home has few folders, so `rm -rf ~/thesis` changes no file there. Only its words tell.
"""

import posixpath
import re
from collections.abc import Iterator

from shellguard.analysis.effects.paths import as_text
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import EMPTY, HOME, From, Value
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    ChangesAccess,
    Deletes,
    Effect,
    RunsCode,
    Sends,
    Site,
    Writes,
)
from shellguard.analysis.effects.walker import Walker
from shellguard.analysis.programs.handlers.shells import SHELLS
from shellguard.box.reports.evidence import Evidence, Program
from shellguard.box.reports.identity import name_of
from shellguard.box.reports.routine import OwnFolders
from shellguard.box.reports.walking import Walk

# Longer code is a script, with branches that never ran. What did run has events of its own.
_LONGEST_COMMAND = 2000
_IN_EVERY_HOME = ("Documents", "Downloads")
_PIPE_REACH = 3  # how many starts apart two ends of a pipe can be


class Commands:
    """One walker reads them all in order, so that a download is followed from `curl -o` to where it runs."""

    def __init__(self, evidence: Evidence, site: Site) -> None:
        self._evidence = evidence
        self._walk = Walk(site)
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
            words[0] = Value(as_text(program.path))

        def run(walker: Walker, frame: Frame) -> Value:
            with walker.scope.process(inherits=False):
                # The box's home stands for whichever folder the user is in, as it does for the paste's text.
                if program.folder and program.folder != "~":
                    walker.scope.set("PWD", Value(as_text(program.folder)))
                return walker.run_program(words, frame._replace(stdin=stdin))

        return self._walk.step(f"a command line of {name_of(program)}", run)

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
        if isinstance(effect, Changes) and effect.kind is Change.LOCAL_WORK and name_of(program) == "git":
            return not self._own.holds(self._own.repository_of(program))
        return True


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
