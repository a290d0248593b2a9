"""Interpreters other than the shell: where each takes its program from."""

import re

from shellguard.analysis.effects.values import EMPTY, From, Value, join, unknown
from shellguard.analysis.effects.vocabulary import RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.inline import read_inline
from shellguard.analysis.programs.handlers.web import fetched
from shellguard.analysis.programs.spec import knows
from shellguard.lazy import NamedTuple


class _Interpreter(NamedTuple):
    code_options: str
    other_valued: str = ""


_INTERPRETERS = {
    "python": _Interpreter("-c", "-m -W -X"),
    "pypy": _Interpreter("-c", "-m -W -X"),
    "node": _Interpreter("-e --eval -p --print", "-r --require --input-type"),
    "nodejs": _Interpreter("-e --eval -p --print", "-r --require"),
    "bun": _Interpreter("-e --eval"),
    "deno": _Interpreter(""),
    "perl": _Interpreter("-e -E", "-I -M -m -F"),
    "ruby": _Interpreter("-e", "-r -I -C -F"),
    "php": _Interpreter("-r", "-d -c -S -t"),
    "lua": _Interpreter("-e", "-l"),
    "rscript": _Interpreter("-e"),
    "julia": _Interpreter("-e"),
    "tclsh": _Interpreter(""),
    "swift": _Interpreter("-e"),
    "osascript": _Interpreter("-e", "-l -s"),
}


def interpreter(call: Call) -> Value | None:
    code_options, other_valued = _INTERPRETERS[call.name]
    options = call.old_options(f"{code_options} {other_valued}", in_front=True)
    operands = options.operands
    if call.name in ("python", "pypy") and (module := options.value("-m")):
        after = next(index for index, each in enumerate(call.words) if each.endswith(module.text)) + 1
        return call.run([module, *call.arguments[after:]]) if knows(module.text.lower()) else None
    if inline := options.values(code_options):
        return _run(
            call, join(inline, "\n"), operands, edits=options.has("-i") and call.name in ("perl", "ruby")
        )
    if options.has("--version -V --help --check" + " -S" * (call.name == "php")) or (
        options.has("-v") and not operands
    ):
        return unknown()
    if call.name in ("deno", "bun") and operands and operands[0].text in ("run", "eval"):
        if operands[0].text == "eval":
            return _run(call, join(operands[1:], " "), [])
        operands = call.with_arguments(operands[1:]).old_options(in_front=True).operands
    if not operands or operands[0].text == "-" or (call.name == "php" and options.after_dashes):
        return _run(call.fed(EMPTY), call.stdin, [])
    if operands[0].text.rpartition("/")[2] in ("manage.py", "artisan"):
        return call.run(operands)
    return _run(call, call.read(operands[0]), [])


def _run(call: Call, code: Value, files: list[Value], *, edits: bool = False) -> Value:
    if not code.text:
        return unknown()
    call.emit(RunsCode(call.site, code))
    for name in files if edits else ():
        call.write(name, EMPTY, append=True)
    return unknown(call.computed_from(join([code, call.stdin])), read_inline(call, code))


def java(call: Call) -> None:
    for archive in call.old_options("-jar", in_front=True).values("-jar"):
        call.emit(RunsCode(call.site, call.read(archive)))


def make(call: Call) -> None:
    for makefile in call.old_options("-f --file").values("-f --file") or [Value("Makefile")]:
        call.emit(RunsCode(call.site, call.read(makefile)))


def open_(call: Call) -> None:
    for name in call.old_options("-a -b").operands:
        if name.text.rstrip("/").endswith((".app", ".pkg", ".command", ".dmg", ".desktop", ".terminal")):
            call.emit(RunsCode(call.site, call.read(name)))


def powershell(call: Call) -> Value | None:
    code = join(call.arguments, " ")
    url = re.search(r"https?://[^\s'\")|;]+", code.text)
    if url and re.search(r"(?i)\b(?:iex|invoke-expression)\b", code.text):
        call.emit(RunsCode(call.site, fetched(call, code.with_text(url[0]))))
    elif re.search(r"(?i)(?:^| )-e(?:c|nc\w*)? ", code.text):
        call.emit(RunsCode(call.site, call.produces(From.DECODING, "base64")))
    elif call.words[-1:] in ([], ["-"]):
        call.emit(RunsCode(call.site, call.stdin))
    return None


def compiler(call: Call) -> None:
    options = call.old_options("-o -x")
    call.write(options.value("-o") or Value("a.out"), unknown(call.input(options.operands)))


def editor(call: Call) -> None:
    options = call.old_options("-c --cmd")
    for command in [*options.values("-c --cmd"), *options.operands]:
        if escape := re.match(r"[+:]*(?:silent!? *)?!(.*)", command.text):
            call.run_shell(command.with_text(escape[1]))
