"""One who pastes whatever they are given, and keeps count of the cards that they meet."""

import json
import os
import re
import subprocess

from tests.first_day.company import STUBS
from tests.hooks.shell.session import CARD, PROMPT
from tests.support.terminal import ENTER
from tests.ui.card.in_shells.support import READER

_QUESTION = re.compile(rf"{CARD.pattern}|{READER}", re.MULTILINE)
_APPROVE = "Approve it? [y/N]"


class Developer:
    def __init__(self, shell, company):
        self.shell, self.company = shell, company
        self.stops = []
        self._unread = company.commands
        self._first_row = 0

    @property
    def sees(self):
        """The screen since the last paste, however it was wrapped."""
        return " ".join(self._rows.split())

    def command(self, words):
        """The one command of the guide that holds `words`."""
        (found,) = [each for each in self.company.commands if words in each]
        return found

    def read_on_to(self, words):
        """Work through the guide, with no stop, up to the command that holds `words`. That is returned."""
        wanted = self.command(words)
        while (command := self._unread.pop(0)) != wanted:
            self.runs(command)
        return wanted

    @property
    def has_read_it_all(self):
        return not self._unread

    def runs(self, text, hint=""):
        before = len(self.company.ran)
        assert not self._is_stopped(text, hint), f"a needless stop:\n{self._rows}"
        programs = [os.path.basename(word) for word in re.findall(r"(?:^|&& |\| )(\S+)", text)]
        stubs = [name for name in self.company.ran[before:] if name in STUBS]
        assert sorted(stubs) == sorted(name for name in programs if name in STUBS), self._rows
        assert not re.search("not found|unknown command|no such file|fatal:|shellguard:", self.sees, re.I)

    def is_stopped(self, text, *words):
        """The card for `text` comes before anything has run, and says all of `words`."""
        before = self.company.ran
        assert self._is_stopped(text), f"it was not stopped:\n{self._rows}"
        self.reads(*words)
        assert self.company.ran == before

    def reads(self, *words):
        for each in words:
            self.shell.wait_until(lambda each=each: each in self.sees, repr(each))

    def presses(self, key, *words):
        self.shell.send(key)
        self.reads(*words)

    def answers(self, key):
        self.shell.send(key)
        self.shell.wait_for_line()

    def rejects(self):
        before = self.company.ran
        self.answers("n")
        self.types("true")
        assert self.company.ran == before

    def approves_the_policy(self, *words):
        self._start_paste(self.command("trust approve"))
        self.reads(*words, _APPROVE)
        self.presses("y" + ENTER, "Approved, until it changes.")
        self.shell.wait_for_line()

    def types(self, command):
        return self.shell.output_of(command)

    def asks(self, *arguments):
        """The exit status, JSON and standard error of a `shellguard` command in the clone."""
        environment = os.environ | self.company.environment
        done = subprocess.run(
            [self.company.home / "bin/shellguard", *arguments],
            env=environment,
            check=False,
            cwd=self.company.clone,
            capture_output=True,
            text=True,
        )
        return done.returncode, json.loads(done.stdout), done.stderr

    @property
    def _rows(self):
        return "\n".join(self.shell.text.split("\n")[self._first_row :])

    def _start_paste(self, text, hint=""):
        self.shell.wait_for_line()
        self._first_row = self.shell.text.count("\n")
        self.shell.paste(text)
        self.shell.wait_until(lambda: "".join(text.split()) in "".join(self._rows.split()), "the paste")
        self.reads(hint)
        self.shell.send(ENTER)

    def _is_stopped(self, text, hint=""):
        self._start_paste(text, hint)

        def is_over():
            return self.shell.brackets_pastes and self._rows.endswith(f"\n{PROMPT.rstrip()}")

        self.shell.wait_until(lambda: is_over() or _QUESTION.search(self._rows), "a card or the next prompt")
        if is_stopped := not is_over():
            self.stops.append(text)
        return is_stopped
