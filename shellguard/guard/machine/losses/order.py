"""What a step of a paste can count on from an earlier one."""

from enum import IntEnum

from shellguard.analysis.effects.vocabulary import Site
from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import Node
from shellguard.analysis.text import Dialect

# From the top of a tree down to a command: each node, and which of its children leads on.
_Way = list[tuple[Node, int]]


class Has(IntEnum):
    PERHAPS_RUN = 0
    RUN = 1  # and may have failed
    SUCCEEDED = 2


class Order:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._trees: dict[str, Node] = {}
        self._known: dict[tuple[Site, Site], Has] = {}

    def between(self, earlier: Site, later: Site) -> Has:
        """How far the earlier one is sure to have got, whenever the later one runs."""
        if (earlier, later) not in self._known:
            self._known[earlier, later] = self._between(self._positions(earlier), self._positions(later))
        return self._known[earlier, later]

    def _between(self, earlier: list[tuple[str, int]], later: list[tuple[str, int]]) -> Has:
        while earlier and later and earlier[0] == later[0]:
            earlier, later = earlier[1:], later[1:]
        if not (earlier and later) or earlier[0][0] != later[0][0]:
            return Has.PERHAPS_RUN
        first, second = self._way(*earlier[0]), self._way(*later[0])
        for depth, ((node, one), (_, other)) in enumerate(zip(first, second, strict=False)):
            if one != other:
                below = [*first[depth + 1 :], *(step for each in earlier[1:] for step in self._way(*each))]
                return _across(node, one, other, below) if one < other else Has.PERHAPS_RUN
        return Has.PERHAPS_RUN

    def _positions(self, site: Site) -> list[tuple[str, int]]:
        """In the paste, and then in each alias or script that leads there."""
        chain = site.inside.chain if site.inside else []
        return [(self._text, site.span.start), *((each.text, each.position) for each in chain)]

    def _way(self, text: str, position: int) -> _Way:
        if text not in self._trees:
            dialect = self._dialect if text is self._text else Dialect("bash")
            self._trees[text] = tree.Sequence(tuple(parse(Source(text, dialect, Budget()))))
        return _way_to(self._trees[text], position) or []


def _children(node: Node) -> tuple[Node, ...]:
    match node:
        case tree.Sequence(steps) | tree.Pipeline(steps):
            return steps
        case tree.AndOr(first, rest):
            return first, *(step for _, step in rest)
        case tree.Choice(tests, branches):
            return *tests, *branches
        case tree.While(test, body):
            return test, body
        case tree.Subshell() | tree.Redirected() | tree.For() | tree.Function():
            return (node.body,)
    return ()


def _way_to(node: Node, position: int) -> _Way | None:
    if isinstance(node, tree.Command):
        return [] if node.span.start <= position < node.span.end else None
    for index, child in enumerate(_children(node)):
        if (rest := _way_to(child, position)) is not None:
            return [(node, index), *rest]
    return None


def _across(node: Node, one: int, other: int, below: _Way) -> Has:
    """For two children of one node. `below` leads from the first to its command."""
    always_runs = all(_always_runs(*step) for step in below)
    decides = all(_decides(*step) for step in below)
    needs_success = False
    match node:
        case tree.AndOr(_, rest):
            needs_success = _all_and(rest[max(one - 1, 0) : other])
            always_runs = always_runs and one == 0 and _all_and(rest[:other])
        case tree.Choice(tests):
            needs_success = (one, other) == (0, len(tests))
            always_runs = False
        case tree.Sequence(steps):
            if _exits_on_failure(steps[one]) and all(_decides(*step) for step in below[1:]):
                return Has.SUCCEEDED if below[0][1] == 0 else Has.PERHAPS_RUN
            needs_success = all(map(_starts_with_and, steps[one + 1 : other + 1]))
        case _:
            always_runs = False
    return Has.SUCCEEDED if needs_success and decides else Has.RUN if always_runs else Has.PERHAPS_RUN


def _always_runs(node: Node, index: int) -> bool:
    if isinstance(node, tree.Subshell):
        return not node.background
    if isinstance(node, tree.AndOr):
        return index == 0
    return isinstance(node, tree.Sequence | tree.Pipeline | tree.Redirected | tree.Function)


def _decides(node: Node, index: int) -> bool:
    """Whether the node succeeds only if this child does."""
    if isinstance(node, tree.AndOr):
        return _all_and(node.rest[max(index - 1, 0) :])
    is_negated = isinstance(node, tree.Sequence) and node.negated
    return _always_runs(node, index) and index == len(_children(node)) - 1 and not is_negated


def _all_and(joined: tuple[tuple[str, Node], ...]) -> bool:
    return all(joiner == "&&" for joiner, _ in joined)


def _starts_with_and(node: Node) -> bool:
    """As a line of fish can."""
    return isinstance(node, tree.AndOr) and node.first == tree.Sequence() and _all_and(node.rest)


def _exits_on_failure(node: Node) -> bool:
    match node:
        case tree.AndOr(_, (("||", tree.Command(words)),)):
            return bool(words) and words[0].bare == "exit"
    return False
