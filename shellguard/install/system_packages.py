"""Offering to install what only the system's package manager can."""

import os
import shutil
import subprocess

from shellguard.ui.yes_or_no import agrees, on_terminal

_INSTALL_COMMANDS = {
    "apt-get": ("apt-get update -qq", "apt-get install -y {}"),
    "dnf": ("dnf install -y {}",),
    "pacman": ("pacman -S --needed --noconfirm {}",),
    "zypper": ("zypper install -y {}",),
    "apk": ("apk add {}",),
}


def offer(packages: list[str]) -> None:
    """Show the command that installs `packages`, and run it if the user says yes."""
    manager = next(filter(shutil.which, _INSTALL_COMMANDS), None)
    if not manager:
        print(f"Install {' and '.join(packages)} with your package manager.")
        return
    is_root = os.geteuid() == 0
    sudo = "sudo " if not is_root and shutil.which("sudo") else ""
    command = " && ".join(sudo + step.format(" ".join(packages)) for step in _INSTALL_COMMANDS[manager])
    print(f"This command, which needs root, installs what is missing:\n\n    {command}\n")
    agreed = on_terminal() and (is_root or sudo) and agrees("Run it now?")
    if agreed and subprocess.run(command, shell=True, check=False).returncode:
        print("That failed; the package manager says why above.")
