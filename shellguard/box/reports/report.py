"""What is known of a run. What judges it is imported on first use, so that no box waits for that."""

from functools import cached_property
from io import StringIO
from typing import TYPE_CHECKING

from shellguard.analysis.paste.secrets import redact
from shellguard.analysis.verdict import Finding, Level
from shellguard.box.reports.evidence import Evidence
from shellguard.box.runner import Runner, RunnerError
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import (
    MIB,
    OBSERVABLES,
    Ended,
    Event,
    Job,
    Notice,
    Output,
    Receiving,
    Started,
)

if TYPE_CHECKING:
    from shellguard.analysis.effects import EffectCache
    from shellguard.box.reports.expectation import Expectation
    from shellguard.box.reports.judgement import Judgement
    from shellguard.box.reports.probe import Probe

TIMED_OUT = 124
MOST_OUTPUT = 32 * MIB  # characters, whatever the runner's own limit is
MOST_NOTICES = 100
_LONGEST_NOTICE = 2000
_LONGEST_NAME = 200
_NOT_REBUILT = (
    "A copy of a project has no installed packages, such as node_modules. Install them in the paste."
)
_ADVICE = {
    "a terminal": "It wanted a terminal. To give it yours, press t on the card or add --interactive.",
    "root": "It wanted root, and in the box it is an ordinary user. To try it as root, put sudo before it.",
}


