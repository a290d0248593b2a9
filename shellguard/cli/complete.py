"""`shellguard complete`: what Tab offers, read off the commands' own parsers.

The arguments are the shell's name and the words of the line, the last one being what is typed of the word
under the cursor. The answer's first line is `files`, for the shell to complete a path, or `words`. Then each
line is a word that fits, a tab and its meaning. Shells that stay open across an upgrade still ask this way.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from shellguard.analysis.text import SHELLS
from shellguard.cli import COMMANDS
from shellguard.errors import ShellGuardError
from shellguard.ui.terminal.text import printable

Offers = dict[str, str]  # each word, and what it means

_MOST_LOGGED = 20
_LONGEST_MEANING = 80
_MANY = (argparse.ZERO_OR_MORE, argparse.ONE_OR_MORE)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=SHELLS)
    parser.add_argument("words", nargs=argparse.REMAINDER)


def main(args: argparse.Namespace) -> int:
    *before, typed = args.words[1:] or [""]
    offers = offers_for(list(_rejoined(before)) if args.shell == "bash" else before, typed)
    rows = [
        f"{word}\t{printable(' '.join(meaning.split()))[:_LONGEST_MEANING]}"
        for word, meaning in (offers or {}).items()
        if word.isprintable()
    ]
    answer = "\n".join(["files" if offers is None else "words", *rows, ""])
    sys.stdout.buffer.write(answer.encode())
    return 0


def offers_for(before: Sequence[str], typed: str) -> Offers | None:
    """The words that can follow `before` and start with `typed`. None where a path goes."""
    if not before:
        own = {"--help": "list the commands", "--version": "print the version"}
        return _starting(own if typed.startswith("-") else COMMANDS, typed)
    if before[0] not in COMMANDS:
        return {}
    line = _Line(before[0])
    for word in before[1:]:
        line.take(word)
    if line.is_option(typed) and "=" in typed:
        option, _, typed = typed.partition("=")
        line.take(option)
        if not line.awaiting:
            return {}
    if line.is_option(typed):
        return _starting(line.options(), typed)
    offers = line.values()
    if offers == {} and line.is_option("-"):  # where nothing else fits, show what the command can do
        offers = line.options()
    return None if offers is None else _starting(offers, typed)


class _Line:
    """How far the words so far have come through a command's parser, which argparse keeps to itself."""

    def __init__(self, command: str) -> None:
        parser = argparse.ArgumentParser()
        import_module(f"shellguard.cli.{command}").configure(parser)
        self._command = command
        self._enter(parser)

    def _enter(self, parser: argparse.ArgumentParser) -> None:
        self._parser = parser
        self._positionals = [action for action in parser._actions if not action.option_strings]
        self._given: set[argparse.Action] = set()
        self._past_options = False
        self.awaiting: argparse.Action | None = None  # an option whose value comes next

    def is_option(self, word: str) -> bool:
        return word.startswith("-") and not (self._past_options or self.awaiting)

    def take(self, word: str) -> None:
        if self.awaiting:
            self.awaiting = None
        elif word == "--":
            self._past_options = True
        elif self.is_option(word):
            if option := self._parser._option_string_actions.get(word.partition("=")[0]):
                self._given.add(option)
                self.awaiting = option if option.nargs != 0 and "=" not in word else None
        elif self._positionals:
            action = self._positionals[0]
            self._given.add(action)
            if isinstance(action, argparse._SubParsersAction) and word in action.choices:
                self._command += f" {word}"
                self._enter(action.choices[word])
            elif action.nargs not in _MANY:
                del self._positionals[0]

    def options(self) -> Offers:
        spent = {action for action in self._given if not isinstance(action, argparse._AppendAction)}
        for group in self._parser._mutually_exclusive_groups:
            if self._given.intersection(group._group_actions):
                spent.update(group._group_actions)
        return {
            name: (action.help or "") % vars(action)
            for name, action in self._parser._option_string_actions.items()
            if name.startswith("--") and action not in spent and action.help != argparse.SUPPRESS
        }

    def values(self) -> Offers | None:
        action = self.awaiting or next(iter(self._positionals), None)
        if action is None:
            return {}
        if isinstance(action, argparse._SubParsersAction):
            return {choice.dest: choice.help or "" for choice in action._choices_actions}
        if action.choices:
            return dict.fromkeys(map(str, action.choices), "")
        if action.type is Path:
            return None
        with suppress(ShellGuardError):  # Tab is no time to tell of a broken file
            return SOURCES.get((self._command, str(action.metavar)), dict)()
        return {}


