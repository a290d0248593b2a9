"""The argument parser, whose help ends in examples."""

import argparse
from functools import partial

from shellguard.lazy import Any

EXAMPLES = {
    "shellguard": {
        "shellguard tour": "start here",
        "shellguard explain 'tar -xzf go.tgz -C /usr/local'": "what would this do?",
        "shellguard run --help": "each command has options and examples of its own",
    },
    "init": {"shellguard init zsh": "the hook for zsh"},
    "check": {
        "shellguard check 'git clean -fdx'": "would the hook stop it?",
        "shellguard check --json --shell fish 'rm -r ~/old'": "the same for programs, read as fish",
    },
    "explain": {"shellguard explain 'cd /srv/app && sudo rm -rf logs'": "two steps, with the path resolved"},
    "scan": {
        "shellguard scan README.md docs": "a guide, and all in a folder",
        "shellguard scan --format sarif .": "for a code-scanning service",
        "shellguard scan --policy .shellguard.toml .": "in CI, where nobody has approved the team's policy",
    },
    "run": {
        "shellguard run 'echo hello >> ~/.bashrc'": "try it, and see the change",
        "shellguard run --network public --file install.sh": "let it download",
        "shellguard run --project 'make test'": "try it on a copy of this project",
        "shellguard run --with src --get src/dist 'make -C src'": "send a folder, and bring one back",
    },
    "apply": {
        "shellguard apply": "read the diff, then apply it, pick files or discard it",
        "shellguard apply --yes": "write all that need not be picked by name",
    },
    "undo": {
        "shellguard undo": "see what would come back, then bring it back",
        "shellguard undo --list": "the copies that are kept",
    },
    "wrap": {
        "shellguard wrap ssh web-1": "log in as usual; a risky paste opens the card here",
        "shellguard wrap docker exec -it db psql": "pastes are read as SQL",
    },
    "agents": {
        "shellguard agents": "which agents are guarded",
        "shellguard agents add claude": "judge each command before Claude Code runs it",
    },
    "runners": {
        "shellguard runners add lab ssh://me@lab": "boxes on a machine of yours",
        "shellguard runners add team https://runner.example.com": "a team's server; asks for your token",
        "shellguard runners build": "a Debian system for boxes here",
    },
    "serve": {
        "shellguard serve add NAME": "print a token for one person",
        "shellguard serve --listen 127.0.0.1:7431 --runner container": "serve, with containers behind it",
    },
    "rules": {"shellguard rules download-and-run": "one rule, with its examples"},
    "trust": {
        "shellguard trust": "what is remembered, and until when",
        "shellguard trust approve": "read this repository's policy, and put it in force",
        "shellguard trust revoke 3fa9c1d2": "be asked about that one again",
        "shellguard trust revoke --all": "forget everything",
    },
    "log": {
        "shellguard log": "the latest cards and runs",
        "shellguard log last": "the newest in full, with its report",
        "shellguard log --json -n 0": "all of it, for programs",
    },
    "tour": {"shellguard tour": "press the keys yourself", "shellguard tour | less": "only read it"},
    "doctor": {"shellguard doctor": "after installing, or when a paste gets no hint"},
    "uninstall": {"shellguard uninstall": "remove the program, and its lines in your rc files"},
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Each added argument makes a formatter, which would import shutil to learn the terminal's width.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)

    def format_usage(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_usage()

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        examples = EXAMPLES.get(self.prog.removeprefix("shellguard "), {})
        rows = "".join(f"  {line}\n      {purpose}\n" for line, purpose in examples.items())
        return super().format_help() + (rows and f"\nexamples:\n{rows}")
