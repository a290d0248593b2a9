"""Every kind of repair, tried in turn."""

from shellguard.analysis.limits import Budget
from shellguard.analysis.paste.repairs import characters, lines, markup, prompts
from shellguard.analysis.paste.repairs.draft import Draft
from shellguard.analysis.text import Repair

_MOST_ROUNDS = 6

# From the outside in: what was wrapped around the command last comes off first.
_PASSES = (
    ("Windows line ends", lines.carriage_returns),
    ("invisible characters", characters.invisible),
    ("odd spaces", characters.odd_spaces),
    ("a chat's heading", markup.chat_heading),
    ("code fences", markup.fences),
    ("backticks around it", markup.wrapping_backticks),
    ("list markers", markup.bullets),
    ("HTML entities", markup.entities),
    ("link markup", markup.links),
    ("blanks after a backslash", lines.padded_backslashes),
    ("copied prompts", prompts.prompts),
    ("ligatures", characters.ligatures),
    ("typographic dashes", characters.dashes),
    ("look-alike punctuation", characters.look_alikes),
    ("curly quotes", characters.curly_quotes),
    ("a capital letter", characters.capital),
    ("broken lines", lines.wrapped),
)


def run_passes(text: str, budget: Budget) -> Repair | None:
    draft = Draft(text, budget)
    damage: dict[str, None] = {}
    # One repair can uncover another. Going on until none does means that repairing twice changes nothing.
    for _ in range(_MOST_ROUNDS):
        before = draft.text
        for name, find_edits in _PASSES:
            if draft.apply(list(find_edits(draft))):
                damage[name] = None
        if draft.text == before:
            return Repair(draft.text, tuple(damage), draft.edits()) if damage and draft.text.strip() else None
    return None
