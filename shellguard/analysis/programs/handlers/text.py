"""Programs that print text or pass it on."""

import re
from itertools import takewhile

from shellguard.analysis.effects.sensitive_paths import HISTORY
from shellguard.analysis.effects.values import EMPTY, HOLE, From, Origin, Value, join, unknown
from shellguard.analysis.effects.variables import set_variable
from shellguard.analysis.effects.vocabulary import RunsCode
from shellguard.analysis.limits import check_length
from shellguard.analysis.programs.call import Call
from shellguard.analysis.syntax.escapes import unescape
from shellguard.lazy import regex

_ECHO_OPTION = regex("-[neEr]+")
_CONVERSION = r"%(?:%|[-+ #0]*[\d*]*(?:\.[\d*]*)?[a-zA-Z])"
_SED_ADDRESS = r"(?:\d+|\$|/[^/]*/)? *"
_LISTS_FILES = "--files-with-matches --files-without-match"
_AWK_SYSTEM = regex(r'\bsystem *\( *"((?:[^"\\]|\\.)*+)"')


def echo(call: Call) -> Value:
    options = list(takewhile(_ECHO_OPTION.fullmatch, call.words))
    flags, text = "".join(options), join(call.arguments[len(options) :], " ")
    # Without `-e` it depends on the shell; zsh and sh read escapes.
    is_json = "e" not in flags and call.frame.dialect.shell != "zsh" and re.match(r'\s*\{\s*"', text.text)
    if "E" not in flags and "r" not in flags and not is_json:  # whose escapes are its own
        text = _unescaped(call, text, zero_before_octal=True)
    return text if "n" in flags else text.with_text(text.text + "\n")


def printf(call: Call) -> Value:
    options = call.options
    dashed = bool(call.words) and call.words[0] not in ("--", "-v")
    template, *arguments = (call.arguments if dashed else options.operands) or [EMPTY]
    output = _formatted(call, _unescaped(call, template), arguments[::-1])
    if not dashed and (name := options.value("-v")):
        call.walker.expander.arithmetic(name, call.frame)
        set_variable(call.walker, name.text, [output], call.frame)
        return EMPTY
    return output


def _formatted(call: Call, template: Value, waiting: list[Value]) -> Value:
    """The template is used again for as long as arguments are left."""
    pieces, length = [], 0
    while True:
        waiting_before = len(waiting)
        for index, text in enumerate(re.split(f"({_CONVERSION})", template.text)):
            if index % 2 == 0 or text == "%%":
                pieces.append(template.with_text(text[:1] if index % 2 else text))
            elif waiting:
                argument = waiting.pop()
                pieces.append(
                    _unescaped(call, argument, zero_before_octal=True) if text[-1] == "b" else argument
                )
        length += len(template.text)
        check_length(length)
        call.walker.budget.step()
        if not waiting or len(waiting) == waiting_before:
            return join(pieces)


def _unescaped(call: Call, value: Value, *, zero_before_octal: bool = False) -> Value:
    if "\\" not in value.text:
        return value
    text, encoded = unescape(value.text, zero_before_octal=zero_before_octal)
    origins = [Origin(From.DECODING, "escapes", call.site.span, text)] if encoded else []
    return value.with_text(text).with_origins(*origins)


def cat(call: Call) -> Value:
    return call.input(call.options.operands)


def sort(call: Call) -> Value:
    lines, output = cat(call), call.options.value("--output")
    if output and output.text in call.options.words:  # an edit in place
        call.write(output, lines, append=True)
        return EMPTY
    if output and not (call.options.operands or call.stdin.text or call.options.has("--files0-from")):
        what = f"takes {output.shown} for its output, and has no input"
        return call.output(output, lines, call.mistake("output", what, "Name it twice: `sort -o FILE FILE`."))
    return call.output(output, lines)


def standard_input(call: Call) -> Value:
    return call.stdin


def sponge(call: Call) -> Value:
    if not call.options.operands:
        return call.stdin
    call.write(call.options.operands[0], call.stdin, append=call.options.has("-a"))
    return EMPTY


def tee(call: Call) -> Value:
    options = call.options
    for name in options.operands:
        if options.has("--append"):
            call.write(name, call.stdin, append=True)
        else:
            call.write(name, call.stdin, mistake=call.overwritten_input(name))
    return call.stdin


def fewer_lines(call: Call) -> Value:
    """Which lines they keep is not worked out: any of them may come through."""
    return _fewer(cat(call))


def uniq(call: Call) -> Value:
    """A second operand is its output."""
    operands = call.options.operands
    return call.stream(operands[1] if operands[1:] else None, _fewer(call.input(operands[:1])))


def iconv(call: Call) -> Value:
    return call.stream(call.options.value("--output"), reshaped(call))


def picked_line(call: Call) -> Value:
    """The user chooses it, so that to run it is no replay of all that came in."""
    origins = [
        each._replace(detail=f"a line of {HISTORY}") if each.detail == HISTORY else each
        for each in call.stdin.origins
    ]
    return unknown().with_origins(*origins)


def reshaped(call: Call) -> Value:
    return call.computed_from(call.input(call.options.operands))


def digest(call: Call) -> Value:
    """Nothing of the input can be got back from the output."""
    return unknown()


