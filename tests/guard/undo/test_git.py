"""Real git is the oracle: a paste runs in a scratch repository, and after the undo git must tell the same."""

import os
from pathlib import Path

import pytest

from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.git import keep_repositories, steps
from shellguard.guard.undo.records import CannotKeep
from shellguard.guard.undo.restore import PartlyDone, Undo
from shellguard.guard.undo.transaction import Conflict, NotWritten
from tests.guard.undo.undoing import (
    IS_THOROUGH,
    PRUNE,
    PRUNE_ALL_BUT_STASHES,
    folder,  # noqa: F401
    from_model,
    keep,
    newer,
    picture,
    plans,
    run_here,
    sh,
    stakes_of,
    tree,
    undo,
)

pytestmark = pytest.mark.slow

HISTORY = """
    git init -q; mkdir src docs; printf '*.log\\nbuild/\\n' > .gitignore
    for name in a b c d e src/f docs/g; do echo "$name 1" > $name; done
    git add .; git commit -qm one; git tag -a -m first v1
    git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main
    git checkout -qb old; echo old > src/f; mkdir -p new/deep; echo old > new/deep/h; echo theirs > notes
    git rm -qr docs; ln -s src docs; git add .; git commit -qm old; git branch -qu origin/main
    git checkout -qb tagged main; git commit -q --allow-empty -m tagged; git tag -a -m only v2
    git checkout -q main; git branch -qD tagged; git branch --track merged origin/main
    echo 2 > src/f; git commit -qam two; echo 3 > three; chmod +x three; git add .; git commit -qm three
    git update-ref refs/keep/it $(git commit-tree -m kept HEAD^{tree})
"""
STASHES = """
    echo s1 > e; git stash push -qm first; echo s2 > e; echo new > stashed; git stash push -qum second
    echo s3 > src/f; git stash -q
"""
WORK = """
    echo staged > a; git add a; echo edited > a
    echo staged > b; git add b; rm b
    echo edited > c; chmod 600 c; rm d
    echo added > added; git add added; echo intended > intended; git add -N intended
    echo mine > notes; mkdir -p build scratch/empty; echo x > build/out; echo y > scratch/y
    echo z > debug.log
    echo odd > $'src/odd \\n"\\xff name'
"""
UPSTREAM = """
    git clone -q ../remote.git ../other; cd ../other; mkdir -p up/stream; echo up > up/stream/file
    echo up > e; echo up > notes; git rm -q docs/g; ln -s a link; git add .; git commit -qm up; git push -q
"""
PASTES = [
    "git reset --hard && git clean -fdx",
    "git restore a b && git rm -f intended && git reset --merge HEAD~1",
    "git reset --soft HEAD~2",
    "git reset -- a",
    "git fetch && git reset --hard origin/main && git clean -fd",
    "git add -A && git commit -m work && git reset --hard HEAD~2",
    "git commit --amend -am other",
    "git checkout old -- new notes",
    "git checkout -fB old v1",
    "git checkout --orphan fresh && git add -A && git commit -m all && git branch -D main",
    "git clean -f && git switch --discard-changes old",
    "git restore -SW --source=old .",
    "echo c | git restore --pathspec-from-file=-",
    "git rm -f .gitignore && git clean -fd",
    "git mv -f e c",
    "git stash drop 'stash@{1}'",
    "git reset --hard && git stash pop 1",
    "git branch -M merged old",
    "git branch | grep -v main | xargs git branch -D",
    "git fetch . +main:old",
    "git tag -d v1 v2",
    "git update-ref -d refs/keep/it",
    "git read-tree --reset -u old",
    "git reset --hard && git clean -fd && git fetch && git rebase origin/main",
    "git reset --hard && git clean -f && git pull --no-rebase",
]
OTHER_SPELLINGS = [
    "git reset --hard",
    "git reset --hard HEAD~2",
    "git reset --hard old",
    "git reset --keep HEAD~1",
    "git reset HEAD~2",
    "git reset && git clean -fd",
    "git reset --hard $(git rev-parse old)",
    "git fetch && git reset --hard origin/main",
    "git fetch && git checkout origin/main -- .",
    "git reset --hard HEAD~1 && git reset --hard HEAD~1",
    "git add -A && git reset --hard",
    "git checkout -- a c",
    "git checkout d",
    "git checkout .",
    "git checkout HEAD~2 src",
    "git checkout -f",
    "git checkout -f old",
    "git checkout -f v1",
    "git checkout -f old && git checkout merged && git checkout -",
    "git checkout -f old && git reset --hard v1",
    "git checkout -f -b fresh origin/main",
    "git switch -C old",
    "git restore .",
    "git restore --staged .",
    "cd src && git restore --source=v1 f",
    "git clean -f",
    "git clean -fdx",
    "git clean -fdX",
    "git clean -fdx -e notes",
    "git -C src clean -f",
    "git clean -f scr*",
    "git rm -f a c",
    "git rm -rf src",
    "git rm -rf --cached . && git clean -fdx",
    "git stash drop",
    "git stash clear",
    "git stash drop && git stash drop",
    "git stash drop 2",
    "git reset --hard && git stash pop",
    "git rm -f --cached intended && git stash -u && git stash drop",
    "git rm -f --cached intended && git stash && git reset --hard v1",
    "git branch -D old",
    "git branch -d merged",
    "git branch -f old v1",
    "git branch -M old",
    "git branch -D old && git branch old/sub",
    "git tag -f v2",
    "git update-ref -d HEAD",
]


