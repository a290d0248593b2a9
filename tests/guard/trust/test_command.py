import json
import re
import time

import pytest

from shellguard.guard import trust
from shellguard.guard.scripts.store import digest
from shellguard.guard.trust import store
from shellguard.ui.listings.verdict import with_tildes
from tests.support.state import DAY, RISKY
from tests.support.terminal import CTRL_C, ENTER

URL = "https://get.example.com/i.sh"
POLICY = f'version = 1\napproved = ["{RISKY}"]\n\n[levels]\nruns-package = "caution"\n'
QUESTION = "It loosens 1 thing. Approve it? [y/N]"


@pytest.fixture
def policy(home):
    (path := home / ".shellguard.toml").write_text(POLICY)
    return path


@pytest.fixture
def entries(policy):
    return [
        trust.remember_command("PGPASSWORD=hunter2 dropdb shop\n\x1b[2Jecho done", "zsh", DAY),
        trust.remember_script(URL, digest(b""), DAY),
        trust.approve_policy(policy, policy.read_bytes()),
    ]


def approval(policy):
    return trust.policy_approval(policy, policy.read_bytes())


def test_the_list_says_what_where_and_until_when(shellguard, entries):
    command, script, policy = entries
    until = time.strftime("%d %b %Y %H:%M", time.gmtime(command.until)).lstrip("0")
    listing = shellguard("trust").stdout
    assert f"{command.id} │ PGPASSWORD=REDACTED dropdb shop\n           │ ^[[2Jecho done\n" in listing
    assert f"in ~ (zsh), until {until}" in listing
    assert re.search(rf"{script.id} │ {URL}\n +in any folder, while its SHA-256 is e3b0c44298fc", listing)
    assert re.search(rf"{policy.id} │ ~/.shellguard.toml\n.*until it changes", listing)


def test_the_list_says_what_is_not_in_force(shellguard, entries, policy, move_clock):
    move_clock(DAY)
    trust.remember_command("from tomorrow", "bash", DAY)
    trust.approve_policy("gone/.shellguard.toml", b"")
    policy.write_text("version = 1\n")
    listing = shellguard("trust").stdout
    for why in ("the clock is now earlier", "changed since it was approved", "the file is gone"):
        assert f"not in force: {why}" in listing
    assert {each["in_force"] for each in json.loads(shellguard("trust", "--json").stdout)[-3:]} == {False}


def test_an_empty_list_points_to_a_policy_that_waits_and_writes_nothing(shellguard, policy, state):
    listing = shellguard("trust").stdout
    assert "Nothing is remembered" in listing and "~/.shellguard.toml does nothing until" in listing
    assert shellguard("trust", "revoke", "--all").returncode == 0 and not state.exists()


def test_revoking_one_several_or_all(shellguard, entries):
    more = [trust.remember_command(text, "bash", DAY) for text in "ab"]
    done = shellguard("trust", "revoke", entries[0].id[:6])
    assert done.stdout.startswith(f"Revoked {entries[0].id}, the command") and "\x1b" not in done.stdout
    shellguard("trust", "revoke", entries[1].id, more[0].id, more[0].id)
    assert [each["id"] for each in json.loads(shellguard("trust", "--json").stdout)] == [
        entries[2].id,
        more[1].id,
    ]
    shellguard("trust", "revoke", "--all")
    assert store.load() == []


def test_a_slip_revokes_nothing(shellguard):
    ids = [trust.remember_command(str(number), "bash", DAY).id for number in range(17)]
    shared = max((id[0] for id in ids), key=[id[0] for id in ids].count)
    slips = {
        (ids[0], "nope"): "no such entry",
        (shared,): "entries have",
        (): "either",
        (ids[0], "--all"): "either",
    }
    for arguments, complaint in slips.items():
        done = shellguard("trust", "revoke", *arguments)
        assert done.returncode == 2 and complaint in done.stderr
    assert len(store.load()) == 17


@pytest.mark.parametrize("arguments", [(), ("revoke", "--all"), ("approve", "--yes")])
def test_a_damaged_file_is_named_and_kept(shellguard, entries, state, arguments):
    (file := state / "trust/trust.json").write_text("{")
    done = shellguard("trust", *arguments)
    assert done.returncode == 2 and f"{file} is damaged" in done.stderr and file.read_text() == "{"


