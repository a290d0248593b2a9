"""The packages that a paste would fetch from a registry, with the commands that name them."""

from collections.abc import Sequence

from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Installs, Runs, Unread, Writes
from shellguard.analysis.packages.names import is_a_name, normalised, provider_of
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.packages.context import in_context, is_redirected
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.lazy import NamedTuple

Key = tuple[str | None, str, str | None, str | None]


class Package(NamedTuple):
    install: Installs
    ecosystem: str
    name: str
    starts: Runs | None = None  # what `npx` and the like then run
    may_be_local: bool = False  # a command that an earlier install of the paste may bring along
    is_redirected: bool = False  # the paste changes its registry's settings first

    @property
    def key(self) -> Key:
        """The same wherever a text asks for the same."""
        install = self.install
        return self.ecosystem, normalised(self.ecosystem, self.name), install.version, install.location

    @property
    def options(self) -> Invocation:
        """Its manager's."""
        command = self.install.command
        return Invocation(command.program, command.arguments) if command else Invocation("", ())

    @property
    def is_saved(self) -> bool:
        """In the project's manifest."""
        options = self.options
        if self.install.runs_now or options.has("--global --no-save"):
            return False
        return options.subcommand[:1] == ["add"] or (
            self.ecosystem == "npm" and "global" not in options.words[:1]
        )


def packages_in(effects: Sequence[Effect], written: Sequence[Effect] | None = None) -> list[Package]:
    """One for each time that it is named. Not those for another machine, whose registry is its own.

    If the effects were read in a place, a look-up or a box needs those of the text alone, as `written`.
    """
    found: list[Package] = []
    installed: set[str | None] = set()  # by npm's managers; None for a project's own list
    waiting: list[int] = []  # for the command that they are fetched to run
    for effect in effects:
        if isinstance(effect, Runs):
            for index in waiting:
                if found[index].install.site == effect.site:
                    found[index] = found[index]._replace(starts=effect)
            waiting = []
        elif isinstance(effect, Installs):
            name, system = effect.name or "", effect.ecosystem or ""
            may_be_local = effect.is_a_command and bool(installed)
            is_local = may_be_local and not installed.isdisjoint((name, provider_of(name) or name))
            if _can_be_asked_for(effect) and not is_local:
                waiting += [len(found)] * effect.runs_now
                install = in_context(effect, effects, effects if written is None else written)
                found.append(
                    Package(install, system, name, None, may_be_local, is_redirected(effect, effects))
                )
            if system == "npm" and not effect.runs_now:
                installed.add(effect.name)
    return found


def distinct(packages: Sequence[Package]) -> list[Package]:
    first: dict[Key, Package] = {}
    for package in packages:
        first.setdefault(package.key, package)
    return list(first.values())


def does_nothing_else(effects: Sequence[Effect]) -> bool:
    """Whether to install and start its packages is all that a paste does."""
    packages = packages_in(effects)
    spans = {each.install.site.span for each in packages}
    installs = sum(isinstance(each, Installs) for each in effects)
    if any(isinstance(each, Unread | Writes | Deletes) or each.site.later for each in effects):
        return False
    others = (each for each in effects if isinstance(each, Runs))
    return 0 < len(packages) == installs and all(each.site.span in spans for each in others)


def _can_be_asked_for(install: Installs) -> bool:
    if install.source != "registry" or install.site.remote or ecosystem(install.ecosystem) is None:
        return False
    is_known = not any(has_hole(each or "") for each in (install.version, install.location))
    return is_known and is_a_name(install.ecosystem or "", install.name or "")
