"""Walks the tree as a shell would run it, and collects the effects. Nothing is really run.

Each step takes what is on its standard input and gives what it would print.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import takewhile

from shellguard.analysis.effects.branches import Branches
from shellguard.analysis.effects.deferred import agent_of, walk_deferred
from shellguard.analysis.effects.definitions import Definitions
from shellguard.analysis.effects.directories import Directories
from shellguard.analysis.effects.dispatch import run_command, run_program
from shellguard.analysis.effects.expansion import Expander, variables_in
from shellguard.analysis.effects.files import STANDARD_OUTPUT, Files
from shellguard.analysis.effects.flow import Flow, negated
from shellguard.analysis.effects.local import Local
from shellguard.analysis.effects.repeats import Repeats
from shellguard.analysis.effects.scope import Frame, Scope
from shellguard.analysis.effects.users_shell import UsersShell
from shellguard.analysis.effects.values import EMPTY, Value, join, unknown, without_holes
from shellguard.analysis.effects.variables import Parameters, as_assignment, assign
from shellguard.analysis.effects.vocabulary import Conceals, Deletes, Effect, Holds, RunsCode, Unread
from shellguard.analysis.limits import LONGEST_PASTE, Budget, LimitReached, OutOfLocalTime, OutOfTime
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Source, is_wide
from shellguard.analysis.syntax.tree import HereDocument, Node, Redirect, Word
from shellguard.analysis.text import Dialect, Span
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.clones import Clones
    from shellguard.analysis.effects.mixes import Mixes

Parsed = dict[tuple[str, Dialect], list[tuple[Node, int]]]  # each text's statements, and where they end

_STDOUT = STANDARD_OUTPUT[0]
_UNREAD = ("/dev/null", "/dev/stderr", "/dev/tty")

# Their arguments are read as assignments.
_LOCAL_DECLARATIONS = ("local", "declare", "typeset")
_DECLARATIONS = ("export", "readonly", *_LOCAL_DECLARATIONS)
_NAME_NO_FILES = frozenset({"echo", "printf", "[", "test", ":", "exit", "return", "shift", *_DECLARATIONS})
_ARROW_SHAFT = r"--?|==?|\w[\w./]*-"


class Walker:
    def __init__(
        self, text: str, budget: Budget, place: Place = NOWHERE, parsed: Parsed | None = None
    ) -> None:
        self.budget = budget
        self.scope = Scope()
        self.local = Local(self, place)
        self.flow = Flow(self)
        self.files = Files(self, len(text))
        self.directories = Directories(self)
        self.expander = Expander(self)
        self.parameters = Parameters(self)
        self.definitions = Definitions(self)
        self.shell = UsersShell(self)
        self.repeats = Repeats(self)
        self.clones: Clones | None = None  # until git makes one
        self.effects: list[Effect] = []
        self.at_end_of_script: list[Callable[[], None]] = []
        self.previous: Node | None = None  # the step whose status `$?` holds
        self._branches = Branches(self)
        self._text = text
        self._parsed = {} if parsed is None else parsed

    @cached_property
    def mixes(self) -> "Mixes":
        from shellguard.analysis.effects.mixes import Mixes

        return Mixes(self)

    def emit(self, effect: Effect) -> None:
        if self.local.is_on:
            self.local.note(effect)
        self.effects.append(effect)

    def text_at(self, span: Span) -> str:
        return self._text[span.start : span.end]

    def spells_out(self, word: str) -> bool:
        """Whether the paste, or a script that it has led to, has this text in it."""
        return word in self._text or any(word in code.text for code in self.local.entered)

    def walk_text(self, text: str, frame: Frame) -> list[Value]:
        source = Source(text, frame.dialect, self.budget)
        self.budget.is_long |= len(text) > LONGEST_PASTE
        is_a_long_file = len(text) > LONGEST_PASTE and (self.budget.is_for_a_file or text.startswith("#!"))
        outputs = []
        for statement in self._statements(source):
            for kind, span in () if frame.site.inside else source.remarks:  # they are about pasted text
                site = frame.at(span).site
                if kind == "gap" and is_a_long_file and not is_wide(text[slice(*span)]):
                    continue  # it has to be scrolled anyway, and generators leave such gaps
                self.emit(Conceals(site, kind) if kind == "gap" else Holds(site, kind, text[slice(*span)]))
            source.remarks.clear()
            try:
                outputs.append(self.walk(statement, frame))
            except (OutOfTime, OutOfLocalTime):
                raise
            except LimitReached as limit:  # the statements after it can still be read
                if (inside := frame.site.inside) and not self.local.fetched:
                    self.local.unresolved(frame, f"runs {inside.name}, which was not fully read: {limit}")
                else:
                    self.emit(Unread(frame.site, str(limit)))
            if self.flow.has_jumped:
                break
        return outputs

    def _statements(self, source: Source) -> Iterator[Node]:
        """A long script gives `eval` the same text again and again, and a fetched one is read twice."""
        key, budget = (source.text.rstrip("\n"), source.dialect), self.budget
        known = self._parsed.get(key) if budget.is_long else None
        statements, start = [], budget.characters
        for statement, end in known or ((each, source.position) for each in parse(source)):
            if len(source.text) > LONGEST_PASTE:
                budget.characters = max(budget.characters, start + end)
            statements.append((statement, end))
            yield statement
        self._parsed[key] = statements

    def walk_written(self, path: str, content: Value, frame: Frame) -> None:
        """What the paste has just written, if that will run later."""
        walk_deferred(self, path, content, frame)
        if host := agent_of(path, content):
            from shellguard.analysis.plugins.settings import walk_settings
            from shellguard.analysis.programs.call import Call

            # The whole file too, since the lines of one server may be added one by one.
            whole = self.files.written(path) or content
            for text in (content, whole) if whole.text != content.text else (content,):
                walk_settings(Call(self, host, (), frame), host, path, text)

    def run_code(self, code: Value, frame: Frame) -> Value:
        """Run shell code that the paste holds as text, or gets from somewhere."""
        self.emit(RunsCode(frame.site, code))
        if self.local.fetched and self.local.fetched.is_the_script(code) and not frame.site.inside:
            from shellguard.analysis.effects.scripts import walk_fetched

            return walk_fetched(self, code.text, frame)
        from_disk = []
        if code.file and self.local.applies(frame):
            from shellguard.analysis.effects.scripts import walk_script

            from_disk.append(walk_script(self, code.file, frame))
        elif code.known is None:
            self.flow.after_unknown_code()
        if not without_holes(code.text).strip():
            return from_disk[0].with_origins(*code.origins) if from_disk else code
        found_at = self._text.find(code.text.rstrip("\n"), *(code.span or frame.site.span))
        offset = found_at if found_at >= 0 and not frame.site.inside else None
        inner = frame._replace(offset=offset, hole_origins=code.origins, follows_inside=False)
        with self.budget:
            return join([*from_disk, *self.walk_text(code.text, inner)])

    def run_program(self, words: list[Value], frame: Frame) -> Value:
        return run_program(self, words, frame)

    def walk(self, node: Node, frame: Frame) -> Value:
        self.budget.step()
        if self.flow.has_jumped:
            return EMPTY
        if isinstance(node, tree.Command):
            output = self._command(node, frame.at(node.span))
            self.budget.count_value(len(output.text))
            if self.local.is_on:
                self.flow.after_command(node, output, frame)
        else:
            with self.budget:
                output = self._compound(node, frame)
        self.previous = node
        return output

    def _compound(self, node: Node, frame: Frame) -> Value:
        match node:
            case tree.Sequence(steps, is_negated):
                output = join([self.walk(step, frame) for step in steps])
                if is_negated:
                    self.flow.set_status(negated(self.flow.status), frame)
                return output
            case tree.Pipeline(stages):
                self.flow.forget_status()
                return self._pipeline(stages, frame)
            case tree.AndOr(first, rest):
                return self._branches.and_or(first, rest, frame)
            case tree.Subshell(body, background):
                self.flow.forget_status()
                with self.scope.subshell(), self.flow.apart():
                    return self.walk(body, frame._replace(forked=frame.forked or background))
            case tree.Redirected(body, redirects):
                return redirected(self, redirects, frame.at(redirects[0].span), partial(self.walk, body))
            case tree.Choice(tests, branches, patterns):
                if patterns and self.local.applies(frame):
                    return self._branches.case(node, frame)
                return self._branches.choice(tests, branches, frame)
            case tree.While(test, body):
                return self._branches.while_loop(test, body, frame)
            case tree.For():
                return self._branches.for_loop(node, frame)
            case tree.Function():
                self.definitions.define_function(node, frame)
            case tree.Test(words):
                values = [self.expander.value(word, frame.at(word.span)) for word in words]
                self.flow.keyword_test(node, values, frame)
                self.note_tested(values)
        return EMPTY

    def note_tested(self, words: list[Value]) -> None:
        if self.flow.status is None:
            self.parameters.note_tested(words)
        self.directories.note_tested(words)

    def _pipeline(self, stages: tuple[Node, ...], frame: Frame) -> Value:
        stream, start = frame.stdin, len(self.effects)
        inexact = self.flow.guesses, self.scope.branches_that_printed
        for stage in stages[:-1]:
            with self.scope.subshell(), self.files.downstream_of(start):
                stream = self.walk(stage, frame._replace(stdin=stream, forked=True, is_heard=True))
        is_exact = inexact == (self.flow.guesses, self.scope.branches_that_printed) and not frame.stdin.text
        self.flow.exact_input = stream if is_exact else None
        last = partial(self.walk, stages[-1], frame._replace(stdin=stream, forked=True))
        with self.files.downstream_of(start):
            if frame.dialect.shell != "bash":  # the last stage runs in the shell itself
                return last()
            with self.scope.subshell():
                output, status = last(), self.flow.status
        if self.local.fetched and is_exact and stream.known:
            self.flow.set_status(status, frame)
        return output

    def _command(self, command: tree.Command, frame: Frame) -> Value:
        if self.budget.is_long and not self.shell.has_aliases_in(command.words, frame):
            return self.mixes.redirected(
                command, frame, partial(self._bound_command, command, frame, is_long=True)
            )
        if not self.scope.has_choices:
            return self._bound_command(command, frame)
        targets = [
            each.target if isinstance(each.target, Word) else each.target.body for each in command.redirects
        ]
        names = [*["PWD"] * self._may_name_files(command), *variables_in([*command.words, *targets])]
        return self.scope.for_each_binding(names, partial(self._bound_command, command, frame))

    def _may_name_files(self, command: tree.Command) -> bool:
        if command.redirects:
            return True
        if all(map(as_assignment, command.words)):
            return False
        return self.may_name_files(command.words[0].bare)

    def may_name_files(self, name: str | None) -> bool:
        """The commands in a function answer for themselves."""
        return name not in _NAME_NO_FILES and None in self.scope.bindings(f"{name}()")

    def _bound_command(self, command: tree.Command, frame: Frame, *, is_long: bool = False) -> Value:
        self.flow.forget_status()
        assignments = [each for each in takewhile(bool, map(as_assignment, command.words)) if each]
        words = command.words[len(assignments) :]
        if words and words[0].bare in _DECLARATIONS:
            words = self._declare(words, frame)
        if is_long:
            start, runs = (
                self.mixes.prepared(words, frame, has_redirects=bool(command.redirects)),
                bool(words),
            )
        elif self.shell.has_aliases_in(words, frame):
            fields = [self.expander.fields([word], frame) for word in words]
            start, runs = partial(self.shell.run_with_aliases, words, fields), any(fields)
        else:
            arguments = self.expander.fields(words, frame)
            start, runs = partial(self._start, words, arguments), bool(arguments)

        def run(frame: Frame) -> Value:
            if runs and not assignments:
                return start(frame)
            names = [each.name for each in assignments] if runs else []
            with self.scope.temporarily([*names, *(f"export {name}" for name in names)]):
                for assignment in assignments:
                    assign(self, assignment, frame)
                    if runs:
                        self.scope.export(assignment.name)
                if runs:
                    return start(frame)
            return EMPTY if assignments or not command.redirects else frame.stdin  # `$(<file)`

        if not command.redirects:
            return run(frame)
        lasting = [word.bare for word in words] == ["exec"]
        arrows = [] if frame.offset is None else _arrows(command)  # only the paste's own text is misread so
        return redirected(self, command.redirects, frame, run, lasting=lasting, arrows=arrows)

    def _declare(self, words: tuple[Word, ...], frame: Frame) -> tuple[Word, ...]:
        """Makes the assignments of `export`, `local` and the like, and leaves their names."""
        declared = [as_assignment(word) for word in words]
        flags = "".join(word.bare for word in words if word.bare and word.bare.startswith("-"))
        if not set(flags) <= set("-grxa"):
            self.flow.note_attributes(each.name for each in declared if each)
        if "n" in flags:  # what is assigned to it goes to another variable
            self.flow.doubt()
        is_local = words[0].bare in _LOCAL_DECLARATIONS and not set(flags) & set("gpfF")
        for word, assignment in zip(words[1:], declared[1:], strict=True):
            name = assignment.name if assignment else word.bare or ""
            if is_local and name.isidentifier():
                self.definitions.make_local(name)
                self.flow.note_declared(name)
            if assignment:
                assign(self, assignment, frame)
        return tuple(
            Word((tree.Text(assignment.name),), word.span) if assignment else word
            for word, assignment in zip(words, declared, strict=True)
        )

    def _start(self, words: Sequence[Word], arguments: list[Value], frame: Frame) -> Value:
        with self.flow.passing(words):
            return run_command(self, arguments, self.definitions.blamed(words, arguments, frame))


def _arrows(command: tree.Command) -> list[Redirect]:
    """The redirections that are really the point of an arrow, as in `a.txt -> b.txt`."""
    before = {word.span.end: word for word in command.words}
    touching = [each for each in command.redirects if each.operator == ">" and each.span.start in before]
    return [each for each in touching if re.fullmatch(_ARROW_SHAFT, before[each.span.start].bare or "")]


def redirected(
    walker: "Walker",
    redirects: Sequence[Redirect],
    frame: Frame,
    action: Callable[[Frame], Value],
    *,
    lasting: bool = False,
    arrows: Sequence[Redirect] = (),
) -> Value:
    """Runs something with its input and output led where its redirections say.

    `lasting` redirections, as `exec` makes them, hold for the commands that follow.
    """
    descriptors = {"1": _STDOUT}
    outputs: dict[str, Redirect] = {}
    opened: dict[str, tuple[Value, int]] = {}  # the name of each output, and how many effects came before
    for redirect in redirects:
        number = (redirect.descriptor or ("0" if redirect.operator[0] == "<" else "1")).strip("{}")
        if isinstance(redirect.target, HereDocument):
            descriptors[number] = walker.files.pipe(walker.expander.value(redirect.target.body, frame))
        elif redirect.operator == "<<<":
            text = join([walker.expander.value(redirect.target, frame), Value("\n")])
            descriptors[number] = walker.files.pipe(text)
        else:
            for target in walker.expander.fields([redirect.target], frame):
                if redirect.operator.endswith("&") and _is_a_descriptor(target, redirect.target):
                    descriptors[number] = descriptors.get(target.text) or _opened_before(walker, target.text)
                    continue
                descriptors[number] = walker.files.path(target, frame)
                if ">" in redirect.operator:
                    outputs[descriptors[number]] = redirect
                    opened[descriptors[number]] = target, len(walker.effects)

    if "0" in descriptors:
        frame = frame._replace(stdin=walker.files.read(descriptors["0"], frame))
        if lasting:  # the shell itself now takes its commands from there
            walker.run_code(frame.stdin, frame._replace(stdin=EMPTY))
    with walker.scope.temporarily([] if lasting else [f"&{number}" for number in descriptors]):
        for number, path in descriptors.items():
            walker.scope.set(f"&{number}", Value(path))
        is_heard = frame.is_heard if descriptors["1"] in STANDARD_OUTPUT else descriptors["1"] not in _UNREAD
        is_heard &= descriptors["1"] in outputs or not descriptors["1"].endswith(
            ".log"
        )  # `>&5`, in configure
        output = action(frame._replace(is_heard=is_heard or (frame.dialect.shell == "zsh" and frame.forked)))

    for path, redirect in outputs.items():
        content = output if path == descriptors["1"] else unknown()
        append = redirect.operator.endswith(">>") or redirect.operator == "<>"
        name, opened_at = opened[path]
        mistake = None if append else walker.files.overwritten_input(name, frame, opened_at)
        if path.endswith("/*") and not (append or mistake):  # in a loop over them, each is written over
            walker.emit(Deletes(frame.site, path, recursive=False))
        walker.files.write(path, content, frame, append=append, by_arrow=redirect in arrows, mistake=mistake)
    if descriptors["1"] not in outputs:
        walker.files.write(descriptors["1"], output, frame, append=True)
    # zsh writes to the pipe as well as to the file.
    goes_on = descriptors["1"] in STANDARD_OUTPUT or (frame.dialect.shell == "zsh" and frame.forked)
    return output if goes_on else EMPTY


def _is_a_descriptor(target: Value, word: Word) -> bool:
    """After `>&`. A variable alone is taken for a number, unless it holds a path."""
    is_a_variable = [type(each) for each in word.parts] == [tree.Parameter] and "/" not in target.text
    return target.text.isdecimal() or without_holes(target.text) in ("", "-") or is_a_variable


def _opened_before(walker: "Walker", number: str) -> str:
    opened = walker.scope.items(f"&{number}")
    return opened[0].text if opened else "/dev/null"
