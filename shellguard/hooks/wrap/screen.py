"""What the command's output tells of the program that would get a paste."""

import re

from shellguard.hooks.wrap.takeover import Takeover
from shellguard.hooks.wrap.terminal import MARKS_ON

_ALTERNATE_SCREENS = {b"47", b"1047", b"1049"}
_MARKS, _CURSOR_KEYS = b"2004", b"1"
_EVENT = re.compile(
    rb"\x1b(?:(?P<multiplexer>\[\?1006l\x1b\[\?1005l|\[4l\x1b\[\?1h\x1b=\x1b\[0m)"  # as tmux and screen start
    rb"|\[\?(?P<modes>[0-9;]{1,40})(?P<switch>[hl])|(?P<reset>c)|\[!p)"
)
_SHELL_TAKES_A_LINE = b"\x1b[?2004l\r"  # bash and zsh, at Enter
_LONGEST_EVENT = 48
_LONGEST_LINE = 4096
_SEQUENCE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[]P_k][^\a\x1b]*(?:\a|\x1b\\)?|[ -/]*[0-~])|[\0-\a\x0e\x0f]"
)
_DRAWS_IN_A_ROW = re.compile(rb"\x1b(?:\[[0-9;:]*[mKCDGP@X]|\(B)")


class Screen:
    def __init__(self, *, keeps_marks_on: bool) -> None:
        self.has_cursor_keys = False  # their application mode, which a card turns off
        self.is_alternate = False
        self.reads_lines = False  # our pty does, as it does for no full-screen program; the session sets it
        self._has_multiplexer = False
        self._has_marks_on = False
        self._takeover = Takeover()
        self._keeps_marks_on = keeps_marks_on
        self._recent = b""  # an event can be split between two reads
        self._line = b""

    @property
    def is_full_screen_program(self) -> bool:
        is_gone = self.reads_lines or self._takeover.has_happened
        return self.is_alternate and not (self._has_multiplexer or is_gone)

    @property
    def is_multiplexer(self) -> bool:
        """The alternate screen holds shells."""
        return self._has_multiplexer and not self.reads_lines

    @property
    def wants_marks(self) -> bool:
        """The program that reads now has asked for bracketed paste."""
        is_stale = self.is_alternate and (self.reads_lines or self._takeover.marks_are_stale)
        return self._has_marks_on and not is_stale

    @property
    def prompt(self) -> str:
        """The text of the row that the cursor is on, as far as the output shows it."""
        return _SEQUENCE.sub(b"", self._line).rpartition(b"\r")[2].decode(errors="replace")

    def row_again(self) -> bytes:
        """What draws that row once more, without asking the terminal anything."""
        return b"\r" + _SEQUENCE.sub(lambda each: each[0] * bool(_DRAWS_IN_A_ROW.match(each[0])), self._line)

    def follow(self, output: bytes) -> bytes:
        """Returns it for the terminal, in which bracketed paste stays on whatever the program says."""
        _, line_end, last = output.rpartition(b"\n")
        self._line = (last if line_end else self._line + last)[-_LONGEST_LINE:]
        seen, window = len(self._recent), self._recent + output
        self._recent = window[-_LONGEST_EVENT:]
        if b"\x1b" not in window and not self.is_alternate:
            return output
        pieces, start = [], seen
        for event in _EVENT.finditer(window):
            if event.end() > seen and self._turns_marks_off(event) and self._keeps_marks_on:
                pieces += [window[start : event.end()], MARKS_ON]
                start = event.end()
        if self.is_alternate and not self._has_multiplexer:
            self._look_for_a_shell(window, seen)
        return b"".join([*pieces, window[start:]])

    def _look_for_a_shell(self, window: bytes, seen: int) -> None:
        self._takeover.follow(window, seen, self.prompt)
        if not self._shows_a_shell(window):
            return
        if self._takeover.has_happened:
            self._switch_screen(is_alternate=False)  # for good: the program has died
        else:
            self._has_multiplexer = True

    def _switch_screen(self, *, is_alternate: bool) -> None:
        self._has_marks_on &= not self._takeover.marks_are_stale
        self.is_alternate, self._has_multiplexer, self._takeover = is_alternate, False, Takeover()

    def _turns_marks_off(self, event: re.Match[bytes]) -> bool:
        """Takes note of the event, too."""
        if event["multiplexer"]:
            self._switch_screen(is_alternate=self.is_alternate)
            self._has_multiplexer = self.is_alternate
            self.has_cursor_keys = True
            return False
        if event["reset"]:
            self._switch_screen(is_alternate=False)
            self._has_marks_on = self.has_cursor_keys = False
        if not event["modes"]:
            return True
        modes, is_on = set(event["modes"].split(b";")), event["switch"] == b"h"
        if modes & _ALTERNATE_SCREENS:
            self._switch_screen(is_alternate=is_on)
        if _CURSOR_KEYS in modes:
            self.has_cursor_keys = is_on
        if _MARKS in modes:
            self._has_marks_on = is_on
            self._takeover.note_marks()
        return _MARKS in modes and not is_on

    @staticmethod
    def _shows_a_shell(window: bytes) -> bool:
        """Not the line that has started the program."""
        entered = max(window.rfind(b"\x1b[?%bh" % mode) for mode in _ALTERNATE_SCREENS)
        return window.rfind(_SHELL_TAKES_A_LINE) > entered
