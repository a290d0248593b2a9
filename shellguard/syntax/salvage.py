"""The commands in a statement that bash's grammar rejects.

It may be cut off, or be one of zsh's own forms, so its commands may yet run. They are read
without the structure around them.
"""

from shellguard.syntax import tree
from shellguard.syntax.tokens import COMMAND_LEADERS, Token
from shellguard.syntax.tree import Node, Redirect, Test, Word


def salvage(tokens: list[Token]) -> Node:
    steps: list[Node] = []
    stages: list[Node] = []
    elements: list[Word | Redirect] = []
    for token in _runnable(tokens):
        value = token.value
        if isinstance(value, Redirect) or (isinstance(value, Word) and not _is_structure(value, token)):
            elements.append(value)
            continue
        if token.kind == "NEWLINE" and not elements:
            continue  # a pipe may go on in the next line
        if elements:
            stages.append(tree.command(elements))
            elements = []
        if isinstance(value, Test):
            steps.append(value)
        if token.kind in ("NEWLINE", "SEMICOLON", "AMPERSAND", "AND_AND", "OR_OR") and stages:
            steps.append(tree.pipeline(stages))
            stages = []
    if elements:
        stages.append(tree.command(elements))
    return tree.sequence([*steps, tree.pipeline(stages)] if stages else steps)


def _is_structure(word: Word, token: Token) -> bool:
    return word.bare in ("{", "}") or (token.starts_command and word.bare in COMMAND_LEADERS)


def _runnable(tokens: list[Token]) -> list[Token]:
    """No shell runs any of a line with a redirection to nowhere, as in `brew install <formula>`."""
    kept: list[Token] = []
    line: list[Token] = []
    for token in tokens:
        line.append(token)
        if token.kind == "NEWLINE" or token is tokens[-1]:
            if all(each.kind != "NO_TARGET" for each in line):
                kept += line
            line = []
    return kept
