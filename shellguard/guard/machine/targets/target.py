"""What the readers of each tool's settings share."""

import operator
import os
import re
import stat
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from shellguard.analysis.programs.spec import resolve
from shellguard.files import decode_saved
from shellguard.guard.machine.commands import Command, Unknown

_MAX_BYTES = 4 << 20
_WORD = re.compile(r"(?:[^\W\d_]|\*)+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NEGATION = re.compile(r"\b(non|not|pre) ")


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


def option(command: Command, names: str) -> str:
    """The value given with one of these options, or ''."""
    invocation = command.invocation
    value = invocation.value(names) or invocation.globals.value(names)
    return command.filled(value.text) if value else ""


def is_call(command: Command, words: str) -> bool:
    """Whether the program and its first operands are these. `|` separates spellings of one."""
    programs, *wanted = (word.split("|") for word in words.split())
    if resolve(command.program)[0] not in programs:  # spares most commands a parse
        return False
    given = command.invocation.words
    return len(given) >= len(wanted) and all(map(operator.contains, wanted, given))


def operand_after(command: Command, words: str) -> str:
    """The operand after these, as in `kubectl config use-context NAME`; '' for any other command."""
    rest = command.invocation.words[len(words.split()) - 1 :] if is_call(command, words) else []
    return command.filled(rest[0]) if rest else ""


def is_production(name: str, patterns: Sequence[str]) -> bool:
    """A pattern matches whole words, in any case, whatever stands between them."""
    readings = {_words(name), _words(_CAMEL_HUMP.sub(" ", name))}
    return any(
        fnmatchcase(f" {each} ", f"* {_words(pattern)} *") for pattern in patterns for each in readings
    )


def _words(text: str) -> str:
    """`non-prod` is one word, and so is not `prod`."""
    return _NEGATION.sub(r"\1", " ".join(_WORD.findall(text.lower())))
