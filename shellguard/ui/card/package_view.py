"""The card's `i` for packages: what their registry says of each, and OSV."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from shellguard.analysis.verdict import Level
from shellguard.guard.packages.osv import Advisory
from shellguard.guard.packages.profile import Profile
from shellguard.ui.card.scroller import Scroller
from shellguard.ui.card.source import Listing
from shellguard.ui.terminal.prose import MARGIN, Line, hanging
from shellguard.ui.terminal.text import shortened
from shellguard.wording import count

_LABEL_WIDTH = 12
_LONGEST_FIELD, _LONGEST_SCRIPT = 200, 2000
_MOST_ADVISORIES, _MOST_FINDINGS = 100, 10
_UNKNOWN = "unknown: the registry does not say"

Row = tuple[str, str, Level | None]  # a label, words, and the level that they deserve


class PackagesView(Scroller):
    def __init__(self, profiles: Sequence[Profile]) -> None:
        title = str(profiles[0].resolved) if len(profiles) == 1 else count(len(profiles), "package")
        super().__init__("packages" if profiles[1:] else "package", title, Listing.of_nothing())
        # Malware must not be below the fold.
        self._profiles = sorted(profiles, key=lambda each: not each.malware)

    def _front(self, columns: int) -> list[Line]:
        lines: list[Line] = []
        for profile in self._profiles:
            lines.append([])
            if self._profiles[1:]:
                lines += hanging([("", " ")], str(profile.resolved), columns, "class:strong")
            for label, words, level in rows(profile):
                lead = [("class:strong", f"{MARGIN}{label:<{_LABEL_WIDTH}}")]
                badge = [(f"class:{level} class:badge", f" {level} "), ("", " ")] if level else []
                lines += hanging([*lead, *badge], words, columns)
        return [*lines, []]


def rows(profile: Profile) -> Iterator[Row]:
    release = profile.resolved.release
    yield from (("malware", _advisory(each), Level.DANGER) for each in profile.malware[:_MOST_FINDINGS])
    yield "registry", profile.resolved.registry.host or "unknown", None
    if release is None:
        yield "", f"{profile.resolved.problem}. Its age, publisher and install scripts are unknown.", None
    else:
        if release.withdrawn:
            yield "withdrawn", _field(release.withdrawn), Level.CAUTION
        yield "age", f"the package: {_age(release.created)}", None
        yield "", f"this version: {_age(release.published)}", None
        yield "publisher", _field(release.publisher), None
        yield "repository", _field(release.repository and f"{release.repository} (its own claim)"), None
        yield from _labelled("at install", _scripts(profile))
    yield from _labelled("advisories", _advisories(profile))


def _labelled(label: str, told: Iterator[tuple[str, Level | None]]) -> Iterator[Row]:
    return (("" if index else label, words, level) for index, (words, level) in enumerate(told))


def _field(words: str | None) -> str:
    return shortened(words, _LONGEST_FIELD) if words else _UNKNOWN


def _age(when: datetime | None) -> str:
    if when is None:
        return _UNKNOWN
    hours = max(int((datetime.now(UTC) - when).total_seconds() // 3600), 0)
    days = hours // 24
    age = count(days // 365, "year") if days >= 730 else count(days, "day") if days else count(hours, "hour")
    return f"{age} old ({when:%Y-%m-%d})"


def _scripts(profile: Profile) -> Iterator[tuple[str, Level | None]]:
    if profile.scripts is None:
        yield _UNKNOWN, None
        return
    if not profile.scripts:
        yield "no scripts of its own; its dependencies may have some", None
        return
    for script in profile.scripts:
        yield (
            shortened(f"{script.name}: {script.text or 'the registry does not say what'}", _LONGEST_SCRIPT),
            None,
        )
        yield from ((each.message, each.level) for each in script.findings[:_MOST_FINDINGS])
    yield "The files that it runs were not read. A box shows what they do.", None


def _advisories(profile: Profile) -> Iterator[tuple[str, Level | None]]:
    known, gap = profile.advisories
    others = [each for each in known if not each.is_malware]
    extent = "this version" if profile.resolved.version else "any version"
    if gap:
        yield f"{'there may be more' if known else 'unknown'}: {gap}", None
    elif known:
        yield f"OSV lists {len(known):,} for {extent}", None
    else:
        yield f"OSV lists none for {extent}; new malware is not listed yet", None
    yield from ((_advisory(each), None) for each in others[:_MOST_ADVISORIES])
    if rest := others[_MOST_ADVISORIES:]:
        yield f"… and {len(rest):,} more", None


def _advisory(advisory: Advisory) -> str:
    severity = f" ({advisory.severity})" if advisory.severity else ""
    return f"{advisory.id}{severity}{': ' * bool(advisory.summary)}{advisory.summary}"
