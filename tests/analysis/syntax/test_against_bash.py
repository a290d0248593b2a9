"""bash is the oracle: whatever it runs of a harmless text, we must have seen."""

import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax.parser import Parser
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.text import Dialect
from tests.support.analysis import commands, corpus

# `@` stands for commands.
STRUCTURES = [
    "@; @",
    "@\n@",
    "@ && @",
    "false || @",
    "{ @; } | { @; }",
    "( @ )",
    "{ @\n} 2>&1",
    "! { @; }",
    "time -p { @; }",
    "if @; then @; else @; fi",
    "if false; then :; elif @\nthen @\nfi",
    "for x in in do done; do @; done",
    "for ((i = 0; i < 1; i++)) { @; }",
    "while @; do @; break; done",
    "case esac in (a | b) :;; *) @;& c) @\nesac",
    "function g { @; }; g",
    "f() ( @ ); f",
    "echo $( @ )",
    'echo "a $(\n@\n) b"',
    'echo "${u:-$( @ )}"',
    "echo ${u:-a $( @ )}",
    "echo \"${u:-'$( @ )'}\"",
    "echo $(( $( @ ) + 1 ))",
    "(( 1 << 1$( @ ) ))",
    "[[ a < b && ( $( @ ) =~ ^(a|b)?$ ) ]]",
    "a=( 1 # )\n$( @ ) )",
    "a[1 + $( @ )0]=1",
    "cat <( @ )",
    'cat <<< "$( @ )"',
    "{ cat <<'E'\n$(never) ' \"\nE\n@; }",
    "echo a # ' \" $( \\\n@",
    "echo 'a\\' \"\\\"\" $'\\'' a#b \\\n; @",
    "v=$(case a in a) @;; esac)",
]
leaves = st.builds(
    "{} {}".format,
    st.sampled_from(["hit", "h'i't", "x=1 hit", ">/dev/null hit", "hi\\\nt"]),
    st.integers(0, 9999),
)


def filled(structure, inner):
    pieces = structure.split("@")
    return "".join(piece + part for piece, part in zip(pieces, [*inner[: len(pieces) - 1], ""], strict=True))


def grown(scripts):
    return st.one_of(
        st.builds(filled, st.sampled_from(STRUCTURES), st.tuples(scripts, scripts, scripts)),
        st.builds(
            lambda how, script: f"{how} {shlex.quote(script)}", st.sampled_from(["eval", "bash -c"]), scripts
        ),
    )


@pytest.fixture(scope="module")
def hits_in_bash(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    (folder / "hit").write_text(f'#!/bin/sh\necho "hit $1" >> {folder}/log\n')
    (folder / "hit").chmod(0o755)

    def run(script):
        (folder / "log").write_text("")
        # FUNCNEST bounds the one way that a generated script could go on for ever.
        environment = {"PATH": f"{folder}:/usr/bin:/bin", "HOME": str(folder), "FUNCNEST": "20"}
        subprocess.run(
            ["bash"], input=script.encode(), env=environment, cwd=folder, capture_output=True, check=False
        )
        return {line.strip() for line in (folder / "log").read_text().splitlines()}

    return run


def rejected(script):
    parser = Parser(Source(script, Dialect(), Budget()))
    list(parser.statements())
    return parser.rejected


@pytest.mark.parametrize("text", [case["text"] for case in corpus("syntax")], ids=ascii)
def test_a_command_that_other_parsers_lose_is_seen(text, hits_in_bash):
    assert hits_in_bash(text)
    assert "hit" in [command[0] for command in commands(text)]


@pytest.mark.parametrize("structure", STRUCTURES, ids=ascii)
def test_each_structure_is_in_the_grammar(structure, hits_in_bash):
    script = structure.replace("@", "hit 1")
    assert hits_in_bash(script) == {"hit 1"}
    assert not rejected(script)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(script=st.recursive(leaves, grown, max_leaves=12))
def test_each_command_that_bash_runs_is_in_our_tree(script, hits_in_bash):
    assert hits_in_bash(script) <= {" ".join(command) for command in commands(script)}
