"""Programs that make something run later, or by itself."""

from shellguard.analysis.effects.deferred import walk_cron_table, walk_later
from shellguard.analysis.effects.values import EMPTY, Value, hole
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call

_OLD_TABLE = hole("crontab")


def crontab(call: Call) -> Value:
    options = call.old_options("-u")
    if options.has("-l"):
        return Value(_OLD_TABLE + "\n")
    if options.has("-r"):
        call.changes(Change.FILES, "deletes all your cron jobs")
    elif not options.has("-e -T -V --help") and (table := call.input(options.operands[:1])).text:
        walk_cron_table(call.walker, table, call.frame)
        if table.known is not None:
            call.changes(Change.FILES, "replaces all your cron jobs")
        else:
            call.changes(Change.ROUTINE, "changes your cron jobs")
    return EMPTY


def at(call: Call) -> Value:
    if code := call.input(call.old_options("-f -q -t").values("-f")):
        walk_later(call.walker, code, call.frame, "at a later time")
    return EMPTY


def launchctl(call: Call) -> Value | None:
    if call.words[:1] != ["submit"]:
        return None
    command = call.with_arguments(call.arguments[1:]).old_options("-l -p -o -e", in_front=True).operands
    return call.later("as a service").run(command)
