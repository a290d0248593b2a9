"""`shellguard undo`, as the user meets it."""

# ruff: noqa: F811

import json
import os
import time
from pathlib import Path

import pytest

from shellguard.box.project import trials
from shellguard.guard.undo import records
from tests.guard.undo.undoing import folder, run_here, sh, tree  # noqa: F401
from tests.support.state import DAY, first_release, shellguard, state  # noqa: F401

pytestmark = pytest.mark.slow

PASTE = "rm -rf billing; echo run > a; chmod 600 b; echo run > made"
# The repository that the stored sample was made in, as its run left it.
SAMPLE_REPOSITORY = """
    export GIT_AUTHOR_DATE='@1700000000 +0000' GIT_COMMITTER_DATE='@1700000000 +0000'
    rm -rf ./*; git init -q; echo one > app.py; git add .; git commit -qm one
"""


@pytest.fixture(autouse=True)
def files(folder):
    sh("mkdir billing; echo a > a; echo b > b; echo invoice > billing/invoice.py")


@pytest.fixture
def record():
    return run_here(PASTE, "billing", "a", "b", "made")


def answer(command, *questions_and_keys):
    with command.terminal("undo") as terminal:
        for question, keys in questions_and_keys:
            terminal.wait_for(question)
            terminal.send_blind(keys)
        return terminal.wait_for_exit(), terminal.text


def test_off_a_terminal_it_only_shows(shellguard, record):
    after = tree()
    result = shellguard("undo", stdin="y\n")
    assert result.returncode == 1
    assert "no terminal to ask on. --yes" in result.stderr
    first, *rest = (" ".join(line.split()) for line in result.stdout.splitlines() if line)
    assert first.startswith(f"Copy {record.id}: before the run ")
    assert first.endswith(f" ago, in {os.getcwd()}")
    assert rest == [
        f"│ {PASTE}",
        "Undoing it would:",
        "bring back billing/invoice.py",
        "replace a",
        "remove made",
        "set the mode b",
    ]
    assert tree() == after


def test_a_second_undo_undoes_the_first(shellguard):
    before = tree()
    run_here(PASTE, "billing", "a", "b", "made")
    after = tree()
    assert (shellguard("undo", "--yes").returncode, tree()) == (0, before)
    assert (shellguard("undo", "--yes").returncode, tree()) == (0, after)


@pytest.mark.parametrize(
    ("keys", "status", "content"), [("y\n", 0, "a\n"), ("\n", 1, "run\n"), ("\x04", 1, "run\n")]
)
def test_on_a_terminal_it_asks(shellguard, record, keys, status, content):
    assert answer(shellguard, ("Undo it? [y/N]", keys))[0] == status
    assert Path("a").read_text() == content


@pytest.mark.parametrize(
    ("keys", "status", "content", "is_back"),
    [("y\n", 0, "mine", True), ("o\n", 0, "a\n", True), ("n\n", 1, "mine", False)],
)
def test_newer_work_is_left_or_overwritten_as_the_user_says(
    shellguard, record, keys, status, content, is_back
):
    Path("a").write_text("mine")
    assert answer(shellguard, ("[y/o/N]", keys))[0] == status
    assert (Path("a").read_text(), os.path.exists("billing")) == (content, is_back)


def test_yes_never_overwrites_newer_work(shellguard, record):
    Path("a").write_text("mine")
    for arguments in ((), (record.id,)):
        result = shellguard("undo", *arguments, "--yes")
        assert result.returncode == 1
        assert "replace a" in " ".join(result.stdout.partition("newer work")[2].split())
        assert f"`shellguard undo {record.id}` on a terminal" in result.stdout
        assert (Path("a").read_text(), os.path.exists("billing")) == ("mine", True)


def test_a_run_that_changed_nothing_says_so(shellguard, record):
    run_here("true", "a")
    result = shellguard("undo")
    assert result.returncode == 0
    assert "Nothing to undo" in result.stdout
    assert "shellguard undo --list" in result.stdout


def test_if_its_own_copy_fails_it_waits_for_a_yes(shellguard):
    shellguard.configure("[undo]\nsize_mib = 1")
    run_here("head -c 2000000 /dev/zero > a", "a")
    result = shellguard("undo", "--yes")
    assert (result.returncode, os.path.getsize("a")) == (1, 2_000_000)
    assert "no copy can be kept" in result.stderr
    assert answer(shellguard, ("Undo it?", "y\n"), ("Go on", "n\n"))[0] == 1
    assert os.path.getsize("a") == 2_000_000
    assert answer(shellguard, ("Undo it?", "y\n"), ("Go on", "y\n"))[0] == 0
    assert Path("a").read_text() == "a\n"


