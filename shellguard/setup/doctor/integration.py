"""The script that the user's terminal slips into each new shell, and how it does that."""

import os
import plistlib
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from shellguard.analysis.text import Shell
from shellguard.files import xdg_folder
from shellguard.setup.doctor.probe import Launch
from shellguard.setup.install.shells import UsedShell

_MAC_SETTINGS = "Library/Application Support"
_SCRIPTS: dict[Shell, str] = {"zsh": "zsh/.zshenv", "fish": "fish/vendor_conf.d"}  # of kitty and Ghostty
_VSCODE_FOLDERS = ("common/scripts", "browser/media")  # now, and in older versions
_VSCODE_SCRIPTS: dict[Shell, str] = {
    "bash": "shellIntegration-bash.sh",
    "zsh": "shellIntegration-rc.zsh",
    "fish": "shellIntegration.fish",
}
_VSCODE_ZSH_FILES = {".zshenv": "env", ".zprofile": "profile", ".zshrc": "rc", ".zlogin": "login"}


class Integration(NamedTuple):
    terminal: str
    how_to_turn_off: str
    launch: Launch


class _Loader(NamedTuple):
    """kitty, Ghostty and iTerm2 inject in the same way, under names of their own."""

    folder: Path
    scripts: Mapping[Shell, str]  # in that folder
    bash_flag: str
    zsh_folder: str  # the variable that keeps the user's ZDOTDIR
    fish_folder: str  # the variable that names what to take out of XDG_DATA_DIRS again
    environment: Mapping[str, str] = {}


def integration_for(shell: UsedShell, flags: list[str], scratch: Path) -> Integration | None:
    """None if the environment shows no such terminal, or its script is turned off or cannot be found."""
    if os.environ.get("TERM_PROGRAM") == "vscode":
        launch = _vscode(shell, flags, scratch)
        off = "set terminal.integrated.shellIntegration.enabled to false in its settings"
        return launch and Integration("VS Code", off, launch)
    finders: list[tuple[str, Callable[[], _Loader | None], str]] = [
        ("Ghostty", _ghostty, "put `shell-integration = none` in its config file"),
        ("iTerm2", _iterm2, 'clear "Load shell integration automatically" in your profile'),
        ("kitty", _kitty, "put `shell_integration disabled` in kitty.conf"),
    ]
    if "kitty" in os.environ.get("TERM", ""):  # a terminal inherits the variables of one that started it
        finders.reverse()
    for terminal, find, off in finders:
        if (loader := find()) and (launch := _injected(loader, shell, flags)):
            return Integration(terminal, off, launch)
    return None


def _kitty() -> _Loader | None:
    folder = os.environ.get("KITTY_INSTALLATION_DIR")
    settings = Path(os.environ.get("KITTY_CONFIG_DIRECTORY") or xdg_folder("CONFIG", "kitty")) / "kitty.conf"
    if not folder or _says(r"shell_integration\s.*\b(disabled|no-rc)", settings):
        return None
    scripts: dict[Shell, str] = _SCRIPTS | {"bash": "bash/kitty.bash"}
    names = "KITTY_BASH_INJECT", "KITTY_ORIG_ZDOTDIR", "KITTY_FISH_XDG_DATA_DIR"
    return _Loader(Path(folder, "shell-integration"), scripts, *names, {"KITTY_SHELL_INTEGRATION": "enabled"})


def _ghostty() -> _Loader | None:
    folder = os.environ.get("GHOSTTY_RESOURCES_DIR")
    homes = xdg_folder("CONFIG", "ghostty"), Path.home() / _MAC_SETTINGS / "com.mitchellh.ghostty"
    settings = [home / name for home in homes for name in ("config", "config.ghostty")]
    if not folder or _says(r"""shell-integration\s*=\s*"?none""", *settings):
        return None
    scripts: dict[Shell, str] = _SCRIPTS | {"bash": "bash/ghostty.bash"}
    names = "GHOSTTY_BASH_INJECT", "GHOSTTY_ZSH_ZDOTDIR", "GHOSTTY_SHELL_INTEGRATION_XDG_DIR"
    return _Loader(Path(folder, "shell-integration"), scripts, *names)


