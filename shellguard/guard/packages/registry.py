"""A registry, and how the user's own tool would reach it."""

from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.lazy import NamedTuple, regex

_URL = regex(r"(?i)(https?)://(?:([^/?#\s]*)@)?([a-z0-9_.-]{1,253}|\[[0-9a-f:.]+\])(?::(\d{1,5}))?(/[!-~]*)?")
_PORTS = {"http": 80, "https": 443}


class Url(NamedTuple):
    scheme: str
    login: str | None  # as written, with its percent signs
    host: str
    port: int
    path: str  # with its query

    @property
    def authority(self) -> str:
        return self.host if self.port == _PORTS[self.scheme] else f"{self.host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def authorization(self) -> str | None:
        if not self.login:
            return None
        from urllib.parse import unquote

        user, _, password = self.login.partition(":")
        return basic(unquote(user), unquote(password))


def parse_url(text: str) -> Url | None:
    if not (found := _URL.fullmatch(text.strip().partition("#")[0])):
        return None
    scheme = found[1].lower()
    port = int(found[4] or _PORTS[scheme])
    return Url(scheme, found[2], found[3].lower(), port, found[5] or "/") if port < 1 << 16 else None


def basic(user: str, password: str) -> str:
    from binascii import b2a_base64

    pair = f"{user}:{password}".encode(errors="surrogateescape")
    return f"Basic {b2a_base64(pair, newline=False).decode()}"


class Connection(NamedTuple):
    proxy: str | None = None
    ca_files: tuple[str, ...] = ()  # or folders
    ca_text: str | None = None
    trusts_usual: bool = True  # the usual authorities as well as those
    verifies: bool = True
    client_certificate: tuple[str, str | None] | None = None  # its file, and its key's if that is another


class Registry(NamedTuple):
    url: str  # ends in a slash, and holds no credentials; empty if there is a `doubt`
    is_private: bool = False  # the user's own settings tie this package to it
    credentials: str | None = None  # the Authorization header, for this origin alone
    connection: Connection = Connection()
    others: "tuple[Registry, ...]" = ()  # searched as well, in the tool's order
    doubt: str | None = None  # a clause on why the registry cannot be told, or is not to be asked

    @classmethod
    def at(cls, text: str) -> "Registry":
        if not (url := parse_url(text)):
            return cls("", doubt="its registry has no plain HTTP or HTTPS address")
        return cls(f"{url.origin}{url.path.rstrip('/')}/", credentials=url.authorization)

    @property
    def host(self) -> str:
        """With its port, if that is not the usual one."""
        return url.authority if (url := parse_url(self.url)) else ""

    @property
    def is_public(self) -> bool:
        """Whether the package can come from nowhere but the ecosystem's default registry."""
        return bool(self._public_hosts) and all(each.is_public for each in self.others)

    @property
    def hosts(self) -> tuple[str, ...]:
        """All that an install needs, as a box's reach takes them."""
        others = (host for each in self.others for host in each.hosts)
        return tuple(dict.fromkeys(filter(None, (self.host, *self._public_hosts, *others))))

    @property
    def _public_hosts(self) -> tuple[str, ...]:
        host = self.host
        return next((hosts for hosts in DEFAULT_HOSTS.values() if host in hosts), ())
