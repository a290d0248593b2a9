"""Conditions and loops: which steps may run, and what each then knows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import groupby, islice

from shellguard.analysis.effects.directories import Check
from shellguard.analysis.effects.expansion import variables_in
from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.scope import EXITS, Afterwards, Branch, Frame, Scope, as_lines
from shellguard.analysis.effects.values import EMPTY, HOLE, Value, has_hole, join, never_empty
from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.tree import Command, Node, Parameter, Word
from shellguard.analysis.text import Span
from shellguard.lazy import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_Leaving = Literal["exit", "return"]

_JUMPS = ("return", "break", "continue", "eval", "source", ".", "builtin", "command")
_NEVER_FAIL = ("echo", "printf", "true", ":")
_ALL_ARGUMENTS = Word((Parameter("@", quoted=True),), Span(0, 0))
_MOST_CALLS_FOLLOWED = 3
_MOST_SURE_ROUNDS = 24
_STEPS_FOR_A_LOOP = 300  # in a long script. After that, one round stands for many


class _Guard(NamedTuple):
    variable: str
    holds_if_empty: bool

    def negated(self) -> "_Guard":
        return _Guard(self.variable, not self.holds_if_empty)


class _Guards:
    """Finds the tests of whether a variable is empty, which tell each branch something about it.

    They make a verdict milder, so whatever is in doubt is no guard, and does not leave.
    """

    def __init__(self, scope: Scope, budget: Budget) -> None:
        self._scope = scope
        self._budget = budget

    def as_guard(self, test: Node) -> _Guard | None:
        """`[ -n "$a" ]`, `test -z "$a"` or `[[ -n $a ]]`. Unquoted, `[ -n $a ]` holds even if it is empty."""
        match test:
            case tree.Sequence((inner,), negated=True):
                return (guard := self.as_guard(inner)) and guard.negated()
            # Otherwise an operator stood between them, or they are a `case`'s subject and pattern.
            case tree.Test((option, operand)) if operand.span.start - option.span.end == 1:
                return _guard(option, operand, needs_quotes=False)
            case Command((_, option, operand), ()) if self._builtin(test) == "test":
                return _guard(option, operand, needs_quotes=True)
            case Command((_, option, operand, last), ()) if (self._builtin(test), last.bare) == ("[", "]"):
                return _guard(option, operand, needs_quotes=True)
        return None

    def leaving(self, node: Node, calls: int = 0) -> _Leaving | None:
        """How it is sure to end the shell or the function, if it is."""
        self._budget.step()
        match node:
            case Command():
                return self._by_command(node, calls)
            case tree.Redirected(body):
                return self.leaving(body, calls)
            case tree.Sequence(steps):
                for step in steps:
                    if (way := self.leaving(step, calls)) or _may_jump(step):
                        return way
            case tree.AndOr(first, rest):
                return self.leaving_of_chain(first, rest, calls)
        return None

    def leaving_of_chain(
        self, step: Node, rest: tuple[tuple[str, Node], ...], calls: int = 0
    ) -> _Leaving | None:
        """`echo no && exit`"""
        for joiner, following in rest:
            if joiner != "&&" or self._builtin(step) not in _NEVER_FAIL:
                break
            step = following
        return self.leaving(step, calls)

    def never_fails(self, node: Node) -> bool:
        return isinstance(node, Command) and not node.redirects and self._builtin(node) in _NEVER_FAIL

    def skips_the_round(self, node: Node) -> bool:
        """`continue` or `break`, perhaps after a message."""
        last = node.steps[-1] if isinstance(node, tree.Sequence) and node.steps else node
        return self._builtin(last) in ("continue", "break")

    def _by_command(self, command: Command, calls: int) -> _Leaving | None:
        if (name := self._builtin(command)) is not None:
            return "exit" if name == "exit" else "return" if name == "return" else None
        if not command.words or calls == _MOST_CALLS_FOLLOWED:
            return None
        all_exit = all(
            isinstance(function, tree.Function) and self.leaving(function.body, calls + 1) == "exit"
            for function in self._scope.bindings(f"{command.words[0].bare}()")
        )
        return "exit" if all_exit else None

    def _builtin(self, node: Node) -> str | None:
        """The command's name, unless the paste may have given it another meaning."""
        name = node.words[0].bare if isinstance(node, Command) and node.words else None
        meanings = *self._scope.bindings(f"{name}()"), *self._scope.bindings(f"alias {name}")
        return None if any(meanings) else name


def _guard(option: Word, operand: Word, *, needs_quotes: bool) -> _Guard | None:
    parts = [part for part in operand.parts if not isinstance(part, tree.Text) or part.text]
    if option.bare not in ("-n", "-z", "-d") or len(parts) != 1:
        return None
    (part,) = parts
    if not isinstance(part, Parameter) or part.prefix or part.subscript or (needs_quotes and not part.quoted):
        return None
    is_plain = part.operator in ("", "-", ":-") and not (part.operand and part.operand.parts)
    return _Guard(part.name, option.bare == "-z") if is_plain and part.name.isidentifier() else None


