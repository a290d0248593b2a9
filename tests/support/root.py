"""The Debian root that `shellguard runners build` makes, as a tree and as a podman image.

Each is built on first use, in a few minutes, and kept between runs for as long as the recipe is the same.
"""

import fcntl
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from shellguard.box.rootfs import build_root, recipe

# Not in a home folder: a supervisor that root starts becomes another user.
CACHE = Path(f"/var/tmp/shellguard-tests-{os.getuid()}")

# These work without systemd, on either kind of cgroups, and under low limits that cannot be raised.
CONTAINERS_CONF = """\
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]

[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
"""
STORAGE_CONF = f"""\
[storage]
driver = "overlay"
graphroot = "{CACHE}/podman/images"
rootless_storage_path = "{CACHE}/podman/images"
runroot = "{CACHE}/podman/run"
"""
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@cache
def debian_root():
    """For `Policy.root`. Never write to it."""
    root = CACHE / f"root-{recipe()}"
    with locked("root"):
        if not root.exists():
            build_root(root)
    return root


@cache
def root_image():
    """The name of an image that podman finds under `podman_environment()`. Its files are root's."""
    root, image = debian_root(), f"localhost/shellguard-test-root:{recipe()}"
    with locked("image"):
        if podman("image", "exists", image, check=False).returncode:
            import_tree(root, image)
    return image


def podman_environment():
    """Variables to add to podman's environment: the tests' own settings and store."""
    files = {"CONTAINERS_CONF": CONTAINERS_CONF, "CONTAINERS_STORAGE_CONF": STORAGE_CONF}
    paths = {name: CACHE / name.lower().replace("_conf", ".conf") for name in files}
    with locked("settings"):
        for name, path in paths.items():
            if not path.exists() or path.read_text() != files[name]:
                path.write_text(files[name])
    return {name: str(path) for name, path in paths.items()}


def podman(*arguments, check=True, **options):
    return subprocess.run(
        ["podman", *arguments], env=os.environ | podman_environment(), check=check, **options
    )


def import_tree(tree, image):
    archive = CACHE / f"import-{os.getpid()}.tar"
    try:
        subprocess.run(["tar", "-cf", archive, "-C", tree, "--owner=0", "--group=0", "."], check=True)
        podman("import", "--quiet", f"--change=ENV PATH={PATH}", archive, image, stdout=subprocess.DEVNULL)
    finally:
        archive.unlink(missing_ok=True)


@contextmanager
def locked(name):
    CACHE.mkdir(exist_ok=True)
    assert CACHE.lstat().st_uid == os.getuid(), f"{CACHE} is another user's"
    CACHE.chmod(0o755)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
