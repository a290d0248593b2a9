import argparse
import re
import shlex
from importlib import import_module

import pytest

from shellguard.cli import COMMANDS, overview
from shellguard.cli.complete import SOURCES, offers_for
from shellguard.guard import trust
from tests.hooks.shell.conftest import name, program, pytest_generate_tests, start  # noqa: F401
from tests.hooks.shell.session import SETTINGS

RUNNERS = 'version = 1\n[runners.laboratory]\nurl = "ssh://127.0.0.1"\n'
STRICT = {"bash": "set -u", "zsh": "setopt no_unset sh_word_split", "fish": ""}
COMPINIT = "autoload -U compinit; compinit -u -D"


def offered(line):
    *before, typed = shlex.split(f"{line}|")
    offers = offers_for(before, typed.removesuffix("|"))
    return "files" if offers is None else " ".join(offers)


def configure(home, settings):
    (home / SETTINGS).parent.mkdir(parents=True, exist_ok=True)
    (home / SETTINGS).write_text(settings)


def parsers():
    def with_those_below(words, parser):
        yield words, parser
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for word, below in action.choices.items():
                    yield from with_those_below([*words, word], below)

    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f"shellguard.cli.{command}").configure(parser)
        yield from with_those_below([command], parser)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", " ".join(COMMANDS)),
        ("ru", "run runners rules"),
        ("hook ", ""),
        ("init ", "bash zsh fish"),
        ("check --shell f", "fish"),
        ("check --shell=z", "zsh"),
        ("check --json=", ""),
        ("check --json --shell=zsh 'ls' --", "--help --text-only --online"),
        ("check -- --", ""),
        ("scan a b ", "files"),
        ("scan --format sarif ", "files"),
        ("run --file ", "files"),
        ("run --timeout ", ""),
        ("run --with a --wi", "--with"),
        ("run --runner l", "local laboratory"),
        ("runners re", "remove"),
        ("runners remove ", "laboratory"),
        ("rules look-alike-h", "look-alike-host"),
        ("trust approve ", "files"),
        ("log l", "last"),
    ],
)
def test_what_is_offered(home, line, words):
    configure(home, RUNNERS)
    assert offered(line) == words


def test_every_option_that_help_shows_is_offered():
    for words, parser in [([], overview()), *parsers()]:
        shown = re.findall(r"(?m)^  (?:-\w(?: \S+)?, )?(--[\w-]+)", parser.format_help())
        assert sorted(offers_for(words, "--")) == sorted(shown), words


def test_every_source_of_values_belongs_to_an_argument_and_answers():
    arguments = {(" ".join(words), each.metavar) for words, parser in parsers() for each in parser._actions}
    assert set(SOURCES) <= arguments
    assert all(isinstance(source(), dict) for source in SOURCES.values())


def test_what_is_remembered_is_offered_with_its_text():
    entry = trust.remember_command("dropdb dev", "bash", 3600)
    assert offers_for(["trust", "revoke"], "") == {entry.id: "dropdb dev"}


def test_a_broken_file_or_a_url_with_a_password_is_no_offer(home, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_RUNNER", "https://me:word@127.0.0.1")
    assert "word" not in offered("run --runner ")
    configure(home, "version = ")
    assert offered("run --runner ") == ""


def assert_tab(shell, typed, completed):
    """Tab is pressed at the end, unless `typed` has one."""
    shell.send(f"shellguard {typed}" + "\t" * ("\t" not in typed))
    shell.wait_until(lambda: shell.text.endswith(f"> shellguard {completed}"), completed)
    shell.send("\x15")
    shell.wait_until(lambda: shell.text.endswith(">"), "an empty line")


def press_tab_in(shell, home):
    configure(home, RUNNERS)
    (shell.folder / "my guide.md").touch()
    (shell.folder / "trumpet").touch()
    assert_tab(shell, "tru", "trust")
    assert_tab(shell, "nothing\t.", "nothing.")
    assert_tab(shell, "scan --format=sa", "scan --format=sarif")
    assert_tab(shell, "scan my", r"scan my\ guide.md")
    assert_tab(shell, "run --allow-host a:1 --runner lab", "run --allow-host a:1 --runner laboratory")
    assert_tab(shell, "check 'a b' --js", "check 'a b' --json")


def test_tab_in_a_real_shell(start, name, home):  # noqa: F811
    shell = start(before=STRICT[name])
    press_tab_in(shell, home)
    if shell.name != "zsh":  # without compinit, it knows no file after an equals sign
        assert_tab(shell, "run --file=tr", "run --file=trumpet")


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.shells("zsh")
def test_tab_with_compinit(start, home, when):  # noqa: F811
    shell = start(**{when: COMPINIT})
    press_tab_in(shell, home)
    assert_tab(shell, "run --file=tr", "run --file=trumpet")
    shell.send("shellguard runn\t")
    shell.wait_for("shellguard runners")
    shell.send("\t")
    shell.wait_for("make a harmless run")
