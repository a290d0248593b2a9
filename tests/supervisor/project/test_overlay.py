"""A real folder shows in a box, and neither gives up its secrets nor is written."""

import os
import socket
import subprocess
import tarfile

import pytest

from shellguard.supervisor.project.copy_up import FEW_ENTRIES
from shellguard.supervisor.protocol import Receiving, decode_event
from tests.supervisor.project.conftest import Site
from tests.supervisor.project.support import SHOP, entry, snapshot, try_on, uploads
from tests.supervisor.support import Place, python

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs files of several users, or mounts")
MANY = f"mkdir many; (cd many; touch {{1..{FEW_ENTRIES}}})"
PATCH = [
    (".env", b"stand-in\n", {}),
    ("config/key", b"stand-in\n", {}),
    ("hidden", b"", {"type": tarfile.CHRTYPE}),
    ("nowhere/hidden", b"", {"type": tarfile.CHRTYPE}),
    (".git/HEAD", b"ref\n", {}),
]


@pytest.mark.parametrize("more", ["", MANY], ids=["small", "large"])
def test_what_the_patch_covers_cannot_be_had(overlaid, more):
    overlaid.make(
        f"mkdir -m750 config hidden; echo real | tee .env config/key hidden/x .git >/dev/null\n{more}"
    )
    before = snapshot(overlaid.folder)
    text = """
        stat -c %a config; ls -A nowhere; cat .git/HEAD .env config/key; ln .env linked; mv config/key moved
        rm .env; mkdir hidden; mv config other; grep -rl real .; cat linked moved
    """
    trial = overlaid.run(text, patch=[entry(name, data, **fields) for name, data, fields in PATCH])
    assert trial.output == "750\nref\n" + "stand-in\n" * 4
    assert trial.changed.keys() == {".env", "linked", "moved", "config", "other", "hidden"}
    assert not trial.changed["hidden"].existed and snapshot(overlaid.folder) == before


def test_private_files_below_a_private_folder_and_rebuildable_ones_are_there(tmp_path):
    tmp_path.chmod(0o700)
    site = Site("host's programs", tmp_path / "shop")
    site.make("umask 77; mkdir node_modules; echo module >node_modules/a; chmod 700 .")
    trial = site.run("echo more >>node_modules/a; stat -c %a .")
    assert trial.is_overlay and trial.output == "700\n"
    assert trial.contents == {"node_modules/a": b"module\nmore\n"}


def test_sockets_and_fifos_lead_nowhere(overlaid):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(overlaid.folder / "socket"))
        listener.listen()
        overlaid.make("mkfifo fifo")
        fifo = os.open(overlaid.folder / "fifo", os.O_RDWR | os.O_NONBLOCK)
        trial = overlaid.run(
            python(
                "import os, socket\nos.write(os.open('fifo', os.O_RDWR), b'x')\n"
                "socket.socket(socket.AF_UNIX).connect('socket')"
            )
        )
        with open(fifo, "rb", buffering=0) as reader:
            assert reader.read(1) is None
    assert "ConnectionRefusedError" in trial.output and not trial.changed


def test_a_codemod_can_rename_folders_of_a_small_project(overlaid):
    overlaid.make("mkdir -p src/a/__pycache__; touch src/a/{x,__pycache__/y} codemod; truncate -s 1G data")
    (overlaid.folder / "codemod").write_text("import os; os.rename('src', 'lib')")
    trial = overlaid.run("python3 codemod")
    assert (trial.ended.exit_code, trial.kinds["src"], trial.kinds["lib/a/x"]) == (0, "absent", "file")


def test_a_large_project_is_copied_for_a_paste_that_renames_and_otherwise_says_why_not(overlaid):
    overlaid.make(f"{MANY}; mkdir src; echo \"import os; os.rename('src', 'lib')\" >codemod")
    assert overlaid.run("python3 -c \"import os; os.rename('src', 'lib')\"").ended.exit_code == 0
    assert "renaming the folder src failed" in overlaid.run("python3 codemod").notices
    assert not overlaid.run("mv src lib").notices


def test_what_the_user_does_meanwhile_is_no_change(overlaid):
    overlaid.make("mkdir src; echo old >src/edited")
    with overlaid.place.start(
        "echo ready; sleep 1", policy={"project": str(overlaid.folder)}, project=SHOP, inputs=uploads(b"")
    ) as conversation:
        conversation.wait_for("ready")
        overlaid.make("echo new >src/edited; touch src/added added")
        assert conversation.finish()[-2].changes == 0


@as_root
def test_files_of_another_user_or_group_can_be_changed(overlaid):
    overlaid.make("mkdir src node_modules; touch src/theirs src/group node_modules/group")
    os.chown(overlaid.folder / "src/theirs", 4321, 4321)
    for name in ("src/group", "node_modules/group"):
        os.chown(overlaid.folder / name, -1, 4321)
    trial = overlaid.run("rm src/theirs; echo new >src/group; echo new >node_modules/group")
    assert trial.is_overlay and trial.kinds == {"src/theirs": "absent", "src/group": "file"}
    assert "node_modules/group could not be used" in trial.notices


@as_root
@pytest.mark.parametrize("path", ["private", ".git"])
def test_what_the_boxs_user_could_not_use_is_copied(tmp_path, path):
    site = Site("host's programs", tmp_path / "shop")
    site.make(f"mkdir .git; echo theirs >private; chmod 600 private; chown 4321 {path}")
    trial = site.run("cat private")
    assert not trial.is_overlay and trial.output == "theirs\n"


@as_root
def test_a_project_with_a_mount_in_it_is_copied(tmp_path):
    (tmp_path / "a b/volume").mkdir(parents=True)
    mount = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none "$0" && exec "$@"',
        tmp_path / "a b/volume",
    ]
    if subprocess.run([*mount, "true"], check=False).returncode:
        pytest.skip("root cannot mount here")
    assert not try_on(Place(mount), tmp_path / "a b", "true").is_overlay


def test_a_job_cannot_name_a_folder(here, tmp_path):
    with here.start("true", project=SHOP._replace(name=tmp_path.name)) as conversation:
        assert decode_event(conversation.process.stdout.readline()) == Receiving(whole=True)
