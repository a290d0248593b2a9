"""A transcript: commands behind prompts, with their output between them."""

import re
from collections.abc import Iterator

from shellguard.paste.repairs.common import COMMANDS
from shellguard.paste.repairs.draft import Draft, remove, replace
from shellguard.paste.repairs.layout import CODE, DOCUMENT, regions
from shellguard.paste.repairs.lines import nesting_change
from shellguard.verdict import Edit

_PROMPT = (
    r"[ \t]*+(?:\([\w.-]+\) ?)?(?:"
    r"[$%\u276f\u203a\u03bb]"
    r"|\[[\w.-]+@[^\]\n]{1,100}\] ?[$#%]"  # [user@host folder]$
    r"|[\w.-]+@[\w.-]+(?::[^\s$#]*| [^\s$#%]+)?(?: \([^)\n]{1,60}\))? ?[$#%>]"  # user@host:~$
    r"|[\w.-]+:\S+ [\w.-]+\$|(?:ba|z)?sh-[\d.]+[$#]|~[\w/.-]* ?[$%\u276f]"
    r"|\u279c +\S+(?: git:\([^)\n]*\))?(?: \u2717)?"
    r")(?: +|(?=\n|\Z))"
)
# `> file` empties a file, so this is a prompt only before a well-known command.
_ANGLE_PROMPT = r"[ \t]*+> +(?=(?:%s)(?: |$)|\./\S+ )" % "|".join(sorted(COMMANDS))  # noqa: UP031
_CONTINUATION = r"[a-z ]{0,30}> ?"  # zsh names what is open: `for if> `
_SILENT = ("cd", "export", "mkdir", "source", "touch", "chmod")
_LOOKS_LIKE_OUTPUT = r"\d\.\d|\b(?:version|WARN|warn|ERR|notice|error)\b"


def prompts(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    if not re.search(r"(?m)[$%#>\u276f\u203a\u03bb](?: |$)|\u279c", text):
        return
    uses_angle = text.lstrip().startswith("> ") and re.match(f"(?m)\n*{_ANGLE_PROMPT}", text)
    prompt = re.compile(f"(?m)^(?:{_ANGLE_PROMPT if uses_angle else _PROMPT})")
    first = next((match for match in draft.find(prompt.pattern) if _starts_a_command(text, match)), None)
    if not first:
        return
    if re.fullmatch(r"[A-Z][^\n]*:\s*", text[: first.start()]):  # "Then run:"
        yield remove(0, first.start())
    is_only_prompt = not prompt.search(text, _line_end(text, first.start()))
    position, last_program = first.start(), ""
    while position < len(text):
        end = _line_end(text, position)
        line = text[position:end]
        match = prompt.match(text, position)
        if match and line[len(match[0]) :].strip():
            yield replace(match, "")
            position = match.end()
        elif match or not _is_command(line, last_program, is_only_prompt):
            yield remove(position, end)
            position = end
            continue
        last_program = (text[position:end].split() or [last_program])[0]
        continuations, position = _rest_of_command(text, position)
        yield from continuations


def _starts_a_command(text: str, prompt: re.Match[str]) -> bool:
    return not text.endswith("\\\n", 0, prompt.start()) and bool(
        text[prompt.end() : prompt.end() + 1].strip()
    )


def _is_command(line: str, last_program: str, is_only_prompt: bool) -> bool:
    """Of a line with no prompt. A selection often takes in the first prompt alone."""
    if last_program in _SILENT or line.startswith("# "):
        return True
    first_word = line.partition(" ")[0].strip()
    return is_only_prompt and first_word in COMMANDS and not re.search(_LOOKS_LIKE_OUTPUT, line)


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _rest_of_command(text: str, start: int) -> tuple[list[Edit], int]:
    """The continuation prompts in the command that starts here, and where it ends."""
    first_line_end, end = _line_end(text, start), _command_end(text, start)
    edits, position = [], first_line_end
    while position < end and (continuation := re.compile(_CONTINUATION).match(text, position)):
        edits.append(replace(continuation, ""))
        position = _line_end(text, position)
    # Behind its prompts, the word that ends a loop or a here-document was not recognised.
    return edits, position if edits else end


def _command_end(text: str, start: int) -> int:
    depth, line, awaits_document = 0, "", False
    for kind, region_start, end in regions(text, start):
        token = text[region_start:end]
        if kind != CODE or token != "\n":
            line += token if kind == CODE else "_"
            awaits_document = kind != DOCUMENT and (awaits_document or re.match("<<[^<]", token) is not None)
            continue
        depth += nesting_change(line)
        if depth <= 0 and not awaits_document and not line.rstrip().endswith(("|", "&&")):
            return end
        line = ""
    return len(text)
