"""Runs bashlex's grammar, which is bash's own, on our tokens.

Only its parse tables are used. Its tokenizer and word expander lose commands without saying so,
and its actions refuse `case`, `[[ ]]`, `time` and more that the grammar itself accepts.
"""

from collections import deque
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.tokens import RESERVED, Token
from shellguard.analysis.syntax.tree import Node, Redirect, Word
from shellguard.lazy import Any

_Values = list[Any]
_JOINERS = {"AND_AND": "&&", "OR_OR": "||"}


def _lower(production: str, values: _Values) -> object:
    """What a production becomes in the typed tree. Its values are tree nodes, lists of them, or the names
    of tokens that carry nothing.
    """
    action = _BUILDERS.get(production)
    if action:
        return action(values)
    return values[0] if values and production != "newline_list" else None


def _nodes(values: _Values) -> _Values:
    return [value for value in values if value is not None and not isinstance(value, str)]


def _collected(values: _Values) -> _Values:
    """`list -> item | list item`"""
    *earlier, last = _nodes(values)
    items: _Values = earlier[0] if earlier else []
    items.append(last)
    return items


def _chained(values: _Values) -> deque[Any]:
    """`chain -> item | chain OPERATOR chain`, kept flat. It grows at the front, hence the deque."""
    if len(values) == 1:
        return deque(values)
    left, operator, right = values[0], values[1], values[-1]
    left.append(operator)
    if len(left) > len(right):
        left.extend(right)
        return left  # type: ignore[no-any-return]
    right.extendleft(reversed(left))
    return right  # type: ignore[no-any-return]


def _list(values: _Values) -> Node:
    """A chain of pipelines and operators, perhaps with one more operator after it."""
    chain = next((value for value in values if isinstance(value, deque)), None)
    if chain is None:
        return values[-1]  # type: ignore[no-any-return]
    items: _Values = [*chain, "AMPERSAND" if "AMPERSAND" in values else "SEMICOLON"]
    steps: list[Node] = []
    joined: list[tuple[str, Node]] = []
    joiner = ""
    for node, operator in zip(items[::2], items[1::2], strict=True):
        joined.append((joiner, node))
        joiner = _JOINERS.get(operator, "")
        if not joiner:
            step = tree.and_or(joined)
            steps.append(tree.Subshell(step, background=True) if operator == "AMPERSAND" else step)
            joined = []
    return tree.sequence(steps)


def _pipeline_command(values: _Values) -> Node:
    if len(values) == 1:
        return tree.pipeline(_nodes(list(values[0])))
    if values[0] == "BANG":
        return tree.Sequence(tuple(_nodes(values)), negated=True)
    return tree.sequence(_nodes(values))  # after `time`


def _command(values: _Values) -> Node:
    body, *rest = _nodes(values)
    if isinstance(body, list):
        return tree.command(body)
    return tree.Redirected(body, tuple(rest[0])) if rest else body


def _redirection(values: _Values) -> Redirect:
    return values[-1]  # type: ignore[no-any-return]


def _shell_command(values: _Values) -> Node:
    if len(values) == 1:
        return values[0]  # type: ignore[no-any-return]
    test = tree.Sequence((values[1],), negated=True) if values[0] == "UNTIL" else values[1]
    return tree.While(test, values[3])


def _for(values: _Values) -> Node:
    items = next((value for value in values if isinstance(value, list)), [])
    return tree.For(
        values[1].bare or "", tuple(items) if "IN" in values else None, values[-2], values[0] == "SELECT"
    )


def _if(values: _Values) -> Node:
    """The values are test, branch, test, branch and so on, with a last branch alone for `else`."""
    *nodes, last = _nodes(values)
    nodes += last if isinstance(last, deque) else [last]
    otherwise = nodes.pop() if len(nodes) % 2 else tree.Sequence()
    return tree.Choice(tuple(nodes[::2]), (*nodes[1::2], otherwise))


def _elif(values: _Values) -> deque[Node]:
    *nodes, last = _nodes(values)
    rest: deque[Node] = last if isinstance(last, deque) else deque([last])
    rest.extendleft(reversed(nodes))
    return rest


def _case_arm(values: _Values) -> tuple[list[Word], Node]:
    patterns, *body = _nodes(values)
    return patterns, tree.sequence(body)


def _case_arms(values: _Values) -> _Values:
    """An arm that falls through into the next is marked with its terminator."""
    arms = _collected(values)
    if values[-1] != "SEMI_SEMI":
        arms[-1] = (*arms[-1], values[-1])
    return arms


def _case(values: _Values) -> Node:
    subject, *rest = _nodes(values)
    arms = rest[0] if rest else []
    patterns = [pattern for arm in arms for pattern in arm[0]]
    branches = [arm[1] for arm in arms]
    if not any(pattern.bare == "*" for pattern in patterns):
        branches.append(tree.Sequence())
    falls_through = any(arm[2:] for arm in arms)
    counts = () if falls_through else tuple(len(arm[0]) for arm in arms)
    return tree.Choice((tree.Test((subject, *patterns)),), tuple(branches), counts)


