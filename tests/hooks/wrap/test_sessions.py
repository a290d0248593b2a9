"""`shellguard wrap` over a real sshd. Whatever is pasted touches only markers in a scratch folder."""

import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import termios
from contextlib import closing
from pathlib import Path

import pytest

from shellguard.guard.log import store
from tests.box.support import children_of
from tests.hooks.wrap.conftest import PROMPT, WRAP
from tests.support.terminal import CTRL_C, ENTER, ESCAPE, PASTE_END, PASTE_START

SHELLS = ["bash --norc", "dash", "busybox sh"]
# A caution, whose second command is never reached.
FLAGGED = "touch ran; true || git reset --hard"
CARD = "n  reject"


def row(terminal):
    return terminal.screen.display[terminal.screen.cursor.y].rstrip()


def at_prompt(terminal, prompt=PROMPT):
    terminal.wait_until(lambda: row(terminal) == prompt, "an empty prompt")


def settle(terminal):
    """All that was sent before has run by then."""
    before = terminal.text.count("=42")
    terminal.send("echo =$((6*7))" + ENTER)
    terminal.wait_until(lambda: terminal.text.count("=42") > before)
    at_prompt(terminal)


def reject(terminal):
    terminal.wait_for(CARD)
    terminal.send("n")
    at_prompt(terminal)


def helpers_of(terminal):
    """The leader and the checker."""
    return sorted(children_of(terminal.process.pid), key=lambda each: os.getsid(each) != each)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_routine_paste_goes_on_and_a_flagged_one_waits_for_r(logged_in, scratch, shell):
    terminal = logged_in(shell)
    terminal.paste("touch one\ntouch two", then=ENTER)
    terminal.wait_until((scratch / "two").exists)
    settle(terminal)
    assert (scratch / "one").exists()
    assert "200~" not in terminal.text

    terminal.paste(f"touch first\n{FLAGGED}\n", then=ENTER)
    terminal.wait_for("Pasted into web-1")
    terminal.wait_for("r  send to web-1")
    assert not re.search("run here|project|remember|inspect", terminal.text)
    reject(terminal)
    settle(terminal)
    assert not {"first", "ran"} & set(os.listdir(scratch))

    terminal.paste(FLAGGED, then=ENTER)
    terminal.wait_for(CARD)
    terminal.send("r")
    terminal.wait_until((scratch / "ran").exists)
    assert [each["decision"] for each in store.read().entries] == ["reject", "run"]


def test_production_takes_the_word(logged_in, scratch):
    terminal = logged_in(host="shop-prod-1")
    terminal.paste(FLAGGED, then=ENTER)
    terminal.wait_for("in production")
    terminal.send("r")
    terminal.wait_for("to send it to shop-prod-1")
    assert not (scratch / "ran").exists()
    terminal.send("run" + ENTER)
    terminal.wait_until((scratch / "ran").exists)


@pytest.mark.parametrize("shell", ["bash --norc", "dash"])
def test_a_fix_reaches_the_line_and_does_not_run(logged_in, scratch, shell):
    terminal = logged_in(shell)
    terminal.paste("touch \u201cfixed\u201d\n")
    terminal.wait_for(CARD)
    terminal.send("f")
    at_prompt(terminal, f'{PROMPT} touch "fixed"')
    assert not (scratch / "fixed").exists()
    terminal.send(ENTER)
    terminal.wait_until((scratch / "fixed").exists)


def test_a_fix_of_several_lines_is_not_sent_to_a_shell_that_would_run_them(logged_in, scratch):
    terminal = logged_in("dash")
    terminal.paste("touch \u201cone\u201d\ntouch two\n")
    terminal.wait_for("show the repaired text")
    terminal.send("f")
    terminal.wait_for("nothing found")
    reject(terminal)
    settle(terminal)
    assert not (scratch / "one").exists()


def test_an_edited_text_is_judged_again(logged_in, scratch):
    terminal = logged_in("dash")
    terminal.paste(f"{FLAGGED}\n")
    terminal.wait_for(CARD)
    terminal.send("e")
    terminal.wait_for("edit, then Enter>")
    terminal.send("; touch edited" + ENTER)
    terminal.wait_until(lambda: CARD in terminal.text and "; touch edited" in terminal.text)
    assert not (scratch / "ran").exists()
    terminal.send("r")
    terminal.wait_until((scratch / "edited").exists)


