"""What there is to say of a fetched script, at length above its source and in short on the card."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from shellguard.effects.addresses import parse_address
from shellguard.guard import assess
from shellguard.limits import MAX_BYTES
from shellguard.pins.pinned import Pinned, Script
from shellguard.pins.plan import DOWNLOAD_AND_RUN, Unpinned
from shellguard.pins.reading import UNREAD
from shellguard.pins.rewrite import Rewritten
from shellguard.rules import gravest_first
from shellguard.supervisor.network.addresses import literal, loopback_addresses
from shellguard.ui.prose import some_of
from shellguard.ui.subject import SAVED_SCRIPT
from shellguard.ui.topics import Facts
from shellguard.verdict import Finding, Level, Span, Verdict

_MOST_NAMED = 30


def summary(script: Script, pinned: Pinned) -> Iterator[tuple[str, str]]:
    """Labelled sentences."""
    yield "from", script.request.url
    yield from (("sent to", url) for url in script.redirects)
    if doubt := _doubt_of_origin(script):
        yield "", doubt
    if inside := from_inside(script):
        yield "", inside
    yield "sha256", script.sha256
    yield "size", _size(script)
    yield "history", history(script) or "You have not run a script from this address through ShellGuard."
    further = pinned.further(script)
    named = [f"{each.address} ({each.reason})" for each in pinned.unpinned] + further[:_MOST_NAMED]
    if len(further) > _MOST_NAMED:
        named.append(f"… and {len(further) - _MOST_NAMED} more")
    if any(finding.rule == UNREAD for finding in script.reading.findings):
        named.append("Whatever the part that was not read fetches.")
    if not named:
        yield "fetches", "No further download was found."
    for index, name in enumerate(named):
        yield "" if index else "unpinned", name


def history(script: Script) -> str | None:
    if script.approval is None:
        return None
    day = f"{script.approval.when:%Y-%m-%d}"
    if not script.has_changed:
        return f"The same as when you ran it on {day}."
    return f"Changed since you ran it on {day}{'' if script.approved_data else '; that copy is gone'}."


def from_inside(script: Script) -> str | None:
    """A name can look like any site's, and lead to a router or an intranet."""
    host = urlsplit((script.request.url, *script.redirects)[-1]).hostname or ""
    if not script.is_private or literal(host) or loopback_addresses(host):
        return None
    return f"{host} is on this machine or a private network. A box would get what it answered."


def not_pinned(unpinned: Unpinned) -> str:
    return f"{unpinned.address} is not pinned: {unpinned.reason}"


def pinned_verdict(pinned: Pinned, verdict: Verdict, facts: Facts) -> tuple[str, Verdict, Facts]:
    """The line that will run, with all that was found in the paste and now also in its scripts."""
    line, (shell, comments) = pinned.here(), pinned.plan.dialect
    found = {
        finding._replace(marks=tuple(map(line.span_of, finding.marks))): facts.get(finding, ())
        for finding in verdict.findings
        if finding.rule != DOWNLOAD_AND_RUN
    }
    reasons = tuple(f"{not_pinned(each)}." for each in pinned.unpinned)
    for finding in assess(line.text, shell, comments=comments).findings:
        if finding.rule == DOWNLOAD_AND_RUN:
            found[finding], reasons = reasons, ()
    for script in pinned.scripts:
        further = pinned.further(script)
        told = [
            from_inside(script),
            history(script),
            f"Not pinned: {some_of(further)}." if further else None,
            *reasons,
        ]
        finding = _under_policy(_as_finding(script, line), verdict)
        found[finding], reasons = tuple(filter(None, told)), ()
    return line.text, verdict._replace(findings=gravest_first(found), repair=None), found


def _under_policy(finding: Finding, as_pasted: Verdict) -> Finding:
    """What a team says of downloads holds for their copies too, or `i` would be a way round it."""
    for download in as_pasted.findings:
        if download.rule == DOWNLOAD_AND_RUN and download.level >= finding.level and not finding.policy:
            advice = download.advice if download.policy else ""
            return finding._replace(
                level=download.level, advice=advice, policy=download.policy, link=download.link
            )
    return finding


def _as_finding(script: Script, line: Rewritten) -> Finding:
    """Never below caution: it is still a stranger's code, and nothing found is no proof."""
    as_root = " as root" if any(download.as_root for download in script.downloads) else ""
    host = urlsplit(script.request.url).hostname
    starts = [line.span_of(download.span).start for download in script.downloads]
    marks = tuple(Span(start, line.text.index("cat", start) + len("cat")) for start in starts)
    stops = [finding for finding in script.reading.findings if finding.level >= Level.CAUTION]
    if not stops:
        consequence = "The site can no longer change it. Nothing that would stop a paste was found in it."
        message = f"runs the saved script from {host}{as_root}"
        return Finding(SAVED_SCRIPT, Level.CAUTION, message, consequence, "", marks)
    gravest, *others = stops
    message = f"runs a script that {gravest.message}" + (f" (and {len(others)} more)" if others else "")
    consequence = f"It is the saved copy from {host}, and runs{as_root or ' as you'}. {gravest.consequence}"
    return gravest._replace(
        rule=SAVED_SCRIPT, message=message, consequence=consequence, advice="", marks=marks
    )


def _doubt_of_origin(script: Script) -> str | None:
    addresses = map(parse_address, (script.request.url, *script.redirects))
    if any(address.scheme == "http" and not address.is_loopback for address in addresses):
        return "It came over plain HTTP, so anyone on the way could have changed it."
    if not script.request.verifies:
        return "Its certificate was not checked, so anyone on the way could have changed it."
    return None


def _size(script: Script) -> str:
    text, language = script.reading.text, script.reading.language
    size = f"{len(script.data):,} bytes"
    if text is None:
        return f"{size}, not text"
    if len(script.data) > MAX_BYTES:
        return f"{size} for {language}; only the first {MAX_BYTES >> 20} MiB is read and shown"
    lines = text.removesuffix("\n").count("\n") + 1
    return f"{size}, {lines:,} line{'s' * (lines > 1)} for {language}"
