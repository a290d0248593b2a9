"""What is lost when a path is deleted."""

from enum import IntEnum

from shellguard.analysis.effects.paths import Places, canonical, is_pattern
from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES, secret_in
from shellguard.analysis.effects.values import has_hole, without_holes
from shellguard.lazy import regex


class Stake(IntEnum):
    NOTHING = 0  # it can be built or fetched again
    UNKNOWN = 1
    WORK = 2
    EVERYTHING = 3


_VITAL = Places(
    {
        "~": "your home folder",
        "/home /Users": "every home folder",
        "/bin /sbin /lib /lib64 /boot /dev /etc /usr /var /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/share"
        " /var/lib /System /Library /Applications /private /System/Library": "a folder that the system needs",
    },
    patterns=True,
)
_BASIC_TOOLS = ("sh", "bash", "sudo", "su", "env", "ls", "cat", "rm")
SETTINGS = Places(
    {
        "~/.gitconfig ~/.config/git/config ~/.vimrc ~/.tmux.conf ~/.ssh/config ~/.ssh/known_hosts"
        " ~/.ssh/authorized_keys ~/.ssh/id_* ~/.aws/credentials ~/.aws/config"
        " ~/.kube/config": "your settings",
        ".git/config .git/HEAD .git/index": "the repository's settings",
        "/etc/passwd /etc/shadow /etc/group /etc/fstab /etc/hosts /etc/sudoers /etc/environment"
        " /etc/crontab /etc/ssh/sshd_config /etc/apt/sources.list /boot": "the system's settings",
        " ".join(f"/bin/{name} /usr/bin/{name}" for name in _BASIC_TOOLS): "a basic tool",
        "libc.so* ld-linux*": "the C library",
    }
)
_DISPOSABLE = Places(
    {
        "/tmp /var/tmp /var/folders /dev/shm /var/cache /var/lib/apt/lists /var/crash /run /var/run /var/lock"
        " /usr/share/doc /usr/share/man /Library/Caches": "",
        "~/.npm ~/.pnpm-store ~/.m2/repository ~/.ivy2 ~/.cargo/registry ~/go/pkg ~/.Trash"
        " ~/.local/share/Trash ~/Library/Logs ~/.zcompdump* ~/.nuget/packages": "",
        "node_modules bower_components Pods htmlcov cache caches .cache *_cache *-cache __pycache__"
        " DerivedData CMakeFiles venv .venv .tox .nox .next .nuxt .turbo .gradle .terraform .svelte-kit"
        " .angular .expo .dart_tool .build .eggs .ipynb_checkpoints _site *.egg-info": "",
    }
)
# Inside a project these hold build output. Elsewhere, a folder of such a name may hold anything.
_BUILD_OUTPUT = Places(
    {"vendor build build-* *-build _build builds dist out target obj coverage tmp temp .tmp": ""}
)
_DISPOSABLE_NAME = regex(
    r".*(?:\.(?:py[co]|o|obj|class|log|tmp|temp|bak|orig|rej|sw[op]|lock|pid|cache|empty|ds_store|un~)|~|thumbs\.db)"
    r"|.*(?:/singleton[a-z*]*|\.parentlock|\.sock)"
)
_WORK = Places(
    {
        "/var/lib /var/www /var/mail /var/spool /var/backups /var/db /srv /data /mnt /media /Volumes /backup*"
        " /etc /usr/bin /usr/sbin /usr/lib /boot /System /usr/local/var /opt/homebrew/var": "",
    }
)
_WORK_ITSELF = Places(
    {
        "/opt /usr/local /usr/local/bin /usr/local/lib /opt/homebrew /nix /snap": "",
        "~/.config ~/.local ~/.local/share ~/.local/bin ~/.password-store ~/.thunderbird ~/.dotfiles": "",
        ".git .git/objects .git/refs .hg src data db database backup backups uploads Documents Desktop"
        " Pictures *.tfstate": "",
    }
)
_EVERYTHING_INSIDE = regex(r"(?:^|/)(?:\.?\*+|\*\.\*|\.\[[!^]\.\]\*|\.\?\?\*|\.|!\([^/]*\))$")
_TEMPORARY_VARIABLE = regex(r"\W*(?:te?mp|tmpdir|runner_temp)\W*/")
_HAS_EXTENSION = regex(r"[^/]\.[a-z][a-z0-9]{0,3}$")
_PERSONAL = ("~/documents/", "~/desktop/", "~/pictures/", "~/music/", "~/movies/", "~/videos/", "~/*")
_INSTALLED_FOR_A_USER = (
    "~/.",
    "~/library/application support/",
    "~/library/preferences/",
    "~/applications/",
    "~/bin/",
)


