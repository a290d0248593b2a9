"""The copy of a hook that the installed block loads, so that a new shell starts no Python.

The copy judges for itself whether it is still right, and its last line says so by setting
`__shellguard_saved`. If it is missing, out of date or cut short, that does not happen, and the block runs
`shellguard init`, which prints the hook and saves it anew. fish would complain aloud of half a file, so
there the block first looks for the last word.
"""

import os
from contextlib import suppress
from pathlib import Path

from shellguard.analysis.text import Shell
from shellguard.errors import ShellGuardError
from shellguard.files import write_private
from shellguard.hooks.shell.source import hook_for, sources_of
from shellguard.locations import stable_executable
from shellguard.wording import shell_quoted

_HEADING = "# Saved by ShellGuard, which writes it again whenever it is missing or out of date.\n"
_BOURNE = """\
[[ {itself} -ef {saved} && -x {python} ]] || return 0
for __shellguard_file in {sources}; do
[[ -e $__shellguard_file && ! $__shellguard_file -nt {saved} ]] || return 0
done
{hook}__shellguard_saved=1
"""
# An end of file inside [[ ]] leaves bash unable to parse the next one, so it must never get that far.
_BASH_IF_WHOLE = """\
{{ builtin mapfile -t -s {lines} __shellguard_file <{saved}
builtin test "${{__shellguard_file-}}" = __shellguard_saved=1 || return 0; }}
"""
_FISH = """\
test {itself} -ef {saved} -a -x {python}; or return 0
set -l sources {sources}
test "$(path mtime -- $sources)" = {dates}; or return 0
{hook}set -g __shellguard_saved 1 # whole
"""
_ITSELF = {"bash": '"${BASH_SOURCE[0]}"', "zsh": '"${(%):-%x}"', "fish": '"$(status filename)"'}


def saved_hook(folder: Path, shell: Shell) -> Path:
    return folder / f"hook.{shell}"


def save_hook(folder: Path, shell: Shell) -> None:
    """If it can: without the copy, a shell only starts more slowly."""
    path = saved_hook(folder, shell)
    with suppress(OSError, ShellGuardError):
        if folder.stat().st_uid != os.geteuid():  # as under `sudo -s`, where HOME may stay
            return
        # Dated before it is read, so that a change in between leaves the copy out of date.
        dates = {source: source.stat().st_mtime_ns for source in sources_of(shell)}
        text = os.fsencode(_text(shell, path, dates))
        if not (path.is_file() and os.access(path, os.R_OK) and path.read_bytes() == text):
            write_private(path, text)
        # Not the clock's time, which may be behind that of whoever made the files.
        os.utime(path, ns=(max(dates.values()),) * 2)


def _text(shell: Shell, path: Path, dates: dict[Path, int]) -> str:
    saved = shell_quoted(str(path), shell)
    body = (_FISH if shell == "fish" else _BOURNE).format(
        saved=saved,
        itself=_ITSELF[shell],
        python=shell_quoted(stable_executable(), shell),
        sources=" ".join(shell_quoted(str(source), shell) for source in dates),
        dates=shell_quoted("\n".join(str(date // 10**9) for date in dates.values()), shell),
        hook=hook_for(shell, bare=True),
    )
    if shell == "bash":
        lines = (_HEADING + _BASH_IF_WHOLE + saved + body).count("\n")
        body = _BASH_IF_WHOLE.format(lines=lines - 1, saved=saved) + body
    return _HEADING + body
