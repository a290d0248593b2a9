"""Tests of whether a variable is empty, which tell each branch something about it.

They make a verdict milder, so whatever is in doubt is no guard, and does not leave.
"""

from shellguard.analysis.effects.scope import Scope
from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.tree import Command, Node, Parameter, Word
from shellguard.lazy import Literal, NamedTuple

Leaving = Literal["exit", "return"]

_JUMPS = ("return", "break", "continue", "eval", "source", ".", "builtin", "command")
_NEVER_FAIL = ("echo", "printf", "true", ":")
_MOST_CALLS_FOLLOWED = 3


class Guard(NamedTuple):
    variable: str
    holds_if_empty: bool

    def negated(self) -> "Guard":
        return Guard(self.variable, not self.holds_if_empty)


class Guards:
    def __init__(self, scope: Scope, budget: Budget) -> None:
        self._scope = scope
        self._budget = budget

    def as_guard(self, test: Node) -> Guard | None:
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

    def leaving(self, node: Node, calls: int = 0) -> Leaving | None:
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
    ) -> Leaving | None:
        """`echo no && exit`"""
        for joiner, following in rest:
            if joiner != "&&" or self._builtin(step) not in _NEVER_FAIL:
                break
            step = following
        return self.leaving(step, calls)

    def skips_the_round(self, node: Node) -> bool:
        """`continue` or `break`, perhaps after a message."""
        last = node.steps[-1] if isinstance(node, tree.Sequence) and node.steps else node
        return self._builtin(last) in ("continue", "break")

    def _by_command(self, command: Command, calls: int) -> Leaving | None:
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


def _guard(option: Word, operand: Word, *, needs_quotes: bool) -> Guard | None:
    parts = [part for part in operand.parts if not isinstance(part, tree.Text) or part.text]
    if option.bare not in ("-n", "-z", "-d") or len(parts) != 1:
        return None
    (part,) = parts
    if not isinstance(part, Parameter) or part.prefix or part.subscript or (needs_quotes and not part.quoted):
        return None
    is_plain = part.operator in ("", "-", ":-") and not (part.operand and part.operand.parts)
    return Guard(part.name, option.bare == "-z") if is_plain and part.name.isidentifier() else None


def _may_jump(node: object) -> bool:
    """Past what follows it. Every node is a tuple, and so is every list of them."""
    if isinstance(node, Command):
        return bool(node.words) and node.words[0].bare in _JUMPS
    return isinstance(node, tuple) and any(map(_may_jump, node))
