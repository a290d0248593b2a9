"""`run --project`, `apply` and `undo` as a user has them, on real boxes."""

import json
import os
import subprocess
import sys
from random import Random

import pytest

from tests.box.support import ShellGuard
from tests.support.terminal import ENTER
from tests.support.trees import change_at_random, grow, snapshot


@pytest.fixture
def top(home):
    (top := home / "shop").mkdir()
    return top


@pytest.fixture
def shellguard(home, top):
    return ShellGuard(home, cwd=top)


def succeeds(result):
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def git(top, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", top, *identity, *words], text=True)


@pytest.mark.parametrize("seed", range(10))
def test_try_then_apply_equals_running_it_and_undo_equals_the_start(seed, shellguard, top, tmp_path, request):
    if seed % 3 == 2:  # a copy, where the others have an overlay
        shellguard.env |= request.getfixturevalue("server").env
    grow(Random(seed), top)
    grow(random := Random(seed), real := tmp_path / "real")
    start, script = snapshot(top), change_at_random(random, real, steps=12)
    succeeds(shellguard.run("--project", stdin=f"set -e\n{script}"))
    assert snapshot(top) == start
    succeeds(shellguard("apply", "--yes"))
    assert snapshot(top) == snapshot(real)
    succeeds(shellguard("undo", "--yes"))
    assert snapshot(top) == start


def test_a_conflict_names_the_file_and_writes_nothing(shellguard, top):
    for name in ("one.py", "two.py", "other.py"):
        (top / name).write_text("colour\n")
    succeeds(shellguard.run("--project", "sed -i s/colour/color/ one.py two.py"))
    (top / "two.py").write_text("newer\n")
    (top / "other.py").write_text("newer\n")
    start, result = snapshot(top), shellguard("apply", "--yes")
    assert (result.returncode, snapshot(top)) == (1, start)
    assert "two.py" in result.stderr
    assert "other.py" not in result.stdout + result.stderr


def test_an_edit_while_the_box_runs_is_a_conflict(shellguard, top):
    (top / "file").write_text("old\n")
    text = "echo box >>file; read -p 'go on? '"
    with shellguard.terminal("run", "--project", "--interactive", text) as terminal:
        terminal.wait_for("go on?")
        (top / "file").write_text("newer\n")
        terminal.send(ENTER)
        assert terminal.wait_for_exit() == 0
    assert (shellguard("apply", "--yes").returncode, (top / "file").read_text()) == (1, "newer\n")


def test_without_a_terminal_or_yes_the_diff_is_only_shown(shellguard, top):
    (top / "file").write_text("one\ntwo\n")
    succeeds(shellguard.run("--project", r"printf 'one\n\033[2Jthree\n' >file"))
    result = shellguard("apply")
    assert (result.returncode, (top / "file").read_text()) == (1, "one\ntwo\n")
    assert "- │ two" in result.stdout
    assert "three" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_stand_ins_content_is_never_applied_and_its_delete_is(shellguard, top):
    for name in (".env", ".env.local", ".env.production"):
        (top / name).write_text("TOKEN=Tr0ub4dor3x\n")
    start = snapshot(top)
    said = succeeds(shellguard.run("--project", "cat .env; echo A=1 >>.env; mv .env.local copy.txt"))
    assert "Tr0ub4dor3x" not in said
    succeeds(shellguard("apply", "--yes"))
    assert snapshot(top) == start
    assert ".env.production" in succeeds(shellguard.run("--project", "rm .env.production; chmod 600 .env"))
    succeeds(shellguard("apply", "--yes"))
    assert snapshot(top) == {".env": ("file", 0o600, start[".env"][2]), ".env.local": start[".env.local"]}


def test_a_git_command_is_shown_and_git_is_left_alone(shellguard, top):
    (top / "file").write_text("one\n")
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "first"], ["branch", "old"]):
        git(top, *words)
    start = snapshot(top)
    said = succeeds(shellguard.run("--project", "git branch -D old; touch .git/hooks/pre-commit; touch new"))
    assert "deletes the branch old" in " ".join(said.split())
    succeeds(shellguard("apply", "--yes"))
    assert snapshot(top) == start | {"new": ("file", 0o644, b"")}


@pytest.mark.parametrize("last", ["true", "touch half; sleep 100"])
def test_apply_never_goes_back_to_an_older_trial(shellguard, top, last):
    older = json.loads(shellguard.run("--project", "--json", "touch older").stdout)["changes"]
    shellguard.run("--project", "--timeout=2", last)
    assert shellguard("apply", "--yes").returncode == (last != "true")
    assert not snapshot(top)
    assert older["id"] in succeeds(shellguard("apply", "--list"))
    succeeds(shellguard("apply", older["id"], "--yes"))
    assert list(snapshot(top)) == [each["path"] for each in older["files"]] == ["older"]


