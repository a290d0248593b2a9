"""Files: what comes back, and what counts as newer work."""

import os
import shutil
from pathlib import Path

import pytest

from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.restore import Undo
from shellguard.guard.undo.states import Change, State, read_state
from shellguard.guard.undo.transaction import Conflict, Keeping, NotWritten, write_all
from tests.guard.undo.undoing import folder, newer, plans, run_here, sh, tick, tree, undo  # noqa: F401

FILES = """
    mkdir -p d/deep d/empty; echo a > a; echo b > d/b; echo c > d/deep/c; echo odd > $'d/-odd \\n\\xff'
    ln -s ../a d/link; ln -s nowhere broken; chmod 750 d/b; chmod 700 d/deep; chmod 444 d/deep/c
"""


@pytest.fixture(autouse=True)
def files(folder):  # noqa: F811
    sh(FILES)


def apply(wanted):
    """Each name with its new content, or None to delete it. A name that ends in a slash is a new folder."""
    with records.shelf().draft() as scratch:
        changes = []
        for name, text in wanted.items():
            digest, size = scratch.contents.add([(text or "").encode()])
            after = (
                State("folder", 0o755) if name.endswith("/") else text and State("file", 0o644, digest, size)
            )
            changes.append(Change(os.path.abspath(name), read_state(os.path.abspath(name)), after))
        scratch.contents.seal()
        return write_all(changes, scratch.contents, Keeping("apply", "codemod", os.getcwd(), UndoSettings()))


def changed(plan):
    return {os.path.relpath(each.path) for each in plan.changes}


@pytest.mark.parametrize(
    ("paste", "paths"),
    [
        ("rm -rf d broken", ["d", "broken"]),
        ("echo new > a; chmod 600 d/b", ["a", "d"]),
        ("rm -rf d; echo file > d", ["d"]),
        ("rm -rf d; ln -s . d", ["d"]),
        ("rm a; mkdir -p a/b; echo c > a/b/c", ["a"]),
        ("ln -sfn d/b broken", ["broken"]),
        ("mv d e", ["d", "e"]),
        ("cp -a d e", ["e"]),
        ("mv d/deep deep; rm -rf d; mv deep d", ["d", "deep", "d/c"]),
    ],
)
def test_a_run_is_undone_and_done_again(paste, paths):
    before = tree()
    record = run_here(paste, *paths)
    after = tree()
    assert newer(record) == set()
    own = undo(record)
    assert tree() == before
    assert newer(own) == set()
    undo(own)
    assert tree() == after


def test_unchanged_neighbours_are_no_change():
    assert changed(plans(run_here("rm d/b", "d"))[0]) == {"d/b"}


def test_an_edit_since_the_run_is_left_and_stays_within_reach():
    before, record = tree(), run_here("echo run > a; rm d/b", "a", "d")
    Path("a").write_text("mine")
    assert newer(record) == {"a"}
    undo(record)
    assert sh("cat a d/b") == "mineb\n"
    own = undo(record, overwrites_newer=True)
    assert tree() == before
    undo(own)
    assert Path("a").read_text() == "mine"


@pytest.mark.parametrize(
    ("later", "path"),
    [
        ("echo mine > d/b; touch -t 200101010000 d/b", "d/b"),
        ("mv old/b d/b", "d/b"),
        ("mv d gone; mv old d", "d/b"),
    ],
)
def test_work_with_an_old_date_is_newer_all_the_same(later, path):
    sh("mkdir old; echo mine > old/b")
    record = run_here("rm d/b", "d/b")
    sh(later)
    assert newer(record) == {path}


def test_without_an_end_mark_any_difference_may_be_newer():
    record = run_here("echo run > a; rm d/b", "a", "d/b", marks_end=False)
    assert (changed(plans(record)[0]), newer(record)) == ({"d/b"}, {"a"})


@pytest.mark.parametrize("second", ["echo two > a", "rm a"])
def test_two_runs_on_one_file_are_undone_newest_first(second):
    first, last = run_here("echo one > a", "a"), run_here(second, "a")
    undo(last)
    assert newer(first) == set()
    undo(first)
    assert Path("a").read_text() == "a\n"


@pytest.mark.parametrize("edit", ["echo mine > d/b", "cp -p old/b d/b", "mv d gone; mv old d"])
def test_an_edit_between_two_runs_is_newer_than_the_first(edit):
    sh("mkdir old; echo mine > old/b; touch -t 200101010000 old/b")
    first = run_here("echo one > d/b", "d/b")
    sh(edit)
    undo(run_here("echo two > d/b", "d/b"))
    assert newer(first) == {"d/b"}


