"""Pasting a harmless line into the user's own shell, to see whether it is held."""

import base64
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from shellguard.guard.log import IN_A_PROBE
from shellguard.setup.doctor.terminal import Terminal

PATIENCE_SECONDS = 30.0
_QUIET_SECONDS = 0.25
_GIVE_UP_SECONDS = 12.0  # of silence, which is longer than a hook waits for its checker
_CARD, _REJECTED, _CTRL_C = "reject", "rejected", b"\x03"
_OUR_WORDS = "shellguard:"
_CANNOT_GUARD, _CHECKS_ALL, _CHECKER_FAILED = "not checked", "every line", "could not check"
# Shells that start together can spoil each other's caches. ble.sh fills its own after it shows a prompt.
_UNTIL_FIRST_ANSWER = threading.Lock()


class Launch(NamedTuple):
    argv: list[str]
    environment: Mapping[str, str] = {}  # on top of the doctor's own


class Paste(Enum):
    FIRST = "a harmless test paste"
    LATER = "a harmless test paste at a later prompt"
    UNMARKED = "a harmless test paste that the terminal did not mark"
    EARLY = "a harmless test paste made while the shell started"


class Outcome(Enum):
    HELD = auto()
    RAN = auto()
    NO_CARD = auto()
    UNGUARDED = auto()  # the hook said so itself
    NO_PROMPT = auto()
    EXITED = auto()


class Probe(NamedTuple):
    outcome: Outcome
    paste: Paste  # the last one that was tried
    last_line: str
    warnings: list[str]  # that ShellGuard printed in that shell
    question: str | None  # what the shell seemed to ask as it started
    hook_loaded: bool = True  # known to be false only if the line ran
    switched_off: bool = False

    @property
    def checker_failed(self) -> bool:
        return any(_CHECKER_FAILED in warning for warning in self.warnings)


def probe(launch: Launch) -> Probe:
    """Tries each kind of paste, up to the first that is not held."""
    seen = probe_prompts(launch)
    if seen.outcome is not Outcome.HELD or seen.question:
        return seen
    early = probe_start(launch)
    # Something in an rc file may swallow the text, and what never arrives cannot run.
    return early if early.outcome is Outcome.RAN else seen


def probe_prompts(launch: Launch, last: Paste = Paste.UNMARKED) -> Probe:
    with ExitStack() as stack:
        with _UNTIL_FIRST_ANSWER:
            shell = stack.enter_context(_started(launch))
            # Nothing is sent before a line editor asks for it: an rc file may wait for a password or a yes.
            outcome = shell.wait_for_prompt()
            question = shell.terminal.question
            paste, outcome = Paste.FIRST, outcome or shell.paste(is_marked=True)
        if not outcome and paste is not last:
            shell.run_a_command()
            paste, outcome = Paste.LATER, shell.paste(is_marked=True)
        if not outcome and paste is not last:
            paste, outcome = Paste.UNMARKED, shell.paste(is_marked=False)
    return shell.result(outcome or Outcome.HELD, paste, question)


def probe_start(launch: Launch) -> Probe:
    """Only for start-up files that are known to ask nothing."""
    with _started(launch) as shell:
        outcome = shell.paste(is_marked=False, give_up=_GIVE_UP_SECONDS / 3)
    return shell.result(outcome or Outcome.HELD, Paste.EARLY, None)


class _Shell:
    """Its steps return what went wrong, or None."""

    def __init__(self, terminal: Terminal, scratch: Path) -> None:
        self.terminal, self._scratch = terminal, scratch
        self._notes: tuple[str, str] | None = None

    def wait_for_prompt(self) -> Outcome | None:
        terminal = self.terminal
        terminal.wait_until(lambda: self._is_at_prompt() or self._said(_CANNOT_GUARD), PATIENCE_SECONDS)
        terminal.wait_for_quiet(_QUIET_SECONDS)
        if not terminal.is_open:
            return Outcome.EXITED
        if self._said(_CANNOT_GUARD):
            return Outcome.UNGUARDED
        return None if self._is_at_prompt() else Outcome.NO_PROMPT

    def run_a_command(self) -> None:
        terminal, start = self.terminal, self.terminal.position
        terminal.send(b" true\r")
        if terminal.takes_pastes:  # still, from the old prompt
            terminal.wait_until(lambda: terminal.asked_for_pastes_anew(start), _GIVE_UP_SECONDS)
        self.wait_for_prompt()

    def paste(self, *, is_marked: bool, give_up: float = _GIVE_UP_SECONDS) -> Outcome | None:
        terminal, line = self.terminal, os.fsencode(_line(self._scratch))
        start = terminal.position

        def shows(words: str) -> bool:
            return any(words in line for line in terminal.lines_since(start))

        def has_answered() -> bool:
            is_idle = self._is_at_prompt() and terminal.quiet_seconds > give_up
            return shows(_CARD) or shows(_CHECKER_FAILED) or self._has_run() or is_idle

        is_marked = is_marked and terminal.takes_pastes
        terminal.send(b"\x1b[200~%b\x1b[201~\r" % line if is_marked else line + b"\r")
        terminal.wait_until(has_answered, PATIENCE_SECONDS)
        has_card = shows(_CARD)
        # A hook could show its card and let the line run all the same, so see it through.
        terminal.wait_for_quiet(_QUIET_SECONDS)
        if has_card and not self._has_run():
            terminal.send(_CTRL_C)
            terminal.wait_until(lambda: shows(_REJECTED) or self._has_run(), PATIENCE_SECONDS)
            # A card that is closing drops what it is sent.
            terminal.wait_until(lambda: self._is_back() or self._has_run(), _GIVE_UP_SECONDS / 2)
            self.wait_for_prompt()
        return Outcome.RAN if self._has_run() else None if has_card else Outcome.NO_CARD

    def collect_notes(self) -> None:
        if self._has_run():
            self._notes = _read(self._scratch / "hook"), _read(self._scratch / "ran")

    def result(self, outcome: Outcome, paste: Paste, question: str | None) -> Probe:
        lines = self.terminal.lines
        seen = Probe(outcome, paste, lines[-1][-200:] if lines else "", self._warnings(), question)
        if not self._notes:
            return seen
        variables, switch = self._notes
        return seen._replace(outcome=Outcome.RAN, hook_loaded=variables != "", switched_off=switch == "off")

    def _is_at_prompt(self) -> bool:
        """A hook that checks every line may be in a shell that cannot ask for markers."""
        terminal = self.terminal
        return terminal.takes_pastes or (self._said(_CHECKS_ALL) and terminal.is_editing_a_line)

    def _is_back(self) -> bool:
        terminal = self.terminal
        has_asked = terminal.asked_for_pastes_after(_REJECTED) or self._said(_CHECKS_ALL)
        return has_asked and terminal.is_editing_a_line

    def _has_run(self) -> bool:
        return (self._scratch / "ran").exists()

    def _said(self, words: str) -> bool:
        return any(words in warning for warning in self._warnings())

    def _warnings(self) -> list[str]:
        said = (line.partition(_OUR_WORDS)[2].strip() for line in self.terminal.lines)
        # Not the shell's complaint that there is no such command.
        return list(dict.fromkeys(words for words in said if words.endswith(".")))


@contextmanager
def _started(launch: Launch) -> Iterator[_Shell]:
    with tempfile.TemporaryDirectory(prefix="shellguard-doctor-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        try:
            with Terminal(launch.argv, {**_environment(scratch), **launch.environment}) as terminal:
                shell = _Shell(terminal, scratch)
                yield shell
        finally:
            _end_tmux(scratch)
        shell.collect_notes()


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
