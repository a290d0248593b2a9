"""An approved download that carries its script's sha256, and holds only for those bytes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from shellguard.analysis.analyser import analyse
from shellguard.analysis.place import NOWHERE
from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.text import Dialect
from shellguard.analysis.verdict import ScriptApproval, Verdict
from shellguard.errors import ShellGuardError
from shellguard.guard.scripts.plan import plan_pins
from shellguard.guard.team.in_force import Policies
from shellguard.guard.team.policy_file import Hashed
from shellguard.wording import count

if TYPE_CHECKING:
    from shellguard.guard.scripts.pinned import Pinned


class CannotCompare(ShellGuardError):
    """Says why, as a clause."""


def hashes_by_address(entry: Hashed, dialect: Dialect) -> list[tuple[str, str]]:
    """Raises `CannotCompare`."""
    plan = plan_pins(analyse(entry.command, dialect), NOWHERE)
    if plan.unpinned:
        raise CannotCompare(str(plan.unpinned[0]))
    urls = list(dict.fromkeys(each.transfer.request.url for each in plan.downloads))
    if len(urls) != len(entry.sha256):
        raise CannotCompare(
            f"it runs {count(len(urls), 'download')}, and the policy has {len(entry.sha256)} sha256"
        )
    return list(zip(urls, entry.sha256, strict=True))


def if_unchanged(verdict: Verdict, entries: Iterable[Hashed], path: str) -> Verdict:
    """It still stops: only the card fetches."""
    paste = verdict.analysis
    try:
        hashes = [pair for entry in entries for pair in hashes_by_address(entry, paste.dialect)]
        if unpinned := plan_pins(paste, NOWHERE).unpinned:
            raise CannotCompare(str(unpinned[0]))
    except CannotCompare as reason:
        return verdict._replace(notices=(f"It is approved only with a sha256, but {reason}.",))
    return verdict._replace(approved_script=ScriptApproval(path, tuple(hashes)))


def why_not_approved(approval: ScriptApproval, pinned: "Pinned", policies: Policies) -> str | None:
    """Once the scripts are fetched. None if their saved copies may run unasked."""
    if pinned.unpinned:
        return f"the script cannot be compared with the one that your team approved: {pinned.unpinned[0]}"
    for script in pinned.scripts:
        wanted = [sha256 for url, sha256 in approval.hashes if url == script.request.url]
        if wanted and script.sha256 not in wanted:
            return f"the script has changed since your team approved it: its sha256 is now {script.sha256}"
    if {url for url, _ in approval.hashes} - {script.request.url for script in pinned.scripts}:
        return "the script does not come from the address that your team approved"
    by_the_system = policies.system is not None and policies.system.path == approval.policy
    for finding in (each for script in pinned.scripts for each in script.reading.findings):
        # What we could not read, the team has vouched for by its hash.
        if not (has_tag(finding, Tag.UNREAD) or policies.may_excuse(finding, by_the_system=by_the_system)):
            return f"the script is the one that your team approved, but it {finding.message}"
    return None
