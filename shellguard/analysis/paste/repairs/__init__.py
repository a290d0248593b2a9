"""Undoes what chats, wikis and documents do to a command, where it changes what a shell would do."""

from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.paste.kinds import kind_of_text
from shellguard.analysis.paste.repairs import clues
from shellguard.analysis.text import Dialect, Repair
from shellguard.lazy import regex

# No chat carries more, and each pass reads all of it.
LONGEST_REPAIRED = 32 << 10
# Most pastes are one line of ASCII with none of these. No pass applies, so none is loaded.
_SIGNS_OF_DAMAGE = regex(
    r"\r|```|~~~"
    r"|\A\s*[-*`0-9A-Z|>]"  # a list marker, backticks around it, a capital, a border
    r"|&[#\w]+;|<\w+:|\]\("  # an entity, a link
    r"|[ \t]\\\s"  # a padded backslash
    r"|[$%#>](?:\s|$)"  # a prompt
)


def repair(text: str, dialect: Dialect, budget: Budget) -> Repair | None:
    if len(text) > LONGEST_REPAIRED or not may_be_damaged(text, dialect) or kind_of_text(text):
        return None
    from shellguard.analysis.paste.repairs.passes import run_passes

    return run_passes(text, dialect, budget)


def may_be_damaged(text: str, dialect: Dialect) -> bool:
    return (
        not text.isascii()
        or "\n" in text.strip()
        or _SIGNS_OF_DAMAGE.search(text) is not None
        or clues.of_spaced_hyphens(text, dialect)
        or clues.of_missing_quotes(text, dialect)
        or clues.of_a_live_comment(text, dialect)
    )


def without_prompts(text: str) -> Repair | None:
    """A transcript's commands, with any other damage left in them."""
    from shellguard.analysis.paste.repairs.draft import Draft
    from shellguard.analysis.paste.repairs.prompts import prompts

    draft = Draft(text, Dialect(), Budget())
    try:
        return Repair(draft.text, (), draft.edits()) if draft.apply(list(prompts(draft))) else None
    except LimitReached:  # the check of the whole text will say so, if it cannot read that either
        return None
