"""A real interactive shell with the hook loaded, in a folder of its own."""

import itertools
import os
import re
import shlex
import signal
import subprocess
import sys
import time

from shellguard.hooks.shell.source import hook_for
from tests.support.terminal import CTRL_C, ENTER, Terminal

PROMPT = "ready> "
CARD = re.compile(r"^ [> ] n  reject", re.MULTILINE)
HINT = re.compile(r"^caution  \w.*Enter shows your choices\.$", re.MULTILINE)
LOAD_AGAIN = "source ~/hook"
SETTINGS = ".config/shellguard/config.toml"
COULD_NOT_CHECK = "could not check this line"

_SECONDS_BETWEEN_KEYS = 0.008
_SECONDS_FOR_AN_ECHO = 5  # after Ctrl-C in a macro, readline shows one key only when the next comes
_HINT_BELOW = re.compile(r"\n(repair|notice|clear|note|caution|danger)  .*\Z")
_SHELLGUARD = f"{shlex.quote(sys.executable)} -m shellguard"
_RC_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
_PROMPTS = {
    "bash": f"PS1='{PROMPT}' PS2='more> '",
    "zsh": f"PS1='{PROMPT}' PS2='more> ' KEYTIMEOUT=6000",  # a longer pause would end a paste
    "fish": f"""
        function fish_prompt; printf '{PROMPT}'; end
        function fish_mode_prompt; end
        set -g fish_greeting
        set -g fish_autosuggestion_enabled 0""",
}
_KEYMAPS = {
    "bash": {"emacs": "set -o emacs", "vi": "set -o vi"},
    "zsh": {"emacs": "bindkey -e", "vi": "bindkey -v"},
    "fish": {"emacs": "", "vi": "set -g fish_key_bindings fish_vi_key_bindings"},
}
LOAD_HOOK = {
    "bash": f'eval "$({_SHELLGUARD} init bash)"',
    "zsh": f'eval "$({_SHELLGUARD} init zsh)"',
    "fish": f"{_SHELLGUARD} init fish | source",
}
# On a busy machine the resident can take longer than the hook would wait.
_PATIENT = dict.fromkeys(("bash", "zsh"), "__shellguard_resident_patience=20") | {
    "fish": "set -g __shellguard_resident_patience 20"
}
# Debian's /etc/zsh/zshrc would start the completion system.
_FLAGS = {"bash": ["-i"], "zsh": ["--no-globalrcs", "-i"], "fish": ["-i"]}


# pyte does not know the ways of scrolling that tmux prefers.
_TMUX_SETTINGS = """
set -g status off
set -g default-terminal screen-256color
set -ga terminal-overrides ',*:indn@:rin@:rep@:smcup@:rmcup@'
"""


