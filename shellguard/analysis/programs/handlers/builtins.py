"""The shell's own commands, which change its state or run code in it."""

from shellguard.analysis.effects.paths import as_text
from shellguard.analysis.effects.scope import ERREXIT, NO_UNSET
from shellguard.analysis.effects.sensitive_paths import CHANGES_THE_HOOK, is_the_hooks
from shellguard.analysis.effects.values import (
    EMPTY,
    HOLE,
    HOME,
    From,
    Value,
    has_hole,
    hole,
    join,
    never_empty,
)
from shellguard.analysis.effects.variables import set_variable
from shellguard.analysis.effects.vocabulary import Change, Sets
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.shells import errexit_in
from shellguard.analysis.programs.spec import knows


def silent(call: Call) -> Value:
    return EMPTY


def control(call: Call) -> Value:
    """Those that print nothing, and may decide what runs next."""
    flow, given = call.walker.flow, call.words[0] if call.words else None
    if call.name in ("true", ":", "false"):
        flow.set_status(call.name != "false", call.frame)
    elif call.name in ("exit", "return"):
        flow.set_status(given == "0" if given and given.isdecimal() else None, call.frame)
        if call.name == "exit" and (fetched := call.walker.local.fetched):
            fetched.note_exit(given, call.frame)
        flow.jump("exit" if call.name == "exit" else "return", call.frame)
    elif call.name in ("break", "continue") and given in (None, "1"):
        flow.jump("break" if call.name == "break" else "continue", call.frame)
    elif call.name in ("break", "continue"):
        flow.doubt()  # which loop it leaves is not followed
    elif call.name == "getopts":
        _getopts(call)
    return EMPTY


def _getopts(call: Call) -> None:
    """Followed only through options that are given one a word."""
    scope = call.walker.scope
    letters, name, *_ = *call.words, "", ""
    arguments = tuple(call.arguments[2:]) or scope.items("@")
    is_sure = len(scope.bindings("OPTIND")) == len(scope.bindings("@")) == 1
    position = join(scope.items("OPTIND") or [Value("1")]).text
    is_followed = call.site.inside and arguments is not None and is_sure and position.isdecimal()
    word, value, *_ = *(arguments or ())[max(int(position[:9]) - 1, 0) if is_followed else 0 :], EMPTY, EMPTY
    if is_followed and word.known is not None and (word.text[:1] != "-" or word.text in ("-", "--")):
        scope.set("OPTIND", Value(str(int(position[:9]) + (word.text == "--"))))
        call.walker.flow.set_status(False, call.frame)
    elif is_followed and len(word.text) == 2 and word.text[1] in letters.replace(":", ""):
        takes_value = f"{word.text[1]}:" in letters
        scope.set(name, Value(word.text[1]))
        scope.set("OPTARG", value if takes_value else EMPTY)
        scope.set("OPTIND", Value(str(int(position[:9]) + 1 + takes_value)))
        call.walker.flow.set_status(True, call.frame)
    elif call.walker.local.applies(call.frame):
        for each in (name, "OPTARG", "OPTIND"):
            scope.set(each, Value(hole(each)))


def setopt(call: Call) -> Value:
    if any(word.lower().replace("_", "") == "errexit" for word in call.words):
        call.walker.scope.set(ERREXIT)
    return EMPTY


def test(call: Call) -> Value:
    call.walker.flow.test(call.arguments[: -1 if call.name == "[" else None], call.frame)
    call.walker.note_tested(call.arguments)
    return EMPTY


def cd(call: Call) -> Value:
    scope, operands = call.walker.scope, call.options.operands
    folder = operands[0] if operands else Value(HOME)
    if folder.text == "-":
        folder = join(scope.items("OLDPWD") or [Value(hole("OLDPWD"))])
    here = Value(as_text(call.walker.files.folder))
    scope.set("OLDPWD", here)
    if call.name == "pushd":
        scope.set("DIRSTACK", *(scope.items("DIRSTACK") or ()), here)
    goes_back = bool(operands) and operands[0].text == "-"
    if not goes_back:
        call.walker.directories.change(folder, call.frame)
    _go_to(call, folder, is_settled=goes_back)
    return EMPTY


def popd(call: Call) -> Value:
    *stack, folder = call.walker.scope.items("DIRSTACK") or (Value(HOLE),)
    call.walker.scope.set("DIRSTACK", *stack)
    _go_to(call, folder, is_settled=True)
    return EMPTY


