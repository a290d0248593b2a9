"""Reading git's config files, and writing them without credentials. git itself is never run on them."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from shellguard.box.project.disk import read_text
from shellguard.box.secret_files import has_token
from shellguard.lazy import NamedTuple, regex

_MOST_FILES = 32  # includes can form a loop
# Any tool can keep a token in a section of its own, and an include can name any file on this machine.
# So of other sections, only what is true or false is kept.
_KNOWN_SECTIONS = frozenset(
    "add advice alias am apply author blame branch checkout clean clone color column commit committer core"
    " diff extensions feature fetch filter format fsck gc gitflow grep i18n index init lfs log mailmap merge"
    " notes pack pull push rebase receive remote remotes repack rerere sparse stash status submodule tag"
    " transfer url user versionsort worktree".split()
)
# They name programs or files of this machine. Without `required`, git works where a filter is missing.
_LOCAL_KEYS = frozenset("sshcommand fsmonitor editor pager required gpgsign template".split())
_TRUTH_VALUES = (None, "true", "false")
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", "\n": ""}

_ITEM = regex(
    r"""(?x) \[ (?P<section>[\w.-]+) (?: [ \t]+ "(?P<subsection> (?:[^"\\\n]|\\.)* )" )? \]
    | (?P<key>[A-Za-z][A-Za-z0-9-]*) [ \t]*
      (?: = (?P<value> (?: [^"\\\n\#;] | \\[\s\S] | "(?:[^"\\\n]|\\[\s\S])*" )* ) | (?![^\n\#;]) )
    | \S.*"""
)
_QUOTING = regex(r'\\([\s\S])|"')
_CREDENTIAL = regex(r"(?i)token|pass|secret|auth(?!or\b)|bearer|key\b|cookie|header|proxy|cred|\s-u")
# A password can hold an unescaped / or @, but what follows a port is a path.
_LOGIN = regex(r"(?i)(ssh)?://(?:[^\s/:]{0,999}:(?!\d+/)\S{0,2000}|[^\s/]{0,2000})@")
_QUERY = regex(r"""(://[^\s?]{1,2000})\?[^\s"':`()]+""")
_BARE_LOGIN = regex(r"(?<![^\s=])[^\s/:@=]{1,200}:[^\s/@]{1,200}@[\w.-]")


class Setting(NamedTuple):
    section: str  # in lower case, as is the key
    subsection: str | None
    key: str
    value: str | None  # a key alone means true


def parse(text: str) -> Iterator[Setting]:
    section, subsection = "", None
    for item in _ITEM.finditer(text.removeprefix("\ufeff").replace("\r\n", "\n")):
        if item["section"] and item["subsection"] is None:
            section, _, old_style = item["section"].lower().partition(".")
            subsection = old_style or None
        elif item["section"]:
            section = item["section"].lower()
            subsection = _QUOTING.sub(lambda quoting: quoting[1] or "", item["subsection"])
        elif item["key"] and section:
            value = item["value"] and _unquoted(item["value"].strip(" \t"))
            yield Setting(section, subsection, item["key"].lower(), value)


def _unquoted(value: str) -> str:
    return _QUOTING.sub(lambda quoting: _ESCAPES.get(quoting[1], quoting[1] or ""), value)


def render(settings: Iterable[Setting]) -> str:
    lines, last = [], None
    for section, subsection, key, value in settings:
        if last != (last := (section, subsection)):
            lines.append(f"[{section}]" if subsection is None else f'[{section} "{_escaped(subsection)}"]')
        if value is None:
            lines.append(f"\t{key}")
        else:
            quote = '"' if value != value.strip() or "#" in value or ";" in value else ""
            text = _escaped(value).replace("\n", "\\n").replace("\t", "\\t")
            lines.append(f"\t{key} = {quote}{text}{quote}")
    return "".join(f"{line}\n" for line in lines)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


class Config:
    """Some files, the weakest first, with what they include in its place."""

    def __init__(self, files: Iterable[str], git_folder: str) -> None:
        self._git_folder = git_folder
        self.settings: list[Setting] = []
        self.included: list[str] = []  # also those whose condition does not hold
        for file in files:
            self._read(file)

    def get(self, section: str, key: str) -> str | None:
        found = [each.value for each in self.settings if each[:3] == (section, None, key)]
        return found[-1] if found else None

    def _read(self, file: str) -> None:
        for setting in parse(read_text(file)):
            if setting.section not in ("include", "includeif"):
                self.settings.append(setting)
            elif setting.value and "\0" not in setting.value and len(self.included) < _MOST_FILES:
                path = os.path.join(os.path.dirname(file), os.path.expanduser(setting.value))
                self.included.append(path)
                if setting.subsection is None or self._holds(setting.subsection, file):
                    self._read(path)

    def _holds(self, condition: str, file: str) -> bool:
        kind, _, pattern = condition.partition(":")
        pattern += "*" * pattern.endswith("/")
        if kind == "onbranch":
            return fnmatchcase(read_text(f"{self._git_folder}/HEAD").strip(), f"ref: refs/heads/{pattern}")
        if pattern.startswith("./"):
            pattern = os.path.dirname(file) + pattern[1:]
        pattern = os.path.join("*", os.path.expanduser(pattern.replace("\0", "")))
        if kind == "gitdir/i":
            return fnmatchcase(self._git_folder.lower(), pattern.lower())
        return kind == "gitdir" and fnmatchcase(self._git_folder, pattern)


def cleaned(settings: Iterable[Setting]) -> Iterator[Setting]:
    """What git needs in a box."""
    for section, subsection, key, value in settings:
        setting = Setting(
            section, subsection and without_logins(subsection), key, value and without_logins(value)
        )
        is_known = section in _KNOWN_SECTIONS or value in _TRUTH_VALUES
        if is_known and key not in _LOCAL_KEYS and not _is_credential(setting):
            yield setting


def has_credentials(text: str) -> bool:
    return without_logins(text) != text or any(map(_is_credential, parse(text)))


def _is_credential(setting: Setting) -> bool:
    value = setting.value or ""
    if has_token(os.fsencode(f"{setting.subsection} {value}")):
        return True
    if setting.value in _TRUTH_VALUES:
        return False
    if _CREDENTIAL.search(setting.key) or ("@" in value and _BARE_LOGIN.search(value)):
        return True
    is_a_command = " " in value or "=" in value  # a branch or a repository may well be named "auth"
    return is_a_command and _CREDENTIAL.search(value) is not None


def without_logins(text: str) -> str:
    """Its URLs lose their user, password and query. A user alone can be a token, but ssh needs its own."""
    if "://" not in text:
        return text
    if "@" in text:
        text = _LOGIN.sub(lambda login: _ssh_user(login[0]) if login[1] else "://", text)
    return _QUERY.sub(r"\1", text) if "?" in text else text


def _ssh_user(login: str) -> str:
    scheme, _, user = login.removesuffix("@").partition("://")
    return f"{scheme}://{user.partition(':')[0]}@"
