"""Time is up when a test says so, never by the real clock."""

import errno
import os
import threading

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Level
from shellguard.guard.machine import deletions, localise, lost_work
from shellguard.guard.machine.commands import steps_behind
from shellguard.guard.machine.deadline import Deadline, Inquiry
from shellguard.guard.team.in_force import Policies
from tests.guard.machine.scratch import facts, local, write

EXPIRED = Deadline(0, lambda: 1)


def steps(text):
    (found,) = steps_behind(check(text), Place.here(), Deadline.after(60)).values()
    return found


@pytest.fixture
def hang():
    """Stands in for a call that does not return, and makes the time run out as it starts."""

    class Hang:
        started, released = threading.Event(), threading.Event()
        deadline = Deadline(60, lambda: 60 * Hang.started.is_set())

        def __call__(self):
            self.started.set()
            self.released.wait(60)

    yield Hang()
    Hang.released.set()


def test_a_count_that_is_cut_short_says_at_least(monkeypatch):
    write({f"old/{number}": "x" for number in range(100)})
    seen, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path: seen.append(path) or lstat(path))
    deadline = Deadline(60, lambda: 60 * (len(seen) > 50))
    *_, answer = deletions.describe(steps("rm -rf old"), deadline)
    number = int(answer.sentences[0].split()[5])
    assert 0 < number < 100
    assert answer.sentences == (
        f"It would delete at least {number} files ({number} bytes).",
        f"At least {number} files are not in git.",
    )


def test_no_time_to_look_is_not_nothing_there():
    *_, answer = deletions.describe(steps("rm -rf old"), EXPIRED)
    assert answer.sentences == ()


def test_no_time_for_git_is_said(repository):
    *_, answer = lost_work.describe(steps("git reset --hard"), EXPIRED)
    assert answer.sentences == ("There was no time for git to say all that would be lost.",)


def test_a_git_that_hangs_is_ended(repository):
    os.unlink(".git/index")
    os.mkfifo(".git/index")
    assert not list(lost_work.describe(steps("git reset --hard"), Deadline(0.05, lambda: 0)))
    with pytest.raises(OSError, match=os.strerror(errno.ENXIO)):  # nobody is left reading
        os.open(".git/index", os.O_WRONLY | os.O_NONBLOCK)


def test_a_hung_file_system_leaves_the_count_so_far(hang, monkeypatch):
    write({f"old/{number}": "x" for number in range(10)})
    seen, lstat = [], os.lstat

    def hanging_lstat(path):
        seen.extend([path] if os.path.basename(path).isdecimal() else [])
        if len(seen) == 5:
            hang()
        return lstat(path)

    found = steps("rm -rf old")
    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", hanging_lstat)
        inquiry = Inquiry(deletions.describe(found, hang.deadline))
        assert hang.started.wait(60)
    assert inquiry.result(hang.deadline).sentences == ("It would delete at least 4 files (4 bytes).",)


def test_a_hang_before_any_fact_leaves_the_verdict(hang, monkeypatch):
    monkeypatch.setattr("shellguard.guard.machine.commands.steps_in", lambda *_: hang())
    verdict = check("rm -rf old")
    assert localise(verdict, Policies(), Place.here(), Deadline(0.01, lambda: 0)) == (verdict, {})
    assert hang.started.wait(60)


def test_a_failure_costs_only_its_own_facts(monkeypatch, capfd):
    monkeypatch.setattr(deletions, "_FileCount", None)
    result = local("rm -rf old; terraform workspace delete prod")
    assert [finding.level for finding in result.verdict.findings] == [Level.DANGER, Level.NOTE]
    assert [*result.facts] == [result.verdict.findings[0]]
    assert capfd.readouterr() == ("", "")


def test_a_working_folder_that_is_gone(folder):
    folder.rmdir()
    assert facts("rm -rf old; git reset --hard") == []


def test_without_git_the_count_stands(repository, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert facts("rm -rf src") == ["It would delete 2 files (4 bytes)."]
