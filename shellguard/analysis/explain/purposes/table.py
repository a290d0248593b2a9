"""Rows of a pattern, as for `Usage`, and what the program then does. The first row that fits counts.

| in the words | stands for |
|---|---|
| `{}`, `{all}` | the first operand after those in the pattern; all of them |
| `{path}`, `{paths}` | the same, resolved |
| `{sources}`, `{target}` | all but the last, resolved; the last |
| `{-b|--branch}`, `{path -C}` | an option's value; the same, resolved |

A row fits only if each of these has a value. Empty words leave it to the program's effects.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from shellguard.analysis.effects.values import Value, shown
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.explain.undo import Undo
from shellguard.analysis.paste.secrets import excerpt
from shellguard.analysis.programs.options import Options
from shellguard.analysis.programs.usage import Usage
from shellguard.wording import listed

LOOKS, THIS_SHELL, POSSIBLE, IF_NEW, UNKNOWN, IMPOSSIBLE = Undo

_MOST_NAMED, _LONGEST_NAME = 6, 200
_BLANK = re.compile(r"\{([^}]*)\}")
_OPERANDS = {
    **dict.fromkeys(("", "path"), slice(1)),
    **dict.fromkeys(("all", "paths"), slice(None)),
    "sources": slice(-1),
    "target": slice(-1, None),
}


class Purpose(NamedTuple):
    words: str
    undo: Undo
    named: tuple[str, ...] = ()  # what fills its blanks


class _Row(NamedTuple):
    pattern: str
    words: str
    undo: Undo
    unless: str


_ROWS: dict[str, list[_Row]] = {}
_VALUED: dict[str, str] = {}


def does(
    programs: str, undo: Undo, rows: Mapping[str, str] | str, *, valued: str = "", unless: str = ""
) -> None:
    """`valued` names options that take a value. The rows do not fit if an argument matches `unless`."""
    for name in programs.split():
        _VALUED[name] = f"{_VALUED.get(name, '')} {valued}"
        for pattern, words in ({"": rows} if isinstance(rows, str) else rows).items():
            _ROWS.setdefault(name, []).append(_Row(pattern, words, undo, unless))


def has_subcommands(program: str) -> bool:
    return any(row.pattern[:1].isalpha() for row in _ROWS.get(program, ()))


def purpose_of(command: Runs, resolve: Callable[[str], str]) -> Purpose | None:
    name = re.sub(r"^(python|pip)[\d.]+$", r"\1", command.program)
    if name not in _ROWS:
        return None
    arguments = [each for argument in command.arguments for each in _apart(argument, _VALUED[name].split())]
    usage, options = Usage(arguments, _VALUED[name]), Options(arguments, _VALUED[name])
    fitting = (
        _filled(row, operands, options, resolve)
        for row in _ROWS[name]
        if (operands := usage.operands_after(row.pattern)) is not None
        and not (row.unless and any(re.search(row.unless, each.text) for each in command.arguments))
    )
    purpose = next(filter(None, fitting), None)
    # What `--help` or `--dry-run` means to a script that the program starts is up to that script.
    is_for_program = has_subcommands(name) and not (purpose and purpose.words.startswith("runs"))
    if usage.only_looks and (is_for_program or (len(command.arguments) == 1 and not options.operands)):
        return Purpose(f"asks {command.program} for its help or version, or for a dry run", Undo.NEEDLESS)
    return purpose


def _apart(argument: Value, valued: list[str]) -> list[Value]:
    """`-czf` as `-cz -f`, so that the word after it is known for a value."""
    text = argument.text
    if not re.fullmatch("-[A-Za-z]{2,9}", text):
        return [argument]
    *others, last = (f"-{letter}" in valued for letter in text[1:])
    return [Value(text[:-1]), Value(f"-{text[-1]}")] if last and not any(others) else [argument]


def _filled(
    row: _Row, operands: list[str], options: Options, resolve: Callable[[str], str]
) -> Purpose | None:
    def values(blank: str) -> list[str]:
        kind, dash, names = blank.partition("-")
        found = (
            [shown(value.text) for value in options.values(f"-{names}".replace("|", " "))]
            if dash
            else operands[_OPERANDS[kind]]
        )
        return [each if kind in ("", "all") else resolve(each) for each in found if each]

    blanks = {blank: values(blank) for blank in _BLANK.findall(row.words)}
    if not all(blanks.values()):
        return None
    words = _BLANK.sub(lambda blank: _some_of(blanks[blank[1]]), row.words)
    return Purpose(words, row.undo, tuple(value for each in blanks.values() for value in each[:_MOST_NAMED]))


def _some_of(values: list[str]) -> str:
    more = [f"{len(values) - _MOST_NAMED} more"] * (len(values) > _MOST_NAMED)
    return listed([*(excerpt(value, _LONGEST_NAME) for value in values[:_MOST_NAMED]), *more])
