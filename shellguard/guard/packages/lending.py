"""Keeps the user's variables and logins from hosts that only a paste or a project names.

A look-up runs outside any box, before the user has agreed to the paste.
"""

import re
from collections.abc import Iterable

from shellguard.guard.packages.registry import Registry, parse_url
from shellguard.lazy import regex

TOOLS_VARIABLE = regex(r"(?i)(?:npm|pnpm|yarn|bun|pipx?|uv|poetry)_|\w+_proxy$")

_COMMENT = regex(r"(?m)(?:^|[ \t])[#;].*")
_ADDRESS = regex(r"(?i)(https?:)?//(?:[^/?#\s]{0,2000}@)?([\w.:\[\]-]{1,260})")
_BARE_PROXY = regex(r"(?im)(?<!no)(?<!no[_-])proxy[ \t]*[=:][ \t\"']*(?=\w)(?!\w+://)")
_FROM_A_VARIABLE = "it would send one of your variables to a host that your own settings do not name"
_OTHER_PROXY = "its proxy is not one that your own settings name"


def origins_in(settings: Iterable[str]) -> set[str]:
    """Those that these texts name. An address without a scheme, as in .npmrc's logins, means HTTPS."""
    found = set()
    for text in settings:
        for scheme, authority in _ADDRESS.findall(_BARE_PROXY.sub("proxy=http://", _COMMENT.sub("", text))):
            is_loopback = re.match(r"(?:localhost|\[::1\]|127(?:\.\d+){3})(?::|$)", authority)
            schemes = [scheme] if scheme else ["https:", "http:"] if is_loopback else ["https:"]
            found |= {_origin(f"{each}//{authority}") for each in schemes}
    return found - {""}


def without_loans(registry: Registry, masked: Registry | None, own: set[str]) -> Registry:
    """`masked` is the same registry as worked out without the user's variables, so what differs came from
    them. It is None if the package's name or the command's words did. `own` are the user's origins.
    """
    twins = {each.url: each for each in (masked, *masked.others)} if masked else {}
    kept = []
    for index in (registry, *registry.others):
        twin, proxy = twins.get(index.url), index.connection.proxy
        is_public = index.url.startswith("https:") and index._replace(others=()).is_public
        # A proxy may read all that passes, the index's address too. One that is not HTTP is never used.
        if proxy and _origin(proxy) and _origin(proxy) not in own:
            if not (is_public and twin and twin.connection.proxy == proxy):
                return _refused(registry, _OTHER_PROXY)
            kept.append(index._replace(credentials=None))
        elif is_public or _origin(index.url) in own or (twin and twin.credentials == index.credentials):
            kept.append(index)
        elif twin:
            kept.append(index._replace(credentials=None))
        else:
            return _refused(registry, _FROM_A_VARIABLE)
    return kept[0]._replace(others=tuple(kept[1:]))


def _refused(registry: Registry, why: str) -> Registry:
    return Registry("", is_private=registry.is_private, doubt=why)


def _origin(address: str) -> str:
    url = parse_url(address if "://" in address else f"http://{address}")
    return url.origin if url else ""
