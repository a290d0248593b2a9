"""What can be told of a host from its name."""

import unicodedata
from functools import cache

from shellguard.analysis.effects.addresses import ANYONE, Address
from shellguard.analysis.effects.values import HOLE, shown

FORGES = ("github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org", "codeberg.org", "sr.ht")
SHORTENERS = tuple(
    "bit.ly tinyurl.com t.co goo.gl is.gd v.gd git.io rb.gy cutt.ly t.ly ow.ly s.id tiny.cc"
    " shorturl.at".split()
)
INSTALLERS = {
    "sh.rustup.rs": "rustup",
    "get.docker.com": "Docker",
    "astral.sh/uv/": "uv",
    "bun.sh/install": "Bun",
    "deno.land/install.sh": "Deno",
    "get.pnpm.io": "pnpm",
    "get.k3s.io": "K3s",
    "get.sdkman.io": "SDKMAN",
    "pyenv.run": "pyenv",
    "mise.run": "mise",
    "starship.rs/install.sh": "Starship",
    "tailscale.com/install.sh": "Tailscale",
    "ollama.com/install.sh": "Ollama",
    "nixos.org/nix/install": "Nix",
    "install.python-poetry.org": "Poetry",
    "raw.githubusercontent.com/homebrew/install/": "Homebrew",
    "raw.githubusercontent.com/nvm-sh/nvm/": "nvm",
    "raw.githubusercontent.com/ohmyzsh/ohmyzsh/": "Oh My Zsh",
    "raw.githubusercontent.com/helm/helm/": "Helm",
}
_OFTEN_IMITATED = (
    *FORGES,
    *"google.com googleapis.com apple.com microsoft.com amazon.com amazonaws.com docker.com python.org"
    " nodejs.org ubuntu.com debian.org cloudflare.com paypal.com slack.com rustup.rs brew.sh"
    " openai.com".split(),
)
_SIMILAR_SCRIPTS = frozenset({"LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE"})
_MIRRORED = ("ubuntu.com", "debian.org")  # mirrors name themselves after these
# Where a name wholly in Cyrillic or Greek, or with a dotless i, is nothing odd.
_NATIVE_DOMAINS = frozenset("ru su ua by bg kz rs mk mn gr cy tr az".split())


def name_of(address: Address) -> str:
    if address.host == ANYONE:
        return "whoever connects"
    return "an unknown host" if address.host in ("", HOLE) else shown(address.host)


def installer_at(address: Address) -> str | None:
    location = f"{address.host}{address.path}/".lower()
    if address.scheme != "https" or ".." in location or "%" in location:
        return None
    return next(
        (name for start, name in INSTALLERS.items() if location.startswith(start.rstrip("/") + "/")), None
    )


def imitated_by(host: str) -> str | None:
    """The name that `host` would be taken for, if it is another."""
    labels = [_from_punycode(label) for label in shown(host)[-253:].split(".")]
    plain = ".".join(_in_ascii(label) for label in labels)
    shape = "." + _shape(plain)
    for famous, famous_shape in _famous_shapes():
        if shape.endswith(famous_shape) and ".".join(labels[-famous_shape.count(".") :]) != famous:
            return famous
    if all(map(str.isascii, labels)):
        return None
    native = not labels[-1].isascii() or labels[-1] in _NATIVE_DOMAINS
    return plain if any(_deceives(label, native) for label in labels) else None


def famous_prefix(host: str) -> str | None:
    """`github.com` in `github.com.example.org`, but not `google.com` in `google.com.au`."""
    for name in filter(host.__contains__, _OFTEN_IMITATED):
        rest = f".{host}".partition(f".{name}")[2]
        if rest.startswith((".", "-")) and "." in rest[1:] and name not in _MIRRORED:
            return name
    return None


def _from_punycode(label: str) -> str:
    try:
        decoded = label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label
    return unicodedata.normalize("NFKC", decoded).lower()


def _deceives(label: str, native: bool) -> bool:
    if label.isascii():
        return False
    scripts = {unicodedata.name(char, "?").split()[0] for char in label if char.isalpha()}
    mixes_scripts = len(scripts & _SIMILAR_SCRIPTS) > 1
    twins = [_twin(char) for char in label if not char.isascii()]
    has_invisible = scripts <= {"LATIN"} and any(unicodedata.category(char) == "Cf" for char in label)
    if mixes_scripts or has_invisible or "/" in twins:
        return True
    passes_for_latin = scripts <= _SIMILAR_SCRIPTS and all(twin.isalnum() for twin in twins)
    return passes_for_latin and not native


def _in_ascii(label: str) -> str:
    if label.isascii():
        return label
    bare = (
        char for char in unicodedata.normalize("NFD", label) if unicodedata.category(char) not in ("Mn", "Cf")
    )
    return "".join(char if char.isascii() else _twin(char) or char for char in bare)


def _twin(char: str) -> str:
    """The ASCII character that Unicode lists as confusable with this one, or ''."""
    from confusable_homoglyphs.confusables import confusables_data

    twins = (entry["c"] for entry in confusables_data.get(char, ()))
    return str(next((twin for twin in twins if len(twin) == 1 and twin.isascii()), "")).lower()


@cache
def _famous_shapes() -> list[tuple[str, str]]:
    return [(name, "." + _shape(name)) for name in _OFTEN_IMITATED]


def _shape(name: str) -> str:
    return name.translate(str.maketrans("01i", "oll")).replace("rn", "m").replace("vv", "w")
