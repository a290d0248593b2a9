"""The hosts that a paste's installs need, so that a box which holds the project can be given those alone."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.vocabulary import Effect, Installs, Runs, Sets
from shellguard.analysis.place import Place
from shellguard.analysis.programs.handlers.specifiers import ANY_OTHER, ECOSYSTEMS
from shellguard.analysis.programs.invocation import Invocation
from shellguard.box.project.registry_files import RegistryFiles, Source
from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.supervisor.reach import listed_hosts

_MOST_HOSTS = 50

# Anyone can have an account there, and push the project to it.
_CODE_HOSTS = (
    "github.com",
    "gitlab.com",
    "bitbucket.org",
    "codeberg.org",
    "gitee.com",
    "sr.ht",
    "dev.azure.com",
)

_ANY = None
# The subcommands that fetch what a project lists, and for which the analyser has no `Installs`.
# A box has none of the user's caches, so a build fetches too. "-" stands for no subcommand.
_FETCHING = {
    "npm pnpm bun": "ci clean-install cit install-ci-test update up upgrade dedupe fetch",
    "yarn": "- up upgrade dedupe",
    "uv": "sync lock run build export",
    "pip": "download wheel",
    "poetry pipenv pdm rye": "sync lock update build",
    "hatch": "run test build env fmt",
    "conda mamba micromamba": "env update",
    "cargo": "build b check c test t run r bench clippy doc fetch update vendor tree fix nextest",
    "go": "build test run vet generate mod list tool work",
    "bundle": "- install update lock cache",
    "composer": "install i update u upgrade create-project",
    "dotnet": "restore build test run publish add",
    "mvn mvnw gradle gradlew tox nox": _ANY,
}
_WITH_NO_SPEC = {"mvn": "maven", "mvnw": "maven", "gradle": "gradle", "gradlew": "gradle", "dotnet": "nuget"}
_WITH_NO_SPEC |= {"tox": "pypi", "nox": "pypi"}
_FOLDER_OPTIONS = "--prefix --dir -C --cwd --directory --project --working-dir"
_VARIABLES = {
    "npm": "NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER BUN_CONFIG_REGISTRY",
    "pypi": "PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX PIP_EXTRA_INDEX_URL UV_EXTRA_INDEX_URL UV_INDEX",
    "go": "GOPROXY",
}
_URLS = re.compile(r"(?<![\w+])(?:sparse\+)?https?://[^\s,|]+")
_HOST = re.compile(r"(?i)(?:sparse\+)?https?://(?:[^/?#]*@)?([a-z0-9.-]+|\[[0-9a-f:.]+\])(:\d+)?([/?#].*)?")
# A password with an unescaped `/` in it puts its start where the host belongs.
_LATE_HOST = re.compile(r"[^/]@(?:[A-Za-z\[]|\d+\.\d+\.\d+\.\d)")
_REPOSITORY = re.compile(r"\.git(?:$|[/#@?])")


class Registries(NamedTuple):
    hosts: tuple[str, ...]  # as a job's reach takes them; empty if the paste installs nothing
    # Those that are no public default. The project's files or the paste name them, so a stranger may have.
    private: tuple[str, ...]


def registries_for(effects: Sequence[Effect], top: str, start: str) -> Registries:
    """`start` is the paste's folder, from `top`."""
    place = Place(os.path.join(top, start), os.path.expanduser("~"), {})
    here = [each for each in effects if not (each.site.remote or each.site.later)]
    commands = [(each, Invocation(each.program, each.arguments)) for each in here if isinstance(each, Runs)]
    installs = [each for each in here if isinstance(each, Installs) and each.ecosystem in DEFAULT_HOSTS]
    fetching = [
        (command, invocation)
        for command, invocation in commands
        if _fetches(invocation)
        or any((each.site, each.ecosystem) == (command.site, _ecosystem(invocation)) for each in installs)
    ]
    files, hosts = RegistryFiles(top), list[str]()
    for ecosystem in dict.fromkeys(_ecosystem(invocation) for _, invocation in fetching):
        own = [pair for pair in fetching if _ecosystem(pair[1]) == ecosystem]
        shared = [*_set_by_the_paste(ecosystem, here, [invocation for _, invocation in commands])]
        for folder in dict.fromkeys(place.absolute(_folder(*pair)) for pair in own):
            shared += files.settings(ecosystem, folder or top)
        for command, invocation in own:
            sources = [*shared, *_on_the_command_line(invocation)]
            for install in (each for each in installs if each.site == command.site):
                sources += _of_an_install(install, files, place)
            hosts += _hosts(sources, ecosystem, is_yarn=invocation.program == "yarn")
    public = {host for each in DEFAULT_HOSTS.values() for host in each}
    hosts = sorted(dict.fromkeys(hosts), key=lambda host: host not in public)[:_MOST_HOSTS]
    return Registries(tuple(hosts), tuple(host for host in hosts if host not in public))


