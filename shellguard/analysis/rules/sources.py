"""Packages, and whom the machine trusts"""

import re

from shellguard.analysis.effects.addresses import is_url, parse_address
from shellguard.analysis.effects.paths import Places
from shellguard.analysis.effects.values import From
from shellguard.analysis.effects.vocabulary import Change, Changes, Installs, Sets, Writes
from shellguard.analysis.rules.hosts import FORGES, name_of
from shellguard.analysis.rules.rule import Tag, changed, rule
from shellguard.analysis.verdict import Level

_SOURCES = Places(
    {
        "/etc/apt/sources.list /etc/apt/sources.list.d /etc/yum.repos.d /etc/zypp/repos.d"
        " /etc/apk/repositories /etc/pacman.conf": "adds a package source",
        "/etc/apt/trusted.gpg /etc/apt/trusted.gpg.d /etc/pki/rpm-gpg /etc/apk/keys": (
            "trusts a new key to sign packages"
        ),
    }
)
_INDEX_VARIABLES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY", "GOPROXY")
_INDEX_SETTINGS = Places({"~/.npmrc pip.conf": "changes where packages come from"})
_AUTHORITIES = Places(
    {
        "/usr/local/share/ca-certificates /usr/share/ca-certificates /etc/pki/ca-trust /etc/ca-certificates"
        " /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem": "trusts a new certificate authority",
    }
)
_LOCAL_HOSTS_ENTRY = r"\s*(?:$|#|127\.|0\.0\.0\.0|::1|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|\D)"


def bare_source(effect: Installs) -> str | None:
    """The host of a package that neither a registry nor a public repository stands behind."""
    download = effect.package.origin(From.DOWNLOAD)
    url = effect.package.text if is_url(effect.package.text) else download.detail if download else None
    if url is None:
        return None
    address = parse_address(url)
    is_source_code = "git" in address.scheme or not re.search(r"\.(?:deb|rpm|pkg|apk|whl|zip|t?gz|zst)$", url)
    on_a_forge = address.is_under(*FORGES, "k8s.io", "kubernetes.io") and not address.scheme.endswith("http")
    return None if on_a_forge and is_source_code else name_of(address)


@rule(
    "package-from-url",
    Level.CAUTION,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.NEVER_BY_CHANCE],
    consequence="Installing it runs its code, and no registry or signature says who made it.",
    advice="Install it by name from its registry, or compare its checksum with the makers' own.",
    fires=[
        "pip install https://files.example.net/tool-1.0.tar.gz",
        "wget https://files.example.net/tool.deb && sudo dpkg -i tool.deb",
        "kubectl apply -f https://files.example.net/agent.yaml",
    ],
    quiet=["pip install requests", "pip install git+https://github.com/org/tool", "sudo dpkg -i tool.deb"],
)
def package_from_url(effect: Installs) -> str | None:
    """A package is installed from a bare address, or from a file that the paste downloads."""
    host = bare_source(effect)
    return host and f"{'runs' if effect.runs_now else 'installs'} a package straight from {host}"


@rule(
    "runs-package",
    Level.NOTE,
    tags=[Tag.ABOUT_A_PACKAGE, Tag.MAY_RUN_NETWORK_CODE],
    consequence="Its author's code runs at once, with your files and keys in reach.",
    advice="To try it in a box first, put `shellguard run` before it, in quotes.",
    fires=["npx create-next-app my-app", "uvx ruff check"],
    quiet=["npm run build"],
)
def runs_package(effect: Installs) -> str | None:
    """A package is fetched from a registry and run in one step."""
    if effect.runs_now and not bare_source(effect):
        return f"runs the package {effect.package.shown} (to try it in a box: shellguard run)"
    return None


@rule(
    "installs-package",
    Level.NOTE,
    consequence="Its install scripts run on this machine.",
    advice="Check the spelling of its name.",
    fires=["sudo apt-get install -y ripgrep", "pip install git+https://github.com/org/tool"],
    quiet=["npm install", "apt list --installed"],
)
def installs_package(effect: Installs) -> str | None:
    """Packages are installed as root, or from a public repository in place of a registry."""
    if effect.runs_now or bare_source(effect):
        return None
    if is_url(effect.package.text):
        return f"installs from a repository on {name_of(parse_address(effect.package.text))}"
    return "installs packages as root" if effect.site.root else None


@rule(
    "new-package-source",
    Level.CAUTION,
    consequence="Its owner can put code on this machine with every later install or update.",
    advice="Check the address against the maker's own site.",
    fires=[
        "echo 'deb [trusted=yes] http://apt.example.org stable main' | sudo tee"
        " /etc/apt/sources.list.d/x.list",
        "sudo add-apt-repository ppa:someone/tools",
        "npm config set registry https://packages.example.net",
    ],
    quiet=["sudo add-apt-repository universe", "sudo apt-get update"],
)
def new_package_source(effect: Writes | Sets | Changes) -> str | None:
    """A repository, a registry or a signing key is added for good."""
    if isinstance(effect, Sets) and effect.value and effect.name.upper() in _INDEX_VARIABLES:
        address = parse_address(effect.value.text)
        unprotected = address.scheme == "http" and not address.is_loopback
        return f"takes packages from {name_of(address)} over plain HTTP" if unprotected else None
    if not isinstance(effect, Writes):
        return changed(effect, Change.PACKAGE_SOURCE)
    if (index := _INDEX_SETTINGS.find(effect.path)) and re.search(
        r"(?m)^(?:registry|.*index-url) *=", effect.content.text
    ):
        return index
    what = _SOURCES.find(effect.path)
    unsigned = what and re.search(r"trusted=yes|gpgcheck *= *0|Trusted: yes", effect.content.text)
    return f"{what} whose packages are not checked" if unsigned else what


@rule(
    "new-trust-root",
    Level.CAUTION,
    consequence="Whoever is behind it can pose as other sites, and read what you send them.",
    advice="Go on only if it comes from your own IT team, by a route that you know.",
    fires=[
        "sudo cp corp.crt /usr/local/share/ca-certificates/",
        "sudo security add-trusted-cert -d -r trustRoot corp.crt",
        "echo '203.0.113.9 bank.example.com' | sudo tee -a /etc/hosts",
    ],
    quiet=["sudo update-ca-certificates", "echo '127.0.0.1 app.test' | sudo tee -a /etc/hosts"],
)
def new_trust_root(effect: Writes | Changes) -> str | None:
    """A certificate authority is trusted, or traffic is led to a proxy or to another public address."""
    if not isinstance(effect, Writes):
        return changed(effect, Change.TRUST_ROOT)
    if effect.path.endswith("/etc/hosts"):
        redirects = not all(
            re.match(_LOCAL_HOSTS_ENTRY, line.strip()) for line in effect.content.text.splitlines()
        )
        return "points a host's name at another address" if redirects else None
    return _AUTHORITIES.find(effect.path)
