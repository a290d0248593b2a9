"""Starting a shell on a changed copy of its start-up files. The user's own are only read."""

import os
import re
import shutil
import subprocess
import tempfile
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from shellguard.doctor.probe import Launch
from shellguard.install.block import END, START
from shellguard.install.hook_text import hook_for, quoted
from shellguard.install.shells import UsedShell, rc_files
from shellguard.policy.files import xdg_folder

_BASH_LOGIN_FILES = (".bash_profile", ".bash_login", ".profile")
_PARSE_ONLY = {"bash": ["-O", "extglob", "-n"], "zsh": ["-f", "-n"], "fish": ["--no-config", "-n"]}
_UNLESS_LOADED = dict.fromkeys(("bash", "zsh"), '[ -n "${__shellguard_python-}" ] ||') | {
    "fish": "set -q __shellguard_python; or"
}
_GOES_ON = re.compile(r"(\\|&&|\|)\s*$")
_LOADS_HOOK = re.compile(r"""^[^#]*(shellguard["']?\s+init\b|(\bsource|\.)\s+\S*shellguard)""")
# zsh finds each of its files through ZDOTDIR, which the user's .zshenv may set.
_ZSHENV = """\
{restore}
[[ ! -r ${{ZDOTDIR-~}}/.zshenv ]] || source "${{ZDOTDIR-$HOME}}/.zshenv"
__doctor_folder=${{ZDOTDIR-$HOME}} ZDOTDIR={folder}
"""


class Line(NamedTuple):
    file: Path
    number: int
    text: str
    loads_hook: bool = False


class Startup:
    """All the lines that `shell` reads from the user's files as it starts, in order."""

    def __init__(self, shell: UsedShell, scratch: Path, *, is_login: bool) -> None:
        self._shell, self._scratch = shell, scratch
        files = _files(shell, is_login=is_login)
        self.rc_file = files[0] if shell.name == "bash" else rc_files(shell.name)[0]
        self.last_file = next((file for file in reversed(files) if file.is_file()), self.rc_file)
        self.lines = [line for file in files for line in _lines_of(file)]

    def can_end_at(self, count: int) -> bool:
        """Whether the first `count` lines end with a whole command."""
        last = self.lines[count - 1]
        if not last.text.partition("#")[0].strip() or _GOES_ON.search(last.text):
            return False
        text = "".join(f"{line.text}\n" for line in self.lines[:count] if line.file == last.file)
        # A here-document that is cut short parses too, but would also swallow a stray bracket.
        return self._parses(text) and not self._parses(text + ")\n")

    def launch(self, lines: list[Line], *, load_last: bool = False, guards_all: bool = False) -> Launch:
        """A shell that reads just `lines`, and then loads the hook: always, or unless they did."""
        name, folder = self._shell.name, Path(tempfile.mkdtemp(dir=self._scratch))
        load = f"source {self._write(folder / 'hook', hook_for(name))}"
        if guards_all:
            self._write(folder / "all/shellguard/config.toml", 'version = 1\nguard = "all"\n')
            load = f"XDG_CONFIG_HOME={quoted(str(folder / 'all'), name)} {load}"
        if load_last:
            lines = [line._replace(text="true") if line.loads_hook else line for line in lines]
        else:
            load = f"{_UNLESS_LOADED[name]} {load}"
        texts = {file: [line.text for line in part] for file, part in groupby(lines, lambda line: line.file)}
        # In the file itself, so that a line which ends the file early keeps the hook from loading here too.
        texts.setdefault(self.last_file if self.last_file in texts else self.rc_file, []).append(load)
        script = "".join(
            "source " + self._write(folder / f"part-{number}", "\n".join([*text, ""])) + "\n"
            for number, text in enumerate(texts.values())
        )
        return self._reading(script, folder)

    def _reading(self, script: str, folder: Path) -> Launch:
        name, program = self._shell
        if name == "bash":
            self._write(folder / "bashrc", script)
            return Launch([program, "--rcfile", str(folder / "bashrc"), "-i"])
        if name == "zsh":
            theirs = os.environ.get("ZDOTDIR")
            restore = "unset ZDOTDIR" if theirs is None else f"ZDOTDIR={quoted(theirs, name)}"
            self._write(folder / ".zshenv", _ZSHENV.format(restore=restore, folder=quoted(str(folder), name)))
            self._write(folder / ".zshrc", f"ZDOTDIR=$__doctor_folder\n{script}")
            return Launch([program, "-i"], {"ZDOTDIR": str(folder)})
        config = self.rc_file.parent
        restore = f"set -gx XDG_CONFIG_HOME {quoted(str(config.parent), name)}"
        self._write(folder / "fish/config.fish", f"{restore}\n{script}")
        (folder / "fish/functions").symlink_to(config / "functions")
        if (config / "fish_variables").is_file():
            shutil.copyfile(config / "fish_variables", folder / "fish/fish_variables")
        return Launch([program, "-i"], {"XDG_CONFIG_HOME": str(folder)})

    def _parses(self, text: str) -> bool:
        argv = [self._shell.program, *_PARSE_ONLY[self._shell.name]]
        return subprocess.run(argv, input=os.fsencode(text), capture_output=True, check=False).returncode == 0

    def _write(self, path: Path, text: str) -> str:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text))
        return quoted(str(path), self._shell.name)


def _files(shell: UsedShell, *, is_login: bool) -> list[Path]:
    rc_file = rc_files(shell.name)[0]
    if shell.name == "fish":
        return [*sorted(xdg_folder("CONFIG", "fish").glob("conf.d/*.fish")), rc_file]
    if not is_login:
        return [rc_file]
    if shell.name == "zsh":
        return [rc_file.with_name(".zprofile"), rc_file, rc_file.with_name(".zlogin")]
    choices = [Path.home() / name for name in _BASH_LOGIN_FILES]
    return [next(filter(Path.exists, choices), choices[-1])]


def _lines_of(file: Path) -> list[Line]:
    try:
        texts = os.fsdecode(file.read_bytes()).removesuffix("\n").split("\n")
    except OSError:
        return []
    block = range(texts.index(START), texts.index(END)) if START in texts and END in texts else range(0)
    return [
        Line(file, index + 1, text, index in block or bool(_LOADS_HOOK.search(text)))
        for index, text in enumerate(texts)
    ]
