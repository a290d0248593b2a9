"""A shell's hook as one text, put together from the files in shell-hooks/."""

import re
from pathlib import Path

from shellguard.analysis.text import Shell
from shellguard.errors import ShellGuardError
from shellguard.hooks.resident import folder as resident_folder
from shellguard.locations import stable_executable
from shellguard.wording import shell_quoted

_PACKAGE = Path(__file__).resolve().parents[2]
_HOOK_FOLDERS = (_PACKAGE / "shell-hooks", _PACKAGE.parent / "shell-hooks")  # in a wheel, in a checkout
_PART = re.compile(r"^source (\S+)\n", re.MULTILINE)
_LATE_PART = re.compile(r"source (\S+) # late$", re.MULTILINE)
_COMMENT_OR_INDENT = re.compile(r"^ *(?:#.*\n|\n)|^ +| # .*", re.MULTILINE)


def hook_for(shell: Shell, *, bare: bool = False) -> str:
    """The hook's source, tied to this very interpreter so that PATH plays no part.

    It holds no setting, so a saved copy stays right: the hook reads `guard` itself as it loads.
    """
    source = _PART.sub(lambda part: shipped(part[1]) + "\n", shipped(f"shellguard.{shell}"))
    source = _LATE_PART.sub(lambda part: _unparsed(part[1], shell), source)
    blanks = {
        "PYTHON": stable_executable(),
        "RESIDENT": resident_folder.name(),
        "LAUNCHER": _bare(shipped("launch.sh")),
        "CLIENT": _bare(shipped("client.sh")),
    }
    source = _bare(source) if bare else source
    return re.sub(f"@({'|'.join(blanks)})@", lambda blank: shell_quoted(blanks[blank[1]], shell), source)


def sources_of(shell: Shell) -> list[Path]:
    """All that the text is made from. Folders too: a reinstall can bring files with old dates."""
    main = f"shellguard.{shell}"
    parts = _PART.findall(shipped(main))
    late_parts = [name for part in parts for name in _LATE_PART.findall(shipped(part))]
    names = [main, *parts, *late_parts, "launch.sh", "client.sh"]
    files = [Path(__file__).resolve(), *map(_find, names)]
    return [*files, *sorted({file.parent for file in files[1:]})]


def _unparsed(name: str, shell: Shell) -> str:
    """A part that few shells need, as a string. Left in its file, it could change under an open shell."""
    return f"builtin eval {shell_quoted(_bare(shipped(name)), shell)}"


def _bare(source: str) -> str:
    """Without comments and indentation, which a shell would read a character at a time."""
    return _COMMENT_OR_INDENT.sub("", source)


def shipped(name: str) -> str:
    return _find(name).read_text("utf-8")


def _find(name: str) -> Path:
    for folder in _HOOK_FOLDERS:
        if (file := folder / name).is_file():
            return file
    raise ShellGuardError(f"the hook's file {name} is missing from {_PACKAGE}. Install ShellGuard again.")
