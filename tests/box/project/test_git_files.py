"""Real git judges each copy, with the original and all that it points to moved away."""

import os
import subprocess

import pytest

from shellguard.box.project import git_config
from tests.box.project.packed import SECRET, TOKEN, commit, git, holding, in_a_box, make, members, source_of

QUESTIONS = ("status --porcelain --branch", "log --oneline", "stash list", "diff", "diff --cached", "reflog")
URL = f"https://me:{SECRET}@example.com/shop.git"


@pytest.fixture(params=[True, False], ids=["copy", "overlay"])
def boxed(request, tmp_path):
    def boxed(project):
        answers = [git(project, *question.split()) for question in QUESTIONS]
        box = in_a_box(source_of(project), tmp_path / "box", whole=request.param)
        (tmp_path / "here").rename(tmp_path / "away")
        assert [git(box, *question.split()) for question in QUESTIONS] == answers
        assert git(box, "rev-parse", "--show-toplevel") == f"{box}\n"
        git(box, "fsck", "--connectivity-only")
        git(box, "commit", "--allow-empty", "-m", "In the box")
        return box

    return boxed


@pytest.fixture
def shop(tmp_path):
    return commit(commit(tmp_path / "here/shop", {"a": "1\n", "src/b": "1\n"}), {"a": "2\n"})


def at_work(project):
    git(make(project, {"a": "stashed\n"}), "stash")
    git(make(project, {"staged": "1\n"}), "add", "staged")
    return make(project, {"a": "edited\n", "untracked": ""})


def with_submodule(project):
    library = commit(project.parent / "library", {"a": "1\n"})
    git(project, "submodule", "add", str(library), "libs/one")
    git(project, "commit", "-m", "Add a library")
    return project / "libs/one"


def cloned(shop, *options):
    git(shop.parent, "clone", *options, "clone")
    return shop.parent / "clone"


def test_a_plain_repository(shop, boxed):
    boxed(at_work(shop))


def test_a_split_index(shop, boxed):
    git(commit(shop, {".cache/tracked": "1"}), "update-index", "--split-index")
    boxed(at_work(shop))


def test_a_linked_worktree(shop, boxed):
    git(shop, "worktree", "add", "../feature")
    git(shop, "config", "remote.origin.url", URL)
    box = boxed(at_work(shop.parent / "feature"))
    assert holding(box, SECRET) == []
    assert git(box, "branch", "--format=%(refname:short)").split() == ["feature", "main"]


def test_a_worktree_of_a_bare_repository(shop, boxed):
    git(cloned(shop, "--bare", "shop"), "worktree", "add", "../feature")
    boxed(at_work(shop.parent / "feature"))


def test_a_worktree_inside_the_project(shop, boxed):
    git(shop, "worktree", "add", "trees/feature")
    git(shop, "config", "extensions.worktreeConfig", "true")
    git(shop / "trees/feature", "config", "--worktree", "remote.mine.url", URL)
    box = boxed(shop)
    assert git(box / "trees/feature", "status", "--porcelain", "--branch") == "## feature\n"
    assert holding(box, SECRET) == []


def test_submodules(shop, boxed):
    git(at_work(with_submodule(shop)), "remote", "set-url", "origin", URL)
    git(shop, "config", "-f", ".gitmodules", "submodule.libs/one.url", URL)
    git(shop, "commit", "-m", "Name a login", ".gitmodules")
    box = boxed(shop)
    assert "stash@{0}" in git(box / "libs/one", "stash", "list")
    assert holding(box, SECRET) == []


def test_a_submodule_as_the_project(shop, boxed):
    boxed(at_work(with_submodule(shop)))


def test_a_submodule_of_a_linked_worktree(shop, boxed):
    with_submodule(shop)
    git(shop, "worktree", "add", "../feature")
    git(feature := shop.parent / "feature", "submodule", "update", "--init")
    box = boxed(feature)
    assert git(box / "libs/one", "rev-parse", "--show-toplevel") == f"{box}/libs/one\n"


def test_gits_folder_under_another_name_in_the_project(shop, boxed):
    git(shop, "init", "--separate-git-dir", ".store")
    git(shop, "config", "remote.origin.url", URL)
    git(shop, "update-ref", "-m", f"pull {URL}", "refs/heads/other", "@")
    assert holding(boxed(shop), SECRET) == []


def test_borrowed_objects(shop, boxed):
    git(commit(shop, {"c": "packed"}), "gc")
    commit(shop, {"d": "loose"})
    make(shop, {".git/objects/private": SECRET})
    git(shop.parent, "clone", "--shared", "shop", "between")
    assert holding(boxed(at_work(cloned(shop, "--shared", "between"))), SECRET) == []


@pytest.mark.parametrize(
    "option", ["--depth=1", "--filter=blob:none", "--separate-git-dir=store", "--sparse"]
)
def test_other_kinds_of_clone(shop, boxed, option):
    git(shop, "config", "uploadpack.allowFilter", "true")
    boxed(at_work(cloned(shop, option, f"file://{shop}")))


def test_a_working_tree_and_hooks_that_are_named_by_their_paths(shop, boxed):
    git(shop, "config", "core.worktree", str(shop))
    git(shop, "config", "core.hooksPath", str(shop / "hooks"))
    assert git(boxed(at_work(shop)), "config", "core.hooksPath") == "hooks\n"


