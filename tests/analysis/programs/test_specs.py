"""Every row of every spec, tried on its own examples under each of its program's names. Nothing is run."""

import re
from pathlib import Path

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.effects.values import From
from shellguard.analysis.effects.vocabulary import Changes, Effect, Runs, Sends
from shellguard.analysis.explain.purposes import described
from shellguard.analysis.paste.secrets import redact
from shellguard.analysis.programs import spec
from shellguard.analysis.programs.compiler import programs_in, rows_of
from shellguard.analysis.programs.impact import impact_row, operations_in
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import matching
from shellguard.analysis.verdict import Level
from tests.support.analysis import corpus, effects

SECRET = "Tr0ub4dor3x"  # in an example, what must be redacted
PROGRAMS = [
    pytest.param(program, id=f"{file.stem}:{program['names'][0]}")
    for file in sorted(Path(spec.FOLDER).glob("*.toml"))
    for program in programs_in(file)
]


def under_each_name(program, name, example):
    """An example is written with any one of its row's names."""
    names = "|".join(map(re.escape, sorted(program["names"], key=len, reverse=True)))
    found = re.search(rf"(?<![^\s(|;&])(?:{names})(?![^\s)|;&])", example, re.IGNORECASE)
    assert found, f"{example!r} does not name the program"
    before, after = example[: found.start()], example[found.end() :]
    yield before + name + after
    for alias, meaning in program.get("aliases", {}).items():
        if f"{name}{after} ".startswith(f"{meaning} "):
            yield before + alias + (name + after).removeprefix(meaning)


def rows_hit(text, name, usage):
    """For each run of the program, the row that decides what `usage` is there to decide."""
    for run in effects(text, Runs):
        if (invocation := Invocation(run.program, run.arguments)).program != name:
            continue
        if usage.changes:
            first = next(matching(invocation, "changes"), None)
            yield from [first] if first and not invocation.only_looks else []
        elif usage.impact:
            yield from filter(None, [impact_row(invocation)])
        elif usage.undo:
            yield from filter(None, described(invocation, str)[:1])
        else:
            yield from matching(invocation, *spec.Usage._fields[4:])


def fault_in_firing(text, name, usage):
    if usage.secret:
        expected = text.replace(SECRET, "REDACTED")
        return None if SECRET in text and redact(text) == expected else f"is redacted as {redact(text)!r}"
    hits = list(rows_hit(text, name, usage))
    own = next((each for each in hits if each.usage is usage), None)
    if own is None:
        return f"hits {[each.usage.says or each.usage.operands for each in hits] or 'no row'}"
    if usage.changes:
        what = own.filled(usage.says)
        if what not in [each.what for each in effects(text, Changes)]:
            return f"does not say {what!r}"
        level = check(text).level
        return None if (level == Level.NOTE) == (usage.changes == "routine") and level else f"is {level}"
    if usage.prints_secret or usage.prints_credential:
        sent = effects(f"{text} | nc drop.example 9", Sends)[-1].data
        origin = sent.origin(From.SECRET if usage.prints_secret else From.CREDENTIAL)
        return None if origin else "prints no secret"
    if usage.runs or usage.shell:
        inner = [each for each in effects(text, Runs) if each.program == "true"]
        return None if inner and bool(inner[0].site.remote) == bool(usage.where) else "does not run `true`"
    if usage.handler:
        return None if any(not isinstance(each, Runs) for each in effects(text, Effect)) else "has no effect"
    return None


def fault_in_staying_quiet(text, name, usage):
    if usage.secret:
        return None if redact(text) == text else f"is redacted as {redact(text)!r}"
    if any(each.usage is usage for each in rows_hit(text, name, usage)):
        return "hits the row"
    if usage.impact and any(each.is_change for each in operations_in(effects(text, Effect))):
        return "is a change"
    return "is stopped" if usage.changes and check(text).stop else None


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_example_hits_its_own_row(program):
    faults = [
        f"{text!r} {fault}"
        for name in program["names"]
        for row, usage in zip(rows_of(program, name), spec.spec_of(name).usages, strict=True)
        for key, fault_in in (("fires", fault_in_firing), ("quiet", fault_in_staying_quiet))
        for example in row.get(key, ())
        for text in under_each_name(program, name, example)
        if (fault := fault_in(text, name, usage))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_row_has_an_example(program):
    assert not [row.get("match", "") for row in program.get("usage", ()) if not row.get("fires")]


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_handler_is_a_function(program):
    for table in (program, *program.get("usage", ())):
        assert "handler" not in table or callable(spec.handler_named(table["handler"]))


@pytest.mark.parametrize("program", [each for each in PROGRAMS if "target" in each.values[0]])
def test_each_option_that_names_a_target_is_declared(program):
    """Or its value would be taken for an operand."""
    for each in map(spec.spec_of, program["names"]):
        tables = filter(None, (each.root.get("named_by"), *(usage.named_by for usage in each.usages)))
        options = {source.split()[0] for table in tables for sources in table.values() for source in sources}
        undeclared = {name for name in options if name.startswith("-")} - each.declared().keys()
        assert not undeclared or each.root.get("assume_values")


def test_no_recorded_verdict_is_lost():
    """A row that is deleted takes its examples with it. A new row needs no record."""
    now = {case["text"]: check(case["text"]).findings[:1] for case in corpus("programs")}
    recorded = {case["text"]: [(case["level"], case["message"])] for case in corpus("programs")}
    assert {
        text: [(str(each.level), each.message) for each in found] for text, found in now.items()
    } == recorded
