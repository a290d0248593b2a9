import shutil
import sys

from shellguard.analysis.analyser import analyse
from shellguard.analysis.place import Place
from shellguard.analysis.text import Dialect
from shellguard.guard.scripts.pinned import pin
from shellguard.guard.scripts.plan import plan_pins
from shellguard.guard.team.in_force import Policies

_TOOLS = "bash cat chmod curl dirname env fish gzip ls mktemp rm sh tar timeout touch tr uname wget zsh"
_SUDO = """#!/bin/sh
while case $1 in -u) shift;; -*) ;; *) false;; esac; do shift; done
exec env THROUGH=sudo "$@"
"""


def plan_of(text, shell="bash", *, comments=True, **options):
    return plan_pins(analyse(text, Dialect(shell, comments)), Place.here(), **options)


def pinned(text, shell="bash"):
    return pin(plan_of(text, shell), Policies(), lambda url: None)


def scratch_path(folder):
    """A whole PATH, on which `sudo` only sets THROUGH=sudo and the real one is not to be found."""
    folder.mkdir()
    for tool in _TOOLS.split():
        (folder / tool).symlink_to(shutil.which(tool))
    (folder / "python3").symlink_to(sys.executable)
    (folder / "sudo").write_text(_SUDO)
    (folder / "sudo").chmod(0o755)
    return str(folder)
