"""Walks the tree as a shell would run it, and collects the effects. Nothing is really run.

Each step takes what is on its standard input and gives what it would print.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile

from shellguard.analysis.effects.branches import Branches
from shellguard.analysis.effects.definitions import Definitions, Repeats
from shellguard.analysis.effects.directories import Directories
from shellguard.analysis.effects.dispatch import run_command, run_program
from shellguard.analysis.effects.expansion import Expander, variables_in
from shellguard.analysis.effects.files import STANDARD_OUTPUT, Files
from shellguard.analysis.effects.scope import Afterwards, Frame, Scope
from shellguard.analysis.effects.values import EMPTY, Value, join, unknown, without_holes
from shellguard.analysis.effects.variables import Parameters, as_assignment, assign
from shellguard.analysis.effects.vocabulary import Conceals, Deletes, Effect, Holds, RunsCode, Sets, Unread
from shellguard.analysis.limits import Budget, LimitReached, OutOfTime
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import HereDocument, Node, Redirect, Word
from shellguard.analysis.text import Span

_STDOUT = STANDARD_OUTPUT[0]

# Their arguments are read as assignments.
_LOCAL_DECLARATIONS = ("local", "declare", "typeset")
_DECLARATIONS = ("export", "readonly", *_LOCAL_DECLARATIONS)
_NAME_NO_FILES = frozenset({"echo", "printf", "[", "test", ":", "exit", "return", "shift", *_DECLARATIONS})
_ARROW_SHAFT = r"--?|==?|\w[\w./]*-"


class Walker:
    def __init__(self, text: str, budget: Budget) -> None:
        self.budget = budget
        self.scope = Scope()
        self.files = Files(self, len(text))
        self.directories = Directories(self)
        self.expander = Expander(self)
        self.parameters = Parameters(self)
        self.definitions = Definitions(self)
        self.repeats = Repeats(self)
        self.effects: list[Effect] = []
        self.previous: Node | None = None  # the step whose status `$?` holds
        self._assignments: list[int] = []  # where each `Sets` is whose subshell has not ended
        self._branches = Branches(self)
        self._text = text

    def emit(self, effect: Effect) -> None:
        if isinstance(effect, Sets):
            self._assignments.append(len(self.effects))
        self.effects.append(effect)

    def subshell(self) -> Afterwards:
        """As `Scope.subshell`, for one that the shell really starts."""
        layer, bound = self.scope.subshell(), self.bounding_assignments()
        return Afterwards(lambda: (layer.undo(), bound.undo()))

    def bounding_assignments(self, *, is_branch: bool = False) -> Afterwards:
        """Notes on each `Sets` inside where this subshell or branch ends, unless an inner one has."""
        first = len(self._assignments)

        def bound() -> None:
            end = len(self.effects)
            for index in self._assignments[first:]:
                if not isinstance(sets := self.effects[index], Sets):
                    continue
                if not is_branch:
                    self.effects[index] = sets._replace(ends_at=end)
                elif sets.branch_ends_at is None:
                    self.effects[index] = sets._replace(branch_ends_at=end)
            if not is_branch:
                del self._assignments[first:]

        return Afterwards(bound)

    def text_at(self, span: Span) -> str:
        return self._text[span.start : span.end]

    def walk_text(self, text: str, frame: Frame) -> list[Value]:
        source = Source(text, frame.dialect, self.budget)
        outputs = []
        for statement in parse(source):
            for kind, span in source.remarks:
                site = frame.at(span).site
                self.emit(Conceals(site, kind) if kind == "gap" else Holds(site, kind, text[slice(*span)]))
            source.remarks.clear()
            try:
                outputs.append(self.walk(statement, frame))
            except OutOfTime:
                raise
            except LimitReached as limit:  # the statements after it can still be read
                self.emit(Unread(frame.site, str(limit)))
        return outputs

    def run_code(self, code: Value, frame: Frame) -> Value:
        """Run shell code that the paste holds as text, or gets from somewhere."""
        self.emit(RunsCode(frame.site, code))
        if not without_holes(code.text).strip():
            return code
        found_at = self._text.find(code.text.rstrip("\n"), *(code.span or frame.site.span))
        inner = frame._replace(offset=found_at if found_at >= 0 else None, hole_origins=code.origins)
        with self.budget:
            return join(self.walk_text(code.text, inner))

    def run_program(self, words: list[Value], frame: Frame) -> Value:
        return run_program(self, words, frame)

    def walk(self, node: Node, frame: Frame) -> Value:
        self.budget.step()
        if isinstance(node, tree.Command):
            output = self._command(node, frame.at(node.span))
            self.budget.count_value(len(output.text))
        else:
            with self.budget:
                output = self._compound(node, frame)
        self.previous = node
        return output

    def _compound(self, node: Node, frame: Frame) -> Value:
        match node:
            case tree.Sequence(steps):
                return join([self.walk(step, frame) for step in steps])
            case tree.Pipeline(stages):
                return self._pipeline(stages, frame)
            case tree.AndOr(first, rest):
                return self._branches.and_or(first, rest, frame)
            case tree.Subshell(body, background):
                with self.subshell():
                    return self.walk(body, frame._replace(forked=frame.forked or background))
            case tree.Redirected(body, redirects):
                return redirected(self, redirects, frame.at(redirects[0].span), partial(self.walk, body))
            case tree.Choice(tests, branches):
                return self._branches.choice(tests, branches, frame)
            case tree.While(test, body):
                return self._branches.while_loop(test, body, frame)
            case tree.For():
                return self._branches.for_loop(node, frame)
            case tree.Function():
                self.definitions.define_function(node, frame)
            case tree.Test(words):
                values = [self.expander.value(word, frame.at(word.span)) for word in words]
                self.parameters.note_tested(values)
                self.directories.note_tested(values)
        return EMPTY

    def _pipeline(self, stages: tuple[Node, ...], frame: Frame) -> Value:
        stream = frame.stdin
        for stage in stages[:-1]:
            with self.subshell():
                stream = self.walk(stage, frame._replace(stdin=stream, forked=True))
        last = partial(self.walk, stages[-1], frame._replace(stdin=stream, forked=True))
        if frame.dialect.shell != "bash":  # the last stage runs in the shell itself
            return last()
        with self.subshell():
            return last()

    def _command(self, command: tree.Command, frame: Frame) -> Value:
        if not self.scope.has_choices:
            return self._bound_command(command, frame)
        targets = [
            each.target if isinstance(each.target, Word) else each.target.body for each in command.redirects
        ]
        names = [*["PWD"] * self._may_name_files(command), *variables_in([*command.words, *targets])]
        return self.scope.for_each_binding(names, partial(self._bound_command, command, frame))

    def _may_name_files(self, command: tree.Command) -> bool:
        """The commands in a function answer for themselves."""
        if command.redirects:
            return True
        if all(map(as_assignment, command.words)):
            return False
        name = command.words[0].bare
        return name not in _NAME_NO_FILES and None in self.scope.bindings(f"{name}()")

    def _bound_command(self, command: tree.Command, frame: Frame) -> Value:
        assignments = [each for each in takewhile(bool, map(as_assignment, command.words)) if each]
        words = command.words[len(assignments) :]
        if words and words[0].bare in _DECLARATIONS:
            declared = [as_assignment(word) for word in words]
            for assignment in filter(None, declared):
                if words[0].bare in _LOCAL_DECLARATIONS:
                    self.definitions.make_local(assignment.name)
                assign(self, assignment, frame)
            words = tuple(
                Word((tree.Text(assignment.name),), word.span) if assignment else word
                for word, assignment in zip(words, declared, strict=True)
            )
        arguments = self.expander.fields(words, frame)

        def run(frame: Frame) -> Value:
            if arguments and not assignments:
                return run_command(self, arguments, frame)
            with self.scope.temporarily([each.name for each in assignments] if arguments else []):
                for assignment in assignments:
                    assign(self, assignment, frame)
                    if arguments:
                        self.scope.export(assignment.name)
                if arguments:
                    return run_command(self, arguments, frame)
            return EMPTY if assignments or not command.redirects else frame.stdin  # `$(<file)`

        if not command.redirects:
            return run(frame)
        lasting = [argument.text for argument in arguments] == ["exec"]
        arrows = [] if frame.offset is None else _arrows(command)  # only the paste's own text is misread so
        return redirected(self, command.redirects, frame, run, lasting=lasting, arrows=arrows)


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
    for redirect in redirects:
        number = (redirect.descriptor or ("0" if redirect.operator[0] == "<" else "1")).strip("{}")
        if isinstance(redirect.target, HereDocument):
            descriptors[number] = walker.files.pipe(walker.expander.value(redirect.target.body, frame))
        elif redirect.operator == "<<<":
            text = join([walker.expander.value(redirect.target, frame), Value("\n")])
            descriptors[number] = walker.files.pipe(text)
        else:
            for target in walker.expander.fields([redirect.target], frame):
                if redirect.operator.endswith("&") and (target.text.isdecimal() or target.text == "-"):
                    descriptors[number] = descriptors.get(target.text) or _opened_before(walker, target.text)
                    continue
                descriptors[number] = walker.files.path(target)
                if ">" in redirect.operator:
                    outputs[descriptors[number]] = redirect

    if "0" in descriptors:
        frame = frame._replace(stdin=walker.files.read(descriptors["0"], frame))
        if lasting:  # the shell itself now takes its commands from there
            walker.run_code(frame.stdin, frame._replace(stdin=EMPTY))
    with walker.scope.temporarily([] if lasting else [f"&{number}" for number in descriptors]):
        for number, path in descriptors.items():
            walker.scope.set(f"&{number}", Value(path))
        output = action(frame)

    for path, redirect in outputs.items():
        content = output if path == descriptors["1"] else unknown()
        append = redirect.operator.endswith(">>") or redirect.operator == "<>"
        if path.endswith("/*") and not append:  # in a loop over them, each is written over
            walker.emit(Deletes(frame.site, path, recursive=False))
        walker.files.write(path, content, frame, append=append, by_arrow=redirect in arrows)
    if descriptors["1"] not in outputs:
        walker.files.write(descriptors["1"], output, frame, append=True)
    # zsh writes to the pipe as well as to the file.
    goes_on = descriptors["1"] in STANDARD_OUTPUT or (frame.dialect.shell == "zsh" and frame.forked)
    return output if goes_on else EMPTY


def _opened_before(walker: "Walker", number: str) -> str:
    opened = walker.scope.items(f"&{number}")
    return opened[0].text if opened else "/dev/null"
