import argparse
import shlex
from importlib import import_module

import pytest

from shellguard.cli import COMMANDS, main


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_ends_in_examples_that_the_command_accepts(command, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["shellguard", *command.split(), "--help"])
    with pytest.raises(SystemExit, match="0"):
        main()
    lines = capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()[::2]
    assert lines
    for line in lines:
        program, name, *arguments = shlex.split(line.partition(" | ")[0])
        assert (program, name) == ("shellguard", command or name)
        parser = argparse.ArgumentParser(add_help=False)
        parser.add_argument("--help", action="store_true")
        import_module(f"shellguard.cli.{name}").configure(parser)
        parser.parse_args(arguments)
