"""Whether an edit of a shell's startup file unhooks ShellGuard. Other edits of one are ordinary work."""

import os
from collections import Counter
from collections.abc import Sequence

from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES
from shellguard.analysis.effects.values import shown
from shellguard.analysis.place import Place
from shellguard.hooks.agents.edits import Edit, text_in
from shellguard.lazy import regex
from shellguard.locations import from_home

_OFTEN_LINKS = (
    ".bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .zprofile .config/fish/config.fish"
)
_BLOCK = regex(r"(?s)# >>> shellguard >>>.*?(?:# <<< shellguard <<<|\Z)")
_LOADS = regex(r"""\bshellguard["']? +(?:init|wrap)\b""")
_SWITCHES = regex(
    r"""(?<![\w$/{])(?:SHELLGUARD(?:_\w+)?\b|_+shellguard)"""
    r"""|\bshellguard["']? +(?:uninstall|trust|agents|runners)\b"""
)


def unhooking_by(edits: Sequence[Edit], place: Place) -> str | None:
    texts: dict[str, tuple[str, str]] = {}  # before and after
    for edit in edits:
        if not (path := place.absolute(edit.path)) or not _is_read_at_start(path):
            continue
        before, after = texts.get(path) or (text_in(path),) * 2
        texts[path] = before, edit.applied_to(after)
    for path, (before, after) in texts.items():
        if _changes_ours(before, after):
            return f"changes ShellGuard's lines in {shown(from_home(path))}"
    return None


def _is_read_at_start(path: str) -> bool:
    """By its name in any folder, since ZDOTDIR moves it, or as what a link in the home folder leads to."""
    real = os.path.realpath(path)
    spellings = (from_home(path), from_home(real), f"~/{os.path.basename(path)}")
    return any(STARTUP_FILES.find(each) == "at every shell start" for each in spellings) or any(
        real == os.path.realpath(os.path.expanduser(f"~/{name}")) for name in _OFTEN_LINKS.split()
    )


def _changes_ours(before: str, after: str) -> bool:
    blocks = [[_commands(block) for block in _BLOCK.findall(text)] for text in (before, after)]
    if blocks[0] and blocks[0] != blocks[1]:
        return True
    old, new = Counter(_commands(before)), Counter(_commands(after))
    return any(map(_LOADS.search, old - new)) or any(map(_SWITCHES.search, (old - new) + (new - old)))


def _commands(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
