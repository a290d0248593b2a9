"""How commands hang together: which waits for another's success, and where the output of each goes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, pairwise
from typing import NamedTuple

from shellguard.analysis.effects.variables import as_assignment
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Dialect, Source
from shellguard.analysis.verdict import Span


class Link(NamedTuple):
    sentence: str  # with `{}` for the number of the other step, if there is one
    other: Span | None = None


class Flow:
    """Of the text's own commands. Code in quotes, as for `sh -c`, is not looked into."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.links: dict[Span, list[Link]] = {}
        self.by_variable: dict[Span, tuple[tree.Word, ...]] = {}  # commands whose program a variable names
        with suppress(LimitReached, RecursionError):  # the verdict tells of that
            for statement in parse(Source(text, dialect, Budget())):
                self._visit(statement)

    def _visit(self, node: tree.Node) -> list[Span]:
        """The commands in `node`, apart from those inside words."""
        match node:
            case tree.Command(words, redirects, span):
                targets = [each.target for each in redirects if isinstance(each.target, tree.Word)]
                for part in _substitutions([*words, *targets]):
                    inner = self._visit(part.body)[-1:]
                    self._link(inner * (part.kind != ">"), "Its output becomes part of step {}.", span)
                own = tuple(dropwhile(as_assignment, words))
                if own and isinstance(next(iter(own[0].parts), None), tree.Parameter):
                    self.by_variable[span] = own
                return [span]
            case tree.Sequence(steps):
                return [span for step in steps for span in self._visit(step)]
            case tree.Pipeline(stages):
                parts = [self._visit(stage) for stage in stages]
                for source, sink in pairwise(filter(None, parts)):
                    self._link(source[-1:], "Its output goes to step {}.", sink[0])
                return [span for part in parts for span in part]
            case tree.AndOr(first, rest):
                return self._chain(first, rest)
            case tree.Subshell(body, background):
                spans = self._visit(body)
                return self._link(spans, "Goes on in the background.") if background else spans
            case tree.Redirected(body):
                return self._visit(body)
            case tree.Choice(tests, branches):
                tested = self._visit(tree.Sequence(tests))
                chosen = self._visit(tree.Sequence(branches))
                return tested + self._link(chosen, "Runs only if its branch of the `if` or `case` is taken.")
            case tree.While(test, body):
                return self._link(self._visit(test) + self._visit(body), "Repeats in a loop.")
            case tree.For(name, _, body):
                return self._link(self._visit(body), f"Repeats for each value of ${name}.")
            case tree.Function(_, body):
                self._visit(body)
        return []

    def _chain(self, first: tree.Node, rest: tuple[tuple[str, tree.Node], ...]) -> list[Span]:
        spans = before = self._visit(first)
        for index, (joiner, step) in enumerate(rest):
            own, outcome = self._visit(step), "succeeds" if joiner == "&&" else "fails"
            # In `a && b || c`, c also runs if a fails.
            if before and all(earlier == joiner for earlier, _ in rest[:index]):
                self._link(own, f"Runs only if step {{}} {outcome}.", before[-1])
            else:
                self._link(own, f"Runs only if what comes before it {outcome}.")
            spans, before = spans + own, own
        return spans

    def _link(self, spans: list[Span], sentence: str, other: Span | None = None) -> list[Span]:
        for span in spans:
            self.links.setdefault(span, []).append(Link(sentence, other))
        return spans


def _substitutions(words: list[tree.Word]) -> Iterator[tree.Substitution]:
    return (part for word in words for part in word.parts if isinstance(part, tree.Substitution))
