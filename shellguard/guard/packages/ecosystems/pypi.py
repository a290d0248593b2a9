"""PyPI, and its installers: pip, uv, pipx and Poetry."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from shellguard.analysis.effects.values import Value, without_markers
from shellguard.analysis.effects.vocabulary import Installs
from shellguard.analysis.place import Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.guard.packages.installer import LARGEST_LOCK_FILE, Installer
from shellguard.guard.packages.registry import Connection, Registry, basic, parse_url
from shellguard.guard.packages.release import (
    NoAnswer,
    NotFound,
    Release,
    moment_in,
    table_at,
    tables_in,
    text_in,
)
from shellguard.lazy import TYPE_CHECKING, Any, NamedTuple, regex

if TYPE_CHECKING:
    from datetime import datetime

    from packaging.version import Version

    from shellguard.guard.packages.client import Reply

osv_name = "PyPI"
settings_files: tuple[str, ...] = ("pip.conf", "uv.toml")

_PYPI = f"https://{DEFAULT_HOSTS['pypi'][0]}/simple/"
_NAME = regex(r"[A-Za-z0-9][A-Za-z0-9._-]{0,200}")
_SEPARATORS = regex(r"[-_.]+")


def pinned(name: str, version: str) -> str:
    return f"{name}=={version}"


def _normal(name: str) -> str:
    return _SEPARATORS.sub("-", name).lower()


# What the user already has

# What stands before and after a package's name in each. A fixed start makes a search many times faster.
_TOML_LOCK = ('\nname = "', '"')
_LOCK_FILES = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), _TOML_LOCK),
    "Pipfile.lock": ('\n        "', r'": \{'),
}
_REQUIREMENT_END = r"[ \t]{0,40}(?:[\[(<>=!~;@#,\\\n]|$)"


def known_here(install: Installs, place: Place) -> str | None:
    is_elsewhere = install.source != "registry" or install.location or install.extra_registries
    if is_elsewhere or not _NAME.fullmatch(install.name or ""):
        return None
    installer = Installer(install, place, place.disk)
    try:
        if found := _in_the_project(installer):
            return found
        if _is_installed(installer):
            return "installed here"
        may_be_tied = installer.tool == "uv" or installer.option("--source")
        return "from your own registry" if may_be_tied and _indexes(installer)[0].is_private else None
    except Unknown:
        return None


def asks_for_another(install: Installs, place: Place) -> bool:
    """A range or an upgrade can mean a release of any age, whatever the project has."""
    installer = Installer(install, place, place.disk)
    if not (install.version or installer.options.has("--upgrade")):
        return False
    try:
        may_be_tied = installer.tool == "uv" or installer.option("--source")
        if may_be_tied and _indexes(installer)[0].is_private:
            return False
        if not (exact := re.fullmatch(r"=* ?(\d[\w.+!]*)", install.version or "")):
            return True
        name, version = f"(?i:{_normal(installer.name).replace('-', '[-_.]')})", re.escape(exact[1])
        locked = f'\nname = "{name}"\nversion = "{version}"'
        pin = rf"""[\n"']{name}(?:\[[\w, -]*\])? ?== ?{version}(?![\w.])"""
        for folder in installer.project_folders():
            locks = (installer.text(f"{folder}/{each}", LARGEST_LOCK_FILE) for each in _LOCK_FILES)
            lists = map(
                installer.text, (*installer.inside(folder, "requirements"), f"{folder}/pyproject.toml")
            )
            if any(re.search(locked, each) for each in locks) or any(re.search(pin, f"\n{e}") for e in lists):
                return False
        libraries = (
            e for prefix in _environments(installer) for e in installer.inside(f"{prefix}/lib", "python3")
        )
        records = (
            e for library in libraries for e in installer.disk.entries(f"{library}/site-packages") or ()
        )
        return not any(re.fullmatch(rf"{name}-{version}\.dist-info", each) for each in records)
    except Unknown:
        return True


def _in_the_project(installer: Installer) -> str | None:
    name = f"(?i:{_normal(installer.name).replace('-', '[-_.]')})"
    for folder in installer.project_folders():
        for file, (before, after) in _LOCK_FILES.items():
            text = installer.text(f"{folder}/{file}", LARGEST_LOCK_FILE)
            if text and re.search(before + name + after, text):
                return "in this project's lock file"
        listed = (*installer.inside(folder, "requirements"), *installer.inside(f"{folder}/requirements"))
        for path in (*listed, f"{folder}/dev-requirements.txt"):
            text = installer.text(path, LARGEST_LOCK_FILE) if path.endswith((".txt", ".in", ".lock")) else ""
            if text and re.search(f"\n{name}{_REQUIREMENT_END}", f"\n{text}"):
                return "in this project's requirements"
        for file in ("pyproject.toml", "Pipfile"):
            text = installer.text(f"{folder}/{file}")
            if text and re.search(name, text):  # only then is it worth parsing
                dependencies = _dependencies(installer.toml(f"{folder}/{file}"))
                if any(re.match(name + _REQUIREMENT_END, each) for each in dependencies):
                    return f"in this project's {file}"
    return None


def _dependencies(document: dict[str, Any]) -> Iterator[str]:
    poetry = table_at(document, "tool", "poetry")
    groups = [
        table_at(document, "project").get("dependencies"),
        *table_at(document, "project", "optional-dependencies").values(),
        *table_at(document, "dependency-groups").values(),
        table_at(document, "tool", "uv").get("dev-dependencies"),
        *(poetry.get(key) for key in ("dependencies", "dev-dependencies")),
        *(table_at(each, "dependencies") for each in table_at(poetry, "group").values()),
        *(document.get(key) for key in ("packages", "dev-packages")),
    ]
    for group in groups:
        if isinstance(group, list | dict):
            yield from (each for each in group if isinstance(each, str))


def _is_installed(installer: Installer) -> bool:
    name, home = _normal(installer.name), installer.home
    data, caches = installer.xdg("DATA", ".local/share"), installer.xdg("CACHE", ".cache")
    pipx = (installer.variable("PIPX_HOME") or f"{data}/pipx", f"{home}/.local/pipx")
    tools = [installer.variable("UV_TOOL_DIR") or f"{data}/uv/tools", *(f"{each}/venvs" for each in pipx)]
    tools.append(f"{home}/Library/Application Support/pipx/venvs")
    prefixes = [*_environments(installer), f"{home}/.local"]
    if installer.install.runs_now:
        for wheels in installer.inside(installer.variable("UV_CACHE_DIR") or f"{caches}/uv", "wheels-v"):
            tools += [f"{wheels}/pypi", *installer.inside(f"{wheels}/index")]
        prefixes += installer.inside(f"{caches}/pipx")
    if program := installer.on_path():  # it counts only if the package is installed beside it
        prefixes.append(os.path.dirname(os.path.dirname(program)))
    if any(installer.exists(f"{folder}/{name}") for folder in tools):
        return True
    for prefix in dict.fromkeys(prefixes):
        for library in installer.inside(f"{prefix}/lib", "python3"):
            entries = installer.disk.entries(f"{library}/site-packages") or ()
            records = (each for each in entries if each.endswith((".dist-info", ".egg-info")))
            if any(_normal(each.partition("-")[0]) == name for each in records):
                return True
    return False


def _environments(installer: Installer) -> list[str]:
    """Their prefixes, with the one that the installer would use first."""
    program = installer.which("python3") or installer.which("python")
    named, activated = installer.program, installer.variable("VIRTUAL_ENV")
    active = [
        named and os.path.dirname(os.path.dirname(named)),
        activated and installer.from_the_start(activated),
        program and os.path.dirname(os.path.dirname(program)),
    ]
    folders = (f"{folder}/{name}" for folder in installer.project_folders() for name in (".venv", "venv"))
    own = [folder for folder in folders if installer.exists(folder)]
    in_order = (*active, *own) if installer.tool == "pip" else (*own, *active)
    return [each for each in in_order if each]


# Which index

_TRUE = ("1", "true", "yes", "on")
_LISTS = "--requirement --requirements --constraint --constraints --with-requirements"
_OPTION_LINE = regex(r"(?m)^[ \t]*+(-(?!e|-editable|-hash).{1,2000})")
_MOST_LISTED = 30
_NO_INDEX = Registry("", doubt="the command uses no index")


def registry_for(install: Installs, place: Place) -> Registry:
    def first_and_others(installer: Installer) -> Registry:
        first, *others = _indexes(installer)
        return first._replace(others=tuple(others))

    return Installer(install, place).told(first_and_others, _own_files)


def _own_files(installer: Installer) -> Iterator[str]:
    home, shared = installer.home, (installer.variable("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    macs = [f"{start}/Library/Application Support" for start in (home, "")]
    for folder in (installer.xdg("CONFIG", ".config"), *shared, "/etc", *macs):
        yield from (f"{folder}/{name}" for name in ("pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml"))
    yield from (f"{home}/.pip/pip.conf", "/etc/pip.conf")
    yield from map(
        installer.path, filter(None, map(installer.variable, ("PIP_CONFIG_FILE", "UV_CONFIG_FILE")))
    )
    for variable, name in (("POETRY_CONFIG_DIR", "config.toml"), ("VIRTUAL_ENV", "pip.conf")):
        if chosen := installer.variable(variable):
            yield installer.path(f"{chosen}/{name}")


def _indexes(installer: Installer) -> list[Registry]:
    """In the order in which they are searched."""
    tools = {"uv": _uvs, "poetry": _poetrys, "pdm": _projects, "pipenv": _projects, "rye": _projects}
    found = tools.get(_backend(installer), _pips)(installer)
    found = [each for each in found if each.url] or found or [_NO_INDEX]  # a folder can be an index too
    return [*{each.url: each for each in found}.values()][:10]


def _backend(installer: Installer) -> str:
    if installer.tool != "pipx":
        return installer.tool
    if chosen := installer.option("--backend") or installer.variable("PIPX_DEFAULT_BACKEND"):
        return chosen
    # A pipx that is new enough to have back ends prefers uv.
    program = installer.disk.real(installer.which("pipx") or "/") or ""
    prefix = os.path.dirname(os.path.dirname(program))
    libraries = (
        each for start in ("lib", "libexec/lib") for each in installer.inside(f"{prefix}/{start}", "python3")
    )
    folders = (f"{each}/{kind}-packages/pipx/backends" for each in libraries for kind in ("site", "dist"))
    return "uv" if installer.which("uv") and any(map(installer.exists, folders)) else "pip"


def _options(installer: Installer) -> list[Invocation]:
    """The command's own, those that pipx hands on, and those in its requirements files."""
    handed_on = (installer.option("--pip-args") or "").split()
    return [installer.options, Invocation("pip", [Value(each) for each in handed_on]), _listed(installer)]


def _listed(installer: Installer) -> Invocation:
    """The options in the requirements files on disk, and in those that they include."""

    def value_of(found: re.Match[str]) -> str:
        return installer.lent_variable(found[1]) or found[0]

    named = installer.options.values(_LISTS)
    paths = [installer.path(each.text) for each in named if "://" not in each.text]
    words: list[Value] = []
    for path in paths:  # which grows
        text = installer.text(path, LARGEST_LOCK_FILE).replace("\\\n", " ")
        for line in _OPTION_LINE.findall(text)[:_MOST_LISTED]:
            filled = re.sub(r"\$\{([A-Z0-9_]+)\}", value_of, re.sub(r"\s#.*", "", line))
            found = [Value(without_markers(each.strip("\"'"))) for each in filled.split()]
            for each in Invocation("pip", found).values(_LISTS):
                included = os.path.normpath(os.path.join(os.path.dirname(path), each.text))
                if included not in paths and len(paths) < _MOST_LISTED:
                    paths.append(included)
            words += found
    return Invocation("pip", words)


def _values(installer: Installer, names: str) -> list[str]:
    return [installer.filled(each.text) for options in _options(installer) for each in options.values(names)]


def _has(installer: Installer, names: str) -> bool:
    return any(options.has(names) for options in _options(installer))


def _named_by_the_paste(installer: Installer) -> tuple[str | None, list[str]]:
    """The main index and the extra ones. The paste may have written them into a requirements file."""
    install, links = installer.install, _values(installer, "--find-links")
    main = [installer.filled(install.location)] if install.location else _values(installer, "--index-url")
    if (listed := _listed(installer).value("--index-url")) and not (main and _backend(installer) == "uv"):
        main = [listed.text]  # to pip, the file overrules the command
    extra = [*map(installer.filled, install.extra_registries), *_values(installer, "--extra-index-url")]
    return main[-1] if main else None, [each for each in dict.fromkeys(extra) if each not in links]


def _index(installer: Installer, address: str, connection: Connection, login: str | None = None) -> Registry:
    registry = Registry.at(address)
    return registry._replace(
        credentials=login or registry.credentials or _from_netrc(installer, registry.url),
        connection=connection._replace(proxy=installer.proxy(registry.url, connection.proxy)),
    )


def _from_netrc(installer: Installer, address: str) -> str | None:
    """Never its `default` entry, which would go to any host that a paste names."""
    url, text = parse_url(address), installer.text(installer.path(installer.variable("NETRC") or "~/.netrc"))
    if not url or url.host not in text:
        return None
    words = [each.strip('"') for each in re.findall(r'"[^"\n]*"|\S+', re.sub(r"(?m)^[ \t]*+#.*", "", text))]
    entries: list[dict[str, str]] = [{}]
    remaining = iter(words)
    for word in remaining:
        if word in ("machine", "default"):
            entries.append({})
        if word in ("machine", "login", "password", "account"):
            entries[-1][word] = next(remaining, "")
    entry = next((each for each in entries if each.get("machine") == url.host), None)
    return (entry and basic(entry.get("login", ""), entry.get("password", ""))) or None


def _connection(installer: Installer, address: str, ca: str, client: str, trusted: list[str]) -> Connection:
    url = parse_url(address)
    return Connection(
        ca_files=(installer.path(ca),) if ca else (),
        trusts_usual=not ca,
        verifies=not (url and {url.host, f"{url.host}:{url.port}", url.origin} & set(trusted)),
        client_certificate=(installer.path(client), None) if client else None,
    )


def _pips(installer: Installer) -> list[Registry]:
    files = _pip_files(installer)

    def setting(key: str) -> str:
        return _pip_setting(installer, files, key)

    def last(key: str) -> str:
        return [setting(key), *_values(installer, f"--{key}")][-1]

    if _has(installer, "--no-index") or setting("no-index").lower() in _TRUE:
        return []
    main, extra = _named_by_the_paste(installer)
    ca = installer.variable("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
    trusted = [*setting("trusted-host").split(), *_values(installer, "--trusted-host")]
    found = []
    for address in (main or setting("index-url") or _PYPI, *setting("extra-index-url").split(), *extra):
        connection = _connection(installer, address, last("cert") or ca, last("client-cert"), trusted)
        found.append(_index(installer, address, connection._replace(proxy=last("proxy") or None)))
    return found


def _pip_setting(installer: Installer, files: dict[str, str], key: str) -> str:
    name = "PIP_" + key.upper().replace("-", "_")
    return ("" if _has(installer, "--isolated") else installer.variable(name)) or files.get(key, "")


def _pip_files(installer: Installer) -> dict[str, str]:
    """A later file overrules an earlier one, and any file's [install] overrules [global]."""
    chosen, home = installer.variable("PIP_CONFIG_FILE"), installer.home
    if chosen == os.devnull:
        return {}
    shared = (installer.variable("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    paths = [*(f"{each}/pip/pip.conf" for each in shared), "/etc/pip.conf"]
    users = [f"{home}/.pip/pip.conf", f"{installer.xdg('CONFIG', '.config')}/pip/pip.conf"]
    if sys.platform == "darwin":
        paths.append("/Library/Application Support/pip/pip.conf")
        users.append(f"{home}/Library/Application Support/pip/pip.conf")
    if not (_has(installer, "--isolated") or (chosen and installer.exists(installer.path(chosen)))):
        paths += users
    if installer.tool == "pip":
        paths += [f"{prefix}/pip.conf" for prefix in _environments(installer)[:1]]
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for text in filter(None, map(installer.text, [*paths, *([installer.path(chosen)] if chosen else [])])):
        import configparser

        parser = configparser.RawConfigParser()
        with suppress(configparser.Error):
            parser.read_string(text)
            for name in filter(parser.has_section, sections):
                sections[name] |= {key.replace("_", "-"): value for key, value in parser.items(name) if value}
    return sections["global"] | sections["install"]


def _uvs(installer: Installer) -> list[Registry]:
    """The default index comes last."""
    project, users = _uv_files(installer)
    files = [project, *users]
    if installer.options.subcommand[:1] == ["pip"]:
        files = [*(table_at(each, "pip") for each in files), *files]
    if _has(installer, "--no-index") or any(each.get("no-index") is True for each in files):
        return []
    listed = (each for file in files for each in tables_in(file.get("index")))
    declared = [each for each in listed if isinstance(each.get("url"), str)]

    def index(address: str) -> Registry:
        name, address = address.split("=", 1) if re.match(r"[\w.-]+=", address) else ("", address)
        entry = next((each for each in declared if address in (each.get("name"), each["url"])), {})
        address, name = entry.get("url", address), name or str(entry.get("name", ""))
        trusted = [*_values(installer, "--trusted-host"), *installer.variable("UV_INSECURE_HOST").split()]
        trusted += [host for file in files for host in _texts(file.get("allow-insecure-host"))]
        ca, client = installer.variable("SSL_CERT_FILE"), installer.variable("SSL_CLIENT_CERT")
        login = _login_in_variables(installer, f"UV_INDEX_{name}") if name else None
        return _index(installer, address, _connection(installer, address, ca, client, trusted), login)

    if tied := _uv_source(installer):
        registry = index(tied)
        is_users = any(Registry.at(each).url == registry.url for each in _uv_addresses(users))
        return [registry._replace(is_private=_is_own(registry, declared, is_users=is_users))]
    main, extra = _named_by_the_paste(installer)
    for option, variable in (("--index", "UV_INDEX"), ("--extra-index-url", "UV_EXTRA_INDEX_URL")):
        extra += [] if _has(installer, option) else installer.variable(variable).split()
    extra += [each["url"] for each in declared if not (each.get("explicit") or each.get("default"))]
    extra += [address for file in files for address in _texts(file.get("extra-index-url"))]
    defaults = [main, installer.variable("UV_DEFAULT_INDEX", "UV_INDEX_URL")]
    defaults += [each["url"] for each in declared if each.get("default")]
    defaults += [text_in(file, "index-url") for file in files]
    return [*map(index, (*extra, next(filter(None, defaults), _PYPI)))]


def _uv_files(installer: Installer) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The project's settings, and the user's and the system's. Tools ignore the project's."""
    if chosen := installer.option("--config-file") or installer.variable("UV_CONFIG_FILE"):
        return installer.toml(installer.path(chosen)), []
    if _has(installer, "--no-config") or installer.variable("UV_NO_CONFIG").lower() in _TRUE:
        return {}, []
    shared = (installer.variable("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    system = next(filter(None, (installer.toml(f"{each}/uv/uv.toml") for each in (*shared, "/etc"))), {})
    users = [installer.toml(f"{installer.xdg('CONFIG', '.config')}/uv/uv.toml"), system]
    is_tool = installer.tool == "pipx" or installer.options.subcommand[:1] == ["tool"]
    for folder in [] if is_tool else installer.folders:
        table = installer.toml(f"{folder}/uv.toml") or _uv_table(installer, folder)
        if table.keys() - {"sources", "package", "dev-dependencies"}:  # all that a workspace's member has
            return table, users
    return {}, users


def _uv_table(installer: Installer, folder: str) -> dict[str, Any]:
    path = f"{folder}/pyproject.toml"
    return table_at(installer.toml(path), "tool", "uv") if "tool.uv" in installer.text(path) else {}


def _uv_source(installer: Installer) -> str | None:
    """The name of the index that the project ties this package to."""
    if installer.options.subcommand[:1] != ["add"] or _has(installer, "--index --default-index"):
        return None
    for folder in installer.project_folders():
        for name, source in table_at(_uv_table(installer, folder), "sources").items():
            if _normal(name) == _normal(installer.name):
                return text_in(next(iter(tables_in(source)), table_at(source)), "index")
    return None


def _uv_addresses(files: list[dict[str, Any]]) -> list[str]:
    return [str(each.get("url")) for file in files for each in tables_in(file.get("index"))]


def _is_own(registry: Registry, sources: list[dict[str, Any]], *, is_users: bool = False) -> bool:
    """A project's file may be a stranger's, so it counts only if the user has a login of their own there."""
    written = {Registry.at(str(each.get("url"))).credentials for each in sources}
    has_login = registry.credentials is not None and registry.credentials not in written
    return (is_users or has_login) and not registry.is_public


def _login_in_variables(installer: Installer, start: str) -> str | None:
    start = re.sub(r"\W", "_", start).upper()
    user, password = (installer.lent_variable(f"{start}_{each}") for each in ("USERNAME", "PASSWORD"))
    return basic(user, password) if user or password else None


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _poetrys(installer: Installer) -> list[Registry]:
    project = installer.nearest("pyproject.toml") or installer.folder
    sources = tables_in(table_at(installer.toml(f"{project}/pyproject.toml"), "tool", "poetry").get("source"))
    usual = f"{installer.home}/Library/Application Support" if sys.platform == "darwin" else None
    folder = (
        installer.variable("POETRY_CONFIG_DIR") or f"{usual or installer.xdg('CONFIG', '.config')}/pypoetry"
    )
    users = installer.toml(f"{folder}/config.toml") | installer.toml(f"{folder}/auth.toml")

    def index(source: dict[str, Any]) -> Registry:
        name, address = str(source.get("name")), text_in(source, "url") or _PYPI
        saved, files = table_at(users, "http-basic", name), table_at(users, "certificates", name)
        login = _login_in_variables(installer, f"POETRY_HTTP_BASIC_{name}")
        if not login and "password" in saved:  # otherwise it is in the keyring
            login = installer.lent(basic(str(saved.get("username", "")), str(saved["password"])))
        ca = text_in(files, "cert") or installer.variable("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        connection = _connection(installer, address, ca, text_in(files, "client-cert") or "", [])
        return _index(installer, address, connection._replace(verifies=files.get("cert") is not False), login)

    if chosen := installer.option("--source"):
        named = [index(each) for each in sources if str(each.get("name")).lower() == chosen.lower()]
        named = named or [index({}) for _ in range(chosen.lower() == "pypi")]
        return [each._replace(is_private=_is_own(each, sources)) for each in named]
    primary = [each for each in sources if each.get("priority") in (None, "primary", "default")]
    others = [each for each in sources if each.get("priority") in ("supplemental", "secondary")]
    return [*map(index, (*(primary or [{}]), *others))]


def _projects(installer: Installer) -> list[Registry]:
    """Pipenv's, PDM's and Rye's: the sources that the project lists, or else pip's."""
    file = "Pipfile" if installer.tool == "pipenv" else "pyproject.toml"
    document = installer.toml(f"{installer.nearest(file) or installer.folder}/{file}")
    table = document if installer.tool == "pipenv" else table_at(document, "tool", installer.tool)
    sources = tables_in(table.get("source") or table.get("sources"))
    found = [_index(installer, str(each.get("url")), Connection()) for each in sources]
    is_replaced = any(each.get("name") in ("pypi", "default") for each in sources)
    return found if is_replaced or (found and installer.tool == "pipenv") else [*found, *_pips(installer)]


# What the index says

_SIMPLE = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_SOURCE_ENDINGS = (".tar.gz", ".zip", ".tar.bz2", ".tgz", ".tar.xz", ".tar")
_PYTHON_VERSION = regex(r"(?:^|python|version(?:_info)? ?= ?)(3\.\d{1,3})(\.\d{1,3})?")
_MOST_PAGES = 10


class _Wanted(NamedTuple):
    specifier: str
    takes_prereleases: bool
    python: str | None  # its version, if that can be told
    only_wheels: bool
    only_sources: bool
    takes_first_index: bool  # that has the package, and not the best version from any


class _File(NamedTuple):
    name: str
    version: "Version"
    uploaded: "datetime | None"
    yanked: str  # the reason, or "" if it is not
    requires_python: str
    registry: Registry


def skips_scripts(install: Installs, place: Place) -> bool:
    return False  # with --only-binary, a release that would be built is not chosen


def wanted(install: Installs, place: Place) -> _Wanted:
    installer = Installer(install, place)

    only_wheels, only_sources = _formats(installer)
    strategy = installer.option("--index-strategy") or installer.variable("UV_INDEX_STRATEGY")
    return _Wanted(
        _specifier(installer.filled(install.version or "")),
        _has(installer, "--pre --allow-prereleases") or installer.option("--prerelease") == "allow",
        _python_version(installer),
        only_wheels,
        only_sources,
        _backend(installer) in ("uv", "poetry") and strategy != "unsafe-best-match",
    )


def _formats(installer: Installer) -> tuple[bool, bool]:
    """Whether only wheels will do, and whether only sources. A later setting overrules an earlier one."""
    name, given = _normal(installer.name), list[tuple[str, str]]()
    if _backend(installer) == "uv":
        project, users = _uv_files(installer)
        for file in (*users[::-1], project):
            for table in (file, table_at(file, "pip")):
                for key in ("no-binary", "no-binary-package"):
                    names = [":all:"] if table.get(key) is True else _texts(table.get(key))
                    given.append(("no-binary", ",".join(names)))
        given += [("no-binary", ":all:")] * (installer.variable("UV_NO_BINARY").lower() in _TRUE)
        given.append(("no-binary", installer.variable("UV_NO_BINARY_PACKAGE")))
    elif installer.tool == "poetry":
        given.append(("no-binary", installer.variable("POETRY_INSTALLER_NO_BINARY")))
    else:
        files = _pip_files(installer)
        given += [(key, _pip_setting(installer, files, key)) for key in ("only-binary", "no-binary")]
    given += [("only-binary", ":all:")] * _has(installer, "--no-build")
    given += [("only-binary", each) for each in _values(installer, "--only-binary")]
    given += [("no-binary", each) for each in _values(installer, "--no-binary --no-binary-package")]
    for_all = for_it = None
    for kind, listed in given:
        for word in listed.replace(",", " ").split():
            if word == ":all:":
                for_all, for_it = kind, None
            elif word == ":none:":
                for_all, for_it = (None if each == kind else each for each in (for_all, for_it))
            elif _normal(word) == name:
                for_it = kind
    return (for_it or for_all) == "only-binary", (for_it or for_all) == "no-binary"


def _specifier(written: str) -> str:
    """As PEP 440 has it. uv and Poetry also take `latest`, and Poetry `^1.2` and `~1.2`."""
    if written in ("", "latest", "*"):
        return ""
    if found := re.fullmatch(r"([~^]) ?(\d{1,9}(?:\.\d{1,9}){0,3})", written):
        parts = found[2].split(".")
        kept = 2 if found[1] == "~" else next((at for at, each in enumerate(parts, 1) if int(each)), 4)
        return f">={found[2]},=={'.'.join(parts[:kept])}.*"
    return f"=={written}" if written[0].isalnum() else written


def _python_version(installer: Installer) -> str | None:
    """The programs that run tools choose a Python that suits the tool."""
    clues = [installer.option("--python-version --python") or ""]
    if installer.tool != "pipx" and installer.options.subcommand[:1] != ["tool"]:
        for prefix in _environments(installer)[:1]:
            program = installer.disk.real(f"{prefix}/bin/python3") or ""
            clues += [installer.text(f"{prefix}/pyvenv.cfg"), os.path.basename(program)]
    found = next(filter(None, map(_PYTHON_VERSION.search, clues)), None)
    return found and found[1] + (found[2] or ".99")  # most likely a late patch release


def ask(install: Installs, place: Place, registry: Registry, deadline: Deadline) -> Release:
    name, asked = install.name or "", wanted(install, place)
    if not _NAME.fullmatch(name):
        raise NoAnswer("that is not the name of a PyPI package")
    files: list[_File] = []
    failure: Exception | None = None
    for index, page in _pages(name, registry, asked, deadline):
        if isinstance(page, Exception):
            failure = page
        elif page[0] == "quarantined":
            return Release(name, withdrawn="quarantined", registry=index.url)
        else:
            files += page[1]
    chosen = _chosen(files, asked)
    if failure and not (chosen and isinstance(failure, NoAnswer)):
        raise failure
    if not chosen:
        hosts = " and ".join(dict.fromkeys(each.host for each in (registry, *registry.others)))
        if _has(Installer(install, place), "--find-links"):
            raise NoAnswer("it may come from --find-links, which is not searched")
        what = f"fitting version of {name}{asked.specifier}" if files else f"package {name}"
        raise NotFound(f"{hosts} {'have' if ' ' in hosts else 'has'} no {what}")
    source = chosen[0].registry
    builds = not any(each.name.endswith(".whl") for each in chosen)
    return Release(
        name,
        str(chosen[0].version),
        # Another index's package of the same name may be somebody else's.
        created=_earliest([each for each in files if each.registry is source]),
        published=_latest(chosen),
        withdrawn=chosen[0].yanked,
        install_scripts={"build": f"builds {chosen[0].name}, which runs its code"} if builds else {},
        registry=source.url,
        builds_from_source=builds,
        unheard=str(failure or ""),
    )


def describe(release: Release, registry: Registry, deadline: Deadline) -> Release:
    """With its publisher and repository, which only PyPI's own JSON API has."""
    from shellguard.guard.packages.client import get

    source = next((each for each in registry.others if each.url == release.registry), registry)
    if not (release.version and source.url.endswith("/simple/")):
        return release
    address = f"../pypi/{_normal(release.name)}/{release.version}/json"
    document = get(source, address, "application/json", deadline).json()
    info, owners = table_at(document, "info"), table_at(document, "ownership")
    links = {label.lower(): each for label, each in table_at(info, "project_urls").items()}
    labels = ("source", "source code", "repository", "code", "github", "homepage")
    repositories = (*(links.get(label) for label in labels), info.get("home_page"))
    users = (each.get("user") for each in tables_in(owners.get("roles")))
    publishers = (owners.get("organization"), *users, info.get("author"), info.get("author_email"))
    return release._replace(
        publisher=next(filter(None, map(text_in, publishers)), None),
        repository=next(filter(None, map(text_in, repositories)), None),
    )


def _pages(
    name: str, registry: Registry, asked: _Wanted, deadline: Deadline
) -> Iterator[tuple[Registry, tuple[object, list[_File]] | Exception]]:
    """uv keeps a name from later indexes once one has it, and so must we. pip asks them all, and goes on
    without one that fails.
    """
    indexes = (registry, *registry.others)
    if asked.takes_first_index or not registry.others:
        for index in indexes:
            yield index, (page := _page(name, index, deadline))
            if page[1]:
                return
    else:
        from shellguard.guard.packages.parallel import results_of

        in_time = deadline.share(0.8)
        pages = results_of(lambda index: _page(name, index, in_time), indexes, in_time)
        for index, answer in zip(indexes, pages, strict=True):
            if answer is None or isinstance(answer, TimeoutError):
                yield index, NoAnswer(f"{index.host} did not answer in time")
            else:
                yield index, answer


def _page(name: str, index: Registry, deadline: Deadline) -> tuple[object, list[_File]]:
    """The project's status, and its files."""
    from shellguard.guard.packages.client import get

    address: str | None = f"{_normal(name)}/"
    files: list[_File] = []
    for _ in range(_MOST_PAGES):
        reply = get(index, address or "", _SIMPLE, deadline)
        if reply.is_missing and not files:
            return None, []
        document = table_at(reply.json()) or _from_html(reply, deadline)
        status = table_at(document, "project-status").get("status")
        for entry in tables_in(document.get("files")):
            deadline.check()
            files += filter(None, [_file(name, entry, index)])
        if not files and status != "quarantined" and (document.get("files") != [] or "meta" not in document):
            raise reply.unusable()
        if not (address := reply.next_page):
            return status, files
        if Registry.at(address).host != index.host:
            break
    raise NoAnswer(f"{index.host} sent only some of its files")


def _from_html(reply: "Reply", deadline: Deadline) -> dict[str, Any]:
    """PEP 503's page, in the shape of PEP 691's."""
    from html.parser import HTMLParser
    from urllib.parse import unquote

    document: dict[str, Any] = {"files": []}

    class Links(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            given = dict(attrs)
            if tag == "meta" and given.get("name") == "pypi:project-status":
                document["project-status"] = {"status": given.get("content")}
            elif tag == "a" and (address := given.get("href")):
                entry = {key: given.get(f"data-{key}") for key in ("requires-python", "upload-time")}
                filename = unquote(re.split("[#?]", address)[0].rpartition("/")[2])
                yanked = "data-yanked" in given and (given["data-yanked"] or True)
                document["files"].append({**entry, "filename": filename, "yanked": yanked})

    parser, text = Links(), reply.body.decode(errors="replace")
    for start in range(0, len(text), 1 << 14):
        deadline.check()
        if len(parser.rawdata) > 1 << 16:  # a tag that never ends, which takes quadratic time
            raise reply.unusable()
        parser.feed(text[start : start + (1 << 14)])
    return document


def _file(project: str, entry: dict[str, Any], index: Registry) -> _File | None:
    from packaging.version import Version

    name = text_in(entry, "filename") or ""
    if name.endswith(".whl") and name.count("-") >= 4:
        owner, version = name.split("-")[:2]
    else:
        stem = next((name.removesuffix(each) for each in _SOURCE_ENDINGS if name.endswith(each)), "")
        owner, version = stem[: len(project)], stem[len(project) + 1 :]
    yanked = entry.get("yanked") and ": ".join(filter(None, ("yanked", text_in(entry["yanked"]))))
    uploaded, python = moment_in(entry.get("upload-time")), text_in(entry, "requires-python") or ""
    try:
        file = _File(name, Version(version), uploaded, yanked or "", python, index)
    except ValueError:
        return None
    return file if _normal(owner) == _normal(project) else None


def _chosen(files: list[_File], asked: _Wanted) -> list[_File]:
    """Those of which one would be installed. Yanked ones count only if nothing else fits."""
    from packaging.specifiers import SpecifierSet

    try:
        specifier = SpecifierSet(asked.specifier)
    except ValueError:
        raise NoAnswer("its version cannot be read") from None
    usable = [each for each in files if _is_usable(each, asked)]
    for group in ([each for each in usable if not each.yanked], usable):
        versions = {each.version for each in group}
        if best := max(specifier.filter(versions, asked.takes_prereleases or None), default=None):
            found = [each for each in group if each.version == best]
            first = min(found, key=lambda each: not each.name.endswith(".whl"))
            alike = (each for each in found if each.name.endswith(".whl") == first.name.endswith(".whl"))
            return [each for each in alike if each.registry is first.registry]
    return []


def _is_usable(file: _File, asked: _Wanted) -> bool:
    from packaging.specifiers import SpecifierSet

    with suppress(ValueError):
        if asked.python and file.requires_python and asked.python not in SpecifierSet(file.requires_python):
            return False
    if not file.name.endswith(".whl"):
        return not asked.only_wheels
    *_, python, abi, platform = file.name.removesuffix(".whl").split("-")
    fits = any(each == "any" or each in _platforms() for each in platform.split("."))
    minor = int(asked.python.split(".")[1]) if asked.python else sys.version_info.minor
    older = range(minor + 1)
    pythons = {
        "none": {"py3", f"cp3{minor}", *(f"py3{each}" for each in older)},
        "abi3": {f"cp3{each}" for each in older},
        f"cp3{minor}": {f"cp3{minor}"},
        f"cp3{minor}m": {f"cp3{minor}"},
    }
    suits = any(pythons.get(each, set()) & {*python.split(".")} for each in abi.split("."))
    return fits and suits and not asked.only_sources


@cache
def _platforms() -> frozenset[str]:
    """This machine's tags, which take in its C library and the version of its system."""
    from packaging.tags import platform_tags

    return frozenset(platform_tags())


def _latest(files: list[_File]) -> "datetime | None":
    """A wheel can be added to an old release. Files with no time may hide that, unless another shows it."""
    times = [each.uploaded for each in files if each.uploaded]
    latest = max(times, default=None)
    return latest if len(times) == len(files) or Release("", published=latest).is_new_version else None


def _earliest(files: list[_File]) -> "datetime | None":
    """If some have no time, the others can show that it is old, but not that it is new."""
    times = [each.uploaded for each in files if each.uploaded]
    earliest = min(times, default=None)
    return None if len(times) < len(files) and Release("", created=earliest).is_new_package else earliest
