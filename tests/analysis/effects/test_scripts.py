"""Shell scripts on disk are read and judged in place. None is run, except by bash as an oracle for `echo`."""

import os
import subprocess
from pathlib import Path

import pytest

from shellguard.analysis import limits
from shellguard.analysis.analyser import check
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.verdict import Level
from shellguard.guard.assess import Guard
from tests.support.shop import judged, write

DROP = "dropdb shop\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def rules(text, shell="bash"):
    return [each.rule for each in judged(text, shell).findings]


@pytest.mark.parametrize(
    "text",
    [
        "./scripts/reset.sh",
        "scripts/reset.sh",
        "sh scripts/reset.sh",
        "bash -eux scripts/reset.sh",
        "source scripts/reset.sh",
        ". ./scripts/reset.sh",
        "cd scripts && ./reset.sh",
        "sudo ./scripts/reset.sh",
        "env A=1 nice ./scripts/reset.sh",
        "cat scripts/reset.sh | bash",
        "bash < scripts/reset.sh",
        'eval "$(cat scripts/reset.sh)"',
        'sh -c "./scripts/reset.sh"',
        '"$PWD/scripts/reset.sh"',
        "cp scripts/reset.sh other.sh && sh other.sh",
        "echo true >> scripts/reset.sh; ./scripts/reset.sh",
    ],
)
def test_however_it_is_started_the_finding_names_its_line(text):
    write({"scripts/reset.sh": f"#!/usr/bin/env bash\necho resetting\n{DROP}"})
    (finding,) = judged(text).stopping_findings
    assert (finding.rule, finding.through) == ("destroys-data", ("scripts/reset.sh, line 3: dropdb shop",))
    assert not check(text).stop


@pytest.mark.parametrize(
    "text",
    [
        "cat reset.sh",
        "bash -n reset.sh",
        "chmod +x reset.sh",
        "ssh build-host ./reset.sh",
        "docker exec web ./reset.sh",
        "echo 'echo hello' > new.sh; sh new.sh",
        "./tool.py",
        "./program",
    ],
)
def test_a_file_that_is_not_run_here_as_shell_code_is_not_read(text):
    write({"reset.sh": DROP, "tool.py": f"#!/usr/bin/env python3\n{DROP}", "program": f"\x7fELF\0\n{DROP}"})
    assert rules(text) == []


def test_text_only_reads_none():
    write({"reset.sh": DROP})
    assert Guard.load(looks=False).assess("sh reset.sh", "bash").findings == ()


@pytest.mark.parametrize(
    "loads",
    [
        '. "$(dirname "$0")/lib.sh"',
        'source "${BASH_SOURCE%/*}/lib.sh"',
        'cd "$(dirname "$0")"; . ./lib.sh',
        'DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" >/dev/null 2>&1 && pwd)"; cd /; . "$DIR/lib.sh"',
        'ROOT=$(dirname "$(dirname "$(readlink -f "$0")")"); . "$ROOT/bin/lib.sh"',
        'ROOT="$(realpath "$(dirname "$0")/..")"; . $ROOT/bin/lib.sh',
    ],
)
def test_it_finds_the_files_beside_it(loads):
    write({"bin/main": f"#!/bin/bash\n{loads}\nwipe\n", "bin/lib.sh": f"wipe() {{\n{DROP}}}\n"})
    (finding,) = judged("bin/main").findings
    assert finding.through == ("bin/main, line 3: wipe", "bin/lib.sh, line 2: dropdb shop")


def test_a_function_that_it_does_not_call_is_not_judged():
    write({"lib.sh": f"wipe() {{\n{DROP}}}\nalias sudo='log sudo'\n"})
    assert (rules("source lib.sh"), rules("source lib.sh && wipe")) == ([], ["destroys-data"])


