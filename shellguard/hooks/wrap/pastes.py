"""Tells pastes from keys. Keys go on at once, and nothing of them is kept."""

import re

from shellguard.lazy import NamedTuple

START, END = b"\x1b[200~", b"\x1b[201~"

_ESCAPE_SECONDS = 0.025  # Esc is a key, and also the first byte of a mark
_MARK_SECONDS = 0.5  # for the rest of a mark
_STALLED_SECONDS = 2.0  # for the rest of a paste
_QUIET_SECONDS = 0.02  # a paste may hold an end mark of its own, and go on behind it
_SHORTEST_UNMARKED = 6
# Keys, mouse reports, and the terminal's answers.
_SEQUENCE = re.compile(rb"\x1b(?:\[M...|\[[0-?]*[ -/]*[@-~]|[]P_][^\a\x1b\r\n]*(?:\a|\x1b\\)|O?.)", re.DOTALL)
_SEVERAL_LINES = re.compile(rb"[!-~][ \t]*[\r\n]\s*[!-~]")
_MARKS = re.compile(rb"\x1b\[20[01]~")
_BETWEEN_PASTES = re.compile(re.escape(END) + rb"([\r\n]*)" + re.escape(START))


class Paste(NamedTuple):
    data: bytes  # between its outer marks
    is_marked: bool = True
    keys_behind: bytes = b""
    text_behind: bytes = b""  # too much to have been typed in the time, so it is judged too

    @property
    def text(self) -> str:
        """Pastes that came in one go are one. Any other mark stays in, for the analyser to find."""
        joined = (self._joined + self.text_behind).decode(errors="surrogateescape")
        return joined.replace("\r\n", "\n").replace("\r", "\n")

    def for_program(self, *, wants_marks: bool) -> bytes:
        """A mark inside would end the paste early, and run the rest before Enter."""
        data = self.data
        if not wants_marks or START in self._joined or END in self._joined:
            data = _MARKS.sub(b"", data)
            data = data.replace(b"\x1b", b"") if _MARKS.search(data) else data  # one inside another
        return (START + data + END if wants_marks and self.is_marked else data) + self.text_behind

    @property
    def _joined(self) -> bytes:
        return _BETWEEN_PASTES.sub(rb"\1", self.data)


class Splitter:
    """Call `feed` with what the terminal sends, and `flush` if it then stays quiet for `patience` seconds."""

    def __init__(self, *, terminal_marks: bool) -> None:
        self.patience: float | None = None
        self._terminal_marks = terminal_marks
        self._held = bytearray()
        self._is_in_paste = False
        self._has_end = False
        self._has_sent_escape = False
        self._may_be_a_rest = False  # of a paste that has stalled

    def feed(self, data: bytes) -> bytes:
        """Returns the keys that can go on now."""
        if self._is_in_paste:
            self._collect(data)
            return b""
        data, self._held, self.patience = bytes(self._held) + data, bytearray(), None
        if self._has_sent_escape and data.startswith(START[1:4]):
            data = START[:1] + data
        self._has_sent_escape = False
        keys, mark, rest = data.partition(START)
        if self._is_text(keys):
            self._collect(data)
            return b""
        if mark:
            self._terminal_marks = True
            self._collect(mark + rest)
            return keys
        begun = next((size for size in range(len(START) - 1, 0, -1) if keys.endswith(START[:size])), 0)
        if begun:
            self._held += keys[-begun:]
            self.patience = _ESCAPE_SECONDS if begun == 1 else _MARK_SECONDS
        return keys[: len(keys) - begun]

    def flush(self) -> Paste | bytes:
        held, was_in_paste = bytes(self._held), self._is_in_paste
        self._held, self.patience, self._is_in_paste, self._has_end = bytearray(), None, False, False
        if not was_in_paste:
            self._has_sent_escape = held == START[:1]
            return held
        is_marked = held.startswith(START)
        data, end, behind = held.removeprefix(START).rpartition(END)
        self._may_be_a_rest = is_marked and not end
        if not end:
            return Paste(behind, is_marked)
        if self._is_text(behind, strictly=True):
            return Paste(data, is_marked, text_behind=behind)
        return Paste(data, is_marked, behind)

    def _collect(self, data: bytes) -> None:
        start = max(len(self._held) - len(END) + 1, 0)
        self._held += data
        self._is_in_paste = True
        last_start, last_end = self._held.rfind(START, start), self._held.rfind(END, start)
        if last_start != last_end:
            self._has_end = last_end > last_start
        is_open = self._held.startswith(START) and not self._has_end
        self.patience = _STALLED_SECONDS if is_open else _QUIET_SECONDS

    def _is_text(self, data: bytes, *, strictly: bool = False) -> bool:
        """More in one read than fingers make. Where pastes are marked, that takes several lines."""
        if len(data) < _SHORTEST_UNMARKED:
            return False
        if END in data:
            return True
        plain = _SEQUENCE.sub(b"", data)
        if self._terminal_marks and not (strictly or self._may_be_a_rest):
            return bool(_SEVERAL_LINES.search(plain))
        return len(plain) >= _SHORTEST_UNMARKED and len(set(plain)) > 2  # a held key repeats
