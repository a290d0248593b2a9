"""Every kind of repair, tried in turn."""

from collections.abc import Callable, Iterable
from importlib import import_module

from shellguard.analysis.limits import Budget
from shellguard.analysis.paste.repairs import characters, clues, lines, markup, prompts
from shellguard.analysis.paste.repairs.draft import Draft
from shellguard.analysis.text import Dialect, Edit, Repair

_MOST_ROUNDS = 8

Pass = Callable[[Draft], Iterable[Edit]]


def _given(clue: Callable[[str, Dialect], bool], name: str) -> Pass:
    """A pass whose module is loaded only for a text with this clue."""
    module, _, function = name.partition(".")

    def find_edits(draft: Draft) -> Iterable[Edit]:
        if not clue(draft.text, draft.dialect):
            return ()
        found: Pass = getattr(import_module(f"{__package__}.{module}"), function)
        return found(draft)

    return find_edits


# From the outside in: what was wrapped around the command last comes off first.
_PASSES = (
    ("Windows line ends", lines.carriage_returns),
    ("invisible characters", characters.invisible),
    ("odd spaces", characters.odd_spaces),
    ("a chat's heading", markup.chat_heading),
    ("borders", _given(clues.of_a_frame, "frames.borders")),
    ("line numbers", _given(clues.of_line_numbers, "frames.line_numbers")),
    ("code fences", markup.fences),
    ("backticks around it", markup.wrapping_backticks),
    ("list markers", markup.bullets),
    ("a margin", _given(clues.of_a_margin, "margins.margins")),
    ("HTML entities", markup.entities),
    ("link markup", markup.links),
    ("blanks after a backslash", lines.padded_backslashes),
    ("copied prompts", prompts.prompts),
    ("ligatures", characters.ligatures),
    ("typographic dashes", characters.dashes),
    ("look-alike punctuation", characters.look_alikes),
    ("look-alike punctuation", _given(clues.of_a_frame, "frames.bars_for_pipes")),
    ("curly quotes", characters.curly_quotes),
    ("curly quotes", _given(clues.of_curly_json, "curly_json.curly_json")),
    ("a capital letter", characters.capital),
    ("comments that this shell would run", _given(clues.of_a_live_comment, "comments.live_comments")),
    ("broken lines", _given(clues.of_a_wrap, "wraps.wrapped")),
    ("broken lines", _given(clues.of_a_wrap, "wraps.wrapped_headers")),
    ("spaced hyphens", _given(clues.of_spaced_hyphens, "hyphens.spaced_hyphens")),
    ("unquoted arguments", _given(clues.of_missing_quotes, "quoting.unquoted_arguments")),
)


def run_passes(text: str, dialect: Dialect, budget: Budget) -> Repair | None:
    draft = Draft(text, dialect, budget)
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
