"""Any text cut into commands and words, as far as it can be. It never fails, and expands nothing."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.text import Span
from shellguard.lazy import NamedTuple, regex

_STRING = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|“[^”\n]{0,400}+”"""
_APOSTROPHE = r"(?<=[A-Za-z]{2})'(?=(?:s|t|re|ll|ve|d) )"
_TOKEN = regex(
    rf"""(?s)\\\r?\n|(?P<comment>\#[^\n]*+)|(?P<redirect>\d?(?:<<<|<<-?|[<>]&|&>|>>|[<>](?!\()))"""
    r"|(?P<end>\|\||&&|[|;&()`\n])"
    rf"""|(?P<word>(?:[^\s|;&()<>`'"\\“]++|\\[^\r\n]|{_APOSTROPHE}|{_STRING}|['"“])++)"""
)
_STRINGS = regex(f"(?s){_STRING}")
_DEEPEST = 4
_MOST_GROUPED = 8


class Word(NamedTuple):
    text: str  # as it is written, quotes and all
    start: int


class Command:
    def __init__(self, piped_from: "Sequence[Command]" = ()) -> None:
        self.piped_from = piped_from
        self.words: list[Word] = []
        self.given: list[Word] = []  # here-strings and here-documents
        self.output = ""  # the file that it is redirected to


def commands(text: str, start: int = 0, end: int | None = None, depth: int = 0) -> Iterator[Command]:
    """Also those inside strings, comments and here-documents, which may be run later or elsewhere."""
    end = len(text) if end is None else end
    line = [Command()]
    inner: list[Span] = []
    documents: list[tuple[str, Command]] = []
    redirect, opened = "", 0
    while token := _TOKEN.search(text, start, end):
        start, kind, spelling = token.end(), token.lastgroup, token[0]
        if kind == "word":
            word = Word(spelling, token.start())
            if not redirect:
                line[-1].words.append(word)
            elif redirect == "<<<":
                line[-1].given.append(word)
            elif redirect.startswith("<<"):
                documents.append((spelling.strip("'\"\\"), line[-1]))
            elif redirect in (">", ">>"):
                line[-1].output = spelling
            redirect = ""
            if " " in spelling:
                strings = _STRINGS.finditer(text, *token.span())
                inner += [Span(each.start() + 1, each.end() - 1) for each in strings if " " in each[0]]
        elif kind == "redirect":
            redirect = spelling
        elif kind == "comment":
            inner.append(Span(start - len(spelling.lstrip("#")), start))
        elif kind == "end" and (line[-1].words or spelling != "\n" or documents):
            redirect = ""
            if spelling == "\n":
                for delimiter, command in documents:
                    body, start = _document(text, start, end, delimiter)
                    command.given.append(Word(text[body.start : body.end], body.start))
                    inner.append(body)
                yield from line
                documents, line = [], [Command()]
            else:
                if spelling == "(":
                    opened = len(line)
                # After `(echo a; echo b) |` comes what each of them prints.
                piped_from = (
                    (line[-1:] if line[-1].words else line[max(opened, len(line) - _MOST_GROUPED) :])
                    if spelling == "|"
                    else ()
                )
                line.append(Command(piped_from))
    yield from line
    for span in inner if depth < _DEEPEST else ():
        yield from commands(text, *span, depth + 1)


def _document(text: str, start: int, end: int, delimiter: str) -> tuple[Span, int]:
    """Its body, and where the text goes on."""
    position = start
    while position < end:
        line_end = text.find("\n", position, end)
        line_end = end if line_end < 0 else line_end
        if text[position:line_end].strip() == delimiter:
            return Span(start, max(position - 1, start)), line_end
        position = line_end + 1
    return Span(start, end), end


def unquoted(word: Word) -> Word:
    """Without the quotes around it, if one pair takes in all of it."""
    text = word.text
    for opening, closing in (("'", "'"), ('"', '"'), ('\\"', '\\"'), ("$'", "'"), ("“", "”")):
        if text.startswith(opening) and text.endswith(closing) and len(text) >= len(opening + closing):
            inside = text[len(opening) : -len(closing)]
            if closing not in inside.replace("\\" + closing, "") or closing == "”":
                return Word(inside, word.start + len(opening))
    return word
