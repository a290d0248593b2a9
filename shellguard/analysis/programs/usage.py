"""Matches a command line against a pattern such as `volume rm|remove -f|--force !--keep`.

| in a pattern | matches |
|---|---|
| `rm|remove`, `delete-*` | the next operand |
| `...` | any number of operands |
| `-f|--force`, `--replicas=0` | an option, wherever it stands |
| `!-l`, `!status` | the absence of that option or operand |
"""

from collections.abc import Sequence
from itertools import pairwise

from shellguard.analysis.effects.paths import matches
from shellguard.analysis.effects.values import Value, shown
from shellguard.analysis.programs.options import Options

_DRY_RUN = ("--dry-run", "--dryrun", "--what-if", "--preview-only", "--noop", "--simulate")
_LOOKING = ("--help", "-help", "--generate-cli-skeleton")
_SWITCHED_OFF = ("none", "false")
_MOST_OPERANDS = 64


class Usage:
    def __init__(self, arguments: Sequence[Value], valued: str = "") -> None:
        self._words = [argument.text for argument in arguments]
        self._options = Options(arguments, valued)
        # Of any other option it is not known if it takes a value, so the word after it may be one.
        self._operands = [
            (word, before.startswith("-") and "=" not in before)
            for before, word in pairwise(["", *self._words])
            if not word.startswith("-") and before not in valued.split()
        ][:_MOST_OPERANDS]

    @property
    def only_looks(self) -> bool:
        """Whether this is a dry run or a call for help."""
        if self._words in (["-h"], ["--version"], ["-V"]) or self._words[:1] == ["help"]:
            return True
        return any(
            name in _LOOKING or (name in _DRY_RUN and not (value and value.text in _SWITCHED_OFF))
            for name, value in self._options.given
        )

    def match(self, pattern: str) -> str | None:
        """None if it does not match; otherwise the operand after those matched, or ''."""
        rest = self._after(pattern)
        return None if rest is None else shown(next((word for word, maybe in rest if not maybe), ""))

    def operands_after(self, pattern: str) -> list[str] | None:
        """None if it does not match. A word that may be an option's value counts as an operand."""
        rest = self._after(pattern)
        return None if rest is None else [shown(word) for word, _ in rest]

    def _after(self, pattern: str) -> list[tuple[str, bool]] | None:
        wanted = []
        for item in pattern.split():
            if item.startswith("!"):
                if self._has(item[1:]):
                    return None
            elif item.startswith("-"):
                if not self._has(item):
                    return None
            else:
                wanted.append(item)
        return self._match_operands(wanted)

    def _match_operands(self, wanted: list[str]) -> list[tuple[str, bool]] | None:
        reached = {0}  # how many items of the pattern may have been met so far
        for index, (word, may_be_value) in enumerate([*self._operands, ("", False)]):
            reached |= {count + 1 for count in reached if wanted[count : count + 1] == ["..."]}
            if len(wanted) in reached:
                return self._operands[index:]
            advanced = {count + 1 for count in reached if word and _is_one_of(word, wanted[count])}
            reached = advanced | {count for count in reached if may_be_value or wanted[count] == "..."}
        return None

    def _has(self, choices: str) -> bool:
        if not choices.startswith("-"):
            return any(_is_one_of(word, choices) for word, _ in self._operands)
        if "=" not in choices:
            return self._options.has(choices.replace("|", " "))
        spellings = [*self._words, *map("=".join, pairwise(self._words))]
        return any(_is_one_of(spelling, choices) for spelling in spellings)


def _is_one_of(word: str, choices: str) -> bool:
    word = word.lower()
    return any(
        word == choice or ("*" in choice and matches(word, choice)) for choice in choices.lower().split("|")
    )