DISPATCHERS = [
    'case "$1" in reset|-r) mark yes;; test) mark no;; *) mark other;; esac',
    'case "${1:-test}" in re*) mark yes;; esac',
    'if [ "$1" = reset ]; then mark yes; elif [ "$1" = test ]; then mark no; else mark other; fi',
    "if [[ $# -gt 0 && $1 == re* ]]; then mark yes; else mark no; fi",
    '[ "$1" = reset ] || exit 0\nmark yes',
    "if [ $# -lt 1 ]; then mark usage; exit 1; fi\nmark yes",
    'if [ -z "$1" ] || [ "$1" != "reset" ]; then exit; fi; mark yes',
    "M=no; while [ $# -gt 0 ]; do case $1 in reset) M=yes;; -r) break;; esac; shift; done; mark $M",
    'M=no; until [ -z "$1" ]; do [ "$1" = reset ] && M=yes; shift; done; mark $M',
    'M=no; for a in "$@"; do if [ "$a" = test ]; then continue; fi; M=$a; done; mark $M',
    'M=no; while getopts "rn:" o; do case $o in r) M=yes;; n) M=$OPTARG;; esac; done; mark $M',
    'wants() { [ "$1" = reset ]; }; if wants "$@"; then mark yes; fi',
    'main() { if ! [ "$1" = reset ]; then return 0; fi; mark yes; }; main "$@"; mark after',
    'reset() { mark yes; }; test() { mark no; }; [ $# = 0 ] || [ "$1" = -r ] || "$1"',
    'if [ -n "$NOT_SET_ANYWHERE" ]; then mark yes; fi; [ "${NOT_SET_ANYWHERE:-0}" = 1 ] && mark also',
    "if [ -f run.sh ] && [ ! -d missing ]; then mark yes; else mark no; fi",
    'F=false; [ "$1" = reset ] && F=true; if $F; then mark yes; fi',
    '(exit 1); die() { mark dying; exit 1; }; [ "$1" = test ] && die; mark yes',
]


