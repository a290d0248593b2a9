"""Tests of whether a variable is empty, which tell each branch something about it."""

from shellguard.lazy import NamedTuple
from shellguard.syntax.tree import Command, Node, Parameter, Test, Word


class Guard(NamedTuple):
    variable: str
    holds_if_empty: bool


def as_guard(test: Node) -> Guard | None:
    """`[ -n "$a" ]`, `test -z "$a"` or `[[ -n $a ]]`. Unquoted, `[ -n $a ]` holds even if it is empty."""
    if isinstance(test, Test):
        return _guard(test.words, needs_quotes=False)
    if not isinstance(test, Command) or len(test.words) < 2:
        return None
    first, last = test.words[0].bare, test.words[-1].bare
    if first == "test":
        return _guard(test.words[1:], needs_quotes=True)
    return _guard(test.words[1:-1], needs_quotes=True) if (first, last) == ("[", "]") else None


def _guard(words: tuple[Word, ...], *, needs_quotes: bool) -> Guard | None:
    if len(words) != 2 or words[0].bare not in ("-n", "-z", "-d") or len(words[1].parts) != 1:
        return None
    (part,) = words[1].parts
    if not isinstance(part, Parameter) or part.prefix or part.subscript or (needs_quotes and not part.quoted):
        return None
    is_plain = part.operator in ("", "-", ":-") and not (part.operand and part.operand.parts)
    return Guard(part.name, words[0].bare == "-z") if is_plain and part.name.isidentifier() else None
