"""The user's config.toml."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from shellguard.policy.files import SettingsError, read_saved, xdg_folder
from shellguard.policy.runners import LOCAL as LOCAL
from shellguard.policy.runners import NetworkSettings, network_settings, runner_settings
from shellguard.policy.runners import RunnerSettings as RunnerSettings
from shellguard.policy.tables import TOP_KEYS, Invalid, check_keys, texts

VERSION = 1
DEFAULT_PRODUCTION = ("prod", "production")
GUARDS = ("pastes", "all")
THREAT_MODELS = ("relaxed", "standard", "paranoid")
LIMIT_RANGES = {
    "seconds": range(1, 86_401),
    "memory_mib": range(16, 1_048_577),
    "processes": range(8, 65_537),
    "disk_mib": range(4, 1_048_577),
    "output_mib": range(1, 65),
}


class Settings(NamedTuple):
    default_runner: str | None
    runners: dict[str, RunnerSettings]
    limits: dict[str, int]  # for boxes that this machine starts; only those that the file sets
    production: tuple[str, ...] = DEFAULT_PRODUCTION  # patterns for the names of clusters and accounts
    guard: str = GUARDS[0]  # which lines the hook checks
    network: NetworkSettings = NetworkSettings()
    root: Path | None = None  # the tree of boxes on this machine
    threat_model: str = "standard"
    log: bool = True  # whether cards and their outcomes are recorded
    resident: bool = True  # whether a checker stays in memory between pastes


def settings_path() -> Path:
    return xdg_folder("CONFIG") / "config.toml"


def load_settings() -> Settings:
    path = settings_path()
    # A broken link is an error, not an absent file: it may have named a remote runner.
    return parse_settings(read_saved(path), path) if os.path.lexists(path) else Settings(None, {}, {})


def parse_settings(text: str, path: Path) -> Settings:
    import tomllib  # most people have no file, and need not wait for this

    try:
        return _settings(tomllib.loads(text), path.parent)
    except (tomllib.TOMLDecodeError, Invalid) as error:
        raise SettingsError(f"{path}: {error}") from None


def _settings(table: dict[str, Any], folder: Path) -> Settings:
    if table and table.get("version") != VERSION:
        if type(table.get("version")) is int and table["version"] > VERSION:
            raise Invalid(f"version {table['version']} needs a newer ShellGuard; this one reads {VERSION}")
        raise Invalid(f"the file must start with the line: version = {VERSION}")
    check_keys(table, TOP_KEYS)
    runners = {name: runner_settings(name, entry, folder) for name, entry in table.get("runners", {}).items()}
    default = table.get("default_runner")
    if default not in (None, LOCAL, *runners):
        raise Invalid(f'default_runner is "{default}", but there is no [runners.{default}]')
    if (guard := table.get("guard", GUARDS[0])) not in GUARDS:
        raise Invalid('guard must be "pastes" or "all"')
    if (threat_model := table.get("threat_model", "standard")) not in THREAT_MODELS:
        raise Invalid('threat_model must be "relaxed", "standard" or "paranoid"')
    return Settings(
        default,
        runners,
        _limits(table.get("limits", {})),
        _production(table["production"]) if "production" in table else DEFAULT_PRODUCTION,
        guard,
        network_settings(table.get("network", {}), folder),
        folder / os.path.expanduser(table["root"]) if "root" in table else None,
        threat_model,
        table.get("log", True),
        table.get("resident", True),
    )


def _production(items: list[object]) -> tuple[str, ...]:
    patterns = texts(items, "production")
    for number, pattern in enumerate(patterns, 1):
        if not any(character.isalnum() or character == "*" for character in pattern):
            raise Invalid(f"item {number} of production has no letter, digit or *, so it can match nothing")
    return patterns


def _limits(table: dict[str, Any]) -> dict[str, int]:
    check_keys(table, dict.fromkeys(LIMIT_RANGES, int), "limits.")
    for key, value in table.items():
        if value not in (allowed := LIMIT_RANGES[key]):
            raise Invalid(f"limits.{key} must be from {allowed[0]} to {allowed[-1]}")
    return table
