"""The functions and aliases that a paste defines, and the calls of them that need no second walk."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from shellguard.analysis.effects.scope import Afterwards, Branch, Frame, Layer, gist
from shellguard.analysis.effects.sensitive_paths import CHANGES_THE_HOOK, is_the_hooks
from shellguard.analysis.effects.values import EMPTY, HOLE, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Change, Changes, Shadows
from shellguard.analysis.syntax.tree import Function
from shellguard.lazy import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_ASK_FOR_PASSWORDS = frozenset({"sudo", "su", "doas", "ssh", "passwd", "gpg", "login", "ssh-add"})
# Under one of these names, a definition runs without anyone meaning to run it.
_RUN_BY_HABIT = _ASK_FOR_PASSWORDS | frozenset(
    "ls ll cd cat cp mv rm git grep echo pwd clear exit vi vim make man less precmd preexec chpwd"
    " fish_prompt command_not_found_handle command_not_found_handler".split()
)

# So many walks are always made, so that a short paste has every effect at every place.
_ALWAYS_WALKED = 8
_MOST_COMPARED = 6


class Definitions:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._frames: dict[int, Frame] = {}  # where each function was defined, by its identity
        self._uncalled: dict[int, Function] = {}
        self._running: list[tuple[str, int]] = []  # with the branch depth at the call
        self._hidden_by_locals: list[Layer] = []
        self._at_returns: list[Layer] = []  # what variables held where each call may have ended early

    @property
    def in_a_function(self) -> bool:
        return bool(self._running) and not self._running[-1][0].startswith("alias ")

    def is_running(self, name: str) -> bool:
        return any(running == name for running, _ in self._running)

    def keep_for_the_caller(self, variable: str) -> None:
        kept = self._at_returns[-1]
        kept[variable] = *kept.get(variable, ()), *self._scope.bindings(variable)

    def make_local(self, variable: str) -> None:
        if self._hidden_by_locals:
            self._hidden_by_locals[-1].setdefault(variable, self._scope.bindings(variable))

    def define_function(self, function: Function, frame: Frame) -> None:
        self._scope.bind(f"{function.name}()", function)
        self._frames[id(function)] = frame.at(function.span)
        if frame.site.inside:  # the user's own. When a paste calls it, it is judged
            return
        self._uncalled[id(function)] = function
        if function.name in _ASK_FOR_PASSWORDS:
            self._walker.emit(Shadows(frame.at(function.span).site, function.name))
        elif is_the_hooks(function.name):
            self._walker.emit(Changes(frame.at(function.span).site, Change.GUARD, CHANGES_THE_HOOK))

    def define_alias(self, name: str, code: Value, frame: Frame) -> None:
        self._scope.set(f"alias {name}", code)
        if frame.site.inside:
            return
        first_word, *rest = [word for word in code.text.split() if not word.startswith("TERM=")] or [""]
        only_adds_options = first_word == name and all(word.startswith("-") for word in rest)
        if name in _ASK_FOR_PASSWORDS and not only_adds_options:
            self._walker.emit(Shadows(frame.site, name))
        with self._scope.subshell():
            self._run_alias(name, code, [], _when_used(name, frame))

    def call(self, name: str, arguments: list[Value], frame: Frame, program: Callable[[], Value]) -> Value:
        """Run what `name` stands for: an alias, a function, or else the `program`."""
        outputs = []
        alias = self._scope.items(f"alias {name}")
        if alias and not self.is_running(f"alias {name}"):
            # An alias does not hold in the line that defines it, so the name may mean either.
            outputs.append(self._run_alias(name, alias[0], arguments, frame))
        for binding in self._scope.bindings(f"{name}()"):
            if isinstance(binding, Function):
                outputs.append(self.run_function(binding, arguments, frame))
            else:
                outputs.append(self._walker.shell.run(name, arguments, frame, program))
        if len(outputs) > 1:
            self._walker.flow.forget_status()
        return join(outputs)

    def walk_uncalled(self) -> None:
        """What the user then types is not checked, so a function is judged even if it is not called."""
        while self._uncalled:
            function = self._uncalled[next(reversed(self._uncalled))]
            with self._scope.subshell():
                frame = _when_used(function.name, self._frames[id(function)])
                self.run_function(function, [Value(HOLE)], frame)

    def _run_alias(self, name: str, code: Value, arguments: list[Value], frame: Frame) -> Value:
        passed_on = " $argv" if frame.dialect.shell == "fish" else ' "$@"'
        with self.entered(f"alias {name}", arguments):
            return self._walker.run_code(code.with_text(code.text + passed_on), frame)

    def run_function(self, function: Function, arguments: list[Value], frame: Frame) -> Value:
        self._uncalled.pop(id(function), None)
        # Not by name alone: a function may define another of the same name, and call that.
        identity = f"{function.name} {id(function)}"
        depths = [depth for running, depth in self._running if running == identity]
        if depths and frame.forked and depths[-1] == self._scope.branch_depth:
            self._walker.emit(Changes(frame.site, Change.FORK_BOMB, "starts copies of itself without end"))
            return EMPTY
        if len(depths) > 1:
            return unknown(frame.stdin, *arguments)
        defined = self._frames[id(function)]
        inside = frame._replace(
            offset=defined.offset,
            hole_origins=defined.hole_origins,
            forked=False,
            follows_inside=defined.follows_inside,
        )
        if code := defined.site.inside:
            caller = frame.site.inside
            outer = caller.outer if caller and caller[:3] == code[:3] else caller
            inside = inside._replace(site=frame.site._replace(inside=code._replace(outer=outer)))

        def walk() -> Value:
            with self.entered(identity, arguments), self._walker.flow.landing("return"):
                return self._walker.walk(function.body, inside)

        with self._scope.temporarily(["@"]):
            self._scope.set("@")  # so that the caller's arguments make no difference to a repeat
            return self._walker.repeats.run((id(function), len(depths)), arguments, inside, walk)

    def entered(self, name: str, arguments: list[Value]) -> Afterwards:
        self._running.append((name, self._scope.branch_depth))
        self._hidden_by_locals.append({"@": self._scope.bindings("@")})
        self._at_returns.append({})
        self._scope.set("@", *arguments)
        return Afterwards(self._leave)

    def _leave(self) -> None:
        self._running.pop()
        for variable, bindings in self._at_returns.pop().items():
            self._scope.bind(variable, *bindings, *self._scope.bindings(variable))
        for variable, bindings in self._hidden_by_locals.pop().items():
            self._scope.bind(variable, *bindings)


def _when_used(name: str, frame: Frame) -> Frame:
    return frame.later(f"whenever you run {name}", on_request=name not in _RUN_BY_HABIT)


class _Walk(NamedTuple):
    variables: dict[str, object]  # what it looked at, and what that held
    files: dict[tuple[str, bool], Value | None]
    sets: Layer
    output: Value


class Repeats:
    """Spares a function or a child shell another walk when nothing that it looked at has changed.

    Loops and branches multiply the calls in a long script, and most are the same call again. Its effects are
    already known, so only what it printed and set is repeated.
    """

    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._counts: Counter[Hashable] = Counter()
        self._walks: dict[Hashable, list[_Walk]] = {}

    def run(self, code: Hashable, arguments: Sequence[Value], frame: Frame, walk: Branch) -> Value:
        self._counts[code] += 1
        if self._counts[code] <= _ALWAYS_WALKED and not self._walker.budget.must_hurry:
            return walk()
        site = frame.site
        conditions = (
            site.root,
            site.remote,
            bool(site.later),
            site.on_request,
            frame.dialect,
            bool(site.inside),
        )
        position = frame.in_loop, frame.is_tested
        given = gist((frame.stdin, *arguments)), self._walker.files.programs
        earlier = self._walks.setdefault((code, given, conditions, position), [])
        done = next(filter(self._still_holds, reversed(earlier)), None)
        if not done:
            changes = self._walker.files.changes
            done = self._watched(walk)
            if self._walker.files.changes == changes:
                earlier[:] = [*earlier[1 - _MOST_COMPARED :], done]
        self._walker.scope.adopt(done.sets)
        return done.output

    def _still_holds(self, walk: _Walk) -> bool:
        written = self._walker.files.written
        return all(self._held_by(name) == held for name, held in walk.variables.items()) and all(
            written(path, recursive=recursive) == content for (path, recursive), content in walk.files.items()
        )

    def _watched(self, walk: Branch) -> _Walk:
        scope, files = self._walker.scope, self._walker.files
        names: set[str] = set()
        paths: set[tuple[str, bool]] = set()
        sets: Layer = {}
        with files.watched(paths), scope.watched(names, sets):
            output = walk()
        # Looking them up again also tells a call around this one that it depends on them.
        return _Walk(
            {name: self._held_by(name) for name in names},
            {(path, recursive): files.written(path, recursive=recursive) for path, recursive in paths},
            sets,
            output,
        )

    def _held_by(self, name: str) -> object:
        return [gist(binding) for binding in self._walker.scope.bindings(name)]
