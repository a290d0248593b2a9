"""Reading /proc, where anything can be gone a moment later, and gVisor has only some of it."""

import os
import re


def read(folder: int, path: str) -> bytes:
    """Empty if it cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY, dir_fd=folder), "rb") as file:
            return file.read()
    except OSError:
        return b""


def names(folder: int, path: str) -> list[str]:
    """Raises OSError."""
    opened = os.open(path, os.O_RDONLY | os.O_DIRECTORY, dir_fd=folder)
    try:
        return os.listdir(opened)
    finally:
        os.close(opened)


def amount(text: bytes, *keys: bytes) -> int:
    """The sum of these lines, in bytes."""
    return 1024 * sum(map(int, re.findall(rb"(?m)^(?:%b):\s+(\d+) kB" % b"|".join(keys), text)))
