"""Typed lines, and input that is not for the shell at all."""

import re

import pytest

from tests.hooks.shell.session import CARD, LOAD_AGAIN, SETTINGS
from tests.support.terminal import ENTER, UP

_BOURNE = [
    "true last-word",
    "echo $_ >> log",
    "sh -c 'exit 7'",
    "echo $? >> log",
    "sh -c 'exit 3' | true",
    "echo ${PIPESTATUS[@]} $pipestatus >> log",
    "for word in a b; do\recho $word >> log\rdone",
    "cat <<END >> log\rit's\r$((6 * 7))\rEND",
    "case a in\ra) echo one \\\rtwo >> log;;\resac",
    "list=(a\rb); echo ${list[@]} $(echo c\recho d) 'e\rf' >> log",
    " echo hidden >> log",
    "echo twice >> log",
    "echo twice >> log",
    "mkfifo gate; { cat gate & } 2>/dev/null; started=$!",
    "jobs > jobs; wc -l < jobs >> log; test $! = $started; echo $? >> log",
    ": > gate; wait; echo $? $- $histchars >> log",
]
LINES = {
    "bash": [*_BOURNE, "history >> log; echo $LINENO >> log"],
    "zsh": [*_BOURNE, "fc -l 1 >> log"],
    "fish": [
        "sh -c 'exit 3' | sh -c 'exit 7'",
        "echo $status $pipestatus >> log",
        "for word in a b\recho $word >> log\rend",
        " echo hidden >> log",
        "mkfifo gate; cat gate & set started $last_pid",
        "jobs --pid | wc -l >> log; test $last_pid = $started; echo $status >> log",
        "sh -c ': > gate'; wait; echo $status >> log",
        "history >> log",
    ],
}
# Counts the prompts, logs what each one sees, and binds Ctrl-T.
SETUPS = {
    "bash": r"""HISTCONTROL=ignoreboth; bind -x '"\C-t": echo key >> log'
        PROMPT_COMMAND='echo "$? ${PIPESTATUS[*]}" >> ~/prompts'""",
    "zsh": r"""setopt hist_ignore_space hist_ignore_dups
        own() { echo key >> log }; zle -N own; bindkey '^T' own
        precmd() { echo "$? $pipestatus" >> ~/prompts }""",
    "fish": r"""bind \ct 'echo key >> log'
        function count_prompts --on-event fish_prompt; echo $status >> ~/prompts; end""",
}


def transcript(shell):
    prompts = shell.home / "prompts"
    shell.send("\x14")
    for number, line in enumerate(LINES[shell.name], 2):
        for row in line.split("\r"):
            shell.type_keys(row)
            shell.wait_until(lambda row=row: shell.text.endswith(row), row)
            shell.enter()
        shell.wait_until(lambda n=number: len(prompts.read_text().splitlines()) == n, "the next prompt")
        shell.wait_for_line()
    return (shell.folder / "log").read_text(), prompts.read_text()


def test_typed_lines_go_as_without_the_hook(start, name):
    without = transcript(start(hook="", before=SETUPS[name]))
    assert without[0].startswith("key\n")
    default = start(before=SETUPS[name])
    assert transcript(default) == without
    assert default.processes_started == 0

    guarding_all = start(before=SETUPS[name], guard="all")
    guarding_all.replace_checker("cat > /dev/null; echo pass")
    assert transcript(guarding_all) == without
    assert guarding_all.processes_started >= len(LINES[name])


@pytest.mark.parametrize("guard", ["pastes", "all"])
@pytest.mark.shells("bash", "zsh")
def test_lines_typed_ahead_stay_apart_when_history_expands_one(start, guard):
    shell = start(guard=guard)
    shell.send(f"mkfifo gate; echo waiting | tr a-z A-Z; cat gate{ENTER}")
    shell.wait_for("WAITING")
    shell.send(ENTER.join(["true one", "touch !$", "touch last", ""]))
    shell.wait_for("touch last")
    (shell.folder / "gate").write_text("")
    shell.wait_until(lambda: "last" in shell.files, "the last line to run")
    assert shell.files == ["gate", "last", "one"]


@pytest.mark.shells("bash", "zsh")
def test_a_line_that_history_is_only_to_print_does_not_run(start, name):
    shell = start(guard="all")
    shell.type(": printed")
    shell.enter()
    shell.send(f"touch !$:p{ENTER}ahead")
    shell.wait_for_line("ahead" if name == "bash" else "touch printedahead")
    assert shell.files == []


