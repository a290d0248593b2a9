"""The paste with saved copies in place of its downloads. Nothing but the curl or wget command changes."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from shellguard.lazy import NamedTuple
from shellguard.pins.plan import Download, Plan
from shellguard.verdict import Edit, Shell, Span


class Rewritten(NamedTuple):
    text: str
    edits: tuple[Edit, ...]  # in order and apart

    def span_of(self, pasted: Span) -> Span:
        """Where a stretch of the paste stands now. Any part of a download has become all of its stand-in."""
        start, end, growth = *pasted, 0
        for (old_start, old_end), replacement in self.edits:
            new_start = old_start + growth
            growth += len(replacement) - (old_end - old_start)
            if pasted.start >= old_start:
                start = pasted.start + growth if pasted.start >= old_end else new_start
            if pasted.end > old_start:
                end = max(pasted.end, old_end) + growth
        return Span(start, max(start, end))


def rewrite(plan: Plan, copies: Iterable[tuple[Download, str]]) -> Rewritten:
    """Each download, in the order of the text, comes with the path of its copy as a word for the shell."""
    edits = tuple(Edit(download.span, _stand_in(plan, download, copy)) for download, copy in copies)
    text = plan.text
    for (start, end), replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return Rewritten(text, edits)


def path_word(path: Path, shell: Shell) -> str:
    """From `~` where that is plain. A paste that sets HOME is never rewritten."""
    if path.is_relative_to(Path.home()):
        below = str(path.relative_to(Path.home()))
        if quoted(below, shell) == below:
            return f"~/{below}"
    return quoted(str(path), shell)


def quoted(word: str, shell: Shell) -> str:
    if re.fullmatch(r"[\w./+-]+", word, re.ASCII):
        return word
    if shell == "fish":
        return "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"
    return shlex.quote(word) if shlex.quote(word) != word else f"'{word}'"  # zsh expands a leading `=`


def _stand_in(plan: Plan, download: Download, copy: str) -> str:
    shell, (_, target, overwrites) = plan.dialect.shell, download.transfer
    # `command` passes over the user's aliases. Under sudo, it is still the user's shell that opens the copy.
    if target is None:
        words = f"cat < {copy}" if download.wrapped else f"command cat {copy}"
    else:
        file = target.spelling or quoted(target.value or "", shell)
        if overwrites and not download.wrapped and not download.output_is_used:
            words = f"command cat {copy} {'>' if shell == 'fish' else '>|'} {file}"
        else:  # whoever curl would have run as writes the file, and standard output gets nothing
            writer = f"""sh {"-c" if overwrites else "-Cc"} 'cat > "$0"' {file} < {copy}"""
            words = writer if download.wrapped else f"command {writer}"
    return " ".join([words, *(plan.text[start:end] for start, end in download.redirects)])
