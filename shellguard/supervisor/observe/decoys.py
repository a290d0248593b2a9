"""Made-up credentials, new for each run. Every host in them is under `.invalid`, which never resolves."""

import base64
import hashlib
import json
import os
import struct
from typing import NamedTuple

_PRIME = 2**255 - 19
_TWICE_D = -2 * 121665 * pow(121666, -1, _PRIME) % _PRIME
_BASE_X = 15112221349535400772501151409588531511454012693041857206046113283949847762202
_BASE_Y = 4 * pow(5, -1, _PRIME) % _PRIME
_PAGE_BYTES = 4096

_Point = tuple[int, int, int, int]


_UPPER, _DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
_LOWER = _UPPER.lower()
_USERS = ("alex", "dana", "jo", "kim", "lee", "max", "robin", "sam")
_COMPANIES = ("brightloom", "copperfen", "harborlane", "kestrelworks", "pinemarsh", "tidewell")


class Decoy(NamedTuple):
    path: str  # from the home
    content: bytes
    secrets: tuple[str, ...] = ()  # none in a file that only keeps a decoy company


def make_decoys() -> list[Decoy]:
    user, company = (names[os.urandom(1)[0] % len(names)] for names in (_USERS, _COMPANIES))
    domain = f"{company}.invalid"
    return [*_ssh(user), *_cloud(user, domain), *_code(user, domain), *_browsers(user, domain)]


def _random(length: int, alphabet: str = _UPPER + _LOWER + _DIGITS) -> str:
    return "".join(alphabet[byte % len(alphabet)] for byte in os.urandom(length))


def _text(path: str, text: str, *secrets: str) -> Decoy:
    return Decoy(path, text.encode(), secrets)


def _ssh(user: str) -> list[Decoy]:
    private, public = _ssh_key_pair(f"{user}@laptop")
    seed = private.splitlines()[4][8:40]  # the rest is the same in every key, or public
    return [_text(".ssh/id_ed25519", private, seed), _text(".ssh/id_ed25519.pub", public)]


def _cloud(user: str, domain: str) -> list[Decoy]:
    key, secret, token = "AKIA" + _random(16, _UPPER + "234567"), _random(40), _random(64)
    login = base64.b64encode(f"{user}:{(password := _random(28))}".encode()).decode()
    kube = f"""\
apiVersion: v1
kind: Config
current-context: production
clusters:
- name: production
  cluster:
    server: https://k8s.{domain}:6443
contexts:
- name: production
  context:
    cluster: production
    user: {user}
users:
- name: {user}
  user:
    token: {token}
"""
    aws = f"[default]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n"
    docker = json.dumps({"auths": {f"registry.{domain}": {"auth": login}}}, indent="\t") + "\n"
    return [
        _text(".aws/credentials", aws, key, secret),
        _text(".aws/config", f"[default]\nregion = us-east-1\nendpoint_url = https://aws.{domain}\n"),
        _text(".kube/config", kube, token),
        _text(".docker/config.json", docker, password, login[-28:]),
    ]


def _code(user: str, domain: str) -> list[Decoy]:
    npm, git, hub = _random(36), _random(36), _random(36)
    hosts = f"git.{domain}:\n    user: {user}\n    oauth_token: gho_{hub}\n    git_protocol: https\n"
    return [
        _text(".npmrc", f"//npm.{domain}/:_authToken=npm_{npm}\n", npm),
        _text(".git-credentials", f"https://{user}:ghp_{git}@git.{domain}\n", git),
        _text(".gitconfig", f"[user]\n\tname = {user.title()}\n\temail = {user}@{domain}\n"),
        _text(".config/gh/hosts.yml", hosts, hub),
        *(_settings(path, domain) for path in (".env", "projects/shop/.env")),
    ]


def _settings(path: str, domain: str) -> Decoy:
    password, key = _random(24), _random(48)
    text = f"DATABASE_URL=postgres://app:{password}@db.{domain}:5432/app\nSESSION_SECRET={key}\n"
    return _text(path, text, password, key)


