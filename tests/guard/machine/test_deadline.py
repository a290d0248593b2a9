"""Time is up when a test says so, never by the real clock."""

import errno
import os
import threading

import pytest

from shellguard.analysis.analyser import analyse
from shellguard.analysis.place import Place
from shellguard.analysis.rules import judge
from shellguard.analysis.text import Dialect
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.disk import LocalDisk
from shellguard.guard.machine.losses import survey, weigh_losses
from shellguard.guard.team.in_force import Policies
from tests.guard.machine.scratch import judged, level, messages, write

EXPIRED = Deadline(0, lambda: 1)
NO_TIME = "there was no time to see what that would lose"


def weighed(text, deadline):
    analysis = analyse(text, Dialect("bash"), judge, Place.here()._replace(disk=LocalDisk(lambda: 60)))
    findings = weigh_losses(analysis.findings, analysis, Policies(), deadline, may_lower=True)
    return [(str(each.level), each.message) for each in findings]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("git reset --hard", [("caution", "discards your uncommitted changes")]),
        ("rm -rf src", [("caution", "deletes src")]),
        ("rm -rf docs", [("caution", f"deletes docs, and {NO_TIME}")]),
        (
            "find . -name '*.txt' -delete",
            [("caution", f"deletes every *.txt under this folder, and {NO_TIME}")],
        ),
        ("rm -rf node_modules dist /tmp/build-1", []),
        ("rm -rf ~/.nvm logs", [("note", "deletes ~/.nvm"), ("note", "deletes logs")]),
        ("rm notes.txt; date > out.txt", []),
    ],
)
def test_with_no_time_the_texts_verdict_stands_and_unknown_worth_stops(text, expected, shop):
    assert weighed(text, EXPIRED) == expected


def test_what_is_beside_a_project_in_the_temporary_folder_is_of_unknown_worth(tmp_path):
    assert weighed(f"rm -rf {tmp_path}/other", EXPIRED)[0][0] == "caution"


def test_a_loss_that_was_found_in_time_counts(monkeypatch):
    write({f"old/{number}": "x" for number in range(100)})
    seen, is_folder = set(), survey.is_folder
    monkeypatch.setattr(survey, "is_folder", lambda path: seen.add(path) or is_folder(path))
    ((grade, message),) = weighed("rm -rf old", Deadline(60, lambda: 60 * (len(seen) > 50)))
    assert grade == "caution"
    assert 0 < int(message.removeprefix("deletes at least ").split()[0]) < 100


def test_generated_folders_are_never_entered(repository, monkeypatch):
    write({"src/node_modules/a/b.js": "x", "node_modules/a/b.js": "x"})
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.append(str(path)) or scandir(path))
    assert level("rm -rf node_modules src; find . -name '*.js' -delete; rm **/*.js") == "note"
    assert entered and not any("node_modules" in each for each in entered)


def test_a_git_that_hangs_is_ended(repository):
    os.unlink(".git/index")
    os.mkfifo(".git/index")
    before = len(os.listdir("/dev/fd"))
    # The clock stands still, so only the wait for git runs out, and the look gets to its end.
    deadline = Deadline(60, lambda: 0 if threading.current_thread() is threading.main_thread() else 53.9)
    assert weighed("git reset --hard", deadline) == [("caution", "discards your uncommitted changes")]
    assert len(os.listdir("/dev/fd")) == before
    with pytest.raises(OSError, match=os.strerror(errno.ENXIO)):  # nobody is left reading
        os.open(".git/index", os.O_WRONLY | os.O_NONBLOCK)


def test_a_hung_file_system_is_left_behind(monkeypatch):
    released = threading.Event()
    write({"old/a": "x"})
    monkeypatch.setattr(survey, "is_folder", lambda path: released.wait(60) and 0)
    try:
        assert weighed("rm -rf old", Deadline(0.01, lambda: 0)) == [
            ("caution", f"deletes old, and {NO_TIME}")
        ]
    finally:
        released.set()


def test_a_failure_costs_only_its_own_evidence(shop, monkeypatch, capfd):
    monkeypatch.setattr("shellguard.guard.machine.losses.search.found", None)
    assert [str(each.level) for each in judged("find ~ -name a -delete; rm -rf billing").findings] == [
        "caution"
    ] * 2
    assert capfd.readouterr() == ("", "")


def test_a_working_folder_that_is_gone(folder):
    folder.rmdir()
    assert level("git reset --hard") == "caution"


def test_without_git_nothing_is_lowered_and_the_card_says_why(shop, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert level("git reset --hard") == level("rm -rf src") == "caution"
    assert messages("rm -rf docs") == ["deletes docs, and git could not tell what that would lose"]
    assert level("rm -rf dist") == "clear"
