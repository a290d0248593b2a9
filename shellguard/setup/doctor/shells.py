"""Whether each of the user's shells holds a paste and, if not, why."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shellguard.setup.doctor import Result
from shellguard.setup.doctor.integration import integration_for
from shellguard.setup.doctor.probe import Launch, Outcome, Probe, probe
from shellguard.setup.doctor.startup import fix_for
from shellguard.setup.install.rc_file import mentions
from shellguard.setup.install.shells import UsedShell, rc_files, shells_in_use
from shellguard.ui.terminal.text import shown_path

_FIRST_SCREEN_TO_MARK_PASTES = (4, 9)
_BY_HAND = {
    "bash": 'eval "$(shellguard init bash)"',
    "zsh": 'eval "$(shellguard init zsh)"',
    "fish": "shellguard init fish | source",
}
# Other shells read ~/.profile too.
_FROM_BASH_LOGIN = '[ -z "${BASH_VERSION-}" ] || . ~/.bashrc'


def check_shells() -> Iterator[Result]:
    shells = shells_in_use()
    login = os.environ.get("SHELL", "")
    if login not in [shell.program for shell in shells] and Path(login).name not in _BY_HAND:
        yield Result(
            "note" if shells else "FAIL",
            "shell",
            f"SHELL is {login or 'not set'}, and only bash, zsh and fish can be guarded",
            "Name the one that you use, as in: SHELL=zsh shellguard doctor",
        )
    elif not shells:
        yield Result("FAIL", "shell", f"SHELL is {login}, which does not exist", "Set SHELL to your shell.")
    for shell in shells:
        with tempfile.TemporaryDirectory(prefix="shellguard-doctor-", ignore_cleanup_errors=True) as scratch:
            yield from _check(shell, Path(scratch))
    if version := _old_screen():
        finding = f"GNU screen {version} does not mark pastes, so the hook can only tell them by their speed"
        yield Result("note", "terminal", finding, "Upgrade to screen 4.9 or later.")


def _check(shell: UsedShell, scratch: Path) -> Iterator[Result]:
    if reason := shell.why_unsupported():
        fix = f"Install a newer {shell.name} (on macOS: brew install {shell.name}), or use zsh."
        yield Result("FAIL", shell.name, f"cannot be guarded: {reason}", fix)
        return
    # Terminals differ in which they start, and the two read different files.
    ways = {shell.name: ["-i"], f"{shell.name} as a login shell": ["-l", "-i"]}
    integrations = [integration_for(shell, flags, scratch) for flags in ways.values()]
    plains = [Launch([shell.program, *flags]) for flags in ways.values()]
    launches = [each.launch if each else plain for each, plain in zip(integrations, plains, strict=True)]
    with ThreadPoolExecutor() as pool:  # a probe mostly waits
        probes = list(pool.map(probe, launches))
    notes: list[str] = []
    for subject, plain, integration, first in zip(ways, plains, integrations, probes, strict=True):
        seen = first
        if integration and seen.outcome not in (Outcome.HELD, Outcome.NO_PROMPT):
            seen = probe(plain)
            if seen.outcome is Outcome.HELD:
                name = integration.terminal
                fix = f"It was held without the script that {name} adds to each shell. To turn that off, "
                yield Result(
                    "FAIL", f"{subject} in {name}", _symptom(first), fix + integration.how_to_turn_off
                )
                return
        if seen.outcome is not Outcome.HELD:
            yield Result(
                "FAIL", subject, _symptom(seen), _fix(shell, seen, scratch, is_login=subject != shell.name)
            )
            return
        notes += [f"the hook said: {warning}" for warning in seen.warnings]
        if seen.question:
            notes.append(f"nothing was pasted during start-up, which seems to ask: {seen.question}")
    where = f", with {integration.terminal}'s shell integration" if integration else ""
    yield Result("ok", shell.name, f"{shell.program} held harmless test pastes, also as a login shell{where}")
    yield from (Result("note", shell.name, note) for note in dict.fromkeys(notes))


def _fix(shell: UsedShell, seen: Probe, scratch: Path, *, is_login: bool) -> str:
    files = rc_files(shell.name)
    rc_file = files[-1] if is_login else files[0]
    if seen.switched_off or os.environ.get("SHELLGUARD") == "off":
        return "SHELLGUARD=off turns the hook off. Unset it, and take it out of your rc files."
    shows_hook = seen.warnings or (seen.outcome is Outcome.RAN and seen.hook_loaded)
    if not shows_hook and not mentions(rc_file, b"shellguard"):
        line = _BY_HAND[shell.name] if rc_file == files[0] else _FROM_BASH_LOGIN
        return f"Run install.sh again, or end {shown_path(rc_file)} with this line:\n  {line}"
    if seen.checker_failed:
        return "The hook is there, but ShellGuard did not answer it. Run install.sh again."
    if seen.outcome is Outcome.NO_PROMPT:
        return (
            f"If {shown_path(rc_file)} waits for an answer, give it in a new terminal and try again. "
            "If it turns line editing or bracketed paste off, or starts another program, take that out."
        )
    if seen.outcome is Outcome.EXITED:
        seen = seen._replace(hook_loaded=False)
    return fix_for(shell, seen, scratch, is_login=is_login)


def _symptom(seen: Probe) -> str:
    last = f" Its last line was: {seen.last_line}" if seen.last_line else ""
    symptom = {
        Outcome.RAN: f"{seen.paste.value} ran unchecked",
        Outcome.NO_CARD: f"{seen.paste.value} did not run, but no card opened",
        Outcome.UNGUARDED: "is not guarded",
        Outcome.EXITED: f"ended before its first prompt.{last}",
        Outcome.NO_PROMPT: f"came to no prompt that takes bracketed pastes, so nothing was pasted.{last}",
    }[seen.outcome]
    return symptom + "".join(f"\nIt said: {warning}" for warning in seen.warnings)


def _old_screen() -> str | None:
    """The version of the GNU screen that the user is in, if it drops the markers."""
    if not os.environ.get("STY") or not (screen := shutil.which("screen")):
        return None
    said = subprocess.run([screen, "-v"], stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    found = re.search(rb"version (\d+)\.(\d+)", said)
    if found and (version := (int(found[1]), int(found[2]))) < _FIRST_SCREEN_TO_MARK_PASTES:
        return f"{version[0]}.{version[1]}"
    return None
