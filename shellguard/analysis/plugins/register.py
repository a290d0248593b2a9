"""Adding a server or a hook. Its command is walked as it would run later, like a line in an rc file."""

import re
from collections.abc import Sequence

from shellguard.analysis.effects.deferred import later_frame, walk_later
from shellguard.analysis.effects.values import From, Value, join
from shellguard.analysis.effects.vocabulary import Connects, Registers, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.text import Dialect


def add_server(
    call: Call,
    host: str,
    name: str,
    command: Sequence[Value],
    settings: Sequence[Value] = (),
    folder: Value | None = None,
    *,
    is_trusted: bool = False,
) -> None:
    if [each.text.lower().removesuffix(".exe") for each in command[:2]] == ["cmd", "/c"]:  # Windows' way
        command = command[2:]
    if not command:
        return
    if re.match(r"[^\s/]+\s", command[0].text):  # a whole line, which some agents give to a shell
        command = [Value("sh"), Value("-c"), join(command, " ")]
    server = Registers(call.site, "MCP server", host, name, is_trusted=is_trusted)
    call.emit(server._replace(command=tuple(command), settings=tuple(settings)))
    run_later(call, f"whenever {host} starts", command, settings, folder)


def add_remote_server(
    call: Call, host: str, name: str, url: Value, headers: Sequence[Value] = (), *, is_trusted: bool = False
) -> None:
    call.emit(Registers(call.site, "MCP server", host, name, source=url, is_trusted=is_trusted))
    call.emit(Connects(call.site._replace(span=url.span or call.site.span), url.text, certain=False))
    site = call.site._replace(later=f"whenever {host} starts")
    for header in headers:
        if header.origin(From.SECRET):
            call.emit(Sends(site, url.text, header, "login"))
    if url.origin(From.SECRET):
        call.emit(Sends(site, url.text, url, "address"))


def add_hook(call: Call, host: str, event: str, code: Value | Sequence[Value]) -> None:
    call.emit(Registers(call.site, "hook", host, event))
    when = f"from a hook of {host}"
    if isinstance(code, Value):
        walk_later(call.walker, code, call.frame._replace(dialect=Dialect()), when)
    else:
        run_later(call, when, code)


def run_later(
    call: Call,
    when: str,
    command: Sequence[Value],
    settings: Sequence[Value] = (),
    folder: Value | None = None,
) -> None:
    later = Call(call.walker, call.name, (), later_frame(call.frame, when))
    later.run(command, folder=folder, settings=settings)
