"""A run is held to the same team policy as the text."""

import pytest

from shellguard.analysis.verdict import Level
from tests.box.reports.events import Run


@pytest.fixture
def policy(tmp_path, monkeypatch):
    path = tmp_path / "policy.toml"
    monkeypatch.setenv("SHELLGUARD_POLICY", str(path))
    return lambda text: path.write_text(f"version = 1\n{text}")


def levels(run):
    return {finding.rule: finding.level for finding in run.report.findings}


@pytest.mark.parametrize(("name", "level"), [("danger", Level.DANGER), ("note", Level.NOTE), ("clear", None)])
def test_a_level_applies_to_what_was_observed_and_to_the_text(policy, name, level):
    policy(f'[levels]\ndiscards-work = "{name}"')
    assert levels(Run().ran("git reset --hard")).get("discards-work") == level
    assert levels(Run("git reset --hard")).get("discards-work") == (level if name == "danger" else None)


def test_a_teams_rule_sees_a_program_that_the_text_does_not_name(policy):
    policy('[rules.by-hand]\nprogram = "helm"\narguments = ["upgrade"]\nmessage = "deploys by hand"')
    assert "by-hand" in levels(Run().ran("helm upgrade shop ./chart"))
    assert "by-hand" not in levels(Run().ran("helm list"))
