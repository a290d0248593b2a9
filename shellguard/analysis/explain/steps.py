"""A text's effects, gathered into one step for each command in it."""

from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

from shellguard.analysis import programs
from shellguard.analysis.effects import predict
from shellguard.analysis.effects.vocabulary import Conceals, Connects, Effect, Holds, Runs, Sets, Site, Unread
from shellguard.analysis.explain.clauses import resolved
from shellguard.analysis.explain.flow import Flow, Link
from shellguard.analysis.explain.sentences import tell
from shellguard.analysis.explain.undo import Undo
from shellguard.analysis.limits import Budget
from shellguard.analysis.paste.secrets import excerpt, redact
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Shell, Span, Verdict

MOST_STEPS = 200
_LONGEST_NAME = 60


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


def current_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:  # it has been deleted
        return Path()


def explain(text: str, shell: Shell, verdict: Verdict, folder: Path, *, comments: bool = True) -> Explanation:
    """`verdict` is that of `text`, and `folder` is where it would start."""
    meant, dialect = verdict.repaired or text, Dialect(shell, comments)
    flow, by_command = Flow(meant, dialect), _by_command(predict(meant, dialect, Budget()))
    unnamed = _unnamed_programs(meant, flow, by_command)
    commands = list(by_command)
    for span in [span for span in unnamed if span not in by_command][
        :MOST_STEPS
    ]:  # with no effect to place it
        commands.insert(sum(other.start < span.end for other in commands), span)
    told = (
        _step(span, by_command.get(span, []), folder, unnamed.get(span)) for span in commands[:MOST_STEPS]
    )
    steps = list(filter(None, told))
    numbers = {step.span: number for number, step in enumerate(steps, 1)}
    steps = [step._replace(links=_told(flow.links.get(step.span, []), numbers)) for step in steps]
    in_paste = [verdict.repair.span_in_paste(step.span) if verdict.repair else step.span for step in steps]
    others = []
    for finding in verdict.findings:
        if (index := _place_of(finding, in_paste)) is None:
            others.append(finding)
        else:
            steps[index] = steps[index]._replace(findings=(*steps[index].findings, finding))
    return Explanation(meant, tuple(steps), max(len(commands) - MOST_STEPS, 0), tuple(others))


def _unnamed_programs(text: str, flow: Flow, by_command: dict[Span, list[Effect]]) -> dict[Span, str]:
    """As in `$EDITOR notes`. The wary analysis takes the variable for empty, and runs `notes`."""

    def is_named(span: Span, words: int) -> bool:
        runs = [effect for effect in by_command.get(span, []) if isinstance(effect, Runs)]
        return bool(runs) and len(runs[0].arguments) >= words - 1

    return {
        span: excerpt(text[slice(*words[0].span)], _LONGEST_NAME)
        for span, words in flow.by_variable.items()
        if not is_named(span, len(words))
    }


def _told(links: list[Link], numbers: dict[Span, int]) -> tuple[str, ...]:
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


def _by_command(effects: list[Effect]) -> dict[Span, list[Effect]]:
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


def _step(span: Span, effects: list[Effect], folder: Path, unnamed: str | None) -> Step | None:
    if unnamed:
        known = [each for each in effects if not isinstance(each, Runs) or programs.knows(each.program)]
        rest = _step(span, known, folder, None) or Step(span, (), Undo.UNKNOWN)
        first = f"Runs whatever {unnamed} stands for, which the text does not say."
        return Step(span, (first, *rest.sentences), max(rest.undo, Undo.UNKNOWN))
    if not effects:
        return None
    *other_folders, (_, effects) = _by_folder(effects).items()
    sentences, undo = tell(effects, folder)
    if not sentences:
        return None
    if other_folders and undo >= Undo.IF_NEW:
        others = " or ".join(resolved(other, Site(span), folder) for other, _ in other_folders[:3])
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