@pytest.fixture
def repository(tmp_path_factory):
    """Its remote has one commit that it has not fetched. It is made once, and copied."""
    from_model(HISTORY + STASHES + WORK + UPSTREAM, tmp_path_factory.getbasetemp() / "undo-model")


def round_trip(paste, *, then=PRUNE_ALL_BUT_STASHES, top=".", is_redone=IS_THOROUGH):
    before = picture(top)
    record = run_here(paste)
    after = picture(top)
    assert after != before
    sh(then)
    with Undo.of(records.load(record.id)) as undoing:
        plan = undoing.plan(overwrites_newer=False)
        assert undoing.plan(overwrites_newer=True).without(plan).is_empty
        own = undoing.carry_out(plan, UndoSettings())
    assert picture(top) == before
    if not is_redone:
        return
    assert plans(record)[0].is_empty
    sh(then)
    assert newer(own) == set()
    undo(own)
    assert picture(top) == after


@pytest.mark.parametrize("paste", PASTES + OTHER_SPELLINGS * IS_THOROUGH)
def test_all_is_as_before(repository, paste):
    round_trip(paste)


def test_undoing_an_undo_leaves_all_as_the_run_did(repository):
    paste = "git checkout -f old; git branch -D main; git stash drop 1; git tag -d v2; git clean -fd"
    round_trip(paste, is_redone=True)


def test_stashes_come_back_after_every_reflog_has_expired(repository):
    before = picture()
    record = run_here("git stash drop && git reset --hard HEAD~2 && git branch -D old")
    sh(PRUNE)
    undo(record)
    assert picture() == before


def test_a_branch_comes_back_though_the_remote_has_lost_it_too(repository):
    sh("git push -q origin old")
    round_trip("git push origin --delete old && git branch -D old")


@pytest.mark.parametrize("paste", ["git reset --hard", "git rm -rf .", "git clean -fd"])
def test_before_the_first_commit(paste):
    sh("git init -q; echo 1 > a; git add a; echo 2 > a; echo 3 > b")
    round_trip(paste)


@pytest.mark.parametrize("paste", ["git checkout -f main", "git reset --hard v1"])
def test_commits_on_a_detached_head(repository, paste):
    sh("git checkout -q --detach; git commit -qm detached")
    round_trip(paste)


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_a_conflict_that_was_half_resolved(operation):
    sh(HISTORY + f"git {operation} old || true; echo resolved > src/f")
    status = sh("git status")
    record = run_here(f"git {operation} --abort")
    sh(PRUNE)
    undo(record)
    assert sh("git status") == status
    sh(f"git add src/f; git {operation} --continue")
    assert sh("git show HEAD:src/f") == "resolved\n"


def test_files_that_git_is_told_to_overlook(repository):
    sh("git update-index --assume-unchanged e; echo mine > e")
    sh("git update-index --skip-worktree three; rm three")
    round_trip("git reset --hard HEAD~2")


@pytest.mark.parametrize("setting", ["core.splitIndex true", "core.autocrlf true", "index.version 4"])
def test_other_ways_to_store_files(setting):
    sh(f"git config --global {setting}" + HISTORY + "rm e; git checkout e" + WORK)
    sh(UPSTREAM)
    round_trip("git fetch && git reset --hard origin/main")


def test_a_repository_with_longer_hashes():
    sh(HISTORY.replace("git init -q", "git init -q --object-format=sha256") + STASHES + WORK)
    round_trip("git stash clear; git reset --hard v1")


def test_a_bare_repository(repository):
    sh("git push -q origin old")
    record = run_here("git -C ../remote.git branch -D old")
    sh("cd ../remote.git; " + PRUNE)
    undo(record)
    assert sh("git -C ../remote.git show old:notes") == "theirs\n"


