"""Shells, and files run as programs."""

import posixpath
from collections.abc import Sequence

from shellguard.analysis.effects.scope import ERREXIT
from shellguard.analysis.effects.values import EMPTY, From, Origin, Value, has_hole, hole, join, unknown
from shellguard.analysis.effects.vocabulary import RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.spec import knows
from shellguard.analysis.text import Shell

SHELLS = "sh bash zsh dash ksh mksh ash yash rbash csh tcsh fish"
_SHELLS_READ = set(SHELLS.split()) - {"csh", "tcsh"}


def shell(call: Call) -> Value:
    if not errexit_in(call.words):
        return _shell(call)
    with call.walker.scope.subshell():
        call.walker.scope.set(ERREXIT)
        call.walker.scope.export(ERREXIT)
        return _shell(call)


def _shell(call: Call) -> Value:
    dialect: Shell = "fish" if call.name == "fish" else "zsh" if call.name == "zsh" else "bash"
    # `+e` and the like are options too, and a lone `-` ends them.
    call = call.with_arguments([_as_option(argument) for argument in call.arguments])
    options = call.options
    operands = options.operands
    if options.has("-n --version --help"):
        return unknown()
    for startup_file in options.values("--rcfile"):
        call.run_shell(call.read(startup_file), shell=dialect)
    for code in options.values("--init-command"):
        call.run_shell(code, shell=dialect)
    if commands := options.values("--command"):  # to fish, `-c` takes the code as its value
        return call.run_shell(join(commands, "\n"), operands, dialect)
    if options.has("-c"):
        return _run_string(call, operands, dialect)
    if operands and not options.has("-s"):
        return call.run_shell(call.read(operands[0]), operands[1:], dialect)
    return run_stdin(call, operands, dialect)


def run_stdin(call: Call, arguments: list[Value], dialect: Shell = "bash") -> Value:
    """A shell that takes its commands from standard input."""
    output = call.fed(EMPTY).run_shell(call.stdin, arguments, dialect)
    if call.stdin.known:
        return output
    return unknown().with_origins(Origin(From.SHELL, call.name, call.site.span))


def run_file(call: Call, content: Value) -> Value:
    """A file that the paste has written, run by its own name."""
    if content.text.startswith("\x7fELF"):
        call.emit(RunsCode(call.site, content))
        return unknown()
    first_line = content.text.partition("\n")[0]
    interpreter = [posixpath.basename(word) for word in first_line[2:200].split() if word[0] != "-"]
    if not first_line.startswith("#!") or not interpreter or has_hole(interpreter[-1]):
        return call.run_shell(content, call.arguments)
    name = interpreter[-1]
    if not knows(name):
        call.emit(RunsCode(call.site, content))
    options = [Value("-e")] if name in SHELLS.split() and errexit_in(first_line[2:200].split()[1:]) else []
    return call.run([Value(name), *options, Value(call.walker.files.pipe(content)), *call.arguments])


def run_from_disk(call: Call, path: str) -> list[Value]:
    """A file of the place's, run by its own name. Only a shell script is read."""
    from shellguard.analysis.effects.scripts import SCRIPT_ENDINGS

    if knows(call.name) and path.startswith("/"):  # its spec says more than its wrapper script would
        return []
    first_line = call.walker.local.first_line(path, call.frame)
    if first_line is None and not path.endswith(SCRIPT_ENDINGS):
        return []
    words = first_line[2:].split() if first_line and first_line.startswith("#!") else ["sh"]
    named = [at for at, word in enumerate(words) if posixpath.basename(word) in _SHELLS_READ]
    if not named:
        return []
    options = [Value("-e")] if errexit_in(words[named[0] + 1 :]) else []
    script = Value(call.walker.local.spelled(path, call.frame))
    interpreter = Call(call.walker, posixpath.basename(words[named[0]]), [], call.frame)
    return [shell(interpreter.with_arguments([*options, script, *call.arguments]))]


def _run_string(call: Call, operands: list[Value], dialect: Shell) -> Value:
    if not operands:
        return EMPTY
    code, *arguments = operands
    with call.walker.scope.temporarily(["0"]):
        call.walker.scope.set("0", *(arguments[:1] or [Value(hole("sh"))]))
        return call.run_shell(code, arguments[1:], dialect)


def _as_option(argument: Value) -> Value:
    if argument.text == "-":
        return argument.with_text("--")
    if argument.text.startswith("+") and argument.text[1:].isalpha():
        return argument.with_text("-o" if argument.text[-1] in "oO" else "-e")
    return argument


def errexit_in(words: Sequence[str]) -> bool | None:
    """Whether these options of a shell, or of `set`, turn `-e` on or off. None if they do neither."""
    is_on, waiting = None, iter(words)
    for word in waiting:
        if word == "--" or not word.startswith(("-", "+")):
            break
        if word[1:].isalpha():
            named = next(waiting, "") if word.endswith("o") else ""
            if "e" in word or named == "errexit":
                is_on = word.startswith("-")
    return is_on
