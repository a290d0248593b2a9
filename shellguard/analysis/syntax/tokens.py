"""The tokens of bash and zsh, under the names that bashlex's grammar gives them."""

import re

from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import Arithmetic, HereDocument, Redirect, Test, Text, Word
from shellguard.analysis.syntax.words import ReadCommands, WordScanner
from shellguard.analysis.text import Span
from shellguard.lazy import NamedTuple, regex

_LINE = regex(r"([^\n]*)\n?")
_CONTINUED_LINE = regex(r"((?:[^\n\\]|\\.?)*+)\n?", re.DOTALL)

_CONTROL_OPERATORS = {
    "&&": "AND_AND",
    "||": "OR_OR",
    "|": "BAR",
    "|&": "BAR_AND",
    "&": "AMPERSAND",
    "&!": "AMPERSAND",
    "&|": "AMPERSAND",
    ";": "SEMICOLON",
    ";;": "SEMI_SEMI",
    ";&": "SEMI_AND",
    ";;&": "SEMI_SEMI_AND",
    "(": "LEFT_PAREN",
    ")": "RIGHT_PAREN",
}
_KEYWORDS = "if then else elif fi case esac for select while until do done in function coproc time"
RESERVED = {word: word.upper() for word in _KEYWORDS.split()} | {
    "{": "LEFT_CURLY",
    "}": "RIGHT_CURLY",
    "!": "BANG",
}
# After these a command may start, as it may after a control operator.
COMMAND_LEADERS = frozenset(
    {"if", "then", "elif", "else", "while", "until", "do", "{", "!", "time", "coproc", "for", "function"}
)

# A backslash and newline may stand anywhere, even inside an operator.
_SPLICE = r"(?:\\\n)*"
_CONTROL = regex(r"&_&|\|_[|&]|;_;_&|;_[;&]|[&|;()]".replace("_", _SPLICE))
_ZSH_DISOWN = regex(r"&[!|]")
_REDIRECT = regex(
    r"(?![<>]\()([0-9]+|\{\w+\})?(?![<>]\()(<~<~[<-]|<~[<>&]|>~[>&|]|&~>~>|&~>|[<>])".replace("~", _SPLICE)
)
_BLANKS = regex(r"[ \t]*+(?:\\\n[ \t]*+)*+")
_COMMENT = regex(r"#[^\n]*")
_ASSIGNMENT = regex(r"[A-Za-z_]\w*(?:\+?=|\[)")
_CONDITION_OPERATOR = regex(r"&&|\|\||[()|]|[<>](?!\()")
_CONDITION_GOES_ON = regex(r"\s+(?=&&|\|\||\)|\]\])")
_NUMERIC_COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"})


class _PendingDocument:
    """A here-document, from its operator until its body is reached some lines on."""

    def __init__(self, spelling: str, delimiter: Word, strips_tabs: bool) -> None:
        self.document = HereDocument(delimiter.span)
        spelling = spelling.replace("\\\n", "")
        self._is_literal = any(quote in spelling for quote in "'\"\\")
        self._strips_tabs = strips_tabs
        texts = [part.text for part in delimiter.parts if isinstance(part, Text)]
        # A delimiter is never expanded: `<<$END` ends at a line that says `$END`.
        has_expansions = len(texts) < len(delimiter.parts)
        self._delimiter = re.sub(r"""['"\\]""", "", spelling) if has_expansions else "".join(texts)

    def read(self, source: Source, read_commands: ReadCommands, in_substitution: bool) -> None:
        start = source.position
        lines = []
        while source.peek() and (match := source.scan(_LINE if self._is_literal else _CONTINUED_LINE)):
            source.budget.step()
            line = match[1].lstrip("\t") if self._strips_tabs else match[1]
            if line.replace("\\\n", "") == self._delimiter:
                break
            if in_substitution and line.startswith(self._delimiter + ")"):
                source.position = match.end(1) - len(line) + len(self._delimiter)
                break
            lines.append(line + "\n")
        body = "".join(lines)
        if self._is_literal:
            self.document.body = Word((Text(body, quoted=True),), source.span(start, start + len(body)))
        else:
            self.document.body = WordScanner(source.excerpt(body, start), read_commands).expansions()


class Token(NamedTuple):
    """`REDIRECT` is a whole redirection, and `TEST` a whole `[[ ]]` or `(( ))`."""

    kind: str
    span: Span
    value: Word | Redirect | Test | None = None
    starts_command: bool = False