def test_in_a_linked_worktree(repository):
    sh("git worktree add -q ../linked old; cd ../linked; echo 1 > a; git add a; echo 2 > a")
    round_trip(
        "git -C ../linked reset --hard v1; git -C ../linked stash drop; git stash drop", top="../linked"
    )


def test_a_worktree_that_was_removed_with_its_only_commit(repository):
    sh("git worktree add -q --detach ../linked; cd ../linked; echo 1 > a; git commit -qam only")
    sh("cd ../linked; echo 2 > a; git add a; echo 3 > a")
    before = picture("../linked")
    record = run_here("git worktree remove -f linked")
    sh(PRUNE_ALL_BUT_STASHES)
    undo(record)
    assert picture("../linked") == before


@pytest.mark.parametrize(
    "paste",
    [
        "git submodule deinit -f lib",
        "git rm -f lib",
        "git reset --hard --recurse-submodules",
        "git submodule update --force",
        "git submodule foreach --recursive 'git clean -fd; git reset --hard'",
    ],
)
def test_work_in_a_submodule(paste):
    sh(
        HISTORY
        + "git submodule -q add ./ lib 2>/dev/null || git submodule -q add $PWD lib; git commit -qm lib"
    )
    sh("cd lib; echo 1 > a; git add a; echo 2 > a; echo mine > notes")
    before = picture(), picture("lib")
    undo(run_here(paste))
    assert (picture(), picture("lib")) == before


def test_clean_takes_a_repository_only_when_forced_twice(repository):
    sh("git init -q inner; cd inner; echo 1 > a; git add a; git commit -qm one; echo 2 > a")
    assert os.path.abspath("inner") not in stakes_of("git clean -fd").paths
    before = picture("inner")
    undo(run_here("git clean -ffd"))
    assert picture("inner") == before


def test_a_repository_that_comes_back_as_files(repository, monkeypatch):
    monkeypatch.chdir("..")
    before = picture("shop")
    undo(run_here("git -C shop stash clear && rm -rf shop", "shop"))
    assert picture("shop") == before


def test_history_that_was_begun_again_is_not_mixed_with_the_old(repository):
    before = picture()
    record = run_here("rm -rf .git && git init && git add . && git commit -m fresh", ".git")
    sh("touch a; git status")
    undo(record)
    assert picture() == before


def test_modes_come_back_though_git_has_looked_since(repository):
    before = tree(".git/objects"), tree()
    record = run_here("chmod -R go= .", ".")
    sh("git status")
    undo(record)
    assert (tree(".git/objects"), tree()) == before


@pytest.mark.parametrize("how", ["--depth=1", "--sparse --filter=blob:none"])
def test_a_clone_that_has_only_a_part(repository, how, monkeypatch):
    sh(f"git config uploadpack.allowFilter true; git clone -q {how} file://$PWD ../part")
    sh("git commit -qam more")
    monkeypatch.chdir("../part")
    sh("echo 1 > e; git commit -qam mine; echo 2 > a; git add a; echo 3 > a")
    round_trip("git fetch && git reset --hard origin/main")


def test_a_new_history_with_newer_commits_is_left_whole(repository):
    record = run_here("rm -rf .git && git init && git add . && git commit -m fresh", ".git")
    sh("git commit -q --allow-empty -m later")
    later = picture()
    assert plans(record)[0].is_empty
    undo(record)
    assert picture() == later


