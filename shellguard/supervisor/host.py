"""What this machine offers a box, and what to tell the user when that is not enough."""

import os
import shutil
import subprocess
import sys
from functools import cached_property

from . import kernel

NOBODY = 65534

_USE_A_REMOTE = (
    "run `shellguard serve` on a Linux machine, and set SHELLGUARD_RUNNER and SHELLGUARD_TOKEN here"
)
_INSTALL_WORDS = {"apt-get": "install", "dnf": "install", "pacman": "-S", "zypper": "install", "apk": "add"}
_ALLOW_IN_APPARMOR = """AppArmor keeps user namespaces from bubblewrap. To allow them for it alone:
  sudo apt-get install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
# Switches that forbid user namespaces when they are 0, each with a value that allows them.
_NAMESPACE_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
_WORDS_OF_REFUSAL = ("namespace", "uid map", "Permission denied", "Operation not permitted")


class BoxError(Exception):
    """No box can be had. The message names the cause and what to do."""


class Bubblewrap:
    def __init__(self, path: str) -> None:
        self.path = path

    @cached_property
    def options(self) -> frozenset[str]:
        """Those that this version knows. Most boxes need not ask."""
        command = [self.path, "--help"]
        try:
            usage = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
        except OSError:  # starting the box will say why
            return frozenset()
        return frozenset(word for word in usage.decode(errors="replace").split() if word[:2] == "--")

    def explain(self, complaint: str) -> str:
        if self.options and "--perms" not in self.options:
            return f"{self.path} is not bubblewrap 0.5 or later. Upgrade it, or {_USE_A_REMOTE}."
        return explain_failure(complaint)


def find_program(name: str) -> str | None:
    """Past any link, which may lie where we cannot go once we have given up root."""
    path = shutil.which(name)
    return path and os.path.realpath(path)


def find_bubblewrap() -> Bubblewrap:
    if sys.platform != "linux":
        system = "macOS" if sys.platform == "darwin" else sys.platform
        raise BoxError(f"a box needs Linux, and this is {system}. Use a remote runner: {_USE_A_REMOTE}.")
    path = find_program("bwrap")
    if path is None:
        raise BoxError(not_installed("bubblewrap"))
    return Bubblewrap(path)


def not_installed(package: str) -> str:
    commands = (
        f"sudo {name} {word} {package}" for name, word in _INSTALL_WORDS.items() if shutil.which(name)
    )
    how = next(commands, "your system's package manager")
    return f"{package} is not installed. Install it with: {how}"


def give_up_root() -> None:
    """A box that root starts keeps root's hold on the host's files, and ignores the process limit."""
    if os.geteuid() != 0:
        return
    try:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    except OSError as error:
        raise BoxError(
            f"a box is never started as root, and root cannot become user {NOBODY} here "
            f"({error.strerror}). Run ShellGuard as an ordinary user."
        ) from None


def explain_failure(complaint: str, sysctls: str = "/proc/sys") -> str:
    """Bubblewrap's own words, and the fix where the cause is one that we know."""
    said = f"the box did not start ({complaint or 'bubblewrap gave no reason'})."
    if not any(words in complaint for words in _WORDS_OF_REFUSAL):
        return said
    for name, value in _NAMESPACE_SWITCHES.items():
        if _sysctl(sysctls, name) == "0":
            return (
                f"{said}\nUser namespaces are turned off. To turn them on for every program:\n"
                f"  echo {name}={value} | sudo tee /etc/sysctl.d/60-user-namespaces.conf\n"
                f"  sudo sysctl --system\nOr {_USE_A_REMOTE}."
            )
    if _sysctl(sysctls, "kernel.apparmor_restrict_unprivileged_userns") == "1":
        return f"{said}\n{_ALLOW_IN_APPARMOR}\nOr {_USE_A_REMOTE}."
    return (
        f"{said}\nA box needs user namespaces and a /proc of its own, which containers and other "
        f"sandboxes often forbid. Run ShellGuard outside of them, or {_USE_A_REMOTE}."
    )


def _sysctl(sysctls: str, name: str) -> str:
    return kernel.read(os.path.join(sysctls, *name.split("."))).decode().strip()
