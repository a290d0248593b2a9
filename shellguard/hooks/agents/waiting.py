"""Ties a copy for undo to its command, until the agent says that the command has run.

Each is a file CALL.SUM that holds the copy's id. The client looks for CALL in the event after a command, and
starts Python only if it is there.
"""

import os
import re
import time
import zlib
from contextlib import suppress

from shellguard.files import write_private
from shellguard.hooks.agents.events import Event
from shellguard.locations import state_path

_KEPT_SECONDS = 24 * 60 * 60  # no event tells of a refusal


def folder() -> str:
    return state_path("agents", "waiting")


def add(event: Event, record_id: str) -> None:
    write_private(_path(event), record_id.encode())
    for entry in os.scandir(folder()):
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                os.unlink(entry)


def take(event: Event) -> str | None:
    """Also before a command, or its end would be taken for that of an earlier one that was refused."""
    with suppress(OSError), open(path := _path(event), encoding="ascii", errors="replace") as file:
        os.unlink(path)
        return file.read()
    return None


def _path(event: Event) -> str:
    call = re.split(r"[^A-Za-z0-9_-]", event.call)[0][:100] or "command"  # a word that every event has
    checksum = zlib.crc32(f"{event.call}\0{event.command}".encode(errors="replace"))
    return os.path.join(folder(), f"{call}.{checksum:08x}")
