"""What makes a real script slow to read or wrongly judged, and that the short cuts lose nothing."""

import pytest

from shellguard.analysis import limits
from shellguard.analysis.analyser import check
from shellguard.analysis.effects.vocabulary import Runs, Sets
from shellguard.analysis.verdict import Level
from tests.support.analysis import commands, effects, rules

WIPES = "wipes-home-or-system"
MAYBE_SET = 'd=""; if [ -f a ]; then d=out; fi\n'


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(limits, "DEADLINE_SECONDS", 60)


@pytest.mark.parametrize(
    "rest",
    [
        'if [ -n "$d" ]; then rm -rf "$d"/*; fi',
        '[[ -n $d ]] && rm -rf "$d"/*',
        'test -z "${d:-}" || rm -rf "$d"/*',
        'if [ -z "$d" ]; then echo no; else rm -rf "$d"/*; fi',
        '[ -z "$d" ] && d=dist\nrm -rf "$d"/*',
        '[ -d "$d" ] || exit 1\nrm -rf "$d"/*',
        'die() { exit 1; }\nif [ -z "$d" ]; then die; fi\nrm -rf "$d"/*',
        'if ! [ -z "$d" ]; then rm -rf "$d"/*; fi',
        '[ -z "$d" ] && echo empty >&2 && exit 1\nrm -rf "$d"/*',
        'f() { [ -n "$d" ] || { echo empty; return 1; }; rm -rf "$d"/*; }; f',
        'if [ -z "$d" ]; then exit; elif [ -f b ]; then rm -rf "$d"/*; fi',
    ],
)
def test_a_variable_is_not_empty_where_a_test_has_said_so(rest):
    assert not check(MAYBE_SET + rest).stop


@pytest.mark.parametrize(
    "rest",
    [
        'rm -rf "$d"/*',
        'if [ -z "$d" ]; then rm -rf "$d"/*; fi',
        'if [ -z "$d" ]; then rm -rf "$d"/*; exit; fi',
        '[ -n $d ] && rm -rf "$d"/*',
        '[ -n "$d" ] || rm -rf "$d"/*',
        '[ -n "$d" ] && ls || rm -rf "$d"/*',
        '[ -n "${d:-x}" ] && rm -rf "$d"/*',
        '[ -z "$d" ] && echo empty\nrm -rf "$d"/*',
        '[ -n "$d" ] && exit\nrm -rf "$d"/*',
        'if ! [ -n "$d" ]; then rm -rf "$d"/*; fi',
        '! [[ -z $d ]] || rm -rf "$d"/*',
        'if [ -z "$d" ]; then :; elif d=""; then rm -rf "$d"/*; fi',
        'case -n in $d) rm -rf "$d"/*;; esac',
        'test() { :; }; test -n "$d" && rm -rf "$d"/*',
        'f() { [ -n "$d" ] || return; }; f; rm -rf "$d"/*',
    ],
)
def test_elsewhere_it_still_may_be(rest):
    assert WIPES in rules(MAYBE_SET + rest)


@pytest.mark.parametrize(
    "step",
    [
        "(exit 1)",
        "{ exit & }",
        "exit | cat",
        "sh -c exit",
        "trap exit INT",
        "ls x && exit",
        "{ [ -f x ] && exit; }",
        "if [ -f x ]; then exit; fi",
        "return",
        "warn",
        "perhaps_die",
    ],
)
def test_an_exit_counts_only_if_it_is_sure_to_end_this_shell(step):
    functions = "warn() { return 0; }; perhaps_die() { [ -f x ] && return; exit; }\n"
    assert WIPES in rules(f'{MAYBE_SET}{functions}[ -z "$d" ] && {step}\nrm -rf "$d"/*')


@pytest.mark.parametrize(
    ("test", "stops"),
    [('not test -n "$d"', True), ('not test -z "$d"', False), ('test -n "$d"; or true', True)],
)
def test_a_condition_in_fish_is_read_whole(test, stops):
    text = f'set d ""; test -f a && set d out\nif {test}; rm -rf "$d"/*; end'
    assert check(text, "fish").stop is stops


def test_a_frequent_command_is_still_tried_with_every_mix():
    calls = "".join(f"b={n}; f\n" for n in range(12))
    mix = "b=etc; [ -f p ] && a=/; [ -f q ] && b=tmp/y; f"
    assert WIPES in rules("f() { rm -rf $a$b; }; a=x; [ -f z ] && z=1\n" + calls + mix)


@pytest.mark.parametrize("start", ["cd /tmp/b; [ -f a ] && cd ~", "cd ~; [ -f a ] && cd /tmp/b"])
@pytest.mark.parametrize(
    "rest", ['d=$(pwd); rm -rf "$d"', 'd=~+; rm -rf "$d"', 'f() { rm -rf "$1"; }; f "$(pwd)"']
)
def test_each_folder_that_it_may_be_in_is_kept_apart(start, rest):
    assert WIPES in rules(f"{start}; {rest}")


