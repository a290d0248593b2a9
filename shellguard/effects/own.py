"""ShellGuard's own files, and its hook's functions and variables."""

from shellguard.effects.paths import Places
from shellguard.effects.values import hole_names

CHANGES_THE_HOOK = "changes ShellGuard's hook in this shell"

_FILES = Places(
    {
        ".config/shellguard": "settings",
        "/etc/shellguard .shellguard.toml": "policy",
        ".local/state/shellguard": "record of what you have decided",
        ".local/share/shellguard .local/bin/shellguard": "installation",
        "/run/user/*/shellguard*": "resident checker",
    },
    patterns=True,
)


def own_file(path: str) -> str | None:
    """What of ShellGuard's the path is in."""
    base, _, rest = path.partition("/")
    if rest.partition("/")[0] == "shellguard" and any(name.startswith("XDG_") for name in hole_names(base)):
        return "files"
    return _FILES.find(path)


def is_the_hooks(name: str) -> bool:
    return name.startswith("_") and name.lstrip("_").lower().startswith("shellguard")
