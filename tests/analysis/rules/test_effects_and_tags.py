"""What a finding points to, and what its rule means to the code around it."""

from shellguard.analysis.analyser import check
from shellguard.analysis.effects.vocabulary import Changes, Deletes
from shellguard.analysis.rules import RULES, Tag


def test_each_finding_of_a_command_points_to_its_own_effect():
    verdict = check("rm -rf ~/a ~/b; git reset --hard")
    [a], [b], [reset] = (finding.effects for finding in verdict.findings)
    assert (type(a), a.path, b.path, type(reset)) == (Deletes, "~/a", "~/b", Changes)
    assert all(any(each is effect for effect in verdict.analysis.effects) for each in (a, b, reset))


def test_findings_that_say_the_same_keep_every_effect_even_past_the_last_mark():
    [finding] = check("git reset --hard\n" * 1200).findings
    assert len(finding.marks) < len({effect.site.span for effect in finding.effects}) == 1200


def test_a_finding_points_into_both_the_paste_and_its_repair():
    verdict = check("git reset --hard; ls \u2013la")
    [finding] = verdict.findings
    for _, effects in verdict.analysis.versions:
        assert sum(own is each for own in finding.effects for each in effects) == 1
    assert len(verdict.analysis.versions) == 2


def test_every_tag_is_on_some_rule():
    assert {tag for rule in RULES.values() for tag in rule.tags} == set(Tag)
