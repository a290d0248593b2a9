"""What a curl or wget command asks for. An option that is not listed here is never passed over."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from shellguard.analysis.effects.values import HOLE, Value
from shellguard.analysis.programs.invocation import Invocation, Option
from shellguard.analysis.text import Span
from shellguard.lazy import NamedTuple, regex

MOST_REDIRECTS = 10

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
_BUNDLE = regex(r"-[^-=]{1,30}")
_HEADER = regex(r"([A-Za-z][A-Za-z0-9-]*): *([!-~][ -~]*)")
_LOGIN_HEADER = regex(r"(?i)auth|token|key|cookie|secret|signature")
_FRAMING_HEADER = regex(r"(?i)host|range|content-.*|transfer-encoding|accept-encoding|connection")


class CannotPin(Exception):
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
    # One name of each option, by what it means. The program's spec has the other spellings.
    understood: dict[str, str]
    refused: dict[str, str]


_SENDS, _LOGS_IN = "it sends data with its request", "it logs in to the site"
_CLIENTS = {
    "curl": _Client(
        "curl/8.5.0",
        understood={
            "nothing": "--fail --fail-with-body --fail-early --silent --show-error --progress-bar"
            " --no-progress-meter --disable --no-buffer --tlsv1 --tlsv1.0 --tlsv1.1 --tlsv1.2 --tlsv1.3"
            " --http1.1 --http2 --ipv4 --retry-connrefused --retry-all-errors --globoff --max-time"
            " --connect-timeout --retry --retry-delay --retry-max-time --proto-redir",
            "follow": "--location",
            "insecure": "--insecure",
            "compressed": "--compressed",
            "own name": "--remote-name",
            "protocols": "--proto",
            "url": "--url",
            "target": "--output",
            "header": "--header",
            "agent": "--user-agent",
            "method": "--request",
            "redirects": "--max-redirs",
        },
        refused={
            _SENDS: "--data --data-ascii --data-binary --data-raw --data-urlencode --json --form"
            " --upload-file",
            _LOGS_IN: "--user --netrc --netrc-file --cookie --oauth2-bearer --cert --key",
        },
    ),
    "wget": _Client(
        "Wget/1.21.4",
        understood={
            "nothing": "--quiet --no-verbose --verbose --show-progress --inet4-only --no-hsts --https-only"
            " --no-config --retry-connrefused --tries --timeout --waitretry --progress --secure-protocol",
            "insecure": "--no-check-certificate",
            "continue": "--continue",
            "target": "--output-document",
            "header": "--header",
            "agent": "--user-agent",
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
    """Raises `CannotPin`."""
    given: dict[str, list[Argument]] = {}
    for meaning, argument in _options(program, arguments):
        given.setdefault(meaning, []).append(argument)
    targets = given.pop("target", [])
    values = {meaning: list(map(_literal, each)) for meaning, each in given.items()}
    request = _request(program, values)
    if len(targets) + ("own name" in values) > 1:
        raise CannotPin("it names more than one file to save in")
    if targets:
        if "continue" in values and targets[0].value is None:
            raise CannotPin("the file that it would go on with is only worked out as it runs")
        return Transfer(request, _target(targets[0]), overwrites="continue" not in values)
    if program == "curl" and "own name" not in values:
        return Transfer(request, None)
    return Transfer(request, Argument(_own_name(request.url)), overwrites=program == "curl")


def _options(program: str, arguments: Sequence[Argument]) -> Iterator[tuple[str, Argument]]:
    # Each word's span is its position, by which a value leads back to the argument that it came from.
    words = [
        Value(HOLE if argument.value is None else argument.value, span=Span(position, position))
        for position, argument in enumerate(arguments)
    ]
    whole = dict(zip(words, arguments, strict=True))
    invocation, client = Invocation(program, words), _CLIENTS[program]
    for option in invocation.given:
        meaning, name = _meaning(option, client.understood), _spelling(option, words)
        if not meaning or (option.value and not option.takes):
            raise CannotPin(_meaning(option, client.refused) or _cannot_copy(program, name))
        if option.takes and not option.value:
            raise CannotPin(f"{program}'s {name} has no value")
        value = option.value or Value("")
        yield meaning, whole.get(value, Argument(value.text))
    _check_spellings(invocation)
    for operand in invocation.operands:
        yield "url", whole[operand]


def _check_spellings(invocation: Invocation) -> None:
    """The parser also reads what some versions refuse, or read otherwise: `--outp x`, `-o=x` and `--`."""
    values = {each.value.span: each.value.text for each in invocation.given if each.value}
    declared = invocation.spec.declared()
    for word in invocation.arguments:
        name = word.text.removesuffix(values.get(word.span, ""))
        is_long_option = name.startswith("--") and name.removesuffix("=") in declared
        if name.startswith("-") and not is_long_option and not _BUNDLE.fullmatch(name):
            raise CannotPin(_cannot_copy(invocation.program, name))


def _meaning(option: Option, names_by_meaning: dict[str, str]) -> str | None:
    spellings = set(option.names)
    return next((each for each, names in names_by_meaning.items() if spellings & set(names.split())), None)


def _spelling(option: Option, words: Sequence[Value]) -> str:
    """The name that the paste uses. A letter in a bundle is the option's first."""
    pasted = {word.text.partition("=")[0] for word in words}
    return next((name for name in option.names if name in pasted), option.names[0])


def _cannot_copy(program: str, option: str) -> str:
    return f"a copy cannot do what {program}'s {option[:40]} does"


def _literal(argument: Argument) -> str:
    if argument.value is None:
        raise CannotPin("its address or an option is only worked out as it runs")
    return argument.value


def _request(program: str, values: dict[str, list[str]]) -> Request:
    if len(values.get("url", ())) != 1:
        raise CannotPin("it does not name exactly one address")
    if others := set(values.get("method", ())) - {"GET"}:
        raise CannotPin(f"it makes a {min(others)[:20]} request")
    url = _url(values["url"][0])
    for protocols in values.get("protocols", ()):
        if protocols != "=https" or not url.lower().startswith("https:"):
            raise CannotPin("its --proto may rule the address out")
    most = values.get("redirects", [str(MOST_REDIRECTS)])[-1]
    if not re.fullmatch("[0-9]{1,6}", most):
        raise CannotPin("its limit on redirects is not a number")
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
        raise CannotPin("its address has characters that programs read in different ways")
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise CannotPin("its address is not an HTTP or HTTPS one")
    if "@" in parts.netloc:
        raise CannotPin(_LOGS_IN)
    return url


def _header(line: str) -> tuple[str, str]:
    header = _HEADER.fullmatch(line)
    if not header or _FRAMING_HEADER.fullmatch(header[1]):
        raise CannotPin("one of its headers cannot be sent as it is given")
    if _LOGIN_HEADER.search(header[1]):
        raise CannotPin(_LOGS_IN)
    return header[1], header[2]


def _target(target: Argument) -> Argument | None:
    if target.value in _STANDARD_OUTPUT:
        return None
    # wget expands a `~` that the shell has left alone, and curl a `#1`.
    if re.search(r"^~|#\d|^$", target.value) if target.value is not None else target.spelling is None:
        raise CannotPin("the name of its file is only worked out as it runs")
    return target


def _own_name(url: str) -> str:
    name = posixpath.basename(urlsplit(url).path)
    if "?" in url or not re.fullmatch(r"\w[\w.+-]*", name):
        raise CannotPin("the name of its file depends on the version of the program")
    return name
