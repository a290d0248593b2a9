"""`shellguard serve`: be a remote runner."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.policy.token import find_token
from shellguard.runners import Job, Runner, choose_runner
from shellguard.runners.base import BoxFailed
from shellguard.runners.remote import is_loopback

DEFAULT_ADDRESS = "127.0.0.1:7431"
DEFAULT_MAX_RUNS = 4
GUESSABLE_BELOW = 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--listen",
        metavar="HOST:PORT",
        type=_address,
        default=DEFAULT_ADDRESS,
        help="default %(default)s; port 0 takes any that is free",
    )
    parser.add_argument(
        "--token-file", metavar="PATH", type=Path, help="read the token there, not from SHELLGUARD_TOKEN"
    )
    parser.add_argument(
        "--max-runs",
        metavar="N",
        type=_count,
        default=DEFAULT_MAX_RUNS,
        help="how many boxes may run at once (default %(default)s)",
    )


def main(args: argparse.Namespace) -> int:
    token = find_token(args.token_file)
    if token is None:
        raise ShellGuardError(
            "a runner needs a token. Make one, and give the same to each client:\n"
            '  export SHELLGUARD_TOKEN="$(head -c 24 /dev/urandom | base64)"'
        )
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise ShellGuardError("the server is not installed. In the checkout, run: ./install.sh --with server")
    from shellguard.server.process import Server, listen

    runner = choose_runner("local")
    _prove_boxes_work(runner)
    server = Server(runner, token, args.max_runs)
    with listen(*args.listen) as listener:
        host, port = listener.getsockname()[:2]
        if len(token) < GUESSABLE_BELOW:
            _say(f"the token has fewer than {GUESSABLE_BELOW} characters; whoever guesses it runs code here")
        if not is_loopback(host):
            _say("this is plain HTTP, open to the network: put a TLS proxy in front, or tokens can be read")
        _say(f"listening on http://{f'[{host}]' if ':' in host else host}:{port}")
        server.run([listener])
    return 0


def _prove_boxes_work(runner: Runner) -> None:
    """The owner should hear of it now, not a client later."""
    try:
        list(runner.run(Job("true")))
    except BoxFailed as error:
        raise ShellGuardError(f"this machine cannot be a runner yet: {error.cause}") from None


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"expected HOST:PORT, such as {DEFAULT_ADDRESS}")
    return host.strip("[]") or "127.0.0.1", int(port)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number, 1 or more")
    return int(text)


def _say(words: str) -> None:
    print("shellguard:", words, file=sys.stderr, flush=True)