def test_a_copy_is_spared_while_some_of_it_is_left_to_undo():
    settings = UndoSettings(size_mib=1)
    sh("head -c 600000 /dev/urandom > big")
    record = run_here("echo run >> big; echo run > a", "big", "a")
    Path("a").write_text("mine")
    for overwrites_newer in (False, True):
        with Undo.of(records.load(record.id)) as undoing:
            undoing.carry_out(undoing.plan(overwrites_newer=overwrites_newer), settings)
        records.prune(settings)
    assert Path("a").read_text() == "a\n"
    assert record.id not in records.shelf().ids()


def test_a_run_can_be_undone_again_after_its_undo_was():
    record = run_here("echo one > a", "a")
    undo(undo(record))
    assert newer(record) == set()


def test_an_apply_is_undone():
    before = tree()
    undo(apply({"a": "new", "d/b": None, "e/": None, "e/f": "made"}))
    assert tree() == before


def test_after_an_apply_all_that_is_neither_before_nor_after_is_newer():
    record = apply({"a": "new", "d/b": None, "made": "made", "other": "other"})
    sh("rm a; echo mine > d/b; chmod +x made")
    assert (changed(plans(record)[0]), newer(record)) == ({"other"}, {"a", "d/b", "made"})


def test_a_folder_that_has_gained_files_stays():
    record = apply({"e/": None, "e/f/": None, "e/f/made": "made"})
    Path("e/f/mine").write_text("mine")
    assert newer(record) == set()
    undo(record, overwrites_newer=True)
    assert {*tree("e")} == {".", "f", "f/mine"}


def test_a_copy_that_the_user_has_worked_in_stays_whole():
    record = run_here("cp -a d e", "e")
    Path("e/deep/mine").write_text("mine")
    after = tree()
    undo(record, overwrites_newer=True)
    assert tree() == after


def test_a_folder_in_the_place_of_a_file_is_newer_if_anything_in_it_is():
    before, record = tree(), run_here("rm a; mkdir -p a/b; echo run > a/run", "a")
    Path("a/b/mine").write_text("mine")
    assert plans(record)[0].is_empty
    undo(record, overwrites_newer=True)
    assert tree() == before


def test_folders_that_are_missing_above_a_file_are_made():
    record = run_here("rm d/deep/c", "d/deep/c")
    shutil.rmtree("d")
    undo(record)
    assert Path("d/deep/c").read_text() == "c\n"


def test_nothing_is_written_through_a_link_that_has_appeared(tmp_path):
    record = run_here("rm d/deep/c", "d/deep/c")
    sh("mkdir -p ../outside/deep; rm -rf d; ln -s ../outside d")
    assert plans(record)[0].is_empty
    undo(record, overwrites_newer=True)
    assert not os.path.islink("d")
    assert Path("d/deep/c").read_text() == "c\n"
    assert os.listdir(tmp_path / "outside/deep") == []


def test_a_fifo_is_named_and_never_opened():
    record = run_here("rm a d/b; mkfifo a", "a", "d/b")
    plan, _ = plans(record)
    assert (changed(plan), [*plan.obstacles]) == ({"d/b"}, [os.path.abspath("a")])


def test_a_git_folder_that_was_kept_without_its_contents_loses_none():
    sh("git init -q")
    tick()
    before, path = tree(".git"), os.path.abspath(".git")
    with records.shelf().draft() as draft:
        record = records.publish(draft, "run", "chmod", os.getcwd(), [Change(path, read_state(path), None)])
    sh(f"chmod 700 .git; touch {record.end_mark}")
    undo(record)
    assert tree(".git") == before


def test_a_file_that_changes_while_the_user_reads_stops_it_all():
    with Undo.of(run_here("rm d/b; echo run > a", "a", "d/b")) as undoing:
        plan = undoing.plan(overwrites_newer=False)
        Path("a").write_text("mine")
        with pytest.raises(Conflict):
            undoing.carry_out(plan, UndoSettings())
    assert not os.path.exists("d/b")


def test_a_damaged_content_stops_it_all():
    record = run_here("rm a d/b", "a", "d/b")
    after = tree()
    Path(records.shelf().path(record.id, "pack")).write_text("a\nx\n")
    with pytest.raises(NotWritten, match="damaged"):
        undo(record)
    assert tree() == after
