"""What a check answers: findings, and the level that they add up to."""

from enum import IntEnum

from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.text import Dialect, Repair, Span
from shellguard.lazy import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from shellguard.analysis.effects.vocabulary import Effect, Inside, Installs


class Level(IntEnum):
    CLEAR = 0
    NOTE = 1
    CAUTION = 2
    DANGER = 3

    def __str__(self) -> str:
        return self.name.lower()


class Finding(NamedTuple):
    """Every string here can quote the paste: make it printable before showing it."""

    rule: str
    level: Level
    message: str  # a short phrase whose subject is the paste: "deletes your home folder"
    consequence: str  # a sentence on what could happen
    advice: str  # a sentence on a way with less risk
    marks: tuple[Span, ...]  # the places to point at, in order; never empty
    revealed: str | None = None  # text that the paste hid, decoded
    policy: str | None = None  # the team's file that added the rule, or set its level
    link: str | None = None  # the team's own page about it
    effects: "tuple[Effect, ...]" = ()  # those that it is about; their secrets are not redacted
    through: tuple[str, ...] = ()  # the aliases and scripts that lead to it: "`grhh` is `git reset --hard`"
    facts: tuple[str, ...] = ()  # sentences on what is at stake in this place

    @property
    def span(self) -> Span:
        return Span(min(mark.start for mark in self.marks), max(mark.end for mark in self.marks))

    @property
    def gist(self) -> tuple[str, str, str]:
        """The same for findings that can be told as one. What a script does is not what the text does."""
        inside = self.effects[0].site.inside if self.effects else None
        return self.rule, self.message, inside.name if inside and inside.kind == "file" else ""

    def to_json(self) -> dict[str, object]:
        return {
            "rule": self.rule,
            "level": str(self.level),
            "message": self.message,
            "start": self.span.start,
            "end": self.span.end,
            "consequence": self.consequence,
            "advice": self.advice,
            "revealed": self.revealed,
            "policy": self.policy,
            "link": self.link,
            "through": list(self.through),
            "facts": list(self.facts),
        }


class Basis(NamedTuple):
    """What a reading owes to its place."""

    differs: bool = False  # from a reading of the text alone
    asked_the_disk: bool = False  # so it may not hold a moment later
    code: "tuple[Inside, ...]" = ()  # the aliases, functions, scripts and recipes that were read
    ran_out_of_time: bool = False  # in that code

    def joined(self, other: "Basis") -> "Basis":
        code = tuple(dict.fromkeys((*self.code, *other.code)))
        return Basis(
            self.differs or other.differs,
            self.asked_the_disk or other.asked_the_disk,
            code,
            self.ran_out_of_time or other.ran_out_of_time,
        )


class Analysis(NamedTuple):
    """One reading of a text. Whatever needs its effects takes them from here, and does not walk it again."""

    text: str = ""
    dialect: Dialect = Dialect()
    effects: "tuple[Effect, ...]" = ()  # of the text as pasted
    findings: tuple[Finding, ...] = ()  # the gravest first
    repair: Repair | None = None
    repaired_effects: "tuple[Effect, ...]" = ()  # with spans in the repaired text
    place: Place = NOWHERE  # whose questions were asked
    basis: Basis = Basis()

    @property
    def versions(self) -> "list[tuple[str, tuple[Effect, ...]]]":
        """Each text that the user may run, with its effects. The likelier meaning comes first."""
        repaired = [(self.repair.text, self.repaired_effects)] if self.repair else []
        return [*repaired, (self.text, self.effects)]

    @property
    def all_effects(self) -> "tuple[Effect, ...]":
        return self.effects + self.repaired_effects

    @property
    def verdict(self) -> "Verdict":
        return Verdict(self.findings, self.repair, analysis=self)


class ScriptApproval(NamedTuple):
    """A policy approves the paste if its downloads turn out to be these bytes."""

    policy: str
    hashes: tuple[tuple[str, str], ...]  # each address with a sha256 that it may have

    @property
    def in_words(self) -> str:
        hashes = ", ".join(dict.fromkeys(sha256 for _, sha256 in self.hashes))
        return f"approved by {self.policy} only with the sha256 {hashes}"


class Verdict(NamedTuple):
    findings: tuple[Finding, ...] = ()  # the gravest first
    repair: Repair | None = None
    # The rest comes from the user's settings, policies and trust, and never from the text alone.
    excuse: str | None = None  # why it is not stopped after all: "remembered until 3 May"
    held: bool = False  # it is stopped whatever was found
    remote_only: bool = False  # it may run nowhere but on another machine
    notices: tuple[str, ...] = ()  # sentences on files and approvals that are not in force
    remembered_script: str | None = None  # until when; the card still has to fetch it and compare
    approved_script: ScriptApproval | None = None  # likewise
    # Of the text alone, which is what is pinned, approved and sent. Nothing in it is raised or lowered.
    analysis: Analysis = Analysis()
    in_place: Analysis | None = None  # likewise, with the place's aliases, variables and scripts
    is_perishable: bool = False  # it rests on files or settings, so Enter must ask again
    may_hit_production: bool = False  # or its target could not be told
    is_cut_short: bool = False  # the look ran out of time, so an earlier one may have found more
    seconds_spent: float = 0  # of those that the looks were given
    # The packages that would come here from a registry, and that nothing offline vouches for.
    to_look_up: "tuple[Installs, ...]" = ()
    remarks: tuple[str, ...] = ()  # the notices on what their registries, once asked, did not say

    @property
    def repaired(self) -> str | None:
        return self.repair.text if self.repair else None

    @property
    def mangling(self) -> Repair | None:
        """The repair, unless it has nothing to say beyond the findings."""
        return None if self.repair and self.repair.only_fixes else self.repair

    @property
    def level(self) -> Level:
        return max((finding.level for finding in self.findings), default=Level.CLEAR)

    @property
    def stopping_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level >= Level.CAUTION]

    @property
    def stops_beyond_the_text(self) -> list[Finding]:
        """Those that only the place shows."""
        if not self.in_place:
            return []
        own = [(each.rule, mark) for each in self.analysis.findings for mark in each.marks]

        def is_own(rule: str, mark: Span) -> bool:
            return any(rule == other and mark.touches(span) for other, span in own)

        stops = self.stopping_findings
        return [each for each in stops if each.through or not all(is_own(each.rule, at) for at in each.marks)]

    @property
    def team_rules(self) -> set[str]:
        """Those by which a policy stops it."""
        return {each.rule for each in self.stopping_findings if each.policy}

    @property
    def stop(self) -> bool:
        """Whether Enter opens the card."""
        if self.held or self.level is Level.DANGER:
            return True
        return self.excuse is None and (self.level is Level.CAUTION or self.repair is not None)

    def to_json(self) -> dict[str, object]:
        approval = [f"It is {self.approved_script.in_words}"] if self.approved_script else []
        return {
            "level": str(self.level),
            "stop": self.stop,
            "repaired": self.repaired,
            "findings": [finding.to_json() for finding in self.findings],
            "excuse": self.excuse,
            "remote_only": self.remote_only,
            "notices": [*self.notices, *approval],
        }
