"""Every scenario of `python -m benchmarks.places`. The pastes are judged, and never run."""

import pytest

from benchmarks.places import scenarios
from benchmarks.places.lab import Lab, git, judge

SCENARIOS = scenarios.load()
STATUS_CODES = {"changed": {" M"}, "staged": {"A ", "M "}, "untracked": {"??"}, "ignored": {"!!"}}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("places"))


def files_not_as_described(setting):
    entries = git("status --porcelain -z --ignored --untracked-files=all").split("\0")
    status = {entry[3:]: entry[:2] for entry in entries}
    return [
        name
        for state, codes in STATUS_CODES.items()
        for name in getattr(setting, state)
        if status.get(name) not in codes
    ]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_verdict_fits_the_place(lab, scenario):
    with lab.project(scenario.setting):
        assert files_not_as_described(scenario.setting) == []
        result = judge(scenario)
    assert not result.fault, result.report()


def test_the_two_places_of_each_pair_differ():
    pairs = zip(SCENARIOS[::2], SCENARIOS[1::2], strict=True)
    assert [a.name for a, b in pairs if a.setting == b.setting] == []