class Session(Terminal):
    """`before` and `after` are lines for the rc file, around the one that loads the hook.

    `hook` is the hook's source if not today's, or "" for none. `guard` goes into config.toml.
    `runtime` is the folder in which a resident checker has its own; with None, every check is cold.
    `under` is a command that runs the shell.
    """

    def __init__(
        self, name, program, home, *,
        keymap="emacs", before="", after="", env=None, hook=None, guard=None, tmux=False, runtime=None,
        under=(), **size,
    ):  # fmt: skip
        self.name, self.home = name, home
        self._is_dumb = (env or {}).get("TERM") == "dumb"
        self.folder = home / "work"
        self.folder.mkdir(parents=True)
        self._checker, self._calls = home / "checker", home / "calls"
        self._numbers = itertools.count()
        self._calls.touch()
        self.mend_checker()
        self._use_runtime(runtime)
        if guard:
            _write(home / SETTINGS, f'version = 1\nguard = "{guard}"\n')
        # A saved copy, so that starting a shell costs no Python.
        source = hook_for(name) if hook is None else hook
        _write(home / "hook", source.replace(sys.executable, str(self._checker)))
        lines = [_PROMPTS[name], _KEYMAPS[name][keymap], before, LOAD_AGAIN, _PATIENT[name], after, ""]
        _write(home / _RC_FILES[name], "\n".join(lines))
        # Without this folder, fish leaves a process behind that reads every man page.
        for folder in (".local/share", ".cache"):
            (home / folder / "fish/generated_completions").mkdir(parents=True, exist_ok=True)
        argv = [*under, program, *_FLAGS[name]]
        self._tmux = ["tmux", "-S", home / "tmux"] if tmux else None
        if self._tmux:
            _write(home / "tmux.conf", _TMUX_SETTINGS)
            argv = [*self._tmux, "-u", "-f", home / "tmux.conf", "new-session", *argv]
        own = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        own["SHELLGUARD_LOOK_SECONDS"] = "8"  # or a busy machine would change verdicts
        own["SHELLGUARD_LOOPBACK_ONLY"] = "1"  # also where pytest is not what starts it
        own["XDG_RUNTIME_DIR"] = str(home / "runtime")
        super().__init__(argv, env=own | (env or {}), cwd=self.folder, **size)

    def __exit__(self, *_):
        if self._tmux:
            subprocess.run([*self._tmux, "kill-server"], capture_output=True, check=False)
        super().__exit__()

    def _use_runtime(self, runtime):
        """By a link, so that it can change under a live shell. fish would make a folder that is missing."""
        link = self.home / "runtime"
        link.unlink(missing_ok=True)
        link.symlink_to(runtime or "nowhere")

    def mend_checker(self):
        self.replace_checker(f'exec {shlex.quote(sys.executable)} "$@"')

    def replace_checker(self, script, *, keep_resident=False):
        """What the hook starts in place of Python. Each start is counted, and no resident stands in."""
        if not keep_resident:
            self._use_runtime(None)
        draft = self._checker.with_name("draft")  # the old one may be running
        draft.write_text(f"#!/bin/sh\necho $$ >> {self._calls}\n{script}\n")
        draft.chmod(0o755)
        draft.replace(self._checker)

    def patch_checker(self, code):
        """The real checker, after some Python."""
        program = f"{code}\nimport sys, shellguard.cli\ndel sys.argv[1:3]\nsys.exit(shellguard.cli.main())"
        self.replace_checker(f'exec {shlex.join([sys.executable, "-c", program])} "$@"')

    def replace_on_run(self, line):
        """The real checker, with a card that says at once to run `line` in the paste's place."""
        decide = f"lambda *_, **__: ui.Decision('run', {line!r})"
        self.patch_checker(f"import shellguard.ui.card.review as ui; ui.review = {decide}")

    def kill_checker(self, number=signal.SIGKILL):
        os.kill(self.checker_pid, number)

    def remove_checker(self):
        self._checker.unlink()

    @property
    def brackets_pastes(self):
        """A shell does not ask a dumb terminal for the markers, but it understands them."""
        return self._is_dumb or super().brackets_pastes

    @property
    def checker_pid(self):
        return int(self._calls.read_text().split()[-1])

    @property
    def processes_started(self):
        return len(self._calls.read_text().splitlines())

    @property
    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    @property
    def status(self):
        """How this shell spells the last exit status."""
        return "$status" if self.name == "fish" else "$?"

    def wait_for_line(self, line=""):
        """Wait until the screen ends in a prompt that holds exactly `line`, or in zsh's hint below that."""
        wanted = _squeezed(PROMPT + line)
        self.wait_until(
            lambda: self.brackets_pastes and _squeezed(_HINT_BELOW.sub("", self.text)).endswith(wanted),
            f"the line {line!r}",
        )

    def wait_for_file(self, name):
        self.wait_until((self.folder / name).exists, f"the file {name}")

    def open_card(self, text):
        self.paste(text)
        self.wait_for_line(text)
        self.send(ENTER)
        self.wait_for(CARD)

    def reject(self):
        """Wait for the card, reject, and make sure that no marker was made."""
        self.wait_for(CARD)
        self.choose("n")
        assert "marker" not in self.files_in_the_end()

    def type(self, text):
        """Type `text` at an empty prompt, and wait until it stands there."""
        self.wait_for_line()
        self.type_keys(text)
        self.wait_for_line(text)

    def type_keys(self, keys):
        """One at a time, or they would be a paste. Each character is waited for, so none can pile up."""
        for key in keys:
            place, deadline = self._cursor, time.monotonic() + _SECONDS_FOR_AN_ECHO
            self.send(key)
            while key.isprintable() and self._cursor == place and time.monotonic() < deadline:
                self.read(0.02)
            time.sleep(_SECONDS_BETWEEN_KEYS)
            self.read(0)

    @property
    def _cursor(self):
        return len(self.screen.scrollback), self.screen.cursor.y, self.screen.cursor.x

    def start_waiting(self):
        """Run a command that reads no input, and goes on until `end_waiting`."""
        os.mkfifo(self.home / "gate")
        self.type("echo waiting | tr a-z A-Z; cat ~/gate")
        self.send(ENTER)
        self.wait_for("WAITING")

    def end_waiting(self):
        (self.home / "gate").write_text("")
        (self.home / "gate").unlink()

    def enter(self):
        """Press Enter, and wait for the next prompt or, if the command is unfinished, the next row."""
        row = len(self.screen.scrollback) + self.screen.cursor.y

        def moved_on():
            cursor = self.screen.cursor
            return len(self.screen.scrollback) + cursor.y > row and cursor.x and self.brackets_pastes

        self.send(ENTER)
        self.wait_until(moved_on, "the next row")

    def choose(self, keys):
        """Press `keys` on the card, and wait until it has gone."""
        self.send(keys)
        self.wait_until(lambda: not CARD.search(self.text), "the card to close")

    def interrupt(self):
        """Press Ctrl-C until the prompt is empty: zsh and fish miss one that comes as they finish drawing."""
        next_press = 0

        def cleared():
            nonlocal next_press
            if self.text.endswith(PROMPT.rstrip()):
                return True
            if time.monotonic() > next_press:
                self.send(CTRL_C)
                next_press = time.monotonic() + 3
            return False

        self.wait_until(cleared, "Ctrl-C to clear the line")

    def output_of(self, command):
        """Type `command` at an empty prompt. Once it has answered, all that came before is over too."""
        self.wait_for_line()
        number = next(self._numbers)
        self.type_keys(f"{command}; echo end-{number}{ENTER}")
        output = self.wait_for(re.compile(rf"; echo end-{number}\n(.*?)^end-{number}$", re.M | re.S))[1]
        self.wait_for_line()
        return output.rstrip("\n")

    def files_in_the_end(self):
        self.output_of("true")
        return self.files


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _squeezed(text):
    """Shells differ in how they wrap and indent a line."""
    return "".join(text.split())
