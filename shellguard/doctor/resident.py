"""Whether the resident checker answers. Nothing here is a failure: without it, pastes are only slower."""

import time
from collections.abc import Iterator

from shellguard.doctor.result import Result
from shellguard.policy.files import SettingsError
from shellguard.policy.settings import load_settings
from shellguard.resident import folder
from shellguard.resident.client import Conversation
from shellguard.resident.control import is_running

PATIENCE_SECONDS = 5.0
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
        folder.verify_base(path)
        yield _question(path) if is_running(path) else _absent()
    except (folder.NotPrivate, OSError) as error:
        reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        fix = f"Remove {path} if it is there, or set XDG_RUNTIME_DIR to a folder that is yours alone."
        yield Result("note", _SUBJECT, f"has no private folder ({reason}), {_SLOWER}", fix)


def _absent() -> Result:
    return Result("ok", _SUBJECT, "not running; the next paste starts it")


def _question(path: str) -> Result:
    renew = f"Remove {path}, and the next paste starts a new one."
    started = time.monotonic()
    try:
        with Conversation(path, PATIENCE_SECONDS) as conversation:
            line = conversation.ask("check bash", "true", 80)
    except TimeoutError:
        return Result("note", _SUBJECT, f"is suspended or stuck, {_SLOWER}", renew)
    except OSError:
        return Result("ok", _SUBJECT, f"is starting in {path}")
    if line == folder.COLD:
        return Result(
            "note", _SUBJECT, f"is out of date or sees other files than this shell, {_SLOWER}", renew
        )
    return Result("ok", _SUBJECT, f"answered in {(time.monotonic() - started) * 1000:.0f} ms from {path}")
