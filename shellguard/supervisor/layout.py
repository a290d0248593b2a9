"""The box's files: the host's programs, and around them a system that is made up."""

import os
from collections.abc import Callable, Iterator

from .protocol import MIB

HOSTNAME = "box"
HOME = "/home/user"
PASTE = "/run/paste"
ENVIRONMENT = {
    "HOME": HOME,
    "USER": "root",
    "LOGNAME": "root",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
}

# All that the box sees of the host. /usr/local and /opt are absent: people keep their own things there.
_PROGRAM_FOLDERS = (
    *(f"{base}/{name}" for base in ("/usr", "") for name in ("bin", "sbin", "lib", "lib32", "lib64")),
    *("/usr/libexec", "/usr/share", "/usr/include"),
)
_DISTRIBUTION_FILES = tuple(
    f"/etc/{name}"
    for name in ("alternatives", "ld.so.cache", "os-release", "debian_version", "protocols", "services")
)

_EMPTY_FOLDERS = (
    *(HOME, "/root", "/tmp", "/opt", "/srv", "/mnt", "/var/tmp", "/var/log", "/var/lib", "/var/cache"),
    *(f"/usr/local/{name}" for name in ("bin", "sbin", "lib", "etc", "share", "include", "src")),
    *("/etc/profile.d", "/etc/cron.d", "/etc/sudoers.d", "/etc/systemd/system"),
)
_MADE_UP_FILES = {
    "/etc/passwd": f"root:x:0:0::{HOME}:/bin/bash\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
    "/etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "/etc/hostname": f"{HOSTNAME}\n",
    "/etc/hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    **dict.fromkeys(("/etc/profile", f"{HOME}/.profile", f"{HOME}/.bashrc", f"{HOME}/.zshrc"), ""),
}

# The paste is the box's root already, so all that is left of sudo is to skip its options.
_SUDO = """#!/bin/sh
shell=
while [ $# -gt 0 ]; do
    case $1 in
        --) shift; break ;;
        --user | --group | --prompt) shift ;;
        --chdir) cd "$2" || exit; shift ;;
        --login | --shell) shell=$SHELL ;;
        --*) ;;
        -D) cd "$2" || exit; shift ;;
        -[ugp]?*) ;;
        -*[is]*[ugp]) shell=$SHELL; shift ;;
        -*[ugp]) shift ;;
        -*[is]*) shell=$SHELL ;;
        -*) ;;
        *) break ;;
    esac
    shift
done
if [ $# -gt 0 ]; then exec env -- "$@"; fi
if [ -n "$shell" ]; then exec "$shell"; fi
"""

DataToDescriptor = Callable[[bytes], str]


def find_shell(name: str) -> str | None:
    """Where the box will have this shell, if it will."""
    visible = tuple(f"{folder}/" for folder in _PROGRAM_FOLDERS)
    for path in (f"/bin/{name}", f"/usr/bin/{name}"):
        if os.access(path, os.X_OK) and os.path.realpath(path).startswith(visible):
            return path
    return None


def writable_mounts(options: frozenset[str]) -> list[str]:
    """One folder on each file system that the paste can fill. The overlays all share theirs."""
    return ["/", "/dev/shm", *(["/usr/bin"] if "--tmp-overlay" in options else [])]


def arguments(script: bytes, disk_mib: int, options: frozenset[str], send: DataToDescriptor) -> Iterator[str]:
    """Bubblewrap's arguments for the whole tree. Nothing of it is on the host's disk."""
    sized = ("--size", str(disk_mib * MIB)) if "--size" in options else ()
    yield from (*sized, "--tmpfs", "/")
    yield from ("--dev", "/dev", *sized, "--tmpfs", "/dev/shm", "--remount-ro", "/dev")
    yield from ("--proc", "/proc")
    if os.path.exists("/proc/keys"):  # it would name the keys in the user's kernel keyrings
        yield from ("--dev-bind", "/dev/null", "/proc/keys")
    for folder in _EMPTY_FOLDERS:
        yield from ("--dir", folder)
    for folder in _PROGRAM_FOLDERS:
        yield from _program_folder(folder, overlay="--tmp-overlay" in options)
    for path in _DISTRIBUTION_FILES:
        yield from ("--ro-bind-try", path, path)
    for path, content in _MADE_UP_FILES.items():
        yield from ("--perms", "0644", "--file", send(content.encode()), path)
    yield from ("--perms", "0755", "--file", send(_SUDO.encode()), "/usr/local/bin/sudo")
    if os.path.exists("/usr/bin/sudo") and not os.path.islink("/usr/bin/sudo"):
        yield from ("--perms", "0755", "--ro-bind-data", send(_SUDO.encode()), "/usr/bin/sudo")
    yield from ("--ro-bind-data", send(script), PASTE)
    yield from ("--chdir", HOME)


def _program_folder(folder: str, overlay: bool) -> tuple[str, ...]:
    if os.path.islink(folder):
        return ("--symlink", os.readlink(folder), folder)
    if overlay and os.path.isdir(folder):
        return ("--overlay-src", folder, "--tmp-overlay", folder)
    return ("--ro-bind-try", folder, folder)
