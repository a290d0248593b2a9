"""npm's registry, and its installers: npm, pnpm, Yarn 1, Yarn 2 and later, and Bun."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import islice, product

from shellguard.analysis.effects.vocabulary import Installs
from shellguard.analysis.place import Place
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.guard.packages.installer import LARGEST_LOCK_FILE, Installer
from shellguard.guard.packages.registry import Connection, Registry, basic
from shellguard.guard.packages.release import NoAnswer, NotFound, Release, moment_in, table_at, text_in
from shellguard.lazy import Any, Literal, NamedTuple, regex

osv_name = "npm"
settings_files: tuple[str, ...] = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".bunfig.toml")

_NAME = regex(r"(?a)(?:@[\w~-][\w.~-]{0,213}/)?[\w~-][\w.~-]{0,213}")


def pinned(name: str, version: str) -> str:
    return f"{name}@{version}"


# What the user already has

_Spellings = list[tuple[tuple[str, ...], str]]
# In each lock file: the texts that may stand before a package's name, and the pattern that follows it.
_PACKAGE_LOCK: _Spellings = [(("node_modules/",), r'": ?\{'), (('"',), r'": ?\{\s{0,80}"version"')]
_LOCK_FILES: dict[str, _Spellings] = {
    "package-lock.json": _PACKAGE_LOCK,
    "npm-shrinkwrap.json": _PACKAGE_LOCK,
    "yarn.lock": [(("\n", '\n"'), "@")],
    "pnpm-lock.yaml": [(("\n  ", "\n  '", "\n  /"), r"[@/]\d")],
    "bun.lock": [(('["',), "@")],
    "bun.lockb": [((".org/", ".com/"), "/-/")],
}
_EXACT = regex(r"[=v]*\d+\.\d+\.\d+[\w.+-]*")
_DEPENDENCIES = regex(r'"(?:d|devD|optionalD|peerD)ependencies"\s{0,80}:\s{0,80}\{([^}]*)')


def known_here(install: Installs, place: Place) -> str | None:
    if install.source != "registry" or install.location or not _NAME.fullmatch(install.name or ""):
        return None
    installer = Installer(install, place, place.disk)
    try:
        if found := _in_the_project(installer):
            return found
        if installer.name.startswith("@") and _Settings(installer).is_own_scope():
            return "from your own registry"
        folders = _global_folders(installer)
        if any(installer.exists(f"{each}/{installer.name}/package.json") for each in folders):
            return "installed here"
        return "installed here" if f"/node_modules/{installer.name}/" in installer.on_path() else None
    except Unknown:
        return None


def asks_for_another(install: Installs, place: Place) -> bool:
    """A tag or a range can mean a release of any age, whatever the project has."""
    if not install.version:
        return False
    installer = Installer(install, place, place.disk)
    name, version = re.escape(installer.name), re.escape(install.version.lstrip("=v"))
    in_manifest = rf'"version"\s*+:\s*+"{version}"'
    entries = (
        rf'{name}(?:@|@npm:|/){version}["\':(]',  # pnpm's and Bun's, and Yarn's resolutions
        rf'{name}": ?\{{\s*+{in_manifest}',
        rf'{name}@[^\n]*+\n +version:? "?{version}"?\n',
        rf'{name}"\s*+:\s*+"{version}"',
    )
    entry = rf"""(?:node_modules/|[\n"']|  /?)(?:{"|".join(entries)})"""
    try:
        if installer.name.startswith("@") and _Settings(installer).is_own_scope():
            return False
        if not _EXACT.fullmatch(install.version):
            return True
        folders = [*installer.project_folders()]
        files = (f"{folder}/{file}" for folder in folders for file in ("package.json", *_LOCK_FILES))
        if any(_is_near(installer.name, entry, installer.text(each, LARGEST_LOCK_FILE)) for each in files):
            return False
        modules = (*(f"{folder}/node_modules" for folder in folders), *_global_folders(installer))
        manifests = (installer.text(f"{each}/{installer.name}/package.json") for each in modules)
        return not any(re.search(in_manifest, each) for each in manifests)
    except Unknown:
        return True


def _is_near(name: str, pattern: str, text: str) -> bool:
    """Only around the name, since a search of a whole lock file for such a pattern is slow."""
    starts = (found.start() for found in islice(re.finditer(re.escape(name), text), 500))
    return any(re.search(pattern, text[max(at - 13, 0) : at + 500]) for at in starts)


def _in_the_project(installer: Installer) -> str | None:
    name = installer.name
    for folder in installer.project_folders():
        for file, spellings in _LOCK_FILES.items():
            text = installer.text(f"{folder}/{file}", LARGEST_LOCK_FILE)
            if name in text and re.search(_lock_entry(name, spellings), text):
                return "in this project's lock file"
        if any(
            f'"{name}"' in each for each in _DEPENDENCIES.findall(installer.text(f"{folder}/package.json"))
        ):
            return "in this project's package.json"
        if installer.exists(f"{folder}/node_modules/{name}/package.json"):
            return "installed here"
    return None


def _lock_entry(name: str, spellings: _Spellings) -> str:
    """A pattern that starts with the name, which makes a search many times faster."""
    choices = (f"(?<={re.escape(start + name)}){end}" for starts, end in spellings for start in starts)
    return f"{re.escape(name)}(?:{'|'.join(choices)})"


def _global_folders(installer: Installer) -> Iterator[str]:
    """Each is a node_modules, of global installs or in npx's cache."""
    home, settings = installer.home, _Settings(installer, "npm")
    yield from (f"{prefix}/lib/node_modules" for prefix in (settings.prefix, "/usr/local") if prefix)
    yield f"{home}/.config/yarn/global/node_modules"
    yield f"{home}/.bun/install/global/node_modules"
    for pnpm in (f"{home}/.local/share/pnpm", f"{home}/Library/pnpm"):
        yield from (f"{each}/node_modules" for each in installer.inside(f"{pnpm}/global"))
    if installer.install.runs_now:
        cached = installer.path(settings.users("cache") or "~/.npm")
        yield from (f"{each}/node_modules" for each in installer.inside(f"{cached}/_npx"))


# Which registry

_INI_LINE = regex(r"(?m)^[ \t]*+([^\s;#=]++)[ \t]*+=(.*)")
_YARNRC_LINE = regex(r'(?m)^"?([^\s"#]++)"?[ \t]++(.*)')
_COMMENT = regex(r"(?<!\\)[;#].*")
_VARIABLE = regex(r"(?<!\\)\$\{(\w+)(?:\?|:?-([^${}]*+))?\}")
_BARE_VARIABLE = regex(r"^\$(\w+)$")
_BERRY = regex(r'"packageManager"\s*+:\s*+"yarn@(?!1\.)')
_BERRYS_KEYS = {
    "npmRegistryServer": "registry",
    "npmAuthToken": "_authToken",
    "npmAuthIdent": "_auth",
    "npmAlwaysAuth": "always-auth",
    "httpProxy": "proxy",
    "httpsProxy": "https-proxy",
    "httpsCaFilePath": "cafile",
    "caFilePath": "cafile",
    "enableStrictSsl": "strict-ssl",
}
_LOGIN_KEYS = ("_authToken", "_auth", "_password")


_Author = Literal["paste", "project", "user"]


class _Layer(NamedTuple):
    """One source of settings, under the keys that .npmrc has for them."""

    author: _Author
    get: Callable[[str], str | None]


class _Settings:
    def __init__(self, installer: Installer, tool: str = "") -> None:
        self._installer = installer
        self._tool = tool or installer.tool
        self._scope = installer.name.partition("/")[0] if installer.name.startswith("@") else ""

    def get(self, key: str) -> str | None:
        return self._find(key)[0]

    def users(self, key: str) -> str | None:
        """From their variables or their own .npmrc."""
        return self._from_variables(key, "npm_config_") or self._users_npmrc.get(key)

    @cached_property
    def prefix(self) -> str | None:
        if chosen := self.users("prefix"):
            return self._installer.path(chosen)
        node = self._installer.which("node")
        return node and os.path.dirname(os.path.dirname(self._installer.disk.real(node) or node))

    def is_own_scope(self) -> bool:
        """A project's file may be a stranger's, so it counts only if the user has a login there."""
        address, layer = self._find(f"{self._scope}:registry")
        registry = Registry.at(address or "")
        if not layer or layer.author == "paste" or registry.doubt or registry.is_public:
            return False
        keys = [f"{start}:{key}" for start in _login_prefixes(registry.url) for key in _LOGIN_KEYS]
        return any(
            each.get(f"{self._scope}:registry") == address or any(map(each.get, keys))
            for each in self._layers
            if each.author == "user"
        )

    def registry(self) -> Registry:
        address, layer = self._find(f"{self._scope}:registry") if self._scope else (None, None)
        if not address:
            address, layer = self._find("registry")
        default = DEFAULT_HOSTS["yarn" if self._tool == "yarn" else "npm"][0]
        registry = Registry.at(address or f"https://{default}")
        if registry.doubt:
            return registry
        return registry._replace(
            is_private=bool(self._scope) and self.is_own_scope(),
            credentials=self._credentials(registry.url, layer) or registry.credentials,
            connection=self._connection(registry.url),
        )

    def _find(self, key: str) -> tuple[str | None, _Layer | None]:
        return next(((value, each) for each in self._layers if (value := each.get(key))), (None, None))

    def _credentials(self, url: str, named_in: _Layer | None) -> str | None:
        """A login that names no registry goes only to the one that stands beside it."""
        starts = [f"{each}:" for each in _login_prefixes(url)]
        is_asked_for = self._scope or any(self.get(f"{each}always-auth") == "true" for each in (*starts, ""))
        if self._tool == "yarn" and not is_asked_for:
            return None
        logins = [_login(self.get, start) for start in starts]
        if named_in and self._tool == "yarn":
            logins.append(_login(named_in.get, ""))
        return next(filter(None, logins), None)

    def _connection(self, url: str) -> Connection:
        installer = self._installer
        proxy = self.get("https-proxy") or self.get("proxy")
        own, extra, text = self.get("cafile"), installer.variable("NODE_EXTRA_CA_CERTS"), self.get("ca")
        text = text.replace("\\n", "\n") if text and "BEGIN" in text else None
        pairs = ((self.get(f"{each}:certfile"), self.get(f"{each}:keyfile")) for each in _login_prefixes(url))
        return Connection(
            installer.proxy(url, None if proxy in ("false", "null") else proxy, self.get("noproxy")),
            (installer.path(own or extra),) if own or extra else (),
            text,
            trusts_usual=not (own or text),
            verifies=self.get("strict-ssl") != "false",
            client_certificate=next(
                ((installer.path(a), installer.path(b)) for a, b in pairs if a and b), None
            ),
        )

    @cached_property
    def _layers(self) -> list[_Layer]:
        """The first that has a key decides."""
        if self._tool == "yarn":
            return [*(self._berrys() if self._is_berry() else self._yarns())]
        tools = {"pnpm": self._pnpms, "bun": self._buns}
        return [_Layer("paste", self._from_options), *tools.get(self._tool, self._npms)()]

    def _npms(self) -> Iterator[_Layer]:
        installer = self._installer
        yield from self._variables("npm_config_")
        if not (installer.options.has("--global") or installer.option("--location") == "global"):
            # In a workspace, npm reads the root's file and not the member's.
            yield self._npmrc(f"{self._workspace_root() or self._package_folder()}/.npmrc")
        yield from self._users_files()

    def _pnpms(self) -> Iterator[_Layer]:
        installer = self._installer
        yield from self._variables("pnpm_config_")
        yield from self._variables("npm_config_")
        root = installer.nearest("pnpm-workspace.yaml")
        if root and "registr" in (text := installer.text(f"{root}/pnpm-workspace.yaml")):
            yield _Layer("project", _pnpm_settings(_yaml(text)).get)
        for folder in filter(None, (self._package_folder(), root)):
            # pnpm does not let a project's file put the user's variables into a request.
            yield self._npmrc(f"{folder}/.npmrc", expands=False)
        for folder in (installer.xdg("CONFIG", ".config"), f"{installer.home}/Library/Preferences"):
            yield _Layer("user", _pnpm_settings(_yaml(installer.text(f"{folder}/pnpm/config.yaml"))).get)
            yield from (self._npmrc(f"{folder}/pnpm/{name}", is_users=True) for name in ("auth.ini", "rc"))
        yield from self._users_files()

    def _yarns(self) -> Iterator[_Layer]:
        installer = self._installer
        yield _Layer("paste", self._from_options)
        yield from self._variables("npm_config_")
        yield from self._variables("yarn_")
        folders = [*dict.fromkeys((self._package_folder(), installer.home, *installer.folders))]
        yield from (self._npmrc(f"{folder}/.npmrc") for folder in folders)
        yield from self._users_files()
        for folder in folders:
            lines = _YARNRC_LINE.findall(installer.text(f"{folder}/.yarnrc"))
            yield _Layer(self._author(folder), {key: _unquoted(value) for key, value in lines}.get)

    def _is_berry(self) -> bool:
        installer = self._installer
        return installer.options.subcommand[:1] == ["dlx"] or any(
            _BERRY.search(installer.text(f"{folder}/package.json"))
            or (folder != installer.home and installer.exists(f"{folder}/.yarnrc.yml"))
            or "\n__metadata:" in installer.text(f"{folder}/yarn.lock", LARGEST_LOCK_FILE)[:500]
            for folder in installer.project_folders()
        )

    def _berrys(self) -> Iterator[_Layer]:
        installer = self._installer
        names = {key: "YARN_" + re.sub("(?=[A-Z])", "_", key).upper() for key in _BERRYS_KEYS}
        author: _Author = "paste" if installer.is_pasted(*names.values()) else "user"
        values = {key: installer.variable(name) for key, name in names.items()}
        values |= {key: installer.lent_variable(names[key]) for key in ("npmAuthToken", "npmAuthIdent")}
        yield _Layer(author, self._berry_settings(values).get)
        for folder in dict.fromkeys((*installer.folders, installer.home)):
            settings = self._berry_settings(_yaml(installer.text(f"{folder}/.yarnrc.yml")))
            yield _Layer(self._author(folder), settings.get)

    def _berry_settings(self, document: dict[str, Any]) -> dict[str, str]:
        def renamed(table: dict[str, Any], start: str = "") -> dict[str, str]:
            values = {new: table[old] for old, new in _BERRYS_KEYS.items() if table.get(old)}
            return {
                start + key: self._expanded(each) for key, each in values.items() if isinstance(each, str)
            }

        found = renamed(document)
        for address in table_at(document, "npmRegistries"):
            start = re.sub("^https?:", "", address).rstrip("/") + "/:"
            found |= renamed(table_at(document, "npmRegistries", address), start)
        scope = table_at(document, "npmScopes", self._scope[1:])
        if address := renamed(scope).get("registry", ""):
            found[f"{self._scope}:registry"] = address
            found |= renamed(scope, re.sub("^https?:", "", address).rstrip("/") + "/:")
        return found

    def _buns(self) -> Iterator[_Layer]:
        installer, folder = self._installer, self._workspace_root() or self._package_folder()
        yield from self._variables("bun_config_")
        yield from self._variables("npm_config_")
        users = f"{installer.variable('XDG_CONFIG_HOME') or installer.home}/.bunfig.toml"
        yield _Layer("project", self._bun_settings(f"{folder}/bunfig.toml").get)
        yield _Layer("user", self._bun_settings(users).get)
        yield self._npmrc(f"{folder}/.npmrc")
        yield self._users_npmrc

    def _bun_settings(self, path: str) -> dict[str, str]:
        table, found = table_at(self._installer.toml(path), "install"), dict[str, str]()
        scopes = table_at(table, "scopes")
        scoped = scopes.get(self._scope) or scopes.get(self._scope[1:])
        for key, entry in (("registry", table.get("registry")), (f"{self._scope}:registry", scoped)):
            fields = entry if isinstance(entry, dict) else {"url": entry}
            texts = {name: each for name, each in fields.items() if isinstance(each, str)}
            values = {
                name: self._expanded(_BARE_VARIABLE.sub(r"${\1}", each)) for name, each in texts.items()
            }
            if address := values.get("url"):
                start = next(_login_prefixes(Registry.at(address).url), "")
                found |= {key: address, f"{start}:_authToken": values.get("token", "")}
                if "username" in values:
                    found[f"{start}:_auth"] = f"{values['username']}:{values.get('password', '')}"
        return found

    def _package_folder(self) -> str:
        installer = self._installer
        is_chosen = self._tool == "npm" and installer.option("--prefix")
        return (None if is_chosen else installer.nearest("package.json", "node_modules")) or installer.folder

    def _workspace_root(self) -> str | None:
        installer, member = self._installer, self._package_folder()
        for folder in installer.folders[installer.folders.index(member) + 1 :]:
            text = installer.text(f"{folder}/package.json")
            if '"workspaces"' in text and _is_member(os.path.relpath(member, folder), text):
                return None if installer.option("--prefix") else folder
        return None

    def _author(self, folder: str) -> _Author:
        return "user" if folder == self._installer.home else "project"

    @cached_property
    def _users_npmrc(self) -> _Layer:
        installer = self._installer
        chosen = self._from_options("userconfig") or self._from_variables("userconfig", "npm_config_")
        layer = self._npmrc(installer.path(chosen or "~/.npmrc"), is_users=True)
        names = ("npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "HOME")
        is_pasted = self._from_options("userconfig") or installer.is_pasted(*names)
        return layer._replace(author="paste") if is_pasted else layer

    def _users_files(self) -> Iterator[_Layer]:
        yield self._users_npmrc
        # Debian's and Fedora's npm have /etc/npmrc built in.
        usual = [f"{self.prefix}/etc/npmrc", *["/etc/npmrc"] * (self.prefix == "/usr")] if self.prefix else []
        chosen = self.users("globalconfig")
        yield from (
            self._npmrc(each, is_users=True) for each in ([self._installer.path(chosen)] if chosen else usual)
        )

    def _npmrc(self, path: str, *, is_users: bool = False, expands: bool = True) -> _Layer:
        author: _Author = "user" if is_users else self._author(os.path.dirname(path))
        values = {key: _unquoted(value) for key, value in _INI_LINE.findall(self._installer.text(path))}

        def get(key: str) -> str | None:
            value = values.get(key, "")
            if "${" in value and not (expands or author == "user"):
                return None
            return self._expanded(value)

        return _Layer(author, get)

    def _expanded(self, value: str) -> str:
        """A variable that is not set stays as it is written, unless it has a default."""

        def value_of(found: re.Match[str]) -> str:
            default = "" if found[0].endswith("?}") else found[0] if found[2] is None else found[2]
            return self._installer.lent_variable(found[1]) or default

        return _VARIABLE.sub(value_of, value)

    def _from_options(self, key: str) -> str | None:
        if key == "strict-ssl" and self._installer.options.has("--no-strict-ssl"):
            return "false"
        return self._installer.option(f"--{key}")

    def _from_variables(self, key: str, prefix: str) -> str | None:
        names = _variable_names(key, prefix)
        return self._installer.variable(*names) or None

    def _variables(self, prefix: str) -> Iterator[_Layer]:
        def get(key: str, *, pasted: bool) -> str | None:
            is_pasted = self._installer.is_pasted(*_variable_names(key, prefix))
            return self._from_variables(key, prefix) if is_pasted == pasted else None

        yield _Layer("paste", lambda key: get(key, pasted=True))
        yield _Layer("user", lambda key: get(key, pasted=False))


def _variable_names(key: str, prefix: str) -> tuple[str, ...]:
    if key.startswith(("/", "@")):  # no shell can export these
        return ()
    name = prefix + key.replace("-", "_")
    return name, name.upper()


def _unquoted(value: str) -> str:
    value = value.strip()
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if is_quoted else _COMMENT.sub("", value).strip()


def _yaml(text: str) -> dict[str, Any]:
    """Every scalar in it is a string."""
    if not text:
        return {}
    import yaml

    try:
        return table_at(yaml.load(text[: 32 << 10], yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return {}


def _pnpm_settings(document: dict[str, Any]) -> dict[str, str]:
    named = table_at(document, "registries").items()
    found = {"registry" if scope == "default" else f"{scope}:registry": address for scope, address in named}
    found = {"registry": document.get("registry"), **found}
    return {key: value for key, value in found.items() if isinstance(value, str) and "${" not in value}


def _is_member(folder: str, manifest: str) -> bool:
    import json
    from fnmatch import fnmatchcase

    try:
        listed = table_at(json.loads(manifest)).get("workspaces")
    except (ValueError, RecursionError):
        return False
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    patterns = [os.path.normpath(str(each)) for each in listed[:100]] if isinstance(listed, list) else []
    return any(
        fnmatchcase(folder, each) and ("**" in each or each.count("/") == folder.count("/"))
        for each in patterns
    )


def _login_prefixes(url: str) -> Iterator[str]:
    """As .npmrc keys logins: `//host/path/`, then each shorter path, with and without its slash."""
    start = url.partition(":")[2][:500]
    while len(start) > 2:
        yield start
        start = start[:-1] if start.endswith("/") else start[: start.rfind("/") + 1]


def _login(get: Callable[[str], str | None], start: str) -> str | None:
    from binascii import a2b_base64

    if token := get(f"{start}_authToken"):
        return f"Bearer {token}"
    if pair := get(f"{start}_auth"):
        return basic(*pair.split(":", 1)) if ":" in pair else f"Basic {pair}"
    user, password = get(f"{start}username"), get(f"{start}_password")
    try:
        return basic(user, a2b_base64(f"{password}==").decode()) if user and password else None
    except ValueError:
        return None


def registry_for(install: Installs, place: Place) -> Registry:
    return Installer(install, place).told(lambda each: _Settings(each).registry(), _own_files)


def _own_files(installer: Installer) -> Iterator[str]:
    settings, home, config = _Settings(installer, "npm"), installer.home, installer.xdg("CONFIG", ".config")
    yield from (f"{home}/{name}" for name in (".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml"))
    yield from (f"{config}/.bunfig.toml", f"{settings.prefix or ''}/etc/npmrc", "/etc/npmrc")
    yield from map(installer.path, filter(None, map(settings.users, ("userconfig", "globalconfig"))))
    for folder in (config, f"{home}/Library/Preferences"):
        yield from (f"{folder}/pnpm/{name}" for name in ("config.yaml", "auth.ini", "rc"))


# What the registry says

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_NODE_VERSION = regex(r"#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)")
_VERSION_FIELD = regex(r'"version": ?"([\d.]+)"')
_NODES, _NPMS = range(30, 15, -1), range(13, 7, -1)  # the major versions that are reckoned with
_LONGEST_SCRIPT = 10_000
_LARGEST_UNPACKED = 64 << 20


def skips_scripts(install: Installs, place: Place) -> bool:
    installer = Installer(install, place)
    options = installer.options
    if any("ignore-scripts" in each.names[-1] for each in options.given):
        return options.has("--ignore-scripts") and "false" not in options.words
    if installer.tool == "yarn":
        return installer.option("--mode") == "skip-build"
    return installer.tool == "npm" and _Settings(installer).get("ignore-scripts") == "true"


class _Wanted(NamedTuple):
    version: str  # or a range or a tag
    engines: tuple[tuple[str, str], ...]  # each Node.js and npm that it may be, if those have a say


def wanted(install: Installs, place: Place) -> _Wanted:
    installer = Installer(install, place)
    version = installer.filled(install.version or "") or _Settings(installer).get("tag") or ""
    return _Wanted(version, _engines(installer) if installer.tool in ("npm", "npx") else ())


def _engines(installer: Installer) -> tuple[tuple[str, str], ...]:
    """From the files beside the programs, newest first. A version manager's shim has none."""
    node, npm = (installer.disk.real(installer.which(each) or "/") or "/" for each in ("node", "npm"))
    header = installer.text(os.path.normpath(f"{node}/../../include/node/node_version.h"))
    numbers = _NODE_VERSION.findall(header)
    manifest = _VERSION_FIELD.search(installer.text(os.path.normpath(f"{npm}/../../package.json")))
    is_told = not installer.is_pasted("PATH")
    nodes = [".".join(numbers)] if is_told and len(numbers) == 3 else [f"{each}.99.0" for each in _NODES]
    npms = [manifest[1]] if is_told and manifest else [f"{each}.99.0" for each in _NPMS]
    return tuple(product(nodes, npms))


def ask(install: Installs, place: Place, registry: Registry, deadline: Deadline) -> Release:
    from shellguard.guard.packages.client import get

    name = install.name or ""
    if not _NAME.fullmatch(name):
        raise NoAnswer("that is not the name of an npm package")
    # The short form that installers ask for has no times.
    reply = get(registry, name.replace("/", "%2f"), "application/json", deadline)
    document = reply.json()
    versions, times = table_at(document, "versions"), table_at(document, "time")
    known = [moment for key in (*versions, "created") if (moment := moment_in(times.get(key)))]
    created = min(known) if moment_in(times.get("created")) or len(known) == len(versions) > 0 else None
    release = Release(name, created=created, registry=registry.url)
    if times.get("unpublished") and not versions:
        return release._replace(withdrawn="unpublished")
    if reply.is_missing:
        raise NotFound(f"{registry.host} has no package {name}")
    if not versions:
        raise reply.unusable()
    asked, engines = wanted(install, place)
    tags = table_at(document, "dist-tags")
    choices = _chosen(asked, engines, versions, tags)
    version = choices[0] if choices else None
    if _is_placeholder(version or str(tags.get("latest")), versions):
        return release._replace(version=version, withdrawn="replaced by npm's security holding package")
    if version is None and asked in times:
        return release._replace(version=asked, withdrawn="unpublished")
    if version is None:
        if reply.next_page:
            raise NoAnswer(f"{registry.host} sent only some of its versions")
        raise NotFound(f"{registry.host} has no version {asked or 'latest'} of {name}")
    manifest = table_at(versions, version)
    release = release._replace(
        version=version,
        published=moment_in(times.get(version)),
        withdrawn="",
        publisher=text_in(manifest.get("_npmUser"), "name"),
        repository=text_in(manifest.get("repository"), "url"),
    )
    scripts = _install_scripts(manifest)
    for other in [] if scripts else choices[1:]:
        found = _install_scripts(table_at(versions, other))
        scripts |= {f"{key} (of {other[:40]}, for another Node.js)": text for key, text in found.items()}
    # A package without scripts looks the same as one whose mirror leaves them out.
    keeps_scripts = registry.is_public or any(
        isinstance(table_at(each).get("scripts"), dict) for each in versions.values()
    )
    if not (scripts or (manifest and keeps_scripts) or manifest.get("hasInstallScript") is False):
        is_stopped = release.is_new_package or release.is_new_version
        return release._replace(
            install_scripts=None if is_stopped else _in_tarball(manifest, registry, deadline)
        )
    return release._replace(install_scripts=scripts)


def describe(release: Release, registry: Registry, deadline: Deadline) -> Release:
    """With the scripts that a mirror leaves out. Enter does not wait for those of a new package."""
    from shellguard.guard.packages.client import get

    if release.install_scripts is not None or release.withdrawn or not release.version:
        return release
    document = get(registry, release.name.replace("/", "%2f"), "application/json", deadline).json()
    manifest = table_at(document, "versions", release.version)
    return release._replace(install_scripts=_in_tarball(manifest, registry, deadline))


def _chosen(
    asked: str, engines: tuple[tuple[str, str], ...], versions: dict[str, Any], tags: dict[str, Any]
) -> list[str]:
    """As npm picks: `latest` if it fits, or else the highest that does, with deprecated ones and those for
    other engines last. There are several if that turns on engines that are unknown, the likeliest first.
    """
    from shellguard.guard.packages import semver

    try:
        fitting = semver.Range(asked)
    except ValueError:
        return [tagged] if isinstance(tagged := tags.get(asked), str) and tagged in versions else []
    latest = tags.get("latest")
    parsed = {
        text: version
        for text in versions
        if (version := semver.parse(text)) and (version in fitting or (text == latest and asked in ("", "*")))
    }
    in_order = sorted(parsed, key=parsed.__getitem__, reverse=True)

    @cache
    def allows(needed: str, engine: str) -> bool:
        try:
            return (version := semver.parse(engine)) is not None and version in semver.Range(needed)
        except ValueError:
            return False

    def rank(text: str, engine: tuple[str, ...]) -> tuple[bool, bool]:
        needs = table_at(versions, text, "engines")
        pairs = zip(("node", "npm"), engine, strict=False)
        suits = all(allows(str(needs[key]), each) for key, each in pairs if needs.get(key))
        return suits, not table_at(versions, text).get("deprecated")

    def pick(engine: tuple[str, ...]) -> str:
        first = [latest] if isinstance(latest, str) and latest in parsed else []
        flawless = (each for each in (*first, *in_order) if all(rank(each, engine)))
        return next(flawless, None) or max(in_order, key=lambda each: rank(each, engine))

    if not parsed:
        return []
    usual = pick(())
    return sorted(dict.fromkeys(map(pick, engines)), key=lambda each: each != usual) or [usual]


def _is_placeholder(version: str, versions: dict[str, Any]) -> bool:
    manifest = table_at(versions, version)
    return (
        bool(manifest and re.fullmatch(r"0\.0\.\d+-security(\.\d+)?", version))
        or (text_in(manifest.get("description")) or "").lower() == "security holding package"
    )


def _install_scripts(manifest: dict[str, Any]) -> dict[str, str]:
    scripts = table_at(manifest, "scripts")
    found = {
        name: scripts[name][:_LONGEST_SCRIPT] for name in _INSTALL_SCRIPTS if _is_text(scripts.get(name))
    }
    if manifest.get("gypfile") is True and not found.keys() & {"preinstall", "install"}:
        found["install"] = "node-gyp rebuild"
    if manifest.get("hasInstallScript") is True and not found:
        found["install"] = ""  # the registry does not say what it is
    return found


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _in_tarball(manifest: dict[str, Any], registry: Registry, deadline: Deadline) -> dict[str, str] | None:
    """The install scripts, if the registry itself serves the package and does so in time."""
    import io
    import json
    import tarfile
    import zlib

    from shellguard.guard.packages.client import get

    address = table_at(manifest, "dist").get("tarball")
    if not isinstance(address, str) or Registry.at(address).host != registry.host:
        return None
    packed, has_gypfile = None, False
    try:
        body = get(registry, address, "*/*", deadline.share(0.7)).body
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        data = unpacker.decompress(body, _LARGEST_UNPACKED)
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                deadline.check()
                path = member.name.partition("/")[2]
                has_gypfile |= path == "binding.gyp"
                if path == "package.json" and member.isfile() and member.size < 1 << 20:
                    packed = json.loads(data[member.offset_data : member.offset_data + member.size])
    except (NoAnswer, OSError, ValueError, RecursionError, tarfile.TarError, zlib.error):
        return None
    is_whole = unpacker.eof and isinstance(packed, dict)
    return _install_scripts({"gypfile": has_gypfile, **table_at(packed)}) if is_whole else None