def test_an_end_mark_in_a_paste_lets_nothing_out(logged_in, scratch):
    terminal = logged_in()
    terminal.paste(f"true{PASTE_END}\ntouch ran\n")
    terminal.wait_for("control characters")
    reject(terminal)
    settle(terminal)
    assert not (scratch / "ran").exists()


def test_typing_is_not_judged_and_unmarked_lines_are(logged_in, scratch):
    terminal = logged_in()
    terminal.send(f"touch first\r{FLAGGED}\r")
    reject(terminal)
    terminal.send(FLAGGED + ENTER)
    terminal.wait_until((scratch / "ran").exists)
    assert not (scratch / "first").exists()
    assert len(store.read().entries) == 1


def test_output_waits_for_the_card(logged_in, scratch):
    terminal = logged_in("dash")
    waits = "for n in $(seq 600); do [ -e go ] && break; sleep 0.1; done"
    terminal.send(f"({waits}; echo late-$((1+1)); touch said) &" + ENTER)
    settle(terminal)
    terminal.paste(FLAGGED)
    terminal.wait_for(CARD)
    (scratch / "go").touch()
    terminal.wait_until((scratch / "said").exists)
    assert "late-2" not in terminal.text
    terminal.send("n")
    terminal.wait_for("late-2")


def test_a_huge_paste_arrives_whole(start, scratch):
    text = "".join(f"line {number} of the data\n" for number in range(30_000))
    program = f"stty raw -echo; printf '\\033[?1049hready'; head -c {len(text)} > got"
    terminal = start(*WRAP, "sh", "-c", program)
    terminal.wait_for("ready")
    terminal.paste(text)
    assert terminal.wait_for_exit() == 0
    assert (scratch / "got").read_text() == text


def test_vim_gets_a_paste_untouched(logged_in, scratch):
    terminal = logged_in()
    terminal.send("vim -u NONE -N -i NONE -n --cmd 'set t_RK=' notes" + ENTER)  # pyte fails at that query
    terminal.wait_for("[New]")
    terminal.send("i")
    terminal.paste(FLAGGED)
    terminal.wait_for(FLAGGED)
    terminal.send(ESCAPE + ":wq" + ENTER)
    terminal.wait_until(lambda: PROMPT in row(terminal))
    assert (scratch / "notes").read_text() == FLAGGED + "\n"
    terminal.paste(FLAGGED)
    terminal.wait_for(CARD)


@pytest.mark.parametrize(("shell", "is_remote"), [("dash", False), ("dash", True), ("bash --norc", True)])
def test_the_shell_is_guarded_after_vim_is_killed(start, logged_in, scratch, shell, is_remote):
    terminal = logged_in(shell) if is_remote else start(*WRAP, shell)
    at_prompt(terminal)
    terminal.send("vim -u NONE -N -i NONE -n --cmd 'set t_RK=' notes" + ENTER)
    terminal.wait_for("[New]")
    terminal.send("i" + ENTER)
    terminal.send("# ")
    at_prompt(terminal, "#")
    terminal.paste(FLAGGED)
    terminal.wait_for(f"# {FLAGGED}")
    terminal.send(ESCAPE + ":call system('kill -9 ' . getpid())" + ENTER)
    terminal.wait_until(lambda: row(terminal).endswith(PROMPT))
    terminal.send_blind(PASTE_START + FLAGGED + PASTE_END)  # vim has left the cursor hidden
    terminal.wait_for(CARD)
    terminal.send("r")
    terminal.wait_until(lambda: CARD not in terminal.text)
    terminal.send("\n")
    terminal.wait_until((scratch / "ran").exists)


def test_a_shell_in_an_inner_tmux_is_guarded(start, scratch):
    terminal = start(*WRAP, "tmux", "-S", "socket", "-f", "/dev/null", "new", f"PS1='{PROMPT} ' dash")
    try:
        terminal.wait_for(PROMPT)
        terminal.paste(f"{FLAGGED}\ntrue\n")
        terminal.wait_for(CARD)
        terminal.send("n")
        terminal.wait_until(lambda: PROMPT in terminal.text and "[0]" in terminal.screen.display[-1])
        assert not (scratch / "ran").exists()
    finally:
        subprocess.run(["tmux", "-S", scratch / "socket", "kill-server"], check=True)


