"""The process that judges pastes and shows the card, as the session sees it."""

import os
import select
import signal
import socket
from collections.abc import Sequence
from contextlib import suppress

from shellguard.hooks.wrap.channel import Channel

_HEAD_START_SECONDS = 0.3  # for the command, before the analyser is loaded


class Checker(Channel):
    def __init__(self, command: Sequence[str], not_its_own: Sequence[int], seconds: float) -> None:
        """`seconds` limits the wait for it to take or to finish a message."""
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        self._id = os.fork()
        if self._id == 0:
            try:
                signal.set_wakeup_fd(-1)
                ours.close()
                for descriptor in (*not_its_own, self._lifeline):
                    os.close(descriptor)
                _serve(command, Channel(theirs), lifeline)
            finally:  # with no traceback, which could quote the paste
                os._exit(0)
        theirs.close()
        os.close(lifeline)
        ours.settimeout(seconds)
        super().__init__(ours)

    def end(self) -> None:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._id, signal.SIGKILL)
            os.waitpid(self._id, os.WNOHANG)  # it may be stuck in a hung file system
        self.socket.close()
        os.close(self._lifeline)


def _serve(command: Sequence[str], session: Channel, lifeline: int) -> None:
    select.select([session.socket], [], [], _HEAD_START_SECONDS)
    import threading

    def end_with_the_session() -> None:
        """A card must not go on reading a terminal that is the shell's again."""
        os.read(lifeline, 1)
        os._exit(0)

    threading.Thread(target=end_with_the_session, daemon=True).start()
    from shellguard.hooks.wrap.decide import answer_pastes

    answer_pastes(command, session)
