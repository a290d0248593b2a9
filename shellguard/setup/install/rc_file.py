"""The marked block that loads the hook: putting it into an rc file, and taking it out, with no byte lost."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from shellguard.analysis.text import Shell
from shellguard.errors import ShellGuardError
from shellguard.locations import from_home
from shellguard.setup.install.saved_hook import saved_hook
from shellguard.ui.terminal.text import shown_path

START = "# >>> shellguard >>>"
END = "# <<< shellguard <<<"
_PURPOSE = "# Checks what you paste before it runs. `shellguard uninstall` removes this block."
# Only the last command is sure to be outside every `if` and function, unless the line above runs on into it.
_FINAL_RETURN = re.compile(rb"(?m)(?<![\\&|]\n)^return(?: \d+)?[ \t]*(?:#.*)?(?>(?:\n[ \t]*(?:#.*)?)*)\Z")

# A file can be read by other shells too (~/.profile is), and can outlive ShellGuard.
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


class RcFileError(ShellGuardError):
    """The file is as it was. One cause is a block in which we cannot tell our lines from the user's."""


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
        raise RcFileError(
            f"its ShellGuard markers are not one pair ({places}); delete what is left of the block"
        )
    first, last = markers
    ours = {line.strip() for line in known.split("\n")}
    for index in range(first, last):
        if bare[index] not in ours:
            raise RcFileError(
                f"line {index + 1} is inside ShellGuard's block but was not written by this install; "
                "move it out, or delete the block"
            )
    return b"".join(lines[:first]), b"".join(lines[last + 1 :])


def _in_double_quotes(path: Path, shell: Shell) -> str:
    # By way of $HOME, since rc files are shared between machines. No path holds a NUL.
    special = r'[\\"$]' if shell == "fish" else r'[\\"$`]'
    return re.sub(special, r"\\\g<0>", from_home(path, "\0")).replace("\0", "$HOME")


def add_block(path: Path, block: str, earlier: Addition | None) -> Addition:
    with _explained(path):
        if path.is_symlink() and not path.exists():
            raise ShellGuardError(f"it is a link to {path.readlink()}, which does not exist")
        old = _read(path)
        if old.startswith((BOM_UTF16_BE, BOM_UTF16_LE)):
            raise ShellGuardError("it is in UTF-16, which no shell reads; save it as UTF-8")
        new, added = with_block(old, block, earlier or Addition(block))
        if not path.exists():
            path.touch(mode=0o644)
            added = added._replace(new_file=True)
        _rewrite(path, old, new)
        return added


def remove_block(path: Path, added: Addition) -> bool:
    """Whether there was a block to remove."""
    with _explained(path):
        old = _read(path)
        new = without_block(old, added)
        if new == old:
            return False
        if added.new_file and not new and not path.is_symlink():
            path.unlink()
        else:
            _rewrite(path, old, new)
        return True


def mentions(path: Path, pattern: bytes) -> bool:
    """Whether `pattern` is found outside comments."""
    try:
        return re.search(rb"(?m)^[^#\n]*" + pattern, _read(path)) is not None
    except OSError:
        return False


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _rewrite(path: Path, old: bytes, new: bytes) -> None:
    # In place, so that links, owner and mode stay; and only from the first byte that differs,
    # so that the usual change is a plain append or cut.
    if new == old:
        return
    if not path.stat().st_mode & 0o222:  # root could write all the same
        raise ShellGuardError("it is read-only")
    differences = (index for index, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    same = next(differences, min(len(old), len(new)))
    try:
        _write_from(path, same, new)
    except BaseException:
        with suppress(OSError):
            _write_from(path, same, old)
        raise


def _write_from(path: Path, offset: int, content: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content[offset:])
        file.truncate()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ShellGuardError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RcFileError(f"{shown_path(path)} was left as it is: {cause}.") from error
