"""A text's effects, gathered into one step for each command in it, and how those steps hang together."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, pairwise
from typing import NamedTuple

from shellguard.analysis import programs
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.variables import as_assignment
from shellguard.analysis.effects.vocabulary import Conceals, Connects, Effect, Holds, Runs, Sets, Site, Unread
from shellguard.analysis.explain.clauses import Undo, resolved
from shellguard.analysis.explain.sentences import tell
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.paste.secrets import excerpt, redact
from shellguard.analysis.place import Place
from shellguard.analysis.rules.provenance import through
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.text import Dialect, Span
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.wording import listed

MOST_STEPS = 200
_LONGEST_NAME = 60
_MOST_PROGRAMS = 8
_PLUMBING = frozenset(
    "[ test set cd pwd echo printf local export shift exit return source . true : dirname".split()
)


class Step(NamedTuple):
    """The strings can quote the text: make them printable before showing them."""

    span: Span
    sentences: tuple[str, ...]
    undo: Undo
    findings: tuple[Finding, ...] = ()
    links: tuple[str, ...] = ()  # sentences on when it runs, and on where its output goes


class Explanation(NamedTuple):
    text: str  # that the spans are in: the repaired text, if there is one
    steps: tuple[Step, ...]
    left_out: int  # steps past the most that are told
    other_findings: tuple[Finding, ...]  # about the text, or about no step that is told


class _Link(NamedTuple):
    sentence: str  # with `{}` for the number of the other step, if there is one
    other: Span | None = None


def explain(verdict: Verdict, place: Place) -> Explanation:
    """Of the text that was analysed for `verdict`, as it would run at `place`."""
    meant, effects = verdict.analysis.versions[0]
    flow, by_command = _Flow(meant, verdict.analysis.dialect), _by_command(effects)
    unnamed = _unnamed_programs(meant, flow, by_command)
    commands = list(by_command)
    without_effects = [span for span in unnamed if span not in by_command]
    for span in without_effects[:MOST_STEPS]:
        commands.insert(sum(other.start < span.end for other in commands), span)
    told = (_step(span, by_command.get(span, []), place, unnamed.get(span)) for span in commands[:MOST_STEPS])
    steps = list(filter(None, told))
    if verdict.in_place and verdict.in_place.basis.code:
        in_place = _by_command(verdict.in_place.versions[0][1])
        steps = [_with_local_code(step, in_place.get(step.span, []), place) for step in steps]
    numbers = {step.span: number for number, step in enumerate(steps, 1)}
    steps = [step._replace(links=_told(flow.links.get(step.span, []), numbers)) for step in steps]
    repair = verdict.analysis.repair
    in_paste = [repair.span_in_paste(step.span) if repair else step.span for step in steps]
    others = []
    for finding in verdict.findings:
        if (index := _place_of(finding, in_paste)) is None:
            others.append(finding)
        else:
            steps[index] = steps[index]._replace(findings=(*steps[index].findings, finding))
    return Explanation(meant, tuple(steps), max(len(commands) - MOST_STEPS, 0), tuple(others))


def _with_local_code(step: Step, effects: list[Effect], place: Place) -> Step:
    """An alias is told as what it stands for. Of a function or script, the programs are named."""
    inside = [(each, each.site.inside) for each in effects if each.site.inside and isinstance(each, Runs)]
    if not inside:
        return step
    if all(code.kind == "alias" for _, last in inside for code in last.chain):
        expanded = _step(step.span, effects, place, None) or step
        return expanded._replace(
            sentences=(*(f"{each}." for each in through(inside[0][1])), *expanded.sentences)
        )
    first = inside[0][1].chain[0]
    names = list(dict.fromkeys(runs.program for runs, _ in inside if runs.program not in _PLUMBING))
    where = shown(first.name) if first.kind == "file" else f"your {first.kind} {first.name}"
    runs = f"Through {where}, it runs {listed(names, most=_MOST_PROGRAMS) or 'no program'}."
    return step._replace(sentences=(*step.sentences, runs) if first.kind == "file" else (runs,))


def _unnamed_programs(text: str, flow: "_Flow", by_command: dict[Span, list[Effect]]) -> dict[Span, str]:
    """As in `$EDITOR notes`. The wary analysis takes the variable for empty, and runs `notes`."""

    def is_named(span: Span, words: int) -> bool:
        runs = [effect for effect in by_command.get(span, []) if isinstance(effect, Runs)]
        return bool(runs) and len(runs[0].arguments) >= words - 1

    return {
        span: excerpt(text[slice(*words[0].span)], _LONGEST_NAME)
        for span, words in flow.by_variable.items()
        if not is_named(span, len(words))
    }


def _told(links: list[_Link], numbers: dict[Span, int]) -> tuple[str, ...]:
    return tuple(
        sentence.replace("{}", str(numbers[other])) if other else sentence
        for sentence, other in dict.fromkeys(links)
        if other is None or other in numbers
    )


def _place_of(finding: Finding, spans: list[Span]) -> int | None:
    """The last step that it marks: of a download that is run, the running."""

    def innermost(mark: Span) -> int:
        holders = [
            index for index, span in enumerate(spans) if span.start <= mark.start < mark.end <= span.end
        ]
        return min(holders, key=lambda index: spans[index].end - spans[index].start, default=-1)

    last = max(map(innermost, finding.marks))
    return last if last >= 0 else None


def _by_command(effects: Sequence[Effect]) -> dict[Span, list[Effect]]:
    """In the order in which the commands first act. A loop's rounds share their steps."""
    spans = sorted({effect.site.span for effect in effects if isinstance(effect, Runs)})
    commands: dict[Span, list[Effect]] = {}
    for effect in effects:
        span = effect.site.span
        if isinstance(effect, Connects):  # which is marked at its address
            earlier = reversed(spans[: bisect_right(spans, span)])
            span = next((command for command in earlier if command.end >= span.end), span)
        if not isinstance(effect, Conceals | Holds | Unread):
            commands.setdefault(span, []).append(effect)
    return commands


