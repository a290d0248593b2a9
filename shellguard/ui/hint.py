"""The one line that appears when something is pasted."""

import os
from collections.abc import Iterator

from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.ui.listings.verdict import with_tildes
from shellguard.ui.terminal import paint
from shellguard.ui.terminal.text import max_width_of, printable, shortened
from shellguard.wording import count, listed

REPAIR = "repair"  # stands where the level would, when damage is the worst of it
NOTICE = "notice"  # and this, when a file of settings is not in force


def hint(verdict: Verdict, columns: int, *, styled: bool) -> str:
    """Starts with the level and fits on one row. Empty when there is nothing to say."""
    level, messages = _messages(verdict)
    if not messages:
        return ""
    first, *others = messages
    words = f"  {printable(first)}" + (f" (and {len(others)} more)" if others else "")
    room = columns - len(level) - 1  # a full row would wrap
    # However little room there is, it must show that there are notices.
    notices = f" ({count(len(verdict.notices), NOTICE)})" if verdict.notices and level != NOTICE else ""
    additions = (printable(each) for each in _additions(verdict, level, notices))
    fitting = (each for each in additions if max_width_of(words + each) <= room)
    addition = next(fitting, notices if len(notices) < room // 2 else "")
    words = shortened(words, room - max_width_of(addition)) + addition
    if not styled:
        return level + words
    if level not in (REPAIR, str(Level.CAUTION), str(Level.DANGER)) or not verdict.stop:
        return paint.styled(level + words, "faint")
    return paint.styled(level, level) + words


def _messages(verdict: Verdict) -> tuple[str, list[str]]:
    """What stands for the level, and all that there is to say. What Enter will do unasked comes first."""
    level = str(verdict.level)
    messages = list(dict.fromkeys(map(_message, verdict.findings)))
    is_routine = verdict.level < Level.CAUTION
    if verdict.mangling:
        damage = f"has {listed(verdict.mangling.damage)}"
        level, messages = (REPAIR, [damage, *messages]) if is_routine else (level, [*messages, damage])
    elif is_routine and verdict.notices:
        return NOTICE, [*map(with_tildes, verdict.notices), *messages]
    if verdict.approved_script and verdict.stop:
        return level, ["Enter fetches the approved script, and runs it if unchanged"]
    if verdict.remembered_script:
        return level, ["Enter fetches the remembered script, and runs it if unchanged"]
    if messages and verdict.excuse and not verdict.stop and level != str(Level.NOTE):
        why, _, path = verdict.excuse.partition("/")  # a policy's folder would fill the row
        messages[0] = f"{why}{os.path.basename(path)}: {messages[0]}"
    return level, messages or ["nothing found"] * verdict.held


def _message(finding: Finding) -> str:
    if not finding.through:
        return finding.message
    from shellguard.analysis.rules.provenance import in_one_line

    return in_one_line(finding)


def _additions(verdict: Verdict, level: str, notices: str) -> Iterator[str]:
    """What may follow the message, from the fullest to the shortest."""
    on_enter = ". Enter shows the fix." if level == REPAIR else ". Enter shows your choices."
    if verdict.approved_script:
        on_enter = ""
    elif verdict.remembered_script:
        on_enter = f" ({verdict.remembered_script.removeprefix('remembered ')})"
    elif not verdict.stop:
        on_enter = ""
    finding = verdict.findings[0] if verdict.findings and level == str(verdict.level) else None
    sources = [""]
    if finding and finding.policy:
        sources = [f" (team policy: {finding.link})"] * bool(finding.link) + [" (team policy)", ""]
    for source in sources:
        if notices:
            yield f"{source}{on_enter.removesuffix('.')}. {with_tildes(' '.join(verdict.notices))}"
        yield source + notices + on_enter
        yield source + notices
