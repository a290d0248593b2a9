"""A program that is in no table may still say plainly that it destroys something."""

from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.usage import Usage
from shellguard.lazy import regex

_ABOUT_A_WORD = frozenset("man info tldr apropos whatis whereis type help say cowsay figlet".split())
_CAN_BE_FETCHED_AGAIN = "!cache|caches|logs|sessions"
_NO_QUESTIONS = "--yes|--confirm|--no-confirm|--no-prompt|--auto-approve|--force"
_PATTERNS = (
    f"... destroy|destroy-*|wipe|wipe-*|nuke|drop|drop-*|purge|purge-*|factory-reset {_CAN_BE_FETCHED_AGAIN}",
    f"... delete|delete-*|erase|terminate|truncate {_NO_QUESTIONS} {_CAN_BE_FETCHED_AGAIN}",
)
# A tool asks for these when what follows cannot be undone.
_OATHS = ("really-mean", "i-know-what", "data-loss", "i-am-sure", "i-understand")
_VERBS = "destroy|wipe|nuke|drop|purge|factory-reset|delete|erase|terminate|truncate"
_CLUE = regex("|".join([_VERBS, *_OATHS]))  # spares most commands the patterns


def run_unlisted(call: Call) -> None:
    if not call.arguments or call.name in _ABOUT_A_WORD or not call.name[:1].islower():
        return
    if not _CLUE.search(" ".join(call.words).lower()):
        return
    # Further on, such a word is more likely a name or a message than a subcommand.
    subcommands = Usage(
        [each for index, each in enumerate(call.arguments) if index < 3 or each.text[:1] == "-"]
    )
    has_oath = any(word.startswith("--") and oath in word for word in call.words for oath in _OATHS)
    if not subcommands.only_looks and (
        has_oath or any(subcommands.match(each) is not None for each in _PATTERNS)
    ):
        call.changes(Change.DATA, f"tells {call.name} to destroy something")
