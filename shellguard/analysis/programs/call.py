"""One run of a program, and the few verbs in which its handler says what it does."""

from collections.abc import Sequence
from functools import cached_property

from shellguard.analysis.effects.files import Moved
from shellguard.analysis.effects.paths import EVERYTHING_BELOW, as_text
from shellguard.analysis.effects.scope import ERREXIT, Afterwards, Frame
from shellguard.analysis.effects.values import EMPTY, From, Origin, Value, emptied, join, never_empty, unknown
from shellguard.analysis.effects.variables import set_variable
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    Copies,
    Deletes,
    Effect,
    Finds,
    Inside,
    Mistake,
    MistakeKind,
    Runs,
    Site,
    Writes,
)
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Dialect, Shell
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_ALL_HERE = ("*", "./*", ".", "./", f"./{EVERYTHING_BELOW}")


def keeping_its_slash(name: Value) -> Value:
    """`$DIR/` is `/` when empty, and `$DIR` is nothing. A normal path would lose the difference."""
    is_the_root_when_empty = name.text.endswith("/") and emptied(name.text)[0] == "/" != name.text
    return name.with_text(name.text + "*") if is_the_root_when_empty else name


_NEARBY_EFFECTS = 30


class Call:
    def __init__(self, walker: "Walker", name: str, arguments: Sequence[Value], frame: Frame) -> None:
        self.walker = walker
        self.name = name
        self.arguments = list(arguments)
        self.frame = frame
        self._passes_environment = True

    @property
    def site(self) -> Site:
        return self.frame.site

    @property
    def is_in_place(self) -> bool:
        """Whether it runs here and now, on files that can be looked at."""
        return self.walker.local.applies(self.frame)

    @property
    def stdin(self) -> Value:
        return self.frame.stdin

    @property
    def words(self) -> list[str]:
        return [argument.text for argument in self.arguments]

    @cached_property
    def options(self) -> Invocation:
        return Invocation(self.name, self.arguments)

    @cached_property
    def rest(self) -> list[Value]:
        """For a row's handler, the operands after those in its pattern."""
        return self.options.operands

    def matched(self, rest: list[Value]) -> "Call":
        call = self._in(self.frame)
        call.options, call.rest = self.options, rest
        return call

    def with_arguments(self, arguments: Sequence[Value]) -> "Call":
        call = self._in(self.frame)
        call.arguments = list(arguments)
        return call

    def fed(self, stdin: Value) -> "Call":
        return self._in(self.frame._replace(stdin=stdin))

    def as_root(self, root: bool = True) -> "Call":
        return self._in(self.frame._replace(site=self.site._replace(root=root)))

    def elsewhere(self, where: str) -> "Call":
        return self._in(
            self.frame._replace(site=self.site._replace(remote=where, root=False))
        ).without_environment()

    def without_environment(self) -> "Call":
        call = self._in(self.frame)
        call._passes_environment = False
        return call

    def later(self, when: str, *, on_request: bool = False) -> "Call":
        return self._in(self.frame.later(when, on_request=on_request))

    def emit(self, effect: Effect) -> None:
        self.walker.emit(effect)

    def changes(self, kind: Change, what: str) -> None:
        if not (kind is Change.LOCAL_WORK and self.is_in_its_own_clone):
            self.emit(Changes(self.site, kind, what))

    @property
    def is_in_its_own_clone(self) -> bool:
        """Whether this is git, in a repository that the paste has just made."""
        return self.name == "git" and self.walker.clones is not None and self.walker.clones.is_in_one(self)

    def produces(self, kind: From, detail: str = "") -> Value:
        return unknown().with_origins(Origin(kind, detail, self.site.span))

    def computed_from(self, data: Value) -> Value:
        """Output that cannot be predicted, which matters more when the paste supplied all the input."""
        return (
            unknown(data, self.produces(From.COMPUTATION, self.name))
            if data.known is not None
            else unknown(data)
        )

    def path(self, name: Value) -> str:
        return self.walker.files.path(name, self.frame)

    def read(self, name: Value, *, recursive: bool = False) -> Value:
        if name.text == "-":
            return self.stdin
        recursive = recursive or name.text.endswith(EVERYTHING_BELOW)
        content = self.walker.files.read(self.path(name), self.frame, recursive=recursive)
        return content._replace(span=None)

    def input(self, names: Sequence[Value], *, recursive: bool = False) -> Value:
        """The files named, or else standard input."""
        return join([self.read(name, recursive=recursive) for name in names]) if names else self.stdin

    def mistake(self, kind: MistakeKind, what: str, advice: str | None = None) -> Mistake:
        return Mistake(self.site, kind, what, advice)

    def write(
        self, name: Value, content: Value, *, append: bool = False, mistake: Mistake | None = None
    ) -> None:
        if name.text:
            self.walker.files.write(self.path(name), content, self.frame, append=append, mistake=mistake)

    def overwritten_input(self, name: Value) -> Mistake | None:
        """For a program that empties this output before it reads anything."""
        return self.walker.files.overwritten_input(name, self.frame, len(self.walker.effects))

    def stream(self, name: Value | None, content: Value) -> Value:
        """As `output`, for a program that writes while it reads."""
        return self.output(name, content, name and self.overwritten_input(name))

    def output(self, name: Value | None, content: Value, mistake: Mistake | None = None) -> Value:
        """Write to the file named, or else to standard output."""
        if name is None or name.text in ("-", "/dev/stdout", "/dev/fd/1"):
            return content
        self.write(name, content, mistake=mistake)
        return EMPTY

    def copies(self, copies: Copies) -> None:
        if copies.source and copies.target and copies.how != "link":
            self.walker.files.moved.append(Moved(copies, len(self.walker.effects)))
        if self.is_in_place:
            self.emit(copies._replace(is_certain=not self.walker.scope.branch_depth))

    def copying(self, copies: Copies) -> Afterwards:
        """In place, `copies` speaks for the writes and deletes of its `with` block."""
        effects, start = self.walker.effects, len(self.walker.effects)

        def emit() -> None:
            covers = tuple(each for each in effects[start:] if isinstance(each, Writes | Deletes))
            self.copies(copies._replace(covers=covers))

        return Afterwards(emit)

    def delete(
        self,
        name: Value,
        *,
        recursive: bool,
        selective: bool = False,
        asks: bool = False,
        mistake: Mistake | None = None,
    ) -> None:
        if not name.text:
            return
        name = keeping_its_slash(name)
        directories = self.walker.directories
        if name.text in _ALL_HERE and (variable := directories.empty_variable()):
            self.changes(
                Change.FILES, f"deletes everything in this folder, or your home, if ${variable} is empty"
            )
        path = self.path(name)
        directories.remove(path, self.site)
        written = self.walker.files.written(path) if path.endswith("/.git") and path[0].isalnum() else None
        is_its_own = self.walker.clones and self.walker.clones.may_delete(path, self.frame)
        if not (is_its_own or (written and written.origin(From.CLONE))):  # a template's history, just cloned
            recursive = recursive or path.endswith(EVERYTHING_BELOW)
            fallback = directories.fallback(name, self.frame)
            deletes = Deletes(self.site, path, recursive, selective, fallback, asks)
            self.emit(deletes._replace(mistake=mistake or self._mistake_in(deletes)))

    def _follows_a_dump(self, deletes: Deletes) -> bool:
        recent = self.walker.effects[-_NEARBY_EFFECTS:] if deletes.recursive else ()
        return any(isinstance(each, Runs) and each.program.endswith("dump") for each in recent)

    def _mistake_in(self, deletes: Deletes) -> Mistake | None:
        files = self.walker.files
        if deletes.path in files.found_by_mistake or not (files.moved or self._follows_a_dump(deletes)):
            return files.found_by_mistake.get(deletes.path)
        from shellguard.analysis.effects.moves import lost_after_moving

        return lost_after_moving(self.walker, deletes)

    def run(
        self, words: Sequence[Value], *, folder: Value | None = None, settings: Sequence[Value] = ()
    ) -> Value:
        """Run another program, with `settings` such as `NAME=value` in its environment."""
        if not words:
            return EMPTY
        with self._in_a_new_process(folder, settings):
            return self.walker.run_program(list(words), self.frame)

    def run_shell(self, code: Value, arguments: Sequence[Value] = (), shell: Shell = "bash") -> Value:
        """Run code in a new shell."""
        frame = self.frame._replace(dialect=Dialect(shell), is_tested=False, caller=None)

        def walk(calls: Sequence[tuple[Value, ...]]) -> Value:
            with self.walker.scope.process(inherits=self._passes_environment), self.walker.flow.apart():
                self.walker.scope.bind("@", *calls)
                return self.walker.run_code(code, frame)

        return self.walker.repeats.run(
            (code[:2], code.file, self._passes_environment), [tuple(arguments)], frame, walk
        )

    def run_local(
        self,
        code: Inside,
        arguments: Sequence[Value] = (),
        *,
        folder: Value | None = None,
        settings: Sequence[Value] = (),
        shell: Shell = "bash",
        exits_on_error: bool = False,
    ) -> Value:
        """Run code from a file of the place's, such as a recipe, in a new shell."""
        with self._in_a_new_process(folder, settings):
            self.walker.scope.set("@", *arguments)
            if exits_on_error:
                self.walker.scope.set(ERREXIT)
            return self.walker.local.walk(code, self.frame._replace(dialect=Dialect(shell), is_tested=False))

    def listing(
        self, starts: Sequence[Value], terms: Sequence[tuple[str, str]], found: Sequence[Value]
    ) -> Value:
        """Prints some of what `find STARTS TERMS` would, for which `found` are the patterns."""
        spelled = tuple((self.path(each), each.text) for each in starts)
        self.emit(Finds(self.site, spelled, (*terms,), tuple(map(self.path, found)), is_exact=False))
        self.walker.local.made_a_difference = True
        return join([each.with_text(each.text + "\n") for each in found])

    def _in_a_new_process(self, folder: Value | None, settings: Sequence[Value]) -> Afterwards:
        process = self.walker.scope.process(inherits=self._passes_environment)
        try:
            for setting in settings:
                name, _, text = setting.text.partition("=")
                self.walker.scope.export(name)
                set_variable(self.walker, name, [setting.with_text(text)], self.frame)
            if folder:
                self.enter(folder)
        except BaseException:
            process.undo()
            raise
        return process

    def enter(self, folder: Value) -> None:
        self.walker.scope.set("PWD", Value(never_empty(as_text(self.path(folder)))))

    def _in(self, frame: Frame) -> "Call":
        call = Call(self.walker, self.name, self.arguments, frame)
        call._passes_environment = self._passes_environment
        return call