@pytest.mark.parametrize("guard", ["pastes", "all"])
@pytest.mark.shells("bash", "zsh")
def test_an_error_trap_hears_nothing_from_the_hook(start, name, risky, guard):
    trap = {"bash": "set -E; trap 'echo $? >> ~/errors' ERR", "zsh": "TRAPZERR() { echo $? >> ~/errors }"}
    shell = start(before=trap[name], after=LOAD_AGAIN, guard=guard)
    shell.output_of("sh -c 'exit 7'")
    shell.open_card(risky)
    shell.choose("r")
    assert shell.files_in_the_end() == ["marker"]
    assert (shell.home / "errors").read_text() == "7\n"


QUESTIONS = {
    "bash": ["read -e -p 'secret: ' word", "read -s -p 'secret: ' word"],
    "zsh": ["vared -c -p 'secret: ' word", "read -s 'word?secret: '"],
    "fish": ["read -s -P 'secret: ' word", "printf 'secret: '; set word (head -1)"],
}


@pytest.mark.parametrize("guard", ["pastes", "all"])
def test_an_answer_to_a_question_never_reaches_the_checker(start, name, guard):
    shell = start(guard=guard)
    shell.replace_checker("cat >> ~/seen; echo pass")
    for number, question in enumerate(QUESTIONS[name]):
        # Pasted, so that the keys are borrowed. A later paste that names the variable would get its value.
        forget = "set -e word" if name == "fish" else "unset word"
        shell.paste(f"{question}; touch $word; {forget}", then=ENTER)
        shell.wait_until(lambda: shell.text.endswith("\nsecret:"), "the question")
        if number == 0:  # a line editor, which asks for the markers
            shell.paste("hunter0", then=ENTER)
        else:
            shell.send("hunter1" + ENTER)
        shell.wait_for_file(f"hunter{number}")
        shell.wait_for_line()
    seen = (shell.home / "seen").read_text()
    assert "secret" in seen and "hunter" not in seen


@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_guarding_all_stops_a_typed_line_and_a_recalled_one(start, risky, keymap):
    shell = start(guard="all", keymap=keymap)
    shell.send(ENTER)
    shell.wait_for("ready>\nready>")
    assert shell.processes_started == 0
    shell.type(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")
    (shell.folder / "marker").unlink()
    shell.wait_for_line()
    shell.send(UP)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.reject()


@pytest.mark.shells("bash", "zsh")
def test_guarding_all_outlasts_an_rc_file_that_resets_the_prompt_hooks(start, risky):
    shell = start(guard="all", after="PROMPT_COMMAND=: precmd_functions=() preexec_functions=()")
    shell.output_of("true")
    shell.type(risky)
    shell.send(ENTER)
    shell.reject()


def test_a_line_recalled_from_history_counts_as_typed(shell, risky, cold):
    shell.open_card(risky)
    shell.choose("r")
    shell.wait_for_file("marker")
    (shell.folder / "marker").unlink()
    shell.wait_for_line()
    shell.send(UP)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for_file("marker")
    assert shell.processes_started == 2


GUARDS_ALL = {
    b"version = 1\n": False,
    b'version = 1\nguard = "pastes" # or "all"\n': False,
    b'version = 1\r\n# guard = "all"\r\nproduction = ["guard"]\r\n': False,
    b"version = 1\n  'guard'='all'": True,
    '\ufeffguard = "all"\r\nversion = 1\r\n'.encode(): True,
    'version = 1\r\nguard = "all"\r\n'.encode("utf-16"): True,
    'version = 1\r\nguard = "pastes"\r\n'.encode("utf-16"): False,
    b'version = 1\nguard = "al"\n': True,
    b'version = 9\n[broken \xff\nguard = "all"\n': True,
    None: True,  # a link to nowhere
}


def test_broken_settings_do_not_turn_guarding_all_off(shell):
    for number, content in enumerate(GUARDS_ALL):
        file = shell.folder / str(number) / SETTINGS.removeprefix(".config/")
        file.parent.mkdir(parents=True)
        file.symlink_to("nowhere") if content is None else file.write_bytes(content)
    answers = [
        shell.output_of(f"XDG_CONFIG_HOME=$PWD/{number} __shellguard_guards_all && echo all") == "all"
        for number in range(len(GUARDS_ALL))
    ]
    assert dict(zip(GUARDS_ALL, answers, strict=True)) == GUARDS_ALL


def test_loading_again_takes_up_a_changed_setting(shell, risky):
    (shell.home / SETTINGS).parent.mkdir(parents=True)
    (shell.home / SETTINGS).write_text('version = 1\nguard = "all"\n')
    shell.output_of(LOAD_AGAIN)
    shell.type(risky)
    shell.send(ENTER)
    shell.reject()


@pytest.mark.shells("bash")
def test_tracing_shows_the_commands_and_not_the_hook(start, risky):
    shell = start(after="set -x")
    shell.open_card(risky)
    shell.choose("r")
    shell.wait_for_file("marker")
    shell.wait_for_line()
    assert sorted(re.findall(r"^\++ (\S+)", shell.text, re.MULTILINE)) == ["curl", "sh"]
