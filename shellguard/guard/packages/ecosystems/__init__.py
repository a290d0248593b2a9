"""One module an ecosystem, named as in a program's spec. To add an ecosystem, add its module here."""

import sys

from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Protocol

    from shellguard.analysis.effects.vocabulary import Installs
    from shellguard.analysis.place import Place
    from shellguard.guard.machine.deadline import Deadline
    from shellguard.guard.packages.registry import Registry
    from shellguard.guard.packages.release import Release

    class Ecosystem(Protocol):
        """What such a module defines. It is on the hint's path, so it imports what asks a registry late."""

        osv_name: str
        settings_files: tuple[str, ...]  # the names of those that can choose another registry

        def known_here(self, install: Installs, place: Place) -> str | None:
            """How the user already has the package, as in "in this project's lock file". Offline."""

        def asks_for_another(self, install: Installs, place: Place) -> bool:
            """For a package that is known here: whether it may get a version that is not. Offline."""

        def registry_for(self, install: Installs, place: Place) -> Registry:
            """The one that the command is about to contact. Offline."""

        def pinned(self, name: str, version: str) -> str:
            """As an installer takes it."""

        def skips_scripts(self, install: Installs, place: Place) -> bool:
            """Whether the installer is told to run no install scripts."""

        def wanted(self, install: Installs, place: Place) -> tuple[object, ...]:
            """All that decides which release is chosen, so that an answer can be cached under it."""

        def ask(self, install: Installs, place: Place, registry: Registry, deadline: Deadline) -> Release:
            """Raises `NotFound` or `NoAnswer`."""

        def describe(self, release: Release, registry: Registry, deadline: Deadline) -> Release:
            """With what only a further request tells, and no rule needs. Raises `NoAnswer`."""


def ecosystem(name: str | None) -> "Ecosystem | None":
    """By `Installs.ecosystem`."""
    if not (name and name.isalnum()):
        return None
    module = f"{__name__}.{name}"
    try:
        __import__(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return None
    return sys.modules[module]