def _iterm2() -> _Loader | None:
    if os.environ.get("TERM_PROGRAM") != "iTerm.app" or not _iterm2_profile_injects():
        return None
    folders = (root / "Applications/iTerm.app/Contents/Resources" for root in (Path.home(), Path("/")))
    folder = next(filter(Path.is_dir, folders), None)
    scripts: dict[Shell, str] = {"bash": "bash-si-loader", "zsh": ".zshenv", "fish": "fish/vendor_conf.d"}
    names = "IT2_BASH_INJECT", "IT2_ORIG_ZDOTDIR", "IT2_FISH_XDG_DATA_DIRS"
    return _Loader(folder, scripts, *names, {"ITERM_INJECT_SHELL_INTEGRATION": "1"}) if folder else None


def _iterm2_profile_injects() -> bool:
    try:
        settings = plistlib.loads(
            (Path.home() / "Library/Preferences/com.googlecode.iterm2.plist").read_bytes()
        )
        return any(
            profile.get("Load Shell Integration Automatically")
            for profile in settings["New Bookmarks"]
            if profile.get("Name") == os.environ.get("ITERM_PROFILE")
        )
    except (OSError, ValueError, LookupError):
        return False


def _injected(loader: _Loader, shell: UsedShell, flags: list[str]) -> Launch | None:
    script = loader.folder / loader.scripts[shell.name]
    if not script.exists():
        return None
    if shell.name == "bash":  # which reads only $ENV in POSIX mode
        flags, environment = ["--posix", *flags], {"ENV": str(script), loader.bash_flag: "1"}
    elif shell.name == "zsh":
        environment = {"ZDOTDIR": str(script.parent)}
        if "ZDOTDIR" in os.environ:
            environment[loader.zsh_folder] = os.environ["ZDOTDIR"]
    else:
        others = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
        environment = {"XDG_DATA_DIRS": f"{loader.folder}:{others}", loader.fish_folder: str(loader.folder)}
    return Launch([shell.program, *flags], {**loader.environment, **environment})


def _vscode(shell: UsedShell, flags: list[str], scratch: Path) -> Launch | None:
    homes = xdg_folder("CONFIG", "Code"), Path.home() / _MAC_SETTINGS / "Code"
    off = r'[^/\n]*"terminal\.integrated\.shellIntegration\.enabled"\s*:\s*false'
    script = _vscode_script(_VSCODE_SCRIPTS[shell.name])
    if not script or _says(off, *(home / "User/settings.json" for home in homes)):
        return None
    environment = {"VSCODE_INJECTION": "1"}
    if shell.name == "bash":  # which would not read the script as a login shell, so the script acts one
        environment["VSCODE_SHELL_LOGIN"] = "1" if "-l" in flags else ""
        return Launch([shell.program, "--init-file", str(script), "-i"], environment)
    if shell.name == "fish":
        environment["SHELLGUARD_SCRIPT"] = str(script)
        return Launch([shell.program, *flags, "--init-command", "source $SHELLGUARD_SCRIPT"], environment)
    for name, part in _VSCODE_ZSH_FILES.items():
        if (source := script.with_name(f"shellIntegration-{part}.zsh")).is_file():
            shutil.copyfile(source, scratch / name)
    environment |= {"ZDOTDIR": str(scratch), "USER_ZDOTDIR": os.environ.get("ZDOTDIR") or str(Path.home())}
    return Launch([shell.program, *flags], environment)


def _vscode_script(name: str) -> Path | None:
    """Somewhere above the program that it gives to git, or above its `code` command."""
    for clue in filter(None, (os.environ.get("VSCODE_GIT_ASKPASS_MAIN"), shutil.which("code"))):
        for root in Path(clue).resolve().parents[:4]:
            for application in (root, root / "resources/app"):
                for folder in _VSCODE_FOLDERS:
                    script = application / "out/vs/workbench/contrib/terminal" / folder / name
                    if script.is_file():
                        return script
    return None


def _says(setting: str, *files: Path) -> bool:
    readable = (file for file in files if file.is_file() and os.access(file, os.R_OK))
    return any(re.search(rf"(?m)^\s*{setting}", file.read_text(errors="replace")) for file in readable)
