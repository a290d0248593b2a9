import os

import pytest

from shellguard.analysis.place import NOWHERE, Place
from shellguard.wording import size
from tests.guard.machine.scratch import facts, git, local, write


def amount(text):
    return facts(text)[0]


def test_files_and_bytes_are_counted():
    write({"~/Documents/a": "x" * 1500, "~/Documents/deep/.b": "x" * 1000, "~/other": "x"})
    assert facts("rm -rf ~/Documents") == ["It would delete 2 files (2.5 kB).", "2 files are not in git."]


def test_nothing_is_there():
    assert facts("rm -rf ~/Documents") == ["Nothing is there now."]


def test_an_empty_folder(folder):
    (folder / "old").mkdir()
    assert facts("rm -rf old") == ["It would delete no files now."]


def test_a_cd_that_would_fail_is_not_taken_for_nothing_to_lose(folder):
    write({"thesis.tex": "x"})
    assert facts("cd old; rm -rf *") == [
        f'The folder that it means to work in is not there now: "{folder}/old".'
    ]


def test_each_finding_of_one_command_has_its_own_facts():
    write({"~/Documents/a": "1", "old/a": "22", "old/b": "22", "node_modules/a": "4444"})
    result = local("rm -rf node_modules old ~/Documents")
    assert {finding.message: sentences[0] for finding, sentences in result.facts.items()} == {
        "deletes ~/Documents": "It would delete 1 file (1 byte).",
        "deletes old": "It would delete 2 files (4 bytes).",
    }


def test_what_git_could_not_bring_back(repository):
    assert facts("rm -rf src")[1:] == ["All of that is committed in git."]
    write({"src/new.py": "", "src/run.log": "", "src/a.py": "changed\n", "app.py": "outside\n"})
    assert facts("rm -rf src")[1:] == ["2 files are not in git.", "1 tracked file has uncommitted changes."]


def test_a_change_that_git_is_told_to_overlook_is_not_called_committed(repository):
    git("update-index --assume-unchanged src/a.py")
    write({"src/a.py": "changed\n"})
    assert facts("rm -rf src") == ["It would delete 2 files (10 bytes)."]


def test_a_repository_that_goes_too_is_no_comfort(repository):
    write({"notes": ""})
    assert facts("cd ..; rm -rf shop")[1:] == [
        "That includes the history of 1 git repository, with any commits that were never pushed.",
        "1 file is not in git.",
    ]


def test_a_wildcard_leaves_hidden_files():
    write({"a": "1", "b/.c": "1", ".env": "1"})
    assert amount("rm -rf *") == "It would delete 2 files (2 bytes)."


def test_brackets_may_be_part_of_a_name():
    write({"app/[id]/page.tsx": "1"})
    assert amount("rm -rf 'app/[id]'") == "It would delete 1 file (1 byte)."


def test_a_search_is_an_upper_bound_that_takes_in_hidden_files():
    write({"~/a.pdf": "1", "~/.hidden/B.PDF": "1", "~/c.txt": "1"})
    assert amount("find ~ -iname '*.pdf' -mtime +30 -delete") == "It would pick from 2 files (2 bytes)."


def test_links_are_not_followed_out_of_the_tree(folder, home):
    write({"old/a": "1", "~/big/a": "x" * 5000})
    os.symlink("../big", folder / "old/loop")
    os.symlink(home / "big", folder / "old/out")
    assert amount("rm -rf old") == f"It would delete 3 files ({7 + len(str(home / 'big'))} bytes)."


def test_a_named_link_is_pointed_out(folder, home):
    write({"~/big/a": "1", "~/big/b": "1"})
    os.symlink(home / "big", folder / "old")
    first, second, *_ = facts("rm -rf old/")
    assert first.startswith("It would delete 1 file ")
    assert second.startswith(f'What lies behind the link "{folder}/old" is not counted')


