"""Two ways to say what a program does: a handler, or rows in a table of acts."""

from collections.abc import Callable, Mapping

from shellguard.effects.call import Call
from shellguard.effects.programs.usage import Usage
from shellguard.effects.values import Value, unknown
from shellguard.effects.vocabulary import Change

# Returns what the program prints, or None if that is unknown.
Handler = Callable[[Call], Value | None]

_handlers: dict[str, list[Handler]] = {}
_acts: dict[str, list[tuple[str, Change, str]]] = {}
_valued: dict[str, str] = {}


def program(programs: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        for name in programs.split():
            _handlers.setdefault(name, []).append(handler)
        return handler

    return register


def acts(programs: str, kind: Change, rows: Mapping[str, str], *, valued: str = "") -> None:
    """Each row is a pattern for `Usage.match`, and what the program then does. The first that
    matches counts. `{}` stands for the operand after those in the pattern. `valued` names
    options whose value must never be taken for an operand.
    """
    for name in programs.split():
        _valued[name] = f"{_valued.get(name, '')} {valued}"
        _acts.setdefault(name, []).extend((pattern, kind, what) for pattern, what in rows.items())


def knows(name: str) -> bool:
    return name in _handlers or name in _acts


def names() -> list[str]:
    return list(_handlers | _acts)


def run(call: Call) -> Value:
    if call.name in _acts and not (usage := Usage(call.arguments, _valued[call.name])).only_looks:
        for pattern, kind, what in _acts[call.name]:
            if (subject := usage.match(pattern)) is not None:
                call.changes(kind, what.replace(" {}", f" {subject}" if subject else ""))
                break
    outputs = [handler(call) for handler in _handlers.get(call.name, ())]
    return next((output for output in outputs if output is not None), None) or unknown(call.stdin)
