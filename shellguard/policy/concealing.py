"""Redaction for what we keep on disk."""

from shellguard.paste.secrets import redact


def conceal(text: str) -> str:
    return redact(text)


def conceal_address(url: str) -> str:
    return conceal(url.partition("?")[0])


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
