"""The settings that say where boxes run, and what they may reach."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from shellguard.files import SettingsError, read_saved
from shellguard.guard.schema import Invalid, check_keys, one_of, texts

LOCAL = "local"
VARIABLE = "SHELLGUARD_TOKEN"

_NETWORK_KEYS: dict[str, type] = {"reach": str, "allow_hosts": list, "upstream_proxy": str, "ca_file": str}
KEYS_OF_KINDS: dict[str, dict[str, type]] = {
    "server": {"url": str, "token_file": str, "ca_file": str, "allow_plain_http": bool},
    "ssh": {"url": str, "root": str, "ssh_config": str, "network": dict},
    "container": {"engine": str, "image": str, "runtime": str, "network": dict},
    "kubernetes": {
        **dict.fromkeys(("kubeconfig", "context", "namespace", "image", "runtime_class"), str),
        "network": dict,
    },
    "e2b": {"token_file": str, "template": str, "network": dict},
}
FILE_KEYS = ("token_file", "ca_file", "ssh_config", "kubeconfig")


class NetworkSettings(NamedTuple):
    reach: str = "public"  # the most that a job can have
    allow_hosts: tuple[str, ...] = ()
    upstream_proxy: str | None = None
    ca_file: Path | None = None


class RunnerSettings(NamedTuple):
    """Each kind uses the fields that `KEYS_OF_KINDS` gives it."""

    url: str = ""
    token_file: Path | None = None
    allow_plain_http: bool = False
    kind: str = "server"
    ca_file: Path | None = None
    root: str | None = None  # on the runner's machine
    ssh_config: Path | None = None
    engine: str | None = None
    image: str | None = None
    runtime: str | None = None
    kubeconfig: Path | None = None
    context: str | None = None
    namespace: str | None = None
    runtime_class: str | None = None
    template: str | None = None
    network: NetworkSettings | None = None  # in place of the top-level table
    obstacle: str | None = None  # why the runner of a team's policy cannot be used yet


def kind_of_url(url: str) -> str:
    return "ssh" if url.strip().lower().startswith("ssh://") else "server"


def runner_settings(name: str, table: object, folder: Path) -> RunnerSettings:
    place = ("runners", name)
    if name == LOCAL:
        raise Invalid(f'the name "{LOCAL}" is taken by the built-in runner', *place)
    if not isinstance(table, dict):
        raise Invalid(f"runners.{name} must be a table: write [runners.NAME], and its url below", *place)
    kind = one_of(table.get("kind", kind_of_url(str(table.get("url")))), KEYS_OF_KINDS, *place, "kind")
    check_keys(table, {**KEYS_OF_KINDS[kind], "kind": str}, *place)
    fields = _with_paths({**table, "kind": kind}, folder)
    if "url" in KEYS_OF_KINDS[kind]:
        if "url" not in table:
            raise Invalid(f"[runners.{name}] has no url", *place)
        fields["url"] = table["url"].strip()
    if "network" in table:
        fields["network"] = network_settings(table["network"], folder, *place, "network")
    return RunnerSettings(**fields)


def network_settings(table: dict[str, Any], folder: Path, *place: str) -> NetworkSettings:
    check_keys(table, _NETWORK_KEYS, *place)
    allow_hosts = texts(table.get("allow_hosts", []), *place, "allow_hosts")
    return NetworkSettings(**_with_paths({**table, "allow_hosts": allow_hosts}, folder))


def _with_paths(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    return table | {key: folder / os.path.expanduser(table[key]) for key in FILE_KEYS if key in table}


def find_token(file: Path | None, variable: str = VARIABLE) -> str | None:
    """A file is for one runner, so it wins over the variable. No message may quote the token."""
    token = (read_saved(file) if file else os.environ.get(variable, "")).strip()
    if file and not token:
        raise SettingsError(f"{file} is empty, and should hold the runner's token")
    if not all("!" <= char <= "~" for char in token):
        raise SettingsError(f"the token in {file or variable} must be one word of printable ASCII")
    return token or None
