"""What the user has asked not to be asked about again: commands, scripts and repositories' policies.

The lookups are on the paste path, so what only a change needs is imported then. They never raise: a file that
cannot be used trusts nothing, and `fault` says why. A change that fails raises `ShellGuardError`.
"""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from shellguard.analysis.place import Place
from shellguard.analysis.text import Shell
from shellguard.files import AnyPath, decode_saved
from shellguard.guard.trust import store
from shellguard.guard.trust.store import Entry, Kind, TrustError
from shellguard.lazy import Literal

MOST_SECONDS = 366 * 24 * 60 * 60
_LONGEST_SHOWN = 500


def remember_command(
    text: str,
    shell: Shell,
    seconds: float,
    team_rules: Iterable[str] = (),
    place: Place | None = None,
    local_code: str = "",
) -> Entry:
    """In its folder alone, since `rm -rf *` or `make clean` means something else in each."""
    from shellguard.guard.redact import Redactor

    if (folder := (place or Place.here()).folder) is None:
        raise TrustError("a command is remembered for one folder, and this one is gone")
    shown = Redactor([text]).start_of(_bare(text), _LONGEST_SHOWN)
    key = _command_key(text, shell, folder, local_code)
    seen = " ".join(sorted(team_rules))
    return store.add(
        Entry("command", key, shown, *_period(seconds), folder=folder, shell=shell, team_rules=seen)
    )


def remembered_command(
    text: str, shell: Shell, place: Place | None = None, local_code: str = ""
) -> Entry | None:
    if (commands := _in_force("command")) and (folder := (place or Place.here()).folder):
        return commands.get(_command_key(text, shell, folder, local_code))
    return None


def remember_script(
    url: str, sha256: str, seconds: float, use: str = "", team_rules: Iterable[str] = ()
) -> Entry:
    """In every folder. It takes the place of what was remembered for this address."""
    from shellguard.guard.redact import Redactor, without_tokens

    shown = Redactor([url]).start_of(without_tokens(url), _LONGEST_SHOWN)
    seen = " ".join(sorted(team_rules))
    return store.add(
        Entry("script", _digest(url), shown, *_period(seconds), sha256=sha256, use=use, team_rules=seen)
    )


def remembered_script(url: str) -> Entry | None:
    scripts = remembered_scripts()
    return scripts.get(_digest(url)) if scripts else None


def remembered_scripts() -> dict[str, Entry]:
    """By the SHA-256 of their addresses."""
    return _in_force("script")


def approve_policy(path: AnyPath, content: bytes) -> Entry:
    """What it loosens holds until it changes, and what it tightens until it is revoked or approved anew."""
    from shellguard.guard.redact import Redactor
    from shellguard.guard.team.policy_file import encoded_settings

    place, text = _place(path), decode_saved(content, errors="replace")
    entry = Entry("policy", policy_key(path), place, int(time.time()), None, sha256=_digest(content))
    return store.add(entry, copy=Redactor([text]).whole(text), settings=encoded_settings(content))


def policy_approval(path: AnyPath, content: bytes) -> Literal["approved", "changed", "unknown"]:
    if (entry := approved_policy(path)) is None:
        return "unknown"
    return "approved" if entry.sha256 == _digest(content) else "changed"


def approved_policy(path: AnyPath) -> Entry | None:
    policies = _in_force("policy")
    return policies.get(policy_key(path)) if policies else None


def approved_paths() -> set[str]:
    return {entry.what for entry in _in_force("policy").values()}


def policy_key(path: AnyPath) -> str:
    return _digest(_place(path))


def approved_text(policy: Entry) -> str | None:
    """With its secrets redacted, so it may no longer be a valid policy. None if the copy is gone."""
    with suppress(OSError, UnicodeDecodeError), open(store.copy_path(policy), "rb") as file:
        return file.read().decode()
    return None


def fault() -> str | None:
    """A sentence on why nothing is trusted, if the file cannot be used."""
    try:
        store.load()
    except TrustError as error:
        return str(error)
    return None


def _in_force(kind: Kind) -> dict[str, Entry]:
    with suppress(TrustError):
        return {entry.key: entry for entry in store.load() if entry.kind == kind and entry.is_in_force}
    return {}


def _period(seconds: float) -> tuple[int, int]:
    if not 1 <= seconds <= MOST_SECONDS:
        raise TrustError("a thing can be remembered for a second at least, and a year at most")
    now = int(time.time())
    return now, now + int(seconds)


def _place(path: AnyPath) -> str:
    """The file's own link is not followed, or a clone could borrow an approval by linking to its file."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _command_key(text: str, shell: Shell, folder: str, local_code: str) -> str:
    command = "\0".join((shell, folder, _bare(text)))
    return _digest(f"{_digest(local_code)}\0{command}" if local_code else command)


def _bare(text: str) -> str:
    """Without the blanks that a selection catches at its ends. After a backslash they mean something."""
    bare = text.strip(" \t\n")
    return text.lstrip(" \t\n") if bare.endswith("\\") else bare


def _digest(data: str | bytes) -> str:
    """With Python's own SHA-256 where it has one: hashlib loads OpenSSL, which is half of a cold lookup."""
    try:
        hashes = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    except ImportError:
        hashes = __import__("hashlib")
    content = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return str(hashes.sha256(content).hexdigest())
