"""Programs that make something run later, or by itself."""

from shellguard.analysis.effects.deferred import walk_cron_table, walk_later
from shellguard.analysis.effects.values import EMPTY, Value, hole
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call

_OLD_TABLE = hole("crontab")


def crontab(call: Call) -> Value:
    options = call.options
    if options.has("-l"):
        return Value(_OLD_TABLE + "\n")
    if options.has("-e -r") or options.only_looks:
        return EMPTY
    if (table := call.input(options.operands[:1])).text:
        walk_cron_table(call.walker, table, call.frame)
        if table.known is not None:
            call.changes(Change.FILES, "replaces all your cron jobs")
        else:
            call.changes(Change.ROUTINE, "changes your cron jobs")
    return EMPTY


def at(call: Call) -> Value:
    if code := call.input(call.options.values("-f")):
        walk_later(call.walker, code, call.frame, "at a later time")
    return EMPTY


def launchd_job(call: Call) -> Value:
    """With `-p`, the command's first word is only the name that the program is given."""
    program = call.options.value("-p")
    return call.later("as a service").run([program, *call.rest[1:]] if program else call.rest)
