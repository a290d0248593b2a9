"""Connection strings, less their user names and passwords."""

import re

from shellguard.lazy import regex

_FIELDS = {
    **dict.fromkeys(("host", "hostaddr", "server", "data source", "socket", "unix_socket"), "host"),
    **dict.fromkeys(("dbname", "database", "databasename", "initial catalog"), "database"),
    "service": "service",
}
_KEYWORDS = regex(rf"(?i)(?:^|[ ;])(?:{'|'.join(_FIELDS)}|port|user|user id|password|pwd) ?=")
_SPACED = regex(r"(?:^|[^;] )(?:host|hostaddr|dbname|service) ?=[^;]* \w+ ?=")
_PAIR = r"""(?i)(data source|initial catalog|\b\w++) *+= *+('(?:\\.|[^'\\])*'?|"[^"]*"?|\{[^}]*\}?|%s)"""
_LOGIN_PARAMETER = regex(r"(?i)[?&;](?:\w*password|pwd|user\w*|uid|\w*token)=(?:\{[^}]*\}|[^&;]*)")
_ADDRESS = regex(r"(?s)(?:\w+\(([^)]*)\)|([^/?;]*))/?([^?;]*)(.*)")  # Go writes `tcp(host:3306)/shop`
_PORT = regex(r":\d+(?=,|$)")
_ESCAPE = regex(r"%([0-7][0-9A-Fa-f])")
_LONGEST = 4000


def parse_connection(text: str) -> dict[str, str] | None:
    """The `host`, `database` and `service` that a URL or a list of keywords has. None for a plain name."""
    scheme, separator, rest = text.partition("://")
    is_url = bool(separator) and "=" not in scheme
    is_list = not is_url and _KEYWORDS.search(text)
    if not (is_url or is_list or "@" in text):
        return None
    if is_list:
        # libpq parts its pairs with spaces, and .NET with semicolons.
        return _fields(
            text[:_LONGEST], r"[^;]*" if ";" in text and not _SPACED.search(text) else r"(?:\\.|\S)*"
        )
    # A password is often not escaped, so it may hold any of `/?#@`.
    address = _LOGIN_PARAMETER.sub("?", rest if is_url else text).rpartition("@")[2]
    wrapped, host, database, parameters = _ADDRESS.findall(address.lstrip("/") if not is_url else address)[0]
    fields = {"host": _PORT.sub("", wrapped or host), "database": database}
    fields |= _fields(parameters[:_LONGEST], r"[^&;?]*")
    return {key: _ESCAPE.sub(_unescaped, value) for key, value in fields.items() if value}


def _fields(text: str, bare_value: str) -> dict[str, str]:
    pairs = ((key.lower(), value.strip("'\" ")) for key, value in re.findall(_PAIR % bare_value, text))
    return {_FIELDS[key]: value for key, value in pairs if key in _FIELDS and value}


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))
