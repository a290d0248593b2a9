"""Who is listening when a paste comes: a shell, a database client, or a prompt for a password."""

import re

from shellguard.lazy import NamedTuple

_PASSWORD = r"pass ?(?:word|phrase)|\bpin\b"
_PASSWORD_ABROAD = r"passwort|mot de passe|contraseña|senha|пароль|密码|密碼|パスワード|암호"
_QUESTION_END = r"[:?\uff1a]\s*$"
# Not "Checking password policy: ", behind which a paste waits for the shell.
_ASKS_FOR_A_PASSWORD = re.compile(
    rf"(?i)(?:(?:{_PASSWORD})(?: (?:for |of |again|\().{{0,200}}| )?|(?:{_PASSWORD_ABROAD}).{{0,200}})"
    + _QUESTION_END
)
_SECRET_WORD = re.compile(
    rf"(?i){_PASSWORD}|{_PASSWORD_ABROAD}|passcode|secret|token|unseal|credential|mnemonic"
    r"|(?<![a-z])(?:(?:api)?key|code|t?otp|pass|passwd|phrase|seed)(?![a-z])"
)
_PROMPT_SIGN = re.compile(r"[$#%>\u276f➜λ»]")
_SHELL_SIGN = re.compile(r"[$#%\u276f➜λ»](?:\s|$)")
_FOLDER_OR_HOST = re.compile(r"(?<!\S)[^\s~/@]*+[~/@]\S*+(?: \(\S*\))?")  # with its git branch
# A bare "name# " may as well be a prompt that someone has given psql.
_SHELL_PROMPT = re.compile(r"(?:.*[$%\u276f]|(?:.*[~/].*|\w*sh-[\d.]+)?(?<![=-])#) ")
_CLIENT_PROMPTS = {
    "psql": r"[\w.-]+[=-][*!?]?[#>] ",
    "mysql": r"(?:mysql|(?:MariaDB|MySQL) \[.*\])> ",
    "sqlite3": r"sqlite> ",
    "redis-cli": r"[\w.-]+:\d+(?:\[\d+\])?(?:\(TX\))?> ",
}
_CONTINUATION_PROMPTS = {
    "psql": r"""[\w.-]+[('"$*^@!][*!?]?[#>] """,
    "mysql": r""" +(?:[-'"`]|/\*)> """,
    "sqlite3": r".{3}\.\.\.> ",
}
_ASCII_SPACE = re.compile(r"[ \t\n]")
_A_PLAIN_WORD = re.compile(r"[a-z]+;?|[A-Z]+;?")


def client_after(prompt: str, last: str | None, *, has_typed: bool) -> str | None:
    """The client whose prompt was the last one seen. A row that is no prompt changes nothing."""
    if name := _client_at(prompt, _CLIENT_PROMPTS):
        return name
    if name := _client_at(prompt, _CONTINUATION_PROMPTS):
        return last or name
    return None if _PROMPT_SIGN.search(prompt) and not has_typed else last


def _client_at(prompt: str, patterns: dict[str, str]) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, prompt)), None)


class Listener(NamedTuple):
    prompt: str  # the row that the cursor is on
    wants_marks: bool  # then a line end in a paste runs nothing
    is_multiplexer: bool
    # These two are of our own pty, and so say nothing once ssh or docker has made it raw.
    reads_lines: bool
    echoes: bool
    has_typed: bool  # any key since the last Enter, so the row may end in the user's own words
    last_client: str | None = None  # see `client_after`

    def takes_as_password(self, text: str) -> bool:
        """Beyond doubt, so that the paste is not even read."""
        if "\n" in text.rstrip("\n") or self.wants_marks or _PROMPT_SIGN.search(self.prompt):
            return False
        if self.reads_lines:
            return not self.echoes
        return not self.has_typed and bool(_ASKS_FOR_A_PASSWORD.search(self.prompt))

    def may_take_as_password(self, text: str) -> bool:
        """Then it is judged, but shown only on request, and never logged."""
        if self._names_a_secret():
            return True
        word = text.strip(" \t\n")
        if word and not _ASCII_SPACE.search(word) and not _A_PLAIN_WORD.fullmatch(word):
            return True
        if "\n" in text.rstrip("\n") or (self.reads_lines and self.echoes):
            return False
        if self.is_multiplexer:  # what it drew last may be its status line, or another pane
            return not _PROMPT_SIGN.fullmatch(self.prompt.rstrip()[-1:]) or not self.prompt.endswith(" ")
        return not (self.wants_marks or _PROMPT_SIGN.search(self.prompt))

    def _names_a_secret(self) -> bool:
        """Other than as the folder, host or database in a prompt for commands."""
        if re.search(_QUESTION_END, self.prompt):
            return bool(_SECRET_WORD.search(self.prompt))
        if _SHELL_SIGN.search(self.prompt) or _client_at(self.prompt, _CLIENT_PROMPTS):
            return False
        return bool(_SECRET_WORD.search(_FOLDER_OR_HOST.sub("", self.prompt)))

    def clients(self, wrapped: str | None) -> tuple[str | None, ...]:
        """The database clients that may read a paste, the likeliest first. None stands for a shell."""
        if name := _client_at(self.prompt, _CLIENT_PROMPTS):
            return tuple(dict.fromkeys([wrapped or name, name]))
        continued = _client_at(self.prompt, _CONTINUATION_PROMPTS)
        clients = dict.fromkeys(filter(None, [continued, self.last_client, wrapped]))
        if _SHELL_PROMPT.fullmatch(self.prompt) and not continued:
            return (None, *clients)
        return (*clients, None)
