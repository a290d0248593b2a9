"""Whether the same text means the same each time. Only then can an earlier yes stand for this one."""

import re
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import From, hole_names, starts_with_hole
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Runs, Writes
from shellguard.analysis.rules import RULES, downloads, losses, wipes
from shellguard.analysis.verdict import Finding, Level, Shell

# With these, all turns on what the command is aimed at. A line for an rc file is full of variables anyway.
_AIMED = (downloads.__name__, losses.__name__, wipes.__name__)
_CONSTANT = frozenset("HOME USER LOGNAME UID EUID SHELL TMPDIR OSTYPE HOSTNAME".split())
_WITH_A_DEFAULT = r"\$\{([A-Za-z_]\w*):?[-=+]"  # the analyser takes the default, and leaves no hole
_QUOTED_OR_HISTORY = r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\{?!|\[!|\A#!|(?<=\s)#[^\n]*|(![^\s=("';&|)])"""
_HISTORY_IN_QUOTES = r"""(?<![\\$\[#])(?<!\$\{)![^\s=("]"""


def what_varies(
    text: str, shell: Shell, findings: Sequence[Finding], effects: Sequence[Effect]
) -> str | None:
    """What, beside its text, decides the deed that it is stopped for. It follows "depends on"."""
    stops = [each for each in findings if each.level >= Level.CAUTION]
    if any(each.rule == "runs-clipboard" for each in stops):
        return "the clipboard"
    if shell != "fish" and _expands_history(text):
        return "your history"
    if not (aimed := [each for each in stops if each.rule not in RULES or RULES[each.rule].family in _AIMED]):
        return None
    names = [name for effect in _behind(aimed, effects) for name in _variables_in(effect)]
    names += re.findall(_WITH_A_DEFAULT, text)
    return next((f"${name}" for name in names if name not in _CONSTANT), None)


def is_about_a_relative_path(findings: Sequence[Finding], effects: Sequence[Effect]) -> bool:
    """`rm -rf data` is another deed in each folder."""
    stops = [each for each in findings if each.level >= Level.CAUTION and each.rule in RULES]
    return any(
        isinstance(effect, Deletes | Writes)
        and not effect.site.remote
        and not all(path.startswith(("/", "~")) or starts_with_hole(path) for path in _places(effect))
        for effect in _behind([each for each in stops if RULES[each.rule].family == wipes.__name__], effects)
    )


def _places(effect: Deletes | Writes) -> tuple[str, ...]:
    fallback = effect.fallback if isinstance(effect, Deletes) else None
    return effect.path, *(fallback.folders if fallback else ())


def _behind(findings: Sequence[Finding], effects: Sequence[Effect]) -> Iterator[Effect]:
    spans = [finding.span for finding in findings]
    for effect in effects:
        if any(start < effect.site.span.end and effect.site.span.start < end for start, end in spans):
            yield effect


def _variables_in(effect: Effect) -> Iterator[str]:
    """A token changes who asks, and not what is done."""
    if isinstance(effect, Deletes | Writes):
        yield from hole_names(effect.path)
    elif isinstance(effect, Runs):
        yield from hole_names(effect.folder)
        for argument in effect.arguments:
            tokens = {origin.detail for origin in argument.origins if origin.kind is From.CREDENTIAL}
            yield from (name for name in hole_names(argument.text) if name not in tokens)


def _expands_history(text: str) -> bool:
    return "!" in text and any(
        match[1] or (match[0].startswith('"') and re.search(_HISTORY_IN_QUOTES, match[0]))
        for match in re.finditer(_QUOTED_OR_HISTORY, text)
    )
