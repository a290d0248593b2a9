import json
import os
import signal
import subprocess
import sys

import pytest

from shellguard import files
from shellguard.errors import ShellGuardError
from shellguard.guard import trust
from shellguard.guard.scripts import store as storing
from shellguard.guard.scripts.store import Store, digest
from shellguard.guard.trust import store as trust_file
from tests.support.state import DAY, RISKY, TOKEN, at_once, modes, python, stored

URL = "https://get.example.com/i.sh"
SHA256 = digest(b"touch marker\n")
POLICY = b"version = 1\n"


@pytest.fixture
def file(state):
    return state / "trust/trust.json"


def test_the_first_format_still_opens(first_release, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1767323045 + 60)
    monkeypatch.chdir("/")
    assert trust.remembered_command(RISKY, "bash").until == 1767323045 + DAY
    assert (trust.remembered_script(URL).sha256, trust.remembered_script(URL).use) == (SHA256, "ab" * 32)
    assert trust.policy_approval("/shop/.shellguard.toml", POLICY) == "approved"
    assert trust.approved_text(trust.approved_policy("/shop/.shellguard.toml")) == POLICY.decode()


@pytest.mark.parametrize(
    ("text", "shell", "is_remembered"),
    [
        (RISKY, "bash", True),
        (f"  {RISKY} \n", "bash", True),
        (RISKY, "zsh", False),
        (f"{RISKY} ..", "bash", False),
        (f"{RISKY}\u00a0", "bash", False),
        (f"{RISKY}\n{RISKY}", "bash", False),
        (RISKY.upper(), "bash", False),
    ],
)
def test_only_the_exact_command_is_remembered(text, shell, is_remembered):
    trust.remember_command(RISKY, "bash", DAY)
    assert bool(trust.remembered_command(text, shell)) == is_remembered


def test_an_escaped_blank_and_a_stray_byte_are_part_of_the_command():
    trust.remember_command("rm -r caf\udce9\\ ", "bash", DAY)
    assert trust.remembered_command("rm -r caf\udce9\\ ", "bash")
    assert not trust.remembered_command("rm -r caf\udce9\\", "bash")
    assert not trust.remembered_command("rm -r caf\udce8\\ ", "bash")


def test_a_command_holds_in_its_folder_alone_and_a_script_in_all(home, monkeypatch):
    (home / "shop/below").mkdir(parents=True)
    (home / "link").symlink_to("shop")
    monkeypatch.chdir(home / "shop")
    trust.remember_command(RISKY, "bash", DAY)
    trust.remember_script(URL, SHA256, DAY)
    for folder, holds in {"shop": True, "link": True, "shop/below": False, ".": False}.items():
        monkeypatch.chdir(home / folder)
        assert bool(trust.remembered_command(RISKY, "bash")) == holds
        assert trust.remembered_script(URL)


def test_in_a_deleted_folder_nothing_is_remembered(home, monkeypatch):
    trust.remember_command(RISKY, "bash", DAY)
    (home / "gone").mkdir()
    monkeypatch.chdir(home / "gone")
    (home / "gone").rmdir()
    assert trust.remembered_command(RISKY, "bash") is None
    with pytest.raises(ShellGuardError, match="this one is gone"):
        trust.remember_command(RISKY, "bash", DAY)


@pytest.mark.parametrize(("later", "holds"), [(DAY - 1, True), (DAY, False), (-60, True), (-3600, False)])
def test_it_holds_for_the_stated_time_and_a_clock_put_back_gives_no_more(move_clock, later, holds):
    trust.remember_command(RISKY, "bash", DAY)
    trust.remember_script(URL, SHA256, DAY)
    trust.approve_policy(".shellguard.toml", POLICY)
    move_clock(later)
    assert bool(trust.remembered_command(RISKY, "bash")) == bool(trust.remembered_script(URL)) == holds
    assert trust.policy_approval(".shellguard.toml", POLICY) == "approved"


def test_a_change_drops_what_has_expired_but_nothing_for_a_clock_that_is_behind(move_clock, file):
    trust.remember_command("first", "bash", DAY)
    move_clock(-100 * DAY)
    trust.remember_command("second", "bash", DAY)
    move_clock(0)
    trust.remember_command("third", "bash", DAY)
    assert [entry["what"] for entry in json.loads(file.read_text())["entries"]] == ["first", "third"]


@pytest.mark.parametrize("seconds", [0, -1, 400 * DAY, float("inf"), float("nan")])
def test_nothing_is_remembered_for_ever(seconds):
    with pytest.raises(ShellGuardError, match="a year at most"):
        trust.remember_command(RISKY, "bash", seconds)


