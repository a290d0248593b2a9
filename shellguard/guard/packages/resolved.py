"""A package of the paste, with its registry and, once that has been asked, the version that it stands for."""

from collections.abc import Iterable, Sequence

from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages.context import CHANGED_FIRST
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.pasted import Package
from shellguard.guard.packages.registry import Registry
from shellguard.guard.packages.release import NoAnswer, NotFound, Release
from shellguard.lazy import NamedTuple, regex

SECONDS = 15.0  # the user has asked for it, and can stop the wait

# A registry chooses the version, and it goes into the user's line.
_VERSION = regex(r"(?a)\d[\w.+!-]{0,100}")


class Resolved(NamedTuple):
    package: Package
    registry: Registry
    usual: Registry  # for its dependencies, if its own scope has another
    release: Release | None = None
    problem: str | None = None  # a clause on why there is none
    is_left_to_the_tool: bool = False  # which may keep a version that the user has, where a pin would not

    def __str__(self) -> str:
        return f"{self.package.name} {self.version}" if self.version else self.package.name

    @property
    def version(self) -> str | None:
        version = self.release and self.release.version
        return version if version and _VERSION.fullmatch(version) else None

    @property
    def wanted(self) -> str | None:
        return self.version or self.package.install.version

    @property
    def indexes(self) -> tuple[str, ...]:
        """Their URLs hold no credentials."""
        every = (self.registry, *self.registry.others, self.usual)
        return tuple(dict.fromkeys(each.url for each in every if each.url))

    @property
    def is_from_the_public_registry(self) -> bool:
        return self.release is not None and Registry.at(self.release.registry).is_public

    def looked_up(self, place: Place) -> "Resolved":
        from shellguard.guard.packages.lookup import look_up

        if self.registry.doubt:
            return self._replace(problem=self.registry.doubt, is_left_to_the_tool=self._may_be_kept(place))
        try:
            release, problem = look_up(self.package.install, place, SECONDS), None
        except (NotFound, NoAnswer) as error:
            release, problem = None, str(error)
        return self._replace(release=release, problem=problem, is_left_to_the_tool=self._may_be_kept(place))

    def _may_be_kept(self, place: Place) -> bool:
        """`npm install x` keeps to the project's range, and `pip install x` to what is installed."""
        install, system = self.package.install, ecosystem(self.package.ecosystem)
        if self.package.may_be_local:
            return True
        if install.version or install.runs_now or self.package.options.has("--upgrade") or not system:
            return False
        reason = system.known_here(install, place)
        return reason is not None and "registry" not in reason


def located(package: Package, place: Place) -> Resolved:
    """Offline."""
    system = ecosystem(package.ecosystem)
    assert system
    registry = usual = system.registry_for(package.install, place)
    if package.is_redirected:
        registry = usual = Registry("", registry.is_private, doubt=CHANGED_FIRST)
    elif "/" in package.name or registry.is_private:
        usual = system.registry_for(package.install._replace(name="a-dependency"), place)
    return Resolved(package, registry, usual if usual.url else registry)


def looked_up(packages: Sequence[Resolved], place: Place) -> list[Resolved]:
    """Side by side, and each only once. Ctrl-C comes through."""
    from shellguard.guard.packages.parallel import results_of

    deadline = Deadline.after(2 * SECONDS)
    results = results_of(lambda each: each if each.release else each.looked_up(place), packages, deadline)
    return [
        result
        if isinstance(result, Resolved)
        else each._replace(problem="the registry did not answer in time")
        for each, result in zip(packages, results, strict=True)
    ]


def hosts_for(packages: Iterable[Resolved]) -> list[str]:
    registries = (registry for each in packages for registry in (each.registry, each.usual))
    return list(dict.fromkeys(host for registry in registries for host in registry.hosts))
