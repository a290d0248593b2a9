"""Changes to files are written all or not at all, and can be taken back."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import pytest

from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import journal, records
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.records import CannotKeep
from shellguard.guard.undo.shelf import DAY
from shellguard.guard.undo.states import Change, State, read_state, same
from shellguard.guard.undo.transaction import Conflict, Keeping, NotWritten, write_all
from tests.support.trees import change_at_random, grow, snapshot

KEEPING = Keeping("apply", "a text", "/", UndoSettings())
ROOT = Path(__file__).parents[3]


def towards(top, model):
    """The changes that make `top` like `model`, and their contents."""
    contents = Contents(tempfile.mkdtemp(dir=model.parent))
    here, there = snapshot(top), snapshot(model)
    changes = [
        Change(
            f"{top}/{path}",
            read_state(f"{top}/{path}") if path in here else None,
            contents.keep(f"{model}/{path}") if path in there else None,
        )
        for path in here.keys() | there.keys()
    ]
    contents.seal()
    return [each for each in changes if not same(each.before, each.after)], contents


def take_back(record):
    return write_all([each.reversed for each in record.changes], record.contents, KEEPING)


@pytest.fixture
def trees(tmp_path):
    top, model = tmp_path.resolve() / "top", tmp_path.resolve() / "model"
    for tree, word in ((top, "old"), (model, "new")):
        (tree / word).mkdir(parents=True)
        for name in ("a", "b", f"{word}/c"):
            (tree / name).write_text(word)
    (model / "b").chmod(0o755)
    return top, model


@pytest.fixture(params=["one file system", "two file systems"])
def folder(request, tmp_path):
    if request.param == "one file system":
        yield tmp_path.resolve()
    else:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
            yield Path(other)


@pytest.mark.parametrize("seed", range(8))
def test_writing_taking_back_and_taking_that_back(seed, folder):
    top, model = folder / "top", folder / "model"
    grow(Random(seed), top)
    grow(random := Random(seed), model)
    change_at_random(random, model)
    start = snapshot(top)
    record = write_all(*towards(top, model), KEEPING)
    assert snapshot(top) == snapshot(model)
    undone = take_back(records.load(record.id))
    assert snapshot(top) == start
    take_back(undone)
    assert snapshot(top) == snapshot(model)
    assert not os.path.exists(journal.work_path())


@pytest.mark.parametrize("keeping", [KEEPING, None])
@pytest.mark.parametrize("name", ["a", "new", "old/later"])
def test_newer_work_is_a_conflict(trees, name, keeping):
    top, _ = trees
    changes, contents = towards(*trees)
    (top / name).write_text("newer")
    start = snapshot(top)
    with pytest.raises(Conflict) as conflict:
        write_all(changes, contents, keeping)
    assert f"{top}/{name}" in conflict.value.paths
    assert (snapshot(top), records.shelf().ids()) == (start, [])


def test_an_edit_during_staging_is_a_conflict(trees, monkeypatch):
    top, _ = trees
    changes, contents = towards(*trees)
    copy = contents.copy_to
    monkeypatch.setattr(contents, "copy_to", lambda *words: (copy(*words), (top / "a").write_text("newer")))
    with pytest.raises(Conflict):
        write_all(changes, contents, KEEPING)
    assert [(top / name).read_text() for name in "ab"] == ["newer", "old"]


def test_nothing_is_written_through_a_link(trees, tmp_path):
    top, model = trees
    (tmp_path / "outside").mkdir()
    (top / "door").symlink_to(tmp_path / "outside")
    _, contents = towards(top, model)
    with pytest.raises(Conflict):
        write_all([Change(f"{top}/door/x", None, read_state(f"{model}/a"))], contents, KEEPING)
    assert not snapshot(tmp_path / "outside")


def test_a_damaged_copy_is_not_written(trees):
    top, _ = trees
    record = write_all(*towards(*trees), KEEPING)
    Path(records.shelf().path(record.id, "pack")).write_bytes(b"odd")
    applied = snapshot(top)
    with pytest.raises(NotWritten, match="damaged"):
        take_back(record)
    assert (snapshot(top), records.shelf().ids()) == (applied, [record.id])


def test_a_file_that_comes_back_has_its_time_and_one_that_replaces_another_looks_new(trees):
    top, _ = trees
    for name in ("a", "old/c"):
        os.utime(top / name, (1000, 1000))
    take_back(write_all(*towards(*trees), KEEPING))
    assert (top / "old/c").stat().st_mtime == 1000
    assert (top / "a").stat().st_mtime > 1000


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write as another user")
def test_root_leaves_files_to_the_owner_of_the_project(trees):
    top, _ = trees
    subprocess.run(["chown", "-R", "4321:4321", top], check=True)
    changes, contents = towards(*trees)
    write_all(
        [each._replace(after=each.after and State(*each.after[:4])) for each in changes], contents, None
    )
    assert {path.stat().st_uid for path in top.rglob("*")} == {4321}


def test_a_copy_past_the_limit_is_refused(trees):
    top, _ = trees
    (top / "a").write_bytes(bytes(2**20 + 1))
    start = snapshot(top)
    with pytest.raises(CannotKeep, match="limit"):
        write_all(*towards(*trees), KEEPING._replace(settings=UndoSettings(size_mib=1)))
    assert snapshot(top) == start


def test_copies_are_private_and_bounded_by_size_and_age(trees):
    top, _ = trees
    keeping, ids = KEEPING._replace(settings=UndoSettings(size_mib=1)), []
    for _ in range(3):
        (top / "a").write_bytes(os.urandom(400_000))
        ids.insert(0, write_all(*towards(*trees), keeping).id)
    shelf = records.shelf()
    assert shelf.ids() == ids[:2]
    assert not any(
        path.stat().st_mode & 0o077 for each in ids[:2] for path in Path(shelf.path(each)).iterdir()
    )
    assert not os.stat(shelf.folder).st_mode & 0o077
    os.utime(shelf.path(ids[1], "entry.json"), (0, time.time() - 8 * DAY))
    records.prune(keeping.settings)
    assert shelf.ids() == ids[:1]


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EXDEV])
@pytest.mark.parametrize("failing", range(7))
def test_a_rename_that_fails_takes_the_others_back(trees, monkeypatch, failing, error):
    top, model = trees
    start, calls, rename = snapshot(top), iter(range(100)), os.rename

    def unreliable(source, target):
        if next(calls) == failing:
            raise OSError(error, os.strerror(error))
        rename(source, target)

    work = towards(*trees)
    monkeypatch.setattr(os, "rename", unreliable)
    if error == errno.EXDEV:  # it is staged again, beside the files
        write_all(*work, KEEPING)
        assert (snapshot(top), len(records.shelf().ids())) == (snapshot(model), 1)
    else:
        with pytest.raises(NotWritten, match="No space"):
            write_all(*work, KEEPING)
        assert (snapshot(top), records.shelf().ids()) == (start, [])


def in_a_process(code, *trees, wrapper=()):
    start = (
        "import os, sys; from pathlib import Path; from tests.guard.undo.test_transaction import *\n"
        "top, model = map(Path, sys.argv[1:])\n"
    )
    command = [*wrapper, sys.executable, "-c", start + code, *trees]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120, check=False)


KILLED_AT = """
calls, rename, work = iter(range(100)), os.rename, towards(top, model)
os.rename = lambda *paths: (rename(*paths), next(calls) == {} and os.kill(os.getpid(), 9))
write_all(*work, KEEPING)
"""
UNWATCHED = "import contextlib, shellguard.guard.undo.transaction as t; t.watched = contextlib.nullcontext"


@pytest.mark.slow
@pytest.mark.parametrize("last", range(7))
def test_after_kill_9_it_is_mended_unasked(trees, last):
    top, model = trees
    start = snapshot(top)
    assert in_a_process(KILLED_AT.format(last), *trees).returncode == -signal.SIGKILL
    deadline = time.monotonic() + 120
    while os.path.exists(journal.work_path()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    is_done = last == 6
    assert snapshot(top) == (snapshot(model) if is_done else start)
    assert len(records.shelf().ids()) == is_done


@pytest.mark.slow
def test_a_second_ctrl_c_does_not_stop_the_taking_back(trees):
    top, _ = trees
    start = snapshot(top)
    code = KILLED_AT.replace("== {}", "in (3, 4)").replace("os.getpid(), 9", "os.getpid(), 2")
    handler = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    assert "KeyboardInterrupt" in in_a_process(handler + code, *trees).stderr
    assert snapshot(top) == start


@pytest.mark.slow
def test_a_late_mending_loses_no_edit_that_was_made_meanwhile(trees):
    top, _ = trees
    start = snapshot(top)
    assert in_a_process(UNWATCHED + KILLED_AT.format(3), *trees).returncode == -signal.SIGKILL
    (top / "a").write_text("edited since")
    (remark,) = journal.mend()
    newer = Path(remark.rpartition(" ")[2])
    assert newer.read_text() == "edited since"
    newer.unlink()
    assert snapshot(top) == start


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs a small file system")
def test_a_full_disk_leaves_all_as_it_was(trees, tmp_path):
    _, model = trees
    (model / "new/large").write_bytes(os.urandom(2**21))
    (small := tmp_path.resolve() / "small").mkdir()
    code = f"""
top = Path(shutil.copytree(top, {str(small / "top")!r}))
start = snapshot(top)
with pytest.raises(NotWritten, match="new/large: No space"):
    write_all(*towards(top, model), KEEPING)
assert (snapshot(top), records.shelf().ids()) == (start, [])
"""
    wrapper = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**20), "--tmpfs", small]
    result = in_a_process(code, *trees, wrapper=wrapper)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_read_only_folders_come_and_go_for_a_user_without_privileges(trees):
    top, model = trees
    for tree, word in ((top, "old"), (model, "new")):
        (tree / "shut").mkdir()
        (tree / "shut/file").write_text(word)
        for name in ("shut", word):
            (tree / name).chmod(0o555)
    code = """
start = snapshot(top)
record = write_all(*towards(top, model), KEEPING)
assert snapshot(top) == snapshot(model)
take_back(record)
assert snapshot(top) == start
"""
    wrapper = ["setpriv", "--bounding-set=-all"] * (os.geteuid() == 0)
    result = in_a_process(code, *trees, wrapper=wrapper)
    assert result.returncode == 0, result.stderr
