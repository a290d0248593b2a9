"""`shellguard runners`: list the places where a paste can be tried, and set them up."""

import argparse
import getpass
import os
import sys
from pathlib import Path

from shellguard.box import manage
from shellguard.box.choose import built_root, choose_runner, default_name, runner_names, shown_name
from shellguard.box.runner import Runner, RunnerError
from shellguard.box.selftest import self_test
from shellguard.errors import ShellGuardError
from shellguard.guard.settings import load_settings
from shellguard.guard.settings.runners import LOCAL, VARIABLE
from shellguard.guard.team.runner import with_team_runner
from shellguard.ui.terminal.prose import print_row

_KINDS = {
    LOCAL: "a bubblewrap box on this machine; the weakest boundary, and needs no set-up",
    "ssh://HOST": "a box on any Linux host of yours that has Python, bubblewrap and strace",
    "container": "a podman or docker container, under gVisor or Kata where there is one",
    "kubernetes": "one Pod for each run",
    "e2b": "a one-shot cloud VM, from an E2B API key",
    "https://HOST": "a team's `shellguard serve`, with any of these behind it",
}
_TOKEN_VARIABLES = {"server": VARIABLE, "e2b": "E2B_API_KEY"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list)
    actions = parser.add_subparsers(metavar="ACTION")

    add = actions.add_parser("add", help="set one up, and keep it if a test run works")
    add.add_argument("name", metavar="NAME")
    add.add_argument("target", metavar="URL_OR_KIND")
    add.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="one of its settings")
    add.epilog = "A token is asked for, or read from standard input; it is never an argument."
    add.set_defaults(action=_add)

    test = actions.add_parser("test", help="make a harmless run")
    test.add_argument("name", metavar="NAME_OR_URL", nargs="?", help="the default runner if left out")
    test.set_defaults(action=lambda args: _try_out(choose_runner(args.name)))

    remove = actions.add_parser("remove", help="forget one, and its token")
    remove.add_argument("name", metavar="NAME")
    remove.set_defaults(action=_remove)

    default = actions.add_parser("default", help="print the default runner's name, or choose another")
    default.add_argument("name", metavar="NAME", nargs="?")
    default.set_defaults(action=_default)

    build = actions.add_parser("build", help="build a Debian system for boxes, in which installers work")
    build.add_argument("path", metavar="PATH", nargs="?", type=Path, help="if not where `local` looks for it")
    build.add_argument("--mirror", metavar="URL", help="where Debian's packages come from")
    build.set_defaults(action=_build)


def main(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def _list(_: argparse.Namespace) -> None:
    default = _default_name()
    names = runner_names()
    labels = {name: f"{'*' if name == default else ' '} {shown_name(name)}" for name in names}
    width = max(map(len, [*labels.values(), *(f"  {kind}" for kind in _KINDS)])) + 2
    print("Your runners (* is the default):")
    for name, label in labels.items():
        print_row(label.ljust(width), _boundary(name))
    if names[0] != default:
        print_row("", f'Until you choose a default, the card offers "{names[0]}" first.')
    print("\nKinds, for `shellguard runners add NAME URL_OR_KIND`:")
    for kind, summary in _KINDS.items():
        print_row(f"  {kind}".ljust(width), summary)


def _default_name() -> str:
    return default_name(with_team_runner(load_settings()))


def _boundary(name: str) -> str:
    try:
        return choose_runner(name).boundary
    except RunnerError as error:
        return f"cannot be used: {error}"


def _add(args: argparse.Namespace) -> None:
    try:
        is_default = manage.add_runner(
            args.name, args.target, args.set, ask_for_token=_ask_for_token, try_out=_try_out
        )
    except RunnerError as error:
        raise RunnerError(f"{error}\nThe runner was not added.") from None
    if is_default:
        _announce_default(f'Added "{args.name}" as the default runner.')
    else:
        print(f'Added "{args.name}". To make it the default: shellguard runners default {args.name}')


def _ask_for_token(kind: str) -> str:
    variable = _TOKEN_VARIABLES[kind]
    at_hand = os.environ.get(variable, "").strip()
    if sys.stdin and sys.stdin.isatty():
        shortcut = f", or Enter for the one in {variable}" if at_hand else ""
        try:
            token = getpass.getpass(f"Its token (not shown){shortcut}: ").strip() or at_hand
        except EOFError:
            token = ""
    else:
        # The variable comes last: it may hold another server's token.
        token = (sys.stdin.readline(4096).strip() if sys.stdin else "") or at_hand
    if not token:
        raise ShellGuardError(
            f"it needs a token. Give it on standard input, in {variable}, or as --set token_file=PATH."
        )
    return token


def _try_out(runner: Runner) -> None:
    print_row("", f'"{runner.name}" is {runner.boundary}')
    for sentence in self_test(runner, lambda waiting: print_row("  ", waiting)).sentences:
        print_row("  ", sentence)


def _remove(args: argparse.Namespace) -> None:
    manage.remove_runner(args.name)
    print_row("", f'Removed "{args.name}". The default runner is "{shown_name(_default_name())}".')


def _default(args: argparse.Namespace) -> None:
    if args.name is None:
        print_row("", shown_name(_default_name()))
    else:
        manage.make_default(args.name)
        _announce_default(f'The default runner is now "{args.name}".')


def _announce_default(words: str) -> None:
    print_row("", words)
    if with_team_runner(load_settings()).is_runner_locked:
        print_row("", f'The system\'s policy locks the runner, so "{_default_name()}" stays the default.')
    elif os.environ.get("SHELLGUARD_RUNNER"):
        print("SHELLGUARD_RUNNER is set, and wins over that until you unset it.")


def _build(args: argparse.Namespace) -> None:
    from shellguard.box.rootfs import build_root

    path = (args.path or built_root()).absolute()
    build_root(path, mirror=args.mirror)
    use = (
        f'To use it, put root = "{path}" in the settings.' if args.path else "Boxes here use it from now on."
    )
    print_row("", f"Built {path}. {use}")
