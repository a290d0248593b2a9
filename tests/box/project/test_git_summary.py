"""Real git makes each change in a copy, and the summary is of the difference."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellguard.box.project import git_config
from shellguard.box.project.git_summary import git_summary

ENVIRONMENT = {
    **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "PATH": os.environ["PATH"],
}
START = """
git init -qb main
echo 1 > a; echo 1 > b; git add .; git commit -qm one; git branch packed; git branch team/x; git tag v0
git pack-refs --all; git branch old; git branch team/y
git switch -qc other; echo other > a; git commit -qam other; git switch -q main
echo 2 > a; git commit -qam two
for n in 3 4; do echo $n > b; git stash -q; done
printf '#!/bin/sh\n' > .git/hooks/pre-push
"""


def sh(script, folder):
    command = ["bash", "-ec", script]
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True, text=True
    ).stdout


def entries(top):
    """None for a folder."""
    paths = (each for each in top.rglob("*") if ".git" in each.parts and "objects" not in each.parts)
    return {str(each.relative_to(top)): None if each.is_dir() else each.read_bytes() for each in paths}


def tried(top, script, copy):
    """As a runner tells it: no new folders, and nothing below a folder that is gone."""
    shutil.copytree(top, copy)
    sh(script, copy)
    old, new = entries(top), entries(copy)
    gone = {path: None for path in old.keys() - new if os.path.dirname(path) not in old.keys() - new}
    written = {path: data for path, data in new.items() if data is not None and data != old.get(path)}
    return git_summary(str(top), gone | written)


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    sh(START, folder := tmp_path_factory.mktemp("top"))
    return folder


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("touch a; git status; git log; git diff", []),
        ("git gc -q", []),
        ("git reset -q --hard; git clean -fdxq; git init -q", []),
        ("git update-index --index-version 4", []),
        ("echo 5 > a; git commit -qam three", ["moves the branch main from {old} to {new}"]),
        ("git reset -q --hard HEAD~; git gc -q", ["moves the branch main from {old} to {new}"]),
        ("git branch -qD old", ["deletes the branch old"]),
        ("git branch -qD packed", ["deletes the branch packed"]),
        ("git branch -qD team/x team/y", ["deletes the branch team/x", "deletes the branch team/y"]),
        ("git branch -m old new", ["creates the branch new", "deletes the branch old"]),
        ("git switch -q other", ["switches to the branch other"]),
        ("git switch -qc x", ["switches to the branch x", "creates the branch x"]),
        ("git switch -q --detach HEAD~", ["checks out {new}, on no branch"]),
        ("git stash drop -q", ["drops 1 stash"]),
        ("git stash drop -q 1", ["drops 1 stash"]),
        ("git stash clear", ["drops 2 stashes"]),
        ("echo 5 > a; git stash -q", ["makes 1 stash"]),
        ("git tag -am first v1; git tag -d v0", ["deletes the tag v0", "creates the tag v1"]),
        ("for n in 1 2 3 4 5; do git tag t$n; done", ["creates 5 tags: t1, t2, t3 and 2 more"]),
        ("git update-ref refs/remotes/origin/x HEAD", ["creates the remote-tracking branch origin/x"]),
        ("git config core.hooksPath h", ["changes git's settings: core.hooksPath"]),
        ("git config --unset core.bare", ["changes git's settings: core.bare"]),
        ("echo '[core] pager = x' >> .git/config", ["changes git's settings: core.pager"]),
        (
            "git config url.https://me:hunter2@example.com/.insteadOf x",
            ["changes git's settings: url.https://example.com/.insteadOf"],
        ),
        ("echo : > .git/hooks/pre-commit", ["adds the hook pre-commit"]),
        ("echo : >> .git/hooks/pre-push", ["changes the hook pre-push"]),
        ("rm -r .git/hooks", ["removes the hook pre-push"]),
        ("echo x >> .git/info/exclude", ["changes .git/info/exclude"]),
        ("echo 5 > a; echo 1 > c; git add .", ["changes what is staged for a and c"]),
        ("git update-index --index-version 4; git rm -q --cached b", ["changes what is staged for b"]),
        ("touch c; git add -N c", ["changes what is staged for c"]),
        ("git merge other || true", ["changes what is staged for a", "leaves a merge unfinished"]),
        ("git worktree add -q wt old", ["adds the worktree wt", "creates a repository in wt"]),
        ("git init -q app", ["creates a repository in app"]),
        ("rm -rf .git", ["deletes the repository"]),
    ],
)
def test_what_git_did(top, tmp_path, script, said):
    copy = tmp_path / "copy"
    summary = tried(top, script, copy)
    old, new = (sh("git rev-parse HEAD || true", folder)[:7] for folder in (top, copy))
    assert summary == [each.format(old=old, new=new) for each in said]


def test_a_repository_of_sha256(tmp_path):
    sh("git init -q --object-format=sha256 top; cd top; touch a b; git add a; git commit -qm one", tmp_path)
    said = tried(tmp_path / "top", "git add b; git tag v1", tmp_path / "copy")
    assert said == ["creates the tag v1", "changes what is staged for b"]


def test_a_submodule_is_named(top, tmp_path):
    sh(f"git init -q top; git -C top -c protocol.file.allow=always submodule -q add {top} lib/x", tmp_path)
    said = tried(tmp_path / "top", "git -C lib/x branch fix", tmp_path / "copy")
    assert said == ["creates the branch fix in the submodule lib/x"]


def test_a_worktree_is_compared_with_the_repository_that_it_shares(top, tmp_path):
    shutil.copytree(top, tmp_path / "main")
    sh("git worktree add -q ../linked other", tmp_path / "main")
    changed = {".git/refs/heads/old": None, ".git/HEAD": b"ref: refs/heads/main\n"}
    said = git_summary(str(tmp_path / "linked"), changed)
    assert said == ["switches to the branch main", "deletes the branch old"]


def test_what_a_box_was_never_sent_is_no_change(tmp_path):
    sh(
        "git init -q; git remote add origin https://me:hunter2@example.com/a; git config core.pager x",
        tmp_path,
    )
    sent = git_config.cleaned(git_config.parse((tmp_path / ".git/config").read_text()))
    config = git_config.render(sent) + "[user]\nname = x\n"
    assert git_summary(str(tmp_path), {".git/config": config.encode()}) == [
        "changes git's settings: user.name"
    ]


def test_names_cannot_write_sentences_or_escapes(top):
    said = git_summary(str(top), {'.git/refs/heads/x" and\x1b[2J\nnothing else': b"0" * 40})
    assert said == ['creates the branch "x? and?[2J?nothing else"']


def test_a_fifo_in_the_real_repository_is_not_opened(tmp_path):
    sh("git init -q; rm .git/config; mkfifo .git/config .git/packed-refs", tmp_path)
    assert git_summary(str(tmp_path), {".git/config": b"[a]\nb=1"}) == ["changes git's settings: a.b"]


PATHS = "HEAD index config packed-refs refs refs/stash refs/heads/main logs/refs/stash hooks modules/a/HEAD"
STARTS = [b"", b"DIRC\0\0\0\2\xff\xff\xff\xff", b"DIRC\0\0\0\4\0\0\0\2", b"ref: refs/../../\0", b'[a "']
CONTENT = st.none() | st.builds(bytes.__add__, st.sampled_from(STARTS), st.binary(max_size=200))


@settings(deadline=None)
@given(st.dictionaries(st.sampled_from([f".git/{each}" for each in PATHS.split()]), CONTENT))
def test_any_content_gives_short_printable_sentences(top, changed):
    assert all(each.isprintable() and len(each) < 1000 for each in git_summary(str(top), changed))