class Tokenizer:
    def __init__(self, source: Source, read_commands: ReadCommands) -> None:
        self.words = WordScanner(source, read_commands)
        self.pending_documents: list[_PendingDocument] = []
        self.in_substitution = False
        self._source = source
        self._read_commands = read_commands
        self._is_zsh = source.dialect.shell == "zsh"
        self._at_command = True
        self._assignable = True
        self._last_word: str | None = None
        self._last_end = source.position

    def next(self) -> Token:
        source = self._source
        source.budget.step()
        source.scan(_BLANKS)
        char = source.peek()
        if char == "#" and source.dialect.comments:
            source.scan(_COMMENT)
            char = source.peek()
        start = source.position
        if not char:
            return Token("EOF", source.span(start))
        if char == "\n":
            source.position += 1
            self._read_documents()
            return self._separator("NEWLINE", start)
        source.note_gap(self._last_end)
        token = (
            (char in "<>&{0123456789" and source.peek(2) != "&&" and self._redirect())
            or (char in "([" and self._test())
            or (char in "&|;()" and self._operator())
            or self._word()
        )
        self._last_end = source.position
        return token

    def restart_at(self, position: int) -> None:
        self._source.position = self._last_end = position
        self._at_command = self._assignable = True

    def _separator(self, kind: str, start: int) -> Token:
        self._at_command = self._assignable = True
        self._last_word = None
        return Token(kind, self._source.span(start))

    def _read_documents(self) -> None:
        for pending in self.pending_documents:
            pending.read(self._source, self._read_commands, self.in_substitution)
            self._last_end = self._source.position
        self.pending_documents.clear()

    def _operator(self) -> Token | None:
        source, start = self._source, self._source.position
        if self._is_zsh and not self._assignable and re.match(r"\([^\s)]+\|", source.peek(40)):
            return None  # a pattern: `ls (a|b).txt`
        match = (self._is_zsh and source.scan(_ZSH_DISOWN)) or source.scan(_CONTROL)
        return self._separator(_CONTROL_OPERATORS[match[0].replace("\\\n", "")], start) if match else None

    def _word(self) -> Token:
        source, start = self._source, self._source.position
        starts_command = self._at_command
        if self._is_zsh and starts_command and source.take("{"):
            word = Word((Text("{"),), source.span(start))
        else:
            word = self.words.word(assignable=self._assignable)
        if self._is_zsh:
            word = self._without_closing_brace(word, start)
        names_a_function = self._last_word == "function"
        self._last_word = word.bare if starts_command else None
        self._at_command = names_a_function or self._last_word in COMMAND_LEADERS
        self._assignable = self._at_command or (
            self._assignable and _ASSIGNMENT.match(source.text, start) is not None
        )
        return Token("WORD", word.span, word, starts_command)

    def _without_closing_brace(self, word: Word, start: int) -> Word:
        """zsh ends `{echo a}` at the brace."""
        text = word.bare or ""
        if len(text) < 2 or not text.endswith("}") or "{" in text:
            return word
        self._source.position -= 1
        return Word((Text(text[:-1]),), self._source.span(start))

    def _redirect(self) -> Token | None:
        source, start = self._source, self._source.position
        match = source.scan(_REDIRECT)
        if not match:
            return None
        source.note_placeholder(start)
        operator = match[2].replace("\\\n", "")
        if self._is_zsh and ">" in operator:
            _ = source.take("!") or source.take("|")
        source.scan(_BLANKS)
        self._at_command = False
        target_start = source.position
        target = None if source.dialect.comments and source.peek() == "#" else self.words.word()
        span = source.span(start)
        if target is None or source.position == target_start:
            return Token("NO_TARGET", span)
        if operator not in ("<<", "<<-"):
            return Token("REDIRECT", span, Redirect(operator, match[1], target, span))
        pending = _PendingDocument(source.text[target_start : source.position], target, operator == "<<-")
        self.pending_documents.append(pending)
        return Token("REDIRECT", span, Redirect("<<", match[1], pending.document, span))

    def _test(self) -> Token | None:
        source, start = self._source, self._source.position
        if not self._at_command:
            return None
        if arithmetic := self.words.arithmetic():
            test = Test((Word((arithmetic,), source.span(start)),))
        elif source.take("[[ ") or source.take("[[\t") or source.take("[[\n"):
            test = self._condition()
        else:
            return None
        self._last_word = None
        return Token("TEST", source.span(start), test)

    def _condition(self) -> Test:
        """The words up to `]]`, or up to where it is plain that there is none."""
        source, may_break_line = self._source, True
        terms: list[Word | str] = []
        while source.scan(_BLANKS) and source.peek():
            source.budget.step()
            if operator := source.scan(_CONDITION_OPERATOR):
                terms.append(operator[0])
                may_break_line = True
                continue
            after_blank = source.text[source.position - 1].isspace()
            if (after_blank and source.scan(_COMMENT)) or source.scan(_CONDITION_GOES_ON):
                continue
            if may_break_line and source.take("\n"):
                continue
            start, may_break_line = source.position, False
            word = self.words.word()
            if word.bare == "]]" or source.position == start:
                break
            terms.append(word)
        words = [each for each in terms if isinstance(each, Word)]
        # The operands of these are evaluated as arithmetic.
        signs = [at for at, word in enumerate(words) if word.bare in _NUMERIC_COMPARISONS]
        for at in {at + side for at in signs for side in (-1, 1)} & set(range(len(words))):
            words[at] = Word((Arithmetic(words[at]),), words[at].span)
        return Test(tuple(words), tuple(terms))
