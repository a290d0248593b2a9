"""Places where a paste can be tried."""

from shellguard.runners.base import Runner, RunnerError
from shellguard.runners.choose import choose_runner
from shellguard.runners.report import Report
from shellguard.supervisor.protocol import Job

__all__ = ["Job", "Report", "Runner", "RunnerError", "choose_runner"]
