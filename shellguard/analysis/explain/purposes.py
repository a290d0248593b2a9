"""What a command is for, in the words of its program's spec. Its effects say the rest."""

from collections.abc import Callable
from typing import NamedTuple

from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.explain.clauses import Undo
from shellguard.analysis.paste.secrets import excerpt
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import BLANK, Match, matching
from shellguard.wording import listed

_MOST_NAMED, _LONGEST_NAME = 6, 200
_PATHS = ("path", "sources", "target")


class Purpose(NamedTuple):
    words: str  # empty if the effects say it all
    undo: Undo
    named: tuple[str, ...] = ()  # what fills its blanks


def purpose_of(command: Runs, resolve: Callable[[str], str]) -> Purpose | None:
    """`resolve` makes a path of an operand."""
    invocation = Invocation(command.program, command.arguments)
    if not any(usage.says for usage in invocation.spec.usages):
        return None
    _, purpose = described(invocation, resolve)
    # What `--help` or `--dry-run` means to a script that the program starts is up to that script.
    is_for_program = invocation.spec.has_subcommands and not (purpose and purpose.words.startswith("runs"))
    is_alone = len(command.arguments) == 1 and not invocation.operands
    if purpose and purpose.undo is Undo.NEEDLESS and not invocation.asks_for_help:
        return purpose
    if invocation.only_looks and (is_for_program or is_alone):
        return Purpose(f"asks {command.program} for its help or version, or for a dry run", Undo.NEEDLESS)
    return purpose


def described(invocation: Invocation, resolve: Callable[[str], str]) -> tuple[Match | None, Purpose | None]:
    """By the first row that has words, and a value for each of their blanks."""
    for found in matching(invocation, "says"):
        if found.usage.changes:
            return found, Purpose("", Undo.UNKNOWN)
        if purpose := _filled(found, resolve):
            return found, purpose
    return None, None


def _filled(found: Match, resolve: Callable[[str], str]) -> Purpose | None:
    def values(blank: str) -> list[str]:
        texts = [value.shown for value in found.values(blank) if value.text]
        if not blank.startswith(_PATHS):
            return texts
        return [resolve(text) for text in texts if text != "-"]  # which is a stream, and no file

    def fill(blank: str) -> str:
        names = blanks[blank]
        shown = [excerpt(name, _LONGEST_NAME) for name in names[:_MOST_NAMED]]
        return listed([*shown, *names[_MOST_NAMED:]], most=_MOST_NAMED)

    says = str(found.usage.says)
    blanks = {blank: values(blank) for blank in BLANK.findall(says)}
    if not all(blanks.values()):
        return None
    named = tuple(value for each in blanks.values() for value in each[:_MOST_NAMED])
    return Purpose(BLANK.sub(lambda blank: fill(blank[1]), says), Undo[str(found.usage.undo).upper()], named)
