"""Whether the resident checker answers. Nothing here is a failure: without it, pastes are only slower."""

import time
from collections.abc import Iterator
from contextlib import suppress

from shellguard.doctor.result import Result
from shellguard.policy.files import SettingsError
from shellguard.policy.settings import load_settings
from shellguard.resident import control, folder
from shellguard.resident.client import Conversation

PATIENCE_SECONDS = 15.0
_SUBJECT = "resident checker"
_SLOWER = "so each paste starts Python"


def check_resident() -> Iterator[Result]:
    try:
        is_wanted = load_settings().resident
    except SettingsError:
        return  # the row on settings says why
    if not is_wanted:
        yield Result("ok", _SUBJECT, f"turned off, {_SLOWER}")
        return
    path = folder.candidates()[0]
    try:
        yield _question(path)
    except (folder.NotPrivate, OSError) as error:
        reason = f"{error.filename or path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        fix = f"Remove {path} if it is there, or set XDG_RUNTIME_DIR to a folder that is yours alone."
        yield Result("note", _SUBJECT, f"has no private folder ({reason}), {_SLOWER}", fix)


def _question(path: str) -> Result:
    """More than once, since one that is out of date says `cold` until it has made way."""
    finding, fix = "does not start", "Install ShellGuard again, or set resident = false."
    renew = f"Remove {path}, and the next paste starts a new one."
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        control.start(path)
        asked = time.monotonic()
        try:
            with suppress(FileNotFoundError), Conversation(path, PATIENCE_SECONDS) as conversation:
                if conversation.ask("check bash", "true", 80) != folder.COLD:
                    milliseconds = (time.monotonic() - asked) * 1000
                    return Result("ok", _SUBJECT, f"answered in {milliseconds:.0f} ms from {path}")
                finding, fix = "does not see the files that this shell sees", renew
        except TimeoutError:
            finding, fix = "is suspended or stuck", renew
        time.sleep(0.2)
    return Result("note", _SUBJECT, f"{finding}, {_SLOWER}", fix)
