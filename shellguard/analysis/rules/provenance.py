"""Says how a paste leads to something that is not in its own text."""

from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.paste.secrets import excerpt, line_at
from shellguard.analysis.verdict import Finding

_LONGEST_CODE = 120
_MOST_TOLD = 3


def through(inside: Inside) -> tuple[str, ...]:
    """From what the paste names, to the line at fault."""
    chain = [each for each in inside.chain if each.text.split() != [each.name] or each.kind != "alias"]
    phrases = list(dict.fromkeys(map(_phrase, chain)))
    return tuple(phrases if len(phrases) <= _MOST_TOLD else [*phrases[: _MOST_TOLD - 1], phrases[-1]])


def in_one_line(finding: Finding) -> str:
    """Its message, with what the paste's own words do not show. An alias explains it, so comes first."""
    inside = next((each.site.inside for each in finding.effects if each.site.inside), None)
    chain = [each for each in inside.chain if not only_adds_options(each)] if inside else []
    if not (chain and finding.through):
        return finding.message
    if _alias_text(chain[0]) is not None:
        return f"{_phrase(chain[0])}: {finding.message}"
    last = chain[-1]
    where = f"{shown(last.name)}:{last.line}" if last.kind == "file" else f"your function `{last.name}`"
    return f"{finding.message}, in {where}"


def definitions_behind(finding: Finding) -> list[Inside]:
    """The user's aliases and functions that lead to it."""
    chains = (each.site.inside.chain for each in finding.effects if each.site.inside)
    return [each for chain in chains for each in chain if each.kind != "file"]


def only_adds_options(code: Inside) -> bool:
    """As `alias ls='ls -G'` does."""
    first, *rest = (_alias_text(code) or "").removeprefix("command ").split() or [""]
    return first == code.name and all(word.startswith("-") for word in rest)


def _alias_text(code: Inside) -> str | None:
    if code.kind != "function":
        return code.text.strip() if code.kind == "alias" else None
    # fish makes a function of each alias, and says so in its description.
    lines = [line.strip() for line in code.text.split("\n") if line.strip() and line[:1] != "#"]
    return lines[1].removesuffix(" $argv") if len(lines) == 3 and "alias " in lines[0] else None


def _phrase(code: Inside) -> str:
    if (text := _alias_text(code)) is not None:
        return f"`{code.name}` is `{shown(excerpt(text, _LONGEST_CODE))}`"
    line = shown(line_at(code.text, min(code.position, len(code.text)), _LONGEST_CODE))
    if code.kind == "file":
        title = f" ({excerpt(code.title, _LONGEST_CODE)})" if code.title else ""
        return f"{shown(code.name)}, line {code.line}{title}: {line}"
    return f"your function `{code.name}` runs `{line.removesuffix(';')}`"