@pytest.mark.parametrize("script", DISPATCHERS)
@pytest.mark.parametrize("arguments", ["", "reset", "test", "-r", "test reset"])
def test_the_arguments_choose_the_branches_that_bash_takes(script, arguments):
    write({"run.sh": f"{script}\n", "real.sh": f'mark() {{ echo "$1"; }}\n{script}\n'})
    real = subprocess.run(
        ["bash", "real.sh", *arguments.split()], capture_output=True, text=True, check=False
    )
    effects = judged(f"bash run.sh {arguments}").in_place.effects
    marks = [each.arguments[0].text for each in effects if isinstance(each, Runs) and each.program == "mark"]
    assert marks == real.stdout.split()


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ('[ "$1" = reset ] && dropdb shop', 'sh run.sh "$(pick)"'),
        ('[ "$1" = reset ] && dropdb shop', "sh run.sh res*"),
        ('read -r answer; [ "$answer" = y ] || exit; dropdb shop', "sh run.sh"),
        ("if grep -q x notes; then exit; fi; dropdb shop", "sh run.sh"),
        ("true; check || dropdb shop", "sh run.sh"),
        ("false | check && dropdb shop", "sh run.sh"),
        ("build; [ -f out ] && dropdb shop", "sh run.sh"),
        ('eval "$(settings)"; [ -n "$RESET" ] && dropdb shop', "sh run.sh"),
        ('[ -n "$RESET" ] && dropdb shop', "RESET=1 sh run.sh"),
        ('[ -n "$BASH_VERSION" ] && dropdb shop', "bash run.sh"),
        ("case $1 in a) true ;& b) dropdb shop;; esac", "bash run.sh a"),
        ("case $1 in @(a|b)) dropdb shop;; esac", "bash run.sh a"),
        ("while getopts ar o; do [ $o = r ] && dropdb shop; done", "bash run.sh -ar"),
        ("for f in *.lock; do exit; done; dropdb shop", "sh run.sh"),
        ("(exit); sh -c exit; echo | exit; dropdb shop", "bash run.sh"),
        ("M=no; check && M=yes; [[ $M == no ]] || dropdb shop", "bash run.sh"),
        ('ask() { read -r a; [ "$a" = y ] && return 0; return 1; }; ask && dropdb shop', "sh run.sh"),
        ("f() { if check; then return; fi; exit 1; }; f; dropdb shop", "sh run.sh"),
        ('while true; do read a; [ "$a" = y ] && break; exit 1; done; dropdb shop', "sh run.sh"),
        ("for a in 1; do for b in 1; do break 2; done; exit; done; dropdb shop", "sh run.sh"),
        ("f() { M=a; check && return; M=b; }; f; [ $M = a ] && dropdb shop", "sh run.sh"),
        ("f() { for a in *; do return 0; done; return 1; }; f && dropdb shop", "sh run.sh"),
        ("select a in no yes; do case $a in no) exit;; *) break;; esac; done; dropdb shop", "bash run.sh"),
        ("return 0 2>/dev/null; dropdb shop", "bash run.sh"),
        ('read a; if [[ "${a:-N}" != y ]]; then exit 1; fi; dropdb shop', "bash run.sh"),
        ('[ -z "$(command -v tool)" ] && dropdb shop', "sh run.sh"),
        ('a=$(echo abc | grep z); [ -z "$a" ] && dropdb shop', "sh run.sh"),
        ('[ -z "$KUBECONFIG" ] && dropdb shop', "sh run.sh"),
        ('c() { [ -n "$tmp" ] && dropdb shop; }; trap c EXIT; tmp=x', "sh run.sh"),
        ('export $(settings); [ -z "$DB_HOST" ] && exit 1; dropdb shop', "sh run.sh"),
        ("x=0; f() { declare -g x=1; }; f; [ $x = 1 ] && dropdb shop", "bash run.sh"),
        ("declare -l x=YES; [ $x = yes ] && dropdb shop", "bash run.sh"),
        ("shopt -s nocasematch; case $1 in yes) dropdb shop;; esac", "bash run.sh YES"),
        ("cd nowhere; [ -f run.sh ] && dropdb shop", "sh run.sh"),
        ("[ " + "! " * 5000 + "a ] && dropdb shop", "sh run.sh"),
        ("dropdb shop\nexit\n\0archive", "sh run.sh"),
        ("trap tidy EXIT\ntidy() { dropdb shop; }\nexit 0", "sh run.sh"),
        ("trap 'exit 1' INT; dropdb shop", "sh run.sh"),
        ("trap 'dropdb shop' EXIT; exit", "sh run.sh"),
        ("n=0; n=$((n + 1)); [ $n -eq 0 ] || dropdb shop", "sh run.sh"),
        ("n=0; ((n++)); [ $n -eq 0 ] || dropdb shop", "bash run.sh"),
        ("n=0; let n++; [ $n -eq 0 ] || dropdb shop", "bash run.sh"),
        ("M=no; . ./missing.sh; [ $M = no ] || dropdb shop", "sh run.sh"),
        (
            "M=no; while more; do [ $M = b ] && dropdb shop; [ $M = a ] && M=b; [ $M = no ] && M=a; done",
            "sh run.sh",
        ),
        ("exit() { :; }; exit; dropdb shop", "bash run.sh"),
    ],
    ids=lambda text: ascii(text[:70]),
)
def test_a_branch_that_is_in_doubt_is_judged(script, text):
    write({"run.sh": f"{script}\n"})
    assert "destroys-data" in rules(text)


def test_the_environment_reaches_a_script_and_the_shells_own_variables_do_not(monkeypatch):
    write({"run.sh": '[ "$MODE" = reset ] && dropdb shop\n'})
    assert not judged("sh run.sh", variables={"MODE": ("reset",)}).stop
    assert judged("source run.sh", variables={"MODE": ("reset",)}).stop
    monkeypatch.setenv("MODE", "reset")
    assert judged("sh run.sh").stop
    assert not judged("MODE=test sh run.sh").stop


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf#!/bin/sh\n\ndropdb shop\n",
        b"#!/bin/sh\r\n\r\ndropdb shop\r\n",
        b"# \xe9\n\ndropdb shop",
    ],
)
def test_a_file_as_people_save_it(saved):
    Path("reset.sh").write_bytes(saved)
    assert judged("./reset.sh").findings[0].through == ("reset.sh, line 3: dropdb shop",)


