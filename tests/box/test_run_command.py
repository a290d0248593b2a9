"""Where `shellguard run` takes its text from, and what it shows."""

import sys

import pexpect
import pyte
import pytest

from tests.box.support import DEADLINE_SECONDS, WITH_DEFAULT_SIGNALS


def test_text_from_standard_input_is_not_also_the_pastes_input(shellguard):
    assert shellguard.run(stdin="cat\necho after\n").stdout == "after\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_from_a_file(shellguard, tmp_path, encoding):
    (tmp_path / "script").write_text("echo café\n", encoding)
    assert shellguard.output("--file", tmp_path / "script") == "café\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_windows_line_ends_are_named(shellguard, tmp_path, encoding):
    script = tmp_path / "script"
    script.write_text("true\n", encoding, newline="\r\n")
    result = shellguard.run("--file", script)
    assert (result.returncode, "has Windows line ends" in " ".join(result.stderr.split())) == (127, True)
    script.write_text("true\n", encoding)
    assert "line ends" not in shellguard.run("--file", script).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" \n"], "nothing to run"),
        (["--file", "missing"], "cannot read missing: No such file"),
        (["--file", "/dev/zero"], "longer than 1 MiB"),
        (["--file", "script", "true"], "not allowed with"),
        (["--timeout", "0", "true"], "time-out must be above 0"),
        (["--timeout", "nan", "true"], "time-out must be above 0"),
        (["--network", "", "true"], "must be none, public or a list of hosts"),
        (["--network", "http://127.0.0.1/", "true"], "must be none, public or a list of hosts"),
        (["--allow-host", "127.0.0.1", "true"], "is not one HOST:PORT"),
        (["--with", "missing", "true"], "cannot send missing: No such file"),
        (["--get", "../out", "true"], "cannot get '../out'"),
        (["--interactive", "--json", "true"], "not allowed with"),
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
    monkeypatch.setenv("NO_COLOR", "1")
    text = r"printf '\033[2J\033[Hone\rtwo\033]0;title\a\n%38sshellguard: fake\n'; printf '語%.0s' {1..20}"
    with on_terminal(text, columns=40) as terminal:
        shown = terminal.read()
    assert b"\x1b" not in shown
    screen = pyte.Screen(40, 80)
    pyte.ByteStream(screen).feed(shown)
    rows = "\n".join(row.rstrip() for row in screen.display).rstrip().splitlines()
    assert rows[rows.index("│ one") :][:8] == [
        "│ one",
        "│ two",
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


@pytest.mark.parametrize("asker", ["user", "system"])
def test_under_paranoid_code_from_the_network_gets_no_box_on_this_machine(shellguard, tmp_path, asker):
    if asker == "user":
        shellguard.configure('threat_model = "paranoid"')
    else:
        (tmp_path / "policy.toml").write_text('version = 1\nthreat_model = "paranoid"')
        shellguard.env["SHELLGUARD_POLICY"] = str(tmp_path / "policy.toml")
    refused = shellguard.run("echo ran; curl -s http://127.0.0.1:9/script | sh")
    assert (refused.returncode, refused.stdout) == (125, "")
    assert "only to another machine" in refused.stderr
    assert shellguard.output("echo ran") == "ran\n"


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_run_is_logged(shellguard, flags):
    assert shellguard.run(*flags, "echo for-the-record; exit 3").returncode == 3
    assert "for-the-record" in shellguard("log").stdout
