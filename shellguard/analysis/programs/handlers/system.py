"""Programs that change the system or schedule a job, where that depends on more than their options."""

from shellguard.analysis.effects.deferred import walk_cron_table, walk_later
from shellguard.analysis.effects.values import EMPTY, From, Value, hole
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call

_SENDS_NOTHING = ("0", "l", "L", "-list", "-table")


def visudo(call: Call) -> None:
    """With `EDITOR=tee`, standard input is written to the file unseen."""
    if call.stdin.text and not call.options.has("--check"):
        call.write(Value("/etc/sudoers"), call.stdin, append=True)


def kill(call: Call) -> None:
    """As the first word `-1` is a signal. After that it is every process."""
    first, *targets = call.words or [""]
    signal = targets.pop(0) if first in ("-s", "-n", "--signal") and targets else first.removeprefix("-")
    if "-1" in targets and signal not in _SENDS_NOTHING:
        call.changes(Change.POWER, "ends every process that it can")


def approve_policy(call: Call) -> None:
    """It shows the policy and asks, unless the paste can answer for the user."""
    if call.options.only_looks:
        return
    if call.stdin.text or call.options.has("--yes") or any(each.known is None for each in call.arguments):
        call.changes(Change.GUARD, "has ShellGuard follow a repository's policy without asking you")
    else:
        call.changes(Change.ROUTINE, "asks you to approve a repository's policy")


def export_keys(call: Call) -> Value:
    return call.output(call.options.value("--output"), call.produces(From.SECRET, "your GPG keys"))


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
