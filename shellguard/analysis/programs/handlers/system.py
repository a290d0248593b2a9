"""Programs that change who may get in, what is trusted, and which protections are on."""

from shellguard.analysis.effects.values import Value
from shellguard.analysis.effects.vocabulary import Change
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.usage import Usage

_FIREWALL = "turns the firewall off"
_GUARDS = "firewalld*|ufw*|iptables*|nftables*|apparmor*|auditd*|fail2ban*|falcon-sensor*|osqueryd*|clamav*"
_ADMINS = "sudo|wheel|admin|root|*,sudo|sudo,*|*,wheel|wheel,*"
_TRUSTS = "trusts a new certificate authority"


def visudo(call: Call) -> None:
    """With `EDITOR=tee`, standard input is written to the file unseen."""
    if call.stdin.text and not call.old_options().has("-c --check"):
        call.write(Value("/etc/sudoers"), call.stdin, append=True)


def kill_all(call: Call) -> None:
    options = call.old_options("-u -U --user --euid --signal")
    if options.has("-u -U --user --euid") and not options.operands:
        call.changes(Change.POWER, "ends every process of a user")


def kill(call: Call) -> Value | None:
    if len(call.words) > 1 and call.words[-1] == "-1" and call.words[0] not in ("-l", "-0"):
        call.changes(Change.POWER, "ends every process that it can")
    return None


def approve_policy(call: Call) -> None:
    """It shows the policy and asks, unless the paste can answer for the user."""
    usage = Usage(call.arguments)
    if usage.only_looks or usage.match("trust approve") is None:
        return
    if call.stdin.text or any(each.known is None or each.text.startswith("--y") for each in call.arguments):
        call.changes(Change.GUARD, "has ShellGuard follow a repository's policy without asking you")
    else:
        call.changes(Change.ROUTINE, "asks you to approve a repository's policy")
