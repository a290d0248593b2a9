"""A report says when a run wanted a terminal, or root."""

import pytest

from shellguard.supervisor.protocol import File, NoTerminal, Output, Process, Size, Unobserved
from tests.box.reports.events import Run, screen


@pytest.mark.parametrize(
    "said",
    [
        "the input device is not a TTY",
        "sudo: no tty present and no askpass program specified",
        "Error: stdin is not a terminal",
        "sh: 3: cannot open /dev/tty: No such device or address",
        "stty: 'standard input': Inappropriate ioctl for device",
        "EOFError: EOF when reading a line",
        "This wizard requires an interactive terminal",
        "could not open a new TTY",
        "Do you want to continue? [Y/n] Abort.",
        "Press ENTER to go on\nAborted",
    ],
)
def test_a_run_that_says_so_wanted_a_terminal(said):
    report = Run().tell(Output(f"{said}\n")).end(1)
    assert report.headline == "The run is inconclusive: it wanted a terminal, and exited with status 1."
    assert "--interactive" in report.caveats[0]
    assert report.to_json()["wanted_terminal"] is True


@pytest.mark.parametrize(
    "said",
    [
        "Open a new terminal to use it",
        "Now open a terminal and run it",
        "Restart your terminal",
        "no ttys left",
    ],
)
def test_advice_about_a_terminal_is_no_wish_for_one(said):
    assert not Run().tell(Output(f"{said}\n")).end().wanted_a_terminal


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('read -p "Name? " name; echo $name', True),
        ("echo Sure? && read -r answer", True),
        ("if read -r answer; then echo yes; fi", True),
        ("ls | while read -r name; do echo $name; done", False),
        ("read -r first <notes.txt", False),
        ("echo please read this; readlink x; read=1", False),
    ],
)
def test_a_read_in_the_paste_meets_the_closed_input(text, wanted):
    assert Run(text).end().wanted_a_terminal is wanted


def test_a_scripts_read_counts_only_if_the_run_failed():
    files = (File("install.sh", b"ask() {\n  read -r answer\n}\n"),)
    assert [Run(files=files).end(code).wanted_a_terminal for code in (0, 1)] == [False, True]


def test_a_run_that_did_without_one_is_not_doubted():
    report = Run().tell(NoTerminal()).end()
    assert report.wanted_a_terminal and not report.findings


def test_a_refused_host_stays_the_cause():
    report = Run().tell(NoTerminal()).contacted("example.com", allowed=False).end(1)
    assert report.headline == "The run is inconclusive: the box refused it example.com."


def test_a_run_that_had_a_terminal_wants_none():
    assert not Run("read x", terminal=Size(24, 80)).end(1).wanted_a_terminal


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("dpkg: error: requested operation requires superuser privilege", True),
        ("This script must be run as root", True),
        ("Please run it with sudo", True),
        ("Don't run this as root!", False),
        ("Do not run as root", False),
    ],
)
def test_a_run_that_wanted_root_is_told_of_sudo(said, wanted):
    report = Run().tell(Output(said)).end(2)
    assert ("it wanted root" in report.headline, "put sudo before it" in " ".join(report.caveats)) == (
        wanted,
    ) * 2


def test_a_bare_box_has_no_root_to_advise():
    run = Run().tell(Unobserved("files", "the paste is not root"), Output("must be run as root"))
    assert "put sudo" not in " ".join(run.end(1).caveats)


def test_programs_that_ran_as_root_are_named():
    run = Run().tell(Process(1, 0, ("uname",), as_root=False), Process(2, 0, ("tee", "/etc/x"), as_root=True))
    report = run.end()
    assert "as root: tee\n" in screen(report)
    assert [each["as_root"] for each in report.to_json()["processes"]] == [False, True]


@pytest.mark.parametrize(
    ("user", "as_root", "is_told"), [(0, False, True), (0, None, False), (501, False, False)]
)
def test_a_user_who_is_root_is_told_that_the_paste_was_not(monkeypatch, user, as_root, is_told):
    monkeypatch.setattr("os.geteuid", lambda: user)
    report = Run().tell(Process(1, 0, ("id", "-u"), as_root=as_root)).end()
    assert ("You are root" in " ".join(report.caveats)) is is_told
