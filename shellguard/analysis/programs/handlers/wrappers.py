"""Programs whose job is to run another command."""

import re
from itertools import takewhile

from shellguard.analysis.effects.values import EMPTY, HOLE, From, Value, join, never_empty
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.shells import run_stdin

# Tools that run a command in an environment of theirs: the subcommand, and operands after it.
_SUBCOMMANDS = {
    "uv poetry pipenv pdm hatch rye conda mamba micromamba pixi doppler op railway": ("run", 0),
    "bundle pnpm yarn rbenv pyenv asdf mise": ("exec", 0),
    "direnv aws-vault": ("exec", 1),
}
_SUBCOMMAND_BY_NAME = {name: usage for names, usage in _SUBCOMMANDS.items() for name in names.split()}
_ENVIRONMENT_VALUED = (
    "-n -p --name --with --python --env-file --extra --group --project --directory --package"
)
_SUDO_VALUED = (
    "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --role --type --chroot"
    " --close-from --command-timeout"
)
_XARGS_VALUED = "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs"


def in_environment(call: Call) -> Value | None:
    subcommand, skipped = _SUBCOMMAND_BY_NAME[call.name]
    if call.words[:1] != [subcommand]:
        return None
    rest = call.with_arguments(call.arguments[1:])
    options = rest.old_options(_ENVIRONMENT_VALUED, in_front=True)
    command = options.operands[skipped:]
    if "--" in rest.words[: skipped + 2]:
        command = rest.arguments[rest.words.index("--") + 1 :]
    if call.name == "uv" and command and re.fullmatch(r"-|.*\.py", command[0].text):
        command = [Value("python"), *command]
    return call.run(command)


def sudo(call: Call) -> Value | None:
    options = call.old_options(_SUDO_VALUED, in_front=True)
    if options.has("-l --list -v --validate -e --edit -V --version --help"):
        return None
    user = options.value("-u --user")
    elevated = call.as_root(user is None or user.text in ("root", "#0"))
    if not options.has("-E --preserve-env"):
        elevated = elevated.without_environment()
    if options.operands:
        return _run_with_assignments(elevated, options.operands, options.value("-D --chdir"))
    return run_stdin(elevated, []) if options.has("-s -i --shell --login") else None


def su(call: Call) -> Value:
    options = call.old_options("-c -s -g -G -u --command --shell --group --user")
    user = options.value("-u --user")
    users = [user.text] if user else [word for word in options.words if word != "-"]
    elevated = call.as_root(users[:1] in ([], ["root"]))
    if code := options.value("-c --command"):
        return elevated.run_shell(code)
    return elevated.run(options.operands) if user else run_stdin(elevated, [])


def env(call: Call) -> Value:
    options = call.old_options("-u -C -S -P --unset --chdir --split-string", in_front=True)
    words = options.operands[1:] if options.words[:1] == ["-"] else options.operands
    if line := options.value("-S --split-string"):
        return call.run_shell(join([line, Value(' "$@"')]), words)
    if all("=" in word.text for word in words):
        return call.produces(From.SECRET, "your environment variables")
    return _run_with_assignments(call, words, options.value("-C --chdir"))


def _run_with_assignments(call: Call, words: list[Value], folder: Value | None) -> Value:
    settings = list(takewhile(lambda word: re.match(r"\w+=", word.text), words))
    return call.run(words[len(settings) :], folder=folder, settings=settings)


def xargs(call: Call) -> Value:
    options = call.old_options(_XARGS_VALUED, in_front=True)
    command, stream = options.operands, call.input(options.values("-a --arg-file"))
    if call.name == "parallel":
        if ":::" in options.words:
            split = options.words.index(":::")
            command, stream = command[:split], join(command[split + 1 :], "\n")
        command = [Value("sh"), Value("-c"), join(command, " ")]
        if "{}" not in command[-1].text:
            command[-1] = join([command[-1], Value(" {}")])
    command = command or [Value("echo")]
    marker = options.value("-I -J --replace")
    by_line = bool(marker) or options.has("-i --replace") or call.name == "parallel"
    items = [stream.with_text(text) for text in _items(stream, by_line, options.has("-0 --null"))]
    call = call.fed(EMPTY)
    if not by_line:
        return call.run([*command, *items])
    return join([call.run(filled(command, marker.text if marker else "{}", item)) for item in items])


def _items(stream: Value, by_line: bool, by_null: bool) -> list[str]:
    text = never_empty(stream.text)
    if by_null or by_line:
        return [item for item in text.rstrip("\n").split("\0" if by_null else "\n") if item] or [HOLE]
    import shlex

    try:
        return shlex.split(text) if len(text) < 10_000 else text.split()
    except ValueError:
        return text.split()


def filled(command: list[Value], marker: str, item: Value) -> list[Value]:
    """The command with `item` wherever `marker` stands."""
    return [
        join(map(word.with_text, word.text.split(marker)), item.text).with_origins(*item.origins)
        if marker and marker in word.text
        else word
        for word in command
    ]


def watch(call: Call) -> Value:
    options = call.old_options("-n --interval", in_front=True)
    return (
        call.run(options.operands)
        if options.has("-x --exec")
        else call.run_shell(join(options.operands, " "))
    )


def with_command_option(call: Call) -> Value | None:
    if code := call.old_options("-c --command --run").value("-c --command --run"):
        return call.run_shell(code)
    operands = call.old_options("-w -E --timeout", in_front=True).operands
    return None if call.name == "nix-shell" else call.run(operands[1:])


def screen(call: Call) -> Value:
    return call.run(call.old_options("-S -c -t -p -X -r", in_front=True).operands)


def tmux(call: Call) -> Value | None:
    operands = call.old_options("-L -S -f", in_front=True).operands
    if not operands or not operands[0].text.startswith(("new", "split", "send", "run", "respawn")):
        return None
    words = call.with_arguments(operands[1:]).old_options("-s -n -t -c -e -x -y -l", in_front=True).operands
    if operands[0].text.startswith("send"):
        words = [word for word in words if word.text not in ("Enter", "C-m")]
    return call.run_shell(words[0]) if len(words) == 1 else call.run(words)