def _step(span: Span, effects: list[Effect], place: Place, unnamed: str | None) -> Step | None:
    if unnamed:
        known = [each for each in effects if not isinstance(each, Runs) or programs.knows(each.program)]
        rest = _step(span, known, place, None) or Step(span, (), Undo.UNKNOWN)
        first = f"Runs whatever {unnamed} stands for, which the text does not say."
        return Step(span, (first, *rest.sentences), max(rest.undo, Undo.UNKNOWN))
    if not effects:
        return None
    *other_folders, (_, effects) = _by_folder(effects).items()
    sentences, undo = tell(effects, place)
    if not sentences:
        return None
    if other_folders and undo >= Undo.IF_NEW:
        others = " or ".join(resolved(other, Site(span), place) for other, _ in other_folders[:3])
        sentences.append(f"Depending on what runs before it, it may do so in {others}.")
    return Step(span, tuple(map(redact, sentences)), undo)


def _by_folder(effects: list[Effect]) -> dict[str, list[Effect]]:
    """After a `cd` that may be skipped, a command is walked once for each folder, the likeliest last."""
    folders = [
        effect.folder if isinstance(effect, Runs) and not (effect.site.later or effect.site.remote) else None
        for effect in effects
    ]
    current = next(filter(None, folders), ".")
    groups: dict[str, list[Effect]] = {}
    for effect, folder in zip(effects, folders, strict=True):
        current = folder or current
        groups.setdefault(current, []).append(effect)
    # A variable is set before its command runs, so it would be told for the first folder alone.
    groups[current][:0] = [each for each in effects if isinstance(each, Sets) and len(groups) > 1]
    return groups


class _Flow:
    """Which of the text's own commands waits for another's success, and where the output of each goes.

    Code in quotes, as for `sh -c`, is not looked into.
    """

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.links: dict[Span, list[_Link]] = {}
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
            self.links.setdefault(span, []).append(_Link(sentence, other))
        return spans


def _substitutions(words: list[tree.Word]) -> Iterator[tree.Substitution]:
    return (part for word in words for part in word.parts if isinstance(part, tree.Substitution))
