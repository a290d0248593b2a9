"""Whether the same text means the same each time. Only then can an earlier yes stand for this one."""

import re
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import From, hole_names, starts_with_hole
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Runs, Writes
from shellguard.analysis.rules import RULES, Tag, any_tagged, has_tag
from shellguard.analysis.verdict import Analysis, Finding, Level, Verdict

_CONSTANT = frozenset("HOME USER LOGNAME UID EUID SHELL TMPDIR OSTYPE HOSTNAME".split())
_WITH_A_DEFAULT = r"\$\{([A-Za-z_]\w*):?[-=+]"  # the analyser takes the default, and leaves no hole
_QUOTED_OR_HISTORY = r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\{?!|\[!|\A#!|(?<=\s)#[^\n]*|(![^\s=("';&|)])"""
_HISTORY_IN_QUOTES = r"""(?<![\\$\[#])(?<!\$\{)![^\s=("]"""


def is_repeatable(verdict: Verdict) -> bool:
    """Whether it stops for cautions that would mean the same another time."""
    if verdict.level is not Level.CAUTION or verdict.mangling or not verdict.stop:
        return False
    return not (any_tagged(verdict.findings, Tag.NEVER_REMEMBERED) or what_varies(verdict))


def what_varies(verdict: Verdict) -> str | None:
    """What, beside its text, decides the deed that it is stopped for. It follows "depends on"."""
    text, stops = verdict.analysis.text, verdict.stopping_findings
    if any_tagged(stops, Tag.DEPENDS_ON_CLIPBOARD):
        return "the clipboard"
    if verdict.analysis.dialect.shell != "fish" and _expands_history(text):
        return "your history"
    # A team's rule may be about any argument. A line for an rc file is full of variables anyway.
    aimed = [each for each in stops if each.rule not in RULES or has_tag(each, Tag.DEPENDS_ON_TARGET)]
    if not aimed:
        return None
    names = [name for effect in _marked_by(aimed, verdict.analysis) for name in _variables_in(effect)]
    names += re.findall(_WITH_A_DEFAULT, text)
    return next((f"${name}" for name in names if name not in _CONSTANT), None)


def local_code(verdict: Verdict) -> str:
    """The aliases and scripts that it stops for, and what they do here. A yes holds until that changes."""
    stops = verdict.stops_beyond_the_text
    # What a look at the files finds differs from day to day.
    deeds = sorted(
        each.message for each in stops if not has_tag(each, Tag.LOSES_FILES) and not _is_a_look(each)
    )
    code = verdict.in_place.basis.code if verdict.in_place and any(each.through for each in stops) else ()
    # The same script takes other files if a variable aims it elsewhere.
    effects = verdict.in_place.all_effects if verdict.in_place and code else ()
    paths = [each.path for each in effects if each.site.inside and isinstance(each, Deletes | Writes)]
    return "\0".join([*(f"{each.name}\0{each.text}" for each in code), *deeds, *paths])


def _is_a_look(finding: Finding) -> bool:
    return finding.rule in RULES and RULES[finding.rule].in_place


def is_about_a_relative_path(verdict: Verdict) -> bool:
    """`rm -rf data` is another deed in each folder."""
    stops = [each for each in verdict.stopping_findings if has_tag(each, Tag.DEPENDS_ON_FOLDER)]
    return any(
        isinstance(effect, Deletes | Writes)
        and not effect.site.remote
        and not all(path.startswith(("/", "~")) or starts_with_hole(path) for path in _places(effect))
        for effect in _marked_by(stops, verdict.analysis)
    )


def _places(effect: Deletes | Writes) -> tuple[str, ...]:
    fallback = effect.fallback if isinstance(effect, Deletes) else None
    return effect.path, *(fallback.folders if fallback else ())


def _marked_by(findings: Sequence[Finding], analysis: Analysis) -> Iterator[Effect]:
    """All that their commands do: the variable may be in an argument, and not in a finding's own effect."""
    spans = [finding.span for finding in findings]
    for effect in analysis.all_effects:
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
