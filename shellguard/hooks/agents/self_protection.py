"""What an agent may do to ShellGuard only with the person's yes, whatever their trust and policies say."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from shellguard.analysis.effects.paths import Places, is_pattern, matches, resolve
from shellguard.analysis.effects.sensitive_paths import own_file
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import (
    ChangesAccess,
    Copies,
    Deletes,
    Effect,
    Runs,
    RunsCode,
    Sets,
    Site,
    Writes,
)
from shellguard.analysis.place import Place
from shellguard.analysis.rules import judge
from shellguard.analysis.verdict import Finding, Level
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.lazy import regex
from shellguard.locations import from_home, is_within, settings_file, state_path, system_file

RULE = "changes-shellguard"
_CONSEQUENCE = "Only the user may approve, remember or switch off anything of ShellGuard's."
# A project's own settings can turn all hooks off too.
_HOOK_SETTINGS = (
    ".claude/settings.json .claude/settings.local.json .codex/hooks.json .codex/config.toml"
    " .gemini/settings.json .copilot/hooks .copilot/config.json .copilot/settings.json"
    " .github/copilot/settings.json .github/copilot/settings.local.json .cursor/hooks.json"
)
_AGENTS = "an agent's hook settings"
_AGENTS_FILES = Places({_HOOK_SETTINGS: _AGENTS}, patterns=True)
_NAMED_IN_CODE = (*_HOOK_SETTINGS.split(), ".config/shellguard", "state/shellguard", ".shellguard.toml")
_ONE_WORD_STRING = regex(r"""(?<=['"])[^'"\s]{1,300}(?=['"])""")
_WRITES = regex(
    r"""(?i)write|append|unlink|remove|rename|replace|rmtree|rmsync|['"](?:[wa]b?\+?|r\+|>>?)['"]"""
)
_INTERPRETER = regex(r"(?:python|pypy|node|ruby|perl|php|bun|deno)[\d.]*")
# The uses of our own command that change nothing. Any other needs the person.
_ONLY_LOOKS = regex(
    r"(?s)|--version|(?:\S+ ){0,2}(?:-h|--help)|(?:check|explain|scan|run|rules|doctor|tour|init)(?: .*)?"
    r"|trust(?: --json)?|agents|runners(?: list| default| test(?: \S+)?)?(?: --json)?|undo --list"
    r"|apply(?: \w+)? --diff(?: \w+)?|log(?: (?!--c)[\w=-]+)*"
)


def changes_to_the_guard(effects: Sequence[Effect], place: Place) -> list[Finding]:
    """The built-in rule comes first, with no policy's level. An agent is held to more than a paste."""
    here = [each for each in effects if not each.site.remote]
    if found := [each for each in judge(here) if each.rule == RULE]:
        return [each._replace(consequence=_CONSEQUENCE, advice="") for each in found]
    files = _GuardedFiles(place)
    return [_finding(what, each.site) for each in here if (what := _change_by(each, files))][:1]


def _finding(what: str, site: Site) -> Finding:
    return Finding(RULE, Level.CAUTION, what, _CONSEQUENCE, "", (site.span,))


def _change_by(effect: Effect, files: "_GuardedFiles") -> str | None:
    if isinstance(effect, Sets):
        is_ours = effect.name == "SHELLGUARD" or effect.name.startswith("SHELLGUARD_")
        return f"changes the variable {effect.name}" if is_ours else None
    if isinstance(effect, Writes | Deletes | ChangesAccess):
        what = files.find(effect.path, takes_all_below=isinstance(effect, Deletes) and not effect.selective)
        return (
            what
            and f"{'deletes' if isinstance(effect, Deletes) else 'changes'} {what}, in {shown(effect.path)}"
        )
    if isinstance(effect, Copies) and effect.how == "move" and effect.source:
        what = files.find(effect.source, takes_all_below=True)
        return what and f"moves {what}, in {shown(effect.source)}"
    if isinstance(effect, RunsCode):
        return _named_in(effect.code.text)
    if not isinstance(effect, Runs):
        return None
    words = [each.text for each in effect.arguments]
    if effect.program == "shellguard":
        return _use_of_our_command(words)
    if effect.program in ("touch", "mkfifo"):  # they have no effect of their own, and our marks are empty
        found = (files.find(resolve(word, effect.folder), takes_all_below=False) for word in words)
        return next((f"changes {what}" for what in found if what), None)
    if not _INTERPRETER.fullmatch(effect.program):
        return None
    for position, word in enumerate(words):  # python -m shellguard
        if word == "-mshellguard" or (
            word == "shellguard" and position and words[position - 1].endswith("m")
        ):
            return _use_of_our_command(words[position + 1 :])
    return _named_in(" ".join(words))


def _use_of_our_command(words: list[str]) -> str | None:
    if _ONLY_LOOKS.fullmatch(" ".join(words)):
        return None
    return f"runs `shellguard {shown(' '.join(words[:2]))}`"


def _named_in(code: str) -> str | None:
    """Code in another language is not read. It counts if it writes, and has such a path as a string."""
    if not _WRITES.search(code):
        return None
    paths = " ".join(_ONE_WORD_STRING.findall(code))
    return next((f"runs code that may change {name}" for name in _NAMED_IN_CODE if name in paths), None)


class _GuardedFiles:
    """By their usual names, and by where they really are: variables and links can put them anywhere."""

    def __init__(self, place: Place) -> None:
        self._place = place

    def find(self, path: str, *, takes_all_below: bool) -> str | None:
        if not (absolute := self._place.absolute(path)):
            return None
        for spelling in dict.fromkeys((absolute, os.path.realpath(absolute))):
            if own := own_file(from_home(spelling)):
                return f"ShellGuard's {own}"
            if _AGENTS_FILES.find(from_home(spelling)):
                return _AGENTS
            for guarded, what in self._real.items():
                if is_within(spelling, guarded) or (takes_all_below and _holds(spelling, guarded)):
                    return what
        return None

    @cached_property
    def _real(self) -> Mapping[str, str]:
        return {each: what for path, what in self._paths() for each in (path, os.path.realpath(path))}

    def _paths(self) -> Iterator[tuple[str, str]]:
        yield os.path.dirname(settings_file()), "ShellGuard's settings"
        yield settings_file(), "ShellGuard's settings"
        yield state_path(), "ShellGuard's record of what you have decided"
        if policy := system_file():
            yield os.path.abspath(policy), "ShellGuard's policy"
        for agent in AGENTS.values():
            yield (path := agent.settings_file(self._place.variables)), _AGENTS
            if agent.trust_file:
                yield os.path.join(os.path.dirname(path), agent.trust_file), _AGENTS


def _holds(folder: str, path: str) -> bool:
    """Whether `path` exists, and would go with `folder`, which may be a pattern."""
    names, wanted = folder.rstrip("/").split("/"), path.split("/")

    def could_be(name: str, other: str) -> bool:
        is_hidden = other.startswith(".") and not name.startswith(".")
        return name == other or (is_pattern(name) and not is_hidden and matches(other, name))

    return len(names) <= len(wanted) and all(map(could_be, names, wanted)) and os.path.lexists(path)
