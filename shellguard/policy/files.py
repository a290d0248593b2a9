"""Reading the small files that people edit by hand."""

import codecs
from pathlib import Path

from shellguard.errors import ShellGuardError

MAX_BYTES = 1024 * 1024


class SettingsError(ShellGuardError):
    """A settings file, or a file that one names, cannot be used."""


def decode_saved(data: bytes, errors: str = "strict") -> str:
    """Text as editors save it: UTF-8, or whatever a byte-order mark announces."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors)


def read_saved(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise SettingsError(f"{path} is larger than 1 MiB, so it cannot be the file that was meant")
    try:
        text = decode_saved(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
