"""ShellGuard as a user has it, in a scratch home, and a twin home without it."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.rows import Broken
from shellguard.analysis.text import SHELLS as ALL_SHELLS
from shellguard.setup.install.installation import Installation
from shellguard.setup.install.rc_file import block_for

CHECKOUT = Path(__file__).parents[2]
PROMPT = "ready>"
SHELLS = tuple(filter(shutil.which, ALL_SHELLS))

_RC_FILES = {
    "bash": (".bashrc", f"PS1='{PROMPT} '\n"),
    "zsh": (".zshrc", f"PS1='{PROMPT} '\n"),
    "fish": (".config/fish/config.fish", f"function fish_prompt; echo '{PROMPT} '; end\n"),
}
# Without these, fish's first start sets Python to work on every manual page.
_FISH_FOLDERS = (".local/share/fish/generated_completions", ".cache/fish/generated_completions")


class Finished(NamedTuple):
    seconds: float
    status: int
    output: str


class Home:
    """Each shell's rc file sets the prompt and nothing else."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name in (*_FISH_FOLDERS, ".config/fish", "run", "work"):
            (folder / name).mkdir(mode=0o700, parents=True)
        for name, text in _RC_FILES.values():
            (folder / name).write_text(text)
        self.work = folder / "work"
        self.environment = {
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder / "run"),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELLGUARD_LOOPBACK_ONLY": "1",  # Enter on an install must not ask a real registry
        }

    @contextmanager
    def with_rc(self, additions: Mapping[str, str]) -> Iterator[None]:
        """For a while, these shells' rc files end with these lines."""
        before = {shell: (self.folder / _RC_FILES[shell][0]).read_text() for shell in additions}
        try:
            for shell, text in before.items():
                (self.folder / _RC_FILES[shell][0]).write_text(f"{text}\n{additions[shell]}\n")
            yield
        finally:
            for shell, text in before.items():
                (self.folder / _RC_FILES[shell][0]).write_text(text)

    def run(self, *argv: str | Path, given: str = "", **variables: str) -> Finished:
        """Run a program here, with no terminal to ask anything on."""
        began = time.perf_counter()
        done = subprocess.run(
            argv,
            input=given.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.environment | variables,
            cwd=self.work,
            start_new_session=True,
            check=False,
        )
        return Finished(time.perf_counter() - began, done.returncode, done.stdout.decode(errors="replace"))


class Lab:
    def __init__(self, folder: Path, *, rounds: int, commands: Path | None, root: Path | None) -> None:
        self.folder, self.rounds, self.commands, self.root = folder, rounds, commands, root
        self.guarded, self.bare = Home(folder / "guarded"), Home(folder / "bare")
        self._installation = Installation(self.guarded.folder / ".local/share/shellguard")
        self.shellguard = self._installation.command
        self.python = self._installation.environment / "bin/python"

    def install(self) -> None:
        for_pip = {name: value for name, value in os.environ.items() if not _is_personal(name)}
        done = self.guarded.run(CHECKOUT / "install.sh", "--with", "server", **for_pip)
        if done.status:
            raise Broken(f"install.sh failed:\n{done.output}")

    def use_checkout(self) -> None:
        """The same command and block, but on the Python and the source that run this."""
        self._installation.adopt(Path(sys.prefix))
        self._installation.save()
        for shell in SHELLS:
            with open(self.guarded.folder / _RC_FILES[shell][0], "a") as rc:
                rc.write(block_for([shell], self.shellguard.parent))
            self.guarded.run(self.shellguard, "init", shell)  # which saves the hook, as an install does


def _is_personal(variable: str) -> bool:
    return variable in ("HOME", "ZDOTDIR") or variable.startswith(("XDG_", "SHELLGUARD", "PYTHON"))
