"""Builds the Debian system that boxes start from. deploy/Containerfile makes the same one as an image."""

import ctypes
import getpass
import hashlib
import os
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from shellguard.errors import ShellGuardError
from shellguard.supervisor.host import NOBODY

SUITE = "bookworm"
PACKAGES = (
    *("bubblewrap", "strace", "fish", "zsh"),  # for a supervisor that runs inside this system
    *("ca-certificates", "curl", "git", "wget"),
    *("python3", "python3-pip", "python3-venv", "python-is-python3", "nodejs", "npm"),
    *("bzip2", "file", "gnupg", "jq", "lsb-release", "make", "netbase", "procps", "unzip", "xz-utils"),
)
# A box has one user, and nobody to answer a question.
ADJUSTMENTS = (
    "echo 'APT::Sandbox::User \"root\";' >/etc/apt/apt.conf.d/90box",
    "echo 'APT::Get::Assume-Yes \"true\";' >>/etc/apt/apt.conf.d/90box",
    "echo 'APT::Install-Recommends \"false\";' >>/etc/apt/apt.conf.d/90box",
    "echo 'Dpkg::Use-Pty \"false\";' >>/etc/apt/apt.conf.d/90box",
    'echo \'Dir::Cache { pkgcache ""; srcpkgcache ""; };\' >>/etc/apt/apt.conf.d/90box',
    "echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/box",
    "echo 'debconf debconf/frontend select Noninteractive' | debconf-set-selections",
    "rm -f /var/lib/man-db/auto-update /usr/lib/python3*/EXTERNALLY-MANAGED",
    "printf '[global]\\nbreak-system-packages = true\\nroot-user-action = ignore\\n' >/etc/pip.conf",
    "echo update-notifier=false >/etc/npmrc",
)
MARKER = "etc/shellguard-root"

_OPTIONS = (
    "--variant=apt",
    "--format=tar",
    f"--include={','.join(PACKAGES)}",
    "--skip=cleanup/apt/lists",  # so that `apt install` works without `apt update`, as on a system in use
    *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "info", "locale", "man")),
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
    "--dpkgopt=path-include=/usr/share/man/man[1-9]",  # some packages put links there
    f'--customize-hook=chroot "$1" sh -ec {shlex.quote("; ".join(ADJUSTMENTS))}',
)
# mmdebstrap copies the first two from the machine that builds.
_NEUTRAL_FILES = {"etc/hostname": "box\n", "etc/resolv.conf": "", "etc/hosts": "127.0.0.1 localhost\n"}
_PASSED_ON = ("PATH", "TMPDIR", "TERM", "http_proxy", "https_proxy", "no_proxy")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class RootError(ShellGuardError):
    """The root cannot be built. Whatever was at its path is still there."""


def recipe() -> str:
    """Changes whenever a root built now would be set up differently."""
    return hashlib.sha256(repr((SUITE, _OPTIONS, _NEUTRAL_FILES)).encode()).hexdigest()[:16]


def build_root(path: Path, *, mirror: str | None = None) -> None:
    """Puts a whole new root at `path`, or changes nothing. mmdebstrap's progress goes to standard error."""
    path = Path(os.path.realpath(path))
    public_mirror = _without_credentials(mirror) if mirror else None
    try:
        _check_replaceable(path)
        mode = _choose_mode()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}-") as scratch:
            draft = Path(scratch, "root")
            draft.mkdir()
            _bootstrap(draft, mode, mirror)
            _remove_traces(draft, public_mirror)
            _hand_over(draft)
            _check_replaceable(path)  # minutes have passed
            _put_in_place(draft, path)
    except OSError as error:
        raise RootError(f"cannot build a root at {path}: {error.strerror or error}") from None


def _without_credentials(mirror: str) -> str:
    try:
        url = urlsplit(mirror)
    except ValueError:
        url = None
    if not url or url.scheme not in ("http", "https") or not url.hostname or mirror.split() != [mirror]:
        # Not quoted: it can hold a password.
        raise RootError("the mirror must be the http or https URL of a Debian archive")
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if os.path.ismount(path):
        raise RootError(f"{path} is a mount point, which cannot be replaced. Name a folder inside it.")
    if not path.is_dir() or (any(path.iterdir()) and not (path / MARKER).is_file()):
        raise RootError(f"{path} exists and is not a root that ShellGuard built. Name another place.")


