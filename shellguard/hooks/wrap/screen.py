"""What the command's output tells of the program that would get a paste."""

import re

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
        self.wants_marks = False  # the program has asked for bracketed paste
        self.has_cursor_keys = False  # their application mode, which a card turns off
        self.is_alternate = False
        self.is_multiplexer = False  # the alternate screen holds shells
        self._keeps_marks_on = keeps_marks_on
        self._recent = b""  # an event can be split between two reads
        self._line = b""

    @property
    def is_full_screen_program(self) -> bool:
        return self.is_alternate and not self.is_multiplexer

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
        if b"\x1b" not in window:
            return output
        pieces, start = [], seen
        for event in _EVENT.finditer(window):
            if event.end() > seen and self._turns_marks_off(event) and self._keeps_marks_on:
                pieces += [window[start : event.end()], MARKS_ON]
                start = event.end()
        if self.is_alternate and self._shows_a_shell(window):
            self.is_multiplexer = True  # or a program has died, and left the alternate screen on
        return b"".join([*pieces, window[start:]])

    def _turns_marks_off(self, event: re.Match[bytes]) -> bool:
        """Takes note of the event, too."""
        if event["multiplexer"]:
            self.is_multiplexer = self.is_alternate
            self.has_cursor_keys = True
            return False
        if event["reset"]:
            self.wants_marks = self.has_cursor_keys = self.is_alternate = self.is_multiplexer = False
        if not event["modes"]:
            return True
        modes, is_on = set(event["modes"].split(b";")), event["switch"] == b"h"
        if modes & _ALTERNATE_SCREENS:
            self.is_alternate, self.is_multiplexer = is_on, False
        if _CURSOR_KEYS in modes:
            self.has_cursor_keys = is_on
        if _MARKS in modes:
            self.wants_marks = is_on
        return _MARKS in modes and not is_on

    @staticmethod
    def _shows_a_shell(window: bytes) -> bool:
        """Not the line that has started the program."""
        entered = max(window.rfind(b"\x1b[?%bh" % mode) for mode in _ALTERNATE_SCREENS)
        return window.rfind(_SHELL_TAKES_A_LINE) > entered
