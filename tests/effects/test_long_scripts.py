"""What makes a real script slow to read or wrongly judged, and that the short cuts lose nothing."""

import pytest

from shellguard import limits
from shellguard.analysis import check
from shellguard.effects.vocabulary import Runs, Sets
from shellguard.verdict import Level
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
    ],
)
def test_elsewhere_it_still_may_be(rest):
    assert WIPES in rules(MAYBE_SET + rest)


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
