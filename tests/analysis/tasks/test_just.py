"""justfiles. What is really run only leaves marks; the rest is only analysed."""

import pytest

from shellguard.analysis.verdict import Level
from tests.analysis.tasks.marks import lines, notes, observed, predicted
from tests.support.analysis import rules
from tests.support.shop import judged, write

FILES = {
    ".justfile": r"""
set dotenv-load
set shell := ["bash", "-eu", "-c"]
import 'more.just'
import? 'absent.just'
mod db

stage := env_var_or_default("STAGE", "dev")  # a comment
export SHOWN := "shown-" + stage
path := "a" / 'b'
echoed := `echo one`
where := if stage == "prod" { "far" } else if stage =~ '^t' {
  "between"
} else { "near" }
alias v := values

# The first is the default.
first: (greet "a") (greet "a") && (greet 'z')
    @mark first \
      continued

    # a comment
    -mark second

[group('x'), private]
greet name greeting=("hello-" + stage):
    mark {{greeting}} {{ uppercase(name) }}

@values:
  mark {{stage}} $SHOWN {{path}} {{echoed}} {{where}} $FROM_FILE {{ file_name(justfile_directory()) }}
  mark '{{{{x}}' {{ replace(path, "/", "-") }} {{ quote("a b") }}
  mark {{ if path_exists("sub") == "true" { "y" } else { "n" } }}

many +files:
    mark {{files}}

[positional-arguments]
maybe $FIRST *rest:
    mark $FIRST "$@"

[no-cd]
stay:
    mark stay

[working-directory: 'sub']
move:
    mark move

[windows]
system:
    mark windows
[unix]
system:
    mark unix

script:
    #!/usr/bin/env bash
    cd sub
    word={{stage}}
    mark $word

set: db::seed
    just stay

[arg("kind", long, short="k")]
flagged kind="plain":
    mark {{kind}}
""",
    ".env": "FROM_FILE='from-file'\n",
    "more.just": "imported:\n\tmark imported {{stage}}\n",
    "db/mod.just": "set working-directory := '../sub'\nlist:\n  mark list\nseed n='1':\n  mark seed {{n}}\n",
    "sub/file": "",
}
CASES = {
    "just": ["hello-dev A", "first continued", "second", "hello-dev Z"],
    "just greet a hi stay": ["hi A", "stay"],
    "just v": ["dev shown-dev a/b one near from-file project", "{{x}} a-b a b", "y"],
    "just stage=prod path=c values": ["prod shown-prod c one far from-file project", "{{x}} c a b", "y"],
    "STAGE=test just --set path c v": ["test shown-test c one between from-file project", "{{x}} c a b", "y"],
    "just many a --b stay": ["a --b stay"],
    "just maybe a b": ["a a b"],
    "just move system script": ["sub: move", "unix", "sub: dev"],
    "cd sub && just stay imported": ["sub: stay", "imported dev"],
    "just db": ["sub: list"],
    "just db seed 2 db::list": ["sub: seed 2", "sub: list"],
    "just set": ["sub: seed 1", "stay"],
    "just flagged -k odd": ["odd"],
    "just -f db/mod.just seed": ["sub: seed 1"],
    "just --no-deps first": ["first continued", "second"],
    **{f"just {words}": [] for words in ("--list", "-n first", "--show first", "absent", "many")},
}


@pytest.mark.parametrize("text", CASES)
def test_what_a_command_runs(text):
    write(FILES)
    assert (predicted(text), notes(text)) == (CASES[text], [])


@pytest.mark.parametrize("text", CASES)
def test_just_agrees(text):
    write(FILES)
    assert observed(text) == CASES[text]


def test_each_command_has_its_own_line():
    write({"justfile": "x := `mark`\n\na:\n  true \\\n  && mark\n\n  mark\nb:\n  #!/bin/sh\n\n  mark\n"})
    assert [line for _, line in lines("just a b")] == [1, 5, 7, 11]


def test_the_card_shows_the_line():
    write({"justfile": "reset name='shop':\n    dropdb {{name}}\n"})
    finding = judged("just reset").findings[0]
    assert (finding.level, finding.through) == (Level.CAUTION, ("justfile, line 2: dropdb shop",))


def test_the_text_alone_is_judged_by_its_words():
    assert rules("just reset") == []
    assert rules("just destroy") == rules("sometool destroy") != []


def test_an_unknown_value_is_not_empty_and_its_condition_goes_both_ways():
    write({"justfile": "out := `tool`\nx := if out == 'a' { 'b' } else { 'c' }\na:\n  mark {{out}}/ {{x}}\n"})
    assert predicted("just") == ["$out/ b", "$out/ c"]


def test_a_script_in_another_language_is_not_shell():
    write({"justfile": "a:\n  #!/usr/bin/env python3\n  mark\n"})
    assert predicted("just") == []


def test_an_item_that_is_not_understood_hides_no_other():
    write({"justfile": "odd <a>:\n  mark odd\nplain:\n  mark plain\n"})
    assert predicted("just plain") == ["plain"]
    assert notes("just odd") == [
        "runs the recipe odd, which was not read: line 1 of justfile is not understood"
    ]


@pytest.mark.parametrize(
    "justfile",
    [
        "v0 := 'x'\n" + "".join(f"v{n + 1} := v{n} + v{n}\n" for n in range(60)),
        "x := " + "(" * 5000,
        "a n='x': (a n + 'x')\n",
        "a:\n  echo {{\n",
        "a:\n" + "  true\n" * 20_000,
        "set shell := ['nu', '-c']\na:\n  ls\n",
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_a_note(justfile):
    write({"justfile": justfile})
    assert [(each.rule, each.level) for each in judged("just").findings] == [("script-not-read", Level.NOTE)]
