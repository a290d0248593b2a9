"""The `[alias]` sections of git's settings. Included files are not followed."""

from collections.abc import Iterator

from shellguard.analysis.effects.values import HOME, Value
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.programs.call import Call
from shellguard.lazy import regex

_SECTION_OR_SETTING = regex(r"(?m)^[ \t]*(?:\[([^\]\n]*)\]|([A-Za-z][\w-]*)[ \t]*=((?:[^\\\n]|\\(?s:.))*+))")
_PIECE = regex(r'(?s)\\.|["#;]|[^\\"#;]+')
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\\n": ""}


def run_alias(call: Call, top: Value | None) -> Value | None:
    """None if the subcommand is no alias. `top` is that of the working tree."""
    name, local = call.options.operands[0], call.walker.local
    # The last file to set it counts.
    files = [
        f"{HOME}/.config/git/config",
        f"{HOME}/.gitconfig",
        *([f"{top.text}/.git/config"] if top else []),
    ]
    for path in (call.path(Value(each)) for each in reversed(files)):
        text = local.read(path, call.frame) if local.kind(path, call.frame) == "file" else None
        for line, code in reversed(list(_definitions(text or "", name.text.lower()))):
            inside = Inside("file", path, code, line, title=name.text)
            if call.site.inside and any(each[:4] == inside[:4] for each in call.site.inside.chain):
                return None  # git refuses a loop
            arguments = call.arguments[call.arguments.index(name) + 1 :]
            given = call.options.globals.value("-C")
            return call.run_local(inside, arguments, folder=top if not code.startswith("git ") else given)
    return None


def _definitions(text: str, name: str) -> Iterator[tuple[int, str]]:
    """Each with its line, as shell code."""
    section = ""
    for match in _SECTION_OR_SETTING.finditer(text):
        if match[1] is not None:
            section = match[1].strip().lower()
        elif section == "alias" and match[2].lower() == name:
            value = _unquoted(match[3])
            code = value[1:] if value.startswith("!") else f"git {value}"
            yield text.count("\n", 0, match.start()) + 1, f'{code} "$@"'


def _unquoted(value: str) -> str:
    pieces, is_quoted = [], False
    for piece in _PIECE.findall(value):
        if piece == '"':
            is_quoted = not is_quoted
        elif piece in "#;" and not is_quoted:
            break
        else:
            pieces.append(_ESCAPES.get(piece, piece.removeprefix("\\") or piece))
    return "".join(pieces).strip()
