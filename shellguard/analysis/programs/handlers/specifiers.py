"""How each ecosystem spells a package: its name, its version and where it comes from."""

from collections.abc import Callable

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.values import HOME
from shellguard.lazy import Literal, NamedTuple, regex

_URL = regex(r"(?:^|@ ?)((?:[a-z]+\+)?[a-z]+://\S+)")
_SCP_ADDRESS = regex(r"git@[\w.-]+:")
_ARCHIVES = tuple(
    ".tgz .tar .tar.gz .tar.bz2 .tar.xz .tar.zst .zip .whl .egg .gem .conda .deb .rpm .apk .pkg .snap"
    " .flatpak .flatpakref .rb".split()
)
_FORGES = {
    "github": "github.com",
    "gitlab": "gitlab.com",
    "bitbucket": "bitbucket.org",
    "gist": "gist.github.com",
}
_NPM_NAME = regex(r"(?s)((?:@[^@/]+/)?[^@/:#]+)(?:@(.*))?")
_NPM_REPOSITORY = regex(r"(?:(github|gitlab|bitbucket|gist):|(?=[^@/:]+/))([^#]+)(?:#(.*))?")
_PYPI_NAME = regex(r"(?s)([^\s\[(<>=!~@;]*)\s*(?:\[[^\]]*\])?([^;]*)")
_EGG = regex(r"[#&]egg=([\w.-]+)")
_CONSTRAINED = regex(r"(?s)([^\s<>=!~]*)\s*(.*)")


class Specifier(NamedTuple):
    """The fields are those of `Installs`."""

    name: str | None = None
    version: str | None = None
    source: Literal["registry", "url", "git", "path", "requirements"] = "registry"
    location: str | None = None


def url_in(text: str) -> str | None:
    """As in `name @ URL`, or the URL alone."""
    found = _URL.search(text) if "://" in text else None
    return found[1] if found else None


def _outside_a_registry(text: str) -> Specifier | None:
    """The URLs, repositories and files that most ecosystems spell alike."""
    if text.startswith("file:"):
        return Specifier(source="path", location=text.removeprefix("file:").removeprefix("//"))
    if _SCP_ADDRESS.match(text) or url_in(text) == text:
        address, _, ref = text.partition("#")
        if address.startswith(("git+", "git:", "git@", "ssh:")) or address.endswith(".git"):
            return Specifier(None, ref or None, "git", address.removeprefix("git+"))
        return Specifier(source="url", location=text)
    if text.startswith((".", "/", HOME)) or text.endswith(_ARCHIVES):
        return Specifier(source="path", location=text)
    return None


def _exact(constraint: str) -> str | None:
    """`==1.2` and `=1.2` are the version 1.2. A range stays as it is."""
    constraint = constraint.strip(" ()")
    return (constraint if "," in constraint else constraint.lstrip("= ")) or None


def _plain(text: str) -> Specifier:
    return _outside_a_registry(text) or Specifier(text)


def _split_at(separator: str) -> Callable[[str], Specifier]:
    def read(text: str) -> Specifier:
        name, _, version = text.partition(separator)
        return _outside_a_registry(text) or Specifier(name, _exact(version))

    return read


def _npm(text: str) -> Specifier:
    named = None if text.startswith((".", HOME)) or _SCP_ADDRESS.match(text) else _NPM_NAME.fullmatch(text)
    if not named or (named[2] is None and text.endswith((".tgz", ".tar", ".tar.gz"))):
        return _npm_unnamed(text)
    name, wanted = named[1], named[2] or ""
    if wanted.startswith("npm:") and (real := _NPM_NAME.fullmatch(wanted[4:])):
        return Specifier(real[1], real[2] or None)
    if wanted.startswith("workspace:"):
        return Specifier(name, source="path")
    if "/" in wanted or wanted.startswith(("file:", "link:", "gist:", ".")):
        return _npm_unnamed(wanted)._replace(name=name)
    return Specifier(name, wanted or None)


