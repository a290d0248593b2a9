"""What programs do. Each module registers handlers (`@program`) or table rows (`acts`)."""

from shellguard.effects.programs import (  # noqa: F401
    archives,
    builtins,
    cloud,
    containers,
    credentials,
    databases,
    decoders,
    disks,
    filesystem,
    find,
    git,
    network,
    packages,
    remote_runs,
    scheduling,
    scripts,
    system,
    text,
    web,
    wrappers,
)
from shellguard.effects.programs.registry import knows, names, run
from shellguard.effects.programs.shells import run_file
from shellguard.effects.programs.unlisted import run_unlisted

__all__ = ["knows", "names", "run", "run_file", "run_unlisted"]
