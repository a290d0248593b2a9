"""Telling a command from prose, a listing or another language, where no label says which it is."""

import posixpath

from shellguard.effects import programs
from shellguard.lazy import regex
from shellguard.paste.repairs.common import starts_like_a_command

# What can stand before a program's name: a subshell, a backslash against aliases, and variables for it.
_LEAD = regex(
    r"\s*(?:\(\s*(?=(?:cd|curl|wget|sudo) )|\\)?"  # Lisp has brackets too
    r"""(?:[A-Z_][A-Z0-9_]*=(?:"[^"\n]*"|'[^'\n]*'|[^\s"'])*+[ \t]+)*"""
)
_PROGRAM_FOLDERS = ("/bin", "/sbin")


def has_a_command(text: str) -> bool:
    return any(map(is_command, text.split("\n")))


def is_command(line: str) -> bool:
    """A word alone, such as `.` or `test`, is more likely a name or the top of a listing."""
    words = _LEAD.sub("", line, count=1).split(None, 1)
    if len(words) < 2:
        return False
    folder, name = posixpath.split(words[0])
    name = name if folder.endswith(_PROGRAM_FOLDERS) else words[0]
    return starts_like_a_command(name) or (programs.knows(name) and name != "-")  # zsh's, but mostly a list's
