"""Passwords in URLs and in the connection strings of databases."""

from collections.abc import Iterator

from shellguard.analysis.paste.secrets.secret import Secret
from shellguard.analysis.paste.secrets.values import Evidence, is_secret
from shellguard.analysis.text import Span
from shellguard.lazy import regex

_KIND = "a password in an address"
_URL = regex(r"""://([^\s/:'"?#]{0,200}+)(?::(['"]?)((?:[^\s'":]|:(?!//)){1,2000}+)\2?(?:@[\w.-]+)?)?""")
_HOST = regex(r"@(?=[\w\[$<{/]|$)(?!sha\d+:)([\w.-]*)(:\d)?")
_PORT = regex(r"(?:\d{1,5}|\$\{?\w+\}?)[/?#,]")
_QUERY = regex(r"[?&;,]\w+=")
_OTHERS = (
    # Go's MySQL driver
    regex(r"(?<![\w.-])[\w.-]{1,64}+:((?!//)[^\s'\"]{1,200}?)@(?:tcp|unix)\("),
    # Oracle's JDBC driver
    regex(r"jdbc:oracle:\w{1,8}:\w{1,64}/([^\s'\"]{1,200})@"),
    # a line of .pgpass
    regex(
        r"""(?m)(?:^|(?<=['"]))(?:[a-zA-Z*][\w.*-]{0,200}+|[\d.]{7,15}):(?:\d{4,5}|\*):[a-zA-Z_*][\w*-]{0,63}+:"""
        r"""[a-zA-Z_*][\w.@*-]{0,63}+:([^\s'"]{1,200}+)(?=['"]|\r?$)"""
    ),
)
# A login with no scheme before it. An image's tag and digest, and `npm:name@1.0`, look much the same.
_BARE_LOGIN = regex(
    r"(?<![\w.:/@-])[\w./-]{1,64}+:([^\s'\"/:]{6,100})@(?=[a-z][\w-]*+(?:\.[a-z]|:\d+\b(?!\w))|\d+\.\d+\.\d+\.)"
)


def find(text: str) -> Iterator[Secret]:
    for match in _URL.finditer(text):
        scheme = text[max(match.start() - 8, 0) : match.start()].lower()
        user, rest = match[1], match[3] or ""
        name = user.partition("@")[0]
        length = (
            len(rest)
            if match[2] and text.startswith("@", match.end(3) + 1)
            else _password_length(scheme, user, rest)
        )
        if length and is_secret(rest[:length], literal=match[2] == "'"):
            yield Secret(_KIND, Span(match.start(3), match.start(3) + length))
        is_login = length or name != user or rest.startswith("@")
        if is_login and len(name) >= 16 and is_secret(name, Evidence.OPAQUE) and "%40" not in name:
            yield Secret("a token in an address", Span(match.start(1), match.start(1) + len(name)))
    for pattern in _OTHERS:
        for match in pattern.finditer(text):
            if is_secret(match[1]):
                yield Secret(_KIND, Span(*match.span(1)))
    for match in _BARE_LOGIN.finditer(text):
        if is_secret(match[1], Evidence.MIXED) and not match[0].startswith(("mailto:", "user:", "serviceA")):
            yield Secret(_KIND, Span(*match.span(1)))


def _password_length(scheme: str, user: str, rest: str) -> int:
    """People do not escape `/`, `#` and `@` in a password, so where it ends is a matter of what follows."""
    if "@" not in rest or user.startswith("[") or ("@" in user and scheme.endswith(("ssh", "git"))):
        return 0
    is_web = scheme.endswith(("http", "https"))
    if _PORT.match(rest) and (is_web or "." in user or "@" in user or user == "localhost"):
        return 0
    if (
        "." in user and "%40" not in user and is_web and rest.partition("@")[0].isdigit()
    ):  # a host and port, put there to mislead
        return 0
    query = _QUERY.search(rest, rest.index("@"))
    hosts = list(_HOST.finditer(rest, 0, query.start() if query else len(rest)))
    if not hosts:
        return 0
    # On the web a path can hold an `@` too.
    whole = (host for host in hosts if ("." in host[1] or host[2]) and not rest.startswith("@", host.end()))
    return (next(whole, hosts[-1]) if is_web else hosts[-1]).start()
