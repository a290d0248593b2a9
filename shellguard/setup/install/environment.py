"""Building a Python environment that holds this checkout, and offering the system packages that it lacks."""

import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Collection
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.ui.terminal.keyboard import confirm, on_terminal

_CHECKOUT = Path(__file__).parents[3]
_LINES_OF_OUTPUT = 15
_CONTAINER_ENGINES = ("podman", "docker")
_BOX_PROGRAMS = {
    "bubblewrap": ("bwrap", "Without bubblewrap, a paste cannot be tried in a box on this machine."),
    "strace": ("strace", "Without strace, a run's report cannot say which programs started."),
}
_INSTALL_COMMANDS = {
    "apt-get": ("apt-get update -qq", "apt-get install -y {}"),
    "dnf": ("dnf install -y {}",),
    "pacman": ("pacman -S --needed --noconfirm {}",),
    "zypper": ("zypper install -y {}",),
    "apk": ("apk add {}",),
}


def available_extras() -> list[str]:
    try:
        project = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    except FileNotFoundError:
        raise ShellGuardError("to install or upgrade, run ./install.sh in a checkout.") from None
    return sorted(project["optional-dependencies"].keys() - {"dev"})


def check_machine() -> None:
    if not Path.home().is_dir():
        raise ShellGuardError(f"your home folder, {Path.home()}, does not exist.")
    if os.geteuid() == 0 and "SUDO_USER" in os.environ and Path.home().stat().st_uid != 0:
        raise ShellGuardError("run this without sudo, or root would own files in your home folder.")
    if not can_build():
        print("This Python lacks the part that makes environments.")
        _offer([f"python3.{sys.version_info.minor}-venv"])
        invalidate_caches()
        if not can_build():
            raise ShellGuardError("nothing was installed. Add that package, or uv, and run this again.")


def can_build() -> bool:
    """Debian and Ubuntu ship Python without the part that puts pip into an environment."""
    return bool(find_spec("ensurepip") or shutil.which("uv"))


def build(folder: Path, extras: Collection[str]) -> None:
    python = str(folder / "bin" / "python")
    project = f".[{','.join(sorted(extras))}]" if extras else "."
    # pip where there is a choice: it follows the user's pip.conf, which uv does not read.
    if find_spec("ensurepip"):
        venv_options = []
        install = [python, "-I", "-m", "pip", "install", "--no-user", "--disable-pip-version-check"]
    else:
        venv_options = ["--without-pip"]
        install = ["uv", "pip", "install", "--python", python, "--compile-bytecode"]
    _run("make a Python environment", sys.executable, "-I", "-m", "venv", *venv_options, str(folder))
    _run("install the Python packages", *install, "--quiet", "--no-cache-dir", project)
    # Python 3.11 adds setuptools, whose start-up file would slow every check.
    for unwanted in folder.glob("lib/python*/site-packages/distutils-precedence.pth"):
        unwanted.unlink()
    _run("load the new hook", python, "-I", "-m", "shellguard", "init", "bash")
    _run("start the new checker", python, "-I", "-m", "shellguard", "check", "true")


def _run(purpose: str, *argv: str) -> None:
    done = subprocess.run(
        argv,
        cwd=_CHECKOUT,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # the build hook would leave some in the checkout
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        output = "".join(f"\n  {line}" for line in done.stdout.splitlines()[-_LINES_OF_OUTPUT:])
        raise ShellGuardError(f"could not {purpose}, so nothing was changed:{output}")


def offer_box_programs() -> None:
    if sys.platform != "linux":
        _say_what_boxes_need_without_linux()
    elif missing := {
        name: words for name, (program, words) in _BOX_PROGRAMS.items() if not shutil.which(program)
    }:
        print("", *missing.values(), sep="\n")
        _offer(list(missing))


def _say_what_boxes_need_without_linux() -> None:
    if engine := next(filter(shutil.which, _CONTAINER_ENGINES), None):
        print(f"\nPastes are tried in a {engine} container. `shellguard runners test` shows that it works.")
    else:
        print("\nTo try pastes in a box, install podman or Docker, or add a remote runner.")


def _offer(packages: list[str]) -> None:
    """Show the command that installs `packages`, and run it if the user says yes."""
    manager = next(filter(shutil.which, _INSTALL_COMMANDS), None)
    if not manager:
        print(f"Install {' and '.join(packages)} with your package manager.")
        return
    is_root = os.geteuid() == 0
    sudo = "sudo " if not is_root and shutil.which("sudo") else ""
    command = " && ".join(sudo + step.format(" ".join(packages)) for step in _INSTALL_COMMANDS[manager])
    print(f"This command, which needs root, installs what is missing:\n\n    {command}\n")
    agreed = on_terminal() and (is_root or sudo) and confirm("Run it now?")
    if agreed and subprocess.run(command, shell=True, check=False).returncode:
        print("That failed; the package manager says why above.")
