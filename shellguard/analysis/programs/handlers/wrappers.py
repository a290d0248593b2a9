"""Programs whose job is to run another command, where a `runs` or `shell` row cannot say how."""

import re
from itertools import groupby, takewhile

from shellguard.analysis.effects.values import EMPTY, HOLE, From, Value, join, never_empty
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.shells import run_stdin
from shellguard.analysis.programs.invocation import Invocation

_LONGEST_QUOTED_INPUT = 10_000
_MOST_RUNS_OF_SETTINGS = 8
_ENTER_KEYS = ("Enter", "ENTER", "C-m", "C-j")


def in_environment(call: Call) -> Value:
    """The command follows `--` if there is one, as in `mise exec node@22 -- node app.js`."""
    return call.run(call.options.after_dashes or call.rest)


def project_program(call: Call) -> Value:
    """The pattern's last word is the program, as in `pnpm prisma migrate`."""
    return call.run(call.options.operands[-len(call.rest) - 1 :])


def sudo(call: Call) -> Value | None:
    options = call.options
    settings, command = _split_settings(options.operands)
    for _ in range(_MOST_RUNS_OF_SETTINGS):
        if not (settings and command and command[0].text.startswith("-")):  # options may follow them
            break
        options = Invocation(call.name, [*options.arguments[: -len(options.operands)], *command])
        more, command = _split_settings(options.operands)
        settings += more
    if options.has("--list --validate --edit --version --help"):
        return None
    user = options.value("-u")
    elevated = call.as_root(user is None or user.text in ("root", "#0"))
    if not options.has("--preserve-env"):
        elevated = elevated.without_environment()
    if command:
        return elevated.run(command, folder=options.value("--chdir"), settings=settings)
    return run_stdin(elevated, []) if options.has("-s -i") else None


def su(call: Call) -> Value:
    options = call.options
    user = options.value("--user")
    operands = [each for each in options.operands if each.text != "-"]
    users = [user] if user else operands[:1]
    elevated = call.as_root(all(each.text == "root" for each in users))
    if code := options.value("--command"):
        return elevated.run_shell(code)
    if user:
        return elevated.run(options.operands)
    if operands[1:] and call.name != "sg":  # these go to the user's shell
        return elevated.run([Value("sh"), *operands[1:]])
    return run_stdin(elevated, [])


def env(call: Call) -> Value:
    options = call.options
    words = options.operands[1:] if options.words[:1] == ["-"] else options.operands
    if line := options.value("--split-string"):
        return call.run_shell(join([line, Value(' "$@"')]), words)
    if all("=" in word.text for word in words):
        return call.produces(From.SECRET, "your environment variables")
    settings, command = _split_settings(words)
    return call.run(command, folder=options.value("--chdir"), settings=settings)


def _split_settings(words: list[Value]) -> tuple[list[Value], list[Value]]:
    settings = list(takewhile(lambda word: re.match(r"\w+=", word.text), words))
    return settings, words[len(settings) :]


def xargs(call: Call) -> Value:
    options = call.options
    command, stream = options.operands or [Value("echo")], call.input(options.values("--arg-file"))
    if options.values("-I -J") or options.has("--replace"):
        return _run_for_each_line(call, command, stream)
    items = _lines(stream, "\0") if options.has("--null") else _words(stream)
    return call.fed(EMPTY).run([*command, *items])


def parallel(call: Call) -> Value:
    options = call.options
    command, stream = options.operands, call.input(options.values("--arg-file"))
    if ":::" in options.words:
        split = options.words.index(":::")
        command, stream = command[:split], join(command[split + 1 :], "\n")
    code = join(command, " ")
    if _marker(call) not in code.text:
        code = join([code, Value(_marker(call))], " ")
    return _run_for_each_line(call, [Value("sh"), Value("-c"), code], stream)


def _marker(call: Call) -> str:
    marker = call.options.value("-I -J --replace")
    return marker.text if marker else "{}"


def _run_for_each_line(call: Call, command: list[Value], stream: Value) -> Value:
    marker, items = _marker(call), _lines(stream, "\0" if call.options.has("--null") else "\n")
    return join([call.fed(EMPTY).run(filled(command, marker, item)) for item in items])


def _lines(stream: Value, separator: str) -> list[Value]:
    # What `find -print0` finds comes as lines too.
    lines = [line for line in never_empty(stream.text).replace(separator, "\n").split("\n") if line]
    return list(map(stream.with_text, lines or [HOLE]))


def _words(stream: Value) -> list[Value]:
    import shlex

    text = never_empty(stream.text)
    try:
        words = shlex.split(text) if len(text) < _LONGEST_QUOTED_INPUT else text.split()
    except ValueError:
        words = text.split()
    return list(map(stream.with_text, words))


def filled(command: list[Value], marker: str, item: Value) -> list[Value]:
    """The command with `item` wherever `marker` stands."""
    return [
        join(map(word.with_text, word.text.split(marker)), item.text).with_origins(*item.origins)
        if marker and marker in word.text
        else word
        for word in command
    ]


def after_file(call: Call) -> Value:
    """`flock` and `script` take a file and then a command, or `-c CODE` on either side of the file."""
    after = Invocation(call.name, call.options.operands[1:])
    if code := call.options.value("--command") or after.value("--command"):
        return call.run_shell(code)
    return call.run(after.operands)


def tmux(call: Call) -> Value:
    """Its spec declares only the subcommands that start something."""
    outputs: list[Value] = []
    for is_separator, words in groupby(call.arguments, lambda word: word.text == ";"):
        options = Invocation(call.name, [] if is_separator else list(words))
        outputs += map(call.run_shell, options.globals.values("-c"))
        if not options.subcommand:
            continue
        command = options.operands[1:]
        if options.subcommand[0].startswith("send"):
            command = [word for word in command if word.text not in _ENTER_KEYS]
        outputs.append(call.run_shell(command[0]) if len(command) == 1 else call.run(command))
    return join(outputs)
