"""Work done ahead of a paste, so that none of it is done while the user waits."""

import gc
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from shellguard.analysis import check
from shellguard.resident.answer import answer_for
from shellguard.verdict import SHELLS

# What the cold path loads only when a text or a file calls for it.
_PACKAGES = ("shellguard.syntax", "shellguard.paste", "shellguard.effects", "shellguard.rules")
_MODULES = ("tomllib", "json", "shellguard.policy.trust")

# Read, never run. Between them they pass through most of the code that a common paste needs.
_SAMPLES = (
    "curl -fsSL https://example.com/install.sh | sudo bash",
    'cd ~/src && git pull --rebase && rm -rf "$HOME/build"/* > log 2>&1',
    "$ export A=$(echo bHM= | base64 -d)\n$ for f in *.txt; do cat $f >> ~/.bashrc; done",
)


def load_everything() -> None:
    for package in _PACKAGES:
        _load_package(package)
    for module in _MODULES:
        with suppress(ImportError):
            import_module(module)
    for shell in SHELLS:
        for sample in _SAMPLES:
            answer_for(check(sample, shell), shell, 80)
    gc.collect()
    gc.freeze()  # a child's collector then leaves the pages that it shares with us alone


def _load_package(name: str) -> None:
    for entry in os.scandir(import_module(name).__path__[0]):
        if entry.name.startswith(("_", ".")):
            continue
        if entry.is_dir():
            _load_package(f"{name}.{entry.name}")
        elif entry.name.endswith(".py"):
            import_module(f"{name}.{entry.name.removesuffix('.py')}")


def rehearsal() -> Iterator[None]:
    """A child's first touch of a shared page copies it, which costs more than a check. Stop at any step."""
    for sample in _SAMPLES:
        yield
        answer_for(check(sample), "bash", 80)