def _ecosystem(invocation: Invocation) -> str:
    return invocation.spec.ecosystem or _WITH_NO_SPEC.get(invocation.program, "")


def _fetches(invocation: Invocation) -> bool:
    if invocation.asks_for_help or invocation.has("--offline --version"):
        return False
    subcommand = next(iter(invocation.words), "-")
    if subcommand == "-" and invocation.has("-v"):
        return False
    if invocation.program == "uv" and invocation.words[:2] == ["pip", "compile"]:
        return True
    return any(
        invocation.program in programs.split() and (subcommands is _ANY or subcommand in subcommands.split())
        for programs, subcommands in _FETCHING.items()
    )


def _folder(command: Runs, invocation: Invocation) -> str:
    chosen = invocation.value(_FOLDER_OPTIONS)
    return resolve(chosen.text, command.folder) if chosen else command.folder


def _on_the_command_line(invocation: Invocation) -> Iterator[Source]:
    options = ECOSYSTEMS.get(_ecosystem(invocation), ANY_OTHER)
    yield from (Source(each.text, True) for each in invocation.values(options.registry))
    for each in invocation.values(options.extra_registries):
        yield from map(Source, _URLS.findall(each.text))


def _of_an_install(install: Installs, files: RegistryFiles, place: Place) -> Iterator[Source]:
    yield from map(Source, install.extra_registries)
    if not install.location or install.source == "git":
        return
    if install.source == "requirements" and "://" not in install.location:
        yield from files.requirements(place.absolute(install.location) or "")
    else:
        yield Source(install.location, install.source == "registry")


def _set_by_the_paste(ecosystem: str, effects: list[Effect], commands: list[Invocation]) -> Iterator[Source]:
    """In a variable, or as with `npm config set registry URL` and `go env -w GOPROXY=URL`."""
    variables = _VARIABLES.get(ecosystem, "").split()
    for each in effects:
        if isinstance(each, Sets) and each.value and (name := each.name.upper()) in variables:
            is_main = "EXTRA" not in name and name != "UV_INDEX"
            yield from (Source(url, is_main) for url in _URLS.findall(each.value.text))
    for command in commands:
        if _ecosystem(command) == ecosystem and command.words[:1] in (["config"], ["env"], ["sources"]):
            yield from map(Source, _URLS.findall(" ".join(each.text for each in command.arguments)))


def _hosts(sources: list[Source], ecosystem: str, *, is_yarn: bool) -> list[str]:
    defaults = [*DEFAULT_HOSTS[ecosystem], *DEFAULT_HOSTS["yarn"] * is_yarn]
    named = [(host, each.replaces_default) for each in sources if (host := _host(each.url))]
    is_replaced = any(replaces for _, replaces in named) and not any(host in defaults for host, _ in named)
    return [*([] if is_replaced else defaults), *(host for host, _ in named)]


def _host(url: str) -> str | None:
    """With its port, if it has one. Never a wildcard, a login, or a host that code can be pushed to."""
    found = _HOST.fullmatch(url)
    if not found or _LATE_HOST.search(found[3] or "") or _REPOSITORY.search(found[3] or ""):
        return None
    name = found[1].lower().removesuffix(".")
    host = name + ("" if found[2] in (None, ":80", ":443") else found[2])
    try:
        return host if listed_hosts(host) and not parse_address(name).is_under(*_CODE_HOSTS) else None
    except ValueError:
        return None
