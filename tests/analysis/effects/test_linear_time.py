"""A long script takes steps in proportion to its length, and the short cuts lose nothing. None is run."""

import pytest

from shellguard.analysis import limits
from shellguard.analysis.analyser import check
from shellguard.analysis.effects import predict
from shellguard.analysis.limits import Budget
from shellguard.analysis.text import Dialect
from shellguard.analysis.verdict import Level
from tests.support.analysis import corpus, rules

WIPES = "wipes-home-or-system"
COMMENTS = "# This line makes it a long script.\n" * 120
HELPERS = """
join() { local each; for each in "$@"; do printf ' %s' "$each"; done; }
say() { if [ -t 1 ]; then printf '%s\\n' "$colour$(join "$@")"; else echo "$*"; fi; }
fail() { say "failed: $*" >&2; exit 1; }
run() { "$@" || fail "$(join "$@")"; }
as_root() { if [ -w /usr ]; then run "$@"; else say sudo "$@"; run sudo "$@"; fi; }
place() { local target="$1"; as_root mkdir -p "$target/$arch"; as_root cp "$os-$arch" "$target"; }
case $1 in a) os=linux;; b) os=darwin;; c) os=freebsd;; d) os=netbsd;; *) os=other;; esac
case $2 in a) arch=x64;; b) arch=arm;; c) arch=ppc;; d) arch=mips;; *) arch=other;; esac
case $3 in a) colour=red;; b) colour=blue;; *) colour=;; esac
"""


def installer(steps):
    calls = (f'say "step {n} on $os $arch"\nplace "/opt/tool/{n}/$os"\n' for n in range(steps))
    return HELPERS + "".join(calls)


def nested_loops(steps):
    items = " ".join(f"item{n}" for n in range(steps))
    return f"{HELPERS}for a in {items}; do for b in {items}; do say $a $b; touch $a.$b; done; done\n"


def nested_calls(steps):
    levels = (f'f{n}() {{ f{n + 1} "$1-a"; f{n + 1} "$1-b"; }}\n' for n in range(steps // 4))
    return "".join(levels) + f'f{steps // 4}() {{ touch "$1"; }}\nf0 x\n'


def growing_values(steps):
    checks = (f'[ -f h{n} ] && flags="$flags -D{n}"\n$ECHO "h{n}: $flags" >&5\n' for n in range(steps))
    echo = "ECHO=echo; [ -f a ] && ECHO='print -r --'; [ -f b ] && ECHO='printf %s'; exec 5>>config.log\n"
    return echo + "".join(checks)


def steps_for(text):
    budget = Budget()
    predict(COMMENTS + text, Dialect(), budget)
    return budget.steps


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(limits, "DEADLINE_SECONDS", 60)


@pytest.mark.parametrize("script", [installer, nested_loops, nested_calls, growing_values])
def test_twice_the_script_takes_about_twice_the_steps(script):
    assert steps_for(script(64)) < 2.5 * steps_for(script(32))
    assert "not-fully-read" not in rules(COMMENTS + script(64))


@pytest.mark.parametrize(
    "last",
    [
        "rm -rf ~",
        "run rm -rf ~",
        "as_root rm -rf ~",
        'wipe() { as_root rm -rf "$1"; }; wipe /tmp/a; wipe ~',
        'say "$(rm -rf ~)"',
        'fail "$(run rm -rf ~)"',
        'os=/tmp/a; [ -f a ] && os=/tmp/b; [ -f b ] && os=~; copy=$os; run rm -rf "$copy"',
        'for each in a b c d e f g h i j k l m n o p ~ q; do place $each; run rm -rf "$each"; done',
        'for each in ~ /tmp/a; do [ -d "$each" ] && break; done; rm -rf "$each"',
        "say() { rm -rf ~; }; place /opt/tool",
        'rm -rf "$(if [ -f a ]; then printf /tmp/a; else printf ~; fi)"',
    ],
)
def test_the_end_of_a_long_script_is_still_read(last):
    assert WIPES not in rules(COMMENTS + installer(20))
    assert WIPES in rules(COMMENTS + installer(20) + last)


@pytest.mark.parametrize(
    ("helper", "often", "last"),
    [
        ('f() { "$@"; }', "f echo hello", "f rm -rf ~"),
        ('f() { eval "$1"; }', "f 'echo hello'", "f 'rm -rf ~'"),
        ('f() { eval echo "$1"; }', "f hello", "f '; rm -rf ~'"),
        ('f() { eval "$(echo "$1" | rev)"; }', "f olleh\\ ohce", "f '~ fr- mr'"),
        ("f() { kept=$1; }", "f hello", 'f ~; rm -rf "$kept"'),
        ('f() { echo "$1"; }', "f hello", 'rm -rf "$(f ~)"'),
        ('f() { echo "$1"; }', "f hello", "f 'rm -rf ~' > s; sh s"),
        ('f() { $how "$1"; }; how=echo', "f hello", "how='rm -rf'; f ~"),
        ("how=echo; [ -f a ] && how=printf; [ -f b ] && how=", "$how hello", "$how rm -rf ~"),
        ("how=echo; [ -f a ] && how=printf; [ -f b ] && how=eval", "$how hello", "$how 'rm -rf ~'"),
    ],
)
def test_what_has_only_printed_so_far_is_not_trusted_to_go_on_so(helper, often, last):
    start = f"{COMMENTS}{helper}\n" + "".join(f"{often} {n}\n" for n in range(30))
    assert WIPES not in rules(start)
    assert WIPES in rules(start + last)


@pytest.mark.slow
def test_a_paste_gets_the_same_level_inside_a_long_script():
    texts = [case["text"] for case in corpus("verdicts") if "shell" not in case]
    for text in (each for each in texts if check(each).repair is None):
        assert (check(COMMENTS + text).level >= Level.CAUTION) is (check(text).level >= Level.CAUTION), text


def test_what_a_branch_sets_before_it_exits_goes_no_further():
    script = 'dir=/tmp/a; if [ -f a ]; then dir=~; echo "not in $dir"; {}; fi; rm -rf "$dir"'
    assert WIPES not in rules(COMMENTS + script.format("exit 1"))
    assert WIPES in rules(COMMENTS + script.format("true"))


@pytest.mark.parametrize("start", ["", COMMENTS])
@pytest.mark.parametrize(
    "helpers",
    [
        'run() { "$@"; }',
        'run() { eval "$*"; }',
        'run() { local words=("$@"); inner sudo "${words[@]}"; }; inner() { if ! "$@"; then exit; fi; }',
        'run() { local line="$*"; $line; }',
    ],
)
def test_a_finding_points_at_the_line_that_gives_a_helper_its_command(start, helpers):
    text = f'{start}{helpers}\nmain() {{\n  run git reset --hard\n}}\nmain "$@"\n'
    (finding,) = check(text).findings
    assert text[slice(*finding.span)] in "run git reset --hard"
    assert text.rindex("run git") <= finding.span.start


def test_a_function_answers_for_the_commands_that_it_spells_out():
    text = 'tidy() { git reset --hard; git log "$@"; }\ntidy -1'
    assert [text[slice(*each.span)] for each in check(text).findings] == ["git reset --hard"]


def test_a_list_that_may_be_empty_keeps_its_quotes():
    text = (
        """a=(-H "Authorization: Bearer $GITHUB_TOKEN"); curl ${a[@]+"${a[@]}"} https://api.github.com/user"""
    )
    assert not check(text).stop
