"""Which program a process is. What it calls itself counts for nothing."""

import posixpath
import re
from collections.abc import Iterator

from shellguard.box.reports.evidence import Evidence, Program
from shellguard.supervisor.protocol import SYSTEM_FOLDERS

_INTERPRETER = re.compile(r"node|nodejs|python[\d.]*|perl|ruby|(?:ba|da|z)?sh")
_DECORATION = re.compile(r"(?:-cli)?\.[cm]?js$|(?<=^pip)[\d.]+$")
_PRELOADED = "/etc/ld.so.preload"
_SEARCH_PATHS = ("LD_LIBRARY_PATH", "NODE_PATH", "PYTHONPATH", "PYTHONUSERBASE", "PERL5LIB", "RUBYLIB")
WRAPPERS = ("sudo", "env", "nohup", "timeout", "nice", "time", "xargs")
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
