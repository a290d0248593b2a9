"""What a run deleted or discarded in the project.

The review shows all of it, so a loss there is a warning only if it is real and the paste's text hides it.
"""

import posixpath
from collections.abc import Iterator
from typing import Literal

from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Site, Writes
from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.rules.stakes import Stake, stake_in, whole_folder
from shellguard.analysis.verdict import Finding, Level
from shellguard.box.reports.evidence import Evidence
from shellguard.box.reports.expectation import Expectation
from shellguard.box.reports.programs import name_of
from shellguard.box.reports.project import is_gits
from shellguard.locations import folders_above


class ProjectLosses:
    def __init__(self, evidence: Evidence, expected: Expectation) -> None:
        assert evidence.project
        self._evidence, self._expected, self._project = evidence, expected, evidence.project
        self._changes = [each for path, each in evidence.files.items() if self._project.holds(path)]
        self._deleted = {
            self._project.absolute(each.path) for each in self._changes if each.change == "deleted"
        }
        self._emptier = {folder for path in self._deleted for folder in folders_above(path)}

    def weigh(self, finding: Finding, effect: Effect) -> Literal["stands", "as asked", "routine"]:
        """`effect` is inside the project."""
        if not _is_a_plain_loss(finding) or self._is_the_history(effect):
            return "stands"
        if finding.level < Level.CAUTION:
            return "routine"
        if self._expected.counterpart(finding):
            return "as asked"
        if isinstance(effect, Deletes) and self._expected.deletes(effect.path):
            return "as asked"
        return "stands" if self._took_something(effect) else "routine"

    def settles(self, predicted: Finding) -> bool:
        """Whether the run has shown what the text could only guess."""
        paths = [each.path if isinstance(each, Deletes | Writes) else "/" for each in predicted.effects]
        is_inside = all(not has_hole(path) and self._project.holds(path) for path in paths)
        return bool(paths) and is_inside and _is_a_plain_loss(predicted)

    def deleted_folders(self, site: Site) -> Iterator[Deletes]:
        """Also those that a script took with no command. Not what was moved, or what git may have taken."""
        counts = self._project.counts
        ran_git = any(name_of(each) == "git" for each in self._evidence.programs.values())
        may_be_kept = ran_git or counts["created"] >= counts["deleted"]
        for change in self._changes:
            effect = Deletes(site, change.path, recursive=True)
            is_outermost = posixpath.dirname(self._project.absolute(change.path)) not in self._deleted
            if (change.change, change.kind) != ("deleted", "folder") or not is_outermost:
                continue
            if self._is_the_history(effect) or not (may_be_kept or is_gits(change.path)):
                yield effect

    def _is_the_history(self, effect: Effect) -> bool:
        return isinstance(effect, Deletes) and self._project.from_the_top(effect.path) == ".git"

    def _took_something(self, effect: Effect) -> bool:
        """A test suite clears away what it has made itself."""
        if not isinstance(effect, Deletes):
            return any(
                each.change != "created" and not each.path.endswith(".git/index") for each in self._changes
            )
        # Seen from a subfolder, `../out` would pass for a project beside this one.
        if stake_in(self._project.from_the_top(effect.path), recursive=effect.recursive) < Stake.WORK:
            return False
        folder = self._project.absolute(whole_folder(effect.path.partition("**/")[0] or "."))
        return folder in self._deleted or folder in self._emptier


def _is_a_plain_loss(finding: Finding) -> bool:
    return has_tag(finding, Tag.LOSES_FILES) and finding.level < Level.DANGER and not finding.policy
