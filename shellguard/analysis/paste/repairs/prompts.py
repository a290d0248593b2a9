"""A transcript: commands behind prompts, with their output between them."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.kinds import starts_like_a_command
from shellguard.analysis.paste.repairs.draft import CODE, DOCUMENT, Draft, regions, remove, replace
from shellguard.analysis.paste.repairs.lines import nesting_change
from shellguard.analysis.text import Edit

_PROMPT = (
    r"[ \t]*+(?:\([\w.-]+\) ?)?(?:"
    r"[$%\u276f\u203a\u03bb]"
    r"|\[[\w.-]+@[^\]\n]{1,100}\] ?[$#%]"  # [user@host folder]$
    r"|[\w.-]+@[\w.-]+(?::[^\s$#]*| [^\s$#%]+)?(?: \([^)\n]{1,60}\))? ?[$#%>]"  # user@host:~$
    r"|[\w.-]+:\S+ [\w.-]+\$|(?:ba|z)?sh-[\d.]+[$#]|~[\w/.-]* ?[$%\u276f]"
    r"|(?:PS )?[A-Z]:\\[^>\n]{0,200}>|PS(?: [/~][^>\n]{0,200})?>"
    r"|\u279c +\S+(?: git:\([^)\n]*\))?(?: \u2717)?"
    r")(?: +|(?=\n|\Z))"
)
_ANGLE_PROMPT = r"[ \t]*+>(?: +|(?=[a-z]|\n|\Z))"
# zsh names what is open, as in `for if> `. Before a file's name alone, `>` is a redirection.
_CONTINUATION = r"(?:[a-z][a-z ]{0,30})?>(?! ?[\w/-]+\.\w+(?:\n|\Z)) ?"
_EMPTIES_A_FILE = r"\s*> *[\w./~-]+\.(?:log|txt|out|json|csv)\s*"
_SILENT = r"(?:cd|export|mkdir|source|touch|chmod) [^;&|]*"
_PRINTS_ANYTHING = r"(?:^|[;&|] *)(?:cat|head|tail|less|grep|rg|history|find|ls|echo|make)\b[^;&|<>]*$"
_LOOKS_LIKE_OUTPUT = r"\d\.\d|\b(?:version|WARN|warn|ERR|notice|error)\b"


def prompts(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    if not re.search(r"(?m)[$%#>\u276f\u203a\u03bb](?: |$)|\u279c|^[ \t]*>[a-z]", text):
        return
    prompt = re.compile(f"(?m)^(?:{_PROMPT})")
    first = next((match for match in draft.find(prompt.pattern) if _starts_a_command(draft, match)), None)
    if not first and (angles := list(draft.find(f"(?m)^{_ANGLE_PROMPT}"))):
        from shellguard.analysis.paste.repairs.angles import first_prompt

        prompt = angles[0].re
        first = first_prompt(text, (match for match in angles if _starts_a_command(draft, match)))
    if not first:
        return
    if re.fullmatch(r"[A-Z][^\n]*:\s*", text[: first.start()]):  # "Then run:"
        yield remove(0, first.start())
    last_prompt = max(match.start() for match in prompt.finditer(text))
    position, last_command = first.start(), ""
    while position < len(text):
        end = _line_end(text, position)
        line = text[position:end]
        match = prompt.match(text, position)
        if match and line[len(match[0]) :].strip():
            yield from () if re.fullmatch(_EMPTIES_A_FILE, line) else [replace(match, "")]
            position = match.end()
        elif match or not _is_command(line, last_command, prompts_ended=position > last_prompt):
            yield remove(position, end)
            position = end
            continue
        last_command = text[position:end].strip() or last_command
        continuations, position = _rest_of_command(text, position)
        yield from continuations


def _starts_a_command(draft: Draft, prompt: re.Match[str]) -> bool:
    before = draft.code_between(0, prompt.start())
    is_inside = before.endswith("\\\n") or before.count("(") > before.count(")")
    return not is_inside and bool(draft.text[prompt.end() : prompt.end() + 1].strip())


def _is_command(line: str, last_command: str, *, prompts_ended: bool) -> bool:
    """Of a line with no prompt. A selection often takes in the first prompts alone."""
    if re.search(_PRINTS_ANYTHING, last_command):
        return False
    if re.fullmatch(_SILENT, last_command) or line.startswith("# "):
        return True
    return prompts_ended and starts_like_a_command(line) and not re.search(_LOOKS_LIKE_OUTPUT, line)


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