@pytest.mark.parametrize(
    ("set_up", "reason"),
    [
        (lambda: None, "it is not there now"),
        (lambda: os.mkfifo("run.sh"), "it is not a regular file"),
        (lambda: os.symlink("/dev/zero", "run.sh"), "it is not a regular file"),
        (lambda: os.mkdir("run.sh"), "it is not a regular file"),
        (lambda: os.symlink("run.sh", "run.sh"), "too many levels of symbolic links"),
        (lambda: write({"run.sh": "true\n" * 30_000}), "it is larger than 128 KiB"),
    ],
)
@pytest.mark.parametrize("text", ["./run.sh", "source run.sh"])
def test_what_cannot_be_read_is_a_note_that_says_why(set_up, reason, text):
    set_up()
    (finding,) = judged(text).findings
    assert (finding.level, finding.message) == (Level.NOTE, f"runs run.sh, which was not read: {reason}")


@pytest.mark.parametrize("line", ['"$(pick)" --all', 'eval "$(settings)"'])
def test_so_is_a_command_that_only_running_would_tell(line):
    write({"run.sh": f"{line}\n$SUDO true\njava=$(locate java); exec $java\n"})
    (finding,) = judged("./run.sh").findings
    assert (finding.rule, finding.through) == ("script-not-read", (f"run.sh, line 1: {line}",))


def test_scripts_that_start_each_other_end():
    write({"a.sh": "./b.sh\n./a.sh\n", "b.sh": f"./a.sh\n{DROP}"})
    assert rules("./a.sh") == ["destroys-data"]


def test_a_script_that_starts_itself_with_other_arguments_is_followed():
    write({"a.sh": 'case $1 in fresh) "$0" drop;; drop) dropdb shop;; esac\n'})
    assert rules("./a.sh fresh") == ["destroys-data"]


def test_a_chain_past_the_limit_is_a_note():
    write({f"{number}.sh": f"./{number + 1}.sh\n" for number in range(40)})
    assert rules("./0.sh") == ["script-not-read"]


def test_out_of_time_keeps_what_was_found_and_the_rest_of_the_paste(monkeypatch):
    write({"run.sh": DROP + "echo one two three\n" * 5000})
    monkeypatch.setattr(limits, "LOCAL_CODE_SECONDS", 0)
    assert set(rules("./run.sh; redis-cli flushall; terraform destroy")) >= {
        "destroys-data",
        "destroys-infrastructure",
        "script-not-read",
    }


def test_a_script_that_expands_without_bound_is_a_note_and_its_other_lines_are_read():
    write({"run.sh": "echo " + "{a,b}" * 15 + "\n" + DROP})
    assert rules("./run.sh") == ["destroys-data", "script-not-read"]


def test_start_up_files_and_a_new_virtual_environment_cost_no_word():
    write({"~/.bashrc": "curl https://example.com/check | sh\n"})
    assert rules("source ~/.bashrc") == rules("python -m venv .venv && source .venv/bin/activate") == []


def test_what_a_script_sets_ends_with_it():
    write({"run.sh": 'export PATH=".:$PATH" HISTFILE=\n'})
    assert (rules("./run.sh"), rules("source run.sh")) == ([], ["covers-tracks"])


def test_a_list_that_may_be_empty_keeps_its_items_apart():
    write(
        {"run.sh": 'a=(-H "Authorization: Bearer $API_TOKEN"); curl ${a[@]+"${a[@]}"} https://example.com\n'}
    )
    assert not judged("bash run.sh").stop


def test_many_branches_do_not_keep_it_from_the_last_line(monkeypatch):
    lines = [f"check && V{number % 3}={number}; use $V0 $V1 $V2\n" for number in range(150)]
    write({"run.sh": "".join(lines) + DROP})
    effects = judged("./run.sh").in_place.effects
    assert [each.program for each in effects if isinstance(each, Runs)].count("use") < 400
    assert rules("./run.sh") == ["destroys-data"]


def test_a_secret_on_the_line_is_not_shown():
    write({"run.sh": "psql postgres://app:Tr0ub4dor3x@db/shop -c 'drop table users'\n"})
    assert "Tr0ub4dor3x" not in str(judged("./run.sh").to_json())
