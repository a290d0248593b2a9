"""Whether a paste does no more than run remembered scripts, in the way that was remembered."""

from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Verdict
from shellguard.guard import trust
from shellguard.guard.scripts.plan import Plan, plan_pins, rewrite, stops_for_scripts_alone


def remembered_until(text: str, dialect: Dialect, verdict: Verdict) -> str | None:
    """For the hint. Nothing is fetched, so the scripts may yet turn out to have changed."""
    entries = entries_for(plan_pins(text, dialect), verdict)
    return in_words(entries) if entries else None


def in_words(entries: dict[str, trust.Entry]) -> str:
    first_to_end = min(entries.values(), key=lambda entry: entry.until or 0)
    return f"remembered until {first_to_end.until_in_words}"


def entries_for(plan: Plan, verdict: Verdict) -> dict[str, trust.Entry]:
    """By address. Empty unless each download has one, and nothing else in the paste calls for a question."""
    if not stops_for_scripts_alone(plan, verdict):
        return {}
    entries, use = {}, use_of(plan)
    for url in (download.transfer.request.url for download in plan.downloads):
        if (entry := trust.remembered_script(url)) is None or entry.use != use:
            return {}
        entries[url] = entry
    return entries


def use_of(plan: Plan) -> str:
    """A digest of all but how the scripts are fetched: interpreter, arguments, sudo, and every other line."""
    from hashlib import sha256

    def digest(text: str) -> str:
        return sha256(text.encode(errors="surrogatepass")).hexdigest()

    line = rewrite(plan, [(each, digest(each.transfer.request.url)) for each in plan.downloads]).text
    return digest("\0".join([*map(str, plan.dialect), line.strip(" \t\n")]))
