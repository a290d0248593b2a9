"""What `check` tells a hook. The resident and the cold path both say it with this."""

from shellguard.ui.hint import hint
from shellguard.ui.keyboard import is_dumb_terminal
from shellguard.verdict import Shell, Verdict


def answer_for(verdict: Verdict, shell: Shell, columns: int) -> str:
    # zsh shows the hint as a message of its line editor, which cannot be styled.
    line = hint(verdict, columns, styled=shell != "zsh" and not is_dumb_terminal())
    return f"{'stop' if verdict.stop else 'pass'}\n{line}"
