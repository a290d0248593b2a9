"""Finding the start-up line that is in the hook's way, and a fix.

Shells are started on changed copies of the start-up files. The user's own are only read.
"""

import os
import re
import shutil
import subprocess
import tempfile
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from shellguard.files import xdg_folder
from shellguard.guard.settings import settings_path
from shellguard.hooks.shell.source import hook_for
from shellguard.setup.doctor.probe import Launch, Outcome, Paste, Probe, probe_prompts, probe_start
from shellguard.setup.install.rc_file import END, START
from shellguard.setup.install.shells import UsedShell, bash_login_file, rc_files
from shellguard.ui.terminal.text import shown_path
from shellguard.wording import shell_quoted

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
_MOST_LINES_QUOTED = 4
_READ_ANYWAY = {
    "bash": "/etc/bash.bashrc and ~/.inputrc",
    "zsh": ".zshenv and zsh's files in /etc",
    "fish": "your universal variables and fish's vendor_conf.d",
}


class Line(NamedTuple):
    file: Path
    number: int
    text: str
    loads_hook: bool = False


class _Startup:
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
            load = f"XDG_CONFIG_HOME={shell_quoted(str(folder / 'all'), name)} {load}"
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
            restore = "unset ZDOTDIR" if theirs is None else f"ZDOTDIR={shell_quoted(theirs, name)}"
            zshenv = _ZSHENV.format(restore=restore, folder=shell_quoted(str(folder), name))
            self._write(folder / ".zshenv", zshenv)
            self._write(folder / ".zshrc", f"ZDOTDIR=$__doctor_folder\n{script}")
            return Launch([program, "-i"], {"ZDOTDIR": str(folder)})
        config = self.rc_file.parent
        restore = f"set -gx XDG_CONFIG_HOME {shell_quoted(str(config.parent), name)}"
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
        return shell_quoted(str(path), self._shell.name)


def _files(shell: UsedShell, *, is_login: bool) -> list[Path]:
    rc_file = rc_files(shell.name)[0]
    if shell.name == "fish":
        return [*sorted(xdg_folder("CONFIG", "fish").glob("conf.d/*.fish")), rc_file]
    if not is_login:
        return [rc_file]
    if shell.name == "zsh":
        return [rc_file.with_name(".zprofile"), rc_file, rc_file.with_name(".zlogin")]
    return [bash_login_file()]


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


def fix_for(shell: UsedShell, seen: Probe, scratch: Path, *, is_login: bool) -> str:
    return _Bisection(shell, _Startup(shell, scratch, is_login=is_login), seen).fix()


class _Bisection:
    def __init__(self, shell: UsedShell, startup: _Startup, seen: Probe) -> None:
        self._shell, self._startup, self._seen = shell, startup, seen
        self._lines = startup.lines

    def fix(self) -> str:
        name, rc_file = self._shell.name, shown_path(self._startup.rc_file)
        if not self._holds([]):
            cause = (
                f"It also fails without {rc_file}. Look at {_READ_ANYWAY[name]}; "
                f"if they are not the cause, the hook does not work in {self._shell.program}."
            )
            return f"{cause} {_guard_all()}" if self._holds([], guards_all=True) else cause
        if not self._holds(self._lines):
            return self._fix_for_lines(self._first_to_fail())
        if self._seen.hook_loaded:
            return (
                f"A copy of {rc_file} holds the paste by itself, so the cause is in another file. "
                f"Look at those that it loads by a relative path, and at {name}'s files in /etc."
            )
        return (
            f"{rc_file} is read to its end, but its lines for ShellGuard do not load the hook. "
            "Run install.sh again, or mend them:" + _quoted([line for line in self._lines if line.loads_hook])
        )

    def _fix_for_lines(self, culprit: list[Line]) -> str:
        file, place = shown_path(culprit[0].file), f"line {culprit[0].number}:{_quoted(culprit)}"
        if not self._seen.hook_loaded:
            return f"{file} ends before it loads the hook. Move ShellGuard's lines above {place}"
        if any(line.loads_hook for line in culprit):
            return (
                "This installation's hook holds the paste, but the one that you load does not. "
                f"Run install.sh again, or mend {file} at {place}"
            )
        later = self._lines[self._lines.index(culprit[0]) :]
        follows_hook = not any(line.loads_hook for line in later)
        move = f"Move ShellGuard's lines to the end of {shown_path(self._startup.last_file)}"
        if follows_hook and self._holds(self._lines, load_last=True):
            return f"{move}; a copy in that order held the paste. The hook is undone by {file}, {place}"
        advice = "Take it out"
        if self._holds(self._lines, load_last=True, guards_all=True):
            advice = f"{_guard_all()} " + (f"{move} too. " if follows_hook else "") + "Or take it out"
        return f"One command is in the hook's way, even if the hook is loaded last. {advice}: {file}, {place}"

    def _first_to_fail(self) -> list[Line]:
        """The command with which a copy stops holding the paste. Copies are only cut short, never thinned."""
        holds, fails = 0, len(self._lines)
        while cut := self._cut_between(holds, fails):
            holds, fails = (cut, fails) if self._holds(self._lines[:cut]) else (holds, cut)
        span = self._lines[holds:fails]
        return [line for line in span if line.text.partition("#")[0].strip()] or span

    def _cut_between(self, low: int, high: int) -> int | None:
        while high > low + 1 and not self._lines[high - 1].text.partition("#")[0].strip():
            high -= 1
        nearest_first = sorted(range(low + 1, high), key=lambda count: abs(2 * count - low - high))
        return next(filter(self._startup.can_end_at, nearest_first), None)

    def _holds(self, lines: list[Line], *, load_last: bool = False, guards_all: bool = False) -> bool:
        launch = self._startup.launch(lines, load_last=load_last, guards_all=guards_all)
        if self._seen.paste is Paste.EARLY:
            return probe_start(launch).outcome is not Outcome.RAN
        return probe_prompts(launch, last=self._seen.paste).outcome is Outcome.HELD


def _guard_all() -> str:
    return f'Set guard = "all" in {shown_path(settings_path())}; with that, the paste was held.'


def _quoted(lines: list[Line]) -> str:
    texts = [line.text.strip() for line in lines]
    more = ["..."] if len(texts) > _MOST_LINES_QUOTED else []
    return "".join(f"\n  {text}" for text in [*texts[:_MOST_LINES_QUOTED], *more])
