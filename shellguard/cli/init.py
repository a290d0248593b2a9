"""`shellguard init`: print the hook for a shell."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.verdict import SHELLS, Shell

_PACKAGE = Path(__file__).resolve().parent.parent
_HOOK_FOLDERS = (_PACKAGE / "shell-hooks", _PACKAGE.parent / "shell-hooks")  # in a wheel, in a checkout
_PYTHON_PLACEHOLDER = "@PYTHON@"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=SHELLS)
    parser.epilog = (
        'In bash or zsh: eval "$(shellguard init bash)", with that shell\'s name. '
        "In fish: shellguard init fish | source."
    )


def main(args: argparse.Namespace) -> int:
    sys.stdout.buffer.write(os.fsencode(hook_for(args.shell)))
    return 0


def hook_for(shell: Shell) -> str:
    """The hook's source, tied to this very interpreter so that PATH plays no part."""
    for folder in _HOOK_FOLDERS:
        if (file := folder / f"shellguard.{shell}").is_file():
            return file.read_text("utf-8").replace(_PYTHON_PLACEHOLDER, _quoted(sys.executable, shell))
    raise ShellGuardError(f"the hook for {shell} is missing from {_PACKAGE}. Install ShellGuard again.")


def _quoted(word: str, shell: Shell) -> str:
    if shell == "fish":  # where a backslash escapes even between single quotes
        return "'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return shlex.quote(word)
