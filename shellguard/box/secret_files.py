"""Which files hold secrets, by their names and by what is in them.

A box's start waits for this, so the detector of secrets is loaded only for a file that gives cause.
"""

from collections.abc import Sequence
from enum import Enum, auto

from shellguard.files import decode_saved
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.paste.secrets import Secret


class Kind(Enum):
    DOTENV = auto()
    CREDENTIALS = auto()  # its name is enough
    KEY = auto()  # unless it turns out to be a certificate or a slide show
    LOGIN_SETTINGS = auto()  # where a tool keeps its login, if there is one
    GIT_SETTINGS = auto()
    SETTINGS = auto()  # a program's own, which may have a password among them


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What each holds. One that starts with `*` is an extension.
_CREDENTIALS = {
    name: what
    for names, what in {
        ".pgpass pgpass.conf .my.cnf .mylogin.cnf": "your database passwords",
        ".netrc _netrc .git-credentials .authinfo .smbcredentials .htpasswd .dockercfg .dockerconfigjson"
        " .vault_pass .vault-pass .vault_password .vault_pass.txt": "your saved logins",
        ".vault-token .s3cfg .passwd-s3fs .boto rclone.conf credentials.tfrc.json .token *.token"
        " application_default_credentials.json accesskeys.csv credentials.csv": "your access tokens",
        "kubeconfig kubeconfig.yaml kubeconfig.yml *.kubeconfig": "your cluster credentials",
        "*.jks *.keystore *.keytab *.p8 *.p12 *.pfx *.ppk master.key": "a private key",
        "*.kdbx wallet.dat": "your stored passwords",
        "*.tfstate *.secret *.secrets secrets.yml secrets.yaml secrets.json secrets.toml credentials.json"
        " .credentials .credentials.json": "the project's secrets",
    }.items()
    for name in names.split()
}
_DOTENV_NAMES = _words(".dev.vars .flaskenv .secrets")
_DOTENV_STARTS = (".env.", ".env-", ".env_", ".dev.vars.")
_SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_LOGIN_SETTINGS = _words(
    ".npmrc .yarnrc .yarnrc.yml .pypirc .envrc .sentryclirc .terraformrc .curlrc .wgetrc pip.conf auth.json"
    " auth.toml nuget.config bunfig.toml credentials credentials.toml"
)
_GIT_SETTINGS = _words(".gitmodules .lfsconfig .gitconfig config.worktree fetch_head")
# All that is in these is secret, but for code and what is plainly public.
SECRET_FOLDERS = _words(".ssh .aws .azure .gnupg .kube .secrets secrets .envs")
_PUBLIC_FILES = _words("known_hosts authorized_keys .gitignore .gitkeep .keep")

_SOURCE_CODE = _words("py pyi js mjs cjs jsx ts tsx go rs rb php java kt scala cs swift c h cpp")
_SCRIPTS = _words("sh bash zsh fish ps1 pl lua ex exs tf vue svelte html ipynb")
_SETTINGS_FORMATS = _words("json yml yaml toml ini cfg conf cnf properties xml txt")
_SETTINGS_IN_CODE = _words(
    "wp-config.php local_settings.py settings_local.py secrets.py credentials.py .env.js .env.local.php"
)
_SETTINGS_WORDS = _words(
    "secret cred passw token account config settings database local. override mcp gradle sftp key. .env."
)
_BACKUPS = _words("bak backup bk bkp old orig save saved copy tmp swp swo swn un rej")
_NOT_THE_REAL_ONE = _words(
    "example examples sample template tmpl tpl dist defaults schema pub enc gpg age vault md"
)
_BACKUP_ENDING = regex(rf"(?:[~#]|[._ -](?:{'|'.join(sorted(_BACKUPS))})|[. ]\(?\d[\d_-]*\)?)$")

_NAMES = (*_CREDENTIALS, *_SSH_KEYS, *_LOGIN_SETTINGS, *_GIT_SETTINGS)
_EXTENSIONS = ("env", "key", "pem", "tfvars", "ovpn", *(name[2:] for name in _NAMES if name[0] == "*"))
# Each begins with one plain character, which `re` finds quickly.
_TELLING_START = regex(f"/(?:[.#]|{'|'.join(sorted({name[:6] for name in _NAMES if name[0] not in '.*'}))})")
_TELLING_EXTENSION = regex(rf"\.(?:{'|'.join(_EXTENSIONS)})")
# How the tokens start that nothing else looks like. The detector then has the last word.
_TOKEN_STARTS = (
    b"PRIVATE KEY",
    *b"Private-Lines: AGE-SECRET-KEY- ghp_ gho_ ghu_ ghs_ github_pat_ glpat- AKIA ASIA xoxb- xoxp- _live_"
    b" sk-ant- sk-proj- npm_ pypi-Ag rubygems_ dckr_pat_ hf_ hvs. dop_v1_ shpat_ GOCSPX- SG. tskey-"
    b" hooks.slack.com/ shellguard_".split(),
)
_KEY_FIELDS = (b"client-key-data:", b"aws_secret_access_key")
_KEY_FIELD = regex(r"(?:client-key-data:|aws_secret_access_key *=) *[\w+/]{30}")
_MISTAKABLE = ("a password hash", "a signed web token", "a webhook's key", "a Google API key")