@pytest.mark.parametrize("is_remote", [True, False])
def test_a_password_that_looks_like_a_command_goes_straight_on(start, ssh, scratch, is_remote):
    password = "git reset --hard \u201c$('"
    asks = 'stty -echo; printf "[sudo] password for me: "; read -r word; printf %s "$word" > got'
    words = ssh(f"sh -c {shlex.quote(asks)}") if is_remote else ("sh", "-c", asks)
    terminal = start(*WRAP, *words)
    terminal.wait_for("password for me:")
    terminal.paste(password, then=ENTER)
    assert terminal.wait_for_exit() == 0
    assert (scratch / "got").read_text() == password
    assert "reset" not in terminal.text
    assert not store.read().entries


def test_a_paste_at_an_unknown_prompt_is_held_but_not_shown(start, ssh, scratch):
    asks = 'stty -echo; printf "Say it "; read -r word; printf %s "$word" > got'
    terminal = start(*WRAP, *ssh(f"sh -c {shlex.quote(asks)}"))
    terminal.wait_for("Say it")
    terminal.paste("git reset --hard\n")
    terminal.wait_for("may be a password")
    assert "reset" not in terminal.text
    terminal.send("r")
    assert terminal.wait_for_exit() == 0
    assert (scratch / "got").read_text() == "git reset --hard"
    assert not store.read().entries


def test_sshs_own_question_is_asked_and_answered(start, ssh, scratch):
    program, *rest = ssh()
    terminal = start(*WRAP, program, "-o", f"UserKnownHostsFile={scratch}/known", *rest)
    terminal.wait_for("(yes/no")
    terminal.paste("yes", then=ENTER)
    terminal.wait_for(PROMPT)


@pytest.mark.parametrize("is_remote", [True, False])
def test_sqlite_is_pasted_sql(start, ssh, scratch, is_remote):
    with closing(sqlite3.connect(scratch / "shop.db")) as database:
        database.execute("create table orders (id)")
    (scratch / "shop.db").chmod(0o666)
    terminal = start(*WRAP, *(ssh("sqlite3 shop.db") if is_remote else ("sqlite3", "shop.db")))
    at_prompt(terminal, "sqlite>")
    terminal.paste("DROP TABLE orders;", then=ENTER)
    terminal.wait_for("drops the table orders")
    terminal.send("n")
    at_prompt(terminal, "sqlite>")
    terminal.paste("select 'rows: ' || count(*) from orders where id > 0;", then=ENTER)
    terminal.wait_for("rows: 0")


def test_a_client_is_still_known_on_a_row_without_its_prompt(start):
    terminal = start(*WRAP, "bash", "--norc")
    at_prompt(terminal)
    terminal.send("sqlite3 shop.db" + ENTER)
    at_prompt(terminal, "sqlite>")
    terminal.paste("select 1;\n")
    terminal.wait_for("select 1;")
    terminal.paste("DROP TABLE orders;")
    terminal.wait_for("drops the table orders")


def test_a_shell_inside_a_client_is_pasted_shell(start):
    terminal = start(*WRAP, "sqlite3", "shop.db", PS1="root@db:~# ")
    at_prompt(terminal, "sqlite>")
    terminal.send(".shell dash" + ENTER)
    at_prompt(terminal, "root@db:~#")
    terminal.paste(FLAGGED)
    terminal.wait_for("discards your uncommitted changes")


def test_one_line_that_is_only_damaged_is_not_logged(start):
    terminal = start(*WRAP, "dash")
    at_prompt(terminal)
    terminal.paste("echo \u201cone two\u201d")
    reject(terminal)
    assert not store.read().entries


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_checker_that_dies_or_hangs_lets_nothing_through_and_ends_nothing(start, scratch, fault):
    program = "import shellguard.hooks.wrap.session as s; s.TIMEOUT_SECONDS = 3; s.wrap(['dash'])"
    terminal = start(sys.executable, "-c", program) if fault == signal.SIGSTOP else start(*WRAP, "dash")
    at_prompt(terminal)
    os.kill(helpers_of(terminal)[1], fault)
    terminal.paste("touch ran\n")
    terminal.wait_for("could not be checked")
    while "not sent" not in terminal.text:  # a key that comes too early is dropped
        terminal.send("n")
        terminal.read(0.6)
    at_prompt(terminal)
    settle(terminal)
    assert not (scratch / "ran").exists()
    if fault == signal.SIGKILL:
        terminal.paste(FLAGGED)
        terminal.wait_for(CARD)


