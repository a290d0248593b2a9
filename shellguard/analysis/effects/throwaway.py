"""Databases, containers, clusters and repositories that the paste makes itself, and so may throw away."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import HOLE, shown
from shellguard.analysis.effects.vocabulary import Change, Changes, Deletes, Effect, Runs, Sets, Site
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Span
from shellguard.lazy import TYPE_CHECKING, NamedTuple, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_MAKES = frozenset({"create", "mb", "new", "install", "launch"})
_REMOVES = frozenset({"delete", "rm", "rb", "remove", "destroy", "drop", "uninstall"})
_FAMILIES = {"createdb": "database", "dropdb": "database", "createuser": "role", "dropuser": "role"}
_SAME_KIND = {"ns": "namespace", "namespaces": "namespace", "deploy": "deployment", "cm": "configmap"}
# These say which thing is meant, or on which server.
_NAMING = "--host --port --context --kube-context --namespace --profile --project --region"
_CONTAINERS = ("docker", "podman", "nerdctl")
_FOR_TESTS = regex(r"(?i)(?<![a-z])(?:tests?|testing|e2e|ci|integration)(?![a-z])")
_IN_A_CONTAINER = regex(r"in the container (.+)")
_ON_A_SERVER = regex(r"^(?:-h|--host|-H$)|://|\bhost=")
_SCRATCH = regex(
    r"(?i)te?mp|test|scratch|probe|demo|check|verify|trial|throwaway|sandbox|smoke|e2e|\bci|[\d$]"
)
_GOES_ON = regex(r";|\|\||(?<!&&)(?<!&& )(?<!\\)\n")
_DEEPEST = 12


class _Thing(NamedTuple):
    family: str
    names: tuple[str, ...]
    settings: tuple[str, ...] = ()
    remote: str | None = None


class Made:
    """Goes through the effects in order."""

    def __init__(self, walker: "Walker", frame: Frame) -> None:
        self._walker = walker
        self._frame = frame
        self._things: dict[_Thing, Site] = {}  # with where each was made
        self._runs: dict[Site, Runs] = {}
        self._container: Runs | None = None  # the last step, if it started one

    def without_own_losses(self) -> Iterator[Effect]:
        for effect in self._walker.effects:
            self._note(effect)
            runs = self._runs.get(effect.site) if self._things else None
            if runs and isinstance(effect, Deletes) and self._is_in_a_new_folder(effect):
                yield effect._replace(is_own=True)
            elif not (runs and isinstance(effect, Changes)):
                yield effect
            elif effect.kind in (Change.DATA, Change.INFRASTRUCTURE) and self._works_on_its_own(runs):
                yield effect._replace(kind=Change.ROUTINE, what=f"{effect.what}, but only what it has made")
            elif not (effect.kind is Change.LOCAL_WORK and self._is_in_a_new_repository(runs)):
                yield effect

    def _note(self, effect: Effect) -> None:
        if isinstance(effect, Runs):
            self._runs[effect.site] = effect
            started = _started(effect)
            made = _thing(effect, _MAKES), started, *self._folders(effect)
            self._things.update(dict.fromkeys(filter(None, made), effect.site))
            self._container = effect if started and started.family == "container" else None
        elif (
            isinstance(effect, Sets)
            and self._container
            and effect.site.span.touches(self._container.site.span)
        ):
            self._things[_Thing("container", (f"${effect.name}",))] = effect.site  # `id=$(docker run -d ...)`

    def _waits_for(self, thing: _Thing, site: Site) -> bool:
        """Whether only `&&` stands between the two. To make what is there already fails."""
        between = self._walker.text_at(Span(self._things[thing].span.end, site.span.start))
        return between.lstrip().startswith("&&") and not _GOES_ON.search(between)

    def _works_on_its_own(self, runs: Runs) -> bool:
        return any(
            thing.family in ("container", "compose")
            or _SCRATCH.search(shown(" ".join(thing.names)))
            or self._waits_for(thing, runs.site)
            for thing in _worked_on(runs)
            if thing and thing in self._things
        )

    def _is_in_a_new_folder(self, deletes: Deletes) -> bool:
        return any(
            self._waits_for(folder, deletes.site) and not self._has_users_files(folder.names[0])
            for folder in self._above("folder", deletes.path, deletes.site)
        )

    def _folders(self, runs: Runs) -> Iterator[_Thing]:
        """New folders, and the repositories that are started in them."""
        if runs.program == "mkdir":
            options = Invocation(runs.program, runs.arguments)
            paths = [resolve(name, runs.folder) for name in options.words]
            for path in paths:  # with `-p`, one that is there will do
                if not options.has("--parents") or path.startswith("/tmp/"):
                    yield _Thing("folder", (path,), (), runs.site.remote)
        elif runs.program == "git" and "init" in _words(runs):  # clones.py has those that are cloned
            options = Invocation(runs.program, runs.arguments)
            path = resolve([*options.words, ".", "."][1], _folder_of_git(options, runs))
            is_made = any(self._waits_for(each, runs.site) for each in self._above("folder", path, runs.site))
            is_new = is_made or path.startswith("/tmp/")
            if options.subcommand == ["init"] and is_new and not self._is_there(path, runs):
                yield _Thing("repository", (path,), (), runs.site.remote)

    def _is_there(self, path: str, runs: Runs) -> bool:
        """`git init` works on a folder that has files too."""
        local = self._walker.local
        is_there = local.kind(path, self._frame._replace(site=runs.site)) == "folder"
        local.made_a_difference |= is_there
        return is_there

    def _above(self, family: str, path: str, site: Site) -> list[_Thing]:
        """Those that were made at the path, or at a folder that it is in."""
        names = path.split("/", _DEEPEST)
        things = (_Thing(family, ("/".join(names[: end + 1]),), (), site.remote) for end in range(len(names)))
        return [each for each in things if each in self._things]

    def _has_users_files(self, folder: str) -> bool:
        moved_to = (each.copies.target for each in self._walker.files.moved if each.copies.how == "move")
        return any(f"{target}/".startswith(f"{folder}/") for target in moved_to)

    def _is_in_a_new_repository(self, runs: Runs) -> bool:
        options = Invocation(runs.program, runs.arguments)
        is_elsewhere = any(each.name in ("GIT_DIR", "GIT_WORK_TREE") for each in runs.variables)
        if runs.program != "git" or is_elsewhere or options.globals.has("--git-dir --work-tree"):
            return False
        repositories = self._above("repository", _folder_of_git(options, runs), runs.site)
        return any(not self._has_users_files(each.names[0]) for each in repositories)


def _words(runs: Runs) -> list[str]:
    return [each.text for each in runs.arguments]


def _folder_of_git(options: Invocation, runs: Runs) -> str:
    folder = runs.folder
    for each in options.globals.values("-C"):
        folder = resolve(each.text, folder)
    return folder


def _settings(options: Invocation) -> tuple[str, ...]:
    return tuple(each.text for given in (options.globals, options) for each in given.values(_NAMING))


def _thing(runs: Runs, verbs: frozenset[str]) -> _Thing | None:
    """As `kind create cluster --name a` and `kind delete cluster --name a` both name it."""
    if runs.program not in _FAMILIES and verbs.isdisjoint(_words(runs)):
        return None
    options = Invocation(runs.program, runs.arguments)
    words = [_SAME_KIND.get(each, each) for each in options.words]
    if options.only_looks or any(HOLE in each or "*" in each for each in words):
        return None
    if family := _FAMILIES.get(options.program):
        is_asked_for = options.program.startswith("create") == (verbs is _MAKES)
        return _Thing(family, (*words[:1],), _settings(options), runs.site.remote) if is_asked_for else None
    if options.program == "helm":
        words = words[:2]  # the chart is named only once
    elif "install" in words:
        return None
    # After the name come the values of options that only the making has.
    words += [each.text for each in options.values("--name")]
    values = {at for at in options.doubtful if at > 2 and verbs is _MAKES and "--name" not in _words(runs)}
    names = tuple(word for at, word in enumerate(words) if word not in verbs and at not in values)
    if verbs.isdisjoint(words) or options.has("--all") or not names:
        return None
    return _Thing(options.program, names, _settings(options), runs.site.remote)


def _project(options: Invocation, runs: Runs) -> _Thing | None:
    """The folder's own Compose project may have had its volumes for months."""
    names = [each.text for each in options.globals.values("--project-name")]
    for variable in runs.variables:
        names += filter(None, variable.values if variable.name == "COMPOSE_PROJECT_NAME" else ())
    names += filter(_FOR_TESTS.search, (each.text for each in options.globals.values("--file")))
    return _Thing("compose", (*names,), (), runs.site.remote) if names else None


