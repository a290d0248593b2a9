"""What the readers of each tool's settings share."""

import operator
import os
import stat
from typing import NamedTuple

from shellguard.facts.commands import Command, Unknown
from shellguard.policy.files import decode_saved

_MAX_BYTES = 4 << 20


class Target(NamedTuple):
    what: str  # 'the AWS profile "shop"'
    names: tuple[str, ...]  # any of which can mark it as production


def read_settings(path: str) -> str:
    """Another tool's file, or '' if there is none. The paste can name any path, so a FIFO or a
    device is not so much as opened.
    """
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
            raise Unknown
        with open(path, "rb") as file:
            return decode_saved(file.read(status.st_size), "replace")
    except FileNotFoundError:
        return ""
    except OSError:
        raise Unknown from None


def is_call(command: Command, words: str, valued: str = "") -> bool:
    """Whether the program and its first operands are these. `|` separates spellings of one."""
    wanted = [word.split("|") for word in words.split()]
    given = [command.program, *command.options(valued).words]
    return len(given) >= len(wanted) and all(map(operator.contains, wanted, given))


def operand_after(command: Command, words: str, valued: str = "") -> str:
    """The operand after these, as in `kubectl config use-context NAME`; '' for any other command."""
    rest = command.options(valued).words[len(words.split()) - 1 :]
    return command.filled(rest[0]) if rest and is_call(command, words, valued) else ""
