"""The user's terminal, borrowed from the shell's line editor and given back as it was."""

import fcntl
import io
import os
import select
import signal
import sys
import termios
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NoReturn, Self

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
TERMINAL = "/dev/tty"
PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"

# A held key first repeats after up to 0.66 s (X11's default), and from then on far faster.
FIRST_REPEAT_SECONDS = 0.7
NEXT_REPEAT_SECONDS = 0.2

_QUIET_SECONDS = 0.15  # longer than the gap between the pieces of a paste, or a held key's repeats
_SECONDS_TO_NOTICE = 0.2  # a key that comes sooner after the card was not pressed for what it says
_PAUSE_IN_TYPING_SECONDS = 0.25
_CTRL_C, _CTRL_D = b"\x03", b"\x04"
_ENTERS, _BACKSPACES = b"\r\n", b"\b\x7f"
_BRACKETED_PASTE_ON, _BRACKETED_PASTE_OFF = b"\x1b[?2004h", b"\x1b[?2004l"
_OUTPUT_FLAGS, _LOCAL_FLAGS, _SPECIAL_KEYS = 1, 3, 6


class Signalled(SystemExit):
    """A signal that tells us to end, raised so that the terminal is put back on the way out.

    As a `SystemExit`, it passes through asyncio and through every `except Exception`.
    """


def end(number: int, _: FrameType | None) -> "NoReturn":
    raise Signalled(128 + number)


@contextmanager
def handling(signals: Iterable[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    with ExitStack() as undo:
        for number in signals:
            undo.callback(signal.signal, number, signal.signal(number, handler))
        yield


def is_dumb_terminal() -> bool:
    return os.environ.get("TERM", "") in ("", "dumb", "unknown")


def terminal_columns() -> int:
    try:
        with open(TERMINAL, "rb", buffering=0) as terminal:
            return os.get_terminal_size(terminal.fileno()).columns or 80
    except OSError:
        return 80


@contextmanager
def raw_terminal() -> Iterator[int]:
    """Each key arrives at once and unseen. Ctrl-C is only a key, since its signal would hit the shell too."""
    with open(TERMINAL, "r+b", buffering=0) as terminal:
        original, mode = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
        mode[_OUTPUT_FLAGS] |= termios.OPOST | termios.ONLCR
        mode[_LOCAL_FLAGS] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
        mode[_SPECIAL_KEYS][termios.VMIN], mode[_SPECIAL_KEYS][termios.VTIME] = 1, 0
        termios.tcsetattr(terminal, termios.TCSANOW, mode)
        try:
            yield terminal.fileno()
        finally:
            termios.tcsetattr(terminal, termios.TCSANOW, original)


def bytes_waiting(terminal: int) -> int:
    return int.from_bytes(fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)), sys.byteorder)


def read_until_quiet(terminal: int, seconds: float) -> bytes:
    received = bytearray()
    while select.select([terminal], [], [], seconds)[0] and (more := os.read(terminal, 65536)):
        received += more
    return bytes(received)


@contextmanager
def reading_keys(
    terminal: int, interrupt: bytes, on_keys: Callable[[bytes], object] = lambda _: None
) -> Iterator[None]:
    """In a thread. The key `interrupt`, or a hang-up, sends SIGINT to the caller's thread alone."""
    import threading

    caller = threading.get_ident()
    done, tell_done = os.pipe()

    def read() -> None:
        while done not in select.select([terminal, done], [], [])[0]:
            try:
                keys = os.read(terminal, 4096)
            except OSError:
                keys = b""
            if not keys or interrupt in keys:
                signal.pthread_kill(caller, signal.SIGINT)
                return
            on_keys(keys)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield
    finally:
        os.close(tell_done)
        reader.join()
        os.close(done)


def on_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str) -> bool:
    """Yes or no on one line, outside the card."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a "y" that was pasted or typed ahead is no answer
    print(f"{question} [y/N] ", end="", flush=True)
    answer = sys.stdin.buffer.readline()
    if not answer.endswith(b"\n"):
        print()
    return answer.strip().lower() in (b"y", b"yes")


class Keyboard:
    def __init__(self, terminal: int) -> None:
        self._terminal = terminal
        self._quiet_since = time.monotonic()
        # When the user last asked for something; a key held since then is still to repeat.
        self.asked_at = time.monotonic()

    @classmethod
    @contextmanager
    def borrowed(cls, *, from_the_line_editor: bool = True) -> Iterator["Self"]:
        """Meanwhile the three standard streams are the terminal, whatever the hook made of them."""
        with handling(ENDING_SIGNALS, end), raw_terminal() as terminal, ExitStack() as undo:
            for stream in (0, 1, 2):
                original = os.dup(stream)
                undo.callback(os.close, original)
                undo.callback(os.dup2, original, stream)
                os.dup2(terminal, stream)
            if isinstance(sys.stdout, io.TextIOWrapper):  # which was set up for a pipe
                sys.stdout.reconfigure(line_buffering=True, errors="replace")
            # prompt_toolkit turns this off as it ends, and the next paste would then pass for typing.
            if not is_dumb_terminal():
                as_found = _BRACKETED_PASTE_ON if from_the_line_editor else _BRACKETED_PASTE_OFF
                undo.callback(os.write, terminal, as_found)
            undo.callback(sys.stdout.flush)
            yield cls(terminal)

    def note_request(self) -> None:
        self.asked_at = time.monotonic()

    def discard_leftovers(self) -> None:
        """Drop all input until it pauses. Time already spent in silence counts, so this is mostly free."""
        self._until_a_pause(self._quiet_since + _QUIET_SECONDS, _QUIET_SECONDS)

    def discard_waiting(self) -> None:
        """Waits for none that has not come yet, so `outlast_typing` has to follow."""
        read_until_quiet(self._terminal, 0)

    def outlast_typing(self, shown_at: float) -> bool:
        """Drop what starts before the card can have been seen, until it pauses. True for Ctrl-C alone."""
        keys = self._until_a_pause(shown_at + _SECONDS_TO_NOTICE, _PAUSE_IN_TYPING_SECONDS)
        return set(keys) == set(_CTRL_C)

    def _until_a_pause(self, starting_by: float, pause: float) -> bytes:
        has_started = select.select([self._terminal], [], [], max(0.0, starting_by - time.monotonic()))[0]
        return read_until_quiet(self._terminal, pause) if has_started else b""

    def outlast_enter(self) -> None:
        """Drop the second half of a double Enter, and the repeats of a held one."""
        deadline = time.monotonic() + FIRST_REPEAT_SECONDS
        while select.select([self._terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not os.read(self._terminal, 1024):
                return
            deadline = max(deadline, time.monotonic() + NEXT_REPEAT_SECONDS)

    def read_line(self, prompt: str) -> str | None:
        """A short answer, shown as it is typed. None for Ctrl-C or Ctrl-D."""
        print(prompt, end="", flush=True)
        typed = ""
        while (key := os.read(self._terminal, 1)) not in (b"", _CTRL_C, _CTRL_D):
            if key in _ENTERS:
                print()
                return typed
            if key in _BACKSPACES:
                print("\b \b" if typed else "", end="", flush=True)
                typed = typed[:-1]
            else:
                typed += key.decode() if b" " <= key <= b"~" else "?"
                print(typed[-1], end="", flush=True)
        print()
        return None

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ctrl-C raises KeyboardInterrupt, in this process alone. Other keys are dropped."""
        with handling([signal.SIGINT], signal.default_int_handler), reading_keys(self._terminal, _CTRL_C):
            try:
                yield
            finally:
                self._quiet_since = time.monotonic()
