"""What `check` tells a hook. The resident and the cold path both say it with this."""

from shellguard.analysis.verdict import Level, Shell, Verdict
from shellguard.guard.team.in_force import NotInForce
from shellguard.locations import repository_files
from shellguard.ui.hint import hint
from shellguard.ui.terminal.keyboard import is_dumb_terminal


def answer_for(verdict: Verdict, shell: Shell, columns: int, *, is_shown: bool) -> str:
    """`is_shown` says that the user will see the hint, as they do after a paste."""
    is_routine = verdict.level < Level.CAUTION and not verdict.repair  # other hints only count their notices
    if is_shown and is_routine and any(repository_files()):
        verdict = _mentioning_once(verdict)
    # zsh shows the hint as a message of its line editor, which cannot be styled.
    line = hint(verdict, columns, styled=shell != "zsh" and not is_dumb_terminal())
    return f"{'stop' if verdict.stop else 'pass'}\n{line}"


def _mentioning_once(verdict: Verdict) -> Verdict:
    """A policy that was never approved comes first in one routine hint, and is left out of later ones."""
    from shellguard.guard.team.last_approved import note_mention, unmentioned_policy

    waiting = {path: NotInForce("unapproved", path).notice for path in repository_files()}
    notices = [each for each in verdict.notices if each not in waiting.values()]
    if path := unmentioned_policy():
        note_mention(path)
        notices.insert(0, NotInForce("unapproved", path).notice)
    return verdict._replace(notices=tuple(notices))
