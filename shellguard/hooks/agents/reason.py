"""The few sentences that the agent and the person get."""

from shellguard.analysis.effects.vocabulary import verb_of
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.guard.redact import Redactor
from shellguard.hooks.agents.protocols import Choice
from shellguard.hooks.agents.self_protection import RULE
from shellguard.locations import is_within
from shellguard.ui.terminal.text import printable
from shellguard.wording import shell_quoted

_MOST_FINDINGS, _MOST_FACTS = 2, 2
_LONGEST_SENTENCE, _LONGEST_COMMAND = 150, 80


def reason_for(verdict: Verdict, choice: Choice, undo: str = "") -> str:
    """`undo` is a sentence on the copy."""
    redactor = Redactor([verdict.analysis.text])
    stops = verdict.stopping_findings
    lead = f"ShellGuard ({verdict.level})" if stops else "ShellGuard"
    sentences = [*_on_findings(stops), undo] if stops else [_on_paranoia(verdict), undo]
    told = [printable(redactor.start_of(each, _LONGEST_SENTENCE)) for each in sentences if each]
    return " ".join(filter(None, [f"{lead}:", *told, _what_now(verdict, choice), _trial(verdict, redactor)]))


def _on_findings(stops: list[Finding]) -> list[str]:
    first, *others = stops[:_MOST_FINDINGS]
    stakes = first.facts[:_MOST_FACTS] or (first.consequence,)
    teams = [first.advice] if first.policy else []
    return [f"this {first.message}.", *stakes, *teams, *(f"It also {each.message}." for each in others)]


def _on_paranoia(verdict: Verdict) -> str:
    what = "this may run code from the network" if verdict.remote_only else "every command needs a yes"
    return f"{what}, and the threat model is paranoid."


def _what_now(verdict: Verdict, choice: Choice) -> str:
    if choice == "ask":
        return ""
    if verdict.remote_only:
        return "Not run: it may run only on a remote runner."
    if verdict.level is Level.DANGER:
        return "Not run. Do not work around this; tell the user."
    return "Not run. Do not work around this; ask the user to run it."


def _trial(verdict: Verdict, redactor: Redactor) -> str:
    text = verdict.analysis.text.strip()
    if not text or any(each.rule == RULE for each in verdict.findings):
        return ""
    is_plain = len(text) <= _LONGEST_COMMAND and printable(redactor.whole(text)) == text
    command = shell_quoted(text, "bash") if is_plain else "'COMMAND'"
    if _is_about_the_project(verdict) and not verdict.remote_only:
        return f"To try it on a copy of the project: shellguard run --project {command}"
    return f"To try it in a box: shellguard run {command}"


def _is_about_the_project(verdict: Verdict) -> bool:
    here = verdict.in_place or verdict.analysis
    folder = here.place.folder
    if not folder or folder in ("/", here.place.home):
        return False
    paths = (here.place.absolute(getattr(each, "path", ".")) for each in here.effects if verb_of(each))
    return any(each.kind == "file" for each in here.basis.code) or any(
        path and is_within(path, folder) for path in paths
    )
