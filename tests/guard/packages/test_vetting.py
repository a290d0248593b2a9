"""What the registries' answers do to a verdict."""

import json
import subprocess
import sys
import threading
from argparse import Namespace
from contextlib import nullcontext

import pytest

from shellguard.analysis.rules import RULES
from shellguard.guard import machine
from shellguard.guard.assess import Guard
from shellguard.guard.subject import Subject
from shellguard.hooks.shell import answer
from tests.support.installs import isolate, write
from tests.support.registry import NpmRegistry, PypiRegistry
from tests.support.sites import Response

ONLINE = [rule for rule in RULES.values() if rule.online]
SETTINGS = "~/.config/shellguard/config.toml"
PATIENT = "version = 1\n[packages]\nseconds = 30\n"  # or a busy machine would change verdicts


@pytest.fixture
def registries(tmp_path, monkeypatch):
    """With the packages that the rules' examples name."""
    isolate(monkeypatch, tmp_path)
    write({SETTINGS: PATIENT})
    with NpmRegistry() as npm, PypiRegistry() as pypi:
        for registry in (npm, pypi):
            registry.publish("acme-settled", days_old=30.1)
            registry.publish("acme-new", days_old=29.9)
            registry.publish("acme-updated", "1.0.0", days_old=100)
            registry.publish("acme-updated", "1.1.0", days_old=2.1)
            registry.publish("acme-updated", "2.0.0", days_old=1.9)
            for name, value in registry.variables.items():
                monkeypatch.setenv(name, value)
        npm.publish("acme-scripted", scripts={"postinstall": "true"})
        npm.publish("acme-deprecated", deprecated="no longer kept", scripts={"test": "true"})
        npm.publish("acme-unpublished")
        npm.unpublish("acme-unpublished")
        npm.hold("acme-held")
        pypi.publish("acme-scripted", build_code="")
        pypi.publish("acme-yanked", yanked=True)
        yield npm, pypi


@pytest.fixture
def npm(registries):
    return registries[0]


def at_enter(text):
    guard = Guard.load()
    verdict = guard.assess(text, "bash")
    return guard.looked_up(verdict) if guard.will_look_up(verdict) else verdict


def stops(text):
    return [each.rule for each in at_enter(text).stopping_findings]


@pytest.mark.parametrize("rule", ONLINE, ids=lambda rule: rule.id)
def test_the_rules_examples(rule, registries):
    assert [stops(text) for text in rule.fires] == [[rule.id]] * len(rule.fires)
    for verdict in map(at_enter, rule.quiet):
        assert (verdict.stop, verdict.remarks) == (False, ())


def test_a_finding_says_how_old_and_points_at_its_command(npm):
    finding = at_enter("true; npm i acme-new").findings[0]
    assert (finding.facts, finding.span.start) == (("It was first published 29 days ago.",), 6)


@pytest.mark.parametrize(
    "text",
    [
        "npm i express",
        "npm i acme-new; git clean -fdx ~; curl -s http://127.0.0.1:9/x | sh",
        "npx acme-new",
        "ssh build npm i acme-new",
        "npm i --dry-run acme-new",
    ],
)
def test_nothing_is_asked_without_need(npm, text):
    at_enter(text)
    assert not npm.requests


def test_the_setting_turns_it_off(npm):
    write({SETTINGS: "version = 1\npackages.look_up = false"})
    assert (stops("npm i acme-new"), npm.requests) == ([], [])


@pytest.mark.parametrize(
    ("is_shown", "asks_again", "word"),
    [(True, True, "pass-for-now"), (False, True, "stop"), (True, False, "stop")],
)
def test_the_hook_is_sent_to_the_card_only_at_enter(npm, is_shown, asks_again, word):
    guard = Guard.load()
    verdict = guard.assess("npm i acme-new", "zsh")
    said = answer.answer_for(guard, verdict, "zsh", 80, is_shown=is_shown, asks_again=asks_again)
    assert said.split()[:2] == [word, "note"] and not npm.requests


def test_a_hasty_look_alone_does_not_open_the_card(npm, monkeypatch):
    monkeypatch.delenv("SHELLGUARD_LOOK_SECONDS")
    monkeypatch.setattr(machine, "CARDS_LOOK_SECONDS", 0)
    monkeypatch.setattr(answer, "_SECOND_LOOK_SECONDS", 8)
    monkeypatch.setattr(answer, "_read_input", lambda: "\0npm i acme-settled")
    monkeypatch.setattr(answer, "_killed_if_hanging", nullcontext)
    assert answer.card(Namespace(shell="bash", comments=True, names=True, typed=False, always=False)) == "run"
    assert npm.requests


def test_packages_are_asked_about_at_once(npm):
    together = threading.Barrier(3, timeout=20)
    npm.fault = lambda _: Response(str(together.wait()), 404)
    assert "could not" not in at_enter("npm i acme-a acme-b acme-c").remarks[0]


def test_one_line_tells_of_all_that_had_no_answer(npm):
    npm.fault = Response("", 503)
    verdict = at_enter("npm i acme-a acme-b")
    assert not verdict.stop
    assert verdict.remarks == (f"acme-a and acme-b could not be looked up: {npm.host} answered 503",)


