"""Two ways to say what a program does: a handler, or rows in a table of acts.

Either way, name the program in `index.py` too.
"""

import sys
from collections.abc import Callable, Mapping
from functools import cache

from shellguard.analysis.effects.values import Value, unknown
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.index import PROGRAMS_IN
from shellguard.analysis.programs.usage import Usage

# Returns what the program prints, or None if that is unknown.
Handler = Callable[[Call], Value | None]


class Knowledge:
    def __init__(self) -> None:
        self.handlers: list[Handler] = []
        self.acts: list[tuple[str, Change, str]] = []
        self.valued = ""


# By module and program, so that the order in which modules happen to be imported changes nothing.
REGISTERED: dict[tuple[str, str], Knowledge] = {}
_NAMES = dict.fromkeys(" ".join(PROGRAMS_IN.values()).split())


def program(programs: str) -> Callable[[Handler], Handler]:
    entries = _entries(programs)

    def register(handler: Handler) -> Handler:
        for entry in entries:
            entry.handlers.append(handler)
        return handler

    return register


def acts(programs: str, kind: Change, rows: Mapping[str, str], *, valued: str = "") -> None:
    """Each row is a pattern for `Usage.match`, and what the program then does. The first that
    matches counts. `{}` stands for the operand after those in the pattern. `valued` names
    options whose value must never be taken for an operand.
    """
    for entry in _entries(programs):
        entry.valued += f" {valued}"
        entry.acts += [(pattern, kind, what) for pattern, what in rows.items()]


def knows(name: str) -> bool:
    return name in _NAMES


def names() -> list[str]:
    return list(_NAMES)


def run(call: Call) -> Value:
    known = knowledge_of(call.name)
    if known.acts and not (usage := Usage(call.arguments, known.valued)).only_looks:
        for pattern, kind, what in known.acts:
            if (subject := usage.match(pattern)) is not None:
                call.changes(kind, what.replace(" {}", f" {subject}" if subject else ""))
                break
    outputs = [handler(call) for handler in known.handlers]
    return next(filter(None, outputs), None) or unknown(call.stdin)


@cache
def knowledge_of(name: str) -> Knowledge:
    known = Knowledge()
    for family, programs in PROGRAMS_IN.items():
        if f" {name} " in f" {programs} ":
            module = f"{__package__}.handlers.{family}"
            __import__(module)
            entry = REGISTERED[module, name]
            known.handlers += entry.handlers
            known.acts += entry.acts
            known.valued += entry.valued
    return known


def _entries(programs: str) -> list[Knowledge]:
    """Those of the module that has called `program` or `acts`."""
    module = sys._getframe(2).f_globals["__name__"]
    return [REGISTERED.setdefault((module, name), Knowledge()) for name in programs.split()]
