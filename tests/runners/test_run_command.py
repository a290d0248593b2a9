"""Where `shellguard run` takes its text from, and what it shows."""

import io
import sys

import pexpect
import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellguard.ui.box_output import BoxOutput
from tests.runners.support import DEADLINE_SECONDS, WITH_DEFAULT_SIGNALS


def test_text_from_standard_input_is_not_also_the_pastes_input(shellguard):
    assert shellguard.run(stdin="cat\necho after\n").stdout == "after\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_from_a_file(shellguard, tmp_path, encoding):
    (tmp_path / "script").write_text("echo café\n", encoding)
    assert shellguard.output("--file", tmp_path / "script") == "café\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" \n"], "nothing to run"),
        (["--file", "missing"], "cannot read missing: No such file"),
        (["--file", "/dev/zero"], "longer than 1 MiB"),
        (["--file", "script", "true"], "not allowed with"),
        (["--timeout", "0", "true"], "time-out must be above 0"),
        (["--timeout", "nan", "true"], "time-out must be above 0"),
    ],
)
def test_bad_input(shellguard, arguments, cause):
    result = shellguard.run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def on_terminal(text, columns=80):
    program, *arguments = [*WITH_DEFAULT_SIGNALS, sys.executable, "-m", "shellguard", "run", text]
    return pexpect.spawn(program, arguments, dimensions=(40, columns), timeout=DEADLINE_SECONDS)


def test_every_row_of_output_is_behind_the_gutter(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    text = r"printf '\033[2J\033[Hone\rtwo\033]0;title\a\n%38sshellguard: fake\n'; printf '語%.0s' {1..20}"
    with on_terminal(text, columns=40) as terminal:
        shown = terminal.read()
    assert b"\x1b" not in shown
    screen = pyte.Screen(40, 40)
    pyte.ByteStream(screen).feed(shown)
    rows = "\n".join(row.rstrip() for row in screen.display).rstrip().splitlines()
    assert rows[rows.index("│ one") :] == [
        "│ one",
        "│ two^[]0;title^G",
        "│",
        "│ shellguard: fake",
        "│ " + "語" * 19,
        "│ 語",
        "shellguard: exit status 0; the box is",
        "  gone",
    ]


def test_ctrl_c_on_a_terminal_leaves_nothing_running(sleeper):
    with on_terminal(str(sleeper)) as terminal:
        sleeper.wait_until_running()
        terminal.sendintr()
        assert b"interrupted" in terminal.read()
        assert terminal.wait() == 130
    assert not sleeper.pids()


def shown(pieces, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    output = BoxOutput(stream)
    for piece in pieces:
        output.write(piece)
    output.close()
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("a\r\nb\tc", "a\nb\tc"),
        ("bad\rgood", "bad\ngood"),
        ("bad\b\b\b", "bad^H^H^H"),
        ("\x1b]52;c;aGk=\x07", "^[]52;c;aGk=^G"),
        ("\x1b\x1b[m[2J", "^[[2J"),
        ("\x9b2J\u202e", "<U+009B>2J<U+202E>"),
        ("cut \x1b[3", "cut ^[[3"),
    ],
)
def test_output_stays_text(output, text):
    assert shown([output]) == text


def test_a_terminal_without_utf8_gets_escapes_not_a_crash():
    assert shown(["café"], "ascii") == "caf\\xe9"


@given(st.lists(st.text("\x1b[];0m\r\n\x07\x9b\ud800a")))
def test_no_control_gets_through_however_the_output_is_split(pieces):
    assert shown(pieces).replace("\n", "").isprintable()
    assert shown(pieces) == shown(["".join(pieces)])
