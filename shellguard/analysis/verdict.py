"""What a check answers: findings, and the level that they add up to."""

from enum import IntEnum

from shellguard.lazy import Literal, NamedTuple

Shell = Literal["bash", "zsh", "fish"]
SHELLS: tuple[Shell, ...] = ("bash", "zsh", "fish")


class Level(IntEnum):
    CLEAR = 0
    NOTE = 1
    CAUTION = 2
    DANGER = 3

    def __str__(self) -> str:
        return self.name.lower()


class Span(NamedTuple):
    """A stretch of the text as pasted, in characters."""

    start: int
    end: int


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

    @property
    def span(self) -> Span:
        return Span(min(mark.start for mark in self.marks), max(mark.end for mark in self.marks))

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
        }


class Edit(NamedTuple):
    span: Span
    replacement: str


class Repair(NamedTuple):
    """The paste as it was likely written, before a chat or a document changed it."""

    text: str
    damage: tuple[str, ...]  # what is put right, as things that the paste has: "curly quotes"
    edits: tuple[Edit, ...]  # that turn the paste into `text`, in order and apart

    def span_in_paste(self, span: Span) -> Span:
        """Where a stretch of the repaired text stood before."""
        start, end, growth = span.start, span.end, 0
        for (old_start, old_end), replacement in self.edits:
            new_start = old_start + growth
            new_end = new_start + len(replacement)
            growth = new_end - old_end
            if span.start >= new_start:
                start = span.start - growth if span.start >= new_end else old_start
            if span.end > new_start:
                end = max(span.end - growth, old_end)
        return Span(start, max(start, end))


class Verdict(NamedTuple):
    findings: tuple[Finding, ...] = ()  # the gravest first
    repair: Repair | None = None
    # The rest comes from the user's settings, policies and trust, and never from the text alone.
    excuse: str | None = None  # why it is not stopped after all: "remembered until 3 May"
    held: bool = False  # it is stopped whatever was found
    remote_only: bool = False  # it may run nowhere but on another machine
    notices: tuple[str, ...] = ()  # sentences on files and approvals that are not in force
    remembered_script: str | None = None  # until when; the card still has to fetch it and compare

    @property
    def repaired(self) -> str | None:
        return self.repair.text if self.repair else None

    @property
    def level(self) -> Level:
        return max((finding.level for finding in self.findings), default=Level.CLEAR)

    @property
    def team_rules(self) -> set[str]:
        """Those by which a policy stops it."""
        return {each.rule for each in self.findings if each.policy and each.level >= Level.CAUTION}

    @property
    def stop(self) -> bool:
        """Whether Enter opens the card."""
        if self.held or self.level is Level.DANGER:
            return True
        return self.excuse is None and (self.level is Level.CAUTION or self.repair is not None)

    def to_json(self) -> dict[str, object]:
        return {
            "level": str(self.level),
            "stop": self.stop,
            "repaired": self.repaired,
            "findings": [finding.to_json() for finding in self.findings],
            "excuse": self.excuse,
            "remote_only": self.remote_only,
            "notices": list(self.notices),
        }
