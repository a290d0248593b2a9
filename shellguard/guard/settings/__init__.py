"""The user's config.toml."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from shellguard.files import read_saved
from shellguard.guard import DEFAULT_PRODUCTION, THREAT_MODELS
from shellguard.guard.packages import LOOK_UP_SECONDS
from shellguard.guard.schema import Invalid, check_keys, nearest, one_of, read_table, texts
from shellguard.guard.settings.runners import (
    LOCAL,
    NetworkSettings,
    RunnerSettings,
    network_settings,
    runner_settings,
)
from shellguard.locations import settings_file

VERSION = 1
GUARDS = ("pastes", "all")
LIMIT_RANGES = {
    "seconds": range(1, 86_401),
    "memory_mib": range(16, 1_048_577),
    "processes": range(8, 65_537),
    "disk_mib": range(4, 1_048_577),
    "output_mib": range(1, 65),
}
_UNDO_RANGES = {"days": range(1, 366), "size_mib": range(1, 1_048_577)}
_PACKAGE_RANGES = {"seconds": range(1, 31)}
_KEYS: dict[str, type] = {
    "version": int,
    "guard": str,
    "threat_model": str,
    "log": bool,
    "resident": bool,
    "default_runner": str,
    "production": list,
    "undo": dict,
    "packages": dict,
    "root": str,
    "runners": dict,
    "limits": dict,
    "network": dict,
}


class UndoSettings(NamedTuple):
    enabled: bool = True
    days: int = 7
    size_mib: int = 2048  # of all copies together

    @property
    def most_bytes(self) -> int:
        return self.size_mib * 1024 * 1024


class PackageSettings(NamedTuple):
    look_up: bool = True  # whether Enter asks the registry about an unfamiliar package
    seconds: int = LOOK_UP_SECONDS


class Settings(NamedTuple):
    default_runner: str | None
    runners: dict[str, RunnerSettings]
    limits: dict[str, int]  # for boxes that this machine starts; only those that the file sets
    production: tuple[str, ...] = DEFAULT_PRODUCTION  # patterns for the names of clusters and accounts
    guard: str = GUARDS[0]  # which lines the hook checks
    network: NetworkSettings = NetworkSettings()
    root: Path | None = None  # the tree of boxes on this machine
    threat_model: str | None = None  # without one, the system's policy decides
    log: bool = True  # whether cards and their outcomes are recorded
    resident: bool = True  # whether a checker stays in memory between pastes
    undo: UndoSettings = UndoSettings()
    packages: PackageSettings = PackageSettings()
    is_runner_locked: bool = False  # by the system's policy, to `default_runner`; no key of the file


def settings_path() -> Path:
    return Path(settings_file())


def load_settings() -> Settings:
    path = settings_path()
    # A broken link is an error, not an absent file: it may have named a remote runner.
    return parse_settings(read_saved(path), path) if os.path.lexists(path) else Settings(None, {}, {})


def parse_settings(text: str, path: Path) -> Settings:
    return read_table(text, path, VERSION, _KEYS, lambda table: _settings(table, path.parent))


def _settings(table: dict[str, Any], folder: Path) -> Settings:
    runners = {name: runner_settings(name, entry, folder) for name, entry in table.get("runners", {}).items()}
    default = table.get("default_runner")
    if default is not None and default not in (LOCAL, *runners):
        fault = f'default_runner is "{default}", but there is no [runners.{default}]'
        raise Invalid(f"{fault}. {nearest(default, [LOCAL, *runners])}".rstrip(), "default_runner")
    return Settings(
        default,
        runners,
        _limits(table.get("limits", {})),
        production_patterns(table["production"]) if "production" in table else DEFAULT_PRODUCTION,
        one_of(table.get("guard", GUARDS[0]), GUARDS, "guard"),
        network_settings(table.get("network", {}), folder, "network"),
        folder / os.path.expanduser(table["root"]) if "root" in table else None,
        threat_model_in(table),
        table.get("log", True),
        table.get("resident", True),
        _undo(table.get("undo", {})),
        _packages(table.get("packages", {})),
    )


def threat_model_in(table: dict[str, Any]) -> str | None:
    return one_of(table["threat_model"], THREAT_MODELS, "threat_model") if "threat_model" in table else None


def production_patterns(items: list[object]) -> tuple[str, ...]:
    patterns = texts(items, "production")
    for index, pattern in enumerate(patterns):
        if not any(character.isalnum() or character == "*" for character in pattern):
            fault = f"item {index + 1} of production has no letter, digit or *, so it can match nothing"
            raise Invalid(fault, "production", index)
    return patterns


def _limits(table: dict[str, Any]) -> dict[str, int]:
    check_keys(table, dict.fromkeys(LIMIT_RANGES, int), "limits")
    _check_ranges(table, LIMIT_RANGES, "limits")
    return table


def _undo(table: dict[str, Any]) -> UndoSettings:
    check_keys(table, {"enabled": bool, **dict.fromkeys(_UNDO_RANGES, int)}, "undo")
    _check_ranges(table, _UNDO_RANGES, "undo")
    return UndoSettings(**table)


def _packages(table: dict[str, Any]) -> PackageSettings:
    check_keys(table, {"look_up": bool, "seconds": int}, "packages")
    _check_ranges(table, _PACKAGE_RANGES, "packages")
    return PackageSettings(**table)


def _check_ranges(table: dict[str, Any], ranges: dict[str, range], name: str) -> None:
    for key, allowed in ranges.items():
        if key in table and table[key] not in allowed:
            raise Invalid(f"{name}.{key} must be from {allowed[0]} to {allowed[-1]}", name, key)
