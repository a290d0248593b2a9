from pathlib import Path

import pytest

from shellguard.guard.machine.lost_work import SAVED_FIRST
from shellguard.wording import count, some_of
from tests.guard.machine.scratch import facts, git, write

pytestmark = pytest.mark.usefixtures("repository")
NO_CHANGES = "It would lose no changes to tracked files now."


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("git reset --hard", '2 files: "app.py", "src/a.py"'),
        ("git checkout -f main", '2 files: "app.py", "src/a.py"'),
        ("git switch --discard-changes main", '2 files: "app.py", "src/a.py"'),
        ("git checkout HEAD -- .", '2 files: "app.py", "src/a.py"'),
        ("git restore -SW .", '2 files: "app.py", "src/a.py"'),
        ("git checkout .", '1 file: "src/a.py"'),
        ("git restore .", '1 file: "src/a.py"'),
        ("git rm -f app.py", '1 file: "app.py"'),
        ("cd src && git checkout HEAD -- .", '1 file: "src/a.py"'),
        ("cd ..; git -C shop -C src checkout HEAD .", '1 file: "src/a.py"'),
    ],
)
def test_staged_and_unstaged_changes(text, lost):
    write({"app.py": "staged\n", "src/a.py": "not staged\n", "untracked": ""})
    git("add app.py")
    assert facts(text) == [f"It would lose the uncommitted changes in {lost}."]


@pytest.mark.parametrize("first", ["git stash", "git stash push -u", "git -C . commit -am done"])
def test_changes_that_the_paste_puts_away_first_are_not_simply_called_lost(first):
    write({"app.py": "changed\n"})
    assert facts(f"{first} && git reset --hard")[1:] == [SAVED_FIRST]
    assert facts(f"git reset --hard && {first}")[1:] == []
    assert facts("git stash pop && git reset --hard")[1:] == []


def test_nothing_to_lose():
    write({"src/a.py": "changed\n"})
    assert facts("git restore src/b.py") == [NO_CHANGES]


def test_nothing_to_lose_is_not_said_for_part_of_a_paste():
    assert facts("git reset --hard") == [NO_CHANGES]
    assert facts('git reset --hard; git -C "$(pick)" reset --hard') == []


@pytest.mark.parametrize(
    "text", ["git --git-dir=../x reset --hard", "GIT_DIR=../x git reset --hard", "cd ..; git reset --hard"]
)
def test_another_repository_is_not_taken_for_this_one(text):
    write({"app.py": "changed\n"})
    assert facts(text) == []


@pytest.mark.parametrize("options", ["", "-d", "-x", "-dx", "-X", "-dX", "src", "new", "-d -e '*.txt'"])
def test_clean_agrees_with_its_dry_run(options):
    names = "top.txt top.log src/c.py src/c.log new/a.txt new/b.md new/a.log logs/a.log logs/b.log"
    write(dict.fromkeys(names.split(), ""))
    listed = [Path(line.removeprefix("Would remove ")) for line in git(f"clean -n {options}").splitlines()]
    files = [str(each) for path in listed for each in (path, *path.rglob("*")) if each.is_file()]
    assert facts(f"git clean -f {options}") == [
        f"It would delete {count(len(files), 'untracked file')}: {some_of(files)}."
    ]


def test_clean_takes_a_repository_only_when_forced_twice():
    git("init vendor")
    assert facts("git clean -fd") == ["It would delete no files now."]
    assert facts("git clean -ffd") == ['It would delete 1 whole repository: "vendor/".']


def test_stashes():
    assert facts("git stash clear") == ["There are no stashes now."]
    for content in ("2", "3"):
        write({"app.py": content})
        git("stash")
    assert facts("git stash clear") == ["It would delete 2 stashes."]
    assert facts("git stash drop") == ["It would delete one of 2 stashes."]


def test_commits_that_nothing_else_leads_to():
    git("switch -c topic")
    git("commit --allow-empty -m second")
    git("commit --allow-empty -m third")
    assert facts("git branch -D topic") == ["It would drop 2 commits that no other branch or tag has."]
    assert facts("git reset --hard HEAD~1") == ["It would drop 1 commit that no other branch or tag has."]
    git("update-ref refs/remotes/origin/topic HEAD")
    assert facts("git branch -D topic") == ['Every commit on "topic" is also on another branch or tag.']
    assert facts("git reset --hard main") == [NO_CHANGES]


def test_it_does_not_promise_no_loss_where_git_goes_into_submodules():
    write({".gitmodules": ""})
    assert facts("git reset --hard") == [NO_CHANGES]
    assert "inside submodules" in facts("git -c submodule.recurse reset --hard")[0]
    git("config submodule.recurse yes")
    (sentence,) = facts("git reset --hard")
    assert "inside submodules" in sentence
