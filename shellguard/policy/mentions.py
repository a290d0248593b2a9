"""Telling the user, once, of a repository's policy that they have never approved.

mentioned/SHA256   in the state folder: an empty file for each policy's path
"""

import os
from contextlib import suppress

from shellguard.policy import trust
from shellguard.policy.locations import repository_files, xdg_home


def unmentioned_policy() -> str | None:
    """The nearest that would apply in this folder if it were approved."""
    for path in repository_files():
        if trust.approved_policy(path) or trust.fault():
            break
        if not os.path.lexists(_marker(path)):
            return path
    return None


def note_mention(path: str) -> None:
    """If that cannot be written, it is mentioned again."""
    marker = _marker(path)
    folder = os.path.dirname(marker)
    with suppress(OSError):
        for each in (os.path.dirname(folder), folder):
            os.makedirs(each, mode=0o700, exist_ok=True)
        os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _marker(path: str) -> str:
    return os.path.join(xdg_home("STATE"), "shellguard", "mentioned", trust.policy_key(path))