def _started(runs: Runs) -> _Thing | None:
    """A Compose project, or a container that is given no files."""
    if not runs.program.startswith(_CONTAINERS):
        return None
    options = Invocation(runs.program, runs.arguments)
    if options.words[:2] in (["compose", "up"], ["compose", "run"]):
        return _project(options, runs)
    name, has_files = options.value("--name"), options.has("--volume --mount --volumes-from")
    if options.words[:1] == ["run"] and not has_files:
        return _Thing("container", (name.shown if name else "",))
    return None


def _worked_on(runs: Runs) -> Iterator[_Thing | None]:
    options, words = Invocation(runs.program, runs.arguments), _words(runs)
    yield _thing(runs, _REMOVES)
    if options.words[:1] == ["compose"]:
        yield _project(options, runs)
    container = _IN_A_CONTAINER.fullmatch(runs.site.remote or "")
    if container and not any(_ON_A_SERVER.search(each) and "localhost" not in each for each in words):
        yield _Thing("container", (container[1],))
    reaches_further = any(re.search(r"(?i)drop (?:database|role|user)|\\c", each) for each in words)
    if options.program in ("psql", "pg_restore") and not reaches_further:
        names = [each.text for each in options.values("--dbname")] or options.words[:1]
        yield _Thing("database", (*names,), _settings(options), runs.site.remote)
