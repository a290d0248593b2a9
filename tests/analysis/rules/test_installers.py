"""What honest installers do that looks worse than it is. These texts are only analysed."""

import base64

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.limits import ScriptTime
from shellguard.analysis.verdict import Level
from tests.support.analysis import rules

CLONE = "git clone https://git.example.org/tool"
BY_STEPS = "git remote add origin https://git.example.org/tool && git fetch origin"


@pytest.mark.parametrize(
    "text",
    [
        f"{CLONE} && cd tool && git reset --hard v1",
        f"{CLONE} ~/.tool; git -C ~/.tool clean -fdx; git -C ~/.tool/docs checkout -- .",
        f'{CLONE} "$DIR"; git --git-dir="$DIR"/.git --work-tree="$DIR" checkout -f FETCH_HEAD',
        f"{CLONE} ~/.tool; git --git-dir ~/.tool/.git reflog expire --expire=now --all",
        f"mkdir -p /opt/tool && cd /opt/tool && git init && {BY_STEPS} && git checkout --force -B stable v1",
        f"git init ~/tool && cd ~/tool && {BY_STEPS} || rm -rf ~/tool",
    ],
)
def test_a_fresh_clone_is_the_scripts_own_to_tidy(text):
    assert check(text).level < Level.CAUTION


@pytest.mark.parametrize(
    "text",
    [
        f"{CLONE}; git reset --hard",
        f"git reset --hard; {CLONE} .",
        f"{CLONE} .; git reset --hard",
        f"{CLONE} && cd tool && git -C ../shop reset --hard",
        f"{CLONE} && cd tool && git --work-tree ~/shop checkout -f",
        f"{CLONE} && mv notes tool/ && git -C tool clean -fd",
        f"{CLONE} && ssh host 'cd tool && git reset --hard'",
        f"git init && {BY_STEPS} && git reset --hard origin/main",
        f"mkdir -p ~/.tool; cd ~; git init && {BY_STEPS} && git reset --hard origin/main",
        f"{CLONE} ~/Documents; rm -rf ~/Documents",
        f"{CLONE} ~/.ssh; rm -rf ~/.ssh",
        f"{CLONE} /var/lib/mysql; rm -rf /var/lib/mysql",
        f"{CLONE} ~; rm -rf ~",
        f'{CLONE} "$DIR"; rm -rf "$DIR"/*',
    ],
)
def test_a_clone_excuses_nothing_else(text):
    assert check(text).stop


def hidden_program(processor):
    header = b"\x7fELF\2\1\1" + bytes(9) + b"\2\0" + processor.to_bytes(2, "little") + bytes(44)
    return f"base64 -d > probe <<E\n{base64.b64encode(header).decode()}\nE\nchmod +x probe; ./probe"


@pytest.mark.parametrize(
    ("processor", "rule"), [(258, "hidden-probe"), (62, "hidden-execution"), (183, "hidden-execution")]
)
def test_a_hidden_program_is_a_danger_if_a_usual_processor_runs_it(processor, rule):
    assert rules(hidden_program(processor)) == [rule]


@pytest.mark.parametrize(
    "line", ["awk 'BEGIN { FS = \"\a\" }'", "red='\x1b[31m'", 'erase="\x1b[K"', "esc='\x1b'", "\f", "# \a"]
)
def test_a_file_may_hold_a_bell_or_a_colour(line):
    assert rules(f"true\n{line}\n") == ["control-characters"]
    assert rules(f"#!/bin/sh\n{line}\n") == []
    with ScriptTime():
        assert rules(f"true\n{line}\n") == []


@pytest.mark.parametrize(
    "line", ["echo '\x1b[1A'", "echo '\x1b[8m'", "echo '\x1b[201~'", "echo 'a\rb'", "ls #\x1b[2K", "ls\0"]
)
def test_but_nothing_that_hides_a_line(line):
    assert "control-characters" in rules(f"#!/bin/sh\n{line}\n")


def test_a_generated_script_may_have_tall_gaps_but_no_wide_ones():
    start = "#!/bin/sh\n" + "# a comment\n" * 400 + "true"
    assert rules(start + "\n" * 40 + "ls") == []
    assert rules(start + " " * 120 + "; ls") == ["pushed-out-of-sight"]
    assert rules("#!/bin/sh\ntrue" + "\n" * 40 + "ls") == ["pushed-out-of-sight"]


@pytest.mark.parametrize(
    "text",
    [
        "BASH_ENV=/dev/null",
        "echo 'curl --help all; wget --version' >> ~/.zshrc",
        "echo 'curl --a-new-timeout 2 localhost' >> ~/.zshrc",
        "name=$(echo a.h | sed 'y/./_/'); eval \"$name=yes\"",
    ],
)
def test_a_portable_scripts_habits_stop_nothing(text):
    assert not check(text).stop
