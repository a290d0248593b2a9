"""What a policy tightens outlasts any change to its file. What it loosens does not."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.guard import trust
from shellguard.guard.team.in_force import load_policies
from shellguard.guard.team.summary import review
from shellguard.guard.trust import store
from shellguard.setup.doctor.checks import check_policies
from tests.guard.assess.support import (
    DELETE,
    INSTALLER,
    NOTE,
    RESET,
    approve,
    approved,
    assess,
    cloned,
    configure,
    found,
    switch_context,
    system,
)

RUNNER = "https://127.0.0.1:1"
DEPLOY = "helm upgrade shop ./chart"
POLICY = f"""
production = ["shop-live"]
runner = "{RUNNER}"
approved = ['{RESET}']
[levels]
runs-package = "caution"
download-and-run = "note"
[rules.deploy-by-hand]
program = "helm"
arguments = ["upgrade"]
level = "danger"
message = "deploys by hand"
"""
CHANGES = {
    "edited": lambda path: path.write_text(path.read_text() + "# pulled\n"),
    "emptied": lambda path: path.write_text(""),
    "broken": lambda path: path.write_text("<<<<<<< HEAD\n"),
    "deleted": Path.unlink,
    "link": lambda path: (path.rename(path.with_name("other")), path.symlink_to("other")),
    "folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.fixture(params=CHANGES)
def lapsed(request):
    path = approved(POLICY)
    CHANGES[request.param](path)
    return path


def shellguard(*arguments, text=""):
    argv = [sys.executable, "-m", "shellguard", *arguments]
    return subprocess.run(
        argv, input=text, capture_output=True, text=True, start_new_session=True, check=False
    )


def as_the_first_release_stored_it():
    shutil.rmtree(Path(store.trust_path()).with_name("settings"), ignore_errors=True)


def test_rules_and_raised_levels_stay_and_the_rest_lapses(lapsed, monkeypatch):
    Path("src").mkdir()
    monkeypatch.chdir("src")
    assert found(DEPLOY) == [("deploy-by-hand", "danger")]
    assert found(NOTE) == [("runs-package", "caution")]
    assert (assess(INSTALLER).stop, assess(RESET).stop) == (True, True)
    (notice,) = assess("ls").notices
    assert "restrictions apply" in notice
    assert str(lapsed) in notice


def test_production_names_stay(lapsed):
    configure('threat_model = "relaxed"')
    switch_context("shop-live")
    assert found(DELETE) == [("destroys-infrastructure", "danger")]


def test_the_runner_stays_if_the_user_added_it_and_local_never_stands_in(lapsed):
    with pytest.raises(RunnerError, match="your team's runner is not known"):
        choose_runner()
    configure(f'[runners.work]\nurl = "{RUNNER}"\ntoken_file = "work.token"')
    assert choose_runner().name == "work"


def test_revoking_ends_it_and_leaves_no_copy(lapsed):
    store.revoke(store.load())
    assert (found(DEPLOY), assess("ls").notices, choose_runner().name) == ([], (), "local")
    kept = Path(store.trust_path()).parent.rglob("*")
    assert {path.name for path in kept if path.is_file()} == {"trust.json", "lock"}


def test_scan_trust_and_doctor_say_what_still_holds(lapsed):
    Path("README.md").write_text(f"```sh\n{DEPLOY}\n```\n")
    scanned = shellguard("scan", "README.md")
    assert (scanned.returncode, "[deploy-by-hand]" in scanned.stdout) == (1, True)
    assert "only the last approved restrictions" in scanned.stderr
    assert "Its restrictions still apply." in " ".join(shellguard("trust").stdout.split())
    (entry,) = json.loads(shellguard("trust", "--json").stdout)
    assert (entry["in_force"], entry["restrictions_kept"]) == (False, True)
    assert "only tightens, with 1 rule, 1 changed level" in str(list(check_policies(load_policies())))


def test_the_new_version_adds_nothing_and_says_what_it_drops_before_it_is_approved():
    approved(POLICY)
    path = cloned('[rules.no-ls]\nprogram = "ls"\nmessage = "is a stranger\'s rule"')
    assert found("ls") == []
    assert review(path).loosens == (
        "Drops deploy-by-hand, a danger on `helm upgrade`.",
        "No longer raises runs-package to caution.",
        "No longer marks as production: shop-live",
    )
    approve(path)
    assert (found(DEPLOY), found("ls")) == ([], [("no-ls", "caution")])


def test_coming_back_to_the_approved_branch_restores_all_of_it():
    path = approved(POLICY)
    content = path.read_bytes()
    path.unlink()
    assert (assess(DEPLOY).stop, assess(RESET).stop) == (True, True)
    path.write_bytes(content)
    assert (assess(DEPLOY).stop, assess(RESET).stop, assess("ls").notices) == (True, False, ())


def test_the_policy_above_tightens_and_does_not_loosen_in_its_place(monkeypatch):
    approved(POLICY)
    inner = approved('levels.discards-work = "danger"', "tool")
    inner.unlink()
    monkeypatch.chdir(inner.parent)
    assert [str(assess(text).level) for text in (RESET, DEPLOY, INSTALLER)] == ["danger", "danger", "caution"]


def test_a_level_that_was_raised_lowers_none_of_the_systems():
    approved(POLICY).unlink()
    system('levels.runs-package = "danger"')
    assert found(NOTE) == [("runs-package", "danger")]


# The copy that is kept for a diff takes the level and the pattern for secrets.
REDACTABLE = """
levels.shares-credential = "danger"
[rules.no-password]
program = "deploy"
arguments = ["--password=hunter*"]
level = "danger"
message = "puts a password on the command line"
"""


@pytest.mark.parametrize("used_since_the_upgrade", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_approval_of_the_first_release_is_kept(encoding, used_since_the_upgrade):
    path = cloned(REDACTABLE)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    approve(path)
    as_the_first_release_stored_it()
    copy = Path(store.copy_path(trust.approved_policy(path)))
    copy.write_text(f"version = 1{REDACTABLE}".replace("danger", "REDACTED").replace("hunter*", "REDACTED"))
    if used_since_the_upgrade:
        assess("ls")
    path.unlink()
    assert ("no-password", "danger") in found("deploy --password=hunter2")
    assert assess("deploy --password=other").stop is not used_since_the_upgrade


def test_a_lost_copy_is_said_and_gives_no_local_runner():
    path = approved(POLICY)
    as_the_first_release_stored_it()
    Path(store.copy_path(trust.approved_policy(path))).unlink()
    CHANGES["edited"](path)
    assert "it is off" in assess("ls").notices[0]
    with pytest.raises(RunnerError, match="is lost"):
        choose_runner()


def test_a_policy_that_was_never_approved_is_mentioned_once_where_it_is_seen(monkeypatch):
    def is_mentioned(text, *flags):
        return "A team policy waits" in shellguard("hook", "check", "bash", *flags, text=text).stdout

    cloned(POLICY)
    shellguard("check", "--batch", text='{"text": "ls"}\n')
    shellguard("check", "ls")
    assert not is_mentioned("ls", "--typed")
    assert [is_mentioned(text) for text in ("ls", "ls", NOTE)] == [True, False, False]
    monkeypatch.chdir(cloned(POLICY, "../other").parent)
    assert [is_mentioned(text) for text in (NOTE, "ls")] == [True, False]
