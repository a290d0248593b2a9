"""Child processes with a deadline. `subprocess` would take longer to load than git takes to answer."""

import os
import select
from collections.abc import Sequence
from contextlib import suppress

from shellguard.guard.machine.deadline import Deadline

_SIGKILL = 9  # `signal` is slow to load too


class Processes:
    """Those of one look."""

    def __init__(self) -> None:
        self._readers: dict[int, int] = {}  # of the output of each that has not been waited for

    def start(
        self, arguments: Sequence[str], environment: dict[str, str], *, with_errors: bool = False
    ) -> int:
        """`with_errors`, its standard error is part of its output."""
        reader, writer = os.pipe()
        try:
            process = _spawn(arguments, environment, writer, with_errors)
        except BaseException:
            os.close(reader)
            raise
        finally:
            os.close(writer)
        self._readers[process] = reader
        return process

    def result(self, process: int, deadline: Deadline) -> tuple[int, bytearray]:
        """Its exit code and its output. Raises `TimeoutError` at the deadline."""
        try:
            output = _read(self._readers[process], deadline)
        except BaseException:
            _end(process)
            raise
        finally:
            code = self._wait_for(process)
        return code, output

    def end_all(self) -> None:
        """For any thread. The one that started them may not get another turn before this process exits."""
        for process in tuple(self._readers):
            _end(process)

    def close(self) -> None:
        """For the thread that started them."""
        self.end_all()
        for process in tuple(self._readers):
            self._wait_for(process)

    def _wait_for(self, process: int) -> int:
        os.close(self._readers.pop(process))
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def _read(reader: int, deadline: Deadline) -> bytearray:
    output = bytearray()
    while True:
        if not (deadline.left and select.select([reader], [], [], deadline.left)[0]):
            raise TimeoutError
        if not (chunk := os.read(reader, 1 << 16)):
            return output
        output += chunk


def _spawn(arguments: Sequence[str], environment: dict[str, str], output: int, with_errors: bool) -> int:
    streams = [
        (os.POSIX_SPAWN_DUP2, output, 1),
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, 1, 2) if with_errors else (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    try:  # away from the terminal
        return os.posix_spawn(arguments[0], list(arguments), environment, file_actions=streams, setsid=True)
    except NotImplementedError:  # Python was built for an older system
        return os.posix_spawn(arguments[0], list(arguments), environment, file_actions=streams, setpgroup=0)


def _end(process: int) -> None:
    with suppress(OSError):
        os.killpg(process, _SIGKILL)
