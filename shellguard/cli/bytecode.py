"""Imports our own modules straight from their bytecode, which spares a check a twelfth of its work.

It makes the test that Python makes, that the bytecode was compiled from the source as it now is.
Whatever fails that test, or is laid out otherwise, is left to Python.
"""

import marshal
import os
import sys
from collections.abc import Sequence
from types import ModuleType

from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from importlib.util import MAGIC_NUMBER
else:  # the same two, without the imports of those modules
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import MAGIC_NUMBER


class Importer:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith("shellguard.")):
            return None
        stem = name.rpartition(".")[2]
        source = f"{path[0]}/{stem}.py"
        compiled = f"{path[0]}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
        try:
            status = os.stat(source)
            with open(compiled, "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return None
        fields = 0, int(status.st_mtime) % 2**32, status.st_size  # no flags: it is not checked by a hash
        if data[:16] != MAGIC_NUMBER + b"".join(field.to_bytes(4, "little") for field in fields):
            return None
        return ModuleSpec(name, self, origin=source, loader_state=data[16:])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__file__ = module.__spec__.origin
        exec(marshal.loads(module.__spec__.loader_state), vars(module))
