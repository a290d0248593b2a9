"""Who may use a server: a file of names, each with the hash of a token."""

import hashlib
import hmac
import json
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from http import HTTPStatus
from ipaddress import IPv6Address, IPv6Network, ip_address
from pathlib import Path
from typing import Any

from shellguard.box.server.limits import Capacity, RateLimiter, Refusal, TooManyRequests, User
from shellguard.box.server.log import audit, say
from shellguard.errors import ShellGuardError
from shellguard.files import SettingsError, acquire_lock, read_saved, write_private, xdg_folder

VERSION = 1
TOKEN_PREFIX = "shellguard_"  # so that a token that has strayed can be recognised
_LOCK_SECONDS = 10
_NAME = re.compile(r"[A-Za-z0-9][\w.@+-]{0,63}", re.ASCII)
_DIGEST = re.compile(r"[0-9a-f]{64}")

SHARED = "(shared token)"  # which no user can be called
FAILURES_A_MINUTE = 20
UNGUESSABLE_FROM = 32
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def default_path() -> Path:
    return xdg_folder("STATE") / "people.json"


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


class UserStore:
    """Every question is put to the file as it is now, so that a change holds at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text: str | None = None
        self._names: dict[str, str] = {}

    def names_by_digest(self) -> dict[str, str]:
        if (text := self._read()) != self._text:
            self._names = {entry["sha256"]: name for name, entry in self._parse(text)["people"].items()}
            self._text = text
        return self._names

    def dates_added(self) -> dict[str, str]:
        return {name: entry["added"] for name, entry in self._parse(self._read())["people"].items()}

    def add(self, name: str) -> str:
        """Return the new token, which is kept nowhere."""
        if not _NAME.fullmatch(name) or name.startswith(TOKEN_PREFIX):
            raise ShellGuardError(
                "a name is up to 64 letters, digits and . _ @ + -, such as a login or a mail address"
            )
        token = TOKEN_PREFIX + secrets.token_urlsafe(32)
        with self._editing() as users:
            if name in users:
                raise ShellGuardError(f'"{name}" has a token already. For a new one, revoke that first.')
            users[name] = {"sha256": digest_of(token), "added": datetime.now(UTC).date().isoformat()}
        return token

    def revoke(self, name: str) -> None:
        with self._editing() as users:
            if users.pop(name, None) is None:  # not quoted: it may be a token, given by mistake
                raise ShellGuardError(f"{self.path} has no such name. `shellguard serve people` lists them.")

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """Under a lock, or an `add` could write back someone who has just been revoked."""
        folder = Path(os.path.realpath(self.path)).parent
        with ExitStack() as lock:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                descriptor = os.open(folder, os.O_RDONLY)
                lock.callback(os.close, descriptor)
                has_lock = acquire_lock(descriptor, _LOCK_SECONDS)
            except OSError as error:
                raise SettingsError(f"cannot write {self.path}: {error.strerror}") from None
            if not has_lock:
                raise SettingsError(f"another ShellGuard is still writing {self.path}. Try again.")
            self._check_owner()
            store = self._parse(self._read())
            yield store["people"]
            write_private(self.path, json.dumps(store, indent=2).encode() + b"\n")

    def _check_owner(self) -> None:
        if os.path.exists(self.path) and self.path.stat().st_uid != os.geteuid():
            raise SettingsError(
                f"{self.path} belongs to another user, who could no longer read it. Run this as that user."
            )

    def _read(self) -> str | None:
        try:
            mode = self.path.stat().st_mode
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SettingsError(f"cannot read {self.path}: {error.strerror}") from None
        if mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise SettingsError(f"others can write to {self.path}. Check it, then: chmod 600 {self.path}")
        return read_saved(self.path)

    def _parse(self, text: str | None) -> dict[str, Any]:
        """Keys that this release does not know are kept."""
        try:
            store: Any = {"version": VERSION, "people": {}} if text is None else json.loads(text)
            if store["version"] > VERSION:
                raise SettingsError(
                    f"{self.path}: version {store['version']} needs a newer ShellGuard; "
                    f"this one reads {VERSION}"
                )
            if store["version"] == VERSION and all(map(_is_user, store["people"].items())):
                return dict(store)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise SettingsError(f"{self.path} is not a list of people as `shellguard serve add` writes it")


def _is_user(item: tuple[str, Any]) -> bool:
    name, entry = item
    return bool(_NAME.fullmatch(name) and _DIGEST.fullmatch(entry["sha256"])) and type(entry["added"]) is str


class Authenticator:
    """From a request's token to a user."""

    def __init__(self, users: UserStore, shared_token: str | None, capacity: Capacity) -> None:
        self._users = users
        self._capacity = capacity
        self._shared_digest = digest_of(shared_token) if shared_token else ""
        self._shared_is_guessable = len(shared_token or "") < UNGUESSABLE_FROM
        self._failures = RateLimiter()
        self._fault: str | None = None

    def identify(self, authorization: str, address: str) -> User:
        """Behind a proxy everyone has one address, so failures shut out only a token that can be guessed."""
        scheme, _, token = authorization.partition(" ")
        digest = digest_of(token if scheme.lower() == "bearer" else "")
        origin = _origin(address)
        wait = self._failures.seconds_to_wait(origin, FAILURES_A_MINUTE)
        if hmac.compare_digest(digest, self._shared_digest) and not (wait and self._shared_is_guessable):
            return User(SHARED, digest, self._capacity.shared_quota)
        names = self._names()
        if names and digest in names:
            return User(names[digest], digest, self._capacity.user_quota)
        if wait:
            refusal = TooManyRequests("too many wrong tokens have come from this address", wait)
            refusal.headers |= _CHALLENGE
            raise refusal
        self._failures.spend(origin, FAILURES_A_MINUTE)
        if names is None:
            raise TooManyRequests("it cannot read its list of people; its log says why")
        audit("wrong-token", address=address)
        raise Refusal(HTTPStatus.UNAUTHORIZED, "the token is missing or wrong", _CHALLENGE)

    def is_revoked(self, user: User) -> bool:
        """A file that cannot be read lets nobody in, but ends no run."""
        return user.name != SHARED and (names := self._names()) is not None and user.digest not in names

    def can_read_users(self) -> bool:
        return self._names() is not None

    def _names(self) -> dict[str, str] | None:
        try:
            names = self._users.names_by_digest()
        except SettingsError as error:
            if str(error) != self._fault:
                say(f"no personal token is accepted until this is mended: {error}")
            self._fault = str(error)
            return None
        self._fault = None
        return names


def _origin(address: str) -> str:
    """One IPv6 machine can have a whole /64."""
    parsed = ip_address(address)
    if not isinstance(parsed, IPv6Address):
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
