"""The rules as text for a terminal, and as the page docs/rules.md.

To write that page: python -m shellguard.ui.rules_text > docs/rules.md
"""

import sys
from itertools import groupby
from textwrap import fill, indent, shorten

from shellguard.rules import RULES, Rule
from shellguard.ui.printable import printable

_WIDTH = 100
_INTRODUCTION = """\
# Rules

Generated from `shellguard/rules/` by `python -m shellguard.ui.rules_text > docs/rules.md`.
`shellguard rules ID` prints one rule. Ids do not change between releases. Hidden characters in the
examples are spelled out, as in `^[` and `<U+202E>`. Do not run the examples."""


def list_rules() -> str:
    lines = []
    for title, rules in _families():
        lines += ["", title]
        lines += [
            f"  {rule.level!s:<9}{rule.id:<26}{shorten(rule.page, 62, placeholder='…')}" for rule in rules
        ]
    return "\n".join([*lines[1:], "", "`shellguard rules ID` shows one in full."])


def describe_rule(rule: Rule) -> str:
    return "\n\n".join(
        [
            f"{rule.id} ({rule.level})",
            *(fill(paragraph, 80) for paragraph in _paragraphs(rule)),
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
            text = fill(" ".join([f"**{rule.level}.**", *_paragraphs(rule)]), _WIDTH, break_on_hyphens=False)
            blocks += [f"### {rule.id}", text, f"```text\n{examples}\n```"]
    return "\n\n".join(blocks) + "\n"


def _families() -> list[tuple[str, list[Rule]]]:
    by_module = groupby(RULES.values(), lambda rule: rule.family)
    return [(sys.modules[module].__doc__ or module, list(rules)) for module, rules in by_module]


def _paragraphs(rule: Rule) -> list[str]:
    return [rule.page, f"What could happen: {rule.consequence}", f"With less risk: {rule.advice}"]


def _examples(texts: tuple[str, ...]) -> str:
    return "\n".join(printable(text.rstrip("\n"), keep="\n") for text in texts)


if __name__ == "__main__":
    print(rules_page(), end="")