class TestStakes:
    def test_only_what_the_command_takes_is_named(self, repository):
        assert {*map(os.path.relpath, stakes_of("git checkout -- a e").paths)} == {"a"}
        assert {*map(os.path.relpath, stakes_of("git clean -fdX").paths)} == {"build", "debug.log"}

    @pytest.mark.parametrize(
        "paste",
        [
            "git status && git log",
            "git add -A && git commit -m work && git pull",
            "git clean -ndx",
            "git branch fresh; git tag v3; git stash",
            "git clone ../remote.git fresh && cd fresh && git reset --hard",
        ],
    )
    def test_nothing_is_at_stake(self, repository, paste):
        assert stakes_of(paste) == ([], [], [], [])

    @pytest.mark.parametrize(
        ("paste", "words"),
        [
            ("git stash drop", ["1 stash"]),
            ("git stash clear", ["3 stashes"]),
            ("git branch -D old", ["the branch old"]),
            ("git tag -d v1", ["the tag v1"]),
            ("git reset --hard HEAD~2", ["2 commits", "the staged changes"]),
        ],
    )
    def test_in_words(self, repository, paste, words):
        assert stakes_of(paste).in_words == words

    @pytest.mark.parametrize(
        ("paste", "words"),
        [
            ("git push -f origin main", "the push to origin"),
            ("git push https://me:secret@example.com/app.git", "the push to the remote"),
            ("git reflog expire --expire=now --all", "the loss of the reflog"),
            (
                'git -C "$(cat where)" reset --hard',
                "what `git reset` does where only the run will tell",
            ),
        ],
    )
    def test_what_cannot_be_undone(self, repository, paste, words):
        assert stakes_of(paste).beyond == [words]

    def test_keeping_and_looking_write_nothing_in_the_repository(self, repository):
        before = tree(".git")
        record = keep("git fetch; git reset --hard origin/main; git stash clear; git branch -D old")
        assert tree(".git") == before
        sh(record.text + "; " + PRUNE)
        after = tree(".git")
        assert plans(record)[0].steps
        assert tree(".git") == after

    def test_history_that_stays_is_not_copied(self):
        sh("git init -q; head -c 500000 /dev/urandom > big; git add .; git commit -qm one")
        sh("echo 1 > a; git add a; git commit -qm two")
        assert records.shelf().size(keep("git reset --hard HEAD~1").id) < 10_000

    def test_commits_beyond_the_limit_are_refused(self, repository):
        with records.shelf().draft() as draft, pytest.raises(CannotKeep, match="the limit is 100 bytes"):
            keep_repositories(stakes_of("git branch -D old").repositories, draft, 100)


def test_no_program_that_the_repository_names_is_run(repository, tmp_path):
    marker, armed, program = tmp_path / "ran", tmp_path / "armed", tmp_path / "program"
    program.write_text(f'#!/bin/sh\n[ -e {armed} ] && echo "$0 $*" >> {marker}\ncat\n')
    program.chmod(0o755)
    for hook in ("reference-transaction", "post-index-change", "post-checkout", "pre-auto-gc"):
        os.symlink(program, f".git/hooks/{hook}")
    for key in "filter.x.clean filter.x.smudge core.fsmonitor gpg.program diff.external core.pager".split():
        sh(f"git config {key} {program}")
    sh("git config log.showSignature true; echo '* filter=x' > .git/info/attributes")
    before = tree()
    armed.touch()
    record = keep("git fetch; git reset --hard origin/main; git stash clear; git branch -D old")
    armed.unlink()
    sh(record.text)
    Path(record.end_mark).touch()
    armed.touch()
    own = undo(record)
    assert tree() == before
    undo(own)
    assert not marker.exists()


def test_a_file_that_git_has_only_through_a_filter(repository):
    sh("git config filter.up.clean 'tr A-Z a-z'; git config filter.up.smudge 'tr a-z A-Z'")
    sh("echo 'e filter=up' > .git/info/attributes; rm e; git checkout -q e")
    undo(run_here("git fetch && git reset --hard origin/main"))
    assert Path("e").read_text() == "E 1\n"