def whole_folder(path: str) -> str:
    """`folder/*` is as good as `folder`."""
    while match := _EVERYTHING_INSIDE.search(path[-100:]):
        rest = path[: len(path) - len(match[0])]
        if not rest:
            return "/" if path.startswith("/") else "."
        path = rest
    return path


def vital_name(path: str) -> str | None:
    if "**/" in path.removesuffix("**/*"):
        return None
    folder = whole_folder(path)
    return "the whole file system" if canonical(folder) == "/" else _VITAL.find_exactly(folder)


def stake_in(path: str, *, recursive: bool) -> Stake:
    start, found_by_search, name = path.rpartition("**/")
    if found_by_search and name != "*":
        return _stake_in_search(start.rstrip("/") or ("/" if start else "."), name)
    folder = whole_folder(path)
    if vital_name(path) and (recursive or folder != path):
        return Stake.EVERYTHING if recursive or canonical(folder) != "~" else Stake.WORK
    if _is_disposable(folder):
        return Stake.NOTHING
    if _is_work(folder, many=recursive or is_pattern(path), recursive=recursive):
        return Stake.WORK
    return Stake.UNKNOWN if recursive else Stake.NOTHING


def _stake_in_search(start: str, name: str) -> Stake:
    if _is_disposable(f"{start}/{name}") or start.endswith(
        ("/log", "/logs", "/sessions", "/session", "/tmp")
    ):
        return Stake.NOTHING
    wide = vital_name(start) or (start != "." and _is_work(start, many=True, recursive=True))
    return Stake.WORK if wide or _WORK_ITSELF.find_exactly(name) is not None else Stake.UNKNOWN


def _is_disposable(path: str) -> bool:
    path = canonical(path)
    if _DISPOSABLE_NAME.fullmatch(path[-100:]) or (has_hole(path[:1]) and _TEMPORARY_VARIABLE.match(path)):
        return path != "~"
    if _DISPOSABLE.find(path) is not None:
        return True
    if path.startswith(("/", "~")):
        return _BUILD_OUTPUT.find_exactly(path) is not None and not path.startswith(
            ("/data", "/mnt", "/volumes")
        )
    return _BUILD_OUTPUT.find(path) is not None and not path.endswith("/.git")


def _is_work(path: str, *, many: bool, recursive: bool) -> bool:
    plain = canonical(path)
    if SETTINGS.find(path) or (
        plain.startswith("~") and (secret_in(path) or STARTUP_FILES.find_exactly(path))
    ):
        return not plain.endswith("known_hosts")
    if not many:
        is_the_systems = plain.startswith(("/var/lib/", "/bin/", "/sbin/")) and "lock" not in plain
        return is_the_systems or plain.endswith(".tfstate")
    if set(plain.split("/")) <= {".", ".."} or _WORK_ITSELF.find_exactly(path) is not None:
        return True
    if plain.startswith("~"):
        is_some_files = _HAS_EXTENSION.search(plain) is not None
        return plain.startswith(_PERSONAL) if is_some_files else not plain.startswith(_INSTALLED_FOR_A_USER)
    if plain.startswith("../"):  # beside this project, or the project itself
        return recursive and not _HAS_EXTENSION.search(plain)
    is_top_level = plain.startswith("/") and plain.count("/") == 1 and bool(without_holes(plain[1:]))
    return _WORK.find(path) is not None or is_top_level
