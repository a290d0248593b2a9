"""Asking the registry that a command is about to contact. Only Enter or a key that says so may lead here."""

from collections.abc import Sequence
from contextlib import suppress

from shellguard.analysis.effects.vocabulary import Installs
from shellguard.analysis.place import Place
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages import cache
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.parallel import results_of
from shellguard.guard.packages.release import NoAnswer, NotFound, Release

__all__ = ["NoAnswer", "NotFound", "Release", "look_up", "look_up_all"]


def look_up(install: Installs, place: Place, seconds: float) -> Release:
    """All that the registry can tell. Raises `NotFound` or `NoAnswer`, within those seconds."""
    (answer,) = look_up_all([install], place, Deadline.after(seconds), in_full=True)
    if isinstance(answer, Release):
        return answer
    raise answer


def look_up_all(
    installs: Sequence[Installs], place: Place, deadline: Deadline, *, in_full: bool = False
) -> list[Release | NotFound | NoAnswer]:
    """In parallel. Unless `in_full`, no further request is made for the publisher and the repository."""
    answers = results_of(lambda each: _release(each, place, deadline, in_full=in_full), installs, deadline)
    return [each if isinstance(each, Release | NotFound | NoAnswer) else _failure(each) for each in answers]


def _failure(error: Exception | None) -> NoAnswer:
    if error is None or isinstance(error, TimeoutError):
        return NoAnswer("the registry did not answer in time")
    if isinstance(error, Unknown):
        return NoAnswer("only running the paste would tell its version")
    return NoAnswer(f"the registry's answer could not be read ({type(error).__name__})")


def _release(install: Installs, place: Place, deadline: Deadline, *, in_full: bool) -> Release:
    system = ecosystem(install.ecosystem)
    if not (system and install.name and install.source == "registry"):
        raise NoAnswer("it does not come from a registry that can be asked")
    registry = system.registry_for(install, place)
    if registry.doubt:
        raise NoAnswer(registry.doubt)
    addresses = [each.url for each in (registry, *registry.others)]
    key = (install.ecosystem, addresses, install.name, system.wanted(install, place))
    if not (release := cache.cached(key)):
        release = system.ask(install, place, registry, deadline)
        # Scripts may be unknown only because time ran out.
        is_settled = release.install_scripts is not None or release.is_new_package or release.is_new_version
        if is_settled and not release.unheard:
            is_exact = release.version == install.version
            cache.keep(key, release, cache.EXACT_SECONDS if is_exact else cache.MOVING_SECONDS)
    if in_full:
        with suppress(NoAnswer):
            return system.describe(release, registry, deadline.share(0.8))
    return release
