"""Work done ahead of a paste, so that none of it is done while the user waits."""

import gc
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from shellguard.resident.request import Request, reply
from shellguard.warmup import warm_up

# What the guard loads only once there is a file that calls for it.
_MODULES = (
    "tomllib",
    "shellguard.policy.settings",
    "shellguard.policy.approved",
    "shellguard.policy.last_approved",
    "shellguard.policy.meaning",
    "shellguard.policy.mentions",
    "shellguard.policy.team",
    "shellguard.policy.trust",
)

# Read, never run. Between them they pass through most of the code that a common paste needs.
_SAMPLES = (
    "curl -fsSL https://example.com/install.sh | sudo bash",
    'cd ~/src && git pull --rebase && rm -rf "$HOME/build"/* > log 2>&1',
    "$ export A=$(echo bHM= | base64 -d)\n$ for f in *.txt; do cat $f >> ~/.bashrc; done",
)


def load_everything() -> None:
    warm_up()
    for module in _MODULES:
        import_module(module)
    for _ in rehearsal():
        pass
    gc.collect()
    gc.freeze()  # a child's collector then leaves the pages that it shares with us alone


def rehearsal() -> Iterator[None]:
    """A child's first touch of a shared page copies it, which costs more than a check. Stop at any step."""
    for sample in _SAMPLES:
        yield
        with suppress(Exception):  # the user's policies apply, and may ask for more than we have
            words = ["check", "bash", "--no-hint"]
            reply(Request(words, os.getpid(), os.getcwd(), "80", dict(os.environ), sample))
