"""Whether a paste does no more than run remembered scripts, in the way that was remembered."""

from shellguard.analysis.place import Place
from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.verdict import Verdict
from shellguard.guard import trust
from shellguard.guard.scripts.plan import Plan, plan_pins, rewrite
from shellguard.guard.trust.store import Entry


def remembered_until(verdict: Verdict, place: Place) -> str | None:
    """For the hint. Nothing is fetched, so the scripts may yet turn out to have changed."""
    entries = entries_for(plan_pins(verdict.analysis, place), verdict)
    return in_words(entries) if entries else None


def in_words(entries: dict[str, Entry]) -> str:
    first_to_end = min(entries.values(), key=lambda entry: entry.until or 0)
    return f"remembered until {first_to_end.until_in_words}"


def entries_for(plan: Plan, verdict: Verdict) -> dict[str, Entry]:
    """By address. Empty unless each download has one, and nothing else in the paste calls for a question."""
    if not stops_for_scripts_alone(plan, verdict):
        return {}
    entries, use = {}, use_of(plan)
    for url in (download.transfer.request.url for download in plan.downloads):
        if (entry := trust.remembered_script(url)) is None or entry.use != use:
            return {}
        entries[url] = entry
    return entries


def stops_for_scripts_alone(plan: Plan, verdict: Verdict) -> bool:
    stops = verdict.stopping_findings
    is_all_pinnable = bool(plan.downloads) and not (
        plan.unpinned or verdict.repair or verdict.stops_beyond_the_text
    )
    return is_all_pinnable and bool(stops) and all(has_tag(each, Tag.RUNS_DOWNLOAD) for each in stops)


def use_of(plan: Plan) -> str:
    """A digest of all but how the scripts are fetched: interpreter, arguments, sudo, and every other line."""
    from hashlib import sha256

    def digest(text: str) -> str:
        return sha256(text.encode(errors="surrogatepass")).hexdigest()

    line = rewrite(plan, [(each, digest(each.transfer.request.url)) for each in plan.downloads]).text
    return digest("\0".join([*map(str, plan.paste.dialect), line.strip(" \t\n")]))