class Report:
    """Filled in event by event, and `incomplete` until the last one says otherwise.

    Every string but `boundary` can come from the runner: make it printable before showing it.
    """

    def __init__(
        self, runner: Runner, job: Job, cache: "EffectCache | None" = None, probe: "Probe | None" = None
    ) -> None:
        self._runner, self.job, self._cache, self.probe = runner, job, cache, probe
        self.runner = runner.name
        self.status = "incomplete"
        self.exit_code: int | None = None
        self.shell: str | None = None  # None until a box stands
        self.system: str | None = None
        self.reach: str | None = None
        self.truncated = False
        self.notices: list[str] = []
        self.evidence = Evidence()
        self.returned: dict[str, bytearray] = {}  # the probe's own files
        self._own_files = probe.own_files if probe else ()
        self._output = StringIO()
        self._has_a_copy = False  # of the project, and not an overlay

    def record(self, event: Event) -> Event | None:
        """Returns as much of the event as there was room for."""
        for outdated in ("judgement", "headline", "_wants"):
            vars(self).pop(outdated, None)
        match event:
            case Started() if self.shell is None:
                self.shell, self.reach = event.shell[:_LONGEST_NAME], event.network[:_LONGEST_NOTICE]
                self.system = event.system and event.system[:_LONGEST_NAME]
                self.evidence.begin(event, self.job)
            case Receiving(whole):
                self._has_a_copy = whole
            case Output(text):
                kept = text[: MOST_OUTPUT - self._output.tell()]
                self._output.write(kept)
                self.truncated |= len(kept) < len(text)
                return Output(kept) if kept else None
            case Notice(message):
                if len(self.notices) == MOST_NOTICES:
                    return None
                self.notices.append(message[:_LONGEST_NOTICE])
                return type(event)(self.notices[-1])
            case protocol.Returned(path, data) if path in self._own_files:
                content = self.returned.setdefault(path, bytearray())
                content += data[: protocol.MAX_FILE_BYTES - len(content)]
                return None
            case protocol.FileChange(path) if self._own_files and self._is_the_probes(path):
                return None
            case Ended():
                self.status, self.exit_code = event.status, event.exit_code
                self.truncated |= event.truncated
                self.evidence.has_ended = True
            case _ if isinstance(event, protocol.Observation):
                self.evidence.add(event)
        return event

    def _is_the_probes(self, path: str) -> bool:
        return self.evidence.normal(path).removeprefix("~/") in self._own_files

    @property
    def boundary(self) -> str:
        """A runner can learn more of it on the way to a box."""
        return self._runner.boundary

    @property
    def output(self) -> str:
        return self._output.getvalue()

    @property
    def exit_status(self) -> int:
        """What `shellguard run` exits with."""
        if self.status == "timed-out":
            return TIMED_OUT
        if self.status == "finished" and self.exit_code is not None:
            return self.exit_code
        return self.exit_code or RunnerError.exit_code  # a run that was cut off never reads as success

    @cached_property
    def expected(self) -> "Expectation":
        from shellguard.box.reports.expectation import Expectation

        return Expectation(self.job, self._cache)

    @cached_property
    def judgement(self) -> "Judgement":
        from shellguard.box.reports.judgement import Judgement
        from shellguard.box.reports.summary import doubts

        reasons = doubts(self._ending, self.evidence, self.output, next(iter(self._wants), None))
        if self.probe:
            reasons, found = self.probe.doubts(self, reasons), self.probe.findings(self)
            return Judgement(self.evidence, self.job, self.expected, reasons, found)
        return Judgement(self.evidence, self.job, self.expected, reasons)

    @property
    def wanted_a_terminal(self) -> bool:
        return "a terminal" in self._wants

    @cached_property
    def _wants(self) -> list[str]:
        from shellguard.box.reports.summary import failed_by_itself
        from shellguard.box.reports.wants import wanted_a_terminal, wanted_root

        evidence, output = self.evidence, self.output
        has_failed = failed_by_itself(self._ending, evidence, output)
        wants = {
            # A bare box has no root to give, and says so itself.
            "root": has_failed and ("files", False) not in evidence.gaps and wanted_root(output),
            "a terminal": wanted_a_terminal(self.job, evidence, output, has_failed=has_failed),
        }
        return [want for want, is_wanted in wants.items() if is_wanted and self.shell]

    @property
    def _ending(self) -> Ended:
        return Ended(self.status, self.exit_code, self.truncated)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The gravest first."""
        return tuple(each.finding for each in self.judgement.findings)

    @property
    def level(self) -> Level:
        """Never `clear` where something could not be observed."""
        floor = Level.CLEAR if self.evidence.observes == OBSERVABLES else Level.NOTE
        return max([floor, *(finding.level for finding in self.findings)])

    @cached_property
    def headline(self) -> str:
        from shellguard.box.reports.summary import headline

        verdict = headline(self.judgement.findings, self.evidence, self.judgement.notable_files)
        return redact(f"{self.probe.opening(self)} {verdict}".lstrip() if self.probe else verdict)

    @property
    def caveats(self) -> list[str]:
        """Sentences on what the run cannot show, and on how the box differs from the user's system."""
        from shellguard.box.reports.summary import (
            blind_spots,
            differences,
            lack_of_a_project,
            lack_of_root,
            missing_programs,
        )

        missing, is_explained = missing_programs(self.output), self.job.project or self._wants or self.probe
        return [
            *(self.probe.caveats(self) if self.probe else ()),
            *(_ADVICE[want] for want in self._wants),
            *([] if is_explained else lack_of_a_project(self._ending, self.evidence, self.expected)),
            *[_NOT_REBUILT] * bool(self._has_a_copy and missing),
            *blind_spots(self.evidence),
            *["Some of the output was dropped."] * self.truncated,
            *lack_of_root(self.job.text, self.evidence),
            *differences(self.system, self.job.text, self.expected, missing),
        ]

    def to_json(self) -> dict[str, object]:
        from shellguard.box.reports.observations import observed_lists

        judged = bool(self.evidence.observes or any(each.is_seen for each in self.judgement.findings))
        return {
            "status": self.status,
            "exit_code": self.exit_code,
            "output": self.output,
            "truncated": self.truncated,
            "runner": self.runner,
            "boundary": self.boundary,
            "shell": self.shell,
            "notices": list(self.notices),
            "system": self.system,
            "reach": self.reach,
            "caveats": self.caveats if self.shell else [],
            "wanted_terminal": self.wanted_a_terminal,
            "headline": self.headline,
            **({"probe": [list(row) for row in self.probe.rows(self)]} if self.probe else {}),
            # Not observed, which is not the same as nothing found.
            "level": str(self.level) if judged else None,
            "findings": [each.to_json() for each in self.judgement.findings] if judged else None,
            **observed_lists(self.evidence, self.judgement.readings, self.expected),
        }
