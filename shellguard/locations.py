"""Where settings, policies and our Python are. Every paste asks, so this imports nothing slow."""

import os
import sys
from collections.abc import Iterator

from shellguard.lazy import Literal

SYSTEM_POLICY = "/etc/shellguard/policy.toml"
POLICY_VARIABLE = "SHELLGUARD_POLICY"
REPOSITORY_POLICY = ".shellguard.toml"
ENVIRONMENT_LINK = "env"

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


def state_path(*names: str) -> str:
    return os.path.join(xdg_home("STATE"), "shellguard", *names)


def has_trust() -> bool:
    """Whether anything was ever remembered or approved."""
    return os.path.lexists(state_path("trust"))


def has_approved_policies() -> bool:
    """Whether a repository's policy was ever approved. Those who only remember commands read no file."""
    return os.path.lexists(state_path("trust", "policies"))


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


def current_folder() -> str | None:
    """None if it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return None


def from_home(path: str | os.PathLike[str], home: str = "~") -> str:
    """`path`, with `home` standing for the home folder."""
    start, whole = os.path.normpath(os.path.expanduser("~")).rstrip("/"), os.fspath(path)
    return home + whole.removeprefix(start) if f"{whole}/".startswith(f"{start}/") else whole


def stable_prefix() -> str:
    """`sys.prefix`, by a path that outlasts an upgrade.

    install.sh starts Python through the link `env`, which an upgrade points at a new `env-XXXXXXXX`. The
    launcher of a macOS framework build (Homebrew's, python.org's) resolves that link.
    """
    folder, name = os.path.split(sys.prefix)
    link = os.path.join(folder, ENVIRONMENT_LINK)
    if name.startswith(f"{ENVIRONMENT_LINK}-") and os.path.realpath(link) == os.path.realpath(sys.prefix):
        return link
    return sys.prefix


def stable_executable() -> str:
    return sys.executable.replace(sys.prefix, stable_prefix(), 1)


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
