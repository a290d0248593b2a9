"""Notices a shell on the alternate screen, which a program that has died has left on.

A full-screen program places the cursor, and hides it while it draws. A shell only adds rows. Whatever is
concluded here is taken back when drawing goes on.
"""

import re

_TO_THE_LAST_PLACING = re.compile(rb".*\x1b\[(?:\d+(?:;\d+)?[Hfd]|\?(?:47|1047|1049)h)", re.DOTALL)
_CLUE = re.compile(rb"(?P<line_end>\n)|\x1b\[\?(?:(?P<marks>2004h)|25[hl])")
_ENDS_LIKE_A_PROMPT = re.compile(r"[$#%>\u276f➜λ»] \Z")


class Takeover:
    def __init__(self) -> None:
        self._start_again()

    def _start_again(self) -> None:
        self._has_line_end = False
        self._is_row_plain = False
        self._row_asks_for_marks = False
        self._has_line_editor = False  # it has asked for bracketed paste on a new row
        self._has_prompt = False

    @property
    def has_happened(self) -> bool:
        return self._has_line_editor or self._has_prompt

    @property
    def marks_are_stale(self) -> bool:
        """Only the dead program has asked for them."""
        return self._has_prompt and not (self._has_line_editor or self._row_asks_for_marks)

    def note_marks(self) -> None:
        """At once, since the same read may go on to start another program."""
        self._row_asks_for_marks = True

    def follow(self, window: bytes, seen: int, row: str) -> None:
        """The first `seen` bytes were in the last window too."""
        if (placing := _TO_THE_LAST_PLACING.match(window)) and placing.end() > seen:
            self._start_again()
            seen = placing.end()
        for clue in _CLUE.finditer(window):
            if clue.end() <= seen:
                continue
            if clue["line_end"]:
                self._has_line_end = self._is_row_plain = True
                self._row_asks_for_marks = False
            elif clue["marks"]:
                self._is_row_plain = self._row_asks_for_marks = True
                self._has_line_editor = self._has_line_end
            else:
                self._is_row_plain = self._has_prompt = False
        if self._is_row_plain and _ENDS_LIKE_A_PROMPT.search(row):
            self._has_prompt = True
