"""A rule that a team adds: a program, and what its arguments must and must not have."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile, zip_longest
from typing import NamedTuple

from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.values import Value
from shellguard.analysis.effects.vocabulary import Effect, Runs
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.rules import Rule, judge
from shellguard.analysis.verdict import Finding, Level

_INTERPRETERS = frozenset("sh bash zsh dash fish source . python node ruby perl".split())
_VERSION = re.compile(r"-?\d[\d.]*$")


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
    def condition(self) -> str:
        """In words, to follow "fires on"."""
        command = " ".join((self.program, *self.arguments))
        return f"`{command}`" + (f", except with `{'` or `'.join(self.unless)}`" if self.unless else "")


def judge_by(rules: Sequence[TeamRule], effects: Iterable[Effect]) -> Iterator[Finding]:
    """A command meets only the rules on its program, so a long policy does not slow a long paste."""
    by_program: dict[str, list[TeamRule]] = {}
    for rule in rules:
        for program in rule.program.lower().split("|"):
            by_program.setdefault(program, []).append(rule)
    starred = [program for program in by_program if "*" in program]
    fired: dict[TeamRule, list[Runs]] = {}
    for effect in (each for each in effects if isinstance(each, Runs)):
        for name, invocation in _programs_run(effect):
            names = {name, invocation.program, _VERSION.sub("", name[:100])}
            programs = [*(names & by_program.keys()), *(each for each in starred if _is_among(each, names))]
            if is_pattern(name) and name.strip("*?["):
                programs += [each for each in by_program if matches(each, name)]
            for rule in _fitting([rule for each in programs for rule in by_program[each]], invocation):
                fired.setdefault(rule, []).append(effect)
    for rule in rules:
        if rule in fired:
            yield from _findings(rule, fired[rule])


def _findings(added: TeamRule, commands: list[Runs]) -> Iterator[Finding]:
    """Gathered and worded as those of any other rule are."""
    rule = Rule(added.id, added.level, added.consequence, added.advice, (), (), lambda _: added.message)
    return (finding._replace(link=added.link) for finding in judge(commands, {Runs: [rule]}))


def _programs_run(effect: Runs) -> Iterator[tuple[str, Invocation]]:
    """`bash deploy.sh` runs `deploy.sh` too."""
    name = effect.program.lower().removeprefix("=")  # macOS ignores case, and zsh looks `=name` up
    yield name, (invocation := Invocation(name, effect.arguments))
    runs_no_file = invocation.has("-c -n -s")  # code, a syntax check, standard input
    if invocation.program in _INTERPRETERS and invocation.operands and not runs_no_file:
        script = invocation.operands[0].text.rpartition("/")[2].lower()
        yield script, Invocation(script, invocation.operands[1:])


def _fitting(rules: list[TeamRule], invocation: Invocation) -> Iterator[TeamRule]:
    if not rules:
        return
    words = [argument.shown for argument in invocation.arguments]
    spellings = {*_however_read(words), *_as_parsed(invocation)}
    # A doubt makes a rule fire, and never spares: `-n` is not to be found in `-name`.
    as_written = set(_as_written(list(takewhile("--".__ne__, words))))
    for rule in rules:
        has_all = all(_is_among(pattern, spellings) for pattern in rule.arguments)
        if has_all and not any(_is_among(pattern, as_written) for pattern in rule.unless):
            yield rule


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


def _as_parsed(invocation: Invocation) -> Iterator[str]:
    """Each option under all the names that its spec gives it."""
    for names, value, *_ in (*invocation.globals.given, *invocation.given):
        yield from names
        yield from (f"{name}={value.shown}" for name in names if value)


def _however_read(words: Sequence[str]) -> Iterator[str]:
    """A team's own tools have no spec, and no spec has every option, so this gives every reading."""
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
            if name[1:].isalnum():
                yield from _as_parsed(Invocation("", [Value(word)]))
