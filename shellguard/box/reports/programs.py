"""The programs of a run: which each really is, whatever it calls itself, and the tree that they form."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from shellguard.box.reports.evidence import Evidence, Program
from shellguard.supervisor.protocol import SYSTEM_FOLDERS

_INTERPRETER = re.compile(r"node|nodejs|python[\d.]*|perl|ruby|(?:ba|da|z)?sh")
_DECORATION = re.compile(r"(?:-cli)?\.[cm]?js$|(?<=^pip)[\d.]+$")
_PRELOADED = "/etc/ld.so.preload"
_SEARCH_PATHS = ("LD_LIBRARY_PATH", "NODE_PATH", "PYTHONPATH", "PYTHONUSERBASE", "PERL5LIB", "RUBYLIB")
WRAPPERS = ("sudo", "doas", "env", "nohup", "timeout", "nice", "time", "xargs")
_FARTHEST_ANCESTOR = 100


def name_of(program: Program) -> str:
    """For an interpreter that is given a script, the script's."""
    return _DECORATION.sub("", posixpath.basename(_files_of(program)[-1]))


def is_the_systems(program: Program, evidence: Evidence) -> bool:
    """Whether it came with the box, the run has left its files alone, and no other code was put into it."""
    if program.path is None or is_injected(program, evidence):
        return False
    return all(
        _is_system(path) and not (evidence.is_changed(path) or path in evidence.rewritten)
        for path in _files_of(program)
    )


def is_injected(program: Program, evidence: Evidence) -> bool:
    """A search path does not count: package managers set those for all that they start."""
    return _PRELOADED in evidence.files or any(name not in _SEARCH_PATHS for name in program.injected)


def was_installed(program: Program, evidence: Evidence) -> bool:
    """Whether the run brought it, and left it there."""
    path = evidence.normal(_files_of(program)[-1])
    change = evidence.files.get(path)
    return change.change == "created" if change else evidence.is_changed(path) and not _is_system(path)


def command_line(program: Program) -> str:
    first, *rest = program.argv
    name = posixpath.basename(first) if _is_system(first) else first
    return " ".join([name, *(_quoted(word) for word in rest)])


def ancestors(program: Program) -> Iterator[Program]:
    """The nearest first."""
    for _ in range(_FARTHEST_ANCESTOR):
        if program.parent is None:
            return
        program = program.parent
        yield program


def started_by(program: Program) -> str | None:
    """The command of the paste's that it all began with, unless that is the program itself."""
    names = [name for each in ancestors(program) if (name := name_of(each)) not in WRAPPERS]
    return names[-1] if names and names[-1] != name_of(program) else None


def _is_system(path: str) -> bool:
    return path.startswith(SYSTEM_FOLDERS)


def _quoted(word: str) -> str:
    return word if word.split() == [word] else f"'{' '.join(word.split())}'"


def _files_of(program: Program) -> list[str]:
    path = program.path or program.argv[0]
    if _INTERPRETER.fullmatch(posixpath.basename(path)) and program.argv[1:]:
        script = program.argv[1]
        if script.startswith("/"):
            return [path, posixpath.normpath(script)]
    return [path]


# Every script is full of these.
_EVERYDAY = frozenset(
    "awk basename cat chmod cp cut date dirname expr find getconf getopt grep gzip head id ldd ln locale"
    " ls lsb_release mkdir mktemp mv od readlink realpath rm rmdir sed sleep sort stat tail tee touch tput tr"
    " uname uniq wc which xargs xz".split()
)


class Branch(NamedTuple):
    program: Program
    is_last: tuple[bool, ...]  # among its siblings, for each level from the second down to its own
    repeats: int


class Tree:
    def __init__(self, programs: Collection[Program]) -> None:
        self._stand_ins: dict[Program, Program] = {}
        self._children: defaultdict[Program | None, list[Program]] = defaultdict(list)
        self._parents: dict[Program, Program | None] = {}
        self._depths: dict[Program | None, int] = {None: 0}
        for program in programs:
            parent = program.parent and self._stand_ins[program.parent]
            if parent and program.parent and _is_the_same_command(program, program.parent):
                self._stand_ins[program] = parent
                continue
            self._stand_ins[program], self._parents[program] = program, parent
            self._depths[program] = self._depths[parent] + 1
            self._children[parent].append(program)

    def whole(self) -> list[Branch]:
        return list(self._branches(self._parents.keys()))

    def pruned(self, suspects: Collection[Program], rows: int) -> tuple[list[Branch], Counter[str]]:
        """Each suspect and the way to it, then what is nearest the top. Also the names of the rest."""
        chosen = {self._stand_ins[each] for suspect in suspects for each in (suspect, *ancestors(suspect))}
        commands = {program.argv for program in chosen}
        candidates = sorted(self._parents, key=lambda each: (name_of(each) in _EVERYDAY, self._depths[each]))
        is_crowded = len(candidates) > rows
        for program in candidates:
            if len(chosen) >= rows - is_crowded or (is_crowded and chosen and name_of(program) in _EVERYDAY):
                break
            has_a_place = self._parents[program] is None or self._parents[program] in chosen
            if has_a_place and not (is_crowded and program.argv in commands):
                chosen.add(program)
                commands.add(program.argv)
        return list(self._branches(chosen)), Counter(
            name_of(each) for each in candidates if each not in chosen
        )

    def _branches(self, chosen: Collection[Program]) -> Iterator[Branch]:
        pending = [Branch(each, (), count) for each, count in reversed(self._siblings(None, chosen))]
        while pending:
            yield (branch := pending.pop())
            below = reversed(self._siblings(branch.program, chosen))
            pending += [
                Branch(each, (*branch.is_last[-8:], index == 0), count)  # deeper levels share an indent
                for index, (each, count) in enumerate(below)
            ]

    def _siblings(self, parent: Program | None, chosen: Collection[Program]) -> list[tuple[Program, int]]:
        """The same childless command, run again and again, is one."""
        merged: list[tuple[Program, int]] = []
        for program in (each for each in self._children[parent] if each in chosen):
            last, count = merged[-1] if merged else (None, 0)
            is_again = last is not None and (last.argv, last.exit_code) == (program.argv, program.exit_code)
            if last and is_again and not (self._children[last] or self._children[program]):
                merged[-1] = last, count + 1
            else:
                merged.append((program, 1))
        return merged


def _is_the_same_command(program: Program, parent: Program) -> bool:
    """A script that has become its interpreter, as with `#!/usr/bin/env node`, or what sudo was given."""
    if program.argv[2:] == parent.argv[1:] and program.argv[1:2] and name_of(program) == name_of(parent):
        return True
    command = program.argv[2:] if program.argv[1:2] == ("--",) else program.argv[1:]
    is_handed_on = parent.argv[len(parent.argv) - len(command) :] == command
    return name_of(parent) in WRAPPERS and name_of(parent) != "xargs" and is_handed_on