def _function(values: _Values) -> Node:
    name, body = _nodes(values)
    return tree.Function("".join(getattr(part, "text", "") for part in name.parts), body, name.span)


def _coproc(values: _Values) -> Node:
    return tree.Subshell(
        _command([value for value in values if not isinstance(value, Word)]), background=True
    )


_BUILDERS: dict[str, Callable[[_Values], object]] = {
    "word_list": _collected,
    "redirection": _redirection,
    "redirection_list": _collected,
    "simple_command": _collected,
    "command": _command,
    "shell_command": _shell_command,
    "for_command": _for,
    "select_command": _for,
    "arith_for_command": lambda values: tree.While(values[1], values[-2]),
    "case_command": _case,
    "case_clause": _collected,
    "case_clause_sequence": _case_arms,
    "pattern_list": _case_arm,
    "pattern": _collected,
    "function_def": _function,
    "function_body": _command,
    "subshell": lambda values: tree.Subshell(values[1]),
    "group_command": lambda values: values[1],
    "coproc": _coproc,
    "if_command": _if,
    "elif_clause": _elif,
    "list": _list,
    "list0": _list,
    "compound_list": _list,
    "simple_list": _list,
    "list1": _chained,
    "simple_list1": _chained,
    "pipeline": _chained,
    "pipeline_command": _pipeline_command,
}


def _load_tables() -> ModuleType:
    """`import bashlex` would spend a tenth of a second building the tables that it ships."""
    package = find_spec("bashlex")
    spec = package and PathFinder.find_spec("parsetab", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ImportError("the parse tables of bashlex are missing")
    tables = module_from_spec(spec)
    spec.loader.exec_module(tables)
    return tables


_TABLES = _load_tables()
# For a state and a token: a state to shift to, minus a production to reduce by, or 0 to accept.
_ACTIONS: dict[int, dict[str, int]] = _TABLES._lr_action
_GOTOS: dict[int, dict[str, int]] = _TABLES._lr_goto
_PRODUCTIONS: list[tuple[str, int]] = [(name, length) for _, name, length, *_ in _TABLES._lr_productions]
_TIME_OPTIONS = {"-p": "TIMEOPT", "--": "TIMEIGN"}


class Machine:
    """An LR parser for one statement, fed a token at a time."""

    def __init__(self) -> None:
        self._states = [0]
        self.values: list[Any] = []

    def accepts(self, kind: str) -> bool:
        """Whether such a token may come next. Changes nothing."""
        kept = len(self._states)
        pushed: list[int] = []
        state = self._states[-1]
        while (action := _ACTIONS[state].get(kind)) is not None and action < 0:
            name, length = _PRODUCTIONS[-action]
            kept -= max(length - len(pushed), 0)
            del pushed[max(len(pushed) - length, 0) :]
            state = _GOTOS[pushed[-1] if pushed else self._states[kept - 1]][name]
            pushed.append(state)
        return action is not None

    def feed_token(self, token: Token) -> bool:
        if token.kind == "REDIRECT":  # the grammar treats every operator alike
            return self.feed("GREATER") and self.feed("WORD", token.value)
        if token.kind == "TEST":
            return self.feed("ARITH_FOR_EXPRS" if self.values[-1:] == ["FOR"] else "ARITH_CMD", token.value)
        if isinstance(token.value, Word) and (reserved := _reserved(token.value, self)):
            return self.feed(reserved)
        return self.feed(token.kind, token.value)

    def feed(self, kind: str, value: object = None) -> bool:
        """Returns False if such a token may not come next, after which the machine is of no use."""
        states, values = self._states, self.values
        while (action := _ACTIONS[states[-1]].get(kind)) is not None and action < 0:
            name, length = _PRODUCTIONS[-action]
            first = len(values) - length
            values[first:] = [_lower(name, values[first:])]
            del states[first + 1 :]
            states.append(_GOTOS[states[-1]][name])
        if action is None:
            return False
        states.append(action)
        values.append(kind if value is None else value)
        return True


def _reserved(word: Word, machine: Machine) -> str | None:
    """A word is reserved only in certain places, and the grammar knows which."""
    text, previous = word.bare or "", machine.values[-1] if machine.values else None
    if text in _TIME_OPTIONS and previous in ("TIME", "TIMEOPT") and machine.accepts(_TIME_OPTIONS[text]):
        return _TIME_OPTIONS[text]
    kind = RESERVED.get(text)
    if kind is None or (kind == "TIME" and not machine.accepts(kind)):
        return None
    if machine.accepts("IF") or not machine.accepts("WORD"):
        return kind
    instead_of_a_pattern = kind == "ESAC" and previous in (
        "IN",
        "NEWLINE",
        "SEMI_SEMI",
        "SEMI_AND",
        "SEMI_SEMI_AND",
    )
    return kind if instead_of_a_pattern and machine.accepts(kind) else None
