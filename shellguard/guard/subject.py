"""What a card is about: the paste, all that has been learned of it since, and what may be done with it."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.rules import Tag, any_tagged, gravest_first, has_tag
from shellguard.analysis.rules.provenance import only_adds_options
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Analysis, Finding, Level, Verdict
from shellguard.guard import trust
from shellguard.guard.assess import Guard
from shellguard.guard.scripts.plan import Plan, Rewritten, plan_pins
from shellguard.guard.scripts.remembered import entries_for, stops_for_scripts_alone, use_of
from shellguard.guard.trust.repeatable import is_repeatable, local_code
from shellguard.guard.trust.store import Entry
from shellguard.lazy import NamedTuple
from shellguard.wording import listed, shell_quoted

if TYPE_CHECKING:
    from shellguard.guard.scripts.pinned import Fetch, Pinned, Script

SAVED_SCRIPT, OBSERVED = "saved-script", "observed"  # the rules of the findings that are learned
MALWARE = "known-malware"  # likewise
_MOST_NAMED, _LONGEST_NAME = 3, 60


class Subject(NamedTuple):
    guard: Guard
    plan: Plan
    as_pasted: Verdict
    settled: str  # the start of the text that cannot be changed: bash has read it at an earlier prompt
    is_repeatable: bool  # whether the same text would mean the same another time
    # These change once the paste's scripts are pinned.
    line: str
    verdict: Verdict
    pinned: "Pinned | None" = None

    @classmethod
    def of(cls, guard: Guard, verdict: Verdict, settled: str = "") -> "Subject":
        paste = verdict.analysis
        plan = Plan(paste, guard.place)
        if any_tagged(verdict.findings, Tag.RUNS_DOWNLOAD):
            plan = plan_pins(paste, guard.place, settled=len(settled))
        shown = _without_advice_to_save(verdict, plan)
        return cls(guard, plan, verdict, settled, is_repeatable(verdict), paste.text, shown)

    @property
    def paste(self) -> Analysis:
        return self.plan.paste

    @property
    def scripts(self) -> "tuple[Script, ...]":
        return self.pinned.scripts if self.pinned else ()

    def fetch_scripts(self, announce: Callable[[str], None], fetch: "Fetch | None" = None) -> "Pinned":
        from shellguard.guard.scripts.pinned import pin  # an HTTP client is slow to load

        return pin(self.plan, self.guard.policies, announce, fetch)

    def with_scripts(self, pinned: "Pinned") -> "Subject":
        """The line that will run, with all that was found in the paste and now also in its scripts."""
        line, (shell, comments) = pinned.here(), self.paste.dialect
        found = [
            finding._replace(marks=tuple(map(line.span_of, finding.marks)))
            for finding in self.verdict.findings
            if finding.through
            or not has_tag(finding, Tag.RUNS_DOWNLOAD)  # a script's own download is not pinned
        ]
        reasons = tuple(f"{each}." for each in pinned.unpinned)  # told once, under the first download
        for finding in self.guard._replace(looks=False).assess(line.text, shell, comments=comments).findings:
            if has_tag(finding, Tag.RUNS_DOWNLOAD):
                found.append(finding._replace(facts=reasons))
                reasons = ()
        for script in pinned.scripts:
            told = [script.private_origin, script.history, _not_pinned(pinned.further(script)), *reasons]
            finding = _under_policy(_as_finding(script, line), self.verdict)
            found.append(finding._replace(facts=(*filter(None, told), *finding.facts)))
            reasons = ()
        verdict = self.verdict._replace(findings=gravest_first(found), repair=None)
        return self._replace(line=line.text, verdict=verdict, pinned=pinned)

    def with_line(self, line: Rewritten) -> "Subject":
        """With some words of its line replaced. A repair is of the text as pasted, so it is not shown."""
        if not line.edits:
            return self
        findings = (
            each._replace(marks=tuple(line.span_of(mark) if mark.end else mark for mark in each.marks))
            for each in self.verdict.findings
        )
        return self._replace(
            line=line.text, verdict=self.verdict._replace(findings=tuple(findings), repair=None)
        )

    def with_observed(self, observed: Finding | None) -> "Subject":
        if observed is None:
            return self
        findings = sorted([observed, *self.verdict.findings], key=lambda each: -each.level)
        return self._replace(verdict=self.verdict._replace(findings=tuple(findings)))

    def of_the_paste(self) -> Verdict:
        """With marks in the text as pasted. What a script or a box has shown has no place there."""
        learned = [
            finding._replace(message=finding.message.removesuffix("."), marks=(Span(0, 0),))
            for finding in self.verdict.findings
            if finding.rule in (SAVED_SCRIPT, OBSERVED, MALWARE)
        ]
        own = _without_advice_to_save(self.as_pasted, self.plan)
        return own._replace(findings=(*own.findings, *learned))

    @property
    def definitions(self) -> list[Inside]:
        """The user's aliases and functions without which the paste would mean something else in a box."""
        code = self.as_pasted.in_place.basis.code if self.as_pasted.in_place else ()
        return [each for each in code if each.kind != "file" and not only_adds_options(each)]

    def with_definitions(self, text: str) -> str:
        """For a box, which has none of them."""
        shell, names = self.paste.dialect.shell, self.guard.place.names
        # The shell has already expanded the aliases in a function, so functions come first.
        lines = [each.text.rstrip("\n") for each in self.definitions if each.kind == "function"]
        if aliases := [each for each in self.definitions if each.kind == "alias"]:
            lines += ["shopt -s expand_aliases"] * (shell == "bash")
        for alias in aliases:
            definition = f"{shell_quoted(alias.name, shell)}={shell_quoted(alias.text, shell)}"
            lines.append(f"alias {'-g ' * (alias.name in names.global_aliases)}-- {definition}")
        return "\n".join([*lines, text])

    @property
    def runs_downloads(self) -> bool:
        return bool(self.plan.downloads or self.plan.unpinned)

    @property
    def can_fix(self) -> bool:
        """A fix is always of the text as pasted, so the next check sees its downloads."""
        return self.as_pasted.repaired is not None and self.as_pasted.repaired.startswith(self.settled)

    @property
    def stops_for_a_download(self) -> bool:
        """One in its own text, which can be pinned."""
        return any_tagged(
            (each for each in self.as_pasted.stopping_findings if not each.through), Tag.RUNS_DOWNLOAD
        )

    @property
    def in_scripts(self) -> Verdict:
        return Verdict(tuple(finding for script in self.scripts for finding in script.reading.findings))

    @property
    def team_rules(self) -> set[str]:
        return self.as_pasted.team_rules | self.in_scripts.team_rules

    @property
    def can_remember(self) -> bool:
        """Only if that would spare a card, and nothing found anywhere rules it out. A download is
        remembered by its hash or not at all.
        """
        everything = (*self.as_pasted.findings, *self.verdict.findings, *self.in_scripts.findings)
        if not (self.is_repeatable and self.guard.may_remember(self.as_pasted._replace(findings=everything))):
            return False
        if not (self.pinned or self.stops_for_a_download):
            return True
        # One address can give two answers, to requests with different headers.
        is_one_each = len({script.request.url for script in self.scripts}) == len(self.scripts)
        is_all_pinned = not (self.pinned and self.pinned.unpinned)
        return is_one_each and is_all_pinned and stops_for_scripts_alone(self.plan, self.as_pasted)

    def remember(self, seconds: float) -> Entry:
        """The scripts if they are pinned, and otherwise the command. Raises `ShellGuardError`."""
        if self.pinned is None:
            text, shell = self.paste.text, self.paste.dialect.shell
            return trust.remember_command(
                text, shell, seconds, self.team_rules, self.guard.place, local_code(self.as_pasted)
            )
        use = use_of(self.plan)
        for script in self.pinned.scripts:
            self.pinned.store.save(script.data)  # for the diff, should it change
            entry = trust.remember_script(script.request.url, script.sha256, seconds, use, self.team_rules)
        return entry

    def remembered_scripts(self) -> dict[str, Entry]:
        """By address. Empty unless the paste stops for them alone, so that a fetch may spare the card."""
        return entries_for(self.plan, self.as_pasted) if self.can_remember else {}

    def differs_from(self, remembered: dict[str, Entry]) -> bool:
        return any(script.sha256 != remembered[script.request.url].sha256 for script in self.scripts)

    def may_run_unasked(self, remembered: dict[str, Entry]) -> bool:
        """Once fetched, the scripts are the same, and no policy has found anything new in them."""
        if self.pinned is None or self.differs_from(remembered):
            return False
        return self.can_remember and all(entry.has_seen(self.team_rules) for entry in remembered.values())


def _without_advice_to_save(verdict: Verdict, plan: Plan) -> Verdict:
    """Where the card can do that itself. A team's own advice stays."""
    if not plan.downloads:
        return verdict
    findings = (
        each._replace(advice="")
        if has_tag(each, Tag.RUNS_DOWNLOAD) and not (each.policy or each.through)
        else each
        for each in verdict.findings
    )
    return verdict._replace(findings=tuple(findings))


def _not_pinned(downloads: list[str]) -> str | None:
    names = [each if len(each) <= _LONGEST_NAME else f"{each[: _LONGEST_NAME - 1]}…" for each in downloads]
    return f"Not pinned: {listed(names, most=_MOST_NAMED)}." if names else None


def _under_policy(finding: Finding, as_pasted: Verdict) -> Finding:
    """What a team says of downloads holds for their copies too, or `i` would be a way round it."""
    for download in as_pasted.findings:
        if has_tag(download, Tag.RUNS_DOWNLOAD) and download.level >= finding.level and not finding.policy:
            advice = download.advice if download.policy else ""
            return finding._replace(
                level=download.level, advice=advice, policy=download.policy, link=download.link
            )
    return finding


def _as_finding(script: "Script", line: Rewritten) -> Finding:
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
