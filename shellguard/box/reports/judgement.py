"""From evidence to findings, by the rules that judge a paste's text."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from shellguard.analysis.effects.vocabulary import Deletes, Effect, Exposes, Site, Unseen
from shellguard.analysis.limits import OutOfTime
from shellguard.analysis.rules import Tag, has_tag, judge
from shellguard.analysis.rules.stakes import whole_folder
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Finding, Level
from shellguard.box.reports.decoys import decoy_effects, readings
from shellguard.box.reports.evidence import Evidence, Program
from shellguard.box.reports.expectation import Expectation
from shellguard.box.reports.observed import Commands, file_effects
from shellguard.box.reports.project_losses import ProjectLosses
from shellguard.box.reports.routine import Routine, in_the_box
from shellguard.box.reports.user_files import UserFiles
from shellguard.locations import folders_above
from shellguard.supervisor.protocol import Job

_MOST_OF_ONE_RULE = 20
_MOST_NAMED = 3  # of the user's files, for each to get a row of its own


class Judged(NamedTuple):
    finding: Finding
    observed: bool  # otherwise it is the text's own warning, which this run did not bear out
    predicted: bool

    @property
    def is_inconclusive(self) -> bool:
        return has_tag(self.finding, Tag.INCONCLUSIVE)

    @property
    def is_seen(self) -> bool:
        return self.observed and not self.is_inconclusive

    def to_json(self) -> dict[str, object]:
        return self.finding.to_json() | {"observed": self.observed, "predicted": self.predicted}


class Judgement:
    def __init__(
        self,
        evidence: Evidence,
        job: Job,
        expected: Expectation,
        doubts: list[str],
        of_a_probe: Iterable[Finding] | None = None,
    ) -> None:
        self._evidence, self._expected = evidence, expected
        self._judge, self._is_a_probe = expected.judge, of_a_probe is not None
        self._site = Site(Span(0, len(job.text)))
        self._user_files = UserFiles(evidence, job)
        self._losses = (
            ProjectLosses(evidence, expected) if evidence.project and evidence.sees("files") else None
        )
        self._found: dict[tuple[str, str], Judged] = {}
        self._tally: Counter[tuple[str, Level]] = Counter()
        self._borne_out: set[Finding] = set()
        self._deleted: set[str] = set()
        self.suspects: set[Program] = set()  # with a finding of their own
        self.notable_files: dict[str, Level] = {}  # those that a rule speaks of
        self.readings = readings(evidence, self._site)

        self._judge_decoys()
        self._add(of_a_probe or ())
        # No policy can hide a gap in what was seen.
        self._add(judge(Unseen(self._site, doubt) for doubt in doubts))
        for step, what in ((self._judge_commands, "programs"), (self._judge_files, "files")):
            with suppress(OutOfTime):
                step()
                continue
            self._add(judge([Unseen(self._site, f"there were more {what} than could be judged in time")]))
        self._judge_user_files()

    @property
    def findings(self) -> tuple[Judged, ...]:
        """The gravest first and, among equals, the surprises."""
        standing = [
            Judged(each, observed=False, predicted=True)
            for each in self._expected.findings
            if each.level >= Level.CAUTION
            and not (has_tag(each, Tag.RUNS_DOWNLOAD) or each in self._borne_out)
            and not (self._losses and self._losses.settles(each))
        ]
        return tuple(sorted([*self._found.values(), *standing], key=_rank))

    def _judge_decoys(self) -> None:
        evidence, expected = self._evidence, self._expected
        for effect in decoy_effects(evidence, self.readings, self._site, expected.programs):
            self._add(self._judge([effect]), predicted=isinstance(effect, Exposes) and expected.shows(effect))
        for each in self.readings:
            if each.likely_reason:
                read = Exposes(self._site, (each.path,), "read", each.reader)
                self._add(_as_a_note(finding, each.likely_reason) for finding in self._judge([read]))
            elif each.program and not each.by_owner:
                self.suspects.add(each.program)

    def _judge_commands(self) -> None:
        commands = Commands(self._evidence, self._site)
        for program, every in commands.effects():
            effects = []
            for each in every:
                if not (self._losses and commands.is_in_the_project(each, program)):
                    effects.append(each)
                elif self._judge_in_the_project(each) >= Level.CAUTION:
                    self.suspects.add(program)
            self._deleted.update(self._deleted_trees(effects))
            findings = [
                *map(self._in_view_of_the_text, self._judge(each for each in effects if not each.site.later)),
                *self._judge(each for each in effects if each.site.later),
            ]
            if self._add(findings) >= Level.CAUTION:
                self.suspects.add(program)

    def _judge_in_the_project(self, effect: Effect) -> Level:
        assert self._losses
        gravest = Level.CLEAR
        for finding in self._judge([effect]):
            match self._losses.weigh(finding, effect):
                case "stands":
                    gravest = max(gravest, self._add([finding]))
                case "as asked":
                    self._add([_as_a_note(finding)], predicted=True)
        return gravest

    def _judge_files(self) -> None:
        routine = Routine(self._evidence)
        self._judge_wipe()
        for effect in self._losses.deleted_folders(self._site) if self._losses else ():
            self._judge_in_the_project(effect)
        for change, effects in file_effects(self._evidence, self._site):
            path = change.path
            if not (effects and (judged := self._judge(effects))) or self._user_files.only_moved(path):
                continue
            findings = [
                _as_a_note(each, words) if (words := routine.in_other_words(change, each)) else each
                for each in judged
            ]
            self.notable_files[path] = max(finding.level for finding in findings)
            if change.change != "deleted" or not self._is_told(path):
                self._add(findings)
            if change.change == "deleted" and self._user_files.holds(path):
                self._deleted.update(self._deleted_trees(effects))

    def _judge_wipe(self) -> None:
        """File by file or folder by folder, it comes to the same as `rm -rf ~/*`."""
        if any(
            not (self._is_told(each) or self._expected.takes_in(each)) for each in self._user_files.wiped()
        ):
            self._add(self._judge([Deletes(self._site, "~/*", recursive=True)]))
            self._deleted.add("~")

    def _judge_user_files(self) -> None:
        for harm in self._user_files.harms(self._site, self._expected.takes_in, self._is_told):
            findings = self._judge([harm])
            self._add(findings, predicted=harm.as_asked)
            if findings and len(harm.paths) <= _MOST_NAMED:
                self.notable_files |= dict.fromkeys(harm.paths, findings[0].level)

    def _is_told(self, deleted: str) -> bool:
        """Whether there is a finding for the command that deleted it, or for a folder above it."""
        return not self._deleted.isdisjoint([deleted, *folders_above(deleted), "/"])

    def _add(self, findings: Iterable[Finding], *, predicted: bool = False) -> Level:
        """Returns the level of the gravest that is new."""
        gravest = Level.CLEAR
        for finding in findings:
            if twin := self._expected.counterpart(finding):
                self._borne_out.add(twin)
            key, kind = (finding.rule, finding.message), (finding.rule, finding.level)
            is_graver = key not in self._found or self._found[key].finding.level < finding.level
            if is_graver and self._tally[kind] < _MOST_OF_ONE_RULE:
                self._tally[kind] += 1
                placed = finding._replace(marks=twin.marks) if twin else finding
                is_shown = finding.level >= Level.CAUTION and self._expected.is_in_a_script(finding)
                self._found[key] = Judged(placed, True, predicted or twin is not None or is_shown)
                gravest = max(gravest, finding.level)
        return gravest

    def _deleted_trees(self, effects: list[Effect]) -> Iterable[str]:
        """Only where the command has a finding to show for it."""
        deletions = (each for each in effects if isinstance(each, Deletes) and not each.selective)
        return (
            in_the_box(whole_folder(each.path), has_project=bool(self._evidence.project))
            for each in deletions
            if any(finding.level >= Level.CAUTION for finding in self._judge([each]))
        )

    def _in_view_of_the_text(self, finding: Finding) -> Finding:
        """A paste that plainly runs a download is tried in order to see what the download does."""
        if has_tag(finding, Tag.RUNS_DOWNLOAD) and self._expected.runs_a_download:
            return _as_a_note(finding)
        if self._is_a_probe and has_tag(finding, Tag.ABOUT_A_PACKAGE) and self._expected.counterpart(finding):
            return _as_a_note(finding)  # likewise
        return finding


def _rank(judged: Judged) -> tuple[int, bool, bool, bool]:
    return -judged.finding.level, not judged.observed, judged.is_inconclusive, judged.predicted


def _as_a_note(finding: Finding, message: str | None = None) -> Finding:
    """No circumstance makes light of a danger, or of a gap in what was seen."""
    if finding.level is not Level.CAUTION or has_tag(finding, Tag.INCONCLUSIVE):
        return finding
    return finding._replace(level=Level.NOTE, message=message or finding.message)