@pytest.mark.parametrize("name", [".git", ".git/objects"])
def test_a_link_in_place_of_gits_folder(shop, boxed, name):
    store = cloned(shop, "shop")
    subprocess.run(["rm", "-r", "-f", shop / name], check=True)
    (shop / name).symlink_to(store / name)
    boxed(at_work(shop))


def test_what_the_user_ignores_everywhere_is_ignored_there(shop, boxed, home):
    make(home, {".gitconfig": "[core]\nexcludesFile = ~/ignored\n", "ignored": "*.mine\n"})
    box = boxed(make(shop, {"a.mine": ""}))
    (home / "ignored").unlink()
    assert git(box, "clean", "-n") == ""


def test_no_credential_of_gits_leaves(shop, boxed):
    settings = {
        "remote.origin.url": URL,
        "remote.origin.pushurl": f"https://{SECRET}@example.com/shop.git",
        "remote.origin.proxy": f"me:{SECRET}@proxy.example.com",
        "remote.odd.url": f"https://me:a/b@{SECRET}@example.com/auth.git?private={SECRET}",
        "remote.ssh.url": f"ssh://git:{SECRET}@example.com/a",
        "http.https://example.com/.extraheader": f"Authorization: Basic {SECRET}",
        "credential.helper": f"store --file {shop}/logins",
        f"url.https://{SECRET}@example.com/.insteadOf": "shop:",
        "sendemail.smtpPass": SECRET,
        "sometool.login": SECRET,
        "alias.ship": f"!curl -H 'Authorization: {SECRET}' example.com",
        "alias.last": 'log -1 --format="%s; #"',
        "include.path": "../../outside",
        "includeIf.onbranch:main.path": "../inside",
    }
    for key, value in settings.items():
        git(shop, "config", key, value)
    with (shop / ".git/config").open("a") as config:
        config.write(f"# url = {URL}\n")
    files = {
        "../outside": f"[alias]\nouter = status\n[default]\nword = {SECRET}\n",
        "inside": f"[alias]\ninner = status\n[github]\ntoken = {SECRET}\n",
        "logins": SECRET,
        ".lfsconfig": f"[lfs]\nurl = {URL}\n",
        ".git/config.bak": URL,
        ".git/git-crypt/keys/default": SECRET,
        ".git/lfs/logs/one.log": URL,
        ".git/FETCH_HEAD": f"{git(shop, 'rev-parse', '@').strip()}\t\tbranch 'main' of {URL}\n",
        ".git/hooks/post-merge": f"#!/bin/sh\necho {TOKEN}\n",
    }
    git(make(shop, files), "update-ref", "-m", f"clone: from {URL}", "refs/heads/other", "@")
    box = boxed(shop)
    assert holding(box, SECRET, TOKEN) == []
    assert git(box, "remote", "get-url", "origin") == "https://example.com/shop.git\n"
    assert git(box, "remote", "get-url", "odd") == "https://example.com/auth.git\n"
    assert git(box, "remote", "get-url", "ssh") == "ssh://git@example.com/a\n"
    assert "clone: from https://example.com/shop.git" in git(box, "reflog", "other")
    assert git(box, "last") == "In the box; #\n"
    assert git(box, "outer") == git(box, "inner")


@pytest.mark.parametrize("is_linked", [False, True])
def test_reftables(tmp_path, boxed, is_linked):
    shop = tmp_path / "here/shop"
    if subprocess.call(["git", "init", "--ref-format=reftable", shop]):
        pytest.skip("needs git 2.45")
    commit(shop, {"a": "1\n"})
    git(shop, "worktree", "add", "../feature")
    box = boxed(at_work(shop.parent / "feature" if is_linked else shop))
    git(box, "update-ref", "-m", f"pull {URL}", "refs/heads/other", "@")
    again = in_a_box(source_of(box), tmp_path / "again", whole=True)
    assert SECRET not in git(again, "log", "--walk-reflogs", "--all")
    assert git(again, "show-ref") == git(box, "show-ref")


def test_a_strangers_links_and_pointers_fetch_nothing_else(tmp_path, shop):
    private = commit(tmp_path / "private", {"a": SECRET})
    make(shop, {"inner/.git": f"gitdir: {private}/.git\n", ".git/objects/info/alternates": f"{private}\n"})
    git(shop, "config", "core.excludesFile", str(private / "a"))
    (shop / ".git/rr-cache").symlink_to(private)
    os.mkfifo(shop / ".git/FETCH_HEAD")
    os.mkfifo(shop / "pipe")
    with (shop / ".git/config").open("a") as config:
        config.write("[include]\npath = config\npath = ../pipe\npath = /dev/zero\n")
    make(shop, {".git/index": b"DIRC\0\0\0\4\xff\xff\xff\xff" + os.urandom(999)})
    for whole in (True, False):
        sent = members(source_of(shop), whole=whole)
        assert not any(SECRET.encode() in data or each.name.startswith("inner/.git/") for each, data in sent)


def test_a_config_is_read_as_git_reads_it(tmp_path):
    text = (
        '\ufeff[core] bare = false ; note\r\n[Alias]\n\tone = "a;b" c\\\n d # note\n\ttwo = \\"x\\"\\n\\\\\n'
        '[branch.Old]\nflag\n[remote "a \\"b\\""]\nurl=\n\tpad = " x "\n'
    )
    make(tmp_path, {"before": text, "after": git_config.render(git_config.parse(text))})
    before, after = (git(tmp_path, "config", "-z", "--list", "-f", name) for name in ("before", "after"))
    assert before == after
