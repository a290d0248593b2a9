"""Effects in, findings out. One module for each family of rules."""

from collections.abc import Iterable, Mapping, Sequence

from shellguard.analysis.effects.vocabulary import Effect, Site, Unread
from shellguard.analysis.paste.secrets import excerpt

# Not sorted: this is the order of `shellguard rules`, and of equally grave findings on one command.
from shellguard.analysis.rules import (  # noqa: F401  # isort: skip
    deception,
    downloads,
    persistence,
    plugins,
    losses,
    production,
    protections,
    reading,
    remote_control,
    secrets,
    sources,
    packages,
    releases,
    wipes,
    accidents,
    observed,
)
from shellguard.analysis.rules.rule import RULES, RULES_BY_EFFECT, Hit, Rule, Tag
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Finding, Level

__all__ = [
    "MOST_OF_ONE_RULE",
    "RULES",
    "Rule",
    "Tag",
    "any_tagged",
    "gathered",
    "gravest_first",
    "has_tag",
    "judge",
    "unread",
]

MOST_OF_ONE_RULE = 10
_MOST_MARKS = 50
_LONGEST_MESSAGE = 200
_LONGEST_REVEALED = 4000


def judge(
    effects: Iterable[Effect], rules: Mapping[type, Sequence[Rule]] = RULES_BY_EFFECT
) -> tuple[Finding, ...]:
    """The gravest findings come first, and those that say the same thing are one."""
    findings = (
        _finding(rule, Hit(hit) if isinstance(hit, str) else hit, effect)
        for effect in effects
        for rule in rules.get(type(effect), ())
        if (hit := rule.judge(effect))
    )
    return gravest_first(map(_redacted, gathered(findings)))


def unread(reason: str, span: Span) -> Finding:
    """The finding on a stretch that was not read. No policy has a say in it."""
    return judge([Unread(Site(span), reason)])[0]


def has_tag(finding: Finding, tag: Tag) -> bool:
    """A team's own rule has none."""
    return finding.rule in RULES and tag in RULES[finding.rule].tags


def any_tagged(findings: Iterable[Finding], tag: Tag) -> bool:
    return any(has_tag(finding, tag) for finding in findings)


def gathered(findings: Iterable[Finding]) -> list[Finding]:
    """One for each message, with the marks and effects of all, and only so many of one rule."""
    found: dict[str, dict[object, Finding]] = {}
    effects: dict[object, list[Effect]] = {}
    for finding in findings:
        effects.setdefault(gist := finding.gist, []).extend(finding.effects)
        alike = found.setdefault(finding.rule, {})
        if earlier := alike.get(gist):
            marks = tuple(sorted({*earlier.marks, *finding.marks}))[:_MOST_MARKS]
            graver = finding if finding.level > earlier.level else earlier
            alike[gist] = graver._replace(marks=marks)
        elif sum(each.level >= finding.level for each in alike.values()) < MOST_OF_ONE_RULE:
            alike[gist] = finding
    kept = (finding for alike in found.values() for finding in alike.values())
    return [each._replace(effects=tuple(effects[each.gist])) for each in kept]


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (-finding.level, finding.span.start)))


def _finding(rule: Rule, hit: Hit, effect: Effect) -> Finding:
    site = effect.site
    message = " ".join(filter(None, (hit.message, site.remote, site.later)))
    # Whoever defines an alias for `git push --force` knows what it does.
    excused = site.on_request and rule.level is Level.CAUTION and Tag.STOPS_IN_A_DEFINITION not in rule.tags
    level = Level.NOTE if excused else rule.level
    marks = tuple(sorted(set(hit.marks or (site.span,))))
    consequence = hit.consequence or rule.consequence
    return Finding(
        rule.id,
        level,
        message,
        consequence,
        hit.advice or rule.advice,
        marks,
        hit.revealed,
        effects=(effect,),
        facts=hit.facts,
    )


def _is_fixed(finding: Finding) -> bool:
    """Whether its advice is the rule's own, which quotes nothing of the paste."""
    return finding.rule not in RULES or finding.advice == RULES[finding.rule].advice


def _redacted(finding: Finding) -> Finding:
    inside = next((each.site.inside for each in finding.effects if each.site.inside), None)
    if inside:
        from shellguard.analysis.rules.provenance import through

        finding = finding._replace(through=through(inside))
    return finding._replace(
        message=excerpt(finding.message, _LONGEST_MESSAGE),
        consequence=excerpt(finding.consequence, 2 * _LONGEST_MESSAGE),
        advice=finding.advice if _is_fixed(finding) else excerpt(finding.advice, 2 * _LONGEST_MESSAGE),
        revealed=finding.revealed and excerpt(finding.revealed, _LONGEST_REVEALED),
    )
