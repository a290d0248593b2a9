"""A job that is made for a paste and run in its place, to wake code that the paste would only put there."""

from typing import TYPE_CHECKING

from shellguard.analysis.verdict import Finding
from shellguard.supervisor.protocol import Job

if TYPE_CHECKING:
    from shellguard.box.reports.report import Report


class Probe:
    """What it adds to its run's report. Any of these strings may quote the box."""

    job: Job  # its `network` is the reach that it needs, and all that it gets unasked
    own_files: tuple[str, ...] = ()  # those of `job.get` that go to `report.returned`, and are no change

    def opening(self, report: "Report") -> str:
        """The sentence that the report starts with, before the usual verdict."""
        return ""

    def rows(self, report: "Report") -> list[tuple[str, str]]:
        """A label of at most nine characters, and words. They stand above the report's programs."""
        return []

    def facts(self, report: "Report") -> list[str]:
        """Sentences for the card, under the run's verdict."""
        return []

    def caveats(self, report: "Report") -> list[str]:
        return []

    def doubts(self, report: "Report", usual: list[str]) -> list[str]:
        """Clauses on why the run is inconclusive. It must not ask the report for its judgement."""
        return usual

    def findings(self, report: "Report") -> list[Finding]:
        """Beyond those of the rules. It must not ask the report for its judgement."""
        return []
