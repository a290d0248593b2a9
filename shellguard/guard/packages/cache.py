"""Registries' recent answers, one small file each. A file that cannot be used is an answer not cached."""

import hashlib
import json
import os
import time
from contextlib import suppress

from shellguard.files import make_private_folder
from shellguard.guard.packages.release import Release, moment_in
from shellguard.locations import xdg_home

VERSION = 1
MOST_FILES = 500
# A tag or a range can come to mean a new version at any moment. An exact one can only be withdrawn.
MOVING_SECONDS = 10 * 60
EXACT_SECONDS = 60 * 60

_LARGEST = 1 << 18
_TEXTS = ("version", "withdrawn", "publisher", "repository")


def cached(key: object) -> Release | None:
    try:
        with open(os.open(_path(key), os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            entry = json.loads(file.read(_LARGEST) or b"")
        if entry["version"] != VERSION or not entry["from"] <= time.time() < entry["until"]:
            return None
        release = Release(**entry["release"])
        texts = [getattr(release, name) or "" for name in _TEXTS]
        texts += [release.name, release.registry, *(release.install_scripts or {}).values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if not all(isinstance(each, str) for each in texts):
        return None
    return release._replace(created=moment_in(release.created), published=moment_in(release.published))


def keep(key: object, release: Release, seconds: int) -> None:
    now, path = time.time(), _path(key)
    entry = {"version": VERSION, "from": now, "until": now + seconds, "release": release._asdict()}
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK | os.O_NOFOLLOW
    with suppress(OSError):
        make_private_folder(os.path.dirname(path))
        with open(os.open(path, flags, 0o600), "w") as file:
            file.write(json.dumps(entry, default=str))
        _prune(os.path.dirname(path), now)


def _path(key: object) -> str:
    name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
    return os.path.join(xdg_home("CACHE"), "shellguard", "packages", f"{name}.json")


def _prune(folder: str, now: float) -> None:
    with os.scandir(folder) as entries:
        newest_first = sorted(((each.stat().st_mtime, each.path) for each in entries), reverse=True)
    for at, (written, path) in enumerate(newest_first):
        if at >= MOST_FILES or written < now - EXACT_SECONDS:
            os.unlink(path)
