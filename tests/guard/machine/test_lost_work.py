"""git's own commands. Some are then run in the scratch repository, to see what they really take."""

from pathlib import Path

import pytest

from shellguard.guard.machine.losses.lost_work import IN_SUBMODULES
from tests.guard.machine.scratch import facts, git, judged, level, lost, messages, write

pytestmark = pytest.mark.usefixtures("repository")


@pytest.mark.parametrize(
    "line",
    [
        "reset --hard",
        "reset --hard other",
        "checkout -f main",
        "checkout -f other",
        "switch --discard-changes main",
        "checkout HEAD -- .",
        "checkout other -- .",
        "checkout other src",
        "checkout .",
        "checkout src",
        "checkout -- '*.py'",
        "restore .",
        "restore -SW .",
        "restore src/b.py",
        "restore -s other -SW .",
        "rm -f app.py",
        "read-tree -u --reset HEAD",
        "checkout-index -af",
        "-C src checkout HEAD .",
    ],
)
def test_what_is_found_is_what_git_takes(line):
    git("switch -c other")
    write({"extra.py": "theirs\n", "same.py": "same\n"})
    git("add .")
    git("commit -m other")
    git("switch main")
    work = {"app.py": "staged\n", "src/a.py": "not staged\n", "extra.py": "mine\n", "untracked.py": "x"}
    write({**work, "same.py": "same\n"})
    git("add app.py")
    found = lost(f"git {line}")
    assert judged(f"git {line}").stop == bool(found)
    git(line)
    assert found == {
        name for name, text in work.items() if not Path(name).exists() or Path(name).read_text() != text
    }


def test_a_clean_tree_gets_a_hint():
    write({"untracked.py": "x"})
    Path("src/a.py").unlink()
    assert messages("git reset --hard") == [
        "nothing would be lost, though it discards your uncommitted changes"
    ]
    assert level("git reset --hard") == level("git fetch && git checkout -- .") == "note"
    write({"app.py": "changed\n"})
    assert messages("git reset --hard") == ["discards your uncommitted changes: app.py"]


def test_a_change_that_git_is_told_to_assume_away_is_lost_too():
    git("update-index --assume-unchanged app.py")
    write({"app.py": "changed\n"})
    assert lost("git reset --hard") == {"app.py"}


@pytest.mark.parametrize(
    "text",
    [
        'git reset --hard; git -C "$(pick)" reset --hard',
        "git --git-dir=../x reset --hard",
        "GIT_DIR=../x git reset --hard",
        "cd ..; git reset --hard",
        "cd missing; git reset --hard",
        "git reset --hard no-such-branch",
        "git reset --hard $COMMIT",
        "ssh host git reset --hard",
        "git reflog expire --expire=now --all",
        "hg purge",
    ],
)
def test_what_was_not_seen_is_not_lowered(text):
    assert level(text) == "caution"


@pytest.mark.parametrize(
    "options", ["", "-d", "-x", "-dx", "-X", "-dX", "src", "new", "-x '*.env'", "-d -e '*.txt'", "-dx -e new"]
)
def test_clean_agrees_with_its_dry_run(options):
    names = "top.txt top.env src/c.py src/c.env new/a.txt new/b.md new/a.env keys/a.env keys/b.env"
    write({".git/info/exclude": "*.env\n", **dict.fromkeys(names.split(), "x")})
    listed = [Path(line.removeprefix("Would remove ")) for line in git(f"clean -n {options}").splitlines()]
    files = {str(each) for path in listed for each in (path, *path.rglob("*")) if each.is_file()}
    assert lost(f"git clean -f {options}") == files


def test_a_clean_of_only_build_output_is_lowered():
    write(dict.fromkeys(["dist/app.js", "run.log", "src/__pycache__/a.pyc", "node_modules/a/.env"], "x"))
    assert level("git clean -fdx") == "note"


def test_a_stash_is_not_advised_for_what_it_would_not_keep():
    write({".git/info/exclude": ".env\n", ".env": "A=1\n", "new.py": "x"})
    assert "keep a copy with `git stash -u`" in judged("git clean -f").findings[0].advice
    assert "leaves ignored files out" in judged("git clean -fx").findings[0].advice


def test_clean_takes_a_repository_only_when_forced_twice():
    git("init other")
    git("-C other commit --allow-empty -m first")
    assert level("git clean -fd") == "note"
    assert messages("git clean -ffd") == ["drops 1 unpushed commit in other"]


def test_stashes():
    assert level("git stash clear") == "note"
    assert level("git stash && git stash drop") == "caution"
    for content in ("2", "3"):
        write({"app.py": content})
        git("stash")
    assert messages("git stash clear") == ["drops 2 stashes"]
    assert messages("git stash drop") == ["drops one of 2 stashes"]


def test_commits_that_nothing_else_leads_to(publish):
    git("switch -c topic")
    git("commit --allow-empty -m second")
    git("commit --allow-empty -m third")
    assert messages("git branch -D topic") == ["drops 2 commits that no other branch or tag has"]
    assert messages("git reset --hard HEAD~1") == ["drops 1 commit that no other branch or tag has"]
    assert level("git branch kept && git reset --hard main") == "note"
    assert level("git switch main && git merge topic && git branch -D topic") == "note"
    git("branch twin")
    assert level("git branch -D twin") == level("git reset --hard main") == "note"
    assert level("git branch -D twin; git reset --hard main") == "caution"
    publish()
    assert level("git branch -D topic twin") == "note"
    assert level("git push origin -d topic twin && git branch -D topic twin") == "caution"
    assert level("git commit -am x && git reset --hard origin/topic") == "caution"


def test_a_reset_after_a_checkout_is_about_that_branch(publish):
    git("branch topic")
    publish()
    git("commit --allow-empty -m more")
    git("switch topic")
    assert level("git reset --hard origin/main") == "note"
    assert level("git checkout main && git reset --hard origin/main") == "caution"


def test_a_remote_branch_that_may_be_pruned_is_no_copy(publish):
    git("switch -c topic")
    git("commit --allow-empty -m more")
    git("switch main")
    publish()
    assert (
        level("git fetch && git branch -D topic")
        == level("git fetch -p && git reset --hard origin/main")
        == "note"
    )
    assert level("git fetch -p && git branch -D topic") == "caution"


def test_worktrees():
    git("worktree add ../fix")
    assert level("git worktree remove -f ../fix") == "note"
    assert level("git worktree remove -f fix") == "caution"
    write({"../fix/new.py": "x"})
    assert lost("git worktree remove -f ../fix") == {"../fix/new.py"}


def test_submodules():
    git("-c protocol.file.allow=always submodule add ./ lib")
    git("commit -m lib")
    assert level("git submodule deinit -f lib") == "note"
    write({"lib/app.py": "changed\n"})
    assert level("git reset --hard") == "note"
    assert (
        lost("git submodule deinit -f lib") == lost("git -c submodule.recurse reset --hard") == {"lib/app.py"}
    )
    git("config submodule.recurse yes")
    assert IN_SUBMODULES in facts("git reset --hard")
