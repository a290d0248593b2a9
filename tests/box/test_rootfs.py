"""The real root as built, and the building's edges with a stand-in for mmdebstrap."""

import os
import re
import shlex
import stat
import subprocess
from pathlib import Path

import pytest

from shellguard.box import rootfs
from shellguard.box.rootfs import MARKER, RootError, build_root
from tests.support.root import debian_root, podman, root_image

CONTAINERFILE = Path(__file__).parents[2] / "deploy/Containerfile"
# Packs a tiny tree with what the real one leaves there, and notes how it was called.
STAND_IN = """#!/bin/sh
cd {folder} || exit
echo "$@" >arguments; env >environment
mkdir -p tree/etc/apt tree/bin
cat >tree/etc/apt/sources.list
echo builder >tree/etc/hostname
ln -sf {folder}/outside tree/etc/resolv.conf
touch tree/bin/su tree/etc/shadow; chmod 4755 tree/bin/su; chmod 600 tree/etc/shadow
tar -cf - -C tree .
[ ! -e fail ]
"""


@pytest.fixture
def tool(tmp_path, monkeypatch):
    folder = tmp_path / "tool"
    folder.mkdir()
    (folder / "outside").write_text("untouched")
    for name in ("mmdebstrap", "newuidmap"):
        (folder / name).write_text(STAND_IN.format(folder=shlex.quote(str(folder))))
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(rootfs, "_has_range", lambda _: True)
    return folder


@pytest.fixture
def place(tmp_path):
    return tmp_path / "cache/root"


def test_the_containerfile_is_the_same_system():
    text = CONTAINERFILE.read_text().replace("\\\n", "")
    install, adjust = re.findall(r"^RUN (.*)", text, re.MULTILINE)
    assert f"debian:{rootfs.SUITE}-slim" in text
    assert sorted(install.partition("--no-install-recommends")[2].split("&&")[0].split()) == sorted(
        rootfs.PACKAGES
    )
    assert tuple(command.strip() for command in adjust.split("&&")) == rootfs.ADJUSTMENTS


def test_the_real_root_has_one_owner_and_nothing_of_this_machine():
    tree = debian_root()
    found = [path.lstat() for path in tree.rglob("*")]
    assert {entry.st_uid for entry in found} == {os.getuid() or 65534}
    assert {stat.S_IFMT(entry.st_mode) for entry in found} == {stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK}
    assert not any(entry.st_mode & (stat.S_ISUID | stat.S_ISGID) for entry in found)
    assert all(entry.st_mode & stat.S_IROTH for entry in found)
    assert ((tree / "etc/resolv.conf").read_text(), (tree / "etc/hostname").read_text()) == ("", "box\n")
    assert not [
        file for file in (tree / "etc/apt/apt.conf.d").iterdir() if "proxy" in file.read_text().lower()
    ]
    assert not [*(tree / "usr/local/share/ca-certificates").iterdir()]


def test_the_image_has_the_programs():
    programs = "bash zsh fish bwrap strace curl wget git python pip node npm tar xz unzip ps".split()
    script = "".join(f"command -v {name}\n" for name in programs) + "stat -c %U /usr/bin"
    run = ("run", "--rm", "--network=none", "--pull=never", root_image(), "sh", "-ec", script)
    assert podman(*run, stdout=subprocess.PIPE, text=True).stdout.split() == [
        *(f"/usr/bin/{name}" for name in programs),
        "root",
    ]


def test_nothing_of_the_builder_stays(tool, place, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    build_root(place, mirror="http://ann:hunter2@127.0.0.1:9/debian")
    assert "ann:hunter2@" in (tool / "tree/etc/apt/sources.list").read_text()
    assert "hunter2" not in (tool / "arguments").read_text() + (tool / "environment").read_text()
    assert "http_proxy=http://127.0.0.1:9" in (tool / "environment").read_text()
    assert (
        place / "etc/apt/sources.list"
    ).read_text() == f"deb http://127.0.0.1:9/debian {rootfs.SUITE} main\n"
    assert ((place / "etc/hostname").read_text(), (place / "etc/resolv.conf").read_text()) == ("box\n", "")
    assert (tool / "outside").read_text() == "untouched"
    assert [stat.S_IMODE((place / name).stat().st_mode) for name in ("bin/su", "etc/shadow")] == [
        0o755,
        0o644,
    ]


@pytest.mark.skipif(not Path("/usr/bin/apt-config").exists(), reason="needs apt")
def test_apts_own_proxy_is_used_for_the_build(tool, place, monkeypatch):
    (tool / "apt.conf").write_text('Dir::Etc::Parts "none";\nAcquire::http::Proxy "http://127.0.0.1:9/";\n')
    monkeypatch.setenv("APT_CONFIG", str(tool / "apt.conf"))
    monkeypatch.delenv("http_proxy", raising=False)
    build_root(place)
    assert "http_proxy=http://127.0.0.1:9/" in (tool / "environment").read_text()


@pytest.mark.parametrize("in_one_step", [True, False])
def test_an_older_root_is_replaced_whole(tool, place, monkeypatch, in_one_step):
    if not in_one_step:
        monkeypatch.setattr(rootfs, "_exchange", lambda *_: False)
    place.mkdir(parents=True)
    build_root(place)
    (place / "old").touch()
    build_root(place)
    assert not (place / "old").exists()
    assert (place / MARKER).read_text().strip() == rootfs.recipe()
    assert [*place.parent.iterdir()] == [place]


def test_a_failed_build_leaves_the_older_root(tool, place):
    build_root(place)
    (place / "old").touch()
    (tool / "fail").touch()
    with pytest.raises(RootError, match="mmdebstrap failed"):
        build_root(place)
    assert (place / "old").exists()
    assert [*place.parent.iterdir()] == [place]


@pytest.mark.parametrize("target", ["work", "work/notes", "link"])
def test_what_is_not_ours_is_never_replaced(tool, tmp_path, target):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/notes").write_text("mine")
    (tmp_path / "link").symlink_to("work")
    with pytest.raises(RootError, match="not a root that ShellGuard built"):
        build_root(tmp_path / target)
    assert (tmp_path / "work/notes").read_text() == "mine"
    assert not (tool / "arguments").exists()


@pytest.mark.parametrize("mirror", ["debian", "file:///srv", "http://", "http://[", "http://a.test/\ndeb x"])
def test_a_mirror_must_be_a_url(tool, place, mirror):
    with pytest.raises(RootError, match="http or https URL"):
        build_root(place, mirror=mirror)


@pytest.mark.parametrize(
    ("missing", "advice"), [("mmdebstrap", "install mmdebstrap"), ("newuidmap", "uidmap")]
)
def test_a_missing_program_is_named(tool, place, monkeypatch, missing, advice):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setenv("PATH", str(tool))
    (tool / missing).unlink()
    with pytest.raises(RootError, match=f"{missing} is not installed.*{advice}"):
        build_root(place)


def test_a_user_without_subordinate_ids_is_told_how_to_get_some(tool, place, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(rootfs, "_has_range", lambda _: False)
    with pytest.raises(RootError, match="usermod --add-subuids"):
        build_root(place)
