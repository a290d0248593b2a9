"""The functions and aliases that a paste defines."""

from collections.abc import Callable, Sequence

from shellguard.analysis.effects.repeats import Calls
from shellguard.analysis.effects.scope import Afterwards, Frame, Layer, Saved, gist, restore
from shellguard.analysis.effects.sensitive_paths import CHANGES_THE_HOOK, is_the_hooks
from shellguard.analysis.effects.values import EMPTY, HOLE, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Change, Changes, Shadows
from shellguard.analysis.syntax.tree import Function, Parameter, Word
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_ASK_FOR_PASSWORDS = frozenset({"sudo", "su", "doas", "ssh", "passwd", "gpg", "login", "ssh-add"})
# Under one of these names, a definition runs without anyone meaning to run it.
_RUN_BY_HABIT = _ASK_FOR_PASSWORDS | frozenset(
    "ls ll cd cat cp mv rm git grep echo pwd clear exit vi vim make man less precmd preexec chpwd"
    " fish_prompt command_not_found_handle command_not_found_handler".split()
)
_RUN_THEIR_ARGUMENTS = (None, "eval", "sh", "bash", "sudo", "exec", "command")  # None is a variable
_GIVEN = "arguments as given"  # a name in the scope


class Definitions:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._frames: dict[int, Frame] = {}  # where each function was defined, by its identity
        self._uncalled: dict[int, Function] = {}
        self._running: list[tuple[str, int]] = []  # with the branch depth at the call
        self._hidden_by_locals: list[tuple[Layer, Saved]] = []  # with the layer in which each call began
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
            layer, hidden = self._hidden_by_locals[-1]
            for name in (variable, f"is open {variable}"):
                hidden.setdefault(name, layer.get(name))

    def sure_function(self, name: str) -> Function | None:
        """The one that the name stands for, whichever way things went."""
        first, *others = self._scope.bindings(f"{name}()")
        is_sure = isinstance(first, Function) and not others and not self._scope.items(f"alias {name}")
        return first if is_sure and isinstance(first, Function) else None

    def only_prints(self, name: str) -> bool:
        """Whether it is a function that has been seen to do nothing else with its arguments."""
        function = self.sure_function(name)
        return function is not None and self._walker.repeats.only_prints((id(function), 0))

    def is_a_program(self, name: str) -> bool:
        """And neither a function nor an alias."""
        is_defined = self._scope.bindings(f"{name}()") != (None,) or self._scope.items(f"alias {name}")
        return not (is_defined or name in self._walker.local.place.names.functions)

    def blamed(self, words: Sequence[Word], fields: Sequence[Value], frame: Frame) -> Frame:
        """A helper such as `run() { "$@"; }` only passes a command on, so its caller answers for that."""
        if not (frame.caller and words and _passes_words_on(words)):
            return frame
        given = (each for each in self._scope.bindings(_GIVEN) if each and not isinstance(each, Function))
        lasts = [each[-1].text for each in given]
        if not any(last and last in " ".join(each.text for each in fields) for last in lasts):
            return frame
        return frame._replace(site=frame.site._replace(span=frame.caller.span, inside=frame.caller.inside))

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
                outputs.append(self.run_function(binding, [tuple(arguments)], frame))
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
                self.run_function(function, [(Value(HOLE),)], frame, is_called=False)

    def _run_alias(self, name: str, code: Value, arguments: list[Value], frame: Frame) -> Value:
        passed_on = " $argv" if frame.dialect.shell == "fish" else ' "$@"'
        with self.entered(f"alias {name}", [tuple(arguments)]):
            return self._walker.run_code(code.with_text(code.text + passed_on), frame)

    def run_function(
        self, function: Function, calls: Calls, frame: Frame, *, is_called: bool = True
    ) -> Value:
        self._uncalled.pop(id(function), None)
        # Not by name alone: a function may define another of the same name, and call that.
        identity = f"{function.name} {id(function)}"
        depths = [depth for running, depth in self._running if running == identity]
        if depths and frame.forked and depths[-1] == self._scope.branch_depth:
            self._walker.emit(Changes(frame.site, Change.FORK_BOMB, "starts copies of itself without end"))
            return EMPTY
        if len(depths) > 1:
            return unknown(frame.stdin, *(each for call in calls for each in call))
        defined = self._frames[id(function)]
        inside = frame._replace(
            caller=frame.site if is_called and not self._is_the_main_call(calls, frame) else None,
            offset=defined.offset,
            hole_origins=defined.hole_origins,
            forked=False,
            follows_inside=defined.follows_inside,
        )
        if code := defined.site.inside:
            caller = frame.site.inside
            outer = caller.outer if caller and caller[:3] == code[:3] else caller
            inside = inside._replace(site=frame.site._replace(inside=code._replace(outer=outer)))

        def walk(calls: Calls) -> Value:
            with self.entered(identity, calls), self._walker.flow.landing("return"):
                return self._walker.walk(function.body, inside)

        outer_call = frame.caller and (
            frame.caller.span,
            frame.caller.inside and frame.caller.inside.position,
        )
        with self._walker.flow.calling():
            return self._walker.repeats.run((id(function), len(depths)), calls, inside, walk, outer_call)

    def _is_the_main_call(self, calls: Calls, frame: Frame) -> bool:
        """As in `main "$@"`, a line that says nothing of what is run."""
        return frame.caller is None and gist(calls[0]) in map(gist, self._scope.bindings("@"))

    def entered(self, name: str, calls: Calls) -> Afterwards:
        self._running.append((name, self._scope.branch_depth))
        layer = self._scope.top
        self._hidden_by_locals.append((layer, {"@": layer.get("@"), _GIVEN: layer.get(_GIVEN)}))
        self._at_returns.append({})
        self._scope.bind("@", *calls)
        self._scope.bind(_GIVEN, *calls)  # which no `shift` changes
        return Afterwards(self._leave)

    def _leave(self) -> None:
        self._running.pop()
        for variable, bindings in self._at_returns.pop().items():
            self._scope.bind(variable, *bindings, *self._scope.bindings(variable))
        restore(*self._hidden_by_locals.pop())


def _passes_words_on(words: Sequence[Word]) -> bool:
    variables = [part for word in words for part in word.parts if isinstance(part, Parameter)]
    return any(each.is_a_list for each in variables) or (
        bool(variables) and words[0].bare in _RUN_THEIR_ARGUMENTS
    )


def _when_used(name: str, frame: Frame) -> Frame:
    return frame.later(f"whenever you run {name}", on_request=name not in _RUN_BY_HABIT)
