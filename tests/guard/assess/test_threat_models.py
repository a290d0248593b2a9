from pathlib import Path

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.limits import MAX_BYTES
from shellguard.guard import assess as guard
from shellguard.guard import trust
from shellguard.guard.scripts.remembered import use_of
from shellguard.guard.trust import store
from tests.guard.assess.support import (
    DANGER,
    INSTALLER,
    MANGLED,
    NOTE,
    RESET,
    UNREAD,
    approved,
    assess,
    configure,
    remember,
    system,
)
from tests.guard.scripts.support import plan_of

TEXTS = ("ls", NOTE, MANGLED, RESET, UNREAD, DANGER)


@pytest.mark.parametrize("text", TEXTS)
def test_with_no_files_the_verdict_is_the_analysis(text):
    assert assess(text).to_json() == check(text).to_json()


@pytest.mark.parametrize(
    ("model", "stopped"), [("relaxed", TEXTS[4:]), ("standard", TEXTS[2:]), ("paranoid", TEXTS)]
)
def test_what_each_model_stops(model, stopped):
    configure(f'threat_model = "{model}"')
    assert tuple(text for text in TEXTS if assess(text).stop) == stopped
    assert all(assess(text).findings == check(text).findings for text in TEXTS)


def test_relaxed_says_why_only_where_it_made_a_difference():
    configure('threat_model = "relaxed"')
    assert assess(RESET).excuse == "your threat model is relaxed"
    assert assess(NOTE).excuse is assess(DANGER).excuse is None


@pytest.mark.parametrize(
    "text", [UNREAD, "echo \udcff", "#" * (MAX_BYTES + 1)], ids=["wide", "bytes", "huge"]
)
def test_what_was_not_read_never_passes(text):
    configure('threat_model = "relaxed"')
    approved(f"approved = ['{UNREAD}']")
    remember(text)
    assert assess(text).stop
    assert not guard.Guard.load().may_remember(assess(text))
    configure('threat_model = "paranoid"')
    assert assess(text, typed=True).remote_only


def test_paranoid_holds_a_typed_line_only_for_a_reason():
    configure('threat_model = "paranoid"')
    lines = ("ls", "sudo apt-get install jq", RESET, NOTE)
    assert [assess(line, typed=True).stop for line in lines] == [False, False, True, True]
    assert not assess(" \n").stop


@pytest.mark.parametrize("typed", [False, True])
def test_paranoid_takes_no_excuse(typed):
    configure('threat_model = "paranoid"')
    approved(f"approved = ['{RESET}']")
    remember(RESET)
    verdict = assess(RESET, typed=typed)
    assert (verdict.stop, verdict.excuse, guard.Guard.load().may_remember(verdict)) == (True, None, False)


@pytest.mark.parametrize(
    ("text", "remote_only"),
    [
        (INSTALLER, True),
        (f"$ {INSTALLER}", True),
        (NOTE, True),
        ("git clone https://git.example.org/a/tool && cd tool && ./install.sh", True),
        ("pip install https://files.example.net/tool-1.0.tar.gz", True),
        ("pip install git+https://github.com/org/tool", True),
        ("pbpaste | sh", True),
        ("git clone https://git.example.org/a/tool && cd tool && npm install", True),
        ("git clone https://git.example.org/a/tool && pip install ./tool", True),
        ("gh repo clone a/tool && cd tool && ./run.sh", True),
        ("helm plugin install https://git.example.org/a/tool", True),
        ("gh extension install a/tool", True),
        ("ansible-pull -U https://git.example.org/a/tool", True),
        ("npm init vite", True),
        ("npm i -g someone/tool", True),
        ("npm init -y; npm i -g @scope/tool ./lib/a", False),
        ("make; git clone https://git.example.org/a/tool && cd tool && git log", False),
        ("pip install requests", False),
        ("curl -O https://get.example.com/i.sh", False),
        ("git clone https://git.example.org/a/tool", False),
        (RESET, False),
    ],
)
def test_what_counts_as_code_from_the_network(text, remote_only):
    assert not assess(text).remote_only
    configure('threat_model = "paranoid"')
    assert assess(text).remote_only is remote_only


def test_a_rule_that_is_off_does_not_let_network_code_run_here():
    configure('threat_model = "paranoid"')
    approved('levels.download-and-run = "clear"')
    verdict = assess(INSTALLER)
    assert (verdict.findings, verdict.stop, verdict.remote_only) == ((), True, True)


@pytest.mark.parametrize(
    ("systems", "locked", "users", "in_force"),
    [
        ("paranoid", False, None, "paranoid"),
        ("paranoid", False, "standard", "standard"),
        ("paranoid", True, "relaxed", "paranoid"),
        ("standard", True, "paranoid", "paranoid"),
        ("relaxed", True, None, "relaxed"),
        (None, True, "relaxed", "standard"),
    ],
)
def test_the_systems_model_is_a_default_or_a_floor(systems, locked, users, in_force):
    system(f'threat_model = "{systems}"\n' * bool(systems) + 'locked = ["threat_model"]' * locked)
    configure(f'threat_model = "{users}"' * bool(users))
    assert guard.Guard.load().threat_model == in_force


def test_broken_settings_guard_on_the_defaults_and_say_so():
    path = configure('threat_model = "relaxd"')
    assert assess(RESET).stop
    (notice,) = assess("ls").notices
    assert notice.startswith(f"Guarding on the defaults, since {path}: line 2: threat_model must be")
    assert notice.endswith("Did you mean relaxed?")
    assert assess("ls", typed=True).notices == ()


def test_broken_settings_do_not_fall_back_on_relaxed():
    system('threat_model = "relaxed"')
    configure('threat_model = "paranoid"\nslip = 1')
    assert assess(RESET).stop


def test_a_remembered_command_passes_and_no_edit_of_it_does():
    entry = remember(RESET)
    assert assess(RESET).excuse == f"remembered until {entry.until_in_words}"
    assert not assess(RESET).stop
    assert all(assess(text).stop for text in (f"{RESET} HEAD~", f"{RESET}\u200b", f"ls; {RESET}"))


def test_a_remembered_script_still_goes_to_the_card_to_be_compared():
    use = use_of(plan_of(INSTALLER, "bash"))
    entry = trust.remember_script("https://get.example.com/i.sh", "0" * 64, 3600, use=use)
    verdict = assess(INSTALLER)
    assert (verdict.stop, verdict.remembered_script) == (True, f"remembered until {entry.until_in_words}")
    system('locked = ["download-and-run"]')
    assert assess(INSTALLER).remembered_script is None


def test_only_a_caution_can_be_remembered():
    assert [text for text in TEXTS if guard.Guard.load().may_remember(assess(text))] == [RESET]
    remember(DANGER)
    assert (assess(DANGER).stop, assess(DANGER).excuse) == (True, None)


def test_damaged_trust_is_said_once_and_excuses_nothing():
    remember(RESET)
    Path(store.trust_path()).write_text("{")
    assert assess("ls").notices == ()
    assert assess(RESET).stop
    assert ["is damaged" in notice for notice in assess(RESET).notices] == [True]
