"""A box on a tree of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from shellguard.supervisor.protocol import Failed, Limits, Policy
from tests.supervisor.support import NESTING, ORDINARY, WITHOUT_STAGE, Place, container
from tests.support.root import debian_root

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to give a tree away")
EDITS = """set -e
    echo '# more' >>/etc/profile; echo '# more' >>/usr/lib/os-release; mv /usr/bin/bash /usr/bin/moved
    rm -r /usr/share/kept; mkdir /usr/share/kept; touch /usr/share/kept/new; chown 5:5 /usr/share/kept/new"""
NO_PYTHON = "the box has no Python 3.7 or later, so the paste runs as root, not as a user with sudo"
EDITED = {
    "/etc/profile": "modified",
    "/usr/lib/os-release": "modified",
    "/usr/bin/bash": "deleted",
    "/usr/bin/moved": "created",
    "/usr/share/kept/old": "deleted",
    "/usr/share/kept/new": "created",
}


def small_tree(top, owner=None):
    """This machine's bash and a few tools, with the libraries that they need."""
    programs = [f"/usr/bin/{name}" for name in "bash chown mkdir mv rm touch".split()]
    needs = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    for folder in ("bin", "lib", "lib64"):
        (top / "usr" / folder).mkdir(parents=True)
        (top / folder).symlink_to(f"usr/{folder}")
    for path in {word for word in needs.replace(":", " ").split() if word.startswith("/")}:
        (top / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, top / path[1:])
    (top / "bin/sh").symlink_to("bash")
    texts = {"etc/profile": "", "usr/lib/os-release": 'PRETTY_NAME="Small"\n', "usr/share/kept/old": ""}
    for path, text in texts.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text(text)
    if owner is not None:
        subprocess.run(["chown", "-hR", f"{owner}:{owner}", top], check=True)
    return top


def fingerprint(top):
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_mode) for path in top.rglob("*")}


def edit(tree, **popen):
    before = fingerprint(tree)
    events = Place(policy=Policy(root=str(tree)), **popen).run(EDITS)
    assert (events.output, events.changes) == ("", EDITED)
    assert events.notices == NO_PYTHON
    assert events.started.system.startswith("Small, ")
    assert fingerprint(tree) == before


def test_a_users_own_tree_can_be_changed_anywhere_and_stays_as_it_was(open_folder):
    edit(small_tree(open_folder / "tree", ORDINARY.get("user")), **ORDINARY)


@as_root
@pytest.mark.parametrize("owner", [0, 65534, 23456])
def test_root_can_use_anyones_tree_even_in_a_closed_folder(tmp_path, owner):
    tmp_path.chmod(0o700)
    edit(small_tree(tmp_path / "tree", owner))


@as_root
def test_another_users_tree_takes_new_files_and_new_settings(open_folder):
    place = Place(policy=Policy(root=str(small_tree(open_folder / "tree"))), **ORDINARY)
    events = place.run("echo '# more' >>/etc/profile; rm /usr/share/kept/old; touch /usr/share/kept/new")
    assert events.changes == {path: EDITED[path] for path in EDITED if "profile" in path or "kept" in path}
    assert "belongs to another user" in events.notices


def test_without_overlays_the_system_is_read_only_and_that_is_said():
    place = Place(WITHOUT_STAGE, Policy(root=str(debian_root())), **ORDINARY)
    events = place.run("sudo touch /etc/marker /usr/marker")
    assert (events.changes, "Read-only" in events.output) == ({"/etc/marker": "created"}, True)
    assert "no overlay on /usr and /var" in events.notices


def test_links_in_a_tree_do_not_lead_our_writes_out_of_it(open_folder):
    outside = open_folder / "outside"
    outside.mkdir(mode=0o777)
    outside.chmod(0o777)
    tree = small_tree(open_folder / "tree")
    (tree / "etc/hosts").symlink_to(outside / "hosts")
    (tree / "etc/cron.d").symlink_to(outside / "cron.d")
    events = Place(policy=Policy(root=str(tree))).run("read line </etc/hosts; echo $line")
    assert (events.output, list(outside.iterdir())) == ("127.0.0.1 localhost box\n", [])


@pytest.mark.parametrize(("name", "cause"), [("missing", "No such file"), (".", "not a system with bash")])
def test_a_root_that_is_none_is_named(here, tmp_path, name, cause):
    (failure,) = here.attempt("true", policy={"root": str(tmp_path / name)})
    assert isinstance(failure, Failed)
    assert str(tmp_path) in failure.message
    assert cause in failure.message


def test_the_overlay_is_under_the_disk_limit(debian):
    fill = "for n in 1 2 3 4 5 6 7 8; do head -c 8M /dev/zero >/usr/lib/marker$n; done"
    events = debian.run(fill, policy={"limits": Limits(disk_mib=16)})
    assert 15 * 2**20 < sum(event.size for event in events.files.values()) <= 16 * 2**20
    assert "reached its limit of 16 MiB of files" in events.notices


@pytest.mark.parametrize("place", ["tree", "container"])
def test_a_package_installs_and_another_is_replaced(debian, place):
    events = (debian if place == "tree" else container(NESTING)).run("""set -e; mkdir -p /tmp/p; cd /tmp/p
        mkdir -p DEBIAN usr/bin; echo 'echo mine' >usr/bin/jq; chmod 755 usr/bin/jq; cd DEBIAN
        printf 'Package: jq\\nVersion: 99\\nArchitecture: all\\nMaintainer: m\\nDescription: d\\n' >control
        printf '#!/bin/sh -e\\nuseradd -r service; install -d -o service -g adm /var/lib/service\\n' >postinst
        chmod 755 postinst; cd /tmp; dpkg-deb -b p >/dev/null; sudo dpkg -i p.deb; jq""")
    assert events.output.endswith("mine\n")
    expected = {"/usr/bin/jq": "modified", "/etc/passwd": "modified", "/var/lib/service": "created"}
    assert events.changes.items() >= expected.items()
    assert not Path(debian_root(), "var/lib/service").exists()