class TestNewerWork:
    @pytest.mark.parametrize("then", ["true", PRUNE])
    def test_a_commit_made_since_stays_on_its_branch(self, repository, then):
        record = run_here("git reset --hard HEAD~1")
        sh(f"echo later > later; git add later; git commit -qm later; {then}")
        assert "refs/heads/main" in newer(record)
        undo(record)
        assert sh("git log -1 --format=%s; cat a later") == "later\nedited\nlater\n"
        own = undo(record, overwrites_newer=True)
        assert sh("git log -1 --format=%s") == "three\n"
        sh(PRUNE)
        undo(own)
        assert sh("git show HEAD:later") == "later\n"

    def test_a_branch_of_the_same_name_is_left_with_its_settings(self, repository):
        record = run_here("git branch -D old")
        sh("git branch old")
        assert newer(record) == {"refs/heads/old", "branch.old"}

    def test_a_change_staged_since_is_left(self, repository):
        record = run_here("git reset --hard")
        sh("echo later > a; git add a; echo later > b; git add b; rm b")
        undo(record)
        assert sh("git show :a :b :added; cat a c") == "later\nlater\nadded\nlater\nedited\n"

    def test_a_commit_since_is_not_staged_away(self, repository):
        record = run_here("git restore --staged a")
        sh("echo later > a; git commit -qm later a")
        assert newer(record) == {"a"}

    @pytest.mark.parametrize("paste", ["git reset --hard", "git fetch && git reset --hard origin/main"])
    def test_work_on_other_things_is_none_of_its_business(self, repository, paste):
        record = run_here(paste)
        sh("echo later >> scratch/y; echo later > later; git add later; git branch fresh; git tag v9")
        assert newer(record) == set()
        undo(record)
        assert sh("git show :later; cat scratch/y a") == "later\ny\nlater\nedited\n"

    def test_a_branch_that_was_only_kept_in_case_may_move_on(self, repository):
        record = run_here("git branch --list 'mer*' | xargs git branch -D")
        sh("git branch -f old main")
        assert newer(record) == set()

    def test_stashes_made_since_stay_on_top(self, repository):
        listed = sh("git stash list --format=%gs")
        record = run_here("git stash drop 1")
        sh("echo later > e; git rm -qf --cached intended; git stash push -qm later")
        own = undo(record)
        assert sh("git stash list --format=%gs") == f"On main: later\n{listed}"
        undo(own)
        assert sh("git stash list --format=%gs") == f"On main: later\n{listed}".replace(
            "On main: second\n", ""
        )

    @pytest.mark.parametrize("paste", ["git reset --hard HEAD~1", "git checkout -f v1"])
    def test_another_branch_that_was_checked_out_since_keeps_its_files(self, repository, paste):
        main, record = sh("git rev-parse main"), run_here(paste)
        sh("git checkout -q merged")
        assert {"three", "a"} <= newer(record)
        undo(record)
        assert sh("git status --porcelain -uno; git rev-parse main") == main

    def test_head_stays_with_commits_made_since(self, repository):
        record = run_here("git checkout -f old")
        sh("git commit -q --allow-empty -m later")
        assert "HEAD" in newer(record)

    def test_head_goes_back_to_a_branch_that_was_deleted_since(self, repository):
        before = picture()[1]
        record = run_here("git checkout -f old")
        sh("git branch -D main")
        undo(record)
        assert (sh("git log -1 --format=%s main; git branch --show-current"), tree()) == (
            "three\nmain\n",
            before,
        )

    def test_a_branch_that_another_worktree_has_checked_out_is_left(self, repository):
        record = run_here("git branch -f old v1")
        sh("git worktree add -q ../linked old")
        assert newer(record) == {"refs/heads/old"}

    def test_two_runs_are_undone_newest_first(self, repository):
        before = picture()
        first, second = run_here("git reset --hard HEAD~1"), run_here("git reset --hard HEAD~1")
        undo(second)
        assert newer(first) == set()
        undo(first)
        assert picture() == before

    def test_without_an_end_mark_what_is_missing_still_comes_back(self, repository):
        before = picture()
        undo(run_here("git branch -D old; git stash drop; git clean -fd", marks_end=False))
        assert picture() == before


class TestRefusals:
    @pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock", "HEAD.lock"])
    def test_a_lock_stops_it_before_any_file_is_written(self, repository, lock):
        record = run_here("git reset --hard HEAD~1")
        after = picture()
        Path(".git", lock).touch()
        with pytest.raises(NotWritten, match=lock):
            undo(record)
        assert picture() == after

    def test_a_ref_that_moves_while_the_user_reads_stops_it(self, repository):
        record = run_here("git reset --hard HEAD~1")
        with Undo.of(records.load(record.id)) as undoing:
            plan = undoing.plan(overwrites_newer=False)
            sh("git commit -q --allow-empty -m meanwhile")
            with pytest.raises(Conflict):
                undoing.carry_out(plan, None)

    def test_a_late_failure_says_what_was_done_and_can_be_finished(self, repository, monkeypatch):
        def refuse(*_):
            raise NoAnswer("fatal: no room")

        before, record = picture(), run_here("git reset --hard HEAD~1")
        with monkeypatch.context() as patch, pytest.raises(PartlyDone) as failure:
            patch.setattr(steps, "_write_entries", refuse)
            undo(record)
        assert "Put back: the files and the branches" in str(failure.value)
        assert "Not put back: the index" in str(failure.value)
        undo(record)
        assert picture() == before

    def test_a_repository_that_is_gone_is_named_and_its_files_come_back(self, repository):
        record = run_here("git reset --hard")
        sh("mv .git ../moved")
        assert plans(record)[0].obstacles == {os.getcwd(): "the repository is gone"}
        undo(record)
        assert Path("c").read_text() == "edited\n"

    def test_another_repository_in_its_place_is_left_alone(self, repository):
        record = run_here("git branch -D old")
        sh("mv .git ../moved; git init -q")
        plan, _ = plans(record)
        assert plan.is_empty
        assert "no longer has commits" in plan.obstacles[os.getcwd()]

    def test_a_branch_in_the_way_is_named(self, repository):
        record = run_here("git branch -D old")
        sh("git branch old/sub")
        assert plans(record)[0].obstacles == {"refs/heads/old": "refs/heads/old/sub is in its way"}
