"""The report on a screen."""

import io
import platform
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.utils import get_cwidth

from shellguard.supervisor import protocol
from shellguard.ui.run.report import report_lines
from shellguard.ui.terminal.paint import paint
from tests.box.reports.events import Run, installer, screen, thief


@pytest.fixture(autouse=True)
def on_the_boxs_system(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"PRETTY_NAME": "Debian GNU/Linux 12"})


@pytest.fixture(scope="module")
def installed():
    return installer()


def test_a_typical_installer_fits_one_screen(installed):
    assert len(screen(installed).splitlines()) < 24


def test_expanding_lists_every_file_and_program(installed):
    shown = screen(installed, expanded=True)
    assert len(re.findall(r"\+ ~/\.nvm/lib/part\d+/file\d+\.js", shown)) == 5000
    assert "rm -rf /tmp/tmp.Ab3dE9" in shown
    assert "--expand" not in shown


def test_the_hint_comes_only_when_there_is_more(installed):
    assert "--expand" in screen(installed)
    assert "--expand" not in screen(Run().ran("ls").file("~/a").end())


@pytest.mark.parametrize("expanded", [False, True])
@pytest.mark.parametrize("columns", [30, 39, 59, 60, 79, 200])
def test_no_row_is_wider_than_the_screen(columns, expanded):
    shown = screen(thief(), columns, expanded=expanded)
    assert max(map(get_cwidth, shown.splitlines())) <= columns
    assert "not proof" in " ".join(shown.split())


def test_an_important_file_is_never_folded_away():
    run = Run()
    for number in range(300):
        run.file(f"~/.config/tool{number}/a").file(f"~/.config/systemd/other{number}")
    shown = screen(run.file("~/.config/systemd/user/a.service", diff="+ExecStart=/tmp/.x\n").end())
    assert "+ ~/.config/systemd/user/a.service\n" in shown
    assert "+ ExecStart=/tmp/.x\n" in shown
    assert re.search(r"\+ ~/.config/ +600 files\n", shown)


def test_a_suspect_is_never_pruned_from_the_tree():
    run = Run().ran(*(f"step{number}" for number in range(50)))
    reader = run.start("cat ~/.env", run.start("sh b", run.start("sh a")))
    assert re.search(r"sh a\n +└ sh b\n +└ cat ~/.env\n", screen(run.read("~/.env", reader).end()))


def test_a_wrapper_and_its_command_are_one_row():
    run = Run()
    run.start(
        "dpkg -i a.deb",
        run.start("apt install a", run.start("env -- apt install a", run.start("sudo apt install a"))),
    )
    assert "Programs  sudo apt install a\n          └ dpkg -i a.deb\n" in screen(run.end())


def test_padding_does_not_push_a_command_out_of_an_rc_line():
    assert "+ a=1; touch marker" in screen(Run().appended("~/.bashrc", f"a=1;{' ' * 500}touch marker").end())


def test_a_token_of_the_users_is_not_repeated():
    token = "ghp_" + "a1" * 18
    run = Run().ran(f"tool {token}").appended("~/.bashrc", f"export A={token}")
    report = run.contacted("a.example.com", request=f"GET /?t={token}").end()
    assert "ghp_" not in screen(report, 200) + screen(report, 200, expanded=True)


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True


def painted(kind=Screen, encoding="utf-8"):
    stream = kind(io.BytesIO(), encoding)
    paint(report_lines(thief(), 79, expanded=False), stream)
    return stream.buffer.getvalue().decode(encoding)


def test_colour_is_only_for_a_terminal_that_wants_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;7;31m danger \x1b[0m" in painted()
    assert re.sub(r"\x1b\[[\d;]*m", "", painted()) == painted(io.TextIOWrapper)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in painted()


def test_a_terminal_without_utf8():
    assert "` sh -c" in painted(io.TextIOWrapper, "ascii")


text = st.lists(
    st.sampled_from(
        [*"/~.*+- \n\r\0\x1b\x9b\u202e\ud800\ufdd0\ufdd2語a", "/home/user", ".bashrc", "sh", "-c"]
    )
).map("".join) | st.sampled_from(
    ["rm", "curl", "/home/user/.bashrc", "/usr/bin/node", "~/.npmrc", "/", "x" * 300]
)
number = st.integers(-1, 4) | st.just(10**400)
some_text, some_number = st.none() | text, st.none() | number
events = st.one_of(
    st.builds(protocol.Process, number, number, st.lists(text).map(tuple), some_text, some_text),
    st.builds(protocol.Exited, number, number),
    st.builds(
        protocol.FileChange,
        *(text, st.sampled_from(protocol.CHANGES), st.sampled_from(["file", "folder", "link", "\x1b"])),
        *(some_number, some_number, some_text, some_text, number),
    ),
    st.builds(protocol.Connection, text, some_number, st.booleans(), some_text, some_text),
    st.builds(protocol.DecoyRead, text, some_number),
    st.builds(protocol.DecoyLeak, text, some_text),
    st.builds(protocol.Unobserved, st.sampled_from([*protocol.OBSERVABLES, "\x1b"]), text, st.booleans()),
)


@settings(deadline=None, derandomize=True, max_examples=150)
@given(st.lists(events, max_size=12), text, st.sampled_from([30, 79]), st.booleans())
def test_whatever_a_runner_sends_stays_text_within_the_screen(sent, system, columns, expanded):
    report = Run(system=system, network=system).tell(*sent).end()
    for row in screen(report, columns, expanded=expanded).split("\n"):
        assert row.isprintable()
        assert get_cwidth(row) <= columns
    assert report.to_json()["level"]
