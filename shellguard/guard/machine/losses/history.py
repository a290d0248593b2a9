"""The commits and stashes that a step would leave with no way back to them."""

import os

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import has_hole
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses.evidence import Evidence
from shellguard.guard.machine.losses.journal import Journal
from shellguard.lazy import TYPE_CHECKING
from shellguard.wording import count

if TYPE_CHECKING:
    from shellguard.guard.machine.losses.look import Look


def weigh_clone(look: "Look", top: str, evidence: Evidence) -> None:
    """Its `.git` goes. What a remote had at the last fetch is taken to be there still."""
    git, journal = look.survey.git(top), look.journals.get(top) or Journal()
    pushed = _pushed(look, journal, evidence)
    commits = git.count("--branches", "--not", "--remotes", *pushed)
    if git.branch is None:  # a clone of one tag has no branch at all
        commits += git.count("HEAD", "--not", "--branches", "--remotes", "--tags", *pushed)
    is_all_pushed = "--branches" in pushed or "HEAD" in pushed or git.branch in pushed
    commits += journal.has_new_commit and not is_all_pushed
    stashes = git.stashes() + bool(journal.stashed)
    where = "" if top == look.survey.tree(look.survey.here) else f" in {os.path.basename(top)}"
    if commits:
        evidence.history.append(count(commits, "unpushed commit") + where)
    if stashes:
        evidence.history.append(count(stashes, "stash", "stashes") + where)


def weigh_commits(
    look: "Look", top: str, revisions: list[str], branches: list[str], evidence: Evidence
) -> None:
    """Those that `revisions` select and no branch or tag leads to, once `branches` no longer do."""
    git, journal = look.survey.git(top), look.journals.get(top) or Journal()
    if any(is_pattern(each) or has_hole(each) for each in (*revisions, *branches)):
        raise Unknown
    site = evidence.effects[0].site
    journal.dropped += branches
    marked = [revision for step, revision in journal.marked if look.can_count_on(step, site)]
    local = [*(f"--exclude={name}" for name in journal.dropped), "--branches", "--tags"]
    selection = [*revisions, "--not", *local, *marked, *_pushed(look, journal, evidence)]
    if commits := git.count(*selection, "--remotes"):
        evidence.history.append(count(commits, "commit") + " that no other branch or tag has")
    elif journal.is_pruned and git.count(*selection):
        evidence.has_gaps = True
    evidence.has_gaps |= journal.has_new_commit


def _pushed(look: "Look", journal: Journal, evidence: Evidence) -> list[str]:
    site = evidence.effects[0].site
    return [each for step, revisions in journal.pushed if look.can_count_on(step, site) for each in revisions]
