"""Spares a function or a child shell another walk when nothing that it looked at has changed.

Loops and branches multiply the calls in a long script, and most are the same call again. Its effects are
already known, so only what it printed and set is repeated. A function that only prints messages is walked
once with unknown arguments, and that walk stands for its further calls. One that has taken many steps is
walked again only for a new caller or a new word, and a script has only so many of those.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from shellguard.analysis.effects.scope import Binding, Frame, Layer, gist
from shellguard.analysis.effects.values import EMPTY, HOME, Value, has_hole, hole, join, unknown
from shellguard.analysis.effects.vocabulary import Effect, Runs, RunsCode, Sets
from shellguard.analysis.programs.spec import knows
from shellguard.analysis.syntax.tree import Function
from shellguard.lazy import TYPE_CHECKING, NamedTuple, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

Calls = Sequence[tuple[Value, ...]]  # the arguments, for each way that they may be
Walk = Callable[[Calls], Value]

# So many walks are always made, so that a short paste has every effect at every place.
_ALWAYS_WALKED = 8
_WALKED_WITH_ITS_ARGUMENTS = 2
_MOST_COMPARED = 6
_STEPS_FOR_ANY_CALL = 600
# Whatever their arguments are, these do nothing that a rule asks about.
HARMLESS = frozenset(
    "echo printf print test [ : true false local declare typeset shift return exit break continue command"
    " type which tput sleep date basename dirname expr tr".split()
)
# These are as harmless with known arguments. A file among them gives an effect of its own.
FILTERS = frozenset("sed grep cut cat head tail wc fold fmt set unset".split())
_TELLING = regex(f"{HOME}|://|^/(?:etc|usr|var|dev|boot)(?:/|$)")


class _History:
    """Of all the walks of one piece of code."""

    def __init__(self) -> None:
        self.calls = 0
        self.steps = 0
        self.is_running = False
        self.acts = False  # it has been seen to do more than print
        self.only_prints = False  # whatever its arguments are
        self.looks_at: set[str] = set()
        self.held: Layer = {}  # what those were at the last look
        self.sets: set[str] = set()
        self.files: set[tuple[str, bool]] = set()
        self.seen: set[object] = set()  # callers, and words that it was given or found
        self.output = EMPTY


class _Done(NamedTuple):
    variables: dict[str, object]  # what it looked at, and what that held
    files: dict[tuple[str, bool], Value | None]
    sets: Layer
    output: Value
    is_harmless: bool
    branches_that_printed: int
    guesses: int


class Repeats:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._histories: defaultdict[Hashable, _History] = defaultdict(_History)
        self._walks: dict[Hashable, list[_Done]] = {}
        self._acting_walks = 0
        self._stand_ins: dict[Hashable, Value] = {}

    def run(self, code: Hashable, calls: Calls, frame: Frame, walk: Walk, context: object = None) -> Value:
        """`context` tells of the callers beyond the one in `frame`."""
        history = self._histories[code]
        history.calls += 1
        if history.calls <= _ALWAYS_WALKED and not self._walker.budget.is_long:
            return walk(calls)
        if self._may_skip_its_arguments(history, frame) and self._run_for_any(code, calls, frame, walk):
            return EMPTY
        allowed = _STEPS_FOR_ANY_CALL // (10 if self._walker.budget.is_behind else 1)
        is_costly = history.steps > allowed or history.is_running  # a script may start itself
        if is_costly and self._walker.budget.is_long and not self._is_news(history, calls, frame, context):
            return self._pass_over(history, calls, frame)
        done = self._once(code, calls, frame, walk)
        if not is_costly and history.steps > allowed:
            self._is_news(history, calls, frame, context)  # so that this call is not, next time
        self._scope.adopt(done.sets)
        return done.output

    def only_prints(self, code: Hashable) -> bool:
        return (history := self._histories[code]).only_prints and not history.acts

    def note_unknown_program(self) -> None:
        self._acting_walks += 1

    def _may_skip_its_arguments(self, history: _History, frame: Frame) -> bool:
        is_asked = frame.is_heard or (frame.is_tested and self._walker.local.applies(frame))
        is_frequent = history.calls > _WALKED_WITH_ITS_ARGUMENTS and self._walker.budget.is_long
        return is_frequent and not is_asked and not history.acts

    def _run_for_any(self, code: Hashable, calls: Calls, frame: Frame, walk: Walk) -> bool:
        """False if its arguments matter after all."""
        stand_in = self._stand_ins.setdefault(code, Value(hole(f"arguments{len(self._stand_ins)}")))
        effects, start = self._walker.effects, len(self._walker.effects)
        done = self._once(code, [(stand_in,)], frame, walk)
        del effects[start:]
        if not done.is_harmless:
            return False
        self._scope.adopt(done.sets)
        kept = [
            name for name, each in done.sets.items() if name.isidentifier() and any(map(_has_a_hole, each))
        ]
        for name in kept:
            self._scope.bind(
                name, *(new for each in done.sets[name] for new in _filled(each, stand_in, calls))
            )
            self._walker.flow.note_assignment(name, is_exact=False)
        self._histories[code].only_prints = not kept
        return True

    def _is_news(self, history: _History, calls: Calls, frame: Frame, context: object) -> bool:
        """A new caller is, and so is an argument that the script spells out. What it would find in a variable
        or a file is news if it names a program, or something else that matters.
        """
        site, files = frame.site, self._walker.files
        given = [frame.stdin, *(each for call in calls for each in call)]
        held = {name: self._scope.bindings(name) for name in history.looks_at}
        bindings = [each for name, now in held.items() if now is not history.held.get(name) for each in now]
        history.held = held
        found = [item for each in bindings if each and not isinstance(each, Function) for item in each]
        found += filter(None, (files.written(path, recursive=recursive) for path, recursive in history.files))
        inputs: set[object] = {id(each) for each in bindings if isinstance(each, Function)}
        caller = site.span, site.inside and site.inside.position
        inputs.add((caller, context, site.root, site.remote, site.later))
        inputs.update(origin[:2] for each in (*given, *found) for origin in each.origins)
        inputs.update(each.text for each in found if _TELLING.search(each.text) or _is_a_command(each))
        words = {(caller, word) for each in given for word in each.text.split()} - history.seen
        inputs.update(each for each in words if _TELLING.search(each[1]) or self._walker.spells_out(each[1]))
        is_news = not inputs <= history.seen
        history.seen |= inputs
        return is_news

    def _pass_over(self, history: _History, calls: Calls, frame: Frame) -> Value:
        flow = self._walker.flow
        self._acting_walks += history.acts
        flow.guesses += 1
        for name in history.sets if self._walker.local.is_on else ():
            flow.note_assignment(name, is_exact=False)
        given = (each for call in calls for each in call)
        return unknown(history.output, frame.stdin, *given) if history.output.text else EMPTY

    def _once(self, code: Hashable, calls: Calls, frame: Frame, walk: Walk) -> _Done:
        site, files, history = frame.site, self._walker.files, self._histories[code]
        conditions = site.root, site.remote, bool(site.later), site.on_request, bool(site.inside)
        position = frame.dialect, frame.in_loop, frame.is_tested, frame.is_heard
        given = gist((frame.stdin,)), tuple(map(gist, calls)), files.programs
        earlier = self._walks.setdefault((code, given, conditions, position), [])
        if done := next(filter(self._still_holds, reversed(earlier)), None):
            self._scope.branches_that_printed += done.branches_that_printed
            self._walker.flow.guesses += done.guesses
        else:
            changes, steps = files.changes, self._walker.budget.steps
            was_running, history.is_running = history.is_running, True
            try:
                done = self._watched(calls, walk)
            finally:
                history.is_running = was_running
            history.steps += self._walker.budget.steps - steps
            history.looks_at.update(done.variables)
            history.sets.update(filter(str.isidentifier, done.sets))
            history.files.update(done.files)
            history.output = done.output if done.output.text else history.output
            if files.changes == changes:
                earlier[:] = [*earlier[1 - _MOST_COMPARED :], done]
        if not done.is_harmless:
            history.acts = True
            self._acting_walks += 1
        return done

    def _still_holds(self, done: _Done) -> bool:
        written = self._walker.files.written
        return all(self._held_by(name) == held for name, held in done.variables.items()) and all(
            written(path, recursive=recursive) == content for (path, recursive), content in done.files.items()
        )

    def _watched(self, calls: Calls, walk: Walk) -> _Done:
        scope, files, flow, effects = self._scope, self._walker.files, self._walker.flow, self._walker.effects
        names: set[str] = set()
        paths: set[tuple[str, bool]] = set()
        sets: Layer = {}
        start, acting = len(effects), self._acting_walks
        printed, guesses = scope.branches_that_printed, flow.guesses
        with files.watched(paths), scope.watched(names, sets):
            output = walk(calls)
        # Looking them up again also tells a call around this one that it depends on them.
        return _Done(
            {name: self._held_by(name) for name in names},
            {(path, recursive): files.written(path, recursive=recursive) for path, recursive in paths},
            sets,
            output,
            self._acting_walks == acting and all(map(_is_harmless, effects[start:])),
            scope.branches_that_printed - printed,
            flow.guesses - guesses,
        )

    def _held_by(self, name: str) -> object:
        return [gist(binding) for binding in self._scope.bindings(name)]


def is_telling(binding: Binding) -> bool:
    """Whether it names something that rules care about, or comes from somewhere that they do."""
    if binding is None or isinstance(binding, Function):
        return False
    return any(item.origins or _TELLING.search(item.text) for item in binding)


def acts(program: str) -> bool:
    """Whether its arguments may make a finding."""
    return knows(program) and program not in HARMLESS and program not in FILTERS and program != "sh"


def _is_a_command(value: Value) -> bool:
    return acts(value.text[:40].partition(" ")[0])


def _is_harmless(effect: Effect) -> bool:
    if isinstance(effect, Runs):
        is_a_filter = effect.program in FILTERS and not _has_a_hole(effect.arguments[:2])
        return effect.program in HARMLESS or effect.program == "eval" or is_a_filter
    if isinstance(effect, Sets):  # programs obey variables such as PATH
        return not (effect.name.isupper() and effect.value and "arguments" in effect.value.text)
    return isinstance(effect, RunsCode) and effect.code.known is not None and not effect.code.origins


def _has_a_hole(binding: Binding) -> bool:
    return not (binding is None or isinstance(binding, Function)) and any(has_hole(i.text) for i in binding)


def _filled(binding: Binding, stand_in: Value, calls: Calls) -> Iterator[Binding]:
    """What a function has kept of its arguments may be any of them."""
    if binding is None or isinstance(binding, Function) or not _has_a_hole(binding):
        yield binding
        return
    for argument in [each for call in calls for each in (*call, join(call, " ")) if each.text] or [EMPTY]:
        yield tuple(
            item.with_text(item.text.replace(stand_in.text, argument.text)).with_origins(*argument.origins)
            for item in binding
        )
