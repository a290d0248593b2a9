"""The supervisor as something to send, so that a box's machine needs nothing of ours installed."""

import base64
import json
import zlib
from functools import cache
from pathlib import Path

from shellguard import supervisor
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
    def create_module(self, spec):
        pass
    def exec_module(self, module):
        exec(compile(sources[module.__name__], module.__name__, "exec"), vars(module))
sys.meta_path.insert(0, Bundle())
from supervisor.session import main
main()
"""

PYTHON_ARGUMENTS = ("-I", "-S", "-c", _LOADER)


def opening(policy: Policy, job: Job) -> bytes:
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
