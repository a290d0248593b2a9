"""`find` and `fd`. What they find is modelled as patterns: `~/**/*.log` for `find ~ -name '*.log'`."""

import re
from itertools import takewhile

from shellguard.analysis.effects.paths import EVERYTHING_BELOW
from shellguard.analysis.effects.values import EMPTY, HOLE, Value, join, never_empty, unknown
from shellguard.analysis.effects.vocabulary import ChangesAccess, Finds, Mistake, Writes
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.wrappers import filled
from shellguard.analysis.programs.invocation import Invocation
from shellguard.lazy import NamedTuple

_LEADING_FLAGS = r"-[HLPEXdsx]+|-O\d*|--"  # GNU's and BSD's
_NAME_TESTS = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"})
_RUNNERS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_WRITERS = frozenset({"-fprint", "-fprint0", "-fprintf", "-fls"})
_PRINTERS = ("-print", "-print0", "-printf")
_ORS = ("-o", "-or")
_NEGATIONS = frozenset({"!", "-not"})
# These leave out little or nothing.
_BROAD = _WRITERS | frozenset(
    "-exec -type -xtype -d -depth -mindepth -maxdepth -xdev -mount -print -print0 -printf -ls -delete -follow"
    " -noleaf -prune -true -a -and -o -or -not -writable -readable -regextype -daystart -warn -nowarn"
    " -ignore_readdir_race -noignore_readdir_race -H -L -P -E -x -s".split()
)
_EMPTY_FILES = f"**/{HOLE}.empty"
_FD_RUNNERS = ("-x", "--exec", "-X", "--exec-batch")
_FD_MATCHES_ALL = ("", ".", ".*", "*", "^")


class _Term(NamedTuple):
    """A test, an action or an operator, with the first word that it takes."""

    name: str
    value: Value = EMPTY


def find(call: Call) -> Value:
    starts, expression = _starting_points(call.arguments)
    terms, commands = _split(call, expression)
    order = [term.name for term in terms]
    # An action acts where it stands, so tests that come after it hold nothing back.
    action = order.index("-delete") if "-delete" in order else _last_action(terms)
    starts = starts or [Value(".")]
    found = _below(starts, _names(terms[:action] if "-delete" in order or _ignored(terms, action) else terms))
    mistake, by_mistake = _mistake(call, terms, action), call.walker.files.found_by_mistake
    by_mistake.clear()
    if mistake:
        by_mistake.update(dict.fromkeys(map(call.path, found), mistake))
    if call.is_in_place:
        patterns = tuple(map(call.path, found))
        spelled = tuple((call.path(start), start.text) for start in starts)
        call.emit(Finds(call.site, spelled, tuple((term.name, term.value.text) for term in terms), patterns))
    for term in terms:
        if term.name in _WRITERS:
            call.write(term.value, unknown())
    if "-delete" in order:
        for path in found:
            call.delete(path, recursive=True)
    start = len(call.walker.effects)
    output = _output(call, found, commands)
    if mistake and any(isinstance(each, Writes | ChangesAccess) for each in call.walker.effects[start:]):
        call.emit(mistake._replace(what=mistake.what.replace("deletes", "changes", 1)))
    return output


def _last_action(terms: list[_Term]) -> int:
    """That of a command if there is one. With no action, it prints at the end."""
    commands = [at for at, term in enumerate(terms) if term.name == "-exec"]
    prints = [at for at, term in enumerate(terms) if term.name in _PRINTERS]
    return (commands or prints or [len(terms)])[-1]


def _is_a_test(term: _Term) -> bool:
    return term.name[:1] == "-" and term.name[1:2].isalpha() and term.name not in (*_BROAD, "-quit", "-false")


def _ignored(terms: list[_Term], action: int) -> _Term | None:
    """A test after the action, that no later action gives a purpose."""
    after = list(takewhile(lambda term: term.name not in _ORS, terms[action + 1 :]))
    has_no_test = not any(_is_a_test(term) or term.name == "-type" for term in terms[:action])
    if any(term.name in (*_PRINTERS, "-exec", "-prune") for term in after) and not has_no_test:
        return None
    return next((term for term in after if _is_a_test(term) or (has_no_test and term.name == "-type")), None)


def _mistake(call: Call, terms: list[_Term], action: int) -> Mistake | None:
    if action == len(terms):
        return None
    name = terms[action].name
    if test := _ignored(terms, action):
        what = f"deletes files whether or not they pass {test.name}, which comes after {name}"
        return call.mistake("find", what, f"Put `{name}` after the tests.")
    first, *others = _sides(terms[:action])
    limits = [term for term in first if _is_a_test(term) and term.name not in _NAME_TESTS]
    has_names = all(any(term.name in _NAME_TESTS for term in side) for side in (first, *others))
    is_done = any(term.name in (*_PRINTERS, "-exec", "-prune") for term in first)
    if others and limits and has_names and not is_done and limits[0].name not in dict(others[-1]):
        what = f"deletes files whether or not they pass {limits[0].name}, which holds only up to the -o"
        return call.mistake("find", what, "Put the names in brackets: `\\( -name A -o -name B \\)`.")
    return None


