"""Relays between the user's terminal and the command's, and holds each paste until it is judged."""

import os
import resource
import select
import signal
import termios
import time
from collections.abc import Sequence
from contextlib import suppress

from shellguard.hooks.wrap.channel import ASK, PASS, SHOW
from shellguard.hooks.wrap.checker import Checker
from shellguard.hooks.wrap.child import Child, become, signals_as_bytes
from shellguard.hooks.wrap.listener import Listener, client_after
from shellguard.hooks.wrap.pastes import Paste, Splitter
from shellguard.hooks.wrap.screen import Screen
from shellguard.hooks.wrap.terminal import INPUT, OUTPUT, Terminal, copy_size, is_in_foreground, write
from shellguard.lazy import Any
from shellguard.ui.terminal.keyboard import ENDING_SIGNALS, is_dumb_terminal, read_until_quiet

TIMEOUT_SECONDS = 10.0
_PASSED_ON = (*ENDING_SIGNALS, signal.SIGTSTP, signal.SIGUSR1, signal.SIGUSR2)
_READ_BYTES = 1 << 16
_MOST_HELD_OUTPUT = 16 << 20  # past this the command waits for the card to close
_BACKGROUND_SECONDS = 0.1  # `fg` sends no signal to a job that is running
_REDRAW_SECONDS = 0.3  # tmux takes in a new size at most four times a second
_NOTICE_SECONDS = 0.3
_FAILED = "failed"
_OUR_GROUP = 0  # which Ctrl-Z would have reached, with any script that has started us
_ENTERS = (b"\r", b"\n")
_CLEAR_ROW, _CLEAR_SCREEN = b"\r\x1b[0m\x1b[K", b"\x1b[r\x1b[0m\x1b[H\x1b[2J"
_CURSOR_KEYS_ON, _AFTER_A_CARD = b"\x1b[?1h", b"\r\x1b[0m\x1b[J\x1b[?7h\x1b[?25h"
_UNCHECKED = b"shellguard: this paste could not be checked. Send it unchecked? [y/N] "


class _Ended(Exception):
    """The command has ended while a paste was held."""


def wrap(command: Sequence[str]) -> int:
    """Ends as the command does, by the same signal if need be."""
    if not (os.isatty(INPUT) and os.isatty(OUTPUT) and is_in_foreground()):
        _say_if_unguarded(command)
        become(command)
    status = _Session(command).run()
    if os.WIFSIGNALED(status):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _raise_unhandled(os.WTERMSIG(status), os.getpid())
        return 128 + os.WTERMSIG(status)
    return os.WEXITSTATUS(status)


def _say_if_unguarded(command: Sequence[str]) -> None:
    """As for `ssh host | tee log`, where the user still has a prompt to paste at."""
    with suppress(Exception):
        if os.isatty(INPUT) and os.isatty(2) and is_in_foreground():
            from shellguard.hooks.wrap.destination import opens_a_prompt

            if opens_a_prompt(command):
                os.write(2, b"shellguard: pastes are not guarded, since the output is not a terminal\n")


def _raise_unhandled(number: int, process: int) -> None:
    if number in (signal.SIGKILL, signal.SIGSTOP):
        os.kill(process, number)
        return
    handler = signal.signal(number, signal.SIG_DFL)
    os.kill(process, number)
    signal.signal(number, handler)


def _terminal_marks_pastes() -> bool:
    """Linux's console and GNU screen do only in recent versions."""
    is_doubtful = (
        os.environ.get("TERM", "").startswith(("linux", "vt", "ansi", "cons")) or "STY" in os.environ
    )
    return not (is_doubtful or is_dumb_terminal())


