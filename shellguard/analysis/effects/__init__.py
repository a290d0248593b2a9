"""What a paste would do, predicted from its text."""

import re
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import without_markers
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    Conceals,
    Deletes,
    Effect,
    Holds,
    Runs,
    Site,
    Unread,
    Writes,
)
from shellguard.analysis.effects.walker import Parsed, Walker
from shellguard.analysis.limits import Budget, LimitReached, OutOfTime
from shellguard.analysis.paste.hidden import find_hidden
from shellguard.analysis.paste.kinds import kind_of_text, named_placeholders
from shellguard.analysis.paste.secrets import find_secrets
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.text import Dialect, Shell, Span
from shellguard.analysis.verdict import Analysis, Basis
from shellguard.lazy import regex

_DRY_RUN = regex(r"--(?:dry-?run|noop|check|simulate|what-if)\b")
_LOSSES = (Change.DATA, Change.INFRASTRUCTURE, Change.LOCAL_WORK)
_SEARCHED_OUT_OF_TIME = 64 << 10
_UNDECODED_BYTES = "[\udc80-\udcff]+"


def predict(text: str, dialect: Dialect, budget: Budget) -> list[Effect]:
    """From the text alone."""
    return predict_at(NOWHERE, text, dialect, budget)[0]


def predict_at(place: Place, text: str, dialect: Dialect, budget: Budget) -> tuple[list[Effect], Basis]:
    walker = Walker(without_markers(text), budget, place)
    effects, has_time = walk_to_the_end(walker, text, Frame(Site(Span(0, len(text))), dialect))
    if ">" in text and kind_of_text(text):  # in a log or a diff, no `>` is meant
        effects = [
            each._replace(by_arrow=True) if isinstance(each, Writes) and not each.site.inside else each
            for each in effects
        ]
    local = walker.local
    basis = Basis(local.made_a_difference, local.asked_the_disk, tuple(local.entered), local.ran_out_of_time)
    effects += [*_stranded_dry_runs(effects, text), *_in_any_text(text, budget), *_in_a_paste(text, has_time)]
    return effects, basis


def predict_script(text: str, dialect: Dialect, budget: Budget, parsed: Parsed) -> list[Effect]:
    """As `predict`, less what only a paste can have, such as a placeholder to fill in."""
    walker = Walker(without_markers(text), budget, NOWHERE, parsed)
    effects, _ = walk_to_the_end(walker, text, Frame(Site(Span(0, len(text))), dialect))
    effects += [*_stranded_dry_runs(effects, text), *_in_any_text(text, budget)]
    return [each for each in effects if not isinstance(each, Holds)]


def walk_to_the_end(walker: Walker, text: str, frame: Frame) -> tuple[list[Effect], bool]:
    """Also whether there was time for that."""
    has_time = True
    try:
        walker.walk_text(without_markers(text), frame._replace(is_heard=False))
        walker.definitions.walk_uncalled()
    except LimitReached as limit:
        walker.emit(Unread(frame.site, str(limit)))
        has_time = not isinstance(limit, OutOfTime)
    except RecursionError:
        walker.emit(Unread(frame.site, "it nests too deeply"))
    if not _may_tidy_up(walker.effects):
        return walker.effects, has_time
    from shellguard.analysis.effects.throwaway import Made

    return list(Made(walker, frame).without_own_losses()), has_time


def _may_tidy_up(effects: Sequence[Effect]) -> bool:
    """Whether it removes something, and has a step that may have made that."""
    programs = [each.program for each in effects if isinstance(each, Runs)]
    if "mkdir" in programs and any(isinstance(each, Deletes) and each.recursive for each in effects):
        return True
    return len(programs) > 1 and any(isinstance(each, Changes) and each.kind in _LOSSES for each in effects)


class EffectCache:
    """The effects of the texts that go to a box, so that the card, the choice of network and each
    report share one walk of each.
    """

    def __init__(self) -> None:
        self._by_text: dict[str, Sequence[Effect]] = {}

    def add(self, analysis: Analysis) -> None:
        # A box runs the text as a script, where `#` always starts a comment.
        if analysis.dialect.comments or "#" not in analysis.text:
            self._by_text[analysis.text] = analysis.effects

    def of(self, text: str, shell: Shell) -> Sequence[Effect]:
        if text not in self._by_text:
            self._by_text[text] = predict(text, Dialect(shell), Budget())
        return self._by_text[text]


def _in_any_text(text: str, budget: Budget) -> Iterator[Effect]:
    for trick, span, revealed in find_hidden(text, is_a_file=budget.is_for_a_file):
        yield Conceals(Site(span), trick, revealed)
    if not text.isascii() and (undecoded := re.search(_UNDECODED_BYTES, text)):
        yield Unread(Site(Span(*undecoded.span())), "it has bytes that are not UTF-8")


def _in_a_paste(text: str, has_time: bool) -> Iterator[Effect]:
    # Unread text stops anyway, and whatever sends or keeps it looks for secrets itself.
    for kind, span in find_secrets(text if has_time else text[:_SEARCHED_OUT_OF_TIME]):
        yield Holds(Site(span), "secret", kind)
    for span in named_placeholders(text):
        yield Holds(Site(span), "placeholder", text[slice(*span)])
    if what := kind_of_text(text):
        yield Holds(Site(Span(0, len(text))), "no command", what)


def _stranded_dry_runs(effects: list[Effect], text: str) -> Iterator[Effect]:
    """A line that starts with an option was meant as part of the command before it."""
    command: Runs | None = None
    for effect in effects:
        if not isinstance(effect, Runs) or effect.site.inside:
            continue
        if not effect.program.startswith("-"):
            command = effect
            continue
        if not command or text.startswith(("$", '"$'), effect.site.span.start):  # `$TOOL --check`
            continue
        words = [effect.program, *(argument.text for argument in effect.arguments)]
        # In a program's help text, each option is followed by words that describe it.
        if any(map(_DRY_RUN.match, words)) and sum(word[:1] != "-" for word in words) <= 2:
            site = command.site._replace(span=Span(command.site.span.start, effect.site.span.end))
            if site.span.start < site.span.end:
                yield Changes(
                    site, Change.STRANDED_DRY_RUN, f"runs {command.program} without its dry-run option"
                )
