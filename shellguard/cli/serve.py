"""`shellguard serve`: be a runner for others, and say who they are."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from shellguard.box.choose import choose_runner
from shellguard.box.is_local import is_loopback
from shellguard.box.runner import BoxFailed, OwnNotice, Runner, RunnerError
from shellguard.box.server.limits import DEFAULT_RATE, Capacity
from shellguard.box.server.listener import Certificate, bind
from shellguard.box.server.log import say
from shellguard.box.server.service import Service
from shellguard.box.server.users import Authenticator, UserStore, default_path
from shellguard.errors import ShellGuardError
from shellguard.guard.settings import load_settings
from shellguard.guard.settings.runners import LOCAL, find_token
from shellguard.supervisor.protocol import Job
from shellguard.ui.terminal.text import printable

DEFAULT_ADDRESS = "127.0.0.1:7431"
GUESSABLE_BELOW = 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]\n       %(prog)s add NAME | revoke NAME | people"
    flag = parser.add_argument_group("connections").add_argument
    flag(
        "--listen",
        metavar="HOST:PORT",
        type=_address,
        default=DEFAULT_ADDRESS,
        help="default %(default)s; port 0 takes any that is free",
    )
    flag("--tls-cert", metavar="PATH", type=Path, help="serve HTTPS with this certificate chain")
    flag("--tls-key", metavar="PATH", type=Path, help="its key, unless that is in the same file")
    flag("--allow-plain-http", action="store_true", help="off loopback too, as behind a TLS proxy")

    flag = parser.add_argument_group("tokens").add_argument
    where = "the file of names and hashed tokens, if not the one in the state folder"
    flag("--people", metavar="PATH", type=Path, help=where)
    flag(
        "--token-file", metavar="PATH", type=Path, help="read a shared token there, not from SHELLGUARD_TOKEN"
    )

    flag = parser.add_argument_group("boxes").add_argument
    flag("--runner", metavar="NAME_OR_URL", default=LOCAL, help="where they run (default %(default)s)")
    flag("--network", metavar="REACH", help="the most that a job can have: public, none or HOST,HOST")
    flag(
        "--allow-host",
        metavar="HOST:PORT",
        action="append",
        default=[],
        help="let boxes reach it although its address is not public; can be repeated",
    )

    flag = parser.add_argument_group("limits").add_argument
    flag("--max-runs", metavar="N", type=_at_least(1), default=4, help="boxes at once (default %(default)s)")
    flag("--max-runs-each", metavar="N", type=_at_least(1), help="of those, for one person (default half)")
    flag("--max-queue", metavar="N", type=_at_least(0), default=32, help="jobs waiting (default %(default)s)")
    flag(
        "--rate",
        metavar="N",
        type=_at_least(1),
        help=f"runs a minute for one person (default {DEFAULT_RATE})",
    )
    flag(
        "--grace",
        metavar="SECONDS",
        type=_at_least(0),
        default=25,
        help="for runs to finish after SIGTERM (default %(default)s)",
    )

    commands = parser.add_subparsers(title="people", dest="command", metavar="COMMAND", prog=parser.prog)
    for name, summary in {
        "add": "make a token for a person, and print it",
        "revoke": "withdraw a person's token, and end their runs",
        "people": "list who has a token",
    }.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("--people", metavar="PATH", type=Path, default=argparse.SUPPRESS, help=where)
        if name != "people":
            command.add_argument("name", metavar="NAME")


def main(args: argparse.Namespace) -> int:
    users = UserStore(args.people or default_path())
    match args.command:
        case "add":
            print(users.add(args.name))
            say(f'give that token to "{args.name}". It is not shown again: {users.path} has only its hash.')
        case "revoke":
            users.revoke(args.name)
            say(f'revoked "{args.name}". A server that reads {users.path} ends their runs now.')
        case "people":
            _list(users)
        case _:
            _serve(args, users)
    return 0


def _list(users: UserStore) -> None:
    dates = users.dates_added()
    for name in sorted(dates):
        print(f"{name:{max(map(len, dates))}}  added {printable(dates[name])}")
    if not dates:
        say(f"{users.path} names nobody. To add a person: shellguard serve add NAME")


def _serve(args: argparse.Namespace, users: UserStore) -> None:
    token = _shared_token(args.token_file, users)
    if args.tls_key and not args.tls_cert:
        raise ShellGuardError("--tls-key needs --tls-cert")
    tls = Certificate(args.tls_cert, args.tls_key) if args.tls_cert else None
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise ShellGuardError("the server is not installed. In the checkout, run: ./install.sh --with server")
    from shellguard.box.server.process import Server

    # Without the team's runner, which may well be this very server.
    runner = choose_runner(
        args.runner, reach=args.network, allow_hosts=tuple(args.allow_host), settings=load_settings()
    )
    capacity = Capacity(args.max_runs, args.max_queue, args.max_runs_each, args.rate)
    service = Service(runner, Authenticator(users, token, capacity), capacity)
    with bind(*args.listen) as listener:
        if not tls and not is_loopback(listener.getsockname()[0]):
            _check_plain_http(allowed=args.allow_plain_http)
        _prepare(runner)
        runner.warm_up()
        Server(service, listener, tls, args.grace).serve_until_stopped()


def _shared_token(file: Path | None, users: UserStore) -> str | None:
    token = find_token(file)
    # With nobody in it, the file still shows that the owner means to add people while the server runs.
    if not users.names_by_digest() and token is None and not users.path.exists():
        raise ShellGuardError(
            "a runner needs a token. Make one for each person:\n"
            "  shellguard serve add NAME\n"
            "or one for the server and all its clients to share:\n"
            '  export SHELLGUARD_TOKEN="$(head -c 24 /dev/urandom | base64)"'
        )
    if token and len(token) < GUESSABLE_BELOW:
        say(f"the token has fewer than {GUESSABLE_BELOW} characters; whoever guesses it runs code here")
    return token


def _check_plain_http(*, allowed: bool) -> None:
    if not allowed:
        raise ShellGuardError(
            "off loopback, plain HTTP would show tokens and pastes to the network. Add --tls-cert and "
            "--tls-key or, to go on without them, as behind a TLS proxy, add --allow-plain-http."
        )
    say("this is plain HTTP, open to the network: put a TLS proxy in front, or tokens can be read")


def _prepare(runner: Runner) -> None:
    """Clear away what a crash left, and try a box: the owner should hear of a fault, not a client."""
    say(f'runner "{runner.name}" is {runner.boundary}')
    if runner.remote and runner.advice:
        say(runner.advice)
    try:
        runner.reap()
    except RunnerError as error:
        say(f"could not look for boxes left by an earlier server: {error}")
    try:
        for event in runner.run(Job("true")):
            if isinstance(event, OwnNotice):
                say(event.message)
    except BoxFailed as error:
        if runner.name != LOCAL:
            raise
        raise ShellGuardError(f"this machine cannot be a runner yet: {error.cause}") from None


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"expected HOST:PORT, such as {DEFAULT_ADDRESS}")
    return host.strip("[]") or "127.0.0.1", int(port)


def _at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= 1_000_000:
            raise argparse.ArgumentTypeError(f"expected a whole number, from {least} to a million")
        return int(text)

    return count
