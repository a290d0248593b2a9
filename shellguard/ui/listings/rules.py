"""The rules as text for a terminal, and as the page docs/rules.md.

To write that page: python -m shellguard.ui.listings.rules > docs/rules.md
"""

import sys
from itertools import groupby
from textwrap import indent

from shellguard.analysis.rules import RULES, Rule
from shellguard.analysis.verdict import Level
from shellguard.guard.team.in_force import Policies
from shellguard.guard.team.rules import TeamRule
from shellguard.ui.terminal.text import printable, shortened, wrapped

_WIDTH = 100
_INTRODUCTION = """\
# Rules

Generated from `shellguard/rules/` by `python -m shellguard.ui.listings.rules > docs/rules.md`.
`shellguard rules ID` prints one rule. Ids do not change between releases. Hidden characters in the
examples are spelled out, as in `^[` and `<U+202E>`. Do not run the examples."""


def list_rules(policies: Policies) -> str:
    lines = []
    for title, rules in _families():
        lines += ["", title]
        for rule in rules:
            level = policies.level_of(rule)
            lines.append(_row(rule.id, level, rule.page, is_changed=level != rule.level))
    for policy in policies.files:
        if policy.rules:
            lines += ["", f"Added by {printable(policy.path)}"]
            lines += [_row(added.id, added.level, added.message) for added in policy.rules]
    lines.append("")
    if any(policies.level_of(rule) != rule.level for rule in RULES.values()):
        lines.append("* marks a level that your team's policy has changed.")
    return "\n".join([*lines[1:], "`shellguard rules ID` shows one in full."])


def _row(id: str, level: Level, about: str, *, is_changed: bool = False) -> str:
    return f"  {str(level) + '*' * is_changed:<9}{id:<26} {shortened(printable(about), 61)}"


def describe_team_rule(rule: TeamRule, path: str) -> str:
    paragraphs = [
        f"{rule.id} ({rule.level})",
        f"It {rule.message}. Fires on {rule.condition}.",
        f"What could happen: {rule.consequence}",
        f"With less risk: {rule.advice}",
    ]
    source = f"Added by {path}" + (f": {rule.link}" if rule.link else "")
    return "\n\n".join([*(_filled(printable(paragraph)) for paragraph in paragraphs), printable(source)])


def describe_rule(rule: Rule, policies: Policies) -> str:
    level, setter = policies.level_of(rule), policies.level_setter(rule.id)
    change = f", from {rule.level} by {printable(setter.path)}" if setter and level != rule.level else ""
    lock = ", locked by the system's policy" if rule.id in policies.locked else ""
    return "\n\n".join(
        [
            f"{rule.id} ({level}{change}{lock})",
            *(_filled(paragraph) for paragraph in _paragraphs(rule)),
            "Fires on:\n" + indent(_examples(rule.fires), "  "),
            "Does not fire on:\n" + indent(_examples(rule.quiet), "  "),
        ]
    )


def rules_page() -> str:
    blocks = [_INTRODUCTION]
    for title, rules in _families():
        blocks.append(f"## {title}")
        for rule in rules:
            examples = f"# fires on\n{_examples(rule.fires)}\n# does not fire on\n{_examples(rule.quiet)}"
            text = _filled(" ".join([f"**{rule.level}.**", *_paragraphs(rule)]), _WIDTH)
            blocks += [f"### {rule.id}", text, f"```text\n{examples}\n```"]
    return "\n\n".join(blocks) + "\n"


def _families() -> list[tuple[str, list[Rule]]]:
    by_module = groupby(RULES.values(), lambda rule: rule.family)
    return [(sys.modules[module].__doc__ or module, list(rules)) for module, rules in by_module]


def _paragraphs(rule: Rule) -> list[str]:
    return [rule.page, f"What could happen: {rule.consequence}", f"With less risk: {rule.advice}"]


def _filled(paragraph: str, width: int = 80) -> str:
    return "\n".join(wrapped(paragraph, width))


def _examples(texts: tuple[str, ...]) -> str:
    return "\n".join(printable(text.rstrip("\n"), keep="\n") for text in texts)


if __name__ == "__main__":
    print(rules_page(), end="")
