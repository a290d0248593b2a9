"""What a trial needs to know of an ecosystem."""

from collections.abc import Sequence
from typing import Protocol

from shellguard.box.reports.evidence import Program
from shellguard.guard.packages.resolved import Resolved


class Installer(Protocol):
    """Each ecosystem's file is one."""

    TOOL: str  # that installs in the box
    NEEDS: str  # what a box lacks if the tool never starts
    OWN_MANAGERS: tuple[str, ...]  # those for which the tool is no stand-in
    LAUNCHER: str  # the file beside this one that imports and starts a package
    LAUNCH: tuple[str, ...]  # the command that runs it

    def install(self, packages: Sequence[Resolved]) -> str:
        """A command for bash. They all have one registry."""

    def is_the_install(self, program: Program) -> bool: ...

    def owner_of_script(self, program: Program) -> str | None:
        """For a program below the install that is an install script: its package, or "" if unknown."""

    def imported(self, step: Program) -> str | None:
        """For a step of the launcher that starts no command: the module, or "" for hooks alone."""
