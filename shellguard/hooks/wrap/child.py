"""The command, on a pty, under a leader that stands in for the user's shell.

A session's own leader cannot be stopped by Ctrl-Z or by ssh's `~^Z`, hence the process in between. It also
outlives a session that is killed, and puts the terminal back.
"""

import errno
import fcntl
import os
import select
import signal
import socket
import sys
import termios
import tty
from collections.abc import Sequence
from contextlib import suppress

from shellguard.hooks.wrap.terminal import INPUT, Terminal, copy_size
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NoReturn

_NOT_FOUND, _CANNOT_RUN = 127, 126
_STATUS_BYTES = 4
_GOODBYE = 0  # any other byte to the leader is a signal for the command


def become(command: Sequence[str]) -> "NoReturn":
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except (OSError, ValueError) as error:
        from shellguard.ui.terminal.text import printable

        is_missing = not isinstance(error, OSError) or error.errno == errno.ENOENT
        reason = "command not found" if is_missing else getattr(error, "strerror", "")
        print(f"shellguard: {printable(command[0])}: {reason}", file=sys.stderr, flush=True)
        os._exit(_NOT_FOUND if is_missing else _CANNOT_RUN)


def signals_as_bytes(numbers: Sequence[int]) -> tuple[int, int]:
    """A pipe that gets the number of each of these signals."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda *_: None)
    return readable, writable


class Child:
    def __init__(self, command: Sequence[str], terminal: Terminal) -> None:
        # The far end stays open here too, so that the pty never reads as closed.
        self.pty, self._far_end = os.openpty()
        termios.tcsetattr(self._far_end, termios.TCSANOW, terminal.modes)
        copy_size(self.pty)
        self.leader, theirs = socket.socketpair()
        self._leader_id = os.fork()
        if self._leader_id == 0:
            try:
                os.close(self.pty)
                self.leader.close()
                _lead(command, self._far_end, theirs, terminal)
            finally:
                os._exit(_CANNOT_RUN)  # only the command's own status is ever read
        theirs.close()
        os.set_blocking(self.pty, False)

    @property
    def descriptors(self) -> list[int]:
        return [self.pty, self._far_end, self.leader.fileno()]

    def line_mode(self) -> tuple[bool, bool]:
        """Whether the pty collects whole lines, and whether it echoes them."""
        flags = termios.tcgetattr(self._far_end)[tty.LFLAG]
        return bool(flags & termios.ICANON), bool(flags & termios.ECHO)

    def read_status(self) -> int:
        """As `waitpid` gives it, once `leader` is readable."""
        with suppress(OSError):
            if status := self.leader.recv(_STATUS_BYTES):
                return int.from_bytes(status)
        return signal.SIGHUP  # what the command gets when its leader is killed

    def send_signal(self, number: int) -> None:
        with suppress(OSError):
            self.leader.send(bytes([number]))

    def ask_to_redraw(self) -> None:
        """ssh passes on only a size that has changed. The caller sets it right again."""
        rows, columns = termios.tcgetwinsize(self.pty)
        termios.tcsetwinsize(self.pty, (max(rows - 1, 1), columns))

    def close(self) -> None:
        self.send_signal(_GOODBYE)
        os.close(self.pty)
        self.leader.close()
        with suppress(ChildProcessError):
            os.waitpid(self._leader_id, 0)


def _lead(command: Sequence[str], pty: int, session: socket.socket, terminal: Terminal) -> None:
    os.setsid()
    fcntl.ioctl(pty, termios.TIOCSCTTY, 0)
    signals, _ = signals_as_bytes([signal.SIGCHLD])
    if (child := os.fork()) == 0:
        _start(command, pty)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    is_running = True
    while True:
        if signals in select.select([signals, session.fileno()], [], [])[0]:
            os.read(signals, 256)
            is_running = is_running and _report(child, pty, session)
            continue
        try:
            order = session.recv(1)
        except OSError:
            order = b""
        if not order:
            terminal.rescue()
        if not order or order[0] == _GOODBYE:
            break
        if is_running:
            _signal_job(child, order[0])
    if is_running:
        _signal_job(child, signal.SIGHUP)
        _signal_job(child, signal.SIGCONT)


def _signal_job(child: int, number: int) -> None:
    with suppress(OSError):  # as for sudo, which is root's
        os.killpg(child, number)


def _report(child: int, pty: int, session: socket.socket) -> bool:
    """False once the command has ended."""
    changed, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
    has_ended = bool(changed) and not os.WIFSTOPPED(status)
    with suppress(OSError):
        if has_ended:  # or our exit would hang up on what it leaves running, as `ssh -f` does
            os.tcsetpgrp(pty, os.getpgrp())
    with suppress(OSError):
        if changed:
            session.send(status.to_bytes(_STATUS_BYTES))
    return not has_ended


def _start(command: Sequence[str], pty: int) -> "NoReturn":
    os.setpgid(0, 0)
    before = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(pty, os.getpid())
    signal.signal(signal.SIGTTOU, before)
    for stream in (INPUT, 1, 2):
        if os.isatty(stream):
            os.dup2(pty, stream)
    become(command)
