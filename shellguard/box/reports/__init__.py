"""What a run did, in the analyser's words."""

from shellguard.box.reports.export import save_report
from shellguard.box.reports.report import Report

__all__ = ["Report", "save_report"]
