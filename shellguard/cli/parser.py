"""The argument parser, whose help ends in examples."""

import argparse
from functools import partial
from typing import Any


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Each added argument makes a formatter, which would import shutil to learn the terminal's width.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)

    def format_usage(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_usage()

    def format_help(self) -> str:
        from shellguard.cli.examples import examples_for

        self.formatter_class = argparse.HelpFormatter
        return super().format_help() + examples_for(self.prog.removeprefix("shellguard "))
