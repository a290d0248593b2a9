"""A report as a file that can be passed on."""

import json
import os
import shlex
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from shellguard.box.reports.report import Report
from shellguard.errors import ShellGuardError
from shellguard.files import xdg_folder
from shellguard.guard.redact import Redactor, texts_of


def save_report(report: Report, path: Path | None = None) -> Path:
    """Write a new file for the user alone, and return its path. Raises `ShellGuardError`."""
    sent = texts_of(file.data for file in report.job.files)
    run = {shlex.join(program.argv) for program in report.evidence.programs.values()}
    document = _redacted(report.to_json(), Redactor([report.job.text, *sent, *run]))
    data = json.dumps(document, indent=2).encode() + b"\n"
    try:
        for candidate in [path] if path else _fresh_paths():
            if _create(candidate, data):
                return candidate
    except OSError as error:
        raise ShellGuardError(f"cannot save the report to {error.filename}: {error.strerror}") from None
    raise ShellGuardError(f"{path} exists already, and a report never overwrites. Choose another name.")


def _fresh_paths() -> Iterator[Path]:
    folder = xdg_folder("STATE") / "reports"
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    stamp = time.strftime("%Y-%m-%d-%H%M%S")
    yield folder / f"{stamp}.json"
    yield from (folder / f"{stamp}-{number}.json" for number in count(2))


def _create(path: Path, data: bytes) -> bool:
    """False if anything is there, a dangling link included."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return False
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
    except OSError as error:
        path.unlink()
        raise OSError(error.errno, error.strerror, path) from None
    return True


def _redacted(value: object, redactor: Redactor) -> object:
    if isinstance(value, dict):
        return {
            key: redactor.arguments(item) if key == "argv" else _redacted(item, redactor)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_redacted(item, redactor) for item in value]
    return redactor.whole(value) if isinstance(value, str) else value