@pytest.mark.parametrize("text", ["gzip .env", "mv .env ~/aside", "tar cJf all.txz .env && rm .env"])
def test_a_secret_stays_if_only_its_stand_in_was_put_aside(shellguard, top, text):
    (top / ".env").write_text("TOKEN=Tr0ub4dor3x\n")
    start = snapshot(top)
    succeeds(shellguard.run("--project", text))
    succeeds(shellguard("apply", "--yes"))
    assert snapshot(top) == start


def test_work_that_went_into_a_stash_in_the_box_stays(shellguard, top):
    (top / "file").write_text("one\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(top, *words)
    for name in ("file", "notes"):
        (top / name).write_text("unsaved\n")
    succeeds(shellguard.run("--project", "git stash -u"))
    succeeds(shellguard("apply", "--yes"))
    assert [(top / name).read_text() for name in ("file", "notes")] == ["unsaved\n"] * 2


def test_a_file_that_the_copy_went_without_stays(shellguard, top, server):
    shellguard.env |= server.env
    (top / "src").mkdir()
    for name in (".gitignore", "src/code.c", "src/vendor.so"):
        (top / name).write_text("*.so\n" if name == ".gitignore" else name)
    succeeds(shellguard.run("--project", "mv src lib"))
    succeeds(shellguard("apply", "--yes"))
    assert sorted(snapshot(top)) == [".gitignore", "lib", "lib/code.c", "src", "src/vendor.so"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount and then start a box")
def test_a_mount_inside_the_project_is_not_emptied(shellguard, top, home):
    for folder in (home / "disk", top / "data/disk"):
        folder.mkdir(parents=True)
    (home / "disk/theirs").touch()
    for words in (["run", "--project", "mv data store"], ["apply", "--yes"]):
        mounted = ["unshare", "-m", "sh", "-c", 'mount --bind ~/disk data/disk && "$@"', "sh"]
        result = subprocess.run(
            [*mounted, sys.executable, "-m", "shellguard", *words],
            cwd=top,
            capture_output=True,
            text=True,
            check=False,
        )
        succeeds(result)
    assert (home / "disk/theirs").exists()
    assert (top / "data/disk").is_dir()


def test_apply_takes_the_trial_of_the_repository_that_it_is_in(home, shellguard, top):
    git(top, "init", "-q", "inner")
    inner = ShellGuard(home, cwd=top / "inner")
    succeeds(inner.run("--project", "touch its-own"))
    succeeds(shellguard.run("--project", "touch outer"))
    succeeds(inner("apply", "--yes"))
    assert ((top / "inner/its-own").exists(), (top / "outer").exists()) == (True, False)
    assert shellguard("apply", "", "--yes").returncode == 2


def test_home_is_refused(home):
    result = ShellGuard(home).run("--project", "touch marker")
    assert result.returncode == 2
    assert "home" in result.stderr


def test_a_box_with_the_project_has_no_network_unasked(shellguard):
    shellguard.configure('[network]\nreach = "127.0.0.1:9"')
    assert shellguard.report("--project", "true")[1]["reach"] == "none"
    assert "registries" in " ".join(shellguard.run("--project", "false && npm install").stderr.split())


def test_the_copy_goes_only_after_a_question(shellguard, top, server):
    shellguard.env |= server.env
    (top / "file").write_text("x" * 5000)
    with shellguard.terminal("run", "--project", "echo started") as terminal:
        terminal.wait_for("Send it?")
        assert "5.0 kB" in " ".join(terminal.text.split())
        terminal.send("n" + ENTER)
        assert terminal.wait_for_exit() == 2
        assert "started" not in terminal.text


def test_picking_files_by_name(shellguard, top):
    text = "echo 'export A=1' >.envrc; echo 1 >one; echo 2 >two; mkdir node_modules; touch node_modules/x"
    succeeds(shellguard.run("--project", text))
    with shellguard.terminal("apply") as terminal:
        terminal.wait_for("> q")
        assert "picked by name" in terminal.text
        for key, shown in (
            ("p", "1 of 4"),
            ("y", "2 of 4"),
            ("n", "3 of 4"),
            ("y", "4 of 4"),
            ("n", "write them"),
        ):
            terminal.send(key)
            terminal.wait_for(shown)
        terminal.send("w")
        assert terminal.wait_for_exit() == 0
    assert sorted(snapshot(top)) == [".envrc", "two"]
    succeeds(shellguard("apply", "--yes"))
    assert sorted(snapshot(top)) == [".envrc", "one", "two"]


def test_a_discarded_trial_is_not_applied_and_nor_is_the_one_before(shellguard, top):
    for name in ("older", "newer"):
        succeeds(shellguard.run("--project", f"touch {name}"))
    with shellguard.terminal("apply") as terminal:
        terminal.wait_for("> q")
        terminal.send("d")
        terminal.wait_for_exit()
    assert "discarded" in shellguard("apply", "--yes").stderr
    assert not snapshot(top)