def _rejoined(words: Sequence[str]) -> Iterator[str]:
    """bash breaks words at these signs too. A value that is still to come is left as a word of its own."""
    whole, joins = "", False
    for index, word in enumerate(words):
        is_sign = bool(word) and not word.strip("=:@")
        if index and not (joins or is_sign):
            yield whole
            whole = ""
        whole, joins = whole + word, is_sign
    if words:
        yield whole.removesuffix("=")


def _starting(offers: Offers, typed: str) -> Offers:
    return {word: meaning for word, meaning in offers.items() if word.startswith(typed)}


def _own_runners() -> Offers:
    from shellguard.guard.settings import load_settings

    return {name: entry.kind for name, entry in load_settings().runners.items()}


def _runners() -> Offers:
    from shellguard.box.choose import runner_names

    # One that is given by its URL can hold a password.
    return {name: "" for name in runner_names() if "://" not in name} | _own_runners()


def _kinds_of_runner() -> Offers:
    from shellguard.box.choose import UNADDRESSED_KINDS

    return dict.fromkeys(UNADDRESSED_KINDS, "")


def _reaches() -> Offers:
    return {"public": "any public address", "none": "no network"}


def _users() -> Offers:
    from shellguard.box.server.users import UserStore, default_path

    return {name: f"added {day}" for name, day in UserStore(default_path()).dates_added().items()}


def _rules() -> Offers:
    from shellguard.analysis.rules import RULES
    from shellguard.guard.team.in_force import load_policies

    policies = load_policies()
    added = {each.id: str(each.level) for policy in policies.files for each in policy.rules}
    return {name: str(policies.level_of(rule)) for name, rule in RULES.items()} | added


def _trusted() -> Offers:
    from shellguard.guard.trust import store

    return {entry.id: entry.what for entry in store.load()}


def _logged() -> Offers:
    from shellguard.guard.log import store

    recent = store.read().entries[-_MOST_LOGGED:]
    return {"last": "the newest"} | {entry["id"]: entry["text"] for entry in recent}


def _trials() -> Offers:
    from shellguard.box.project import trials

    return {each: trials.load(each).text for each in trials.shelf().ids()}


def _copies() -> Offers:
    from shellguard.guard.undo import records

    return {each: records.load(each).text for each in records.shelf().ids()[:_MOST_LOGGED]}


# The values that no parser can list, by command and metavar. Each source imports only when it is asked.
SOURCES: dict[tuple[str, str], Callable[[], Offers]] = {
    ("run", "NAME_OR_URL"): _runners,
    ("run", "public|none|HOSTS"): _reaches,
    ("apply", "ID"): _trials,
    ("undo", "ID"): _copies,
    ("runners add", "URL_OR_KIND"): _kinds_of_runner,
    ("runners test", "NAME_OR_URL"): _runners,
    ("runners remove", "NAME"): _own_runners,
    ("runners default", "NAME"): _runners,
    ("serve", "NAME_OR_URL"): _runners,
    ("serve", "REACH"): _reaches,
    ("serve revoke", "NAME"): _users,
    ("rules", "ID"): _rules,
    ("trust revoke", "ID"): _trusted,
    ("log", "ID"): _logged,
}