def shortlist(names: Sequence[str]) -> list[str]:
    """Those for which `kind_of` may have an answer. Most folders of a project are passed over at one look."""
    if not _tells("/".join(names)):
        return []
    others = (name for name in names if name.rpartition(".")[2] not in _SOURCE_CODE)
    return [*filter(_tells, others), *_SETTINGS_IN_CODE.intersection(names)]


def _tells(names: str) -> bool:
    text = f"/{names.lower()}"
    if _TELLING_START.search(text) or _TELLING_EXTENSION.search(text):
        return True
    return any(map(text.__contains__, _SETTINGS_WORDS))


def original_name(name: str) -> str:
    """In lower case, and that of the file itself if this is a backup or an editor's copy."""
    name = name.lower()
    if name.endswith((".swp", ".swo", ".swn", ".un~")) and not _kind_of(name.rpartition(".")[0]):
        name = name.removeprefix(".")  # vim adds a dot, unless there is one
    while (shorter := _BACKUP_ENDING.sub("", name)) and shorter != name:
        name = shorter
    return name.removeprefix("#")


def kind_of(name: str, *, in_secret_folder: bool = False) -> Kind | None:
    name = original_name(name)
    kind = _kind_of(name)
    if in_secret_folder and kind in (None, Kind.SETTINGS):
        is_public = name in _PUBLIC_FILES or _is_a_sample(name) or is_code(name)
        return kind if is_public else Kind.KEY
    return kind


def _kind_of(name: str) -> Kind | None:
    extension = name.rpartition(".")[2]
    if name in _SETTINGS_IN_CODE:
        return Kind.SETTINGS
    if name in _DOTENV_NAMES:
        return Kind.DOTENV
    if name in _CREDENTIALS:
        return Kind.CREDENTIALS
    if _is_a_sample(name) or extension in _SOURCE_CODE:
        return None
    if name.endswith(".env") or name.startswith(_DOTENV_STARTS):
        return Kind.DOTENV
    if ".env." in name and extension not in ("yml", "yaml"):  # as docker.env.local and cypress.env.json
        return Kind.DOTENV
    if _credentials_in(name):
        return Kind.CREDENTIALS
    if name.endswith((".key", ".pem")) or name.startswith(_SSH_KEYS):
        return Kind.KEY
    if name in _LOGIN_SETTINGS or name.startswith(".envrc.") or ".tfvars" in name or extension == "ovpn":
        return Kind.LOGIN_SETTINGS
    if name in _GIT_SETTINGS:
        return Kind.GIT_SETTINGS
    if name == "config" or (extension in _SETTINGS_FORMATS and any(word in name for word in _SETTINGS_WORDS)):
        return Kind.SETTINGS
    return None


def _is_a_sample(name: str) -> bool:
    return not _NOT_THE_REAL_ONE.isdisjoint(name.replace("-", ".").replace("_", ".").split(".")[1:])


def _credentials_in(name: str) -> str | None:
    return _CREDENTIALS.get(name) or _CREDENTIALS.get(f"*.{name.rpartition('.')[2]}" if "." in name else "")


def secret_by_name(name: str) -> str | None:
    """What a file holds, if its name is enough to tell."""
    if kind_of(name) is Kind.DOTENV:
        return "the project's secrets"
    return _credentials_in(original_name(name)) if kind_of(name) is Kind.CREDENTIALS else None


def is_code(name: str) -> bool:
    extension = name.rpartition(".")[2].lower()
    return "." in name and (extension in _SOURCE_CODE or extension in _SCRIPTS)


def is_likely(name: str) -> bool:
    """Whether a key or a token is often saved under such a name."""
    return "." not in name[1:] or name.rpartition(".")[2] in _SETTINGS_FORMATS


def has_token(data: bytes) -> bool:
    """Whether it holds a private key, or a token that cannot be taken for anything else."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode_saved(data, errors="replace").encode()
    if any(map(data.__contains__, _KEY_FIELDS)) and _KEY_FIELD.search(data.decode("latin-1")):
        return True
    if not any(map(data.__contains__, _TOKEN_STARTS)):
        return False
    from shellguard.analysis.paste.secrets import formats

    return any(secret.kind not in _MISTAKABLE for secret in formats.find(data.decode("latin-1")))


def secret_in_content(name: str, data: bytes) -> str | None:
    """What the first secret in it is. This takes passwords too, so it can be wrong."""
    from shellguard.analysis.paste.secrets import each_secret, formats

    text = decode_saved(data, errors="replace")
    if "\0" in text:  # a program's strings are full of names and of what looks random
        return next((secret.kind for secret in formats.find(text)), None)
    return next((each.kind for each in each_secret(text) if not is_a_variable(name, text, each)), None)


def is_a_variable(name: str, text: str, secret: "Secret") -> bool:
    """In the source code `token = next_token`, what follows the sign is no secret."""
    kind, span = secret
    if name.rpartition(".")[2] not in _SOURCE_CODE:
        return False
    if kind not in ("a password", "a token", "a secret", "a key"):  # it is known by more than a name
        return False
    line = text[max(span.start - 200, 0) : span.start].rpartition("\n")[2]
    is_in_a_string = any(line.count(quote) % 2 for quote in "'\"`")
    value = text[span.start : span.end]
    return not is_in_a_string and ("(" in value or not any(map(str.isdigit, value)))
