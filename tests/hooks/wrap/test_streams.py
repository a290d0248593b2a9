"""Telling pastes from keys, and following the output, however the bytes are cut into reads."""

import pytest

from shellguard.hooks.wrap.listener import Listener, client_after
from shellguard.hooks.wrap.pastes import END, START, Paste, Splitter
from shellguard.hooks.wrap.screen import Screen
from shellguard.hooks.wrap.terminal import MARKS_OFF, MARKS_ON

ALTERNATE = b"\x1b[?1049h"


def cuts(data):
    return [[data[:at], data[at:]] for at in range(1, len(data))] + [[bytes([each]) for each in data]]


def split(reads, *, terminal_marks=True):
    splitter = Splitter(terminal_marks=terminal_marks)
    keys = b"".join(map(splitter.feed, reads))
    return keys, splitter.flush()


def test_a_paste_is_held_wherever_it_is_cut():
    for reads in cuts(b"a" + START + "é\rb".encode() + END + b"\r"):
        keys, paste = split(reads)
        assert (keys, paste.text, paste.keys_behind) == (b"a", "é\nb", b"\r")


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (START + b"a" + END + b"\rb\r" + END, "a\x1b[201~\nb\n"),
        (START + b"rm -r " + END + START + b"x" + END, "rm -r x"),
        (START + b"a" + END + b"\rtouch b\r", "a\ntouch b\n"),
        (START + b"never ends", "never ends"),
    ],
)
def test_marks_inside_a_paste_let_nothing_out(data, text):
    for reads in cuts(data):
        keys, paste = split(reads)
        assert (keys, paste.text, paste.keys_behind) == (b"", text, b"")


@pytest.mark.parametrize("inside", [END, END[:3] + END + END[3:]])
def test_no_end_mark_is_sent_inside_a_paste(inside):
    sent = Paste(b"a" + inside + b"\rb").for_program(wants_marks=True)
    assert sent.index(END) == len(sent) - len(END)


def test_esc_goes_on_and_may_yet_turn_out_to_start_a_paste():
    splitter = Splitter(terminal_marks=True)
    assert (splitter.feed(b"\x1b"), splitter.flush()) == (b"", b"\x1b")
    assert splitter.feed(START[1:] + b"a" + END) == b""
    assert splitter.flush() == Paste(b"a")


@pytest.mark.parametrize("terminal_marks", [True, False])
@pytest.mark.parametrize(
    "keys",
    [
        b"a",
        b"ls\r",
        b"\x7f" * 20,
        b"\x1b[A" * 9,
        b"\x1b[<0;12;5M",
        b"\x1b]11;rgb:00/11/22\x1b\\",
        b"\x1b[20~",
    ],
)
def test_keys_wait_for_nothing(keys, terminal_marks):
    assert split([keys], terminal_marks=terminal_marks) == (keys, b"")


def test_one_unmarked_line_is_a_paste_where_the_terminal_marks_none():
    assert split([b"touch a\r"], terminal_marks=False) == (b"", Paste(b"touch a\r", is_marked=False))


def test_marks_stay_on_outside_wherever_the_output_is_cut():
    for reads in cuts(MARKS_ON + b"a" + MARKS_OFF + b"b\x1b[?1;2004lc\x1bcd"):
        screen = Screen(keeps_marks_on=True)
        shown = b"".join(map(screen.follow, reads))
        assert shown == MARKS_ON.join([b"", b"a" + MARKS_OFF, b"b\x1b[?1;2004l", b"c\x1bc", b"d"])
        assert not screen.wants_marks


@pytest.mark.parametrize(
    ("output", "is_untouched"),
    [
        (MARKS_OFF + b"\r" + ALTERNATE + MARKS_ON, True),
        (ALTERNATE + b"\x1b[?1049l", False),
        (ALTERNATE + b"\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1005l", False),  # tmux
        (ALTERNATE + b"\x1b[22;0;0t\x1b[4l\x1b[?1h\x1b=\x1b[0m\x1b(B", False),  # screen
        (ALTERNATE + b"Killed\r\n$ ls\r\n" + MARKS_OFF + b"\r", False),
    ],
)
def test_only_a_full_screen_program_gets_pastes_untouched(output, is_untouched):
    for reads in cuts(output):
        screen = Screen(keeps_marks_on=True)
        for read in reads:
            screen.follow(read)
        assert screen.is_full_screen_program == is_untouched


