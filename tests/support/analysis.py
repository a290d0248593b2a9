"""Short ways to ask the analyser. Nothing here runs the text."""

import json
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.effects import predict
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.limits import Budget
from shellguard.analysis.text import Dialect

CORPUS = Path(__file__).parent.parent / "corpus"


def corpus(name, folder=CORPUS):
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().split("\n") if line]


def effects(text, kind, shell="bash", comments=True):
    return [each for each in predict(text, Dialect(shell, comments), Budget()) if isinstance(each, kind)]


def commands(text, shell="bash", comments=True):
    runs = effects(text, Runs, shell, comments)
    return [[run.program, *(argument.shown for argument in run.arguments)] for run in runs]


def rules(text, shell="bash", comments=True):
    return [finding.rule for finding in check(text, shell, comments=comments).findings]