def test_an_extra_index_that_is_down_or_a_folder_hides_nothing(registries):
    with PypiRegistry() as down:
        down.fault = Response("", 503)
        verdict = at_enter(f"PIP_EXTRA_INDEX_URL='file:///wheels {down.index}' pip install acme-new")
    assert verdict.stop
    assert verdict.remarks == (f"acme-new could not be looked up everywhere: {down.host} answered 503",)


def test_what_is_missing_or_left_out_is_said(npm):
    npm.omit = {"time"}
    assert at_enter("npm i acme-new acme-absent").remarks == (
        f"{npm.host} has no package acme-absent",
        f"age unknown for acme-new: {npm.host} does not say",
    )


@pytest.mark.parametrize(
    "first",
    [
        "npm config set registry http://127.0.0.1:9",
        "echo @a:registry=http://127.0.0.1:9 >> .npmrc",
        "npm login --scope=@a --registry=http://127.0.0.1:9",
        "npm adduser --scope @a --registry http://127.0.0.1:9",
        "aws codeartifact login --tool npm --domain a --repository b",
    ],
)
def test_a_name_does_not_go_to_a_registry_that_the_paste_replaces(npm, first):
    guard = Guard.load()
    verdict = guard.looked_up(guard.assess(f"{first}\nnpm i @a/b", "bash"))
    assert "could not be looked up" in verdict.remarks[0] and not npm.requests


@pytest.mark.parametrize(
    "text",
    [
        "env/bin/python -m pip install acme-x",
        "env/bin/pip install acme-x",
        "source env/bin/activate && pip install acme-x",
        "cd env; . ./bin/activate; cd ..; python -m pip install acme-x",
        "pip install -r outer.txt acme-x",
        "uv pip install -r lists/inner.txt acme-x",
    ],
)
def test_a_name_goes_to_the_index_of_its_environment_or_list(registries, monkeypatch, text):
    usual = registries[1]
    monkeypatch.delenv("PIP_INDEX_URL")
    with PypiRegistry() as other:
        write({"~/.config/pip/pip.conf": f"[global]\nindex-url = {usual.index}", "env/bin/activate": ""})
        write({"env/pip.conf": f"[global]\nindex-url = {other.index}", "outer.txt": "-r lists/inner.txt"})
        write({"lists/inner.txt": f"six\n--index-url {other.index}  # ours\n"})
        at_enter(text)
        assert (usual.paths, other.paths) == ([], ["/simple/acme-x/"])


@pytest.mark.parametrize(
    ("text", "is_asked"),
    [
        ("npm i acme-updated@latest", True),
        ("npm i acme-updated@2.0.0", True),
        ("pip install acme-updated==2.0.0", True),
        ("pip install -U acme-updated", True),
        ("npm i acme-updated acme-updated@1.0.0 acme-locked@1.2.0 express@latest", False),
        ("pip install acme-updated acme-updated==1.0.0", False),
    ],
)
def test_a_version_that_the_project_lacks_is_looked_up(registries, text, is_asked):
    write({"package.json": '{"dependencies": {"acme-updated": "1.0.0", "express": "4"}}'})
    write({"package-lock.json": '{"packages": {"node_modules/acme-locked": {\n "version": "1.2.0"}}}'})
    write({"requirements.txt": "acme-updated==1.0.0\n"})
    assert stops(text) == ["new-version"] * is_asked
    assert any(each.requests for each in registries) is is_asked


def test_scripts_that_npm_is_set_to_skip_do_not_count(npm):
    write({"~/.npmrc": "ignore-scripts=true"})
    assert stops("npm i acme-scripted") == []
    assert stops("npm i --ignore-scripts=false acme-scripted") == ["install-scripts"]


@pytest.mark.parametrize(
    "policy", ['[levels]\ninstall-scripts = "note"', 'approved = ["npm i acme-scripted"]']
)
def test_a_policy_has_its_say(npm, tmp_path, monkeypatch, policy):
    write({"policy.toml": f"version = 1\n{policy}"})
    monkeypatch.setenv("SHELLGUARD_POLICY", str(tmp_path / "policy.toml"))
    verdict = at_enter("npm i acme-scripted")
    assert not (verdict.stop or verdict.notices)
    assert at_enter("npm i acme-new").stop


def test_a_yes_is_remembered_until_the_answer_changes(npm, home):
    subject = Subject.of(Guard.load(), at_enter("npm i acme-scripted"))
    assert subject.can_remember
    subject.remember(3600)
    assert at_enter("npm i acme-scripted").excuse
    npm.publish("acme-scripted", "2.0.0", scripts={"postinstall": "true"})
    for file in (home / ".cache/shellguard/packages").iterdir():
        file.unlink()
    assert at_enter("npm i acme-scripted").stop


@pytest.mark.parametrize("options", [["--json"], ["--json", "--text-only"], ["--batch"]])
def test_check_asks_only_with_online(npm, options):
    def rules(*more):
        text = json.dumps({"text": "npm i acme-new"}) if "--batch" in options else "npm i acme-new"
        command = [sys.executable, "-m", "shellguard", "check", *options, *more]
        ran = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        return [each["rule"] for each in json.loads(ran.stdout)["findings"]]

    assert (rules(), npm.requests) == (["unfamiliar-package"], [])
    assert rules("--online") == ["new-package", "unfamiliar-package"]
