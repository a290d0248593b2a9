"""Which shells this user has, and which files each of them reads when it starts."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

from shellguard.analysis.text import SHELLS, Shell
from shellguard.files import xdg_folder
from shellguard.setup.install.rc_file import mentions

_OLDEST: dict[Shell, tuple[int, int]] = {"bash": (4, 4), "fish": (3, 6)}
# A login bash reads only the first of these that exists, and never ~/.bashrc by itself.
_BASH_LOGIN_FILES = (".bash_profile", ".bash_login", ".profile")


class UsedShell(NamedTuple):
    name: Shell
    program: str

    def why_unsupported(self) -> str | None:
        oldest = _OLDEST.get(self.name)
        found = oldest and re.search(r"(\d+)\.(\d+)", _output(self.program, "--version"))
        if oldest and found and (int(found[1]), int(found[2])) < oldest:
            return (
                f"{self.program} is version {found[0]}, and the hook needs {oldest[0]}.{oldest[1]} or later"
            )
        return None

    def replace_this_process(self) -> NoReturn:
        sys.stdout.flush()
        # Python ignores these, and every command in the shell would inherit that.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execv(self.program, [self.program])


def shells_in_use() -> list[UsedShell]:
    """The login shell first, then each other one that is installed, and that has an rc file or is in one."""
    login = os.environ.get("SHELL", "")
    used: list[UsedShell] = []
    for name in SHELLS:
        if Path(login).name == name and (program := shutil.which(login)):
            used.insert(0, UsedShell(name, program))
        elif (program := shutil.which(name)) and (os.path.lexists(rc_files(name)[0]) or _is_started(name)):
            used.append(UsedShell(name, program))
    return used


def _is_started(shell: Shell) -> bool:
    """`exec fish` in another shell's file is how many choose one without `chsh`."""
    files = [Path.home() / name for name in (".bashrc", *_BASH_LOGIN_FILES, ".zshrc", ".zprofile")]
    return any(mentions(path, rb"\bexec\s+(?:\S*/)?%s\b" % shell.encode()) for path in files)


def rc_files(shell: Shell) -> list[Path]:
    """Where a block must be for every interactive `shell` to read it."""
    if shell == "zsh":
        return [_zsh_folder() / ".zshrc"]
    if shell == "fish":
        return [xdg_folder("CONFIG", "fish") / "config.fish"]
    login = bash_login_file()  # macOS's terminals, tmux and ssh start login shells
    return [Path.home() / ".bashrc", *([] if mentions(login, rb"\.bashrc") else [login])]


def bash_login_file() -> Path:
    """With no file yet, the last choice, which hides no other."""
    choices = [Path.home() / name for name in _BASH_LOGIN_FILES]
    return next(filter(Path.exists, choices), choices[-1])


def shells_by_rc_file(shells: list[Shell]) -> dict[Path, list[Shell]]:
    """Each file once, even where one rc file is a link to another."""
    names: dict[str, Path] = {}
    readers: dict[Path, list[Shell]] = {}
    for shell in sorted(shells):
        for path in {names.setdefault(os.path.realpath(path), path): None for path in rc_files(shell)}:
            readers.setdefault(path, []).append(shell)
    return readers


def _zsh_folder() -> Path:
    # ZDOTDIR is mostly set in ~/.zshenv and not exported, so only zsh knows. That file may print, too.
    answer = _output("zsh", "-c", r'printf "\0%s\0" "$ZDOTDIR"').split("\0")
    folder = answer[-2] if len(answer) > 2 else os.environ.get("ZDOTDIR", "")
    return Path.home() / folder


def _output(*argv: str) -> str:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
