"""Simple commands joined by `|`, `&&`, `||` and `;`, which is all that most statements are.

They get the tree that the grammar would give them, without the cost of loading or running it.
"""

from shellguard.syntax import tree
from shellguard.syntax.tokens import RESERVED, Token
from shellguard.syntax.tree import Node, Redirect, Word

_JOINERS = {"AND_AND": "&&", "OR_OR": "||", "SEMICOLON": ""}
PLAIN_KINDS = frozenset({"WORD", "REDIRECT", "BAR", *_JOINERS})


def plain_statement(tokens: list[Token]) -> Node | None:
    """The last token is what ends the statement. None if it takes the grammar."""
    steps: list[Node] = []
    joined: list[tuple[str, Node]] = []
    stages: list[Node] = []
    elements: list[Word | Redirect] = []
    joiner = ""
    for token in tokens:
        value = token.value
        if isinstance(value, (Word, Redirect)):
            if not elements and isinstance(value, Word) and value.bare in RESERVED:
                return None
            elements.append(value)
            continue
        if not elements or (token.kind not in PLAIN_KINDS and token is not tokens[-1]):
            return None
        stages.append(tree.command(elements))
        elements = []
        if token.kind != "BAR":
            joined.append((joiner, tree.pipeline(stages)))
            stages, joiner = [], _JOINERS.get(token.kind, "")
            if not joiner:
                steps.append(tree.and_or(joined))
                joined = []
    return tree.sequence(steps)
