"""Programs that make something run later, or by itself."""

from shellguard.analysis.effects.deferred import walk_cron_table, walk_later
from shellguard.analysis.effects.values import EMPTY, Value, hole
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.registry import acts, program

_OLD_TABLE = hole("crontab")


@program("crontab")
def crontab(call: Call) -> Value:
    options = call.options("-u")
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


@program("at batch")
def at(call: Call) -> Value:
    if code := call.input(call.options("-f -q -t").values("-f")):
        walk_later(call.walker, code, call.frame, "at a later time")
    return EMPTY


@program("launchctl")
def launchctl(call: Call) -> Value | None:
    if call.words[:1] != ["submit"]:
        return None
    command = call.with_arguments(call.arguments[1:]).options("-l -p -o -e", in_front=True).operands
    return call.later("as a service").run(command)


acts("systemctl", Change.AUTOSTART, {"enable|link ... */*": "adds a systemd unit"})
acts(
    "launchctl",
    Change.AUTOSTART,
    {
        "load|bootstrap !/System/*": "loads a launchd job",
        "submit": "starts a launchd job that is restarted whenever it ends",
    },
)
acts(
    "defaults",
    Change.AUTOSTART,
    {"write *loginwindow* LoginHook|LogoutHook": "sets a script to run at login"},
)
