"""Tokens and keys written out in a paste."""

import re
from collections.abc import Iterator

from shellguard.lazy import NamedTuple
from shellguard.verdict import Span

# Holds nothing that a shell acts on, so redacted text still parses as it did.
REDACTED = "REDACTED"

_SECRET_NAME = r"(?:token|secret|password|passwd|api[_-]?key|access[_-]key|secret[_-]key)"
_OPAQUE = r"[A-Za-z0-9+/_.~=-]"
_KEY_LINE = r"-----%s [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"

# What it is, a lower-case clue that spares most pastes the pattern, and the pattern.
# The secret is the pattern's group, if it has one.
_FORMATS = (
    ("a private key", "private key", _KEY_LINE % "BEGIN" + r"\s*+((?:[\w+/=:,\s]|\\n|-(?!-))*[\w+/=])"),
    ("a GitHub token", "gh", r"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    ("a GitHub token", "github_pat_", r"\bgithub_pat_\w{30,}"),
    ("a GitLab token", "glpat-", r"\bglpat-[\w-]{20,}"),
    ("an AWS access key", "kia", r"\bAKIA[A-Z0-9]{16}\b"),
    ("an AWS access key", "asia", r"\bASIA[A-Z0-9]{16}\b"),
    ("a Slack token", "xox", r"\bxox[abeprs]-[A-Za-z0-9-]{10,}"),
    ("a Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    ("a Stripe key", "k_live_", r"\b[sr]k_live_[A-Za-z0-9]{16,}"),
    ("an API key", "sk-", r"(?<![\w-])sk-[\w-]{32,}"),
    ("a Google API key", "aiza", r"\bAIza[\w-]{35}"),
    ("an npm token", "npm_", r"\bnpm_[A-Za-z0-9]{36}"),
    ("a PyPI token", "pypi-", r"\bpypi-AgE[\w-]{40,}"),
    ("a Hugging Face token", "hf_", r"\bhf_[A-Za-z0-9]{30,}"),
    ("a Vault token", "hvs.", r"\bhvs\.[\w-]{24,}"),
    ("a ShellGuard token", "shellguard_", r"\bshellguard_(?=[\w-]{0,42}[A-Z0-9])[\w-]{43}(?![\w-])"),
    ("an E2B key", "e2b_", r"\be2b_[0-9a-f]{40}\b"),
    ("a signed web token", "eyj", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    ("a password in an address", "@", r"://[\w.%+-]{0,64}:([\w.%+~!*=^-]{4,200})@"),
    ("a token", "authorization", rf"(?i)authorization: *(?:bearer|basic|token) +({_OPAQUE}{{16,}})"),
    ("a token or password", "", rf"(?i){_SECRET_NAME}[\"']?(?:=|: *)[\"']?((?![/~.]){_OPAQUE}{{16,}})"),
)
_STAND_IN = r"(?i)x{5}|example|your|placeholder|change.?me|redacted|^(?:pass(?:word|wd)?|secret|token)$"


class Secret(NamedTuple):
    kind: str
    span: Span


def find_secrets(text: str) -> list[Secret]:
    """The secrets in the text, in order and apart. Stand-ins such as `YOUR_TOKEN` are none."""
    secrets: list[Secret] = []
    for secret in sorted(_candidates(text), key=lambda found: (found.span.start, -found.span.end)):
        if not secrets or secret.span.start >= secrets[-1].span.end:
            secrets.append(secret)
    return secrets


def redact(text: str) -> str:
    pieces, position = [], 0
    for _, span in find_secrets(text):
        pieces += [text[position : span.start], REDACTED]
        position = span.end
    return "".join(pieces) + text[position:]


def excerpt(text: str, longest: int) -> str:
    """Redacted before it is cut, or a token could be cut to a length at which it is not known."""
    text = redact(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _may_name_a_secret(lowered: str) -> bool:
    """Outside ASCII, more letters match when case is ignored than `lower` accounts for."""
    return not lowered.isascii() or any(word in lowered for word in ("token", "secret", "passw", "key"))


def _candidates(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    for kind, clue, pattern in _FORMATS:
        if clue not in lowered or not (clue or _may_name_a_secret(lowered)):
            continue
        for match in re.finditer(pattern, text):
            group = match.lastindex or 0
            # With only a name to go by, words such as `token=name_of_a_setting` must not count.
            is_words = not clue and not any(char.isdigit() for char in match[group])
            if not is_words and (kind == "a private key" or not re.search(_STAND_IN, match[group])):
                yield Secret(kind, Span(*match.span(group)))
