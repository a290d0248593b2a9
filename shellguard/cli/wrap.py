"""`shellguard wrap`"""

from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def configure(parser: "ArgumentParser") -> None:
    parser.add_argument("command", metavar="COMMAND", help="such as ssh, docker, kubectl, sudo or psql")
    parser.add_argument("arguments", metavar="ARGUMENT", nargs="...", help="passed on as they are")
    parser.epilog = "Nothing is installed on the other side. Without a terminal it only runs the command."


def shortcut(arguments: list[str]) -> int | None:
    """argparse would delay the start, and drop a `--` that is the command's own."""
    command = arguments[1:] if arguments[:1] == ["--"] else arguments
    return _wrap(command) if command and not command[0].startswith("-") else None


def main(args: "Namespace") -> int:
    return _wrap([args.command, *args.arguments])


def _wrap(command: list[str]) -> int:
    from shellguard.hooks.wrap.session import wrap

    return wrap(command)
