"""The resident's process, as control.py starts it: in a session of its own, with its folder locked."""

import os
import resource
import signal
import sys
import time
from contextlib import suppress

from shellguard.hooks.resident.control import LOCK_DESCRIPTOR


def main(path: str) -> None:
    started = time.time()
    _detach()
    from shellguard.hooks.resident.server import serve  # slow, so not while we hold anything of the shell's

    serve(path, started)


def _detach() -> None:
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > LOCK_DESCRIPTOR:
            with suppress(OSError):  # the listing's own is closed already
                os.close(descriptor)
    os.fchdir(LOCK_DESCRIPTOR)
    os.umask(0o077)
    # What the shell had blocked or ignored is inherited.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # A core dump would put a paste on disk. Linux ignores the limit where dumps go to a program.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError), open("/proc/self/coredump_filter", "w") as kinds_of_memory:
        kinds_of_memory.write("0")


main(sys.argv[1])