def test_resizing_ctrl_c_and_the_exit_status(logged_in):
    terminal = logged_in()
    terminal.process.setwinsize(20, 70)
    terminal.send("for n in $(seq 600); do stty size | grep 70 && break; sleep 0.1; done" + ENTER)
    terminal.wait_for("20 70")
    terminal.send("sh -c 'echo asleep-$((1+1)); exec sleep 50'" + ENTER)
    terminal.wait_for("asleep-2")
    terminal.send(CTRL_C)
    at_prompt(terminal)
    terminal.send("exit 7" + ENTER)
    assert terminal.wait_for_exit() == 7
    assert not terminal.brackets_pastes


def test_sshs_escapes_suspend_and_end_the_session(start, ssh):
    terminal = start("dash", "-i", PS1="here$ ")
    at_prompt(terminal, "here$")
    modes = termios.tcgetattr(terminal.process.child_fd)
    terminal.send(shlex.join([*WRAP, *ssh()]) + ENTER)
    at_prompt(terminal)
    terminal.send("~\x1a")
    at_prompt(terminal, "here$")
    assert "Stopped" in terminal.text
    assert termios.tcgetattr(terminal.process.child_fd) == modes
    assert not terminal.brackets_pastes
    terminal.send("fg" + ENTER)
    terminal.wait_until(lambda: terminal.brackets_pastes)
    settle(terminal)
    terminal.paste(FLAGGED)
    reject(terminal)
    terminal.send(ENTER + "~.")
    at_prompt(terminal, "here$")
    terminal.send("echo status=$?" + ENTER)
    terminal.wait_for("status=255")
    assert termios.tcgetattr(terminal.process.child_fd) == modes


@pytest.mark.parametrize("has_card", [False, True])
def test_the_terminal_is_put_back_after_sigkill(start, has_card):
    terminal = start("dash", "-i", PS1="here$ ")
    at_prompt(terminal, "here$")
    modes = termios.tcgetattr(terminal.process.child_fd)
    terminal.send(f"PS1='{PROMPT} ' {shlex.join(WRAP)} dash" + ENTER)
    at_prompt(terminal)
    if has_card:
        terminal.paste(FLAGGED)
        terminal.wait_until(lambda: CARD in terminal.text and terminal.takes_keys)
    (session,) = children_of(terminal.process.pid)
    os.kill(session, signal.SIGKILL)
    terminal.wait_until(lambda: not terminal.brackets_pastes and not terminal.screen.cursor.hidden)
    assert termios.tcgetattr(terminal.process.child_fd) == modes
    terminal.send("echo =$((6*7))" + ENTER)
    terminal.wait_for("=42")


def test_it_ends_by_the_commands_signal_even_with_a_card_up(start):
    terminal = start(*WRAP, "dash")
    at_prompt(terminal)
    terminal.paste(FLAGGED)
    terminal.wait_for(CARD)
    (command,) = children_of(helpers_of(terminal)[0])
    os.kill(command, signal.SIGKILL)
    terminal.wait_for_exit()
    assert terminal.process.signalstatus == signal.SIGKILL
    assert "the paste was not sent" in terminal.text
    assert not terminal.screen.cursor.hidden


def test_without_a_terminal_it_becomes_the_command():
    script = 'echo $$ "$@"; cat; exit 9'
    with subprocess.Popen([*WRAP, "sh", "-c", script, "sh", "--", "-h"], stdin=-1, stdout=-1) as process:
        assert process.communicate(b"data")[0] == b"%d -- -h\ndata" % process.pid
    assert process.returncode == 9


def test_a_missing_command_is_told_as_by_a_shell(start):
    terminal = start(*WRAP, str(Path("no-such-program").absolute()))
    assert terminal.wait_for_exit() == 127
    assert "command not found" in terminal.text.replace("\n", "")


def test_a_prompt_behind_a_pipe_is_said_to_be_unguarded(start):
    terminal = start("sh", "-c", f"{shlex.join(WRAP)} dash | cat")
    terminal.wait_for("pastes are not guarded")


def test_a_mark_that_is_split_between_reads(logged_in):
    terminal = logged_in("dash")
    for piece in (PASTE_START[:3], PASTE_START[3:] + FLAGGED[:9], FLAGGED[9:] + "\r" + PASTE_END[:2], "201~"):
        terminal.send(piece)
        terminal.read(0.05)
    terminal.wait_for("discards your uncommitted changes")