@pytest.mark.parametrize("settings", ["[undo]\nenabled = false", "[undo\nbroken"])
def test_it_works_and_keeps_a_copy_whatever_the_settings(shellguard, record, settings):
    shellguard.configure(settings)
    assert shellguard("undo", "--yes").returncode == 0
    assert [records.load(each).deed for each in records.shelf().ids()] == ["undo", "run"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can look into any folder")
def test_it_goes_on_into_a_folder_that_it_has_opened(shellguard):
    before = tree()
    run_here("chmod 600 billing/invoice.py billing", "billing")
    assert (shellguard("undo", "--yes").returncode, tree()) == (0, before)


def test_long_lists_are_folded_by_folder(shellguard):
    sh("mkdir -p big/x big/y; touch big/x/{1..30} big/y/{1..30} big/top")
    run_here("rm -rf big a", "big", "a")
    rows = " ".join(shellguard("undo").stdout.partition("bring back")[2].split())
    assert rows == "a big/top big/x/ (30 files) big/y/ (30 files)"


def test_names_and_texts_are_made_printable(shellguard):
    sh("touch $'\\e[2Jodd\\n\\xff'")
    run_here("rm ./*odd* # \x1b[2J", os.fsdecode(b"\x1b[2Jodd\n\xff"))
    shown = shellguard("undo").stdout
    assert "^[[2Jodd^J<0xFF>" in shown
    assert "\x1b" not in shown + shellguard("undo", "--list").stdout


def test_gits_part_is_shown_in_words(shellguard):
    sh("git init -q; git add .; git commit -qm one; git branch old; echo 2 > a; git stash push -qm draft")
    sh("echo 3 > b; git add b")
    run_here("git branch -D old; git stash drop; git reset --hard")
    shown = " ".join(shellguard("undo").stdout.split())
    assert "bring back the branch old, at " in shown
    assert 'bring back the stash "On main: draft" put the index back for: b' in shown


def test_the_list_has_each_copy_and_drops_expired_ones(shellguard, record):
    old = run_here("rm a", "a")
    os.utime(records.shelf().path(old.id, "entry.json"), (time.time() - 8 * DAY,) * 2)
    first, second = shellguard("undo", "--list").stdout.splitlines()
    assert first == f"{record.id}  run    {PASTE}"
    assert f" ago in {os.getcwd()}: 3 files, " in second
    assert second.endswith(", expires in 7 days")
    assert not os.path.exists(records.shelf().path(old.id))


@pytest.mark.parametrize(
    "damage",
    [
        {"changes": 5},
        {"time": "noon"},
        {"text": None},
        {"changes": [["relative", None, None]]},
        {"changes": [["/a", ["file", "mode"], None]]},
        {"repositories": [{"top": 1}]},
    ],
)
def test_a_damaged_copy_is_named_and_hides_no_other(shellguard, record, damage):
    damaged = run_here("rm b", "b").id
    entry = Path(records.shelf().path(damaged, "entry.json"))
    entry.write_text(json.dumps(json.loads(entry.read_text()) | damage))
    listing = shellguard("undo", "--list")
    assert (listing.returncode, record.id in listing.stdout) == (0, True)
    assert f"{damaged}  this copy is damaged" in listing.stdout
    result = shellguard("undo", "--yes")
    assert (result.returncode, "is damaged" in result.stderr) == (2, True)
    assert shellguard("undo", record.id, "--yes").returncode == 0


@pytest.mark.parametrize("wanted", ["abcdef", "../work", ""])
def test_an_unknown_id_is_named(shellguard, record, wanted):
    result = shellguard("undo", wanted, "--yes")
    assert result.returncode == 2
    assert f'there is no copy "{wanted}"' in result.stderr


def test_with_no_copy_it_says_how_one_comes_about(shellguard):
    result = shellguard("undo")
    assert (result.returncode, "there is nothing to undo" in result.stderr) == (1, True)
    assert "No copy is kept" in shellguard("undo", "--list").stdout


def test_clear_deletes_copies_and_trials(shellguard, record):
    with trials.shelf().draft() as draft:
        draft.publish({})
    assert shellguard("undo", "--clear").stdout == "Deleted 1 copy and 1 trial.\n"
    assert os.listdir(records.shelf().folder) == os.listdir(trials.shelf().folder) == [".gitignore"]


def test_uninstalling_says_that_the_copies_stay(shellguard, record):
    assert "Kept 1 copy for undo" in shellguard("uninstall").stdout
    assert records.shelf().ids() == [record.id]


def test_the_first_format_still_opens(shellguard, first_release, state):
    sh(SAMPLE_REPOSITORY)
    (entry,) = state.glob("undo/v1/*/entry.json")
    entry.write_text(entry.read_text().replace("/home/dev/shop", os.getcwd()))
    Path("app.py").touch()  # the run came after its record
    entry.with_name("ended").touch()
    result = shellguard("undo", "--yes")
    assert result.returncode == 0, result
    assert sh("git status --porcelain; git show :app.py old:app.py; git stash list --format=%gs") == (
        "MM app.py\n?? billing/\nstaged\nold\nOn main: draft\n"
    )
    assert sh("cat app.py billing/latest; readlink billing/latest") == "edited\ninvoice\ninvoice.py\n"
    assert os.stat("billing/invoice.py").st_mode & 0o777 == 0o600
