"""Databases, volumes, containers and clusters that the paste makes itself. To remove those loses nothing."""

import re
from collections.abc import Sequence

from shellguard.analysis.effects.values import HOLE
from shellguard.analysis.effects.vocabulary import Change, Changes, Effect, Runs, Site
from shellguard.analysis.programs.invocation import Invocation
from shellguard.lazy import NamedTuple, regex

_MAKES = frozenset({"create", "mb", "new", "install", "launch"})
_REMOVES = frozenset({"delete", "rm", "rb", "remove", "destroy", "drop", "uninstall"})
_FAMILIES = {"createdb": "database", "dropdb": "database", "createuser": "role", "dropuser": "role"}
_SAME_KIND = {"ns": "namespace", "namespaces": "namespace", "deploy": "deployment", "cm": "configmap"}
# These say which thing is meant, or on which server.
_NAMING = "--name --host --port --context --kube-context --namespace --profile --project --region"
_CONTAINERS = ("docker", "podman", "nerdctl")
_FOR_TESTS = regex(r"(?i)(?<![a-z])(?:tests?|testing|e2e|ci|integration)(?![a-z])")
_IN_A_CONTAINER = regex(r"in the container (.+)")
_ON_A_SERVER = regex(r"^(?:-h|--host|-H$)|://|\bhost=")
_MOST_RUNS = 300


class _Thing(NamedTuple):
    family: str
    names: tuple[str, ...]
    settings: tuple[str, ...] = ()
    remote: str | None = None


def without_own_losses(effects: Sequence[Effect]) -> list[Effect]:
    """With each such removal lowered to a routine change."""
    made: set[_Thing] = set()
    runs: dict[Site, Runs] = {}
    result: list[Effect] = []
    for effect in effects:
        if isinstance(effect, Runs) and len(runs) < _MOST_RUNS:
            runs[effect.site] = effect
            made.update(filter(None, [_thing(effect, _MAKES), _started(effect)]))
        elif isinstance(effect, Changes) and effect.kind in (Change.DATA, Change.INFRASTRUCTURE):
            if made and (by := runs.get(effect.site)) and not made.isdisjoint(_worked_on(by)):
                effect = effect._replace(
                    kind=Change.ROUTINE, what=f"{effect.what}, but only what it has made"
                )
        result.append(effect)
    return result


def _settings(options: Invocation) -> tuple[str, ...]:
    return tuple(each.text for given in (options.globals, options) for each in given.values(_NAMING))


def _thing(runs: Runs, verbs: frozenset[str]) -> _Thing | None:
    """As `kind create cluster --name a` and `kind delete cluster --name a` both name it."""
    if runs.program not in _FAMILIES and verbs.isdisjoint(each.text for each in runs.arguments):
        return None
    options = Invocation(runs.program, runs.arguments)
    words = [_SAME_KIND.get(each, each) for each in options.words]
    if options.only_looks or any(HOLE in each or "*" in each for each in words):
        return None
    if family := _FAMILIES.get(options.program):
        is_asked_for = options.program.startswith("create") == (verbs is _MAKES)
        return _Thing(family, (*words[:1],), _settings(options), runs.site.remote) if is_asked_for else None
    if verbs.isdisjoint(words) or options.has("--all"):
        return None
    if options.program == "helm":
        words = words[:2]  # the chart is named only once
    elif "install" in words:
        return None
    # The value of an option that only one of the two commands has.
    values = {at for at in options.doubtful if at > 2 and verbs is _MAKES and "--name" not in _words(runs)}
    names = tuple(word for at, word in enumerate(words) if word not in verbs and at not in values)
    return _Thing(options.program, names, _settings(options), runs.site.remote) if names else None


def _words(runs: Runs) -> list[str]:
    return [each.text for each in runs.arguments]


def _project(options: Invocation, runs: Runs) -> _Thing | None:
    """The folder's own Compose project may have had its volumes for months."""
    names = [each.text for each in options.globals.values("--project-name")]
    names += [
        value or "" for each in runs.variables if each.name == "COMPOSE_PROJECT_NAME" for value in each.values
    ]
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
    if options.words[:1] == ["run"] and name and not has_files:
        return _Thing("container", (name.shown,))
    return None


def _worked_on(runs: Runs) -> list[_Thing | None]:
    options = Invocation(runs.program, runs.arguments)
    things = [_thing(runs, _REMOVES)]
    if options.words[:1] == ["compose"]:
        things.append(_project(options, runs))
    if container := _IN_A_CONTAINER.fullmatch(runs.site.remote or ""):
        if not any(_ON_A_SERVER.search(each) and "localhost" not in each for each in _words(runs)):
            things.append(_Thing("container", (container[1],)))
    if options.program in ("psql", "pg_restore"):
        names = [each.text for each in options.values("--dbname")] or options.words[:1]
        if not any(re.search(r"(?i)drop (?:database|role|user)|\\c", each) for each in _words(runs)):
            things.append(_Thing("database", (*names,), _settings(options), runs.site.remote))
    return things
