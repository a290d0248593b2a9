"""`find`. What it finds is modelled as patterns: `~/**/*.log` for `find ~ -name '*.log'`."""

from itertools import takewhile

from shellguard.effects.call import Call
from shellguard.effects.paths import EVERYTHING_BELOW
from shellguard.effects.programs.registry import program
from shellguard.effects.programs.wrappers import filled
from shellguard.effects.values import HOLE, Value, join, never_empty

_NAME_TESTS = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename"})
_RUNNERS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_NEGATIONS = frozenset({"!", "-not"})
# These leave out little or nothing.
_BROAD = frozenset(
    "-type -depth -mindepth -maxdepth -xdev -mount -print -print0 -ls -delete -follow -noleaf -prune"
    " -true -a -and -o -or -not -writable -readable".split()
)


@program("find gfind")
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
    if "-empty" in tests:
        return [f"**/{HOLE}.empty"]
    names, narrowed = [], False
    for index, test in enumerate(tests):
        negated = index > 0 and tests[index - 1] in _NEGATIONS
        if test in _NAME_TESTS and not negated and "-prune" not in tests[index + 2 : index + 3]:
            names += [name.removeprefix("./").removeprefix("*/") for name in tests[index + 1 : index + 2]]
        elif test[:1] == "-" and test[1:2].isalpha() and test not in _BROAD:
            narrowed = True
    if names and "*" not in names:
        return [f"**/{name}" for name in names]
    if narrowed:
        return [f"**/{HOLE}"]
    return ["*" if "-maxdepth" in tests else EVERYTHING_BELOW]
