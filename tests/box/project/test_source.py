import os
import random
import shutil
import socket
import subprocess
import sys

import pytest

from shellguard.box.project.disk import status_of
from shellguard.box.project.folder import find_project
from shellguard.box.project.source import Source
from shellguard.errors import ShellGuardError
from shellguard.supervisor import protocol
from tests.box.project.packed import SECRET, commit, holding, in_a_box, make, members, source_of

both_ways = pytest.mark.parametrize("whole", [True, False], ids=["copy", "overlay"])


def described(folder):
    def of(path):
        status = path.lstat()
        if path.is_symlink():
            return os.readlink(path)
        return (status.st_mode, status.st_mtime_ns, path.read_bytes()) if path.is_file() else status.st_mode

    return {str(path.relative_to(folder)): of(path) for path in folder.rglob("*")}


def test_tar_unpacks_the_same_tree(tmp_path):
    names = ["-rf", "a b", "new\nline", "é", "long/" * 60 + "n" * 200, "run.sh", "back\\slash"]
    noise = random.Random(1).randbytes(1_500_000)
    shop = make(tmp_path / "shop", {**dict.fromkeys(names, "x"), "a.pack": noise, "z.txt": "z" * 3_000_000})
    make(shop, {os.fsdecode(b"latin-\xe9"): ""})
    (shop / "run.sh").chmod(0o751)
    (shop / "empty").mkdir(mode=0o710)
    (shop / "out").symlink_to(make(tmp_path / "outside", {"a": ""}))
    (shop / "dangling").symlink_to("nowhere/" * 30)
    steps = []
    source = Source(find_project(str(shop)), lambda done, total: steps.append((done, total)))
    pieces = list(source.archive(whole=True))
    (box := tmp_path / "box").mkdir()
    subprocess.run(["tar", "-xzpf", "-", "-C", box], input=b"".join(pieces), check=True)
    assert described(box) == described(shop)
    assert max(map(len, pieces)) == 512 * 1024
    assert sum(map(len, pieces)) < 1_600_000
    assert source.extent() == (12, 4_500_007, 0, ())
    assert len(steps) > 2 and steps == sorted(steps) and steps[-1] == (4_500_007, 4_500_007)
    assert {(m.uid, m.gid, m.uname, m.gname) for m, _ in members(source, whole=True)} == {(0, 0, "", "")}


def test_special_files_stay(tmp_path, monkeypatch):
    monkeypatch.chdir(shop := make(tmp_path / "shop", {"a": ""}))
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    assert [each.name for each, _ in members(source_of(shop), whole=True)] == ["a"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_what_cannot_be_read_is_left_out(tmp_path):
    shop = make(tmp_path / "shop", {"a": "1", "closed": "1", "dark/.env": "A=1"})
    (shop / "closed").chmod(0)
    (shop / "dark").chmod(0o100)
    assert [each.name for each, _ in members(source_of(shop), whole=True)] == ["a", "dark"]
    assert [(each.name, each.ischr()) for each, _ in members(source_of(shop), whole=False)] == [
        ("dark", True)
    ]
    (shop / "dark").chmod(0o700)


def test_a_mount_is_not_entered(tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*unshare, "true"]):
        pytest.skip("needs user namespaces")
    make(tmp_path, {"shop/a disk/below": "", "other/.env": "A=1"})
    script = (
        "from shellguard.box.project import folder, source;"
        "made = source.Source(folder.find_project('shop')); print(made.extent().files, len(made.stand_ins))"
    )
    command = [
        *unshare,
        "sh",
        "-c",
        'mount --bind other "shop/a disk" && "$0" -c "$1"',
        sys.executable,
        script,
    ]
    assert subprocess.check_output(command, cwd=tmp_path) == b"0 0\n"


def test_the_patch_of_a_plain_project_is_small(tmp_path):
    shop = make(commit(tmp_path / "shop", {"a/b.py": "1"}), {"a/.env": "A=1"})
    source = source_of(shop / "a")
    source.prepare()
    assert [each.name for each, _ in members(source, whole=False)] == ["a", "a/.env", ".git", ".git/config"]
    assert source.project[:2] == ("shop", "a")
    assert source.marker != source_of(shop).marker


@both_ways
def test_shellguards_own_folders_never_go(tmp_path, monkeypatch, whole):
    shop = make(tmp_path / "shop", {"state/shellguard/undo/copy": SECRET, "state/other": ""})
    monkeypatch.setenv("XDG_STATE_HOME", str(shop / "state"))
    box = in_a_box(source_of(shop), tmp_path / "box", whole=whole)
    assert os.listdir(box / "state") == ["other"]
    assert holding(box, SECRET) == []


def test_too_much_is_refused_with_the_limit_and_the_largest_parts(tmp_path, monkeypatch):
    shop = make(tmp_path / "shop", {"data/huge": "", "a": "", "b": "", "node_modules/huge": ""})
    os.truncate(shop / "node_modules/huge", 10**9)
    assert source_of(shop).extent().size == 0
    os.truncate(shop / "data/huge", 10**9)
    with pytest.raises(ShellGuardError, match=r'limit of 512 MiB.*"data" \(1.0 GB\)$'):
        next(source_of(shop).archive(whole=True))
    assert members(source_of(shop), whole=False) == []
    os.truncate(shop / "data/huge", 0)
    monkeypatch.setattr(protocol, "MAX_PROJECT_FILES", 3)
    with pytest.raises(ShellGuardError, match="limit of 3 files"):
        source_of(shop).extent()


@pytest.mark.parametrize("length", [10, 9_000_000])
def test_a_file_that_changes_while_it_is_packed_spoils_nothing_else(tmp_path, length):
    shop = make(tmp_path / "shop", {"big": random.Random(1).randbytes(4_000_000), "last": "whole"})
    source = Source(find_project(str(shop)), lambda done, total: os.truncate(shop / "big", length))
    assert members(source, whole=True)[-1][1] == b"whole"
    assert source.has_changed("big", status_of(shop / "big"))


@both_ways
def test_what_has_changed_here_since(tmp_path, whole):
    names = "same edited deleted mode busy/same closed/a old/a node_modules/a/same node_modules/a/edited"
    shop = make(tmp_path / "shop", dict.fromkeys(names.split(), "1"))
    source = source_of(shop)
    members(source, whole=whole)
    before = (shop / "edited").stat()
    make(shop, dict.fromkeys(["edited", "busy/new", "node_modules/a/edited"], "2"))
    os.utime(shop / "edited", ns=(before.st_atime_ns, before.st_mtime_ns))
    (shop / "deleted").unlink()
    (shop / "mode").chmod(0o700)
    (shop / "closed").chmod(0o700)
    shutil.move(shop / "old", shop / "moved")
    changed = "edited deleted mode busy/new closed old old/a moved node_modules/a/edited".split()
    same = "same busy busy/same busy/never closed/a never/there node_modules/a/same".split()
    assert [path for path in changed + same if source.has_changed(path, status_of(shop / path))] == changed


def test_names_of_every_length_arrive(tmp_path):
    deep = "/".join(["d" * 200] * 4)
    names = [f"{folder}/{'n' * length}" for folder in ("a", deep) for length in range(85, 205)]
    sent = members(source_of(make(tmp_path / "shop", dict.fromkeys(names, ""))), whole=True)
    assert {each.name for each, _ in sent if each.isreg()} == set(names)