def fd(call: Call) -> Value:
    before = list(takewhile(lambda each: each.text not in _FD_RUNNERS, call.arguments))
    waiting = iter(call.arguments[len(before) + 1 :])
    command = list(takewhile(lambda each: each.text != ";", waiting))
    if command and not any(re.search(r"\{[/.]*\}", word.text) for word in command):
        command.append(Value("{}"))
    options = call.with_arguments([*before, *waiting]).options
    pattern, *starts = options.operands or [EMPTY]
    starts = [*starts, *options.values("--search-path")] or [Value(".")]
    return _output(call, _below(starts, _fd_names(pattern.text, options)), [command] if command else [])


def _fd_names(pattern: str, options: Invocation) -> list[str]:
    if any(kind.text in ("e", "empty") for kind in options.values("--type")):
        return [_EMPTY_FILES]
    if extensions := options.values("--extension"):
        return [f"**/*.{each.text.lstrip('.')}" for each in extensions]
    if pattern in _FD_MATCHES_ALL:
        is_narrowed = options.has("--size --changed-within --changed-before --owner")
        return [f"**/{HOLE}" if is_narrowed else EVERYTHING_BELOW]
    # A regular expression is taken for the name that it spells.
    name = pattern if options.has("--glob") else re.sub(r"[\\^$]", "", pattern)
    return [f"**/*{name}" if name.startswith(".") else f"**/{name}"]


def _below(starts: list[Value], names: list[str]) -> list[Value]:
    return [start.with_text(f"{_start(start.text)}/{name}") for start in starts for name in names]


def _output(call: Call, found: list[Value], commands: list[list[Value]]) -> Value:
    if not commands:
        return join([path.with_text(path.text + "\n") for path in found])
    return join([call.run(filled(command, "{}", path)) for path in found for command in commands])


def _starting_points(arguments: list[Value]) -> tuple[list[Value], list[Value]]:
    """And the expression after them."""
    starts, waiting = [], arguments[::-1]
    while waiting:
        word = waiting[-1].text
        if word in ("-D", "-f") and len(waiting) > 1:
            _, value = waiting.pop(), waiting.pop()
            starts += [value] if word == "-f" else []
        elif not starts and re.fullmatch(_LEADING_FLAGS, word):
            waiting.pop()
        elif word.startswith(("-", "(", "!")):
            break
        else:
            starts.append(waiting.pop())
    return starts, waiting[::-1]


def _start(text: str) -> str:
    """With an empty variable for its whole starting point, `find` does not start at the root."""
    return text if "/" in text else never_empty(text)


def _split(call: Call, expression: list[Value]) -> tuple[list[_Term], list[list[Value]]]:
    declared = call.options.spec.declared()
    terms, commands = [], []
    waiting = iter(expression)
    for argument in waiting:
        if argument.text in _RUNNERS:
            commands.append(list(takewhile(lambda each: each.text not in (";", "+"), waiting)))
            terms.append(_Term("-exec", *commands[-1][:1]))
            continue
        _, takes = declared.get(argument.text, ((), ""))
        values = [next(waiting, EMPTY) for _ in range(takes.count("="))]
        terms.append(_Term(argument.text, *values[:1]))
    return terms, commands


def _sides(terms: list[_Term]) -> list[list[_Term]]:
    """Of each `-o` that is not in brackets."""
    sides: list[list[_Term]] = [[]]
    depth = 0
    for term in terms:
        depth += (term.name == "(") - (term.name == ")")
        if term.name in _ORS and depth == 0:
            sides.append([])
        else:
            sides[-1].append(term)
    return sides


def _names(terms: list[_Term]) -> list[str]:
    """Each side of an `-o` finds something, apart from one that only prunes."""
    sides = _sides(terms)
    kept = [side for side in sides[:-1] if _Term("-prune") not in side] + sides[-1:]
    return [name for side in kept for name in _names_on_one_side(side)]


def _names_on_one_side(terms: list[_Term]) -> list[str]:
    names, narrowed = [], False
    for index, (test, value) in enumerate(terms):
        if index and terms[index - 1].name in _NEGATIONS:  # all but a few is as good as all
            continue
        if test == "-empty":
            return [_EMPTY_FILES]
        if test in _NAME_TESTS:
            names += [value.text.removeprefix("./").removeprefix("*/")] if value.text else []
        elif test[:1] == "-" and test[1:2].isalpha() and test not in _BROAD:
            narrowed = True
    if names and "*" not in names:
        return [f"**/{name}" for name in names]
    if narrowed:
        return [f"**/{HOLE}"]
    return ["*" if any(term.name == "-maxdepth" for term in terms) else EVERYTHING_BELOW]