@pytest.mark.parametrize(
    ("output", "is_untouched", "wants_marks"),
    [
        (b"Killed\r\n$ ", False, False),
        (b"Connection to db closed.\r\nroot@web:~# ", False, False),
        (b"Killed\r\n" + MARKS_ON + "two rows\r\n➜  code ".encode(), False, True),
        (b"Killed\r\nweb% " + MARKS_ON, False, True),
        (MARKS_ON + b"$ ", False, True),
        (MARKS_ON, True, True),
        (b"\x1b[?25l\r\n# \x1b[?25h", True, True),
        (b"\r\n# \x1b[2;3H", True, True),
        (b"\x1b[2;1H$ ", True, True),
    ],
)
def test_a_shell_is_known_on_the_screen_of_a_dead_program(output, is_untouched, wants_marks):
    for reads in cuts(ALTERNATE + MARKS_ON + b"~\r\n~\x1b[1;1H" + output):
        screen = Screen(keeps_marks_on=True)
        for read in reads:
            screen.follow(read)
        assert (screen.is_full_screen_program, screen.wants_marks) == (is_untouched, wants_marks)
        screen.follow(b"sleep 1\r\n")
        assert screen.is_full_screen_program == is_untouched


def test_a_dead_programs_marks_do_not_outlast_the_next_program():
    screen = Screen(keeps_marks_on=True)
    for read in (ALTERNATE + MARKS_ON + b"\x1b[1;1H", b"Killed\r\n$ ", ALTERNATE):
        screen.follow(read)
    assert (screen.is_full_screen_program, screen.wants_marks) == (True, False)


def test_the_row_is_drawn_again_without_its_questions():
    screen = Screen(keeps_marks_on=True)
    screen.follow(b"old\r\n\x1b]0;title\a\x1b[1m/ #\x1b[0m \x1b[6n")
    assert (screen.prompt, screen.row_again()) == ("/ # ", b"\r\x1b[1m/ #\x1b[0m ")


def behind_ssh(prompt, **fields):
    return Listener(prompt, False, False, False, False, False)._replace(**fields)


@pytest.mark.parametrize(
    ("listener", "text", "is_certain", "is_possible"),
    [
        (behind_ssh("me@web's password: "), "rm -r x\n", True, True),
        (behind_ssh("Enter passphrase for key '/k': "), "rm -r x", True, True),
        (behind_ssh("Password: "), "word\nrm -r x\n", False, True),
        (behind_ssh("Password: ", has_typed=True), "rm -r x", False, True),
        (behind_ssh("$ echo password: "), "rm -r x", False, True),
        (behind_ssh("Salasana: "), "rm -r x", False, True),
        (behind_ssh("$ "), "x\u201c9$(", False, True),
        (behind_ssh("$ sudo lsPassword: cpu 5%", is_multiplexer=True), "rm -r x", False, True),
        (behind_ssh("Enter PIN for 'card': "), "rm -r x", True, True),
        (behind_ssh("Checking exit code: "), "rm -r x", False, True),
        (behind_ssh("Fetching token: "), "rm -r x", False, True),
        (behind_ssh("Checking password policy: "), "rm -r x", False, True),
        (behind_ssh("Password> "), "a \u201cb\u201d c", False, True),
        (behind_ssh("Vault unseal> "), "a \u201cb\u201d c", False, True),
        (behind_ssh("> "), "one\xa0two\xa0three", False, True),
        (behind_ssh("me@token-1:~/secrets$ "), "rm -r x", False, False),
        (behind_ssh("[me@web secrets]# sudo "), "rm -r x", False, False),
        (behind_ssh("me@key ~/code (new-token)> "), "rm -r x", False, False),
        (behind_ssh("tokens=> "), "drop table a;", False, False),
        (behind_ssh("$ "), "reboot", False, False),
        (behind_ssh("$ ", reads_lines=True), "rm -r x", False, False),
        (behind_ssh("", wants_marks=True), "rm -r x", False, False),
    ],
)
def test_passwords(listener, text, is_certain, is_possible):
    assert listener.takes_as_password(text) == is_certain
    assert listener.may_take_as_password(text) == is_possible


@pytest.mark.parametrize(
    ("prompt", "wrapped", "clients"),
    [
        ("shop=# ", None, ("psql",)),
        ("MariaDB [shop]> ", None, ("mysql",)),
        ("127.0.0.1:6379> ", None, ("redis-cli",)),
        ("root@web:~# ", None, (None,)),
        ("", None, (None,)),
        ("   ...> ", None, ("sqlite3", None)),
        ("(x1...> ", None, ("sqlite3", None)),
        ("    -> ", None, ("mysql", None)),
        ("shop(# ", None, ("psql", None)),
        ("postgres@db:~$ ", "psql", (None, "psql")),
        ("root@db:~# ", "sqlite3", (None, "sqlite3")),
        ("db% ", "sqlite3", (None, "sqlite3")),
        ("root@db:~# sudo ", "sqlite3", ("sqlite3", None)),
        ("me@db shop# ", "psql", ("psql", None)),
    ],
)
def test_the_prompt_tells_the_language(prompt, wrapped, clients):
    assert behind_ssh(prompt).clients(wrapped) == clients


def test_a_client_is_remembered_until_another_prompt():
    last = None
    for prompt, client in [("sqlite> ", "sqlite3"), ("", "sqlite3"), ("   ...> ", "sqlite3"), ("~> ", None)]:
        last = client_after(prompt, last, has_typed=False)
        assert last == client
