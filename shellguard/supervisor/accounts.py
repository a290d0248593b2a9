"""Who the paste is in a bubblewrap box: an ordinary user, and root under sudo.

To the kernel both are one user, with the same rights. Only what they are told of themselves differs.
"""

import os
import re
import sys
from importlib.util import find_spec
from typing import Any

from . import seccomp
from .fake_home import HOME
from .rootfs import Layout, Tree

USER, USER_ID = "user", 1000
# A box has one group, so the user's own is the one that installers look for.
GROUP_ID = 27

_ENTRIES = {
    "/etc/passwd": [f"{USER}:x:{USER_ID}:{GROUP_ID}::{HOME}:/bin/bash"],
    "/etc/group": [f"sudo:x:{GROUP_ID}:{USER}", f"{USER}:x:{USER_ID}:"],
    "/etc/shadow": [f"{USER}:*:::::::"],
    "/etc/gshadow": [f"sudo:*::{USER}", f"{USER}:!::"],
}
_PYTHON = re.compile(r"/\S*python3(?:\.(?:[7-9]|\d\d))?")

# access(2) ignores the capabilities of a user who is not root, and dpkg asks it whether it may write. This
# sets SECBIT_NO_SETUID_FIXUP, which ends that, and gives up the capability that it takes to do so.
_KEEP_OVERRIDES = """
import _signal, ctypes, os, struct, sys
os.closerange(int(sys.argv[1]), int(sys.argv[1]) + 1)
libc, kept = ctypes.CDLL(None), 0b1010  # CAP_DAC_OVERRIDE and CAP_FOWNER
def prctl(*words):
    return libc.prctl(*map(ctypes.c_ulong, (*words, 0, 0, 0)))
header, sets = struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, kept, 0, 0, 0)
if prctl(28, 0b1100) or prctl(24, 8) or libc.capset(ctypes.create_string_buffer(header), sets):
    sys.exit("the paste's capabilities could not be set")
for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(ignored_by_python, _signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
"""


def sudo_source() -> str:
    """Ask before giving up root, after which our own files can be out of reach."""
    spec: Any = find_spec(f"{__package__}.sudo_program")
    return str(spec.loader.get_source(spec.name))


def find_python(layout: Layout) -> str | None:
    """One that the box will have, past any link that a paste may well point elsewhere."""
    system = Tree(layout.top)
    for path in ("/usr/bin/python3", "/usr/local/bin/python3", sys.executable):
        *_, real = system.steps_to(path)
        is_taken = any(real.startswith(f"{folder}/") for folder in layout.folders)
        if is_taken and _PYTHON.fullmatch(real) and system.can_run(real):
            return real
    return None


def sudo(source: str, python: str, environment: dict[str, str]) -> bytes:
    """The program for a box whose paste starts with `environment`."""
    call, root_filter = seccomp.root_filter(os.uname().machine)
    return f"#!{python} -BIS\n{source}\n\nmain({call}, {root_filter!r}, {environment!r})\n".encode()


def keeping_overrides(python: str, namespace: str) -> list[str]:
    """To put before a command that is started with CAP_SETPCAP. It closes the descriptor `namespace`."""
    return [python, "-BIS", "-c", _KEEP_OVERRIDES, namespace]


def add_user(tree: Tree) -> None:
    """In the place of any account or group that has its name or number."""
    for path, entries in _ENTRIES.items():
        if (content := tree.read(path)) is None:
            continue
        names, numbers = ({entry.split(":")[field] for entry in entries} for field in (0, 2))
        rows = (line.split(":") for line in content.decode(errors="surrogateescape").splitlines())
        has_numbers = "shadow" not in path
        others = [row for row in rows if row[0] not in names and not (has_numbers and numbers & {*row[2:3]})]
        text = "".join(f"{line}\n" for line in (*map(":".join, others), *entries))
        tree.write(path, text.encode(errors="surrogateescape"), 0o644 if has_numbers else 0o640)


def move_root_home(tree: Tree) -> None:
    """For a paste that is root: ssh looks here for the home, not at $HOME."""
    users = tree.read("/etc/passwd") or b""
    tree.write("/etc/passwd", re.sub(rb"(?m)^(root(?::[^:]*){4}):[^:]*", rb"\1:" + HOME.encode(), users))
