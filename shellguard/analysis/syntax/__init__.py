"""Text to one typed tree, for bash, zsh and fish. The only place that knows bashlex."""

from collections.abc import Iterator

from shellguard.analysis.syntax.parser import Parser
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import Node, Word


def parse(source: Source) -> Iterator[Node]:
    """The statements of the text, one at a time, so that a limit loses only what comes after it.

    No text is an error: of an invalid statement, the commands in it are returned.
    """
    if source.dialect.shell == "fish":
        from shellguard.analysis.syntax.fish import FishParser

        return FishParser(source).statements()
    return Parser(source).statements()


def parse_expansions(source: Source) -> Word:
    """The text as a shell reads it where only `$` and backquotes count, as in a subscript."""
    return Parser(source).words.expansions()
