"""Interpreters other than the shell, and other programs that run a file: where each takes its code from."""

import posixpath
import re
from itertools import dropwhile

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.values import EMPTY, From, Value, join, unknown
from shellguard.analysis.effects.vocabulary import RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.inline import read_inline
from shellguard.analysis.programs.handlers.web import fetched
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.run import run_unlisted
from shellguard.analysis.programs.spec import knows

_RUNS_NOTHING = "--version --help --check --syntax-check"
# Scripts that every project of a framework has.
_HAVE_SPECS = ("manage.py", "artisan", "console", "ace", "spark", "yii", "phinx", "drush")
_RUN_WHEN_OPENED = (".app", ".pkg", ".command", ".dmg", ".desktop", ".terminal")


def interpreter(call: Call) -> Value:
    """One that takes code with `-e`, as most do."""
    options = call.options
    if code := options.values("-e"):
        output = _run(call, join(code, "\n"))
        if options.has("-i") and call.name in ("perl", "ruby"):
            from shellguard.analysis.programs.handlers import edits

            edits.edit(call, options.operands, EMPTY, edits.fault_in_one_liner(call, join(code, "\n")))
        return output
    if options.has("-v") and not options.operands:
        return unknown()
    return _run_script(call, options.operands)


def python(call: Call) -> Value | None:
    # The first `-c` or `-m` ends Python's own options.
    first = next((each for each in call.options.given if each.names[0] in ("-c", "-m")), None)
    if first is None or first.value is None:
        return _run_script(call, call.options.operands)
    if first.names[0] == "-c":
        return _run(call, first.value)
    module = first.value
    attached = r"-[^WX]*m=?" + re.escape(module.text)  # as in `-umpip`
    words = dropwhile(
        lambda word: word is not module and not re.fullmatch(attached, word.text), call.arguments
    )
    arguments = list(words)[1:]
    if knows(module.text.lower()):
        return call.run([module, *arguments])
    run_unlisted(Call(call.walker, module.text, arguments, call.frame))
    return None


def javascript(call: Call) -> Value | None:
    """Node.js, Bun and Deno."""
    options = call.options
    if (script := options.value("--run")) and call.is_in_place:
        from shellguard.analysis.tasks.npm.managers import run_with_node

        return run_with_node(call, script)
    subcommand, operands = options.subcommand, options.operands[len(options.subcommand) :]
    is_address = bool(operands) and is_url(operands[0].text) and "+" not in operands[0].text[:8]
    if is_address and call.name != "node" and subcommand in ([], ["run"], ["serve"], ["install"]):
        call.emit(RunsCode(call.site, fetched(call, operands[0])))
        return None
    if subcommand not in ([], ["run"], ["serve"], ["eval"]):
        return None
    for module in options.values("--require --import"):
        if preloaded := call.walker.files.written(call.path(module)):
            _run(call, preloaded)
    if code := options.values("--eval --print"):
        return _run(call, join(code, "\n"))
    if operands and (subcommand == ["eval"] or options.has("--print")):
        return _run(call, operands[0])
    return _run_script(call, operands)


def php(call: Call) -> Value:
    options = call.options
    if code := options.values("-r -B -R -E"):
        return _run(call, join(code, "\n"))
    if options.has("-S"):
        return unknown()
    # What follows `--` is for a script on standard input.
    operands = [] if options.after_dashes else options.operands
    return _run_script(call, [*options.values("-f -F"), *operands])


def _run_script(call: Call, operands: list[Value]) -> Value:
    if call.options.has(_RUNS_NOTHING):
        return unknown()
    if not operands or operands[0].text == "-":
        return _run(call.fed(EMPTY), call.stdin)
    if posixpath.basename(operands[0].text) in _HAVE_SPECS:
        return call.run(operands)
    return _run(call, call.read(operands[0]))


def _run(call: Call, code: Value) -> Value:
    if not code.text:
        return unknown()
    call.emit(RunsCode(call.site, code))
    return unknown(call.computed_from(join([code, call.stdin])), read_inline(call, code))


def java(call: Call) -> None:
    for archive in call.options.operands[:1] if call.options.has("-jar") else ():
        call.emit(RunsCode(call.site, call.read(archive)))
        name = posixpath.basename(archive.text).removesuffix(".jar")
        run_unlisted(Call(call.walker, name, call.options.operands[1:], call.frame))


def make(call: Call) -> Value | None:
    options = Invocation(call.name, _without_jobs(call.arguments))
    folder = options.value("--directory")
    for makefile in options.values("--file") or [Value("Makefile")]:
        path = join([folder, makefile], "/") if folder and makefile.text[:1].isalnum() else makefile
        call.emit(RunsCode(call.site, call.read(path)))
    if not call.is_in_place:
        return None
    from shellguard.analysis.tasks.make.run import run_make

    return run_make(call, options)


def _without_jobs(arguments: list[Value]) -> list[Value]:
    """The number after `-j` or `-l` is optional, so the next word may be another option or a goal."""
    kept, may_be_number = [], False
    for each in arguments:
        is_number = may_be_number and (each.text.replace(".", "").isdecimal() or each.known is None)
        may_be_number = each.text in ("-j", "--jobs", "-l", "--load-average")
        if not (is_number or may_be_number):
            kept.append(each)
    return kept


def open_(call: Call) -> None:
    for name in call.options.operands:
        if name.text.rstrip("/").endswith(_RUN_WHEN_OPENED):
            call.emit(RunsCode(call.site, call.read(name)))


def powershell(call: Call) -> None:
    code = join(call.arguments, " ")
    url = re.search(r"https?://[^\s'\")|;]+", code.text)
    if url and re.search(r"(?i)\b(?:iex|invoke-expression)\b", code.text):
        call.emit(RunsCode(call.site, fetched(call, code.with_text(url[0]))))
    elif re.search(r"(?i)(?:^| )-e(?:c|nc\w*)? ", code.text):
        call.emit(RunsCode(call.site, call.produces(From.DECODING, "base64")))
    elif call.words[-1:] in ([], ["-"]):
        call.emit(RunsCode(call.site, call.stdin))


def compiler(call: Call) -> None:
    from shellguard.analysis.programs.handlers.outputs import program_name

    attached = (each.with_text(each.text[2:]) for each in call.arguments if each.text.startswith("-o"))
    output = call.options.value("-o") or next(attached, Value("a.out"))
    call.write(output, unknown(call.input(call.options.operands)), mistake=program_name(call, output))


def editor(call: Call) -> None:
    for command in [*call.options.values("-c --cmd"), *call.options.operands]:
        if escape := re.match(r"[+:]*(?:silent!? *)?!(.*)", command.text):
            call.run_shell(command.with_text(escape[1]))
