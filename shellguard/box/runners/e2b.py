"""A box in a cloud VM that serves one run, from E2B."""

import time
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from shellguard.box import bootstrap
from shellguard.box.pipe import SECONDS_BETWEEN_NOTICES, TICK_SECONDS, PipeRunner, lifetime
from shellguard.box.runner import Feed, Lines, OwnNotice, Runner, RunnerError
from shellguard.guard.settings.runners import RunnerSettings, find_token
from shellguard.supervisor.network import access
from shellguard.supervisor.protocol import Alive, Job, NetworkPolicy, Policy, encode
from shellguard.supervisor.reach import NONE, PUBLIC, host_pattern, listed_hosts

if TYPE_CHECKING:
    from e2b import SandboxNetworkOpts

    from shellguard.box.runners.e2b_vm import Vm

KEY_VARIABLE = "E2B_API_KEY"

_EVERYWHERE = ["0.0.0.0/0"]
# Cloud metadata is in the link-local range. The service refuses a rule for 0.0.0.0/8, and denies that itself.
_PRIVATE = [
    *("10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"),
    *("fc00::/7", "fe80::/10"),
]
_STOCK_TEMPLATE = "base"  # it has no bubblewrap
_PORTS_FILTERED_BY_NAME = (None, 80, 443)
_SECONDS_TO_GET_A_VM = 1800  # the first run waits for its template to be built


def create(name: str | None, entry: RunnerSettings, policy: Policy) -> Runner:
    return E2bRunner(name or "e2b", entry, policy)


class E2bRunner(PipeRunner):
    remote = True
    on_this_machine = False
    boundary = (
        "a throwaway box in a cloud VM of its own: has none of your files, keys or hardware, "
        "but E2B sees the text, and bills you for the time"
    )

    def __init__(self, name: str, entry: RunnerSettings, policy: Policy) -> None:
        self.name = name
        self._entry = entry
        self._policy = policy._replace(root=None, disposable=True)
        if entry.template == _STOCK_TEMPLATE:
            self.boundary += "; with this template the box is bare: no sudo or apt, and hosts can go unseen"

    def _exchange(self, job: Job, feed: Feed) -> Lines:
        key = find_token(self._entry.token_file, KEY_VARIABLE)
        if key is None:
            raise RunnerError(
                f'runner "{self.name}" needs an API key from E2B\'s dashboard. '
                f"Set {KEY_VARIABLE}, or give the runner a token_file in the settings."
            )
        if not find_spec("e2b"):
            raise RunnerError("E2B's SDK is not installed. In ShellGuard's folder: ./install.sh --with e2b")
        from shellguard.box.runners.e2b_vm import Vm  # the SDK is slow to import

        yield from self._check_private_hosts(job)
        rules = outbound_rules(job.network, self._policy.network)
        script, seconds = bootstrap.script(self._policy, job), lifetime(self._policy, job)
        with Vm(key, self._entry.template, rules, script, seconds) as vm:
            yield from self._await_vm(vm)
            yield from self._await_greeting(vm, "waiting for E2B")
            yield from self._converse(vm, bootstrap.opening(self._policy, job), job, feed)

    def _check_private_hosts(self, job: Job) -> Lines:
        """E2B drops traffic for private addresses before it looks at any rule of ours."""
        network = self._policy.network
        if NONE in (job.network, network.reach):
            return
        fix = f"Give it other settings in [runners.{self.name}.network], or use a runner on that network."
        proxy = urlsplit(network.upstream_proxy or "").hostname
        if proxy and _is_private(proxy):
            raise self._not_started(f"E2B's VMs cannot reach the private upstream_proxy {proxy}. {fix}")
        allowed = dict.fromkeys(host_pattern(entry).host for entry in network.allow_hosts)
        if hosts := list(filter(_is_private, allowed)):
            cause = f"E2B's VMs cannot reach a private host, even one in allow_hosts: {', '.join(hosts)}."
            if job.network != PUBLIC and all(host in hosts for host, _ in listed_hosts(job.network)):
                raise self._not_started(f"{cause} {fix}")
            yield OwnNotice(cause)

    def _await_vm(self, vm: "Vm") -> Lines:
        began = told = time.monotonic()
        doing = vm.doing
        while not vm.settled.wait(TICK_SECONDS):
            now = time.monotonic()
            if now - began > _SECONDS_TO_GET_A_VM:
                raise self._not_started(f"still {vm.doing} after {_SECONDS_TO_GET_A_VM // 60} minutes")
            if vm.doing != doing or now - told > SECONDS_BETWEEN_NOTICES:
                doing, told = vm.doing, now
                yield OwnNotice(doing)
            yield encode(Alive())

    def _fix(self, cause: str) -> str | None:
        if bootstrap.NO_PYTHON in cause:
            return "Add python3, bubblewrap and strace to the template, or leave `template` unset."
        if "template could not be built" in cause:
            return 'With template = "base", a run needs no build, and less of it is observed.'
        return {
            "401": f"Check the API key in {self._entry.token_file or KEY_VARIABLE}.",
            "429": "Your E2B plan limits how many VMs run at once, and how fast they start.",
        }.get(cause.removeprefix("E2B says: ")[:3])


def _is_private(host: str) -> bool:
    """As far as its spelling tells. Loopback is not: it is the VM's own."""
    host = access.canonical(host) or host
    address = access.literal(host)
    return not access.loopback_addresses(host) and bool(
        access.why_not_public(address) if address else access.looks_internal(host)
    )


def outbound_rules(wanted: str, policy: NetworkPolicy) -> "SandboxNetworkOpts":
    """A second fence, outside the VM. The supervisor's proxy is the exact one."""
    reach = access.Access(policy, wanted).reach
    rules: SandboxNetworkOpts = {"allow_public_traffic": False, "deny_out": _EVERYWHERE}
    if reach == NONE:
        return rules
    allowed = []
    listed = listed_hosts(reach)
    can_list = all(access.literal(host) or port in _PORTS_FILTERED_BY_NAME for host, port in listed)
    if reach == PUBLIC or policy.upstream_proxy or not can_list:
        rules["deny_out"] = _PRIVATE
    else:
        allowed = [
            host
            for host, _ in listed
            if not ((address := access.literal(host)) and access.why_not_public(address))
        ]
    if allowed:
        rules["allow_out"] = [f"{host}/128" if ":" in host else host for host in dict.fromkeys(allowed)]
    return rules
