"""Starting the supervisor on a machine that has only `sh` and Python: nothing of ours is installed there."""

import base64
import json
import zlib
from functools import cache
from pathlib import Path

from shellguard import supervisor
from shellguard.box.pipe import GREETING, lifetime
from shellguard.supervisor.protocol import Job, Policy, encode

# Reads the package from the first line of its input, and imports it from memory.
_LOADER = """\
import sys
if sys.version_info < (3, 10):
    sys.exit("a runner needs Python 3.10 or later, and this is " + sys.version.split()[0])
import base64, importlib.machinery, json, zlib
sources = json.loads(zlib.decompress(base64.b64decode(sys.stdin.buffer.readline())))
class Bundle:
    def find_spec(self, name, *_):
        if name in sources:
            is_package = any(other.startswith(name + ".") for other in sources)
            return importlib.machinery.ModuleSpec(name, self, is_package=is_package)
    def get_source(self, name):
        return sources[name]
    def create_module(self, spec):
        pass
    def exec_module(self, module):
        exec(compile(sources[module.__name__], module.__name__, "exec"), vars(module))
sys.meta_path.insert(0, Bundle())
from supervisor.session import main
main()
"""

_FLAGS = "-I -S -X utf8 -c"  # a file's name must mean the same bytes there, whatever the locale
PYTHON_ARGUMENTS = (*_FLAGS.split(), _LOADER)

NO_PYTHON = "Python 3.10 or later is not installed there"

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
# Every gVisor gives this made-up date for its kernel. Kata has a share, or an agent, that bears its name.
_NAME_KERNEL = (
    'grep -qs "Sun Jan 10 15:06:54 PST 2016" /proc/version && kernel=gVisor; '
    'grep -qs -e "^kataShared " -e unit=kata-containers.target /proc/mounts /proc/cmdline && kernel=Kata; '
)
_PYTHONS = ("python3", *(f"python3.{minor}" for minor in range(15, 9, -1)))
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


def bundle(policy: Policy, job: Job) -> bytes:
    """What to write to a Python that was started with `PYTHON_ARGUMENTS`. Keep its input open afterwards."""
    return _packed_sources() + encode(policy) + encode(job)


@cache
def _packed_sources() -> bytes:
    package = Path(supervisor.__file__).parent
    sources = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): (
            file.read_text("utf-8")
        )
        for file in package.rglob("*.py")
    }
    return base64.b64encode(zlib.compress(json.dumps(sources).encode())) + b"\n"


def script(policy: Policy, job: Job, *, names_kernel: bool = False) -> str:
    """For `sh -c`. It greets with its kernel's boot id, or else its kind, and then reads `opening`.

    One line without ', ! or a backslash, so that every login shell reads it alike between single quotes.
    """
    start = (
        "import json,os,signal,sys;signal.signal(signal.SIGALRM,lambda *_:os._exit(124));"
        f"signal.alarm({lifetime(policy, job)});exec(json.loads(sys.stdin.buffer.readline()))"
    )
    return (
        f"cd /; for python in {' '.join(_PYTHONS)}; do "
        f'if $python {_FLAGS} "import sys;sys.exit(sys.version_info<(3,10))" </dev/null >/dev/null 2>&1; '
        f"then read kernel 2>/dev/null <{_BOOT_ID}; {_NAME_KERNEL * names_kernel}"
        f'echo "{GREETING} $kernel"; exec $python {_FLAGS} "{start}"; '
        f"fi; done; echo {NO_PYTHON} >&2; exit 127"
    )


def opening(policy: Policy, job: Job) -> bytes:
    """What to write to `script`, once it has greeted."""
    return json.dumps(_KEEPER + _LOADER).encode() + b"\n" + bundle(policy, job)


def is_our_kernel(greeting: str) -> bool:
    try:
        return greeting == Path(_BOOT_ID).read_text().strip()
    except OSError:
        return False