def test_a_link_that_a_wildcard_would_cross_makes_it_a_lower_bound(folder, home):
    write({"a/data/x": "1", "~/big/data/x": "1"})
    os.symlink(home / "big", folder / "b")
    assert amount("rm -rf */data") == "It would delete at least 1 file (1 byte)."


def test_a_fifo_is_counted_and_not_opened(folder):
    (folder / "old").mkdir()
    os.mkfifo(folder / "old/pipe")
    assert amount("rm -rf old") == "It would delete 1 file (0 bytes)."


@pytest.mark.parametrize("text", ['rm -rf "$OUT"/*', 'cd sub; rm -rf "$NEAR"/*', "d=sub; rm -rf $d/old"])
def test_variables_are_filled_in(text, folder, monkeypatch):
    write({"sub/old/a": "123"})
    monkeypatch.setenv("OUT", str(folder / "sub/old"))
    monkeypatch.setenv("NEAR", "old")
    assert amount(text) == "It would delete 1 file (3 bytes)."


@pytest.mark.parametrize(
    "text",
    [
        'rm -rf "$NOT_SET"/*',
        'unset OUT; rm -rf "$OUT"/*',
        'rm -rf "${OUT%/*}"/*',
        'rm -rf "${OUT:-old}"',
        "rm -rf $SPACED/*",
        "ssh host rm -rf old",
        "echo 'rm -rf ~/Documents' >> ~/.bashrc",
    ],
)
def test_no_facts_on_what_is_unknown_elsewhere_or_later(text, folder, monkeypatch):
    write({"old/a": "1", "~/Documents/a": "1"})
    monkeypatch.setenv("OUT", str(folder / "old"))
    monkeypatch.setenv("SPACED", "old new")
    assert facts(text) == []


def test_the_paste_is_not_evaluated(folder):
    write({"old/a": "1"})
    assert amount("rm -rf old $(touch marker)") == "It would delete 1 file (1 byte)."
    assert not (folder / "marker").exists()


def test_a_mangled_paste_gets_the_facts_of_its_repair():
    write({"old/a": "1"})
    assert amount("$ rm \N{EN DASH}rf old") == "It would delete 1 file (1 byte)."


@pytest.mark.parametrize(
    ("number", "said"), [(999, "999 bytes"), (1000, "1.0 kB"), (35_400_000, "35 MB"), (999_999, "1.0 MB")]
)
def test_sizes(number, said):
    assert size(number) == said


@pytest.mark.parametrize(("tracked", "typed"), [("docs/a", "DOCS/A"), ("caf\u00e9/a", "CAFE\u0301/a")])
def test_another_spelling_of_a_tracked_file_is_that_file(repository, tracked, typed):
    write({tracked: "x"})
    git("add .")
    git("commit -m more")
    folder = os.path.dirname(typed)
    os.mkdir(folder)
    os.link(tracked, typed)  # one file under both names, as on APFS
    assert facts(f"rm -rf {folder}")[1:] == ["All of that is committed in git."]
    write({tracked: "changed"})
    assert facts(f"rm -rf {folder}")[1:] == ["1 tracked file has uncommitted changes."]
    os.unlink(typed)
    write({typed: "x"})
    assert facts(f"rm -rf {folder}")[1:] == ["1 file is not in git."]


def test_the_facts_are_of_the_place_that_is_given_and_not_of_this_process(tmp_path, monkeypatch):
    write({"old/here": "x", "~/old/here": "x"})
    write({tmp_path / name: "xx" for name in ("shop2/old/a", "home2/old/a", "home2/old/b", "named/a")})
    monkeypatch.setenv("OLD", "old")
    place = Place(str(tmp_path / "shop2"), str(tmp_path / "home2"), {"OLD": str(tmp_path / "named")})
    amounts = [facts(f"rm -rf {path}", place=place)[0] for path in ("old", "~/old", "$OLD/*")]
    assert amounts == [
        f"It would delete {each}." for each in ("1 file (2 bytes)", "2 files (4 bytes)", "1 file (2 bytes)")
    ]
    assert facts("rm -rf old ~/old", place=NOWHERE) == []
