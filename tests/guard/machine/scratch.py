"""Files and repositories to ask about. The pastes in these tests are analysed, and never run."""

import os

from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.losses import gather
from tests.support.shop import git, judged, write

__all__ = ["facts", "git", "judged", "level", "lost", "messages", "write"]


def level(text, shell="bash", **names):
    return str(judged(text, shell, **names).level)


def messages(text, shell="bash"):
    return [finding.message for finding in judged(text, shell).findings]


def facts(text, shell="bash"):
    return [sentence for finding in judged(text, shell).findings for sentence in finding.facts]


def lost(text, shell="bash"):
    """Every file that the look finds to be lost, by its path from the current folder."""
    versions, _ = gather(judged(text, shell).in_place, Deadline.after(60))
    return {os.path.relpath(item.path) for evidence in versions[0] for item in evidence.files}
