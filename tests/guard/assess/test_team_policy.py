"""Which files are in force, and what they can and cannot do."""

import os
from pathlib import Path

import pytest

from shellguard import locations
from shellguard.analysis.analyser import check
from shellguard.analysis.verdict import Level
from shellguard.files import SettingsError
from shellguard.guard import assess as guard
from shellguard.guard.team.in_force import load_policies
from shellguard.guard.team.summary import review
from tests.guard.assess.support import (
    DANGER,
    INSTALLER,
    NOTE,
    RESET,
    approved,
    assess,
    cloned,
    configure,
    found,
    remember,
    save,
    system,
)

STRICTER = 'levels.runs-package = "caution"'
LAXER = 'levels.download-and-run = "note"'


@pytest.mark.parametrize("level", ["note", "caution", "danger"])
@pytest.mark.parametrize("install", [system, approved])
def test_a_changed_level_names_its_policy(install, level):
    path = install(f'link = "https://wiki.example.com"\nlevels.discards-work = "{level}"')
    (finding,) = assess(RESET).findings
    source = (None, None) if level == "caution" else (str(path), "https://wiki.example.com")
    assert (str(finding.level), finding.policy, finding.link) == (level, *source)
    assert assess(RESET).stop is (level != "note")


def test_a_rule_can_be_turned_off_and_the_others_stay():
    approved('levels.discards-work = "clear"')
    assert found(f"{RESET}; {INSTALLER}") == [("download-and-run", "caution")]


def test_a_definition_that_runs_nothing_is_not_raised():
    approved('levels.discards-work = "danger"')
    assert found(f"alias undo='{RESET}'") == [("discards-work", "note")]


def test_levels_can_be_applied_twice():
    approved(f"{STRICTER}\n{LAXER}")
    once = load_policies().relevel(check(f"{INSTALLER}; {NOTE}").findings)
    assert [(each.rule, each.level) for each in once] == [
        ("runs-package", Level.CAUTION),
        ("download-and-run", Level.NOTE),
    ]
    assert load_policies().relevel(once) == once


def test_an_unapproved_file_does_nothing_and_does_not_nag():
    path = cloned(f"{STRICTER}\n{LAXER}")
    assert assess("ls").notices == ()
    for text in (NOTE, INSTALLER):
        notice = f"A team policy waits for `shellguard trust approve`: {path}"
        assert assess(text).to_json() == check(text)._replace(notices=(notice,)).to_json()


def test_any_change_takes_it_out_of_force_and_is_said():
    path = approved(LAXER)
    assert not assess(INSTALLER).stop
    path.write_text(path.read_text() + "\n")
    assert assess(INSTALLER).stop
    assert "has changed" in assess("ls").notices[0]


def test_an_approval_does_not_go_with_a_copy_or_a_link(folder, monkeypatch):
    original = approved(LAXER)
    cloned(LAXER, "../copy")
    (folder.parent / "link").mkdir()
    (folder.parent / "link/.shellguard.toml").symlink_to(original)
    for name in ("copy", "link"):
        monkeypatch.chdir(folder.parent / name)
        assert assess(INSTALLER).stop


def test_the_nearest_approved_file_counts_and_a_clone_inside_hides_none(folder, monkeypatch):
    approved(STRICTER)
    inner = cloned(LAXER, "vendor/tool")
    monkeypatch.chdir(inner.parent)
    assert (assess(NOTE).stop, assess(INSTALLER).stop) == (True, True)
    approved(LAXER)
    assert (assess(NOTE).stop, assess(INSTALLER).stop) == (False, False)
    monkeypatch.chdir(folder.parent)
    assert assess(NOTE).to_json() == check(NOTE).to_json()


ODD_FILES = {
    "FIFO": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "loop": lambda path: path.symlink_to(path),
    "folder": Path.mkdir,
    "huge": lambda path: (path.touch(), os.truncate(path, 1 << 32)),
    "deep": lambda path: path.write_text("a = " + "[" * 100_000),
}


@pytest.mark.parametrize("was_approved", [False, True])
@pytest.mark.parametrize("make", ODD_FILES.values(), ids=ODD_FILES)
def test_an_odd_file_costs_nothing_but_a_notice(make, was_approved):
    path = (approved if was_approved else cloned)(LAXER)
    path.unlink()
    make(path)
    verdict = assess(INSTALLER)
    assert verdict.stop
    assert [str(path) in notice for notice in verdict.notices] == [True]


def test_a_folder_that_is_gone(folder):
    system(STRICTER)
    folder.rmdir()
    assert assess(NOTE).stop


