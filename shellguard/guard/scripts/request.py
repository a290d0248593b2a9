"""What a curl or wget command asks for. An option that is not listed here is never passed over."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from shellguard.lazy import NamedTuple, regex

MOST_REDIRECTS = 10

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
_HEADER = regex(r"([A-Za-z][A-Za-z0-9-]*): *([!-~][ -~]*)")
_LOGIN_HEADER = regex(r"(?i)auth|token|key|cookie|secret|signature")
_FRAMING_HEADER = regex(r"(?i)host|range|content-.*|transfer-encoding|accept-encoding|connection")


class Unfaithful(Exception):
    """A saved copy could not stand in for this download. Its text says why, as a clause."""


class Argument(NamedTuple):
    value: str | None  # None if the shell works it out
    spelling: str | None = None  # as pasted, if it is a word of its own that runs no command


class Request(NamedTuple):
    url: str
    agent: str
    headers: tuple[tuple[str, str], ...] = ()
    redirects: int = MOST_REDIRECTS
    verifies: bool = True
    decompresses: bool = False


class Transfer(NamedTuple):
    request: Request
    target: Argument | None  # the file that it is saved in, or None for standard output
    overwrites: bool = True


class _Client(NamedTuple):
    agent: str  # some sites serve the script only to these, and a web page to the rest
    flags: dict[str, str]  # the names of options, by what they mean
    valued: dict[str, str]
    refused: dict[str, str]


_SENDS, _LOGS_IN = "it sends data with its request", "it logs in to the site"
_CLIENTS = {
    "curl": _Client(
        "curl/8.5.0",
        flags={
            "nothing": "-f --fail --fail-with-body --fail-early -s --silent -S --show-error -# --progress-bar"
            " --no-progress-meter -q --disable -N --no-buffer -1 --tlsv1 --tlsv1.0 --tlsv1.1 --tlsv1.2"
            " --tlsv1.3 --http1.1 --http2 -4 --ipv4 --retry-connrefused --retry-all-errors -g --globoff",
            "follow": "-L --location",
            "insecure": "-k --insecure",
            "compressed": "--compressed",
            "own name": "-O --remote-name",
        },
        valued={
            "nothing": "-m --max-time --connect-timeout --retry --retry-delay --retry-max-time --proto-redir",
            "protocols": "--proto",
            "url": "--url",
            "target": "-o --output",
            "header": "-H --header",
            "agent": "-A --user-agent",
            "method": "-X --request",
            "redirects": "--max-redirs",
        },
        refused={
            _SENDS: "-d --data --data-ascii --data-binary --data-raw --data-urlencode --json -F --form -T"
            " --upload-file",
            _LOGS_IN: "-u --user -n --netrc --netrc-file -b --cookie --oauth2-bearer -E --cert --key",
        },
    ),
    "wget": _Client(
        "Wget/1.21.4",
        flags={
            "nothing": "-q --quiet -nv --no-verbose -v --verbose --show-progress -4 --inet4-only --no-hsts"
            " --https-only --no-config --retry-connrefused",
            "insecure": "--no-check-certificate",
            "continue": "-c --continue",
        },
        valued={
            "nothing": "-t --tries -T --timeout --waitretry --progress --secure-protocol",
            "target": "-O --output-document",
            "header": "--header",
            "agent": "-U --user-agent",
            "method": "--method",
            "redirects": "--max-redirect",
        },
        refused={
            _SENDS: "--post-data --post-file --body-data --body-file",
            _LOGS_IN: "--user --password --http-user --http-password --load-cookies --certificate",
        },
    ),
}
CLIENTS = tuple(_CLIENTS)


def read_transfer(program: str, arguments: Sequence[Argument]) -> Transfer:
    """Raises `Unfaithful`."""
    given: dict[str, list[Argument]] = {}
    for meaning, argument in _options(program, arguments):
        given.setdefault(meaning, []).append(argument)
    targets = given.pop("target", [])
    values = {meaning: list(map(_literal, each)) for meaning, each in given.items()}
    request = _request(program, values)
    if len(targets) + ("own name" in values) > 1:
        raise Unfaithful("it names more than one file to save in")
    if targets:
        if "continue" in values and targets[0].value is None:
            raise Unfaithful("the file that it would go on with is only worked out as it runs")
        return Transfer(request, _target(targets[0]), overwrites="continue" not in values)
    if program == "curl" and "own name" not in values:
        return Transfer(request, None)
    return Transfer(request, Argument(_own_name(request.url)), overwrites=program == "curl")


def _options(program: str, arguments: Sequence[Argument]) -> Iterator[tuple[str, Argument]]:
    client, waiting = _CLIENTS[program], iter(arguments)
    for argument in waiting:
        word = _literal(argument)
        if not word.startswith("-"):
            yield "url", argument
            continue
        for name, attached in _names(word, client):
            if meaning := _meaning(name, client.valued):
                if (value := next(waiting, None) if attached is None else Argument(attached)) is None:
                    raise Unfaithful(f"{program}'s {name} has no value")
                yield meaning, value
            elif (meaning := _meaning(name, client.flags)) and attached is None:
                yield meaning, Argument("")
            else:
                unknown = f"a copy cannot do what {program}'s {name[:40]} does"
                raise Unfaithful(_meaning(name, client.refused) or unknown)


def _names(word: str, client: _Client) -> Iterator[tuple[str, str | None]]:
    """The options in one word, the last with any value that is attached to it."""
    if word.startswith("--") or word == "-" or _meaning(word, client.flags):
        name, equals, attached = word.partition("=")
        yield name, attached if equals else None
        return
    for end, letter in enumerate(word[1:], 2):
        if _meaning(f"-{letter}", client.valued):
            yield f"-{letter}", word[end:] or None
            return
        yield f"-{letter}", None


def _meaning(name: str, options: dict[str, str]) -> str | None:
    return next((meaning for meaning, names in options.items() if name in names.split()), None)


def _literal(argument: Argument) -> str:
    if argument.value is None:
        raise Unfaithful("its address or an option is only worked out as it runs")
    return argument.value


def _request(program: str, values: dict[str, list[str]]) -> Request:
    if len(values.get("url", ())) != 1:
        raise Unfaithful("it does not name exactly one address")
    if others := set(values.get("method", ())) - {"GET"}:
        raise Unfaithful(f"it makes a {min(others)[:20]} request")
    url = _url(values["url"][0])
    for protocols in values.get("protocols", ()):
        if protocols != "=https" or not url.lower().startswith("https:"):
            raise Unfaithful("its --proto may rule the address out")
    most = values.get("redirects", [str(MOST_REDIRECTS)])[-1]
    if not re.fullmatch("[0-9]{1,6}", most):
        raise Unfaithful("its limit on redirects is not a number")
    return Request(
        url,
        _header(f"User-Agent: {values.get('agent', [_CLIENTS[program].agent])[-1]}")[1],
        tuple(map(_header, values.get("header", ()))),
        min(int(most), MOST_REDIRECTS) if program == "wget" or "follow" in values else 0,
        verifies="insecure" not in values,
        decompresses="compressed" in values,
    )


def _url(word: str) -> str:
    url = (word if "://" in word else f"http://{word}").partition("#")[0]
    # Parsers disagree on the rest, and curl makes several addresses of brackets and braces.
    if not re.fullmatch(r"[!-~]+", url) or re.search(r"[\\{}]|(?<!//)\[", url):
        raise Unfaithful("its address has characters that programs read in different ways")
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise Unfaithful("its address is not an HTTP or HTTPS one")
    if "@" in parts.netloc:
        raise Unfaithful(_LOGS_IN)
    return url


def _header(line: str) -> tuple[str, str]:
    header = _HEADER.fullmatch(line)
    if not header or _FRAMING_HEADER.fullmatch(header[1]):
        raise Unfaithful("one of its headers cannot be sent as it is given")
    if _LOGIN_HEADER.search(header[1]):
        raise Unfaithful(_LOGS_IN)
    return header[1], header[2]


def _target(target: Argument) -> Argument | None:
    if target.value in _STANDARD_OUTPUT:
        return None
    # wget expands a `~` that the shell has left alone, and curl a `#1`.
    if re.search(r"^~|#\d|^$", target.value) if target.value is not None else target.spelling is None:
        raise Unfaithful("the name of its file is only worked out as it runs")
    return target


def _own_name(url: str) -> str:
    name = posixpath.basename(urlsplit(url).path)
    if "?" in url or not re.fullmatch(r"\w[\w.+-]*", name):
        raise Unfaithful("the name of its file depends on the version of the program")
    return name