def _choose_mode() -> str:
    if sys.platform != "linux":
        raise RootError("a root can be built only on Linux. Build the image in deploy/Containerfile instead.")
    if not shutil.which("mmdebstrap"):
        raise RootError(
            "mmdebstrap is not installed. On Debian or Ubuntu: "
            "sudo apt-get install mmdebstrap uidmap debian-archive-keyring"
        )
    if os.geteuid() == 0:
        return "root"
    if not shutil.which("newuidmap"):
        raise RootError("newuidmap is not installed. On Debian or Ubuntu: sudo apt-get install uidmap")
    for file in (Path("/etc/subuid"), Path("/etc/subgid")):
        if not _has_range(file):
            user = getpass.getuser()
            raise RootError(
                f"{user} has no subordinate ids in {file}. Add a range that nobody else has there, as in: "
                f"sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {user}"
            )
    return "unshare"


def _has_range(file: Path) -> bool:
    owners = {line.partition(":")[0] for line in file.read_text().splitlines()} if file.exists() else set()
    return bool(owners & {getpass.getuser(), str(os.getuid())})


def _bootstrap(draft: Path, mode: str, mirror: str | None) -> None:
    """Through tar, which gives every file to us: as a folder they would belong to many users."""
    build = ["mmdebstrap", f"--mode={mode}", *_OPTIONS, SUITE, "-", *(["-"] if mirror else [])]
    unpack = ["tar", "-x", "-f", "-", "-C", str(draft), "-p", "--no-same-owner", "--exclude=./dev/*"]
    environment = _apt_proxies() | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    with subprocess.Popen(unpack, stdin=subprocess.PIPE) as tar:
        # On its input, since other users can read a command line.
        sources = f"deb {mirror} {SUITE} main\n" if mirror else ""
        built = subprocess.run(
            build, input=sources.encode(), stdout=tar.stdin, env=environment, cwd="/", check=False
        )
    if built.returncode or tar.returncode:
        failed = "mmdebstrap" if built.returncode else "tar"
        raise RootError(f"{failed} failed, for the reason that it gives above. Nothing was changed.")


def _apt_proxies() -> dict[str, str]:
    """This machine's, as variables: mmdebstrap would write an option into the root for good."""
    if not shutil.which("apt-config"):
        return {}
    ask = "apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy".split()
    answer = subprocess.run(ask, capture_output=True, text=True, check=False).stdout
    return dict(line.split("=", 1) for line in shlex.split(answer) if "://" in line)


def _remove_traces(draft: Path, mirror: str | None) -> None:
    files = {**_NEUTRAL_FILES, MARKER: recipe() + "\n"}
    if mirror:
        files["etc/apt/sources.list"] = f"deb {mirror} {SUITE} main\n"
    for name, content in files.items():
        (draft / name).unlink(missing_ok=True)  # a link would lead out of the tree
        (draft / name).write_text(content)
        (draft / name).chmod(0o644)


def _hand_over(draft: Path) -> None:
    """To the user that boxes run as, who is root in them. No program keeps a right to act as that user."""
    for path in (draft, *draft.rglob("*")):
        mode = path.lstat().st_mode
        if os.geteuid() == 0:
            os.lchown(path, NOBODY, NOBODY)
        if not stat.S_ISLNK(mode):
            readable = 0o555 if stat.S_ISDIR(mode) else 0o444  # so that any user's boxes can start from it
            path.chmod(stat.S_IMODE(mode) & ~(stat.S_ISUID | stat.S_ISGID) | readable)


def _put_in_place(draft: Path, path: Path) -> None:
    """An older root ends up beside the draft, and is removed with it."""
    if not path.exists():
        draft.rename(path)
    elif not _exchange(draft, path):
        older = path.rename(draft.with_name("older"))
        try:
            draft.rename(path)
        except BaseException:
            older.rename(path)
            raise


def _exchange(one: Path, other: Path) -> bool:
    """In one step, where the C library and the file system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and not rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE)
