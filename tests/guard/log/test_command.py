import json
import os
import re

import pytest

from shellguard.guard.log import store
from shellguard.supervisor.protocol import Output
from tests.box.reports.events import INSTALL, Run
from tests.support.state import RISKY, card, stored

HOSTILE = "\x1b]0;title\x07\x1b[2J\r\u202e\udcff"


def test_the_list_has_the_newest_last(shellguard, first_release):
    assert shellguard("log").stdout == (
        f"5e1f0a27  2026-01-02 03:04  caution  rejected   {RISKY}\n"
        f"5c93d4b8  2026-01-02 03:06  caution  ran*       {INSTALL}\n"
    )


def test_one_entry_in_full_has_its_findings_and_report(shellguard, first_release):
    shown = shellguard("log", "5c").stdout
    assert shown == shellguard("log", "last").stdout
    for part in (
        "Decision  ran here, and was remembered",
        f"│ {INSTALL}",
        "caution   downloads code from get.example.com and runs it [download-and-run]",
        "in a box: It changed ~/.bashrc",
        "Files     │ modified ~/.bashrc\n          │ +export PATH=~/.tool/bin:$PATH",
        "Hosts     │ get.example.com:443",
        "Decoys    none",
        "Output    │ installed",
        "shares your kernel",
    ):
        assert part in shown


@pytest.mark.parametrize("manner", [[], ["--json"]])
def test_a_run_in_a_real_box_is_in_it(shellguard, state, manner):
    assert (
        shellguard.run(*manner, "--network", "none", "TOKEN=hunter2; echo $TOKEN; touch marker").returncode
        == 0
    )
    assert re.search(r"in a box +TOKEN=REDACTED; echo", shellguard("log").stdout)
    shown = shellguard("log", "last").stdout
    assert "created ~/marker" in shown and "Output    │ REDACTED" in shown and "hunter2" not in stored(state)


def test_what_was_not_observed_is_not_shown_as_none(shellguard):
    card(reports=[Run(observes=()).end(None, "timed-out")])
    shown = shellguard("log", "last").stdout
    assert "Hosts     not observed" in shown and "timed-out" in shown


def test_the_limit_and_json(shellguard):
    for number in range(25):
        card(f"{RISKY} # {number}")
    entries = store.read().entries
    assert len(shellguard("log").stdout.splitlines()) == 20
    assert json.loads(shellguard("log", "--json", "-n", "2").stdout) == entries[-2:]
    assert json.loads(shellguard("log", "--json", "-n", "0").stdout) == entries
    assert json.loads(shellguard("log", "--json", entries[3]["id"]).stdout) == entries[3]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["5"], "2 entries have"),
        (["nope"], "no such entry"),
        (["-n", "-1"], "0 or more"),
        (["5c", "--clear"], "not allowed"),
    ],
)
def test_a_slip_is_named(shellguard, first_release, arguments, complaint):
    done = shellguard("log", *arguments)
    assert done.returncode == 2 and complaint in done.stderr and len(store.read().entries) == 2


def test_clearing_leaves_trust_and_a_newer_release_s_log(shellguard, first_release, state):
    for name in ("v1.old.jsonl", "v2.jsonl"):
        (state / "log" / name).write_text("{}\n")
    assert shellguard("log", "--clear").returncode == 0
    assert sorted(os.listdir(state / "log")) == ["lock", "v2.jsonl"] and (state / "trust/trust.json").exists()
    assert shellguard("log").stdout.startswith("The log is empty")


def test_logged_text_stays_text_in_every_field(shellguard, state):
    run = Run().ran("tool").file("~/file").contacted("host").tell(Output("output"))
    card("echo “x”; git clean -fdx", reports=[run.end()])

    def spoilt(value):
        if isinstance(value, dict):
            return {key: each if key == "time" else spoilt(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(spoilt, value)]
        return value + HOSTILE if isinstance(value, str) else value

    (state / "log/v1.jsonl").write_text(json.dumps(spoilt(store.read().entries[0])))
    for arguments in ([], ["last"], ["--json"]):
        shown = shellguard("log", *arguments).stdout
        assert "title" in shown and shown.replace("\n", "").isprintable()


@pytest.mark.parametrize("columns", [62, 80])
def test_on_a_terminal_no_row_is_wider_than_it(shellguard, columns):
    card(f"{RISKY} # {'漢字' * 100}")
    with shellguard.terminal("log", columns=columns) as terminal:
        terminal.wait_for("shows one in full")
        assert re.fullmatch(
            r"\w{8} .* rejected\s+git clean -fdx # [漢字]+…\n`shellguard log ID`.*", terminal.text
        )


@pytest.mark.parametrize(
    ("settings", "warning"), [("log = false", "has log = false"), ("log = 1", "settings cannot be read")]
)
def test_it_says_when_it_is_off_and_still_shows_the_past(shellguard, first_release, settings, warning):
    shellguard.configure(settings)
    done = shellguard("log")
    assert done.returncode == 0 and RISKY in done.stdout and warning in done.stderr


def test_it_says_what_it_skipped(shellguard, first_release, state):
    (state / "log/v1.old.jsonl").write_text('{"version": 2}\n{"vers')
    done = shellguard("log", "--json")
    assert len(json.loads(done.stdout)) == 2
    assert "1 damaged line" in done.stderr and "1 entry of a newer ShellGuard" in done.stderr


def test_it_says_when_it_cannot_write(shellguard, state):
    state.parent.mkdir(parents=True)
    state.touch()
    card()
    assert f"nothing is being recorded: cannot write in {state}" in shellguard("log").stderr
