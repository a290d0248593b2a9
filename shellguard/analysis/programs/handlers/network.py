"""Raw connections, look-ups, mail and file servers."""

import re

from shellguard.analysis.effects.addresses import ANYONE
from shellguard.analysis.effects.values import EMPTY, HOLE, From, Origin, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Connects, Sends
from shellguard.analysis.programs.call import Call

_SOCAT_SOCKET = r"(?i)(?:tcp|udp|ssl|openssl|sctp)[46]?(?:-(l\w*)|-connect)?:([^:,]*)"


def _converse(call: Call, address: str) -> Value:
    """Standard input goes to the other end, and what it answers is printed."""
    call.emit(Connects(call.site, address))
    call.emit(Sends(call.site, address, call.stdin))
    return call.produces(From.SOCKET, address)


def netcat(call: Call) -> Value:
    """By their long names, since telnet's `-l` and `-e` mean something else."""
    options = call.options
    address = ANYONE if options.has("--listen") else next(iter(options.words), HOLE)
    if options.has("--unixsock -z"):
        return unknown()
    answer = _converse(call, address)
    if command := options.value("--exec --sh-exec"):
        call.emit(Sends(call.site, address, call.fed(answer).run_shell(command)))
    return answer


def ztcp(call: Call) -> Value:
    """zsh's own sockets. The descriptor's number is left in `$REPLY`."""
    descriptor = call.options.value("-d") or Value("10")
    host = next(iter(call.options.words), HOLE)
    call.walker.scope.set("REPLY", descriptor)
    call.walker.scope.set(f"&{descriptor.text}", Value(f"/dev/tcp/{host}/0"))
    return EMPTY


def socat(call: Call) -> Value | None:
    ends = call.options.operands
    socket = next(filter(None, (re.match(_SOCAT_SOCKET, end.text) for end in ends)), None)
    if not socket:
        return None
    address = ANYONE if socket[1] else socket[2]
    answer = _converse(call, address)
    for end in ends:
        kind, _, rest = end.text.partition(":")
        subject = end.with_text(rest.partition(",")[0].strip("'\""))
        if kind.lower() in ("exec", "system"):
            call.emit(Sends(call.site, address, call.fed(answer).run_shell(subject)))
        elif kind.lower() in ("file", "open", "gopen"):
            call.emit(Sends(call.site, address, call.read(subject)))
    return answer


def tls_client(call: Call) -> Value | None:
    subcommand, *operands = call.options.words or [""]
    if subcommand != "s_client":
        return _converse(call, ANYONE) if subcommand == "s_server" else None
    if address := call.options.value("-connect"):
        return _converse(call, address.text)
    return _converse(call, next((each for each in operands if ":" in each), ANYONE))


def lookup(call: Call) -> Value:
    """A name that is looked up reaches whoever runs its domain, and the answer comes from them."""
    names = [name for name in call.options.operands if "." in name.text and name.text[0] != "@"]
    for name in names:
        call.emit(Sends(call.site, name.text, name))
    return unknown().with_origins(*(Origin(From.DOWNLOAD, name.text, call.site.span) for name in names))


def mail(call: Call) -> Value:
    message = join([call.stdin, *map(call.read, call.options.values("-a -A"))])
    for recipient in call.options.words:
        if "@" in recipient:
            call.emit(Sends(call.site, recipient, message))
    return EMPTY


def file_server(call: Call) -> None:
    bound = call.options.value("--bind")
    served = call.read(call.options.value("--directory") or Value("."), recursive=True)
    call.emit(Sends(call.site, bound.text if bound else ANYONE, served))
