"""When a resident starts, and when it leaves."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from shellguard.guard.undo import records
from shellguard.hooks.resident import control, server
from shellguard.hooks.resident.server import SLOTS
from tests.hooks.resident.support import RISKY, configure, until


def test_a_hook_made_for_another_installation_starts_none(absent):
    absent.path = absent.path.with_name("shellguard-0-00000000")
    assert absent.cold("ls") == "pass\t"
    assert not absent.path.exists()


def test_twenty_checks_at_once_start_one(absent):
    argv = absent.copy.argv("hook", "check", "bash", "--resident", absent.path)
    checks = [subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) for _ in range(20)]
    for check in checks:
        check.stdin.close()
    seen = set()
    until(lambda: seen.update(absent.leaders) or None not in [check.poll() for check in checks], "the checks")
    assert seen | {absent.start().pid} == {absent.pid}


def test_it_leaves_with_its_folder(resident):
    shutil.rmtree(resident.path.parent, ignore_errors=True)
    resident.wait_until_gone()


def test_it_leaves_with_the_home_folder(resident, home):
    shutil.rmtree(home)
    resident.wait_until_gone()


def test_it_leaves_when_a_cleaner_takes_its_fifos(resident):
    (resident.path / resident.slots[0] / "ask").unlink()
    resident.wait_until_gone()
    assert not list(resident.path.iterdir())


def test_it_removes_expired_copies_as_it_leaves(resident):
    shelf = records.shelf()
    with shelf.draft() as old, shelf.draft() as new:
        for draft in (old, new):
            records.publish(draft, "run", "rm x", "/", ())
    os.utime(shelf.path(old.id, "entry.json"), (1, 1))
    (resident.path / resident.slots[0] / "ask").unlink()
    resident.wait_until_gone()
    assert shelf.ids() == [new.id]


def test_it_clears_up_when_terminated(resident):
    os.kill(resident.pid, signal.SIGTERM)
    resident.wait_until_gone()
    assert not list(resident.path.iterdir())


@pytest.mark.usefixtures("own_copy")
def test_it_leaves_when_idle_and_saying_cold_is_no_work(absent):
    absent.copy.edit("hooks/resident/server.py", "IDLE_SECONDS = 30 * 60", "IDLE_SECONDS = 3")
    absent.start()

    def has_left():
        if slots := absent.slots:
            subprocess.run(
                ["sh", "-c", r'printf "junk\0\0" 1<>"$0"', absent.path / slots[0] / "ask"], check=False
            )
        return not absent.pids

    until(has_left, "the resident to leave")
    assert not list(absent.path.iterdir())


@pytest.mark.parametrize("setting", ["resident = false", "not toml"])
def test_the_setting_ends_it_and_keeps_it_off(resident, home, setting):
    configure(home, setting)
    resident.wait_until_gone()
    assert resident.cold(RISKY).startswith("stop")
    assert not resident.path.exists()


def test_the_setting_counts_in_a_shell_with_settings_of_its_own(resident, home, monkeypatch):
    configure(home / "other", "resident = false")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "other/.config"))
    assert resident.warm("ls") == "cold"
    resident.cold("ls")
    resident.wait_until_gone()


def edit_a_module(copy):
    copy.edit("hooks/shell/answer.py", 'else "pass"', 'else "stop"')


def edit_a_spec(copy):
    with (copy.source / "shellguard/analysis/programs/specs/git.toml").open("a") as spec:
        spec.write("# edited\n")


def add_a_spec(copy):
    (copy.source / "shellguard/analysis/programs/specs/new.toml").write_text(
        '[[program]]\nnames = ["brand-new"]\n'
    )


def install_a_package(copy):
    (copy.packages / "new.dist-info").mkdir()


def replace_everything_and_keep_the_dates(copy):
    old = copy.source.rename(copy.source.with_name("old"))
    shutil.copytree(old, copy.source)


@pytest.mark.usefixtures("own_copy")
@pytest.mark.parametrize(
    "upgrade",
    [edit_a_module, edit_a_spec, add_a_spec, install_a_package, replace_everything_and_keep_the_dates],
)
def test_after_an_upgrade_the_old_code_answers_nothing(resident, upgrade):
    with resident.conversation() as conversation:
        upgrade(resident.copy)
        assert conversation.ask("check bash", "ls", 80) == "cold"
    resident.wait_until_gone()
    assert resident.start().warm("ls") == resident.cold("ls")


def test_a_killed_one_is_seen_at_once_and_replaced(resident):
    old_slots = resident.slots
    os.kill(resident.pid, signal.SIGKILL)
    resident.wait_until_gone()  # the spare worker too
    assert resident.warm("ls") == "cold"
    resident.cold("ls")
    until(lambda: resident.slots not in (None, old_slots), "a new offer")
    assert resident.warm("ls") == "pass\t"
    assert not any((resident.path / slot).exists() for slot in old_slots)


def test_a_worker_that_dies_takes_only_its_own_request(resident):
    with resident.conversation() as conversation:
        assert conversation.begin("check bash", 80)
        resident.signal(signal.SIGKILL, set(resident.pids) - {resident.pid})
        assert conversation.finish("ls") == "cold"
    assert resident.warm("ls") == "pass\t"


def test_one_slow_request_holds_up_no_other(resident):
    with resident.conversation() as slow:
        assert slow.begin("check bash", 80)
        assert resident.warm("ls") == "pass\t"
        assert slow.finish(RISKY).startswith("stop")


def test_a_suspended_one_is_not_doubled_and_serves_again_when_continued(resident):
    pid = resident.pid
    with resident.suspended():
        (resident.path / "stalled").touch()
        assert resident.cold(RISKY).startswith("stop")
        assert resident.leaders == [pid]
    until(lambda: not (resident.path / "stalled").exists(), "the mark to go")
    assert resident.warm("ls") == "pass\t"


@pytest.mark.usefixtures("own_copy")
def test_slots_that_hooks_gave_up_on_are_replaced(absent):
    absent.copy.edit("hooks/resident/worker.py", "TIMEOUT_SECONDS = 10", "TIMEOUT_SECONDS = 1000")
    absent.copy.edit("hooks/resident/folder.py", "_ABANDONED_SECONDS = 10", "_ABANDONED_SECONDS = 1")
    resident = absent.start()
    given_up = set(resident.slots)
    with resident.suspended(), ExitStack() as hooks:
        for number in range(SLOTS):
            conversation = hooks.enter_context(resident.conversation())
            if number % 2:
                conversation.send("check bash", "1", "/", "80", "")
    until(lambda: not given_up & set(os.listdir(resident.path)), "the slots to go")
    assert resident.warm("ls") == "pass\t"


def test_one_that_keeps_stalling_is_left_alone_for_longer(tmp_path, monkeypatch):
    now = 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "monotonic", lambda: now)
    record, mark = server.Stalls(), Path("stalled")

    def rest():
        nonlocal now
        mark.touch()
        began = now
        while record.review() or mark.exists():
            now += 1
        return now - began

    assert [rest() for _ in range(5)] == [0, 15, 60, 600, 600]
    now += 601
    assert rest() == 0


def test_uninstall_ends_it(resident):
    assert "Ended the resident checker." in resident.copy.run("uninstall")
    assert not resident.path.exists()
    resident.wait_until_gone()
    assert "resident" not in resident.copy.run("uninstall").replace(str(resident.copy.prefix), "")


def test_a_suspended_one_that_is_dismissed_leaves_when_continued(resident):
    with resident.suspended():
        assert not control.stop(str(resident.path), 0.1)
    resident.wait_until_gone()
