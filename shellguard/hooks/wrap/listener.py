"""Who is listening when a paste comes: a shell, a database client, or a prompt for a password."""

import re

from shellguard.lazy import NamedTuple

_ASKS_FOR_A_SECRET = re.compile(
    r"(?i)(?:pass(?:word|phrase|code|wort)|\bpin\b|secret|token|\bkey\b|\bcode\b|\botp\b|mot de passe"
    r"|contraseña|senha|пароль|密码|密碼|パスワード|암호).{0,200}[:?\uff1a]\s*$"
)
_PROMPT_SIGN = re.compile(r"[$#%>\u276f➜λ»]")
_CLIENT_PROMPTS = {
    "psql": r"[\w.-]+[=-][*!]?[#>] ",
    "mysql": r"(?:mysql|(?:MariaDB|MySQL) \[.*\])> ",
    "sqlite3": r"sqlite> ",
    "redis-cli": r"[\w.-]+:\d+(?:\[\d+\])?(?:\(TX\))?> ",
}
_A_PLAIN_WORD = re.compile(r"[a-z]+;?|[A-Z]+;?")


class Listener(NamedTuple):
    prompt: str  # the row that the cursor is on
    wants_marks: bool  # then a line end in a paste runs nothing
    is_multiplexer: bool
    # These two are of our own pty, and so say nothing once ssh or docker has made it raw.
    reads_lines: bool
    echoes: bool
    has_typed: bool  # any key since the last Enter, so the row may end in the user's own words

    def takes_as_password(self, text: str) -> bool:
        """Beyond doubt, so that the paste is not even read."""
        if "\n" in text.rstrip("\n") or self.wants_marks or _PROMPT_SIGN.search(self.prompt):
            return False
        if self.reads_lines:
            return not self.echoes
        return not self.has_typed and bool(_ASKS_FOR_A_SECRET.search(self.prompt))

    def may_take_as_password(self, text: str) -> bool:
        """Then it is judged, but shown only on request, and never logged."""
        if _ASKS_FOR_A_SECRET.search(self.prompt):
            return True
        if len(text.split()) == 1 and not _A_PLAIN_WORD.fullmatch(text.strip()):
            return True
        if "\n" in text.rstrip("\n") or (self.reads_lines and self.echoes):
            return False
        if self.is_multiplexer:  # what it drew last may be its status line, or another pane
            return not _PROMPT_SIGN.fullmatch(self.prompt.rstrip()[-1:]) or not self.prompt.endswith(" ")
        return not (self.wants_marks or _PROMPT_SIGN.search(self.prompt))

    def client(self, wrapped: str | None) -> str | None:
        """The database client whose language a paste is in. One can be started, or left, in the session."""
        for name, pattern in _CLIENT_PROMPTS.items():
            if re.match(pattern, self.prompt):
                return wrapped or name
        return None if self.prompt.endswith("$ ") else wrapped
