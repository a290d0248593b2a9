"""Advisories from OSV (osv.dev). It is a third party, so only a key that says so may lead here."""

import json
import os
import ssl
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.request import HTTPErrorProcessor, HTTPSHandler, ProxyHandler, Request, build_opener

import truststore

from shellguard import __version__
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages import LOOPBACK_VARIABLE
from shellguard.guard.packages.registry import parse_url
from shellguard.guard.packages.release import NoAnswer, text_in
from shellguard.supervisor.network.access import loopback_addresses

URL_VARIABLE = "SHELLGUARD_OSV_URL"
SECONDS = 15.0  # for all the pages

_DEFAULT_URL = "https://api.osv.dev"
_MOST_PAGES = 50
_MOST_BYTES = 32 << 20  # of one page


class Advisory(NamedTuple):
    id: str
    summary: str
    severity: str
    is_malware: bool


class Advisories(NamedTuple):
    known: tuple[Advisory, ...]
    gap: str | None = None  # a clause on why these may not be all


def advisories_for(ecosystem: str, name: str, version: str | None) -> Advisories:
    """For that version, or without one for any. Those that were withdrawn are left out."""
    query = {"package": {"ecosystem": ecosystem, "name": name}, **({"version": version} if version else {})}
    found: dict[str, Advisory] = {}
    try:
        for entry in _entries(query, Deadline.after(SECONDS)):
            if not entry.get("withdrawn"):
                found[entry["id"]] = _advisory(entry)
    except NoAnswer as gap:
        return Advisories(tuple(found.values()), str(gap))
    return Advisories(tuple(found.values()))


def _entries(query: dict[str, Any], deadline: Deadline) -> Iterator[dict[str, Any]]:
    """A page can be empty and still have a next one. With nothing to list, OSV answers `{}`."""
    for _ in range(_MOST_PAGES):
        page = _post(query, deadline)
        if not isinstance(page, dict) or (page and page.keys().isdisjoint(("vulns", "next_page_token"))):
            raise NoAnswer("OSV gave an answer that makes no sense")
        entries, token = page.get("vulns", []), page.get("next_page_token")
        usable = [each for each in entries if _is_an_entry(each)] if isinstance(entries, list) else None
        yield from usable or ()
        if usable != entries or usable is None or not isinstance(token, str | None):
            raise NoAnswer("OSV gave an answer that makes no sense")
        if not token:
            return
        query = query | {"page_token": token}
    raise NoAnswer(f"OSV's answer has more than {_MOST_PAGES} pages")


def _is_an_entry(value: object) -> bool:
    return isinstance(value, dict) and text_in(value, "id") is not None


def _advisory(entry: dict[str, Any]) -> Advisory:
    aliases = entry.get("aliases")
    names = [entry["id"], *(aliases if isinstance(aliases, list) else ())]
    malware = [each for each in names if isinstance(each, str) and each.startswith("MAL-")]
    severity = text_in(entry.get("database_specific"), "severity") or ""
    summary = text_in(entry, "summary") or text_in(entry, "details") or ""
    return Advisory(
        [*malware, *names][0][:60], " ".join(summary.split()), severity[:20].lower(), bool(malware)
    )


class _NoRedirects(HTTPErrorProcessor):
    """The name is for the address that the user was told of, and no other."""

    def http_response(self, request: Request, response: Any) -> Any:
        if response.status != 200:
            response.close()
            raise NoAnswer(f"OSV answered {response.status}")
        return response

    https_response = http_response


def _post(query: dict[str, Any], deadline: Deadline) -> object:
    if not (url := parse_url(os.environ.get(URL_VARIABLE) or _DEFAULT_URL)):
        raise NoAnswer(f"{URL_VARIABLE} is not an HTTP or HTTPS address")
    is_loopback = bool(loopback_addresses(url.host.strip("[]")))
    if os.environ.get(LOOPBACK_VARIABLE) and not is_loopback:
        raise NoAnswer(f"{LOOPBACK_VARIABLE} rules out {url.authority}")
    headers = {"Content-Type": "application/json", "User-Agent": f"shellguard/{__version__}"}
    request = Request(f"{url.origin}{url.path.rstrip('/')}/v1/query", json.dumps(query).encode(), headers)
    tls = HTTPSHandler(context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    opener = build_opener(_NoRedirects, tls, ProxyHandler({} if is_loopback else None))
    body = bytearray()
    try:
        deadline.check()
        with opener.open(request, timeout=deadline.left or 0.001) as response:
            while len(body) <= _MOST_BYTES and (more := response.read1(1 << 16)):
                deadline.check()
                body += more
    except (OSError, HTTPException, ValueError) as error:
        is_late = isinstance(getattr(error, "reason", error), TimeoutError)
        raise NoAnswer("OSV did not answer in time" if is_late else "OSV cannot be reached") from None
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
