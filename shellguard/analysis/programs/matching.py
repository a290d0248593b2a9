"""The one matcher: an invocation against the rows of its spec. docs/programs.md describes the patterns."""

import re
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.paths import matches
from shellguard.analysis.effects.values import Value, has_hole
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.spec import Choices, Usage
from shellguard.lazy import NamedTuple, regex

BLANK = regex(r"\{([^}]*)\}")
_ANY_NUMBER = ["..."]
_NO_MORE = [";"]
_UNKNOWN_WORD = "$"
_OPERANDS = {
    **dict.fromkeys(("", "path"), slice(1)),
    **dict.fromkeys(("all", "paths"), slice(None)),
    "rest": slice(1, None),
    "sources": slice(-1),
    "target": slice(-1, None),
}


class Match(NamedTuple):
    usage: Usage
    invocation: Invocation
    end: int  # how many operands the pattern took

    @property
    def rest(self) -> list[Value]:
        """The operands after those in the pattern."""
        return self.invocation.operands[self.end :]

    def values(self, blank: str) -> list[Value]:
        """What stands for `{blank}`."""
        kind, dash, names = blank.partition("-")
        if dash:
            return self.invocation.values(f"-{names}".replace("|", " "))
        if kind == "program":
            return [Value(self.invocation.program)]
        return self.rest[_OPERANDS[kind]]

    def filled(self, template: str) -> str:
        """Leaves out a blank that has no value, or only one that may be an option's."""
        sure = [each for at, each in enumerate(self.rest, self.end) if at not in self.invocation.doubtful]

        def fill(blank: re.Match[str]) -> str:
            values = self.values(blank[2]) if blank[2] else sure[:1]
            return blank[1] + ", ".join(value.shown for value in values) if values else ""

        return re.sub(r"( ?)\{([^}]*)\}", fill, template) if "{" in template else template


def matching(invocation: Invocation, *keys: str) -> Iterator[Match]:
    """In order, the rows that have one of these keys and fit."""
    for usage in invocation.spec.usages:
        for key in keys:
            if getattr(usage, key) not in (None, ()):
                if found := match(usage, invocation):
                    yield found
                break


def match(usage: Usage, invocation: Invocation) -> Match | None:
    end = _end_of(usage.operands, invocation)
    if end is None:
        return None
    for choices in usage.required:
        # A target is often chosen before the subcommand, as with `docker --context`.
        if not (_has(invocation, choices) or (usage.impact and invocation.globals.has(" ".join(choices)))):
            return None
    if any(_has(invocation, choices) for choices in usage.forbidden):
        return None
    if usage.unless and any(re.search(usage.unless, each.text) for each in invocation.arguments):
        return None
    return Match(usage, invocation, end)


def _end_of(wanted: Sequence[Choices], invocation: Invocation) -> int | None:
    reached = {0}  # how many items of the pattern may have been met so far
    for position, operand in enumerate([*invocation.operands, None]):
        reached |= {count + 1 for count in reached if count < len(wanted) and wanted[count] == _ANY_NUMBER}
        if len(wanted) in reached:
            return position
        if operand is None:
            return position if len(wanted) - 1 in reached and wanted[-1] == _NO_MORE else None
        word, is_doubtful = operand.text.lower(), position in invocation.doubtful
        advanced = {count + 1 for count in reached if word and _is_one_of(word, wanted[count])}
        reached = advanced | {count for count in reached if is_doubtful or wanted[count] == _ANY_NUMBER}
        if not reached:
            break
    return None


def _has(invocation: Invocation, choices: Choices) -> bool:
    if not choices[0].startswith("-"):
        return any(_is_one_of(word.lower(), choices) for word in invocation.words)
    return any(_has_option(invocation, *choice.partition("=")[::2]) for choice in choices)


def _has_option(invocation: Invocation, name: str, pattern: str) -> bool:
    if not pattern:
        return invocation.is_on(name)
    given = [each for each in invocation.given if name in each.names and each.value]
    counted = given if given and given[-1].takes == "=..." else given[-1:]
    return any(each.value and matches(each.value.text.lower(), pattern.lower()) for each in counted)


def _is_one_of(word: str, choices: Choices) -> bool:
    if word in choices:
        return True
    return any(
        has_hole(word[:1]) if choice == _UNKNOWN_WORD else "*" in choice and matches(word, choice)
        for choice in choices
    )
