"""Where settings and policies are. Every paste asks, so this imports nothing that takes time."""

import os
from collections.abc import Iterator

from shellguard.lazy import Literal

SYSTEM_POLICY = "/etc/shellguard/policy.toml"
POLICY_VARIABLE = "SHELLGUARD_POLICY"
REPOSITORY_POLICY = ".shellguard.toml"

XdgKind = Literal["CACHE", "CONFIG", "DATA", "STATE"]
_XDG_DEFAULTS = {"CACHE": ".cache", "CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state"}


def xdg_home(kind: XdgKind) -> str:
    folder = os.environ.get(f"XDG_{kind}_HOME", "")
    if os.path.isabs(folder):
        return folder
    # For a user with no home, `~` stays as it is, and would name a folder in the current one.
    return os.path.join("/", os.path.expanduser(f"~/{_XDG_DEFAULTS[kind]}"))


def settings_file() -> str:
    return os.path.join(xdg_home("CONFIG"), "shellguard", "config.toml")


def has_trust() -> bool:
    """Whether anything was ever remembered or approved."""
    return os.path.lexists(os.path.join(xdg_home("STATE"), "shellguard", "trust"))


def has_approved_policies() -> bool:
    """Whether a repository's policy was ever approved. Those who only remember commands read no file."""
    return os.path.lexists(os.path.join(xdg_home("STATE"), "shellguard", "trust", "policies"))


def system_file() -> str | None:
    """The variable counts only on a machine with no file of its own, so it can shed no lock."""
    try:
        os.lstat(SYSTEM_POLICY)
    except (FileNotFoundError, NotADirectoryError):
        return os.environ.get(POLICY_VARIABLE) or None
    except OSError:  # its folder cannot be entered, which reading it will report
        pass
    return SYSTEM_POLICY


def is_variable_overruled() -> bool:
    return os.environ.get(POLICY_VARIABLE, "") not in ("", system_file())


def repository_files(folder: str | os.PathLike[str] = ".") -> Iterator[str]:
    """In `folder` and above it, the nearest first, whether approved or not."""
    return filter(os.path.lexists, repository_paths(folder))


def repository_paths(folder: str | os.PathLike[str] = ".") -> Iterator[str]:
    """Where those files would be."""
    try:
        here, below = os.path.realpath(folder), ""
    except OSError:  # the current folder has been deleted
        return
    while here != below:
        yield os.path.join(here, REPOSITORY_POLICY)
        here, below = os.path.dirname(here), here