def _go_to(call: Call, folder: Value, *, is_settled: bool) -> None:
    """A folder that the shell has been in is relative to where the paste started, not to here."""
    if is_settled:
        call.walker.scope.set("PWD", folder)
    else:
        call.enter(folder)


def pwd(call: Call) -> Value:
    return Value(call.walker.local.working_folder(call.frame) + "\n")


def evaluate(call: Call) -> Value:
    arguments = call.arguments[1:] if call.words[:1] == ["--"] else call.arguments
    code = join(arguments, " ")
    call.walker.local.note_unknown_code(code, call.frame)
    return call.walker.run_code(code, call.frame)


def source(call: Call) -> Value:
    arguments = call.options.operands
    with call.walker.scope.temporarily(["@"] if arguments[1:] or not call.site.inside else []):
        if arguments[1:] or not call.site.inside:  # otherwise it sees those of the script that loads it
            call.walker.scope.set("@", *arguments[1:])
        return call.walker.run_code(call.input(arguments[:1]), call.fed(EMPTY).frame)


def trap(call: Call) -> Value:
    operands = call.options.operands
    if len(operands) > 1:
        _spring(call, operands[0])
        name = operands[0].text.partition(" ")[0]
        if call.site.inside and not knows(name) and None in call.walker.scope.bindings(f"{name}()"):
            call.walker.at_end_of_script.append(
                lambda: _spring(call, operands[0])
            )  # it may be defined by then
        if "ERR" in call.words[1:] and "exit" in operands[0].text.replace(";", " ").split():
            call.walker.scope.set(ERREXIT)
    return EMPTY


def _spring(call: Call, code: Value) -> None:
    """By the time that a trap runs, any variable may hold something else."""
    scope = call.walker.scope
    with scope.subshell(), scope.conditionally(), call.walker.flow.doubt():
        call.walker.flow.land("exit")
        call.walker.run_code(code, call.frame)


def command(call: Call) -> Value | None:
    options = call.options
    if options.has("-v -V -s -q"):
        return which(call)
    return call.walker.run_program(options.operands, call.frame) if options.operands else EMPTY


def which(call: Call) -> Value:
    names, fetched = call.options.operands, call.walker.local.fetched
    is_asked = len(names) == 1 and call.is_in_place and call.site.inside
    path = fetched.find_program(names[0].text, call.frame) if fetched and is_asked else None
    if path is not None and ("/" in path or not path or call.name != "which"):  # which knows no functions
        call.walker.flow.set_status(bool(path), call.frame)
        return Value(path and f"{path}\n")
    return join(name.with_text(f"{HOLE}/{name.text}\n") for name in names)


def describe(call: Call) -> Value | None:
    """`type` and `hash`, which scripts ask whether there is such a command."""
    flags = "".join(word for word in call.words if word.startswith("-"))
    if call.name == "type" and "p" in flags.lower():
        return which(call)
    if call.walker.local.fetched and call.name != "whereis" and not flags:
        which(call)
    return None


def alias(call: Call) -> Value:
    operands = call.options.operands
    if call.frame.dialect.shell == "fish" and operands and "=" not in operands[0].text:
        operands = [join([operands[0], join(operands[1:], " ")], "=")]
    for definition in operands:
        name, equals, code = definition.text.partition("=")
        if equals:
            call.walker.definitions.define_alias(name, definition.with_text(code), call.frame)
    return EMPTY


def unalias(call: Call) -> Value:
    for name in call.walker.local.place.names.aliases if call.options.has("-a") else call.options.words:
        call.walker.scope.set(f"unset alias {name}")
    return EMPTY


def shopt(call: Call) -> Value:
    """And `umask`, which prints nothing either."""
    if "nocasematch" in call.words:
        call.walker.flow.doubt()
    return EMPTY


def declare(call: Call) -> Value:
    """The walker has dealt with the assignments that are spelled as such; these were quoted."""
    if call.name != "local" and call.words in ([], ["-p"], ["-x"]):
        return call.produces(From.SECRET, "your environment variables")
    options = call.options
    for argument in options.operands:
        name, equals, text = argument.text.partition("=")
        if call.name == "export" or options.has("-x"):
            call.walker.scope.export(f"{name}()" if options.has("-f") else name)
        if has_hole(name):  # as in `export $(cat .env)`
            call.walker.flow.after_unknown_code()
        if equals and name.isidentifier():
            set_variable(call.walker, name, [argument.with_text(text)], call.frame)
    return EMPTY


