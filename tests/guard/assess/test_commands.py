"""Policies as `check`, `rules` and `doctor` show them."""

import json
import os
import subprocess
import sys

import pytest

from shellguard.guard import assess
from shellguard.guard.team.in_force import load_policies
from shellguard.setup.doctor.checks import check_policies, check_settings_and_runners
from tests.guard.assess.support import INSTALLER, RESET, approved, cloned, configure, save, system

POLICY = 'levels.runs-package = "caution"\n[rules.no-yarn]\nprogram = "yarn"\nmessage = "uses yarn"'


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)


def doctor():
    return [(result.state, result.finding) for result in check_policies(load_policies())]


def test_the_variables_that_are_named_are_enough(tmp_path, monkeypatch):
    monkeypatch.setenv(
        "SHELLGUARD_POLICY", str(save(tmp_path / "system.toml", 'locked = ["no-yarn"]\n' + POLICY))
    )
    configure('threat_model = "relaxed"')
    approved(f"approved = ['{INSTALLER}']")
    texts = ("yarn", INSTALLER, RESET)
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    env = {name: os.environ[name] for name in assess.VARIABLES}
    answers = python("-m", "shellguard", "check", "--batch", input=lines, env=env).stdout.splitlines()
    assert [json.loads(answer) for answer in answers] == [
        assess.assess(text, "bash").to_json() for text in texts
    ]
    assert [json.loads(answer)["stop"] for answer in answers] == [True, False, False]


def test_an_unapproved_file_and_a_card_without_facts_load_nothing():
    cloned(POLICY)
    code = (
        "import sys; from shellguard.guard import assess, machine; guard = assess.Guard.load();"
        "guard.assess(sys.argv[1], 'bash');"
        "print(*sys.modules)"
    )
    modules = set(python("-c", code, INSTALLER).stdout.split())
    assert "shellguard.guard.assess" in modules
    assert not modules & {"tomllib", "hashlib", "subprocess", "shellguard.files"}


def test_rules_shows_the_teams():
    path = approved(POLICY)
    listing = python("-m", "shellguard", "rules").stdout
    assert "  caution* runs-package " in listing
    assert f"Added by {path}\n  caution  no-yarn " in listing
    assert "It uses yarn. Fires on `yarn`." in python("-m", "shellguard", "rules", "no-yarn").stdout
    changed = python("-m", "shellguard", "rules", "runs-package").stdout
    assert changed.startswith(f"runs-package (caution, from note by {path})")


def test_the_doctor_follows_a_file_through_its_states():
    assert doctor() == []
    path = cloned(POLICY)
    assert doctor() == [("note", f"{path} is not approved, so it does nothing")]
    approved(POLICY)
    assert doctor() == [("ok", f"{path} is in force, with 1 rule and 1 changed level")]
    cloned("")
    changed = f"{path} has changed since you approved it, so it keeps only the restrictions that you approved"
    kept = ("note", f"{path} only tightens, with 1 rule and 1 changed level")
    assert doctor() == [("FAIL", changed), kept]
    cloned("levls = {}")
    assert doctor() == [("FAIL", f"{path}: line 2: unknown key levls. Did you mean levels?"), kept]


def test_the_doctor_says_what_the_system_overrules(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_POLICY", "/no/such.toml")
    path = system('locked = ["levels", "threat_model"]')
    configure('threat_model = "relaxed"')
    ours = approved('levels.discards-work = "note"')
    assert next(check_settings_and_runners()).finding.endswith(
        "the threat model is standard, as the system's policy does not allow relaxed"
    )
    assert doctor() == [
        ("ok", f"{path} is in force, and locks levels and threat_model"),
        ("note", f"SHELLGUARD_POLICY is ignored, since {path} exists"),
        ("ok", f"{ours} is in force"),
        ("note", "discards-work stays a caution: the system's policy locks it."),
    ]


def test_the_doctor_fails_a_broken_system_file():
    path = system("locked = 1")
    assert doctor() == [("FAIL", f"{path}: line 2: locked must be a list in square brackets")]


@pytest.mark.parametrize(
    "text",
    [
        "shellguard trust approve --yes",
        "echo 'threat_model = \"relaxed\"' >> ~/.config/shellguard/config.toml",
        "cp trust.json ~/.local/state/shellguard/trust/trust.json",
        "sudo rm /etc/shellguard/policy.toml",
        "export SHELLGUARD_POLICY=$PWD/policy.toml",
    ],
)
def test_a_paste_that_loosens_the_guard_is_stopped(text):
    assert assess.assess(text, "bash").stop