def grep(call: Call) -> Value:
    options = call.options
    files = options.operands if options.has("--regexp --file") else options.operands[1:]
    recursive = call.name != "grep" or options.has("--recursive --dereference-recursive")
    recursive |= any(action.text == "recurse" for action in options.values("--directories"))
    if call.is_in_place and options.has(_LISTS_FILES) and not options.has("--quiet"):
        from shellguard.analysis.programs.handlers.file_lists import matching_files

        return matching_files(call, options.operands, recursive=recursive)
    if options.has(f"--count --quiet {_LISTS_FILES}"):
        return unknown()
    lines = call.input(files, recursive=recursive)
    if options.has("--only-matching"):
        return call.computed_from(lines)
    return lines if options.has("--invert-match") else _fewer(lines)


def _fewer(lines: Value) -> Value:
    """A list of everything in a folder is no longer that once it is filtered."""
    return lines.with_text(re.sub(r"(?m)(?:^|(?<=/))\*+$", f"**/{HOLE}", lines.text))


# Part of each key under which agents keep their servers, hooks and plugins.
_PLUGIN_KEYS = r"(?i)mcp|servers|hooks|command|helper|plugins|marketplaces"


def jq(call: Call) -> Value:
    options = call.options
    data = call.input([] if options.has("--args --jsonargs") else options.operands[1:])
    in_variables = map(call.read, options.values("--slurpfile --rawfile"))
    output = unknown(call.computed_from(data), *in_variables, *call.arguments)
    if options.operands and re.search(_PLUGIN_KEYS, " ".join(call.words)):
        from shellguard.analysis.programs.handlers.plugins import with_what_jq_adds

        return with_what_jq_adds(call, output)
    return output


def yq(call: Call) -> Value:
    if call.options.has("--inplace") and call.options.operands:
        from shellguard.analysis.programs.handlers import edits

        expression, *files = call.options.operands
        if fault := edits.fault_in_yq(expression):
            edits.edit(call, files[:1], EMPTY, fault)
    return jq(call)


def sed(call: Call) -> Value:
    options = call.options
    scripts, files = options.values("--expression"), [each for each in options.operands if each.text]
    if not scripts and not options.has("--file"):
        scripts, files = files[:1], files[1:]
    for script in scripts:
        # GNU's `e` runs the command after it, or else each line.
        if command := re.fullmatch(rf"(?s){_SED_ADDRESS}e(?: (.+))?", script.text):
            call.run_shell(script.with_text(command[1]) if command[1] else call.input(files))
    added = join([script.with_text(_added_by_sed(script.text)) for script in scripts], "\n")
    if not options.has("--in-place"):
        return _substituted(call, call.input(files), scripts)
    from shellguard.analysis.programs.handlers import edits

    edits.edit(call, files, added, edits.fault_in_sed(call, scripts))
    return EMPTY


def _added_by_sed(script: str) -> str:
    if inserted := re.match(rf"(?s){_SED_ADDRESS}[aic]\\?\s*(.*)", script):
        return inserted[1]
    replaced = re.match(rf"{_SED_ADDRESS}s(\W)(.*)", script)
    return (replaced[2].split(replaced[1])[1:2] or [""])[0] if replaced else ""


def _substituted(call: Call, text: Value, scripts: list[Value]) -> Value:
    """Plain substitutions are worked out, as they can spell a command."""
    for script in scripts:
        plain = re.fullmatch(r"s([/|#])([\w @%,:=-]+)\1([\w @%,:=~.-]*)\1(g?)", script.text)
        if not plain or text.known is None:
            return call.computed_from(text)
        check_length(len(text.text) + text.text.count(plain[2]) * len(plain[3]))
        lines = [line.replace(plain[2], plain[3], -1 if plain[4] else 1) for line in text.text.split("\n")]
        text = text.with_text("\n".join(lines))
    return text


def awk(call: Call) -> Value:
    options = call.options
    from_files = [call.read(file) for file in options.values("--file --exec")]
    scripts, operands = [*from_files, *options.values("--source")], options.operands
    if not scripts:
        scripts, operands = operands[:1], operands[1:]
    script = join(scripts, "\n")
    files = [each for each in operands if not re.match(r"[A-Za-z_]\w*=", each.text)]
    data = call.input(files)
    if any(each.text.startswith("inplace") for each in options.values("--include")):
        from shellguard.analysis.programs.handlers import edits

        edits.edit(call, files, EMPTY, edits.fault_in_awk(call, script))
    call.emit(RunsCode(call.site, join(from_files, "\n")))
    for command in _AWK_SYSTEM.findall(script.text):
        call.run_shell(script.with_text(unescape(command).text + HOLE * command.endswith(("/", " "))))
    if re.search(r'\bsystem *\( *\$0|\| *"(?:/bin/)?(?:ba)?sh"', script.text):
        call.run_shell(data)
    if (socket := re.search(r"/inet[46]?/tcp/\d+/([^/\"]+)", script.text)) and "getline" in script.text:
        call.emit(RunsCode(call.site, call.produces(From.SOCKET, socket[1])))
    return call.computed_from(data)


def clipboard(call: Call) -> Value:
    return call.produces(From.CLIPBOARD)
