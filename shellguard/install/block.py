"""The marked block that loads the hook, and how it goes into and out of an rc file's bytes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from shellguard.errors import ShellGuardError
from shellguard.install.paths import from_home
from shellguard.install.saved_hook import saved_hook
from shellguard.verdict import Shell

START = "# >>> shellguard >>>"
END = "# <<< shellguard <<<"
_PURPOSE = "# Checks what you paste before it runs. `shellguard uninstall` removes this block."
# Only the last command is sure to be outside every `if` and function, unless the line above runs on into it.
_FINAL_RETURN = re.compile(rb"(?m)(?<![\\&|]\n)^return(?: \d+)?[ \t]*(?:#.*)?(?>(?:\n[ \t]*(?:#.*)?)*)\Z")

# A file can be read by other shells too (~/.profile is), and can outlive ShellGuard.
# Every line that a release has written is still among these, so an older block is known for ours.
_LOADERS: dict[Shell, str] = {
    "bash": """\
if [ -n "${{BASH_VERSION-}}" ] && [ "${{-#*i}}" != "$-" ] && [ -x "{folder}/shellguard" ]; then
    command -v shellguard >/dev/null || PATH="${{PATH}}:{folder}"
    __shellguard_saved= && [ -f "{saved}" ] && command . "{saved}" 2>/dev/null || :
    if [ -z "$__shellguard_saved" ]; then
        eval "$("{folder}/shellguard" init bash)"
    fi
fi
""",
    "zsh": """\
if [ -n "${{ZSH_VERSION-}}" ] && [ -x "{folder}/shellguard" ]; then
    command -v shellguard >/dev/null || PATH="${{PATH}}:{folder}"
    __shellguard_saved= && [ -f "{saved}" ] && builtin . "{saved}" 2>/dev/null || :
    if [ -z "$__shellguard_saved" ]; then
        eval "$("{folder}/shellguard" init zsh)"
    fi
fi
""",
    "fish": """\
if status is-interactive; and test -x "{folder}/shellguard"
    command -q shellguard; or set -gxa PATH "{folder}"
    set -g __shellguard_saved; set -l saved "{saved}"
    path is -fr $saved; and string match -q '*# whole' <$saved; and source $saved
    if test -z "$__shellguard_saved"
        "{folder}/shellguard" init fish | source
    end
end
""",
}


class Addition(NamedTuple):
    """What went into an rc file: enough to take exactly that out again."""

    block: str
    line_breaks: int = 1  # before the block: one for a blank line, two if the last line had no end
    new_file: bool = False


class BlockError(ShellGuardError):
    """The block is not as we wrote it, so we cannot tell our lines from the user's."""


def block_for(shells: Iterable[Shell], command_folder: Path) -> str:
    loaders = (
        _LOADERS[shell].format(
            folder=_in_double_quotes(command_folder, shell),
            saved=_in_double_quotes(saved_hook(command_folder.parent, shell), shell),
        )
        for shell in shells
    )
    return f"{START}\n{_PURPOSE}\n{''.join(loaders)}{END}\n"


def with_block(content: bytes, block: str, earlier: Addition) -> tuple[bytes, Addition]:
    """Put `block` where the earlier one stands, or else as near the end as a shell reads."""
    if found := _around_block(content, known=earlier.block + block):
        before, after = found
        return before + os.fsencode(block) + after, earlier._replace(block=block)
    if last := _FINAL_RETURN.search(content):
        before, after = content[: last.start()], content[last.start() :]
        return before + os.fsencode(block) + after, earlier._replace(block=block, line_breaks=0)
    line_breaks = 0 if not content else 1 if content.endswith(b"\n") else 2
    added = earlier._replace(block=block, line_breaks=line_breaks)
    return content + b"\n" * line_breaks + os.fsencode(block), added


def without_block(content: bytes, added: Addition) -> bytes:
    found = _around_block(content, known=added.block)
    if not found:
        return content
    before, after = found
    if added.line_breaks and before.endswith(b"\n\n"):
        # A last line goes back to having no end only if nothing now follows it.
        before = before[: -1 if after else -added.line_breaks]
    return before + after


def _around_block(content: bytes, known: str) -> tuple[bytes, bytes] | None:
    lines = content.splitlines(keepends=True)
    # Editors change line ends and indentation, and put a byte order mark first.
    bare = [os.fsdecode(line.removeprefix(b"\xef\xbb\xbf").strip()) for line in lines]
    markers = [index for index, line in enumerate(bare) if line in (START, END)]
    if not markers:
        return None
    if [bare[index] for index in markers] != [START, END]:
        places = ", ".join(f"line {index + 1}" for index in markers)
        raise BlockError(
            f"its ShellGuard markers are not one pair ({places}); delete what is left of the block"
        )
    first, last = markers
    ours = {line.strip() for line in known.split("\n")}
    for index in range(first, last):
        if bare[index] not in ours:
            raise BlockError(
                f"line {index + 1} is inside ShellGuard's block but was not written by this install; "
                "move it out, or delete the block"
            )
    return b"".join(lines[:first]), b"".join(lines[last + 1 :])


def _in_double_quotes(path: Path, shell: Shell) -> str:
    # By way of $HOME, since rc files are shared between machines. No path holds a NUL.
    special = r'[\\"$]' if shell == "fish" else r'[\\"$`]'
    return re.sub(special, r"\\\g<0>", from_home(path, "\0")).replace("\0", "$HOME")
