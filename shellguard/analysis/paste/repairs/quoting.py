"""Arguments that a page shows bare, and that the shell would cut short or take for a pattern."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.repairs.commands import installs_packages, is_program
from shellguard.analysis.paste.repairs.draft import CODE, Draft
from shellguard.analysis.text import Edit, Span
from shellguard.lazy import regex

# These patterns read code in which each quoted or escaped character is `_`.
_WORD = regex(r"(?<![^\s;|&(`])(?:\$\(\([^()\n]*\)\)|\$\([^()&?*\[\n]*\)|[^\s;|&()<>`]|&(?=\w))++")
_ADDRESS = regex(
    r"(?:[\w.-]+=)?(?:[a-z][\w+.:-]*://|(?:localhost|[\w.-]*:\d+|[\w.-]+\.(?:com|org|net|io))[/?])"
)
_QUERY = regex(r"(?<!\$)\?[\w.%\[\]-]+=")
_FIELD = regex(r"&([\w.%\[\]-]+)(=(?!\$!))?")
_VERSION = (
    r"(?:v?\d+(?:\.(?:\d+|[*x]))*+(?:[.-]?(?:a|b|rc|alpha|beta|post|dev)\.?\d*|\+\w+)?|\$\w+|\$\{\w+\})"
)
_BOUNDS = rf"(?:[<>]=?|[=!~]=){_VERSION}(?:,(?:[<>]=?|[=!~]=){_VERSION})*+"
_NAME = r"(?:--[a-z-]+=|(?:@|\d*[A-Za-z])[\w./:@-]*+(?:\[[\w,.-]+\])?)"
_REQUIREMENT = regex(rf"(?<!\S)(?:{_NAME}?{_BOUNDS}|(?!-){_NAME} [<>]= ?{_VERSION})(?![^\s;|&)])")
_TAKES_REQUIREMENTS = regex(
    r"(?:^|[ /])(?:(?:pip[\d.]*|pipx|uv|poetry|pdm|pipenv|rye|hatch|pixi|conda|mamba|micromamba|npm"
    r"|pnpm|yarn|bun"
    r"|gem|bundle|cargo|composer|apk|opam|helm) (?:\S+ )*?(?:install|i|add|create|update|upgrade"
    r"|download|wheel"
    r"|require|inject|run|venv|search|dlx|sync|lock)|uvx|npx|bunx) "
)
_EXTRAS = regex(r"(?:-e)?[\w./~-]+\[[A-Za-z][\w,.-]*\](?:[=~!]=\S+|@\S+)?|[\w.-]+(?:==?|@)[\d.]*\*")
# The program, and the arguments of it that have a language of their own.
_NO_PATTERNS = regex(
    r"(?:.*[ /])?(?:rake|rails|cap|thor) (?:.* )?[\w:]+\[\S*\]"
    r"|(?:.*[ /])?pytest (?:.* )?\S+::\S+"
    r"|(?:terraform|tofu|terragrunt) (?:.* )?[\w.-]+\[\S+\][\w.\[\]]*"
    r"|[jy]q (?:-\S+ )*\.(?!\.?/)\S*"
    r"|.* (?:--query|--set(?:-string)?|--jq) \S+"
    r"|.* (?:jsonpath|custom-columns)=\S+"
    r"|.* [\w.-]+\[[\w-]*\][\w.\[\]]*:?=\S*"  # a field: user[name]=a
    r"|(?!.* -- ).* --?[A-Za-z][\w-]*=\S+"
    r"|find (?:.* )?-i?(?:name|path|wholename) \S+"
    r"|(?:scp|rsync) (?:.* )?[\w.@-]+:\S+"
)
_MATCH_OR_ASSIGN = ("", "noglob", "case", "[[", "export", "local", "typeset", "declare", "readonly", "alias")
_VALUE_START = regex(
    r"(?:--?[A-Za-z][\w-]*|[A-Za-z_]\w*(?==[a-z][\w+.:-]*://)|[A-Z_][A-Z\d_]*|jsonpath)=(?!=)"
)


def unquoted_arguments(draft: Draft) -> Iterator[Edit]:
    code = draft.code_between(0, len(draft.text))
    code = re.sub(r"\\.", "__", code)
    requirements = [match for match in _REQUIREMENT.finditer(code) if _is_redirected(draft, match)]
    for match in requirements:
        yield from _quoted(draft, match, code)
    for match in () if requirements else _WORD.finditer(code):
        # It goes on in a placeholder, a glob qualifier or an open quote, or it is a request and no command.
        if code.startswith(("<", "(", " HTTP/"), match.end()) or "'" in match[0] or '"' in match[0]:
            continue
        if _is_cut_short(draft, match) or (draft.dialect.shell == "zsh" and _is_no_pattern(draft, match)):
            yield from _quoted(draft, match, code)


def _is_redirected(draft: Draft, requirement: re.Match[str]) -> bool:
    word = requirement[0]
    # `a>$log` and a bare `>1` can be meant.
    if not re.search(r"[<>]=|[^<>][<>]v?\d", word) or _is_in_a_test(draft, requirement.start()):
        return False
    return _TAKES_REQUIREMENTS.search(" ".join(draft.command_at(requirement.start())) + " ") is not None


def _is_cut_short(draft: Draft, word: re.Match[str]) -> bool:
    """By an `&` between the fields of a query."""
    start, fields = word[0].partition("&")[0], _FIELD.findall(word[0])
    if not fields or start.startswith("#"):
        return False
    are_named = all(equals for _, equals in fields)
    has_a_query = _QUERY.search(start) or (_ADDRESS.match(start) and "?" in start)
    if has_a_query:
        is_a_command = not fields[0][1] and (is_program(fields[0][0]) or "=$!" in word[0])
        return not is_a_command
    words = draft.command_at(word.start())
    is_a_form = words[0] == "curl" and re.fullmatch(r"-d|--data[\w-]*", words[-1]) and "=" in start
    return are_named and bool(is_a_form or _ADDRESS.match(start))


def _is_no_pattern(draft: Draft, word: re.Match[str]) -> bool:
    """zsh refuses a command with a pattern that matches no file, where bash passes it on."""
    bare = re.sub(r"\$\{[^}]*\}|\$\([^)]*\)|\$[?*]|\$\w+(?:\[[^\]]*\])?", "_", word[0])
    if not re.search(r"[?*]|.\[|\[.*\]", bare) or bare.startswith(("#", "[[")):
        return False
    words = draft.command_at(word.start())
    if words[0] in _MATCH_OR_ASSIGN or _is_in_a_test(draft, word.start()):
        return False
    if _ADDRESS.match(bare) or _QUERY.search(bare) or _NO_PATTERNS.fullmatch(" ".join([*words, bare])):
        return True
    takes_extras = installs_packages(words) or _TAKES_REQUIREMENTS.search(" ".join(words) + " ")
    return bool(takes_extras and _EXTRAS.fullmatch(bare))


def _is_in_a_test(draft: Draft, position: int) -> bool:
    before = draft.code_between(max(position - 300, 0), position)
    return any(
        before.rfind(left) > before.rfind(right) for left, right in (("((", "))"), ("[[", "]]"), ("${", "}"))
    )


def _quoted(draft: Draft, match: re.Match[str], code: str) -> Iterator[Edit]:
    """In the plainest way that keeps the word's variables, quotes and braces at work."""
    name = _VALUE_START.match(match[0])
    start, end = match.span()
    start += name.end() if name else 0
    word = draft.text[start:end]
    has_keys = re.fullmatch(r"""(?:[^"'\\$]|(?<=\[)"[^"'$]*"(?=\]))+""", word)  # web["a"]
    is_bare = word == code[start:end] and not re.search(r"^~|\{[^{}]*(?:,|\.\.)|\$.*!", word)
    if is_bare or (has_keys and '"' in word):
        quote = '"' if re.search(r"\$[\w{(]", word) else "'"
        yield from (Edit(Span(start, start), quote), Edit(Span(end, end), quote))
        return
    for special in re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|\$[?*]|([&?*\[\]<>])").finditer(code, start, end):
        if special[1] and draft.layout[special.start()] == CODE:
            yield Edit(Span(special.start(), special.start()), "\\")
