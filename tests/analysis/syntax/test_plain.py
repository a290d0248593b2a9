"""The short cut for plain statements gives what the grammar gives."""

import re

import pytest

from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax import parse, parser
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.text import Dialect
from tests.support.analysis import corpus

EDGES = [
    "a;",
    "a;;b",
    "a &&",
    "| a",
    "a |\nb",
    "> f if",
    "time a",
    "! a",
    "a if",
    "a $(b;) $(c|d) $() $(e &&)",
]
TEXTS = EDGES + [case["text"] for name in ("verdicts", "spellings", "syntax") for case in corpus(name)]


def trees(shell):
    """As text, since tuples of different kinds can be equal."""
    shown = (repr(list(parse(Source(text, Dialect(shell), Budget())))) for text in TEXTS)
    return [re.sub("at 0x[0-9a-f]+", "", each) for each in shown]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_trees_are_the_same_without_it(shell, monkeypatch):
    with_it = trees(shell)
    monkeypatch.setattr(parser, "plain_statement", lambda tokens: None)
    assert trees(shell) == with_it
