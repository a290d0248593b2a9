"""Each rule against its own examples and its own words."""

import re
from pathlib import Path

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.rules import RULES
from shellguard.ui.listings.rules import rules_page
from tests.support import shop
from tests.support.analysis import rules


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (rule.id, text)
        for rule in RULES.values()
        if not (rule.in_a_box or rule.in_place or rule.online)
        for text in rule.fires
    ],
    ids=ascii,
)
def test_it_fires(rule, text):
    assert (rule, RULES[rule].level) in [(finding.rule, finding.level) for finding in check(text).findings]


@pytest.mark.parametrize(
    ("rule", "text"),
    [(rule.id, text) for rule in RULES.values() if not rule.in_place for text in rule.quiet],
    ids=ascii,
)
def test_it_stays_quiet_and_no_other_rule_stops_the_text(rule, text):
    assert rule not in rules(text)
    assert not check(text).stop


@pytest.mark.parametrize("rule", [rule for rule in RULES.values() if rule.in_place], ids=lambda rule: rule.id)
def test_what_only_a_place_shows_fires_there_and_never_on_the_text_alone(rule, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop.set_up()
    for text in rule.fires:
        assert (rule.id, rule.level) in [(each.rule, each.level) for each in shop.judged(text).findings], text
        assert rule.id not in rules(text)
    for text in rule.quiet:
        verdict = shop.judged(text)
        assert not verdict.stop and rule.id not in [each.rule for each in verdict.findings], text


@pytest.mark.parametrize("text", [text for rule in RULES.values() if rule.in_a_box for text in rule.fires])
def test_what_only_a_box_shows_is_never_predicted(text):
    assert not any(RULES[rule].in_a_box for rule in rules(text))


@pytest.mark.parametrize("rule", RULES.values(), ids=lambda rule: rule.id)
def test_it_is_complete_and_never_says_safe(rule):
    assert all([rule.fires, rule.quiet, rule.page, rule.consequence, rule.advice])
    assert not re.search(r"(?i)\bsafe", f"{rule.page} {rule.consequence} {rule.advice}")


@pytest.mark.parametrize(
    "command", sorted({command for rule in RULES.values() for command in re.findall("`(.+?)`", rule.advice)})
)
def test_what_we_advise_is_not_stopped_in_turn(command):
    assert not check(command).stop


def test_the_rules_page_is_current():
    page = Path(__file__).parents[3] / "docs" / "rules.md"
    assert page.read_text() == rules_page(), "run: python -m shellguard.ui.listings.rules > docs/rules.md"
