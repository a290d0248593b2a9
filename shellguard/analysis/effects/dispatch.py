"""From a command's first word to what it runs: a definition, a file of the paste's, or a known program."""

import posixpath
from functools import partial

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import (
    EMPTY,
    Value,
    has_hole,
    hole_names,
    join,
    unknown,
    without_holes,
)
from shellguard.analysis.effects.vocabulary import Connects, Runs, RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.shells import run_file, run_from_disk
from shellguard.analysis.programs.run import run, run_unlisted
from shellguard.analysis.programs.spec import judged_names, knows, resolve, spec_of
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_HOST_AND_PATH = regex(r"[\w-]+(?:\.[\w-]+)+/")
_PRINTERS = frozenset({"echo", "printf", "grep", "rg", "sed", "awk"})


def run_command(walker: "Walker", words: list[Value], frame: Frame) -> Value:
    walker.local.note_unknown_code(words[0], frame)
    program = partial(run_program, walker, words, frame)
    return walker.definitions.call(words[0].text, words[1:], frame, program)


def run_program(walker: "Walker", words: list[Value], frame: Frame) -> Value:
    """Run a program, never a function or alias, as `sudo` and `command` do."""
    first, *arguments = words
    name = posixpath.basename(first.text)
    if first.origins and (first.known is not None or has_hole(name[:1])):
        walker.emit(RunsCode(frame.site, first))
    if has_hole(name):
        # `$PYTHON` is Python. Any other variable may be empty, as `$SUDO` often is.
        name = without_holes(name) or next((n.lower() for n in hole_names(name) if knows(n.lower())), "")
        if not name:
            walker.repeats.note_unknown_program()
            if all(each.text[:1] == "-" for each in arguments) and "PAGER" not in first.text:
                walker.emit(RunsCode(frame.site, frame.stdin))  # it may well be an interpreter
            with walker.budget:
                return unknown(run_program(walker, arguments, frame) if arguments else frame.stdin)

    if walker.local.fetched and walker.local.fetched.lacks_the_tool(first.text, frame):
        walker.flow.set_status(False, frame)
        return EMPTY
    path = walker.files.path(first, frame) if "/" in first.text else None
    runs = Runs(frame.site, name, tuple(arguments), path, walker.files.folder)
    is_looked_up = (program := resolve(name)[0]) == "git" and (
        walker.local.is_on or not walker.budget.is_long
    )
    if is_looked_up or spec_of(program).target:
        scope = walker.scope
        runs = runs._replace(variables=scope.assigned(), inherits_environment=scope.inherits_environment)
    walker.emit(runs)
    if name not in _PRINTERS:
        for argument in arguments:
            if is_url(argument.text) or (not argument.text.isascii() and _HOST_AND_PATH.match(argument.text)):
                site = frame.site._replace(span=argument.span or frame.site.span)
                walker.emit(Connects(site, argument.text, certain=False))

    outputs = []
    with walker.budget:
        script = walker.files.written(path) if path else walker.files.program(name)
        if script:
            outputs.append(run_file(Call(walker, name, arguments, frame), script._replace(file=None)))
        # What the paste has written there may be a copy of a file on disk, or only added to one.
        on_disk = script.file if script and not walker.files.only_adds_to(path or "") else path
        if on_disk and walker.local.applies(frame):
            outputs += run_from_disk(Call(walker, name, arguments, frame), on_disk)
        for known_name, *implied in _known_commands(name):
            outputs.append(run(Call(walker, known_name, [*map(Value, implied), *arguments], frame)))
    if not outputs:
        run_unlisted(Call(walker, name, arguments, frame))
    output = join(outputs) if outputs else unknown(frame.stdin)
    if walker.local.is_on:
        walker.flow.after_program(name, arguments, output, frame)
    return output


def _known_commands(name: str) -> list[list[str]]:
    """The programs that `name` may be, each with any subcommand that the name implies."""
    words = resolve(name)
    if knows(words[0]):
        return [words]
    if is_pattern(pattern := words[0]) and pattern.strip("*?["):
        return [resolve(known) for known in judged_names() if matches(known, pattern)]
    return []