def test_approving_on_a_terminal_shows_what_it_does_and_puts_it_in_force(shellguard, policy):
    assert shellguard("check", RISKY).returncode == 1
    with shellguard.terminal("trust", "approve") as terminal:
        terminal.wait_for(QUESTION)
        assert f'2 │ approved = ["{RISKY}"]' in terminal.text
        assert re.search(rf"(?s)loosens:.*`{RISKY}`.*tightens:.*runs-package", terminal.text)
        terminal.send("y" + ENTER)
        id = terminal.wait_for(re.compile(r"trust revoke (\w{8})"))[1]
    assert shellguard("check", RISKY).returncode == 0
    assert "already" in shellguard("trust", "approve").stdout
    shellguard("trust", "revoke", id)
    assert shellguard("check", RISKY).returncode == 1


@pytest.mark.parametrize(("keys", "status"), [(ENTER, 1), ("\udcff" + ENTER, 1), ("\x04", 1), (CTRL_C, 130)])
def test_only_a_yes_that_comes_after_the_question_approves(shellguard, policy, keys, status):
    with shellguard.terminal("trust", "approve") as terminal:
        terminal.send("y" + ENTER)
        terminal.wait_for(QUESTION)
        terminal.send(keys)
        assert terminal.wait_for_exit() == status
    assert approval(policy) == "unknown"


def test_what_is_swapped_in_during_the_question_is_not_approved(shellguard, policy):
    with shellguard.terminal("trust", "approve") as terminal:
        terminal.wait_for(QUESTION)
        policy.write_text(POLICY.replace(RISKY, "git reset --hard"))
        terminal.send("y" + ENTER)
        terminal.wait_for("not in force: changed since")
    assert approval(policy) == "changed" and trust.policy_approval(policy, POLICY.encode()) == "approved"


def test_off_a_terminal_it_shows_the_policy_and_needs_yes(shellguard, policy, home):
    done = shellguard("trust", "approve", stdin="y\n")
    assert done.returncode == 2 and "--yes" in done.stderr and RISKY in done.stdout
    assert approval(policy) == "unknown"
    (home / "src").mkdir()
    assert shellguard("trust", "approve", "--yes", "src").returncode == 0
    assert approval(policy) == "approved"


def test_a_changed_policy_shows_its_diff(shellguard, policy, state):
    def shown():
        return shellguard("trust", "approve", policy).stdout.partition("Changed since you approved it:")[2]

    trust.approve_policy(policy, policy.read_bytes())
    policy.write_text(POLICY.replace('"caution"', '"clear"'))
    assert '-     │ runs-package = "caution"\n+   5 │ runs-package = "clear"\n' in shown()
    policy.write_text(POLICY, encoding="utf-16", newline="\r\n")
    assert "Only its line endings or its encoding" in shown()
    next((state / "trust/policies").iterdir()).unlink()
    assert "is gone, so read all of it" in shown()


def test_a_change_within_a_secret_still_shows(shellguard, policy):
    trust.approve_policy(policy, f"{POLICY}# token=before\n".encode())
    policy.write_text(f"{POLICY}# token=after\n")
    shown = shellguard("trust", "approve").stdout
    assert "-     │ # token=REDACTED\n+   6 │ # token=after\n" in shown and "was not kept" in shown


def test_a_policy_s_text_cannot_hide_itself(shellguard, policy):
    policy.write_text(f"# \u202e \u009b2J\n{POLICY}")
    assert "# <U+202E> <U+009B>2J" in shellguard("trust", "approve").stdout


def test_what_cannot_be_approved_says_why(shellguard, home, state):
    def complaint(*arguments):
        done = shellguard("trust", "approve", "--yes", *arguments)
        assert done.returncode == 2 and not state.exists()
        return done.stderr

    assert "no .shellguard.toml in this folder" in complaint()
    assert "there is no nowhere" in complaint("nowhere")
    (home / "other.toml").write_text(POLICY)
    assert "would never be read" in complaint("other.toml")
    (home / ".shellguard.toml").write_text("version = 1\naproved = []\n")
    assert re.search(r"\.shellguard\.toml\D+2\b.*approved", complaint())


def test_paths_are_shortened_in_a_home_that_is_a_link(home, monkeypatch):
    (home.parent / "link").symlink_to(home)
    monkeypatch.setenv("HOME", str(home.parent / "link"))
    paths = (home, f"see {home}/a", f"{home}2/a")
    assert [with_tildes(str(path)) for path in paths] == ["~", "see ~/a", f"{home}2/a"]
