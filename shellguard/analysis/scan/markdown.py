"""The parts of a Markdown file that a reader might paste into a shell."""

import re
import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt

from shellguard.analysis.limits import LimitReached
from shellguard.analysis.scan.snippets import Snippet, commands_in_prose, is_command, without_tags
from shellguard.analysis.text import Shell

_MOST_NESTING = 60
_PARSER = MarkdownIt("commonmark", {"maxNesting": _MOST_NESTING}).disable("inline")
_SHELLS: dict[str, Shell] = {
    **dict.fromkeys("sh bash shell shellscript shell-script bash-script ksh dash ash posix".split(), "bash"),
    "zsh": "zsh",
    "fish": "fish",
}
_TRANSCRIPT = re.compile(r"console|terminal|(?:sh|shell|bash|zsh)[-_]?session")
_NO_LANGUAGE = ("", "text", "txt", "plain", "plaintext", "none", "code", "cli", "command", "commandline")
_OTHER_SHELLS = ("powershell", "pwsh", "posh", "ps", "ps1", "bat", "batch", "nu", "nushell")
# The language in `bash title="x"`, `sh{1,3}`, `{bash}`, `{.bash}`, `{code-block} bash` and `language-bash`.
_LANGUAGE = re.compile(r"(?:\{code(?:-block|-cell)?\})?[\s{.]*(?:lang(?:uage)?-)?([\w+#-]*)")
_FENCE = re.compile(r"^[ \t]*(?:```+[^`\n]*|~~~+.*)$", re.MULTILINE)
_PRE = re.compile(r"(?is)(?<!`)<pre\b([^>]*)>(?:\s*<code\b([^>]*)>)?\n?(.*?)(?:</pre>|\Z)")
_LANGUAGE_ATTRIBUTE = re.compile(r"""(?i)lang(?:uage)?(?:-|=["']?)([\w-]+)""")


def blocks(markdown: str, first_line: int = 1, depth: int = 0) -> Iterator[Snippet]:
    """Raises `LimitReached` where the parser would drop text in silence."""
    for token in _PARSER.parse(markdown):
        if token.level + depth >= _MOST_NESTING - 1:
            raise LimitReached("its quotes and lists nest too deeply")
        line = first_line + (token.map[0] if token.map else 0)
        if token.type == "fence":
            yield from _labelled(token.info, token.content, line + 1)
        elif fence := _FENCE.search(token.content):
            # Site generators indent fences below a heading or tag of their own, where CommonMark sees none.
            before, rest = token.content[: fence.start()], token.content[fence.start() :]
            yield from _unfenced(token.type, before, line)
            yield from blocks(_from_margin_of_fence(rest), line + before.count("\n"), depth + 1)
        else:
            yield from _unfenced(token.type, token.content, line)


def _unfenced(kind: str, content: str, line: int) -> Iterator[Snippet]:
    if kind == "code_block":
        yield from _labelled("", content, line)
    elif kind in ("html_block", "inline"):
        yield from _preformatted(content, line)
        yield from commands_in_prose(_PRE.sub(lambda pre: "\n" * pre[0].count("\n"), content), line)


def _preformatted(content: str, line: int) -> Iterator[Snippet]:
    for pre in _PRE.finditer(content):
        named = _LANGUAGE_ATTRIBUTE.search(f"{pre[1]} {pre[2]}")
        start = line + content.count("\n", 0, pre.start(3))
        yield from _labelled(named[1] if named else "", textwrap.dedent(without_tags(pre[3])), start)


def _from_margin_of_fence(text: str) -> str:
    margin = len(text) - len(text.lstrip(" \t"))
    return re.sub(rf"(?m)^[ \t]{{0,{margin}}}", "", text)


def _labelled(label: str, text: str, line: int) -> Iterator[Snippet]:
    found = _LANGUAGE.match(label.strip().lower())
    language = found[1] if found else ""
    if not text.strip():
        return
    if language in _SHELLS:
        yield Snippet(text, line, _SHELLS[language], "commands")
    elif _TRANSCRIPT.fullmatch(language):
        yield Snippet(text, line, form="transcript")
    elif language in _NO_LANGUAGE:
        yield Snippet(text, line, form="unlabelled")
    elif language not in _OTHER_SHELLS and is_command(_first_command(text)):  # labels are often wrong
        yield Snippet(text, line, form="foreign")


def _first_command(text: str) -> str:
    lines = (line.strip() for line in text.split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "").removeprefix("$ ")
