"""Starting the supervisor on a machine that has only `sh` and Python, with a lifetime of its own."""

import json
from pathlib import Path

from shellguard.box import bundle
from shellguard.box.pipe import GREETING, lifetime
from shellguard.supervisor.protocol import Job, Policy

NO_PYTHON = "Python 3.10 or later is not installed there"

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
# Every gVisor gives this made-up date for its kernel. Kata has a share, or an agent, that bears its name.
_NAME_KERNEL = (
    'grep -qs "Sun Jan 10 15:06:54 PST 2016" /proc/version && kernel=gVisor; '
    'grep -qs -e "^kataShared " -e unit=kata-containers.target /proc/mounts /proc/cmdline && kernel=Kata; '
)
_PYTHONS = ("python3", *(f"python3.{minor}" for minor in range(15, 9, -1)))
*_FLAGS, _LOADER = bundle.PYTHON_ARGUMENTS
# The supervisor's parent. It outlasts no deadline, whatever blocks its child, and as a container's first
# process it reaps orphans and takes the container with it.
_KEEPER = """\
supervisor = os.fork()
if supervisor:
    signal.signal(signal.SIGALRM, lambda *_: (os.kill(supervisor, signal.SIGKILL), os._exit(124)))
    ended = 0
    while ended != supervisor:
        ended, status = os.wait()
    status = os.waitstatus_to_exitcode(status)
    sys.exit(f"the supervisor was killed by signal {-status}" if status < 0 else status)
signal.signal(signal.SIGALRM, signal.SIG_DFL)
"""


def script(policy: Policy, job: Job, *, names_kernel: bool = False) -> str:
    """For `sh -c`. It greets with its kernel's boot id, or else its kind, and then reads `opening`.

    One line without ', ! or a backslash, so that every login shell reads it alike between single quotes.
    """
    flags = " ".join(_FLAGS)
    start = (
        "import json,os,signal,sys;signal.signal(signal.SIGALRM,lambda *_:os._exit(124));"
        f"signal.alarm({lifetime(policy, job)});exec(json.loads(sys.stdin.buffer.readline()))"
    )
    return (
        f"cd /; for python in {' '.join(_PYTHONS)}; do "
        f'if $python {flags} "import sys;sys.exit(sys.version_info<(3,10))" </dev/null >/dev/null 2>&1; then '
        f"read kernel 2>/dev/null <{_BOOT_ID}; {_NAME_KERNEL * names_kernel}"
        f'echo "{GREETING} $kernel"; exec $python {flags} "{start}"; '
        f"fi; done; echo {NO_PYTHON} >&2; exit 127"
    )


def opening(policy: Policy, job: Job) -> bytes:
    return json.dumps(_KEEPER + _LOADER).encode() + b"\n" + bundle.opening(policy, job)


def is_our_kernel(greeting: str) -> bool:
    try:
        return greeting == Path(_BOOT_ID).read_text().strip()
    except OSError:
        return False