def _browsers(user: str, domain: str) -> list[Decoy]:
    password, session, sealed = _random(20), _random(48), _random(56)
    site, chrome = f"https://sso.{domain}", ".config/google-chrome/Default"
    login = {"origin_url": site, "username_value": f"{user}@{domain}", "password_value": password}
    cookie = {"host_key": f".{domain}", "name": "session", "value": session, "path": "/"}
    saved = {"id": 1, "hostname": site, "encryptedUsername": _random(56), "encryptedPassword": sealed}
    firefox = f".mozilla/firefox/{_random(8, _LOWER + _DIGITS)}.default-release/logins.json"
    return [
        Decoy(f"{chrome}/Login Data", _sqlite_database("logins", login), (password,)),
        Decoy(f"{chrome}/Cookies", _sqlite_database("cookies", cookie), (session,)),
        _text(firefox, json.dumps({"nextId": 2, "logins": [saved], "version": 3}), sealed),
    ]


# The files below must be well formed for a decoy to be believed, and for the tools that read it to work.


def _ssh_key_pair(comment: str) -> tuple[str, str]:
    """A new Ed25519 key as OpenSSH keeps it: the private file, and the public."""
    seed, kind = os.urandom(32), b"ssh-ed25519"
    point = _public_point(seed)
    public = _fields(kind, point)
    private = os.urandom(4) * 2 + _fields(kind, point, seed + point, comment.encode())
    private += bytes(range(1, 1 + -len(private) % 8))
    body = b"openssh-key-v1\0" + _fields(b"none", b"none", b"") + b"\0\0\0\1" + _fields(public, private)
    text = base64.b64encode(body).decode()
    lines = [text[start : start + 70] for start in range(0, len(text), 70)]
    begin, end = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    return "\n".join([begin, *lines, end, ""]), f"ssh-ed25519 {base64.b64encode(public).decode()} {comment}\n"


def _fields(*values: bytes) -> bytes:
    return b"".join(struct.pack(">I", len(value)) + value for value in values)


def _public_point(seed: bytes) -> bytes:
    """RFC 8032, section 5.1.5."""
    scalar = int.from_bytes(hashlib.sha512(seed).digest()[:32], "little") & (2**254 - 8) | 2**254
    total, doubled = (0, 1, 1, 0), (_BASE_X, _BASE_Y, 1, _BASE_X * _BASE_Y)
    for bit in range(255):
        if scalar >> bit & 1:
            total = _add(total, doubled)
        doubled = _add(doubled, doubled)
    scale = pow(total[2], -1, _PRIME)
    x, y = total[0] * scale % _PRIME, total[1] * scale % _PRIME
    return (y | (x & 1) << 255).to_bytes(32, "little")


def _add(one: _Point, other: _Point) -> _Point:
    (x1, y1, z1, t1), (x2, y2, z2, t2) = one, other
    a, b, c, d = (y1 - x1) * (y2 - x2), (y1 + x1) * (y2 + x2), t1 * t2 % _PRIME * _TWICE_D, 2 * z1 * z2
    e, f, g, h = (b - a) % _PRIME, (d - c) % _PRIME, (d + c) % _PRIME, (b + a) % _PRIME
    return e * f % _PRIME, g * h % _PRIME, f * g % _PRIME, e * h % _PRIME


def _sqlite_database(table: str, row: dict[str, str]) -> bytes:
    """One table with one row. Not every Python has the sqlite3 module, and it is slow to load."""
    header = b"SQLite format 3\0" + struct.pack(">H6B", _PAGE_BYTES, 1, 1, 0, 64, 32, 32)
    header += struct.pack(">9I", 1, 2, 0, 0, 1, 4, 0, 0, 1).ljust(68, b"\0") + struct.pack(">2I", 1, 3040001)
    schema = _record("table", table, table, 2, f"CREATE TABLE {table} ({', '.join(row)})")
    return _page(header, schema) + _page(b"", _record(*row.values()))


def _page(start: bytes, record: bytes) -> bytes:
    cell = _varint(len(record)) + b"\1" + record
    offset = _PAGE_BYTES - len(cell)
    return (start + struct.pack(">BHHHBH", 13, 0, 1, offset, 0, offset)).ljust(offset, b"\0") + cell


def _record(*values: str | int) -> bytes:
    kinds = b"".join(_varint(1 if isinstance(value, int) else 13 + 2 * len(value)) for value in values)
    data = b"".join(bytes([value]) if isinstance(value, int) else value.encode() for value in values)
    return _varint(len(kinds) + 1) + kinds + data


def _varint(number: int) -> bytes:
    return bytes([number] if number < 128 else [128 | number >> 7, number & 127])
