"""Pasting a harmless line into the user's own shell, to see whether it is held."""

import base64
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from shellguard.doctor.terminal import Terminal
from shellguard.policy.log import IN_A_PROBE

PATIENCE_SECONDS = 30.0
_QUIET_SECONDS = 0.5  # outlasts the card's wait for stray keys
_CARD, _CTRL_C = "reject", b"\x03"
_OUR_WORDS = "shellguard:"


class Outcome(Enum):
    HELD = auto()
    RAN = auto()
    NO_CARD = auto()
    NO_PROMPT = auto()
    EXITED = auto()


class Probe(NamedTuple):
    outcome: Outcome
    last_line: str
    warnings: list[str]  # that ShellGuard printed in that shell
    # Known only if the line ran.
    hook_loaded: bool = False
    switched_off: bool = False


def probe(argv: list[str]) -> Probe:
    with tempfile.TemporaryDirectory(prefix="shellguard-doctor-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        try:
            with Terminal(argv, _environment(scratch)) as terminal:
                outcome = _paste(terminal, scratch)
        finally:
            _end_tmux(scratch)
        lines = terminal.lines
        warnings = {line.partition(_OUR_WORDS)[2].strip(): None for line in lines if _OUR_WORDS in line}
        seen = Probe(outcome, lines[-1][-200:] if lines else "", list(warnings))
        if not (scratch / "ran").exists():
            return seen
        return seen._replace(
            outcome=Outcome.RAN,
            hook_loaded=_read(scratch / "hook") != "",
            switched_off=_read(scratch / "ran") == "off",
        )


def _paste(terminal: Terminal, scratch: Path) -> Outcome:
    def is_quiet() -> bool:
        return time.monotonic() - terminal.last_heard > _QUIET_SECONDS

    def has_answered() -> bool:
        said = "\n".join(terminal.lines[before:])
        return _CARD in said or "could not check" in said or (scratch / "ran").exists()

    # Nothing is sent before a line editor asks for it: an rc file may be waiting for a password, or a yes.
    if not terminal.wait_until(lambda: terminal.takes_pastes, PATIENCE_SECONDS):
        return Outcome.NO_PROMPT if terminal.is_open else Outcome.EXITED
    terminal.wait_until(is_quiet, 4 * _QUIET_SECONDS)  # a prompt with a clock never is
    before = max(len(terminal.lines) - 1, 0)
    terminal.send(b"\x1b[200~" + os.fsencode(_line(scratch)) + b"\x1b[201~\r")
    terminal.wait_until(has_answered, PATIENCE_SECONDS)
    has_card = any(_CARD in line for line in terminal.lines[before:])
    # A hook could show its card and let the line run all the same, so see it through.
    terminal.wait_until(is_quiet, 4 * _QUIET_SECONDS)
    if has_card:
        terminal.send(_CTRL_C)
        terminal.wait_until(
            lambda: any("rejected" in line for line in terminal.lines[before:]), PATIENCE_SECONDS
        )
        terminal.wait_until(is_quiet, 4 * _QUIET_SECONDS)
    return Outcome.HELD if has_card else Outcome.NO_CARD


def _line(scratch: Path) -> str:
    """Hides its code as an attack would, and only leaves notes. The space keeps it out of most histories."""
    code = f'cd {shlex.quote(str(scratch))} && cat > hook && echo "$SHELLGUARD" > new && mv new ran'
    encoded = base64.b64encode(os.fsencode(code)).decode()
    return f""" set | grep -a '^__shellguard' | sh -c 'eval "$(echo {encoded} | base64 -d)"'"""


def _environment(scratch: Path) -> dict[str, str]:
    """An rc file that attaches to the user's own multiplexer would take the paste to whatever runs there."""
    inside_one = {"TMUX": f"{scratch}/tmux,0,0", "STY": "shellguard-doctor", "ZELLIJ": "0"}
    no_way_to_theirs = dict.fromkeys(("TMUX_TMPDIR", "SCREENDIR", "ZELLIJ_SOCKET_DIR"), str(scratch))
    own = {"TERM": "xterm-256color", "HISTFILE": str(scratch / "history"), IN_A_PROBE: "1"}
    return {**os.environ, **inside_one, **no_way_to_theirs, **own}


def _end_tmux(scratch: Path) -> None:
    """Only a server that this probe's shell started has its socket here."""
    if tmux := shutil.which("tmux"):
        for socket in filter(Path.is_socket, [*scratch.glob("tmux"), *scratch.glob("tmux-*/*")]):
            subprocess.run([tmux, "-S", socket, "kill-server"], capture_output=True, check=False)


def _read(path: Path) -> str:
    return path.read_text(errors="replace").strip()
