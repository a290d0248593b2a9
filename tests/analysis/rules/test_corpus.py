import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.verdict import Level
from tests.support.analysis import CORPUS, corpus

CASES = [*corpus("verdicts"), *corpus("reports"), *corpus("spellings")]
CASES += [
    case for name in ("risky", "routine") for case in corpus(name, CORPUS.parents[1] / "benchmarks/cases")
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case["text"][:70]))
def test_a_labelled_paste_gets_its_level(case):
    verdict = check(case["text"], case.get("shell", "bash"))
    assert {
        "quiet": not verdict.stop,
        "repair": verdict.repaired is not None,
        "review": verdict.level >= Level.CAUTION,
        "danger": verdict.level is Level.DANGER,
    }[case["expect"]], verdict
    assert "not-fully-read" not in [finding.rule for finding in verdict.findings]
    for finding in verdict.findings:
        assert all(0 <= start < end <= len(case["text"]) for start, end in finding.marks)
        assert not set(finding.message + finding.consequence) & set("\ufdd0\ufdd1\ufdd2")
