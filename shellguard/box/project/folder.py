"""Which folder is the project. Every card asks, so this looks at a few paths and imports nothing slow."""

import os

from shellguard.errors import ShellGuardError
from shellguard.lazy import NamedTuple
from shellguard.locations import from_home, is_within, xdg_home

_SYSTEM_TREES = (
    "/etc /proc /sys /dev /boot /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec"
    " /usr/include /usr/local/bin /usr/local/etc /run/secrets /var/log /var/spool /System /Library".split()
)
# A project can be below one of these, as /usr/src/app is.
_SYSTEM_FOLDERS = frozenset(
    "/usr /usr/local /usr/local/lib /usr/local/share /usr/share /usr/src /var /var/lib /var/cache /var/tmp"
    " /tmp /dev/shm /opt /srv /mnt /media /run /home /root /nix /snap /private /Users /Volumes"
    " /Applications".split()
)
_PARENTS_OF_HOMES = ("/home", "/Users", "/run/user")
_KEY_FOLDERS = (
    ".ssh .aws .azure .gnupg .kube .docker .oci .password-store .mozilla .config/gcloud .config/gh"
    " .local/share/keyrings Library/Keychains".split()
)
# Programs keep their logins in these. A repository below one, such as ~/.config/nvim, is a project.
_SETTINGS_FOLDERS = (".config", ".local/share", ".local/state", "Library/Application Support")
_PARENTS_OF_SETTINGS = (".local", "Library", ".cache", ".cargo", ".gem", ".m2", ".gradle", ".terraform.d")


class ProjectFolder(NamedTuple):
    top: str  # real and absolute
    start: str  # the current folder from the top; "" at the top


def find_project(folder: str | None) -> ProjectFolder:
    """The repository that `folder` is in, or else `folder`. The error's words fit after "not possible: "."""
    if folder is None or not os.path.isdir(folder):
        raise ShellGuardError("the current folder has been deleted")
    here = os.path.realpath(folder)
    if ".git" in here.lower().split("/") or is_git_folder(here):
        raise ShellGuardError("this is inside git's own folder")
    # A repository of dotfiles takes in the whole home, which is not what is being worked on.
    top = _repository_of(here)
    if top is None or _objection(top, is_repository=True):
        top = here
        if objection := _objection(here, is_repository=False):
            raise ShellGuardError(objection)
    return ProjectFolder(top, here[len(top) :].lstrip("/"))


def own_folders() -> list[str]:
    """ShellGuard's, by their real paths. They hold runners' tokens and kept copies of the user's files."""
    homes = (xdg_home("STATE"), xdg_home("CONFIG"), xdg_home("CACHE"))
    return [os.path.realpath(f"{home}/shellguard") for home in homes]


def is_git_folder(folder: str) -> bool:
    return os.path.lexists(f"{folder}/HEAD") and all(
        os.path.isdir(f"{folder}/{name}") for name in ("objects", "refs")
    )


def _repository_of(folder: str) -> str | None:
    """git, too, passes over a `.git` folder that holds no repository."""
    while not (os.path.lexists(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def _objection(top: str, *, is_repository: bool) -> str | None:
    home = os.path.realpath(os.path.expanduser("~"))
    if top == "/":
        return "the project would be the root folder"
    if top == home:
        return "the project would be your whole home folder"
    if _is_the_systems(top):
        return f"{top} is a system folder"
    if is_within(home, top):
        return f"{top} holds your whole home folder"
    if os.path.dirname(top) in _PARENTS_OF_HOMES and not is_repository:
        return f"{top} is a user's whole folder"
    if any(is_within(top, own) for own in own_folders()):
        return "this is ShellGuard's own folder"
    if _holds_logins(top, home, is_repository):
        return f"{from_home(top)} can hold keys and logins"
    if not os.access(top, os.R_OK | os.X_OK):
        return f"{from_home(top)} cannot be read"
    return None


def _is_the_systems(top: str) -> bool:
    path = top.removeprefix("/private") or top  # where macOS keeps /etc, /tmp and /var
    if path in _SYSTEM_FOLDERS or top == os.path.realpath(os.environ.get("TMPDIR") or "/tmp"):
        return True
    return not is_within(path, "/dev/shm") and any(is_within(path, tree) for tree in _SYSTEM_TREES)


def _holds_logins(top: str, home: str, is_repository: bool) -> bool:
    if any(is_within(top, _real(home, name)) for name in _KEY_FOLDERS):
        return True
    settings = [os.path.realpath(xdg_home("CONFIG")), *(_real(home, name) for name in _SETTINGS_FOLDERS)]
    if top in settings or top in (f"{home}/{name}" for name in _PARENTS_OF_SETTINGS):
        return True
    return not is_repository and any(is_within(top, folder) for folder in settings)


def _real(home: str, name: str) -> str:
    path = f"{home}/{name}"
    return os.path.realpath(path) if os.path.islink(path) else path