def test_a_script_has_one_entry_for_its_whole_address():
    trust.remember_script(URL, SHA256, DAY)
    newer = trust.remember_script(URL, digest(b"other"), 2 * DAY, use=digest(b"as root"))
    assert trust_file.load() == [newer] == [trust.remembered_script(URL)]
    assert trust.remembered_script(f"{URL}?v=2") is None


def test_secrets_are_matched_and_never_stored_and_the_files_are_private(state):
    command, url = f"PGPASSWORD=hunter2 tool {TOKEN}", f"https://me:hunter2@get.example.com/{TOKEN}?t=hunter2"
    trust.remember_command(command, "bash", DAY)
    trust.remember_script(url, SHA256, DAY)
    trust.approve_policy(".shellguard.toml", f'commands = ["{command}"]'.encode())
    assert trust.remembered_command(command, "bash").what == "PGPASSWORD=REDACTED tool REDACTED"
    assert not trust.remembered_command(command.replace("hunter2", "hunter3"), "bash")
    assert trust.remembered_script(url)
    assert "hunter2" not in stored(state) and TOKEN not in stored(state)
    assert modes(state) == {(True, 0o700), (False, 0o600)}


def test_a_policy_is_approved_by_its_place_and_its_bytes(home):
    for folder in ("shop", "clone"):
        (home / folder).mkdir()
    (home / "link").symlink_to("shop")
    (home / "clone/.shellguard.toml").symlink_to("../shop/.shellguard.toml")
    trust.approve_policy(home / "link/.shellguard.toml", POLICY)
    assert trust.policy_approval("shop/.shellguard.toml", POLICY) == "approved"
    assert trust.policy_approval("shop/.shellguard.toml", POLICY + b"\n") == "changed"
    assert trust.policy_approval("clone/.shellguard.toml", POLICY) == "unknown"


def test_a_policy_s_copy_stays_while_any_approval_needs_it(state):
    first, second = (trust.approve_policy(f"{folder}/.shellguard.toml", POLICY) for folder in "ab")
    newer = trust.approve_policy(first.what, b"# newer\n")
    assert trust.policy_approval(first.what, POLICY) == "changed"
    assert trust.approved_text(second) == POLICY.decode()
    trust_file.revoke([second])
    assert [path.name for path in (state / "trust/policies").iterdir()] == [newer.sha256]


def test_past_its_size_it_drops_what_would_expire_first(monkeypatch, file):
    monkeypatch.setitem(trust_file.MOST_ENTRIES, "command", 3)
    trust.remember_script(URL, SHA256, 60)
    for days in (3, 2, 4, 1):
        trust.remember_command(f"{days}" + "x" * 100_000, "bash", days * DAY)
    assert [entry.what[0] for entry in trust_file.load()] == ["h", "3", "4", "1"]
    assert file.stat().st_size < 5000


def test_a_policy_that_still_exists_is_never_dropped_to_make_room(home, monkeypatch):
    monkeypatch.setitem(trust_file.MOST_ENTRIES, "policy", 2)
    for name in "abc":
        (home / name).touch()
    for name in ("a", "gone", "b"):
        trust.approve_policy(name, POLICY)
    with pytest.raises(ShellGuardError, match="no more fit"):
        trust.approve_policy("c", POLICY)
    assert [entry.what for entry in trust_file.load()] == [str(home / "a"), str(home / "b")]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"version": 1', '"version": 2', "newer ShellGuard"),
        ('"version": 1', '"version": "1"', "damaged"),
        ('"version": 1', '"version": 0', "damaged"),
        ('"entries": [', '"entries": [7,', "damaged"),
        ('"kind": "script"', '"kind": "other"', "damaged"),
        ('"kind": "script"', '"kind": "policy"', "damaged"),
        ('"until": ', '"until": null, "was": ', "damaged"),
        ('"until": ', '"until": 1e999, "was": ', "damaged"),
        ('"until": ', '"until": 99999', "damaged"),
        (SHA256, "../" + SHA256[3:], "damaged"),
        ("]", "", "damaged"),
        (None, "", "damaged"),
        (None, "[]", "damaged"),
        (None, "\udcff\0", "damaged"),
        pytest.param(None, "[" * 100_000, "damaged", id="deep"),
    ],
)
def test_a_file_that_cannot_be_used_trusts_nothing_says_so_and_is_left_alone(state, file, old, new, problem):
    command = trust.remember_command(RISKY, "bash", DAY)
    trust.remember_script(URL, SHA256, DAY)
    policy = trust.approve_policy(".shellguard.toml", POLICY)
    assert trust.fault() is None
    damaged = (file.read_text().replace(old, new) if old else new).encode(errors="surrogateescape")
    file.write_bytes(damaged)
    assert trust.remembered_command(RISKY, "bash") is trust.remembered_script(URL) is None
    assert trust.policy_approval(".shellguard.toml", POLICY) == "unknown"
    assert str(file) in trust.fault() and problem in trust.fault()
    for change in (lambda: trust.remember_command("x", "bash", DAY), lambda: trust_file.revoke([command])):
        with pytest.raises(ShellGuardError, match=problem):
            change()
    assert file.read_bytes() == damaged and trust.approved_text(policy)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_what_is_no_file_holds_nothing_up(file, make):
    file.parent.mkdir(parents=True)
    make(file)
    assert trust.remembered_command(RISKY, "bash") is None and "damaged" in trust.fault()


