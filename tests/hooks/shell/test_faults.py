"""When a runner or the checker fails: never a silent pass, never a lost line."""

import os
import re
import select
import signal
import socket

import pytest

from tests.hooks.shell.session import CARD, COULD_NOT_CHECK, PROMPT
from tests.support.terminal import ENTER, PATIENCE_SECONDS

BROKEN_CHECKERS = {
    "crashes": "echo 'ImportError: half an upgrade' >&2; exit 1",
    "says nothing": "exit 0",
    "says nonsense": "echo yes",
    "is killed": "kill -KILL $$",
    "never comes up": "exec sleep 100",
}


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # but not listening
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("unreachable", "refused"), ("wrong token", "token"), ("unknown", 'no runner is named "nowhere"')],
)
@pytest.mark.one_shell
def test_a_runner_fault_names_its_cause_and_keeps_the_paste(start, server, closed_port, risky, fault, cause):
    change = {
        "unreachable": {"SHELLGUARD_RUNNER": f"http://127.0.0.1:{closed_port}"},
        "wrong token": {"SHELLGUARD_TOKEN": "not-the-one-that-the-server-has"},
        "unknown": {"SHELLGUARD_RUNNER": "nowhere"},
    }[fault]
    shell = start(env=server.env | change, columns=160)
    shell.open_card(f"touch first; {risky}")
    shell.send("s")
    shell.wait_for(re.compile(rf"^shellguard: [^\n]*{cause}.*{CARD.pattern}", re.MULTILINE | re.DOTALL))
    shell.choose("e")
    shell.wait_for_line(f"touch first; {risky}")
    assert shell.files == []


@pytest.mark.parametrize("fault", BROKEN_CHECKERS)
def test_a_broken_checker_holds_the_line_until_a_second_enter(start, name, fault):
    impatient = "set __shellguard_patience 1" if name == "fish" else "__shellguard_patience=1"
    shell = start(after=impatient if fault == "never comes up" else "")
    shell.replace_checker(BROKEN_CHECKERS[fault])
    shell.paste("touch marker")
    shell.wait_for_line("touch marker")
    shell.send(ENTER)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line("touch marker")
    assert shell.files == []
    assert ("half an upgrade" in shell.text) == (fault == "crashes")
    shell.send(ENTER)
    assert shell.files_in_the_end() == ["marker"]


@pytest.mark.parametrize("when", ["with the paste", "later"])
def test_enters_from_before_the_message_are_not_the_second_one(shell, when):
    shell.replace_checker(BROKEN_CHECKERS["crashes"])
    if when == "later":
        shell.paste("touch marker")
        shell.wait_until(lambda: shell.processes_started, "the check")
        shell.send(ENTER * 5)
    else:
        shell.paste("touch marker", then=ENTER * 5)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line("touch marker")
    shell.send("-too")
    shell.wait_for_line("touch marker-too")
    assert shell.files == []


def test_the_second_enter_is_for_that_text_only(shell):
    shell.replace_checker(BROKEN_CHECKERS["crashes"])
    shell.paste("touch one", then=ENTER)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line("touch one")
    shell.paste(" two", then=ENTER)
    shell.wait_until(lambda: shell.text.count(COULD_NOT_CHECK) == 2, "a second warning")
    assert shell.files == []


def test_a_card_that_dies_leaves_the_line_and_a_working_terminal(shell, risky, either_way):
    shell.open_card(risky)
    shell.kill_checker()
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for(re.compile(rf"{COULD_NOT_CHECK}.*\nready> {re.escape(risky)}"))
    assert shell.files == []
    shell.send(ENTER)
    shell.wait_for_file("marker")
    shell.wait_for(re.compile(r"^ready>$", re.MULTILINE))
    shell.send("echo waiting | tr a-z A-Z; head -1 > heard" + ENTER)
    shell.wait_for("WAITING")
    shell.send("echoed" + ENTER)
    shell.wait_for("WAITING\nechoed")


def test_a_card_that_is_interrupted_clears_up_and_leaves_the_line_guarded(shell, risky, either_way):
    expect_a_clean_end(shell, risky, "SIGINT")


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP", "SIGQUIT"])
@pytest.mark.one_shell
def test_so_does_a_card_that_is_told_to_end(shell, risky, signal_name):
    expect_a_clean_end(shell, risky, signal_name)


def expect_a_clean_end(shell, risky, signal_name):
    modes = shell.output_of("stty -g")
    shell.open_card(risky)
    shell.kill_checker(signal.Signals[signal_name])
    shell.wait_for_line(risky)
    assert not shell.screen.cursor.hidden
    assert [row for row in shell.text.splitlines()[3:] if not row.startswith("caution")] == [PROMPT + risky]
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("n")
    assert shell.output_of("stty -g") == modes
    assert shell.files == []


def test_a_card_does_not_outlive_its_terminal(shell, risky):
    shell.open_card(risky)
    card = os.pidfd_open(shell.checker_pid)
    shell.process.close(force=True)
    assert select.select([card], [], [], PATIENCE_SECONDS)[0]
    os.close(card)
    assert shell.files == []


@pytest.mark.one_shell
def test_a_check_that_hangs_is_cut_off(shell):
    shell.patch_checker(
        "import re, shellguard.guard.assess, shellguard.hooks.shell.answer\n"
        "shellguard.hooks.shell.answer.TIMEOUT_SECONDS = 1\n"
        "shellguard.guard.assess.judge_here = lambda *_, **__: re.match('(a+)+b', 'a' * 34)"
    )
    shell.paste("touch marker")
    shell.wait_for_line("touch marker")
    shell.send(ENTER)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line("touch marker")
    assert "Error" not in shell.text
    assert shell.files == []
    shell.send(ENTER)
    shell.wait_for_file("marker")


@pytest.mark.one_shell
def test_an_open_card_outlives_the_hooks_time_limit(shell, risky):
    shell.open_card(risky)
    shell.kill_checker(signal.SIGALRM)
    shell.choose("r")
    shell.wait_for_file("marker")


def test_ctrl_c_gets_out_of_a_check_that_hangs_and_runs_nothing(shell, cold):
    shell.paste("touch marker")
    shell.wait_until(lambda: shell.processes_started, "the first check")
    shell.type_keys("-one")
    shell.wait_for_line("touch marker-one")
    shell.replace_checker("touch ../hanging; exec sleep 100")
    shell.send(ENTER)
    shell.wait_for_file("../hanging")
    shell.interrupt()
    assert shell.files_in_the_end() == []
    assert shell.output_of("echo heard >&2") == "heard"