@pytest.mark.parametrize(
    "text",
    [
        "for x in $a ~ $a; do rm -rf $p; p=$x; done",
        "d=b; for i in $a $a; do rm -rf $d; d=~; done",
        "cd /tmp; for l in 'cd ~' 'cd /tmp/b' 'cd ~' 'rm -rf ./*'; do echo $l >> /tmp/s; done; sh /tmp/s",
        "printf 'd=~\\nd=x\\n' > s; [ -f a ] && echo 'd=~' > s; . ./s; rm -rf $d",
    ],
)
def test_what_comes_a_second_time_still_counts(text):
    assert WIPES in rules(text)


def test_a_file_whose_repeated_lines_were_dropped_is_not_run_unremarked():
    writing = "for i in {a..z}; do echo 'cd ..' >> s; done"
    assert rules(writing) == []
    assert "runs-computed-code" in rules(writing + "; sh s")


@pytest.mark.parametrize(
    "text",
    [
        '[ -n "$1" ]; f() { rm -rf "$1"; }; f ~',
        ': "${1:?}"; f() { rm -rf "$1"; }; f ~',
        'f() { : "${1:?}"; rm -rf "$1"; }; f build; f ~',
        'y=$x; x=~; [ -n "$y" ]; rm -rf "$x"',
    ],
)
def test_checking_a_value_does_not_hide_a_later_one(text):
    assert WIPES in rules(text)


def test_a_checked_argument_is_not_empty():
    assert not check('f() { : "${1:?}"; rm -rf "$1"/*; }; f "$DIR"').stop


def test_calls_that_multiply_are_not_all_walked():
    levels = "".join(f"f{n}() {{ f{n + 1}; f{n + 1}; f{n + 1}; }}\n" for n in range(15))
    text = levels + "f15() { hit >/dev/null; }\nf0"
    assert rules(text) == []
    assert 0 < commands(text).count(["hit"]) < 50


def test_a_few_calls_are_all_walked():
    assert commands("f() { hit; }; f; f; f").count(["hit"]) == 3


@pytest.mark.parametrize(
    ("start", "body", "end"),
    [
        ("", "rm -rf $1", "f ~"),
        ("d=build", "rm -rf $d", "d=~; f"),
        ("d=build; g() { rm -rf $d; }", "g", "d=~; f"),
        ("g() { :; }", "g", "g() { rm -rf ~; }; f"),
        ("", "g", "alias g='rm -rf ~'\nf"),
        ("d=build; n=d", "rm -rf ${!n}", "d=~; f"),
        ("cd build", "rm -rf ./*", "cd; f"),
        ("", "sh", "echo 'rm -rf ~' | f"),
        ("", "sh s", "echo 'rm -rf ~' > s; f"),
        ("echo : > s", "sh s", "echo 'rm -rf ~' >> s; f"),
        ("", "cat d/* | sh", "echo 'rm -rf ~' > d/s; f"),
        ("", "tool", "echo 'rm -rf ~' > ~/bin/tool; f"),
        ("d=~", "sh -c 'rm -rf $d'", "export d; f"),
        ("", "echo 'rm -rf ~' > s", "echo : > s; f; sh s"),
        ("", "d=~", "d=build; f; rm -rf $d"),
        ("", "echo ~", "rm -rf $(f)"),
    ],
)
def test_a_frequent_call_is_walked_again_once_anything_differs(start, body, end):
    warm = f"{start}\nf() {{ {body}; }}\n" + "f\n" * 30
    assert WIPES not in rules(warm)
    assert WIPES in rules(warm + end)


def test_a_frequent_call_is_walked_again_as_root():
    runs = effects("sh -c hit\n" * 30 + "sudo sh -c hit", Runs)
    assert [run.site.root for run in runs if run.program == "hit"][-1]


def test_a_file_copied_to_and_fro_is_read_to_the_end():
    doubling = "echo some text > a\n" + "cat a > b; cat b >> a\n" * 40
    assert rules(doubling) == []
    assert "runs-computed-code" in rules(doubling + "sh a")


def test_a_long_file_that_the_paste_spells_out_is_still_read():
    text = "echo '" + "# a comment\n" * 5000 + "' > s; echo 'rm -rf ~' >> s; sh s"
    assert WIPES in rules(text)


def test_each_thing_that_a_file_may_hold_is_read():
    assert WIPES in rules("printf 'cat <<E\\nrm -rf ~\\nE\\n' > s; [ -f a ] && echo 'rm -rf ~' > s; sh s")


def test_a_growing_value_is_not_kept_at_every_length():
    text = f"x={'a' * 5000}\n" + "x=${x}b\n" * 100
    assert max(len(each.value.text) for each in effects(text, Sets)) <= 1024


@pytest.mark.parametrize(
    "text",
    [
        'touch a\n"$TOOL" --quiet --check-all',
        'echo "a => $X" > "$D/app.conf"; $SERVER "$D/app.conf"',
    ],
)
def test_what_follows_an_unknown_program_is_not_taken_for_damage(text):
    assert check(text).level < Level.CAUTION
