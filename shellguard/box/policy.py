"""From the owner's settings to the policy that a supervisor is given."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from shellguard.files import SettingsError, read_saved, xdg_folder
from shellguard.guard.settings import Settings
from shellguard.guard.settings.runners import NetworkSettings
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
