"""What a call does: the rows of its program's spec that fit, then its handler."""

from collections.abc import Sequence

from shellguard.analysis.effects.values import From, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.matching import Match, matching
from shellguard.analysis.programs.spec import handler_named, resolve, spec_of
from shellguard.lazy import regex

# Part of every word that deletes/ looks for, which spares most commands its import.
_CLUE = regex(
    r"(?<![a-z])(?:rm|del)|delet|[^o]del\b|rm\b|remove|destroy|purge|drop|erase|wipe|nuke|terminate|truncate|"
    r"expunge|obliterate|annihilate|teardown|decommission|deprovision|undeploy|unpublish|yank|prune|expire|"
    r"forget|flush|clea[nr]|empty|reset|revoke|[ne]register|really-mean|i-know-what|data-loss|i-am-sure|"
    r"i-understand"
)


def run(call: Call) -> Value:
    """Returns what the program prints."""
    spec, outputs = spec_of(call.name), []
    for found in matching(call.options, "changes") if any(each.changes for each in spec.usages) else ():
        if not call.options.only_looks:
            call.changes(Change[str(found.usage.changes).upper()], found.filled(str(found.usage.says)))
        break
    if spec.guess_deletes:
        guess_deletes(call)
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
    """A use that no spec lists may still say in its words that it deletes something."""
    if spec_of(resolve(call.name)[0]).guess_deletes:
        guess_deletes(call)


def guess_deletes(call: Call) -> None:
    if not mentions_deleting([call.name, *call.words]):
        return
    rows = (found.usage for found in matching(call.options, "says", "runs", "shell", "handler"))
    # A row with no pattern tells of the program, and not of this use.
    if not any(usage.changes or usage.operands or usage.required for usage in rows):
        from shellguard.analysis.programs.deletes.command_lines import guess

        guess(call)


def mentions_deleting(texts: Sequence[str]) -> bool:
    return _CLUE.search(" ".join(texts).lower()) is not None