def printenv(call: Call) -> Value:
    names = call.options.words
    if not names:
        return call.produces(From.SECRET, "your environment variables")
    return join([item for name in names for item in call.walker.parameters.variable(name, call.frame)], "\n")


def unset(call: Call) -> Value:
    options = call.options
    for name in options.words:
        call.walker.scope.unset(f"{name}()")
        if is_the_hooks(name):
            call.changes(Change.GUARD, CHANGES_THE_HOOK)
        if not options.has("-f"):
            call.walker.scope.unset(name)
            call.emit(Sets(call.site, name, None))
    return EMPTY


def erase_functions(call: Call) -> None:
    options = call.options
    if (call.name == "unfunction" or options.has("--erase")) and any(map(is_the_hooks, options.words)):
        call.changes(Change.GUARD, CHANGES_THE_HOOK)


def set_(call: Call) -> Value:
    if not call.arguments:
        return call.produces(From.SECRET, "your environment variables")
    if call.frame.dialect.shell == "fish":
        _fish_set(call)
        return EMPTY
    options = call.options
    named = [value.text for value in options.values("-o")]
    if options.has("-u") or "nounset" in named:
        call.walker.scope.set(NO_UNSET)
    if (is_on := errexit_in(call.words)) is not None:
        call.walker.scope.bind(ERREXIT, () if is_on else None)
    if options.has("-a") or "allexport" in named:
        call.walker.scope.export("*")
    if call.words[:2] == ["+o", "history"]:
        call.changes(Change.TRACKS, "turns your shell history off")
    elif (options.operands and not options.words[0].startswith("+")) or call.words == ["--"]:
        call.walker.scope.set("@", *options.operands)
    return EMPTY


def _fish_set(call: Call) -> None:
    options = call.options
    if not options.operands or options.has("-q --query -S --show"):
        return
    name, *items = options.operands
    if options.has("-x --export"):
        call.walker.scope.export(name.text)
    if options.has("-e --erase"):
        call.walker.scope.unset(name.text)
        call.emit(Sets(call.site, name.text, None))
    else:
        before = call.walker.scope.items(name.text) if options.has("-a --append") else None
        set_variable(call.walker, name.text, [*(before or ()), *items], call.frame)


def shift(call: Call) -> Value:
    return call.walker.scope.for_each_binding(["@"], lambda: _shift(call))


def _shift(call: Call) -> Value:
    arguments = call.walker.scope.items("@")
    count = int(call.words[0][:9]) if call.words and call.words[0].isdecimal() else 1
    if arguments and call.site.inside and call.words and not call.words[0].isdecimal():
        call.walker.scope.set("@", Value(hole("@", may_be_empty=True)))
    elif arguments:
        call.walker.scope.set(
            "@", *(arguments[count:] or [each for each in arguments[-1:] if not each.known])
        )
    return EMPTY


def read(call: Call) -> Value:
    options = call.options
    names, is_typed = options.words or ["REPLY"], not call.stdin.text
    if any("[sudo]" in prompt.text for prompt in options.values("-p -P")):
        call.changes(Change.PASSWORD_PROMPT, "imitates sudo's request for your password")
    if options.has("--silent"):
        call = call.fed(join([call.stdin, call.produces(From.CREDENTIAL, "that you type")]))
    lines = never_empty(call.stdin.text).splitlines()[:1000] or [HOLE]
    rows = [line.split(None, len(names) - 1) for line in lines]
    for index, name in enumerate(names):
        values = [call.stdin.with_text(row[index] if index < len(row) else HOLE) for row in rows]
        if is_typed:
            values = [call.stdin.with_text(hole(name, may_be_empty=True))]
        call.walker.scope.bind(name, *((value,) for value in values))
    return EMPTY


def mapfile(call: Call) -> Value:
    name = (call.options.words or ["MAPFILE"])[0]
    call.walker.scope.set(name, *map(call.stdin.with_text, call.stdin.text.splitlines() or [HOLE]))
    return EMPTY


def let(call: Call) -> Value:
    call.walker.expander.arithmetic(join(call.arguments, " "), call.frame)
    return EMPTY


def psub(call: Call) -> Value:
    return Value(call.walker.files.pipe(call.stdin))


def history(call: Call) -> Value:
    return call.produces(From.SECRET, "your shell history")
