"""From a name, a URL or nothing at all to a runner, with the policy that its owner's settings give."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

from shellguard.box.runner import Runner, RunnerError
from shellguard.box.runners.local import LocalRunner
from shellguard.box.runners.remote import RemoteRunner
from shellguard.files import SettingsError, read_saved, xdg_folder
from shellguard.guard.settings import Settings, load_settings, settings_path
from shellguard.guard.settings.runners import (
    KEYS_OF_KINDS,
    LOCAL,
    NetworkSettings,
    RunnerSettings,
    kind_of_url,
)
from shellguard.guard.team.runner import with_team_runner
from shellguard.supervisor.protocol import Limits, NetworkPolicy, Policy
from shellguard.supervisor.reach import is_host_and_port, listed_hosts


def built_root() -> Path:
    """Where `shellguard runners build` puts its tree unless told otherwise."""
    return xdg_folder("CACHE") / "root"


def local_root(settings: Settings) -> Path | None:
    return settings.root or (built_root() if os.path.isdir(built_root()) else None)


def policy_for(settings: Settings, network: NetworkSettings | None, root: Path | str | None) -> Policy:
    """Raises `SettingsError`."""
    return Policy(
        Limits(**settings.limits), _network_policy(network or settings.network), str(root) if root else None
    )


def without_proxy_password(policy: Policy) -> Policy:
    url = urlsplit(policy.network.upstream_proxy or "")
    if "@" not in url.netloc:
        return policy
    proxy = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    return policy._replace(network=policy.network._replace(upstream_proxy=proxy))


def _network_policy(network: NetworkSettings) -> NetworkPolicy:
    try:
        listed_hosts(network.reach)
    except ValueError as error:
        raise SettingsError(f"the network's reach must be none, public or a list of hosts: {error}") from None
    for entry in network.allow_hosts:
        if not is_host_and_port(entry):
            raise SettingsError(f"an allowed host must be one HOST:PORT, and {entry!r} is not")
    if network.upstream_proxy is not None and not _is_proxy_url(network.upstream_proxy):
        # Not quoted: it can hold a password.
        raise SettingsError(
            "upstream_proxy must look like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT"
        )
    authorities = _certificates(network.ca_file) if network.ca_file else None
    return NetworkPolicy(network.reach, network.allow_hosts, network.upstream_proxy, authorities)


def _is_proxy_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _certificates(path: Path) -> str:
    """Only the certificates: a key that is kept in the same file must not go to a box."""
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", read_saved(path))
    if not blocks:
        raise SettingsError(f"{path} holds no certificate in PEM form")
    return "\n".join(blocks) + "\n"


# These need no address, so each is a runner under its own name even if the settings have none.
UNADDRESSED_KINDS = tuple(kind for kind, keys in KEYS_OF_KINDS.items() if "url" not in keys)
_PASSWORD_KEPT = (
    "Your proxy's password is not sent there. To send it, set upstream_proxy in [runners.NAME.network]."
)

Create = Callable[[str | None, RunnerSettings, Policy], Runner]


def choose_runner(
    name_or_url: str | None = None,
    *,
    reach: str | None = None,
    allow_hosts: tuple[str, ...] = (),
    settings: Settings | None = None,
) -> Runner:
    """The one asked for, or else the default. Starts nothing.

    `reach` and `allow_hosts` are its owner's word, over the settings. Whatever goes wrong is an error:
    `local` never stands in for a runner that was meant to be remote.
    """
    settings = settings or runner_settings()
    choice = name_or_url or default_name(settings)
    if settings.is_runner_locked:
        choice = _within_lock(choice, settings)
    entry = None if choice == LOCAL else _entry(choice, settings)
    if entry and entry.kind == "server" and (reach or allow_hosts):
        deed, flag = ("allow a host", "--allow-host") if allow_hosts else ("set its network", "--network")
        server = RemoteRunner(entry, None if "://" in choice else choice)
        raise RunnerError(f'only the owner of "{server.name}" can {deed}, with `shellguard serve {flag}`')
    network = (entry and entry.network) or settings.network
    network = network._replace(reach=reach or network.reach, allow_hosts=network.allow_hosts + allow_hosts)
    return make_runner(None if "://" in choice else choice, entry, settings, network)


def make_runner(
    name: str | None, entry: RunnerSettings | None, settings: Settings, network: NetworkSettings | None = None
) -> Runner:
    """Without an entry, `local`. Without a name, it is called after its host."""
    if entry and entry.obstacle:
        raise RunnerError(entry.obstacle)
    try:
        if entry is None:
            return LocalRunner(policy_for(settings, network, local_root(settings)))
        if entry.kind == "server":
            return RemoteRunner(entry, name)
        policy = policy_for(settings, network or entry.network, entry.root)
    except SettingsError as error:
        raise RunnerError(str(error)) from None
    # Only the chosen back end is imported.
    create: Create = import_module(f"shellguard.box.runners.{entry.kind}").create
    runner = create(name, entry, policy)
    if entry.network is None and (shareable := without_proxy_password(policy)) != policy and runner.remote:
        runner = create(name, entry, shareable)
        runner.advice = " ".join(filter(None, (runner.advice, _PASSWORD_KEPT)))
    return runner


def runner_settings() -> Settings:
    """The user's, with the team's runner among theirs."""
    try:
        return with_team_runner(load_settings())
    except SettingsError as error:
        raise RunnerError(str(error)) from None


def default_name(settings: Settings) -> str:
    return _named_default(settings) or _embedded()


def runner_names(settings: Settings | None = None) -> list[str]:
    return list(each_runner_name(settings or runner_settings()))


def each_runner_name(settings: Settings) -> Iterator[str]:
    """For the card, in the order offered: the default if the user named one, then those on other machines."""
    if settings.is_runner_locked:
        yield default_name(settings)
        return
    elsewhere = (name for name, entry in settings.runners.items() if _is_elsewhere(name, entry, settings))
    offered: set[str] = set()
    for name in chain([_named_default(settings)], elsewhere, [_embedded()], settings.runners):
        if name and name not in offered:
            offered.add(name)
            yield name


def shown_name(name_or_url: str) -> str:
    """SHELLGUARD_RUNNER can be a URL, and by mistake one with a password or a token in it."""
    return re.sub(r"(?<=://).*(?=@)|(?<=[?#]).*", "...", name_or_url)


def _named_default(settings: Settings) -> str | None:
    if settings.is_runner_locked:
        return settings.default_runner
    return os.environ.get("SHELLGUARD_RUNNER") or settings.default_runner


def _within_lock(choice: str, settings: Settings) -> str:
    name = default_name(settings)
    if choice.rstrip("/") not in (name, settings.runners[name].url.rstrip("/")):
        raise RunnerError(f'the system\'s policy locks the runner to "{name}", so no other can be used')
    return name


def _embedded() -> str:
    return "container" if sys.platform == "darwin" else LOCAL


def _is_elsewhere(name: str, entry: RunnerSettings, settings: Settings) -> bool:
    try:
        return not make_runner(name, entry, settings).on_this_machine
    except RunnerError:  # choosing it says what is wrong, where passing over it would fall back in silence
        return True


def _entry(choice: str, settings: Settings) -> RunnerSettings:
    if choice in settings.runners:
        return settings.runners[choice]
    if "://" in choice:
        return RunnerSettings(choice, kind=kind_of_url(choice))
    if choice in UNADDRESSED_KINDS:
        return RunnerSettings(kind=choice)
    raise RunnerError(
        f'no runner is named "{choice}". Use {", ".join([LOCAL, *settings.runners])} or a URL, '
        f"or add it to {settings_path()}."
    )
