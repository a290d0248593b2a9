"""Secrets that are known by their format, wherever they stand."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.secrets.secret import Secret
from shellguard.analysis.text import Span
from shellguard.lazy import compiled

_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\n)|(?<=%3[AD]))"
_KEY_BODY = r"(?:[\s'\"]|\\[nr])*+((?:[\w+/=:,\s]|\\[nr]|-(?!-))*(?<!\\)[\w+/=])"

# What it is, the ways in which it starts, and the pattern of the rest. The secret is the pattern's group, if
# it has one. A pattern is compiled only for a text that holds its start.
_FORMATS = (
    ("a private key", "PRIVATE+KEY", r"(?: BLOCK)?-----" + _KEY_BODY),
    ("a private key", "Private-Lines:", r" \d+\s+((?:[A-Za-z0-9+/=]{4,}+\s?)+)(?<!\s)"),
    ("a private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    ("a password hash", "$1$ $2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2", r"[\w./=,$+]{0,60}\$[\w./+]{20,}"),
    ("a signed web token", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}(?:\.[\w-]{8,})*"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30,}"),
    ("a GitHub token", "github_pat_", r"\w{30,}"),
    ("a GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas- glagent- GR1348941", r"[\w.-]{19,}\w"),
    ("an AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    ("a Google API key", "AIza", r"[\w-]{35,}"),
    ("a Google token", "ya29. GOCSPX- 1//0", r"[\w.-]{24,}"),
    ("a Slack token", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", r"[A-Za-z0-9-]{10,}"),
    ("a Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    ("an API key", "sk-", r"(?<![_-]sk-)[\w-]{20,}"),
    ("an API key", "gsk_ xai- pplx- r8_ nvapi- lin_api_ ntn_ PMAK- NRAK- xkeysib- sbp_", r"[\w-]{24,}"),
    ("an npm token", "npm_", r"[A-Za-z0-9]{36,}"),
    ("a PyPI token", "pypi-Ag", r"[\w-]{40,}"),
    ("a RubyGems key", "rubygems_", r"[0-9a-f]{48}"),
    ("a Docker token", "dckr_pat_ dckr_oat_ SWMTKN-1-", r"[\w-]{20,}"),
    ("a Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("a Vault token", "hvs. hvb. hvr.", r"[\w-]{24,}"),
    ("a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", r"[0-9a-f]{32,}"),
    ("a Shopify token", "shpat_ shpss_ shpca_ shppa_", r"[0-9a-f]{32,}"),
    ("a Databricks token", "dapi", r"[0-9a-f]{32,}"),
    ("a Pulumi token", "pul-", r"[0-9a-f]{40}"),
    ("a Mailgun key", "key-", r"(?<![_-]key-)[0-9a-f]{32}\b"),
    ("a Twilio key", "SK", r"[0-9a-f]{32}\b"),
    ("a Sonar token", "sqp_ squ_ sqa_", r"[0-9a-f]{40}"),
    ("a Sentry token", "sntrys_ sntryu_", r"[\w+/=]{40,}"),
    ("a SendGrid key", "SG.", r"[\w-]{16,32}\.[\w-]{30,}"),
    ("a Tailscale key", "tskey-", r"[\w-]{16,}"),
    ("a Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", r"[\w.-]{30,}"),
    ("a Grafana token", "glsa_ glc_", r"[\w+/=]{32,}"),
    ("an Atlassian token", "ATATT3 ATCTT3", r"[\w=-]{30,}"),
    ("an E2B key", "e2b_", r"[0-9a-f]{40}\b"),
    ("a ShellGuard token", "shellguard_", r"[\w-]{43}(?![\w-])"),
    ("a Telegram token", "api.telegram.org/bot", r"(\d+:[\w-]{20,})"),
    ("a Slack webhook", "hooks.slack.com/", r"(?:services|workflows|triggers)/(\w+/\w+/[\w/]{8,})"),
    ("a webhook's key", ".office.com/webhook", r"(?:b2)?/([\w@/-]{36,})"),
    ("a webhook's key", "hooks.zapier.com/hooks/catch/", r"(\d+/\w+)"),
    ("a webhook's key", "hc-ping.com/ /with/key/ .pagerduty.com/integration/", r"([\w-]{16,})"),
    (
        "a webhook's key",
        "webhook/ webhooks/ hook/ hooks/",
        r"(?:[\w-]{1,40}/){0,3}([\w-]{20,}+)(?!\.\w|/\w+\.)",
    ),
    ("an API key in an address", "infura.io/v3/ alchemy.com/v2/", r"([\w-]{20,})"),
)
# Branches, files and pages have names that start as these do.
_LIKE_NAMES = ("an API key", "a webhook's key", "a ShellGuard token")
_ROWS = [(start.replace("+", " "), kind, rest) for kind, starts, rest in _FORMATS for start in starts.split()]


def find(text: str) -> Iterator[Secret]:
    for start, kind, rest in _ROWS:
        if start not in text:
            continue
        from shellguard.analysis.paste.secrets.values import is_placeholder, is_words

        boundary = _WORD_START if start[0].isalnum() else ""
        for match in compiled(boundary + re.escape(start) + rest).finditer(text):
            own = match[1] if match.lastindex else match[0][len(start) :]
            if start == "PRIVATE KEY":
                is_real = _opens_a_key(text, match.start()) and (len(own) > 200 or not is_placeholder(own))
            else:
                is_real = not is_placeholder(own) and not (kind in _LIKE_NAMES and is_words(own))
            if is_real:
                yield Secret(kind, Span(*match.span(match.lastindex or 0)))


def _opens_a_key(text: str, position: int) -> bool:
    return text[max(position - 40, 0) : position].rpartition("-")[2].startswith("BEGIN")
