"""`find`. What it finds is modelled as patterns: `~/**/*.log` for `find ~ -name '*.log'`."""

from itertools import takewhile

from shellguard.analysis.effects.paths import EVERYTHING_BELOW
from shellguard.analysis.effects.values import HOLE, Value, join, never_empty
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.wrappers import filled

_NAME_TESTS = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename"})
_RUNNERS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_NEGATIONS = frozenset({"!", "-not"})
# These leave out little or nothing.
_BROAD = frozenset(
    "-type -depth -mindepth -maxdepth -xdev -mount -print -print0 -ls -delete -follow -noleaf -prune"
    " -true -a -and -o -or -not -writable -readable".split()
)


def find(call: Call) -> Value:
    arguments = [each for each in call.arguments if each.text not in ("-H", "-L", "-P", "-E", "-x", "-s")]
    starts = list(takewhile(lambda each: not each.text.startswith(("-", "(", "!")), arguments))
    tests, commands = _split(arguments[len(starts) :])
    # `-delete` acts where it stands, so tests that come after it hold nothing back.
    names = _names(tests[: tests.index("-delete")] if "-delete" in tests else tests)
    found = [
        start.with_text(f"{_start(start.text)}/{name}") for start in starts or [Value(".")] for name in names
    ]
    outputs = []
    for path in found:
        if "-delete" in tests:
            call.delete(path, recursive=True)
        for command in commands:
            outputs.append(call.run(filled(command, "{}", path)))
    return join(outputs if commands else [path.with_text(path.text + "\n") for path in found])


def _start(text: str) -> str:
    """With an empty variable for its whole starting point, `find` does not start at the root."""
    return text if "/" in text else never_empty(text)


def _split(expression: list[Value]) -> tuple[list[str], list[list[Value]]]:
    tests: list[str] = []
    commands = []
    waiting = iter(expression)
    for argument in waiting:
        if argument.text in _RUNNERS:
            commands.append(list(takewhile(lambda each: each.text not in (";", "+"), waiting)))
        else:
            tests.append(argument.text)
    return tests, commands


def _names(tests: list[str]) -> list[str]:
    """Each side of an `-o` finds something, apart from one that only prunes."""
    sides: list[list[str]] = [[]]
    depth = 0
    for test in tests:
        depth += (test == "(") - (test == ")")
        if test in ("-o", "-or") and depth == 0:
            sides.append([])
        else:
            sides[-1].append(test)
    kept = [side for side in sides[:-1] if "-prune" not in side] + sides[-1:]
    return [name for side in kept for name in _names_on_one_side(side)]


def _names_on_one_side(tests: list[str]) -> list[str]:
    names, narrowed = [], False
    for index, test in enumerate(tests):
        if index and tests[index - 1] in _NEGATIONS:  # all but a few is as good as all
            continue
        if test == "-empty":
            return [f"**/{HOLE}.empty"]
        if test in _NAME_TESTS:
            names += [name.removeprefix("./").removeprefix("*/") for name in tests[index + 1 : index + 2]]
        elif test[:1] == "-" and test[1:2].isalpha() and test not in _BROAD:
            narrowed = True
    if names and "*" not in names:
        return [f"**/{name}" for name in names]
    if narrowed:
        return [f"**/{HOLE}"]
    return ["*" if "-maxdepth" in tests else EVERYTHING_BELOW]
