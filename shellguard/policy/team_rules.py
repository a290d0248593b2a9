"""A rule that a team adds: a program, and what its arguments must and must not have."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile, zip_longest
from typing import NamedTuple

from shellguard.effects.options import Options
from shellguard.effects.paths import is_pattern, matches
from shellguard.effects.values import Value
from shellguard.effects.vocabulary import Runs
from shellguard.rules import Rule
from shellguard.verdict import Level

# Aliases that so many have that guides use them.
_ALIASES = {"k": "kubectl", "tf": "terraform"}
_INTERPRETERS = frozenset("sh bash zsh dash fish source . python node ruby perl".split())
_VERSION = re.compile(r"-?\d[\d.]*$")
_SHORT_OPTIONS = re.compile(r"-([A-Za-z0-9]{1,20})(?![\w-])")


class TeamRule(NamedTuple):
    """In a pattern `|` separates alternatives, and `*` stands for anything."""

    id: str
    level: Level
    program: str  # a pattern
    arguments: tuple[str, ...]  # patterns, each of which some argument must match
    unless: tuple[str, ...]  # patterns, none of which any may
    message: str
    consequence: str
    advice: str
    link: str | None

    @property
    def rule(self) -> Rule:
        return Rule(self.id, self.level, self.consequence, self.advice, (), (), self._judge)

    @property
    def condition(self) -> str:
        """In words, to follow "fires on"."""
        command = " ".join((self.program, *self.arguments))
        return f"`{command}`" + (f", except with `{'` or `'.join(self.unless)}`" if self.unless else "")

    def _judge(self, effect: Runs) -> str | None:
        for name, arguments in _programs_run(effect):
            implied = self._called_as(name)
            if implied is not None and self._fits([*implied, *(argument.shown for argument in arguments)]):
                return self.message
        return None

    def _fits(self, words: list[str]) -> bool:
        spellings = set(_however_read(words))
        if not all(_is_among(pattern, spellings) for pattern in self.arguments):
            return False
        # A doubt makes the rule fire, and never spares: `-n` is not to be found in `-name`.
        as_written = set(_as_written(list(takewhile("--".__ne__, words))))
        return not any(_is_among(pattern, as_written) for pattern in self.unless)

    def _called_as(self, name: str) -> list[str] | None:
        """The arguments that the name implies, as `git-push` does; None for another program."""
        name = name.lower().removeprefix("=")  # macOS ignores case, and zsh looks `=name` up
        wanted = self.program.lower()
        if _is_among(wanted, {name, _ALIASES.get(name, name), _VERSION.sub("", name[:100])}):
            return []
        if is_pattern(name) and name.strip("*?[") and any(matches(each, name) for each in wanted.split("|")):
            return []
        return [name.removeprefix("git-")] if name.startswith("git-") and _is_among(wanted, {"git"}) else None


def _programs_run(effect: Runs) -> Iterator[tuple[str, Sequence[Value]]]:
    """`bash deploy.sh` runs `deploy.sh` as much as `./deploy.sh` does."""
    yield effect.program, effect.arguments
    if _VERSION.sub("", effect.program[:100]) in _INTERPRETERS:
        options = Options(effect.arguments, "-o", in_front=True)
        if options.operands and not options.has("-c -n -s"):  # code, a syntax check, standard input
            script, *arguments = options.operands
            yield script.text.rpartition("/")[2], arguments


def _is_among(pattern: str, words: set[str]) -> bool:
    for choice in pattern.split("|"):
        if choice in words:
            return True
        if "*" in choice:
            stars_only = re.sub(r"[?[]", r"[\g<0>]", choice)
            if any(fnmatchcase(word, stars_only) for word in words):
                return True
    return False


def _as_written(words: Sequence[str]) -> Iterator[str]:
    """Each word, and each option joined to the word after it, which may be its value."""
    for word, following in zip_longest(words, words[1:]):
        yield word
        if word.startswith("-") and "=" not in word and following is not None:
            yield f"{word}={following}"


def _however_read(words: Sequence[str]) -> Iterator[str]:
    """Which options take a value is not known, so this gives every reading."""
    for word in _as_written(words):
        yield word
        if not word.startswith("-"):
            continue
        name, equals, value = word.partition("=")
        yield from (name, value) if equals else ()
        if len(long := name.lstrip("-")) > 1:  # Go programs take one dash or two
            yield from (f"{dashes}{long}{tail}" for dashes in ("-", "--") for tail in ("", equals + value))
        if len(name) > 2 and name[1] != "-":
            yield from (name[:2], f"{name[:2]}={word[2:]}")  # `-nprod`
            if bundle := _SHORT_OPTIONS.match(name):
                yield from (f"-{letter}" for letter in bundle[1])
                yield f"-{bundle[1][-1]}{equals}{value}"
