"""What the parts of this machine's tree are for."""

import os

from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES, secret_in
from shellguard.analysis.place import Place
from shellguard.analysis.rules.stakes import SETTINGS
from shellguard.lazy import Literal
from shellguard.locations import is_within


def _folders(names: str) -> tuple[str, ...]:
    return tuple(f"{name}/" for name in names.split())


_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/dev/shm")
_PER_USER_TEMPORARY = ("/var/folders/", "/private/var/folders/")
_THROWAWAY = _folders(
    "/var/cache /var/log /var/lib/apt /var/crash /var/run /var/lock /run /dev /proc /sys /Library/Caches"
    " ~/.cache ~/.Trash ~/.local/share/Trash ~/Library/Caches ~/Library/Logs ~/Library/Developer"
)
_INSTALLED = _folders(
    "/usr /opt /bin /sbin /lib /lib64 /boot /nix /snap /Applications /Library /System /home/linuxbrew"
    " /etc/apt /etc/yum.repos.d /etc/alternatives /etc/bash_completion.d ~/Applications ~/bin ~/go/bin"
    " ~/.local/bin ~/.local/lib ~/.nvm ~/.npm ~/.pnpm-store ~/.yarn ~/.bun ~/.deno ~/.volta ~/.fnm ~/.rustup"
    " ~/.cargo/bin ~/.cargo/git ~/.cargo/registry ~/.pyenv ~/.rbenv ~/.rvm ~/.gem ~/.asdf ~/.sdkman ~/.ivy2"
    " ~/.m2/repository ~/.gradle/caches ~/.nuget/packages ~/.oh-my-zsh ~/.fzf ~/.vscode ~/.vscode-server"
    " ~/miniconda3 ~/anaconda3 ~/miniforge3 ~/.conda ~/go/pkg ~/.config/fish/completions"
)
_OWN_SETTINGS = ("~/.config/", "~/.ssh/", "~/.gnupg/", "~/.password-store/", "/etc/", "/private/etc/")

Area = Literal["throwaway", "installed", "tools", "own"]


def area_by_name(short: str) -> Area:
    """Of a path that has `~` for the home folder. `tools` is where programs keep their own files."""
    folder = f"{short}/"
    if folder.startswith(_THROWAWAY):
        return "throwaway"
    is_drop_in = short.startswith("/etc/") and os.path.dirname(short).endswith(".d")
    if is_drop_in or folder.startswith(_INSTALLED):
        return "installed"
    return "tools" if short.startswith(("~/.", "~/Library/")) and not _holds_settings(short) else "own"


def _holds_settings(short: str) -> bool:
    if short.endswith((".pub", "known_hosts")):
        return False
    if f"{short}/".startswith(_OWN_SETTINGS):
        return True
    if not short.startswith("~/."):
        return False
    is_rc_file = short.count("/") == 1 and short.endswith(("rc", "config", "profile"))
    return bool(is_rc_file or SETTINGS.find(short) or STARTUP_FILES.find(short) or secret_in(short))


class Areas:
    """All paths are real ones."""

    def __init__(self, place: Place, project: str) -> None:
        self.home = os.path.realpath(place.home or "/nonexistent")
        self._ours = self.home, project
        # A project is one wherever it is, even in /opt. The home folder, /usr/local and /etc are none.
        short = f"{self._shortened(project)}/"
        is_general = short in (*_THROWAWAY, *_INSTALLED, "/usr/local/") or short.startswith(_OWN_SETTINGS)
        self._project = None if is_general or is_within(self.home, project) else project
        self._temporary = [*_TEMPORARY]
        if os.path.isabs(chosen := place.variables.get("TMPDIR", "")):
            self._temporary.append(os.path.realpath(chosen))

    def of(self, path: str) -> Area:
        if self._is_scratch(path):
            return "throwaway"
        return "own" if self._is_the_projects(path) else area_by_name(self._shortened(path))

    def holds_settings(self, path: str) -> bool:
        """Going by where it is, whatever its name."""
        return not self._is_the_projects(path) and _holds_settings(self._shortened(path))

    def _shortened(self, path: str) -> str:
        return "~" + path[len(self.home) :] if self.home != "/" and is_within(path, self.home) else path

    def _is_the_projects(self, path: str) -> bool:
        return self._project is not None and is_within(path, self._project)

    def _is_scratch(self, path: str) -> bool:
        """A project or a home folder can live in /tmp, and then what is beside it counts too."""
        roots = self._temporary
        if path.startswith(_PER_USER_TEMPORARY):
            roots = [*roots, "/".join(path.split("/")[: 6 + path.startswith("/private")])]
        for root in roots:
            if is_within(path, root):
                first = os.path.join(root, path[len(root) + 1 :].partition("/")[0]).rstrip("/")
                if not any(is_within(each, first) for each in self._ours):
                    return True
        return False
