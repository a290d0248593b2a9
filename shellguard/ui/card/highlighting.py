"""The colours of a text's syntax."""

import time
from collections.abc import Iterator

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.lexers.shell import BashLexer, FishShellLexer
from pygments.token import Token, is_token_subtype

from shellguard.analysis.text import Span

_SECONDS_TO_HIGHLIGHT = 2
_OTHER_LEXERS = {"python": "python", "perl": "perl", "ruby": "ruby", "php": "php", "node": "javascript"}
_TOKEN_STYLES = {
    Token.Comment: "class:comment",
    Token.Keyword: "class:keyword",
    Token.Name.Builtin: "class:keyword",
    Token.Name.Variable: "class:variable",
    Token.String: "class:string",
}


def syntax_of(text: str, language: str) -> Iterator[tuple[Span, str]]:
    """Stretches with their styles, for as long as the user can be kept waiting."""
    lexer, deadline = _lexer(language), time.thread_time() + _SECONDS_TO_HIGHLIGHT
    for start, token, value in lexer.get_tokens_unprocessed(text) if lexer else ():
        if time.thread_time() > deadline:
            return
        for family, style in _TOKEN_STYLES.items():
            if is_token_subtype(token, family):
                yield Span(start, start + len(value)), style


def _lexer(language: str) -> Lexer | None:
    if language.endswith("sh"):
        return FishShellLexer() if language == "fish" else BashLexer()
    name = _OTHER_LEXERS.get(language.rstrip("0123456789."))
    return get_lexer_by_name(name) if name else None
