"""Says how a paste leads to a finding that is not in its own text."""

from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.paste.secrets import excerpt, line_at

_LONGEST_CODE = 120
_MOST_TOLD = 3


def through(inside: Inside) -> tuple[str, ...]:
    """From what the paste names, to the line at fault."""
    phrases = list(dict.fromkeys(map(_phrase, inside.chain)))
    return tuple(phrases if len(phrases) <= _MOST_TOLD else [*phrases[: _MOST_TOLD - 1], phrases[-1]])


def _phrase(code: Inside) -> str:
    if code.kind == "alias":
        return f"`{code.name}` is `{shown(excerpt(code.text.strip(), _LONGEST_CODE))}`"
    line = shown(line_at(code.text, min(code.position, len(code.text)), _LONGEST_CODE))
    if code.kind == "file":
        return f"{shown(code.name)}, line {code.line}: {line}"
    # fish makes a function of each alias.
    header, *body = code.text.strip().split("\n")
    if "alias " in header and len(body) == 2:
        return f"`{code.name}` is `{line.removesuffix(' $argv')}`"
    return f"your function `{code.name}` runs `{line.removesuffix(';')}`"