def test_an_approved_command_passes_with_its_findings():
    path = approved(f"approved = ['{INSTALLER}']")
    assert assess(INSTALLER).to_json() == check(INSTALLER)._replace(excuse=f"approved by {path}").to_json()


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        (f"  {INSTALLER} \n", True),
        (f"{RESET}\n\n{INSTALLER}\n", True),
        ("cd db\ndropdb shop", True),
        (f"cd db\ndropdb shop\n{RESET}", True),
        ("dropdb shop", False),
        (f"{RESET}; {INSTALLER}", False),
        (f"cd ..\n{RESET}", False),
        (f"{RESET}\ncd db", False),
        (f"sudo \\\n{RESET}", False),
        (f"{RESET} HEAD~9", False),
        (f"{RESET}\u200b", False),
        (f"\ufeff{RESET}", False),
        (f"{RESET}\r\n", False),
        (f"{RESET}\u00a0", False),
        (RESET.replace(" ", "  "), False),
        (INSTALLER.replace("i.sh", "I.sh"), False),
        (RESET + "\n" * 30 + INSTALLER, False),
    ],
)
def test_approval_is_to_the_letter(text, passes):
    approved(f"approved = ['{INSTALLER}', '{RESET}', '''\ncd db\ndropdb shop\n''']")
    assert assess(text).stop is not passes


@pytest.mark.parametrize("install", [system, approved])
def test_danger_cannot_be_approved(install):
    install(f"approved = ['{DANGER}']")
    assert (assess(DANGER).stop, assess(DANGER).excuse) == (True, None)


def test_only_the_system_can_lower_a_danger():
    approved('levels.hidden-execution = "note"\nlevels.discards-work = "note"')
    assert found(DANGER) == [("hidden-execution", "danger")]
    system('levels.hidden-execution = "caution"\nlevels.discards-work = "danger"')
    assert (found(DANGER), found(RESET)) == ([("hidden-execution", "note")], [("discards-work", "danger")])


ROUTES = {
    "level": lambda: approved(LAXER),
    "off": lambda: approved('levels.download-and-run = "clear"'),
    "approved": lambda: approved(f"approved = ['{INSTALLER}']"),
    "remembered": lambda: remember(INSTALLER),
    "relaxed": lambda: configure('threat_model = "relaxed"'),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("lock", "closes"),
    [
        ("download-and-run", ROUTES),
        ("levels", ROUTES),
        ("approved", ["approved"]),
        ("remember", ["remembered"]),
        ("threat_model", ["relaxed", "level", "off"]),
        ("discards-work", []),
    ],
)
def test_what_each_lock_closes(lock, closes, route):
    system(f'locked = ["{lock}"]')
    ROUTES[route]()
    assert assess(INSTALLER).stop is (route in closes)
    assert guard.Guard.load().may_remember(check(INSTALLER)) is ("remembered" not in closes)


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_slip_in_the_systems_file_undoes_no_lock(route):
    path = system('locked = ["download-and-run"]\nrunnr = ""')
    route()
    assert assess(INSTALLER).stop
    assert assess("ls").notices == (
        f"Guarding on the defaults, since {path}: line 3: unknown key runnr. Did you mean runner?",
    )


def test_what_is_locked_can_be_tightened_and_approved_by_the_system():
    system(f"locked = ['levels', 'approved']\napproved = ['{INSTALLER}']")
    approved(STRICTER)
    assert (assess(NOTE).stop, assess(INSTALLER).stop) == (True, False)


def test_a_rule_of_the_same_id_does_not_replace_the_systems():
    rule = '[rules.no-telnet]\nprogram = "telnet"\nmessage = "uses telnet"\n'
    system(f'locked = ["levels"]\n{rule}')
    approved(f'approved = ["telnet lab"]\n{rule}level = "note"')
    assert found("telnet lab") == [("no-telnet", "caution"), ("no-telnet", "note")]
    assert assess("telnet lab").stop


def test_the_variable_stands_in_only_for_a_file_that_is_not_there(tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_POLICY", str(save(tmp_path / "other.toml", LAXER)))
    assert not assess(INSTALLER).stop
    path = system("")
    assert assess(INSTALLER).stop
    path.unlink()
    path.symlink_to("gone.toml")
    assert assess(INSTALLER).stop


@pytest.mark.parametrize(("value", "cause"), [("other.toml", "absolute"), ("/no/such.toml", "cannot read")])
def test_a_bad_variable_is_said(value, cause, monkeypatch):
    save("other.toml", LAXER)
    monkeypatch.setenv(locations.POLICY_VARIABLE, value)
    assert assess(INSTALLER).stop
    assert cause in assess("ls").notices[0]


def test_documents_are_judged_by_policy_alone(folder):
    configure('threat_model = "relaxed"')
    remember(RESET)
    path = cloned(f"approved = ['{INSTALLER}']")

    def stops(*arguments):
        return [
            guard.Guard.for_documents(*arguments).assess(text, "bash").stop for text in (RESET, INSTALLER)
        ]

    assert stops(folder) == [True, True]
    assert stops(folder, path) == [True, False]
    system('locked = ["approved"]')
    assert stops(folder, path) == [True, True]
    with pytest.raises(SettingsError, match="line 2"):
        stops(folder, cloned("aproved = []"))


def test_a_locked_relaxed_model_leaves_levels_to_the_repository():
    system('threat_model = "relaxed"\nlocked = ["threat_model"]')
    approved(LAXER)
    assert found(INSTALLER) == [("download-and-run", "note")]


def test_approving_says_which_policy_it_would_take_the_place_of():
    outer = approved(STRICTER)
    assert review(outer).loosens == ()
    (sentence,) = review(cloned("", "vendor/tool")).loosens
    assert sentence.startswith(f"Takes the place of {outer} here")
