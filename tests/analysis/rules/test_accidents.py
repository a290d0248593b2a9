"""Commands that do something else than was meant, and their near misses. Nothing is run."""

import pytest

from shellguard.analysis.analyser import check
from tests.support.analysis import corpus


@pytest.mark.parametrize("case", corpus("mistakes"), ids=lambda case: ascii(case["text"]))
def test_it_is_stopped_by_its_own_rule_alone_or_not_at_all(case):
    verdict = check(case["text"])
    if case["expect"] in ("stop", "quiet"):
        assert verdict.stop == (case["expect"] == "stop")
    else:
        assert {each.rule for each in verdict.stopping_findings} == {case["expect"]}


@pytest.mark.parametrize(
    ("text", "message", "advice"),
    [
        ("cd conf && sort a.txt > ./a.txt", "empties conf/a.txt before it is read", "sponge"),
        ("sed -ni s/a/b/ notes.md", "with -n, sed keeps only what `p` prints", "Leave out `-n`"),
        ("tar czf a.csv b.csv", "takes a.csv for the archive", "tar czf all.tgz"),
        ("mv a/*.png a/keep && rm -r a", "deletes a/keep, where it has just moved a/*.png", "outside a"),
        ("find . -delete -name x", "-name, which comes after -delete", "Put `-delete` after the tests"),
        ("sudo usermod -G lp ada", "takes ada out of every group but lp", "usermod -aG"),
    ],
)
def test_it_names_the_accident_and_the_right_spelling(text, message, advice):
    [finding] = check(text).findings
    assert message in finding.message
    assert advice in finding.advice


@pytest.mark.parametrize("step", ["rm -rf /srv/$PASSWORD", "sort $PASSWORD.txt > $PASSWORD.txt"])
def test_a_secret_that_a_variable_puts_into_a_path_is_redacted(step):
    finding = check(f"PASSWORD=Tr0ub4dor3x; {step}").findings[0]
    assert "REDACTED" in finding.message
    assert "Tr0ub4dor3x" not in str(finding.to_json())