class _Session:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._terminal = Terminal()
        self._child = Child(command, self._terminal)
        self._signals, self._wakeup = signals_as_bytes([*_PASSED_ON, signal.SIGWINCH, signal.SIGCONT])
        self._screen = Screen(keeps_marks_on=not is_dumb_terminal())
        self._splitter = Splitter(terminal_marks=_terminal_marks_pastes())
        self._checker: Checker | None = None
        self._unsent = bytearray()
        self._held_output = bytearray()
        self._last_input = 0.0
        self._has_typed = False
        self._last_client: str | None = None
        self._status: int | None = None

    def run(self) -> int:
        """Returns the command's status, as `waitpid` gives it."""
        try:
            self._terminal.take()
            with suppress(OSError):  # the first paste tries again
                self._started_checker()
            while self._status is None or os.WIFSTOPPED(self._status):
                if self._status is not None:
                    self._suspend(os.WSTOPSIG(self._status))
                self._relay()
            self._show_the_rest()
            return self._status
        except (OSError, EOFError, termios.error):
            if os.isatty(INPUT):
                raise
            return signal.SIGHUP
        finally:
            if self._checker:
                self._checker.end()
            self._terminal.give_back()
            self._child.close()

    def _relay(self) -> None:
        """One round."""
        child, patience = self._child, self._splitter.patience
        if not self._terminal.is_taken and is_in_foreground():
            self._take_terminal()
        seconds = None if patience is None else max(self._last_input + patience - time.monotonic(), 0)
        sources = [child.pty, child.leader.fileno(), self._signals, *[INPUT] * self._terminal.is_taken]
        if not self._terminal.is_taken:
            seconds = _BACKGROUND_SECONDS
        ready = select.select(sources, [child.pty] * bool(self._unsent), [], seconds)[0]
        if self._signals in ready:
            self._take_signals()
        if child.pty in ready:
            self._show(self._read_output())
        if child.leader.fileno() in ready:
            self._status = child.read_status()
        elif INPUT in ready and self._terminal.is_taken:
            self._take_input()
        elif seconds == 0:
            self._take_held()
        if self._unsent:
            with suppress(BlockingIOError):
                del self._unsent[: os.write(child.pty, self._unsent[:_READ_BYTES])]

    def _take_input(self) -> None:
        if not (data := os.read(INPUT, _READ_BYTES)):
            raise EOFError
        self._last_input = time.monotonic()
        self._screen.reads_lines = self._screen.is_alternate and self._child.line_mode()[0]
        if self._screen.is_full_screen_program and self._screen.wants_marks and not self._splitter.patience:
            self._unsent += data  # not even Esc waits
        else:
            self._send_keys(self._splitter.feed(data))

    def _send_keys(self, keys: bytes) -> None:
        self._unsent += keys
        if keys and not keys.startswith(b"\x1b"):  # which may be the terminal's answer to a question
            if not self._has_typed:
                self._note_prompt()
            self._has_typed = not keys.endswith((*_ENTERS, b"\x03", b"\x04"))

    def _note_prompt(self) -> None:
        """By the next paste the cursor may be on a row that does not say who reads it."""
        self._last_client = client_after(self._screen.prompt, self._last_client, has_typed=self._has_typed)

    def _take_held(self) -> None:
        held = self._splitter.flush()
        if not isinstance(held, Paste):
            self._send_keys(held)
            return
        try:
            self._take_paste(held)
        except _Ended:
            write(b"\r\nshellguard: the command has ended, and the paste was not sent\r\n")
        self._show_held_output()

    def _show_held_output(self) -> None:
        output, self._held_output = bytes(self._held_output), bytearray()
        self._show(output)

    def _take_paste(self, paste: Paste) -> None:
        screen = self._screen
        self._note_prompt()
        listener = Listener(
            screen.prompt,
            screen.wants_marks,
            screen.is_multiplexer,
            *self._child.line_mode(),
            self._has_typed,
            self._last_client,
        )
        if screen.is_full_screen_program or listener.takes_as_password(paste.text):
            self._send_paste(paste)
            return
        if (answer := self._answer_to((paste.text, tuple(listener)), TIMEOUT_SECONDS)) == PASS:
            self._send_paste(paste)
            return
        self._make_room()
        if answer == ASK:
            answer = self._answer_to(SHOW, None)
            self._terminal.take()
        if answer == _FAILED:
            answer = PASS if self._may_send_unchecked() else None
        self._draw_again()
        if answer == PASS:
            # Of the keys that came before the user saw the card, only an Enter still means the same.
            self._send_paste(paste._replace(keys_behind=paste.keys_behind * (paste.keys_behind in _ENTERS)))
        elif answer:
            self._send_paste(Paste(answer))

    def _send_paste(self, paste: Paste) -> None:
        self._show_held_output()  # which may have turned the marks on or off
        self._unsent += paste.for_program(wants_marks=self._screen.wants_marks)
        self._has_typed = not self._unsent.endswith(_ENTERS)
        self._send_keys(paste.keys_behind)

    def _started_checker(self) -> Checker:
        if self._checker is None:
            not_its_own = [*self._child.descriptors, self._signals, self._wakeup]
            self._checker = Checker(self._command, not_its_own, TIMEOUT_SECONDS)
        return self._checker

    def _answer_to(self, message: Any, seconds: float | None) -> Any:
        """`_FAILED` if the checker fails or is too slow. The next paste then gets a new one."""
        try:
            checker = self._started_checker()
            checker.send(message)
            self._wait_for(checker.socket.fileno(), seconds)
            return checker.receive()
        except (OSError, EOFError, _Ended) as failure:
            if self._checker:
                self._checker.end()
            self._checker = None
            if message == SHOW and not is_dumb_terminal():
                write(_AFTER_A_CARD)
            if isinstance(failure, _Ended):
                self._terminal.take()
                raise
            return _FAILED

    def _wait_for(self, source: int, seconds: float | None) -> None:
        """Meanwhile output is kept for later: an ssh that cannot write answers no keep-alives."""
        child, start = self._child, time.monotonic()
        while True:
            left = None if seconds is None else max(start + seconds - time.monotonic(), 0)
            has_room = len(self._held_output) < _MOST_HELD_OUTPUT
            sources = [source, child.leader.fileno(), self._signals, *[child.pty] * has_room]
            if source in (ready := select.select(sources, [], [], left)[0]):
                return
            if left == 0:
                raise TimeoutError
            if self._signals in ready:
                self._take_signals(may_take_terminal=False)
            if child.pty in ready:
                self._held_output += self._read_output()
            if child.leader.fileno() in ready:
                self._status = child.read_status()
                if not os.WIFSTOPPED(self._status):
                    raise _Ended

    def _may_send_unchecked(self) -> bool:
        """It needs nothing but this process, and does not show what may be a password."""
        write(_UNCHECKED)
        read_until_quiet(INPUT, _NOTICE_SECONDS)
        self._wait_for(INPUT, None)
        is_wanted = os.read(INPUT, _READ_BYTES).strip().lower() == b"y"
        write(b"sent\r\n" if is_wanted else b"not sent\r\n")
        read_until_quiet(INPUT, 2 * _NOTICE_SECONDS)  # an Enter behind the answer
        return is_wanted

    def _make_room(self) -> None:
        """The card takes the prompt's row, or all of a multiplexer's screen."""
        if is_dumb_terminal():
            write(b"\r\n")
        else:
            write(_CLEAR_SCREEN if self._screen.is_multiplexer else _CLEAR_ROW)

    def _draw_again(self) -> None:
        write(_CURSOR_KEYS_ON * self._screen.has_cursor_keys)
        if self._screen.is_multiplexer:
            self._child.ask_to_redraw()
            time.sleep(_REDRAW_SECONDS)
        else:
            write(self._screen.row_again())
        copy_size(self._child.pty)

    def _read_output(self) -> bytes:
        try:
            return os.read(self._child.pty, _READ_BYTES)
        except BlockingIOError:
            return b""

    def _show(self, output: bytes) -> None:
        write(self._screen.follow(output))

    def _show_the_rest(self) -> None:
        """With a limit, since what the command has left running may never stop writing."""
        for _ in range(256):
            if not (output := self._read_output()):
                return
            self._show(output)

    def _take_signals(self, *, may_take_terminal: bool = True) -> None:
        for number in os.read(self._signals, 256):
            if number == signal.SIGWINCH:
                copy_size(self._child.pty)
            elif number != signal.SIGCONT:
                self._child.send_signal(number)
            elif not is_in_foreground():  # after a SIGSTOP, which we could not prepare for
                self._terminal.is_taken = False
            elif may_take_terminal:
                self._take_terminal()

    def _take_terminal(self) -> None:
        self._terminal.take()
        copy_size(self._child.pty)

    def _suspend(self, number: int) -> None:
        """The command has stopped, so the user's shell must see its job stop."""
        self._status = None
        self._show_the_rest()
        self._terminal.give_back()
        _raise_unhandled(number, _OUR_GROUP if number == signal.SIGTSTP else os.getpid())
        if is_in_foreground():
            self._take_terminal()
        self._child.send_signal(signal.SIGCONT)
