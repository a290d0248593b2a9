"""Each choice on the card, from a real shell and against a real server."""

import re

import pytest

from tests.hooks.shell.pastes import DANGEROUS
from tests.hooks.shell.session import CARD
from tests.support.terminal import CTRL_C, DOWN, ENTER, ESCAPE, UP

TOKEN = "ghp_" + "a1B2" * 9


def wait_for_card_after(shell, words):
    shell.wait_for(re.compile(f"{words}.*{CARD.pattern}", re.MULTILINE | re.DOTALL))


def test_run_here_runs_natively(start, risky):
    shell = start(before="alias make-room='mkdir room'")
    line = f"make-room; cd room; {risky}; sh -c 'exit 5'"
    shell.open_card(line)
    assert shell.files == []
    shell.choose("r")
    shell.wait_for_file("room/marker")
    assert shell.output_of(f"echo {shell.status} $PWD") == f"5 {shell.folder}/room"
    shell.send(UP + UP)
    shell.wait_for_line(line)


def test_a_paste_into_the_running_command_comes_without_markers(shell, risky):
    shell.open_card(f"{risky}; echo asking | tr a-z A-Z; head -1")
    shell.choose("r")
    shell.wait_for("ASKING")
    assert not shell.brackets_pastes


@pytest.mark.parametrize("key", [ESCAPE, CTRL_C], ids=["escape", "ctrl-c"])
def test_a_rejected_paste_does_not_run_even_its_first_line(shell, risky, key):
    shell.paste(f"touch first\n{risky}\ntouch last\n")
    shell.wait_for("caution")
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose(key)
    shell.wait_for("rejected  touch first")
    assert shell.files_in_the_end() == []


def test_rejecting_keeps_the_last_status(shell, risky):
    shell.send("sh -c 'exit 7'" + ENTER)
    shell.wait_for("7'\nready>")
    shell.open_card(risky)
    shell.choose("n")
    assert shell.output_of(f"echo {shell.status}") == "7"


@pytest.mark.one_shell
def test_arrows_and_enter_choose(shell, risky):
    shell.open_card(risky)
    shell.choose(DOWN + ENTER)
    shell.wait_for("rejected")
    assert shell.files_in_the_end() == []


@pytest.mark.one_shell
def test_danger_takes_a_typed_word(shell):
    shell.open_card(DANGEROUS)
    assert "│ touch marker" in shell.text
    shell.send("r")
    shell.wait_for('Type "run"')
    shell.send(f"{ENTER}y{ENTER}ru")
    shell.wait_for(re.compile("^ > ru$", re.MULTILINE))
    assert shell.files == []
    shell.send("n" + ENTER)
    shell.wait_for_file("marker")


def test_keys_that_came_before_the_card_do_not_choose(shell, risky):
    shell.paste(risky)
    shell.wait_for("caution")
    shell.send(f"{ENTER}r{ENTER}")
    shell.wait_for(CARD)
    assert shell.files == []
    shell.choose("n")
    shell.wait_for("rejected")
    assert shell.files_in_the_end() == []


@pytest.mark.parametrize("runner", ["server", "local"])
@pytest.mark.one_shell
def test_send_runs_in_a_box_and_the_paste_is_still_at_hand(start, server, risky, runner):
    shell = start(env=server.env if runner == "server" else {})
    shell.open_card(f"touch boxed; echo made $(ls boxed); {risky}")
    assert ('send to "local"' in shell.text) == (runner == "local")
    shell.send("s")
    wait_for_card_after(shell, r"made boxed\n.*exit status \d")
    assert shell.files == []
    shell.choose("r")
    assert shell.files_in_the_end() == ["boxed", "marker"]
    assert "run here" not in shell.text  # the card has left nothing behind


@pytest.mark.one_shell
def test_a_tall_card_leaves_the_end_of_a_run_in_sight(start, risky):
    shell = start(rows=24)
    shell.paste("true\n" * 30 + risky, then=ENTER)
    shell.wait_for(CARD)
    shell.send("s")
    wait_for_card_after(shell, "exit status 0")
    in_sight = "\n".join(shell.screen.display)
    assert re.search("^Box ", in_sight, re.MULTILINE)  # the end of the report
    assert CARD.search(in_sight)


@pytest.mark.parametrize(("key", "sent"), [("s", "REDACTED"), ("w", TOKEN)], ids=["redacted", "whole"])
@pytest.mark.one_shell
def test_a_secret_is_pointed_out_before_it_goes_to_a_server(start, server, risky, key, sent):
    shell = start(env=server.env, columns=160)
    shell.open_card(f"echo {TOKEN} | rev; {risky}")
    shell.send("s")
    shell.wait_for(re.compile("would take a GitHub token to the runner.*send nothing", re.DOTALL))
    shell.send(key)
    wait_for_card_after(shell, f"│ {sent[::-1]}\n")
    assert ("redacted before sending" in shell.text) == (key == "s")


@pytest.mark.one_shell
def test_going_back_from_a_secret_sends_nothing(start, server, risky):
    shell = start(env=server.env)
    shell.open_card(f"echo {TOKEN}; {risky}")
    shell.send("s")
    shell.wait_for("send nothing")
    shell.send("b")
    shell.wait_for(CARD)
    shell.choose("n")
    shell.wait_for("rejected  echo REDACTED")
    assert "shellguard:" not in shell.text


@pytest.mark.one_shell
def test_the_card_counts_what_a_delete_would_take(shell, home):
    (home / "Documents").mkdir()
    for name in "abc":
        (home / "Documents" / name).write_text("x")
    shell.open_card("rm -r ~/Documents")
    assert "3 files with no copy: ~/Documents/a, " in shell.text.rpartition("caution  ")[2]


@pytest.mark.parametrize("key", "ner")
def test_the_card_leaves_one_prompt_and_all_that_was_above_it(start, name, risky, key):
    tall = "function fish_prompt; printf 'top\\nready> '; end" if name == "fish" else "PS1=$'top\\nready> '"
    shell = start(before=tall)
    shell.output_of("echo above")
    shell.open_card(risky)
    shell.choose(key)
    lines = {"n": [""], "e": [risky], "r": [risky, ""]}[key]
    expected = [row for line in lines for row in ("top", f"ready> {line}".rstrip())]

    def rows_below():
        rows = shell.text.partition("above\nend-0\n")[2].splitlines()
        return [row for row in rows if not row.startswith(("caution", "rejected"))]

    shell.wait_until(lambda: rows_below() == expected, f"only {expected}")


def test_ctrl_c_ends_the_box_and_nothing_else(start, server, risky):
    shell = start(env=server.env)
    line = f"echo waiting | tr a-z A-Z; sleep 100; {risky}"
    shell.open_card(line)
    shell.send("s")
    shell.wait_for("WAITING")
    shell.send(CTRL_C)
    wait_for_card_after(shell, "interrupted")
    shell.choose("e")
    shell.wait_for_line(line)
    assert "WAITING" in shell.text
    assert shell.files == []
