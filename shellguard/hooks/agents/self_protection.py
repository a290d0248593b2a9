"""What an agent may do to ShellGuard only with the person's yes, whatever their trust and policies say."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from shellguard.analysis.effects.paths import Places, is_pattern, matches, resolve
from shellguard.analysis.effects.sensitive_paths import own_file
from shellguard.analysis.effects.values import EMPTY, shown
from shellguard.analysis.effects.vocabulary import (
    ChangesAccess,
    Copies,
    Deletes,
    Effect,
    Reads,
    Runs,
    RunsCode,
    Sets,
    Site,
    Writes,
)
from shellguard.analysis.place import Place
from shellguard.analysis.rules import judge
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Analysis, Finding, Level
from shellguard.guard.undo.plan.beyond import editing_row, may_mend_files
from shellguard.hooks.agents.command_lines import loosening_by_run, unhooking_by_agent
from shellguard.hooks.agents.edits import Edit, edits_in_diff, edits_in_patch, text_in
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.hooks.agents.startup_files import unhooking_by
from shellguard.lazy import regex
from shellguard.locations import from_home, is_within, settings_file, state_path, system_file

RULE = "changes-shellguard"
_CONSEQUENCE = "Only the user may approve, remember, loosen or switch off anything of ShellGuard's."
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
_NO_SITE = Site(Span(0, 0))
_MOST_PATCHES = 20
# The uses of our own command that change nothing. Any other needs the person.
_ONLY_LOOKS = regex(
    r"(?s)|--version|(?:\S+ ){0,2}(?:-h|--help)|(?:check|explain|scan|rules|doctor|tour|init)(?: .*)?"
    r"|trust(?: --json)?|agents|runners(?: list| default| test(?: [\w.-]+)?)?(?: --json)?|undo --list"
    r"|apply(?: \w+)? --diff(?: \w+)?|log(?: (?!--c)[\w=-]+)*"
)


def changes_by_command(analysis: Analysis, place: Place) -> list[Finding]:
    here = [each for each in analysis.effects if not each.site.remote]
    if found := _changes_in(here, place):
        return found
    for runs in (each for each in here if isinstance(each, Runs)):
        edits = [*_edits_by(runs, analysis, place)]
        if edits and (found := changes_by_edits(edits, place, runs.site)):
            return found
    return []


def changes_by_edits(edits: Sequence[Edit], place: Place, site: Site = _NO_SITE) -> list[Finding]:
    if what := unhooking_by(edits, place):
        return [_finding(what, site)]
    paths = dict.fromkeys(each.path for each in edits)
    return _changes_in([Writes(site, path, EMPTY, replaces=False) for path in paths], place)


def _edits_by(runs: Runs, analysis: Analysis, place: Place) -> Iterator[Edit]:
    """Those that have no effect of their own."""
    words = [each.text for each in runs.arguments]
    is_diff = runs.program == "patch" or (runs.program == "git" and "apply" in words)
    if is_diff and {"--check", "--stat", "--numstat", "--dry-run"} & {*words} and "--apply" not in words:
        return
    named: list[str] = []
    if is_diff or runs.program in ("apply_patch", "applypatch"):
        # The patch is a here-document, a word or a file, and may come through a pipe.
        files = [each.path for each in analysis.effects if isinstance(each, Reads)]
        files += [resolve(word, runs.folder) for word in words]
        texts = [analysis.text, *(text_in(place.absolute(each)) for each in files[:_MOST_PATCHES])]
        texts += [
            each.text for other in analysis.effects if isinstance(other, Runs) for each in other.arguments
        ]
        for text in texts:
            for edit in edits_in_diff(text) if is_diff else edits_in_patch(text):
                yield edit._replace(path=resolve(edit.path, runs.folder))
        named = words if runs.program == "patch" else []
    elif row := editing_row(runs):
        named = [each.text for each in row.values(str(row.usage.edits).strip("{}"))]
    elif may_mend_files(runs):
        named = words
    yield from (Edit(resolve(word, runs.folder), old="") for word in named if not word.startswith("-"))


def _changes_in(here: Sequence[Effect], place: Place) -> list[Finding]:
    """The built-in rule comes first, with no policy's level. An agent is held to more than a paste."""
    if found := [each for each in judge(here) if each.rule == RULE]:
        return [each._replace(consequence=_CONSEQUENCE, advice="") for each in found]
    files = _GuardedFiles(place)
    variables_set = {each.name for each in here if isinstance(each, Sets)}
    for each in here:
        if what := _change_by(each, files, place) or _unhooking_by(each, variables_set, place):
            return [_finding(what, each.site)]
    return []


def _unhooking_by(effect: Effect, variables_set: Collection[str], place: Place) -> str | None:
    if isinstance(effect, Runs):
        return unhooking_by_agent(effect, variables_set, place)
    if isinstance(effect, Writes):
        return unhooking_by([Edit(effect.path, None if effect.replaces else "", effect.content.text)], place)
    if isinstance(effect, Deletes):
        return unhooking_by([Edit(effect.path)], place)
    if isinstance(effect, Copies) and effect.how == "move" and effect.source:
        return unhooking_by([Edit(effect.source)], place)
    return None


def _finding(what: str, site: Site) -> Finding:
    return Finding(RULE, Level.CAUTION, what, _CONSEQUENCE, "", (site.span,))


def _change_by(effect: Effect, files: "_GuardedFiles", place: Place) -> str | None:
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
        return _use_of_our_command(words, place)
    if effect.program in ("touch", "mkfifo"):  # they have no effect of their own, and our marks are empty
        found = (files.find(resolve(word, effect.folder), takes_all_below=False) for word in words)
        return next((f"changes {what}" for what in found if what), None)
    if not _INTERPRETER.fullmatch(effect.program):
        return None
    for position, word in enumerate(words):  # python -m shellguard
        if word == "-mshellguard" or (
            word == "shellguard" and position and words[position - 1].endswith("m")
        ):
            return _use_of_our_command(words[position + 1 :], place)
    return _named_in(" ".join(words))


def _use_of_our_command(words: list[str], place: Place) -> str | None:
    if words[:1] == ["run"]:
        return loosening_by_run(words[1:], place)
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
