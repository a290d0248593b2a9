"""The functions and aliases that a paste defines."""

from collections.abc import Callable

from shellguard.effects.frame import Frame
from shellguard.effects.own import CHANGES_THE_HOOK, is_the_hooks
from shellguard.effects.scope import Afterwards, Layer
from shellguard.effects.values import EMPTY, HOLE, Value, join, unknown
from shellguard.effects.vocabulary import Change, Changes, Shadows
from shellguard.lazy import TYPE_CHECKING
from shellguard.syntax.tree import Function

if TYPE_CHECKING:
    from shellguard.effects.walker import Walker

_ASK_FOR_PASSWORDS = frozenset({"sudo", "su", "doas", "ssh", "passwd", "gpg", "login", "ssh-add"})
# Under one of these names, a definition runs without anyone meaning to run it.
_RUN_BY_HABIT = _ASK_FOR_PASSWORDS | frozenset(
    "ls ll cd cat cp mv rm git grep echo pwd clear exit vi vim make man less precmd preexec chpwd"
    " fish_prompt command_not_found_handle command_not_found_handler".split()
)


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

    def keep_for_the_caller(self, variable: str) -> None:
        kept = self._at_returns[-1]
        kept[variable] = *kept.get(variable, ()), *self._scope.bindings(variable)

    def make_local(self, variable: str) -> None:
        if self._hidden_by_locals:
            self._hidden_by_locals[-1].setdefault(variable, self._scope.bindings(variable))

    def define_function(self, function: Function, frame: Frame) -> None:
        self._scope.bind(f"{function.name}()", function)
        self._frames[id(function)] = frame.at(function.span)
        self._uncalled[id(function)] = function
        if function.name in _ASK_FOR_PASSWORDS:
            self._walker.emit(Shadows(frame.at(function.span).site, function.name))
        elif is_the_hooks(function.name):
            self._walker.emit(Changes(frame.at(function.span).site, Change.GUARD, CHANGES_THE_HOOK))

    def define_alias(self, name: str, code: Value, frame: Frame) -> None:
        self._scope.set(f"alias {name}", code)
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
        if alias and all(running != f"alias {name}" for running, _ in self._running):
            # An alias does not hold in the line that defines it, so the name may mean either.
            outputs.append(self._run_alias(name, alias[0], arguments, frame))
        for binding in self._scope.bindings(f"{name}()"):
            if isinstance(binding, Function):
                outputs.append(self._run_function(binding, arguments, frame))
            else:
                outputs.append(program())
        return join(outputs)

    def walk_uncalled(self) -> None:
        """What the user then types is not checked, so a function is judged even if it is not called."""
        while self._uncalled:
            function = self._uncalled[next(reversed(self._uncalled))]
            with self._scope.subshell():
                frame = _when_used(function.name, self._frames[id(function)])
                self._run_function(function, [Value(HOLE)], frame)

    def _run_alias(self, name: str, code: Value, arguments: list[Value], frame: Frame) -> Value:
        passed_on = " $argv" if frame.dialect.shell == "fish" else ' "$@"'
        with self._entered(f"alias {name}", arguments):
            return self._walker.run_code(code.with_text(code.text + passed_on), frame)

    def _run_function(self, function: Function, arguments: list[Value], frame: Frame) -> Value:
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
        inside = frame._replace(offset=defined.offset, hole_origins=defined.hole_origins, forked=False)

        def walk() -> Value:
            with self._entered(identity, arguments):
                return self._walker.walk(function.body, inside)

        with self._scope.temporarily(["@"]):
            self._scope.set("@")  # so that the caller's arguments make no difference to a repeat
            return self._walker.repeats.run((id(function), len(depths)), arguments, inside, walk)

    def _entered(self, name: str, arguments: list[Value]) -> Afterwards:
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
