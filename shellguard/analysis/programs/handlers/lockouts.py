"""Steps that cut off a way into the machine, where that depends on other steps or on the account."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.values import HOLE, hole_names
from shellguard.analysis.effects.vocabulary import Change, Changes, Runs
from shellguard.analysis.programs.call import Call
from shellguard.lazy import regex

_MOST_EFFECTS_BACK = 500
_WIRED = regex(r"(?:eth|en[a-z]?|em|bond)\d\w*")
_SSH = regex(r"(?i)\b(?:22|(?:open)?ssh)\b|established")
_ONESELF = ("USER", "LOGNAME", "SUDO_USER")
_NO_ROUTE = "deletes the route by which this machine reaches the network"
_NO_ADDRESS = "takes this machine's network addresses away"


def _earlier(call: Call, *programs: str) -> Iterator[list[str]]:
    """The arguments of each earlier run of these on the same machine."""
    for each in call.walker.effects[-_MOST_EFFECTS_BACK:]:
        if (
            isinstance(each, Runs)
            and each.program.startswith(programs)
            and each.site.remote == call.site.remote
        ):
            words = [argument.text for argument in each.arguments]
            if words != call.words:
                yield words


def _mend(call: Call, what: str) -> None:
    """The paste brings back what an earlier step took, so that step is routine."""
    effects = call.walker.effects
    for at in range(max(len(effects) - _MOST_EFFECTS_BACK, 0), len(effects)):
        each = effects[at]
        if isinstance(each, Changes) and (each.what, each.site.remote) == (what, call.site.remote):
            effects[at] = each._replace(kind=Change.ROUTINE)


def _link(call: Call, device: str, is_up: bool) -> None:
    what = f"takes the network link {device} down"
    if is_up:
        _mend(call, what)
    elif _WIRED.fullmatch(device):
        call.changes(Change.LOCKOUT, what)


def ip(call: Call) -> None:
    """It takes any start of a word for that word."""
    subject, verb, *rest = [*call.options.words, "", ""]
    if not (subject and verb) or call.options.has("-n"):  # in a namespace of its own
        return
    device = next((each for each in rest if _WIRED.fullmatch(each)), "")
    flushes, adds = "flush".startswith(verb), "add".startswith(verb) or verb == "replace"
    if "link".startswith(subject) and device and {"up", "down"} & {*rest}:
        _link(call, device, "up" in rest)
    elif "route".startswith(subject):
        is_default = bool({"default", "0.0.0.0/0"} & {*rest})
        is_all = device or {"all", "main"} & {*rest}
        if adds and is_default:
            _mend(call, _NO_ROUTE)
        elif (flushes and (is_all or is_default)) or ("delete".startswith(verb) and is_default):
            call.changes(Change.LOCKOUT, _NO_ROUTE)
    elif "address".startswith(subject) and device:
        if adds:
            _mend(call, _NO_ADDRESS)
        elif flushes:
            call.changes(Change.LOCKOUT, _NO_ADDRESS)


def interface(call: Call) -> None:
    """`ifconfig`, `ifup` and `ifdown`."""
    words = call.options.words
    if words and (call.name != "ifconfig" or {"up", "down"} & {*words}):
        _link(call, words[0], call.name == "ifup" or "up" in words)


def route(call: Call) -> None:
    words = call.options.words
    if words[:2] == ["add", "default"]:
        _mend(call, _NO_ROUTE)
    elif words[:1] == ["flush"] or words[:2] in (["del", "default"], ["delete", "default"]):
        call.changes(Change.LOCKOUT, _NO_ROUTE)


def dhcp(call: Call) -> None:
    if not call.options.has("-r"):
        _mend(call, _NO_ADDRESS)
        _mend(call, _NO_ROUTE)


def network_manager(call: Call) -> None:
    what, words = "turns networking off", call.options.words
    if words[-1] == "on":
        _mend(call, what)
    else:
        call.changes(Change.LOCKOUT, what)


def service(call: Call) -> None:
    """Under `systemctl` or `service`."""
    words = [each.removesuffix(".service").removesuffix(".socket") for each in call.options.words]
    if call.options.only_looks or call.options.has("--user"):
        return
    for names, what in (
        ({"ssh", "sshd"}, "stops the SSH server"),
        (
            {"networking", "network", *["systemd-networkd", "NetworkManager"] * bool(call.site.remote)},
            "stops the network",
        ),
    ):
        if names.isdisjoint(words):
            continue
        if {"start", "restart", "enable"} & {*words}:
            _mend(call, what)
        elif {"stop", "disable", "mask", "kill"} & {*words}:
            call.changes(Change.LOCKOUT, what)


def ufw_enable(call: Call) -> None:
    """On a desktop this is routine, and it asks if it is run over SSH."""
    is_over_ssh = (call.site.remote or "").startswith("on ") or call.options.has("--force")
    allowed = [" ".join(each) for each in _earlier(call, "ufw") if {"allow", "limit"} & {*each}]
    if is_over_ssh and not (any(map(_SSH.search, allowed)) or call.options.only_looks):
        call.changes(Change.LOCKOUT, "turns the firewall on without letting SSH through first")


def iptables(call: Call) -> None:
    """For a rule or a policy that drops what comes in."""
    options, what = call.options, "has the firewall drop SSH connections"
    ports = [each.text for each in options.values("--dport")]
    is_for_ssh = any(_SSH.search(each) for each in ports)
    is_narrow = options.has("--source --in-interface") or (
        options.has("--protocol --match") and not is_for_ssh
    )
    is_limited = any(each.text not in ("tcp", "multiport") for each in options.values("--match"))
    if is_narrow or is_limited or options.has("-D -C"):
        return
    comes_last = not options.has("-I")
    if not (
        comes_last
        and any(
            "ACCEPT" in each and _SSH.search(" ".join(each))
            for each in _earlier(call, "iptables", "ip6tables")
        )
    ):
        call.changes(Change.LOCKOUT, what)


def iptables_accept(call: Call) -> None:
    if _SSH.search(" ".join(call.words)):
        _mend(call, "has the firewall drop SSH connections")


def _is_oneself(call: Call) -> bool:
    """`$USER` or `$(whoami)`."""
    named = [*call.options.operands, *call.options.values("--delete")]
    said = call.walker.text_at(call.site.span)
    return any(
        not {*_ONESELF}.isdisjoint(hole_names(each.text))
        or (each.text == HOLE and re.search(r"whoami|id -", said))
        for each in named
    )


def lock_account(call: Call) -> None:
    if _is_oneself(call):
        call.changes(Change.LOCKOUT, "locks your own account")


def leave_admins(call: Call) -> None:
    if _is_oneself(call):
        call.changes(Change.LOCKOUT, "takes your own account out of the administrators")


def no_shell(call: Call) -> None:
    """`chsh` with no name is for one's own account."""
    if _is_oneself(call) or call.options.words in ([], ["root"]):
        whose = "root" if call.options.words == ["root"] else "your own account"
        call.changes(Change.LOCKOUT, f"gives {whose} a shell that refuses every login")


def set_groups(call: Call) -> None:
    """`usermod -G` without `-a`, unless the account is new or the list starts from the old one."""
    groups, account = call.options.value("--groups"), call.options.words[-1:]
    is_new = any(account and account[0] in each for each in _earlier(call, "useradd", "adduser"))
    if groups and account and not (is_new or HOLE in groups.text or call.options.only_looks):
        name = call.options.operands[-1].shown.replace("…", "the account")
        kept = f" but {groups.shown}" if groups.text else ""
        call.changes(Change.GROUPS, f"takes {name} out of every group{kept}, since -G has no -a")
