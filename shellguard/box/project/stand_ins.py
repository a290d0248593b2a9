"""What a box gets in place of a file of secrets. Every made-up value and line holds the run's marker."""

import json
import os
import re
from collections.abc import Callable, Iterator

from shellguard.box.project import git_config
from shellguard.box.secret_files import Kind, has_token, is_a_variable, is_code, original_name
from shellguard.files import MAX_BYTES, decode_saved
from shellguard.lazy import regex

_COMMENT_OR_BLANK = regex(r"[ \t]*(?:#.*)?(?:\n|\Z)")
_ASSIGNMENT = regex(r"[ \t]*(export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(=|:[ \t])[ \t]*", re.ASCII)
_DOUBLE_QUOTED = r'"(?:[^"\\]|\\[\s\S])*"|`[^`]*`'
_QUOTED = regex(
    rf"""\"{{3}}[\s\S]*?"{{3}}|'{{3}}[\s\S]*?'{{3}}|{_DOUBLE_QUOTED}|'(?:[^'\\]|\\[\s\S])*'|'[^']*'"""
)
_KEY_BLOCK = r"-----BEGIN[\s\S]*?(?:-----END|\Z)"
_HERE_DOCUMENT = r"""<<-? *['"]?(\w+)[\s\S]*?(?:\n[ \t]*\1\b|\Z)"""
# A library takes a quote for one only at a value's start, and a shell anywhere.
_REST_FOR_A_LIBRARY = regex(rf"(?:{_KEY_BLOCK}|.)*")
_VALUE_FOR_A_SHELL = regex(rf"(?:{_HERE_DOCUMENT}|[ \t]#.*|\\[\s\S]|{_DOUBLE_QUOTED}|'[^']*'|.)*")
_PLAIN_KEY = regex(r"[A-Za-z_$@][A-Za-z_. -]{0,40}\d{0,3}[A-Za-z_.-]{0,20}")
_PACKAGE_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml")
_PACKAGE_LOGIN = regex(r"(?i)auth|pass|token|secret|key|cert|user|email|otp|proxy|^\s*[#;]")
_PACKAGE_SETTING = regex(r"""\s*(?:- |["']?[@\w:./-]+["']?(?:\s*=|:(?:\s|$)| ))""")


def stand_in(name: str, kind: Kind | None, data: bytes, marker: str) -> bytes:
    """`kind` is None for a file that only its content gave away."""
    text = decode_saved(data, errors="replace").replace("\r\n", "\n")
    made = None if "\0" in text else _in_its_format(original_name(name), kind, text, marker)
    if made is None or (kind is not Kind.DOTENV and len(data) >= MAX_BYTES):
        made = f'{{"stand-in": "{marker}"}}\n' if _is_json(name) else _comment(marker)
    content = made.encode(errors="replace")
    return content if marker in made and not has_token(content) else _comment(marker).encode()


def _is_json(name: str) -> bool:
    return original_name(name).endswith((".json", ".tfstate"))


def _comment(marker: str) -> str:
    return f"# {marker}: a stand-in from ShellGuard. The real file was not sent.\n"


def _in_its_format(name: str, kind: Kind | None, text: str, marker: str) -> str | None:
    if kind is Kind.GIT_SETTINGS:
        return _comment(marker) + git_config.render(git_config.cleaned(git_config.parse(text)))
    if name in _PACKAGE_SETTINGS:
        return _package_settings(text, marker)
    if is_code(name):
        return masked(name, text, marker)
    if _is_json(name) or text.lstrip().startswith("{"):
        return _json(text, marker)
    if kind is Kind.DOTENV or name.startswith(".envrc"):
        return _dotenv(text, marker)
    if kind is Kind.SETTINGS and not has_token(text.encode()) and not name.endswith(".txt") and "." in name:
        return masked(name, text, marker)
    return None


def _dotenv(text: str, marker: str) -> str | None:
    """A line that either a library or a shell would take for part of a value gives no name."""
    for_a_shell = set(_variables(text, _end_for_a_shell))
    starts = [start for start in _variables(text, _end_for_a_library) if start in for_a_shell]
    return "".join(f"{start}={marker}\n" for start in dict.fromkeys(starts)) or None


def _variables(text: str, end_of_value: Callable[[str, int], int]) -> Iterator[str]:
    """The start of each assignment, such as `export NAME`."""
    position, after_stray_line = 0, False
    while position < len(text):
        if comment := _COMMENT_OR_BLANK.match(text, position):
            position, after_stray_line = comment.end(), False
            continue
        assignment = _ASSIGNMENT.match(text, position)
        start = assignment.end() if assignment else position
        end = end_of_value(text, start)
        if assignment and _is_a_name(assignment[2], assignment[3], text[start:end], after_stray_line):
            yield f"export {assignment[2]}" if assignment[1] else assignment[2]
        position, after_stray_line = end + 1, not assignment


def _end_for_a_library(text: str, start: int) -> int:
    if text.startswith(("'", '"', "`"), start):
        quoted = _QUOTED.match(text, start)
        start = quoted.end() if quoted else len(text)  # if it is never closed, all the rest may be the value
    rest = _REST_FOR_A_LIBRARY.match(text, start)
    return rest.end() if rest else start


def _end_for_a_shell(text: str, start: int) -> int:
    value = _VALUE_FOR_A_SHELL.match(text, start)
    return value.end() if value else start


def _is_a_name(name: str, sign: str, value: str, after_stray_line: bool) -> bool:
    if not name.isidentifier() or name == "PATH":  # either would break `source`
        return False
    if sign != "=":
        return name.isupper() and not after_stray_line
    # The last line of wrapped base64 ends in a sign or two.
    is_random = not (name.isupper() or name.islower()) or (len(name) > 20 and "_" not in name)
    return bool(value.strip("= \t")) or not (is_random or (after_stray_line and "_" not in name))


def _json(text: str, marker: str) -> str | None:
    def blank(value: object) -> object:
        if isinstance(value, dict):  # a key can be data too, such as a token or an account
            return {
                key if _PLAIN_KEY.fullmatch(key) else f"{marker}-{number}": blank(inner)
                for number, (key, inner) in enumerate(value.items())
            }
        if isinstance(value, list):
            return [blank(each) for each in value]
        if value is None or isinstance(value, bool):
            return value
        return marker if isinstance(value, str) else 0

    try:
        made = json.dumps(blank(json.loads(text)), indent=2)
    except (ValueError, RecursionError):
        return None
    return f"{made}\n" if marker in made else None


def _package_settings(text: str, marker: str) -> str:
    """An install needs the registries and options. It would fail on a made-up token, so it gets none."""
    lines = [git_config.without_logins(line) for line in text.split("\n")]
    kept = [line for line in lines if _PACKAGE_SETTING.match(line) and not _PACKAGE_LOGIN.search(line)]
    return _comment(marker) + masked("", "".join(f"{line}\n" for line in kept), marker)


def masked(name: str, text: str, marker: str) -> str:
    """Only its secrets are replaced, so that code still runs."""
    from shellguard.analysis.paste.secrets import find_secrets

    pieces, position = [], 0
    for secret in find_secrets(text):
        if not is_a_variable(name, text, secret):
            pieces += [text[position : secret.span.start], marker]
            position = secret.span.end
    return "".join(pieces) + text[position:]


def new_marker() -> str:
    """One word that needs no quoting in any format."""
    return f"standin{os.urandom(8).hex()}"
