"""The programs of a run as a tree, whole or cut down to those that tell most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from shellguard.box.reports.evidence import Program
from shellguard.box.reports.identity import WRAPPERS, ancestors, name_of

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
