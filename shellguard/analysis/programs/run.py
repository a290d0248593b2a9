"""What a call does: the rows of its program's spec that fit, then its handler."""

from shellguard.analysis.effects.values import From, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import Match, match, matching
from shellguard.analysis.programs.spec import Usage, handler_named, spec_of
from shellguard.lazy import regex

_ABOUT_A_WORD = frozenset("man info tldr apropos whatis whereis type help say cowsay figlet".split())
_CAN_BE_FETCHED_AGAIN = ["cache", "caches", "logs", "sessions"]
_NO_QUESTIONS = ["--yes", "--confirm", "--no-confirm", "--no-prompt", "--auto-approve", "--force"]
_DESTROYS = "destroy destroy-* wipe wipe-* nuke drop drop-* purge purge-* factory-reset".split()
_DELETES = "delete delete-* erase terminate truncate".split()
_PLAINLY_DESTRUCTIVE = (
    Usage([["..."], _DESTROYS], [], [_CAN_BE_FETCHED_AGAIN]),
    Usage([["..."], _DELETES], [_NO_QUESTIONS], [_CAN_BE_FETCHED_AGAIN]),
)
# A tool asks for these when what follows cannot be undone.
_CONFIRMATION_FLAGS = ("really-mean", "i-know-what", "data-loss", "i-am-sure", "i-understand")
# Spares most commands the patterns.
_CLUE = regex("|".join(each for each in (*_DESTROYS, *_DELETES, *_CONFIRMATION_FLAGS) if "*" not in each))


def run(call: Call) -> Value:
    """Returns what the program prints."""
    spec, outputs = spec_of(call.name), []
    for found in matching(call.options, "changes") if any(each.changes for each in spec.usages) else ():
        if not call.options.only_looks:
            call.changes(Change[str(found.usage.changes).upper()], found.filled(str(found.usage.says)))
        break
    if spec.handler:
        outputs.append(handler_named(spec.handler)(call))
    if any(each.says is None and not each.impact for each in spec.usages):
        keys = "prints_secret", "prints_credential", "runs", "shell", "handler"
        outputs += [_carry_out(call, found) for found in matching(call.options, *keys)]
    return next(filter(None, outputs), None) or unknown(call.stdin)


def _carry_out(call: Call, found: Match) -> Value | None:
    usage = found.usage
    if usage.prints_secret:
        return call.produces(From.SECRET, usage.prints_secret)
    if usage.prints_credential:
        return call.produces(From.CREDENTIAL, usage.prints_credential)
    if usage.handler:
        output: Value | None = handler_named(usage.handler)(call.matched(found.rest))
        return output
    if not usage.where:
        return _run_nested(call, found)
    with call.walker.scope.subshell():
        call.walker.scope.set("PWD", Value("."))
        return _run_nested(call.elsewhere(found.filled(usage.where)), found)


def _run_nested(call: Call, found: Match) -> Value | None:
    blank = (found.usage.runs or found.usage.shell or "").strip("{}")
    words = found.values(blank)
    words = words[1:] if words and words[0].text == "--" else words
    if not words:
        return None
    if found.usage.runs:
        return call.run(words)
    scripts = words if blank.startswith("-") else [join(words, " ")]
    return join([call.run_shell(script) for script in scripts])


def run_unlisted(call: Call) -> None:
    """A program with no effects in any spec may still say plainly that it destroys something."""
    if not call.arguments or call.name in _ABOUT_A_WORD or not call.name[:1].islower():
        return
    if not _CLUE.search(" ".join(call.words).lower()):
        return
    # Further on, such a word is more likely a name or a message than a subcommand.
    start = Invocation("", [each for at, each in enumerate(call.arguments) if at < 3 or each.text[:1] == "-"])
    if start.only_looks or call.words[0] == "help" or call.words[-1] == "-h":
        return
    flags = [word for word in call.words if word.startswith("--")]
    is_confirmed = any(phrase in flag for flag in flags for phrase in _CONFIRMATION_FLAGS)
    if is_confirmed or any(match(usage, start) for usage in _PLAINLY_DESTRUCTIVE):
        call.changes(Change.DATA, f"tells {call.name} to destroy something")
