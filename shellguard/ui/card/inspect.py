"""The card's `i`: fetch the scripts that a paste runs, and read them."""

from contextlib import suppress
from functools import cache

from shellguard.analysis.analyser import unread
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Verdict
from shellguard.guard.machine import has_a_target
from shellguard.guard.machine.production import raised_in_production
from shellguard.guard.scripts.pinned import Fetch, Pinned, Script, pin
from shellguard.guard.scripts.plan import Plan
from shellguard.guard.scripts.reading import NOWHERE, shell_of
from shellguard.guard.team.in_force import load_policies
from shellguard.ui.card.ask import ask, tell
from shellguard.ui.card.question import BACK_TO_CARD, Offer, Question
from shellguard.ui.card.script import ChangesView, SourceView, not_pinned
from shellguard.ui.hint import shortened
from shellguard.ui.terminal.keyboard import Keyboard, terminal_columns
from shellguard.ui.terminal.text import printable


def fetch_scripts(
    plan: Plan, keyboard: Keyboard, fetch: Fetch | None = None, *, quietly: bool = False
) -> Pinned | None:
    """None if there is none to read, and then the user has been told why.

    A fetch that is done `quietly` leaves nothing on the screen, unless it fails.
    """
    pinned = None
    announce = _say_in_passing if quietly else tell
    with suppress(KeyboardInterrupt), keyboard.interruptible():
        fetched = pin(plan, lambda url: announce(f"fetching {url} (Ctrl-C stops)"), fetch)
        pinned = fetched._replace(scripts=tuple(map(_on_this_machine, fetched.scripts)))
    if quietly:
        _say_in_passing("")
    if pinned is None:
        tell("interrupted; nothing is pinned")
    for each in pinned.unpinned if pinned else ():
        tell(printable(not_pinned(each)))  # also its line ends, which can be the site's
    if not quietly:
        print()
    return pinned if pinned and pinned.scripts else None


def read_scripts(pinned: Pinned, keyboard: Keyboard, *, changes_first: bool = False) -> None:
    @cache  # each keeps its place
    def view(index: int, shows_changes: bool) -> SourceView | ChangesView:
        return (ChangesView if shows_changes else SourceView)(pinned.scripts[index], pinned)

    changed = [index for index, script in enumerate(pinned.scripts) if script.has_diff and changes_first]
    index, shows_changes = min(changed, default=0), bool(changed)
    while True:
        question = what_to_read(pinned.scripts[index], len(pinned.scripts), shows_changes=shows_changes)
        choice = ask(view(index, shows_changes), question, keyboard).choice
        if choice == "back":
            return
        shows_changes = choice == "changes" and not shows_changes
        index = (index + (choice == "more")) % len(pinned.scripts)


def what_to_read(script: Script, count: int, *, shows_changes: bool) -> Question:
    """Nothing runs from here: the card shows the line that would."""
    changes = Offer("changes", "d", "the whole script" if shows_changes else "what changed", "")
    others = [changes] * script.has_diff + [Offer("more", "i", "next script", "")] * (count > 1)
    return Question((*others, BACK_TO_CARD), BACK_TO_CARD)


def _on_this_machine(script: Script) -> Script:
    """What would hit production is as grave in a script as in a paste."""
    text, language, findings, effects = script.reading
    shell, policies = shell_of(language), load_policies()
    # Strictly, since a rule that a policy has turned off still holds in production.
    if not (text and shell and has_a_target(Verdict(policies.judge_strictly(effects)), effects)):
        return script
    if raised := raised_in_production(text, Verdict(findings), Dialect(shell), policies):
        findings = raised.findings
    else:  # so it is not remembered, and does not run unasked
        doubt = unread("whether it would hit production could not be told", NOWHERE[0])
        findings = gravest_first([*findings, *doubt])
    return script._replace(reading=script.reading._replace(findings=findings))


def _say_in_passing(words: str) -> None:
    """In a row that the next words replace."""
    columns = terminal_columns() - 1
    print(f"\r{shortened(printable(words), columns):<{columns}}\r", end="", flush=True)