def _npm_unnamed(text: str) -> Specifier:
    if text.startswith("npm:") and (real := _NPM_NAME.fullmatch(text[4:])):
        return Specifier(real[1], real[2] or None)
    if found := _outside_a_registry(text):
        return found
    hosted = _NPM_REPOSITORY.fullmatch(text)
    if hosted and (hosted[1] or (hosted[2].count("/") == 1 and not hosted[2].endswith("/"))):
        return Specifier(None, hosted[3], "git", f"https://{_FORGES[hosted[1] or 'github']}/{hosted[2]}")
    return Specifier(source="path", location=text.removeprefix("link:"))


def _pypi(text: str) -> Specifier:
    named = _PYPI_NAME.match(text)
    name, wanted = (named[1], named[2].strip()) if named else (text, "")
    if "/" in name or _outside_a_registry(name) or _SCP_ADDRESS.match(text):
        return _pypi_unnamed(text)
    target = wanted.removeprefix("@").strip()  # uv and Poetry also take `name@1.2`
    if wanted.startswith("@") and ("/" in target or _outside_a_registry(target)):
        return _pypi_unnamed(target)._replace(name=name)
    return Specifier(name, _exact(target))


def _pypi_unnamed(text: str) -> Specifier:
    egg = _EGG.search(text)
    name = egg[1] if egg else None
    if text.startswith("git+"):
        address = text.removeprefix("git+").partition("#")[0]
        ref = parse_address(address).path.partition("@")[2]
        return Specifier(name, ref or None, "git", address.removesuffix(f"@{ref}"))
    without_extras = text.rpartition("[")[0] if text.endswith("]") else text
    found = _outside_a_registry(without_extras) or Specifier(source="path", location=without_extras)
    return found._replace(name=name)


def _constrained(text: str) -> Specifier:
    """`name=1.2` and `name>=1`."""
    found = _CONSTRAINED.match(text)
    name, constraint = found.groups() if found else (text, "")
    return _outside_a_registry(text) or Specifier(name, _exact(constraint))


def _conda(text: str) -> Specifier:
    channel, _, wanted = text.rpartition("::")
    found = _constrained(wanted)
    return found._replace(location=channel) if channel else found


def _debian(text: str) -> Specifier:
    """`name:architecture=version`, or `name/release`."""
    wanted, _, version = text.partition("=")
    name = wanted.partition("/")[0].partition(":")[0]
    return _outside_a_registry(text) or Specifier(name, version or None)


def _homebrew(text: str) -> Specifier:
    """`user/tap/name`. The `@` in `python@3.12` is part of the name."""
    tap, _, name = text.rpartition("/")
    return _outside_a_registry(text) or Specifier(name, location=tap or None)


class Ecosystem(NamedTuple):
    """After `read`, the options that its installers agree on, by what their values are."""

    read: Callable[[str], Specifier] = _plain
    registry: str = ""
    extra_registries: str = ""
    version: str = ""
    packages: str = ""
    requirements: str = ""
    registry_variables: str = ""


ECOSYSTEMS = {
    "npm": Ecosystem(
        _npm,
        registry="--registry",
        version="--tag",
        registry_variables="npm_config_registry NPM_CONFIG_REGISTRY YARN_NPM_REGISTRY_SERVER",
    ),
    "pypi": Ecosystem(
        _pypi,
        registry="--index-url --default-index",
        extra_registries="--extra-index-url --index --find-links",
        version="--rev --tag --branch",
        packages="--editable --with-editable",
        requirements="--requirement --with-requirements",
        registry_variables="PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX",
    ),
    "conda": Ecosystem(_conda, extra_registries="--channel", requirements="--file"),
    "crates": Ecosystem(_split_at("@"), "--registry --index", version="--version --rev --tag --branch"),
    "go": Ecosystem(_split_at("@")),
    "rubygems": Ecosystem(_split_at(":"), extra_registries="--source", version="--version"),
    "packagist": Ecosystem(_split_at(":")),
    "homebrew": Ecosystem(_homebrew),
    "debian": Ecosystem(_debian),
    "alpine": Ecosystem(_constrained),
    "rpm": Ecosystem(_constrained),
    "arch": Ecosystem(_constrained),
}
# For a program whose spec names no ecosystem, or one that has no syntax of its own.
ANY_OTHER = Ecosystem(registry="--registry", version="--version")
