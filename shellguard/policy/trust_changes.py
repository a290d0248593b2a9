"""Changing the trust file: one shell at a time, within its bounds, and never if it cannot be read."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shellguard.policy import trust_file
from shellguard.policy.files import write_private
from shellguard.policy.locking import locked
from shellguard.policy.trust_file import Entry, Kind, TrustError

MOST_ENTRIES: dict[Kind, int] = {"command": 500, "script": 50, "policy": 200}


def add(entry: Entry, copy: str | None = None, settings: bytes | None = None) -> Entry:
    with _changing() as entries:
        _drop([entry], entries)
        alike = [each for each in entries if each.kind == entry.kind]
        if len(alike) >= MOST_ENTRIES[entry.kind]:
            entries.remove(_least_missed(alike))
        entries.append(entry)
        if copy is not None:
            write_private(Path(trust_file.copy_path(entry)), copy.encode())
        if settings is not None:
            write_private(Path(trust_file.settings_path(entry)), settings)
    return entry


def revoke(unwanted: Iterable[Entry]) -> None:
    with _changing() as entries:
        _drop(unwanted, entries)


@contextmanager
def _changing() -> Iterator[list[Entry]]:
    """The entries, to be changed in place."""
    path = Path(trust_file.trust_path())
    with locked(path.parent):
        entries = trust_file.load()
        yield entries
        write_private(path, trust_file.encoded(entries))
        _clear_up(path.parent, entries)


def _drop(unwanted: Iterable[Entry], entries: list[Entry]) -> None:
    keys = {(entry.kind, entry.key) for entry in unwanted}
    entries[:] = [entry for entry in entries if (entry.kind, entry.key) not in keys]


def _least_missed(alike: list[Entry]) -> Entry:
    """To forget a command costs one more question. To forget a policy would turn its rules off."""
    if alike[0].kind != "policy":
        return min(alike, key=lambda each: each.until or 0)
    if gone := [policy for policy in alike if not os.path.lexists(policy.what)]:
        # Where only the file is gone, its restrictions still apply.
        return min(gone, key=lambda policy: os.path.lexists(os.path.dirname(policy.what)))
    raise TrustError(
        f"{len(alike)} policies are approved, and no more fit. Revoke one: see `shellguard trust`."
    )


def _clear_up(folder: Path, entries: list[Entry]) -> None:
    """Copies that no approval needs, and drafts that a killed writer has left."""
    needed = {entry.sha256 for entry in entries if entry.kind == "policy"}
    copies = [*Path(trust_file.copies_folder()).glob("*"), *Path(trust_file.settings_folder()).glob("*")]
    for path in [*copies, *folder.glob(".new-*")]:
        with suppress(OSError):
            if path.name.startswith(".new-"):
                shutil.rmtree(path)
            elif path.stem not in needed:
                path.unlink()
