"""Changing a user's rc file without losing a byte of it."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.install.block import Addition, with_block, without_block
from shellguard.install.paths import shown


class LeftAlone(ShellGuardError):
    """The file is as it was."""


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
        raise LeftAlone(f"{shown(path)} was left as it is: {cause}.") from error