def _may_jump(node: object) -> bool:
    """Past what follows it. Every node is a tuple, and so is every list of them."""
    if isinstance(node, Command):
        return bool(node.words) and node.words[0].bare in _JUMPS
    return isinstance(node, tuple) and any(map(_may_jump, node))


class Branches:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._walk = walker.walk
        self._directories = walker.directories
        self._flow = walker.flow
        self._guards = _Guards(walker.scope, walker.budget)
        self._steps_in: Counter[int] = Counter()  # by the identity of a loop's body

    def choice(self, tests: tuple[Node, ...], branches: tuple[Node, ...], frame: Frame) -> Value:
        guard = self._guards.as_guard(tests[0]) if tests else None
        checks: list[Check] = []
        output = self._checked(tests[0], frame._replace(is_tested=True), checks) if tests else EMPTY
        if tests and (holds := self._flow.decided()) is not None:
            if not holds:
                self._directories.allow_failure(checks)
            taken = self._walk(branches[0], frame) if holds else self.choice(tests[1:], branches[1:], frame)
            return join([output, taken])
        self._flow.forget_status()
        return join([output, *self._arms(tests, branches, frame, guard, checks)])

    def case(self, choice: tree.Choice, frame: Frame) -> Value:
        """In place, where its subject may be known."""
        words = [word for test in choice.tests if isinstance(test, tree.Test) for word in test.words]
        mixes = self._walker.mixes.expansions(
            words, frame, lambda: [self._walker.expander.value(word, frame.at(word.span)) for word in words]
        )
        arms = self._flow.arms(choice, mixes, frame)
        self._flow.forget_status()
        if len(arms) == 1:
            return self._walk(arms[0], frame)
        return join(self._scope.one_of([partial(self._arm, each, frame) for each in arms]))

    def _arm(self, branch: Node, frame: Frame) -> Value:
        return self._ending(branch, partial(self._walk, branch, frame))

    def _ending(self, branch: Node, walk: Branch) -> Value:
        """In a paste `exit` may be refused. In a script, what a branch sets before one goes no further."""
        if not (self._walker.budget.is_long and self._guards.leaving(branch) == "exit"):
            return walk()
        with self._flow.apart():
            output = walk()
        self._scope.set(EXITS)
        return output

    def _one_of(self, branches: list[Branch]) -> list[Value]:
        if len(branches) > 1 or not self._walker.local.is_on:
            return self._scope.one_of(branches)
        with self._scope.temporarily([EXITS]):  # which would speak for the branch around this one
            return [each() for each in branches]

    def _arms(
        self,
        tests: tuple[Node, ...],
        branches: tuple[Node, ...],
        frame: Frame,
        guard: _Guard | None,
        checks: list[Check],
    ) -> list[Value]:
        """All of a choice that follows its first test."""
        if guard is None and not checks and not (len(tests) > 1 and self._walker.local.applies(frame)):
            outputs = [self._walk(test, frame._replace(is_tested=True)) for test in tests[1:]]
            return outputs + self._one_of([partial(self._arm, each, frame) for each in branches])
        if_so: Branch = partial(self._arm, branches[0], frame)
        if_not: Branch = partial(self.choice, tests[1:], branches[1:], frame)  # a later test may set it
        if checks and checks[0].negated:
            if_so = partial(self._on_failure, checks, if_so, self._leaves(branches[0]))
        elif checks:
            leaves = len(branches) == 2 and self._leaves(branches[1])
            if_not = partial(self._on_failure, checks, if_not, leaves)
        if guard is None:
            return self._scope.one_of([if_so, if_not])
        when_empty = branches[:1] if guard.holds_if_empty else branches[1:]
        leaving = self._guards.leaving(when_empty[0]) if len(when_empty) == 1 else None
        return self._guarded(guard, if_so, if_not, leaving)

    def and_or(self, first: Node, rest: tuple[tuple[str, Node], ...], frame: Frame) -> Value:
        checks: list[Check] = []
        output = self._checked(first, frame._replace(is_tested=True), checks)
        outputs = []
        while rest and (holds := self._flow.decided()) is not None:
            (joiner, step), rest = rest[0], rest[1:]
            if not holds:
                self._directories.allow_failure(checks)
            if holds == (joiner == "&&"):
                outputs.append(self._checked(step, frame._replace(is_tested=True) if rest else frame, checks))
                first = step
                if self._guards.never_fails(step):
                    self._flow.set_status(True, frame)
        if rest:
            outputs += self._after(first, rest, partial(self._chain, rest, frame, checks))
            self._flow.forget_status()
        self._directories.end_list(checks)
        return join([output, *outputs])

    def _after(self, first: Node, rest: tuple[tuple[str, Node], ...], chain: Branch) -> list[Value]:
        if _succeeds(first):
            return [chain()]
        joiners = {joiner for joiner, _ in rest}
        guard = self._guards.as_guard(first) if len(joiners) == 1 else None
        if guard is None:
            return [self._scope.maybe(chain)]
        guard = guard.negated() if joiners == {"||"} else guard
        leaving = self._guards.leaving_of_chain(rest[0][1], rest[1:]) if guard.holds_if_empty else None
        return self._guarded(guard, chain, lambda: EMPTY, leaving)

    def while_loop(self, test: Node, body: Node, frame: Frame) -> Value:
        """The second round sees what the first has set. Only the outermost loop gets one."""
        output, flow = EMPTY, self._flow

        def one_round() -> Value:
            with flow.landing("continue"):
                return self._walk(body, frame._replace(in_loop=True))

        rounds, sure_rounds, position = 1 if frame.in_loop else 2, _MOST_SURE_ROUNDS, None
        with flow.landing("break"):
            while rounds and not flow.has_jumped:
                self._walk(test, frame._replace(is_tested=True))
                # A loop over known arguments is followed to its end, for as long as it gets through them.
                before, position = position, (self._scope.bindings("@"), self._scope.bindings("OPTIND"))
                is_sure = sure_rounds and position != before
                if is_sure and flow.decided() is False:
                    break
                if is_sure and flow.status:
                    output, sure_rounds = one_round(), sure_rounds - 1
                else:
                    flow.before_unknown_rounds(body)
                    with self._counting(body):
                        output, sure_rounds = self._scope.maybe(one_round), 0
                    rounds = 0 if self._is_costly(body) else rounds - 1
        flow.forget_status()
        return output

    def for_loop(self, loop: tree.For, frame: Frame) -> Value:
        items, names = partial(self._items, loop, frame), variables_in(loop.items or ())
        with self._flow.doubt() if loop.is_menu else nullcontext():
            if self._walker.budget.is_long:
                output = self._rounds_of_all_mixes(loop, frame)
            else:
                output = self._scope.for_each_binding(names, lambda: self._rounds(loop, items(), frame))
        self._flow.forget_status()
        return output

    def _items(self, loop: tree.For, frame: Frame) -> list[Value]:
        if loop.items is None:
            return list(self._walker.parameters.variable("@", frame))
        return self._walker.expander.fields(loop.items, frame.at(loop.items[0].span) if loop.items else frame)

    def _rounds_of_all_mixes(self, loop: tree.For, frame: Frame) -> Value:
        words = [_ALL_ARGUMENTS] if loop.items is None else loop.items
        mixes = self._walker.mixes.expansions(words, frame, partial(self._items, loop, frame), in_full=True)
        if len(mixes) == 1:
            return self._rounds(loop, list(mixes[0]), frame)
        items = {item[:2]: item for mix in mixes for item in mix}
        return self._merged_rounds(loop, list(items.values()), frame)

    def _rounds(self, loop: tree.For, items: list[Value], frame: Frame) -> Value:
        if not items and frame.site.inside:  # the arguments are known, and there are none
            return EMPTY
        outputs, are_counted = [], not any(item.known is None or is_pattern(item.text) for item in items)
        is_exact = self._walker.local.is_on and not self._flow.is_open(loop.items or [_ALL_ARGUMENTS])
        if not are_counted:
            self._flow.before_unknown_rounds(loop.body)
        items = _without_repeated_unknowns(items) or [Value(HOLE)]
        with self._scope.conditionally(), self._flow.landing("break"):
            for count, item in enumerate(items):
                if self._flow.has_jumped:
                    break
                if self._is_costly(loop.body) and count + 1 < len(items):
                    outputs.append(self._merged_rounds(loop, items[count:], frame))
                    break
                self._scope.set(loop.name, item.with_text(never_empty(item.text)))
                self._flow.note_assignment(loop.name, is_exact=is_exact)
                with self._counting(loop.body):
                    outputs.append(self._walk(loop.body, frame))
                self._flow.land("continue")
            may_have_left = self._flow.may_have_broken_off(loop.body)
        if may_have_left and len(outputs) > 1:  # at any of the items
            self._scope.bind(
                loop.name, *((item.with_text(never_empty(item.text)),) for item in items[: len(outputs)])
            )
        if not are_counted:  # there may be none
            self._flow.may_have_gone_on()
        return join(outputs)

    def _merged_rounds(self, loop: tree.For, items: list[Value], frame: Frame) -> Value:
        """Each round is for a group of items, any of which the variable may hold."""
        from shellguard.analysis.effects.mixes import in_groups

        def one_round(group: Sequence[tuple[Value, ...]]) -> Value:
            self._scope.bind(loop.name, *group)
            self._flow.note_assignment(loop.name, is_exact=False)
            with self._flow.landing("continue", "break"), self._counting(loop.body):
                return self._walk(loop.body, frame._replace(in_loop=True))

        groups = list(in_groups([(item.with_text(never_empty(item.text)),) for item in items]))
        # A further round sees what the last has set.
        groups += groups[-1:] * (len(items) > 2 and not (frame.in_loop or self._walker.budget.is_behind))
        self._flow.before_unknown_rounds(loop.body)
        return join(dict.fromkeys([self._scope.maybe(partial(one_round, group)) for group in groups]))

    def _counting(self, body: Node) -> Afterwards:
        budget, start = self._walker.budget, self._walker.budget.steps
        return Afterwards(lambda: self._steps_in.update({id(body): budget.steps - start}))

    def _is_costly(self, body: Node) -> bool:
        budget = self._walker.budget
        return budget.is_long and self._steps_in[id(body)] > _STEPS_FOR_A_LOOP // (
            10 if budget.is_behind else 1
        )

    def _guarded(self, guard: _Guard, if_so: Branch, if_not: Branch, leaving: _Leaving | None) -> list[Value]:
        """On one side the variable is not empty. Nor is it afterwards, if the other side is `leaving`."""
        scope, definitions, name = self._scope, self._walker.definitions, guard.variable

        def filled(branch: Branch) -> Value:
            scope.rule_out_empty(name)
            return branch()

        def perhaps_empty(branch: Branch) -> Value:
            output = branch()
            # Outside a function, `return` is an error after which a paste goes on.
            if leaving and len(scope.bindings(name)) > 1 and (leaving == "exit" or definitions.in_a_function):
                if leaving == "return":
                    definitions.keep_for_the_caller(name)
                scope.rule_out_empty(name)
            return output

        so, otherwise = (perhaps_empty, filled) if guard.holds_if_empty else (filled, perhaps_empty)
        return scope.one_of([partial(so, if_so), partial(otherwise, if_not)])

    def _checked(self, step: Node, frame: Frame, checks: list[Check]) -> Value:
        """A step whose status is looked at. If that tells of a `cd`, it is added to `checks`."""
        previous = self._walker.previous
        output = self._walk(step, frame)
        if check := self._directories.assume_success(step, previous, frame):
            checks.append(check)
        return output

    def _on_failure(self, checks: list[Check], branch: Branch, leaves: bool) -> Value:
        """The branch that runs if a `cd` has failed, or would."""
        self._directories.allow_failure(checks)
        output = branch()
        if leaves:
            self._directories.rule_out_failure(checks)
        return output

    def _leaves(self, step: Node, rest: tuple[tuple[str, Node], ...] = ()) -> bool:
        way = self._guards.leaving_of_chain(step, rest)
        if way == "return":
            return self._walker.definitions.in_a_function
        return way == "exit" or self._guards.skips_the_round(step)

    def _chain(self, steps: tuple[tuple[str, Node], ...], frame: Frame, checks: list[Check]) -> Value:
        """A step after `&&` runs only if those before it did; one after `||` may not."""
        outputs, tested = [], frame._replace(is_tested=True)
        for index, (joiner, step) in enumerate(steps):
            run: Branch = partial(self._checked, step, tested if index + 1 < len(steps) else frame, checks)
            if failed := [check for check in checks if check.negated == (joiner == "&&")]:
                checks[:] = [check for check in checks if check not in failed]
                run = partial(self._on_failure, failed, run, self._leaves(step, steps[index + 1 :]))
            may_be_skipped = joiner == "||" or (index + 1 < len(steps) and steps[index + 1][0] == "||")
            if may_be_skipped and not failed and isinstance(step, tree.Sequence):
                run = partial(self._ending, step, run)
            outputs.append(self._scope.maybe(run) if may_be_skipped else run())
        are_alternatives = (
            any(joiner == "||" for joiner, _ in steps) and sum(bool(each.text) for each in outputs) > 1
        )
        return join(map(as_lines, outputs) if are_alternatives else outputs)


def _without_repeated_unknowns(items: list[Value]) -> list[Value]:
    """Two rounds with an unknown item stand for any number in a row, as they do in a `while`."""
    runs = groupby(items, lambda item: item[:2])
    return [item for (text, _), run in runs for item in (islice(run, 2) if has_hole(text) else run)]


def _succeeds(node: Node) -> bool:
    """So that `mkdir -p build && cd build` is known to end up there."""
    return isinstance(node, tree.Command) and [word.bare for word in node.words[:2]] == ["mkdir", "-p"]
