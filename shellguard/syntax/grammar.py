"""Runs bashlex's grammar, which is bash's own, on our tokens.

Only its parse tables are used. Its tokenizer and word expander lose commands without saying so,
and its actions refuse `case`, `[[ ]]`, `time` and more that the grammar itself accepts.
"""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from shellguard.lazy import Any
from shellguard.syntax.lowering import lower
from shellguard.syntax.tokens import RESERVED, Token
from shellguard.syntax.tree import Word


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
            values[first:] = [lower(name, values[first:])]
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
