"""`shellguard tour`"""

import argparse
import io
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Runs nothing outside a box on this machine, contacts no host, and leaves nothing behind. "
        "Without a terminal it prints the cards."
    )


def main(_: argparse.Namespace) -> int:
    from shellguard.setup.tour import has_terminal, read_out, walk  # not for --help or Tab

    if isinstance(sys.stdout, io.TextIOWrapper):  # the examples are not ASCII, and a locale can be
        sys.stdout.reconfigure(errors="replace")
    if has_terminal():
        walk()
    else:
        read_out()
    return 0