def test_a_state_folder_that_cannot_be_made_is_named(state):
    state.parent.mkdir(parents=True)
    state.touch()
    assert trust.remembered_command(RISKY, "bash") is trust.fault() is None
    with pytest.raises(ShellGuardError, match=f"cannot write in {state}"):
        trust.remember_command(RISKY, "bash", DAY)


def test_many_shells_at_once_lose_nothing_and_readers_see_no_gap():
    trust.remember_command("first", "bash", DAY)
    program = """
from shellguard import files
from shellguard.guard import trust
from shellguard.guard.trust import store as trust_file
files.LOCK_TIMEOUT_SECONDS = 300
start()
for number in range(8):
    trust.remember_command(f"{me} {number}", "bash", 3600)
    trust_file.revoke([trust.remember_command(f"{me} for a moment", "bash", 3600)])
    assert trust.remembered_command("first", "bash")
"""
    at_once(program, 4)
    expected = {"first", *(f"{me} {number}" for me in range(4) for number in range(8))}
    assert {entry.what for entry in trust_file.load()} == expected


def test_a_writer_that_is_killed_leaves_the_old_file_and_frees_the_lock(state):
    trust.remember_command("first", "bash", DAY)
    program = """
import os, signal
from shellguard.guard import trust
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
trust.remember_command("second", "bash", 3600)
"""
    assert python(program).wait() == -signal.SIGKILL
    trust.remember_command("third", "bash", DAY)
    assert [entry.what for entry in trust_file.load()] == ["first", "third"]
    assert sorted(os.listdir(state / "trust")) == ["lock", "trust.json"]


def test_a_full_disk_is_named_and_loses_nothing():
    first = trust.remember_command("first", "bash", DAY)
    program = """
import resource, sys
from shellguard.guard import trust
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
trust.remember_command("second", "bash", 3600)
"""
    assert "SettingsError: cannot write" in python(program, stderr=subprocess.PIPE).communicate()[1]
    assert trust_file.load() == [first]


def test_a_lock_that_is_never_freed_stops_no_lookup_and_no_shell_for_ever(state, monkeypatch):
    monkeypatch.setattr(files, "LOCK_TIMEOUT_SECONDS", 0.05)
    trust.remember_command(RISKY, "bash", DAY)
    with files.locked(state / "trust"):
        assert trust.remembered_command(RISKY, "bash")
        with pytest.raises(ShellGuardError, match="still writing"):
            trust.remember_command("other", "bash", DAY)


def test_with_no_file_a_lookup_imports_nothing_heavy():
    program = """
import sys
before = set(sys.modules)
from shellguard.guard import trust
trust.remembered_command("x", "bash"), trust.remembered_script("x")
trust.policy_approval("x", b""), trust.fault()
print(*set(sys.modules) - before)
"""
    imported = set(python(program, stdout=subprocess.PIPE).communicate()[0].split())
    assert "shellguard.guard.trust" in imported
    assert not imported & {"json", "hashlib", "pathlib", "datetime", "shutil", "tempfile"}


def test_a_python_without_its_own_sha256_finds_the_same_entries(monkeypatch):
    trust.remember_command(RISKY, "bash", DAY)
    for name in ("_sha2", "_sha256"):
        monkeypatch.setitem(sys.modules, name, None)
    assert trust.remembered_command(RISKY, "bash")


def test_a_remembered_script_outlives_pruning_for_as_long_as_it_is_remembered(monkeypatch, move_clock):
    monkeypatch.setattr(storing, "MAX_FILES", 2)
    store = Store()

    def run_others():
        for number in range(3):
            store.save(script := str(number).encode())
            store.approve(f"{URL}{number}", digest(script))

    store.save(b"touch marker\n")
    store.approve(URL, SHA256)
    for path in store.path_of(SHA256).parents[1].glob("*/*"):
        os.utime(path, (0, 0))
    trust.remember_script(URL, SHA256, DAY)
    run_others()
    assert store.load(store.approval(URL).sha256) == b"touch marker\n"
    move_clock(DAY)
    run_others()
    assert store.load(SHA256) is store.approval(URL) is None
