"""Effects in, findings out. One module for each family of rules."""

from collections.abc import Iterable, Mapping, Sequence

from shellguard.analysis.effects.vocabulary import Effect, Site
from shellguard.analysis.paste.secrets import excerpt
from shellguard.analysis.rules import (  # noqa: F401
    deception,
    downloads,
    losses,
    observed,
    persistence,
    protections,
    reading,
    remote_control,
    secrets,
    sources,
    wipes,
)
from shellguard.analysis.rules.rule import RULES, RULES_BY_EFFECT, Hit, Rule
from shellguard.analysis.verdict import Finding, Level

__all__ = ["RULES", "Rule", "gathered", "gravest_first", "judge"]

_MOST_OF_ONE_RULE = 10
_MOST_MARKS = 50
_LONGEST_MESSAGE = 200
_LONGEST_REVEALED = 4000
# Whoever defines an alias for `git push --force` knows what it does. These are not so plain.
_HELD_EVEN_ON_REQUEST = ("download-and-run", "not-fully-read")


def judge(
    effects: Iterable[Effect], rules: Mapping[type, Sequence[Rule]] = RULES_BY_EFFECT
) -> tuple[Finding, ...]:
    """The gravest findings come first, and those that say the same thing are one."""
    findings = (
        _finding(rule, Hit(hit) if isinstance(hit, str) else hit, effect.site)
        for effect in effects
        for rule in rules.get(type(effect), ())
        if (hit := rule.judge(effect))
    )
    return gravest_first(map(_redacted, gathered(findings)))


def gathered(findings: Iterable[Finding]) -> list[Finding]:
    """One for each message, with the marks of all, and only so many of one rule."""
    found: dict[str, dict[str, Finding]] = {}
    for finding in findings:
        alike = found.setdefault(finding.rule, {})
        if earlier := alike.get(finding.message):
            marks = tuple(sorted({*earlier.marks, *finding.marks}))[:_MOST_MARKS]
            graver = finding if finding.level > earlier.level else earlier
            alike[finding.message] = graver._replace(marks=marks)
        elif sum(each.level >= finding.level for each in alike.values()) < _MOST_OF_ONE_RULE:
            alike[finding.message] = finding
    return [finding for alike in found.values() for finding in alike.values()]


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (-finding.level, finding.span.start)))


def _finding(rule: Rule, hit: Hit, site: Site) -> Finding:
    message = " ".join(filter(None, (hit.message, site.remote, site.later)))
    excused = site.on_request and rule.level is Level.CAUTION and rule.id not in _HELD_EVEN_ON_REQUEST
    level = Level.NOTE if excused else rule.level
    marks = tuple(sorted(set(hit.marks or (site.span,))))
    return Finding(
        rule.id, level, message, hit.consequence or rule.consequence, rule.advice, marks, hit.revealed
    )


def _redacted(finding: Finding) -> Finding:
    return finding._replace(
        message=excerpt(finding.message, _LONGEST_MESSAGE),
        consequence=excerpt(finding.consequence, 2 * _LONGEST_MESSAGE),
        revealed=finding.revealed and excerpt(finding.revealed, _LONGEST_REVEALED),
    )
