"""A run that did not get to do its work, or was not seen doing it, never reads as clean."""

import platform

import pytest

from shellguard.supervisor.protocol import Output, Unobserved
from tests.box.reports.events import INSTALL, Run, screen


def after_failing(command, status, *, nested=False):
    run = Run()
    run.start(command, run.start("sh setup") if nested else 0, exits=status)
    return run.end()


def printing(text):
    return Run().tell(Output(text)).end()


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        (Run().end(None, "timed-out"), "it timed out"),
        (Run().end(0, "incomplete"), "it was cut off before its end"),
        (Run().report, "it was cut off before its end"),
        (Run().end(3), "it exited with status 3"),
        (
            Run(INSTALL).contacted("get.example.com", allowed=False).end(),
            "the box refused it get.example.com",
        ),
        (Run().contacted("a.example.com", reason="no route").end(), "it could not reach a.example.com"),
        (Run().contacted("a.example.com", None, allowed=False).end(), "the box refused it a.example.com"),
        (after_failing("curl -fs x", 22, nested=True), "a download failed (curl exited with status 22)"),
        (after_failing("npm install x", 1), "npm exited with status 1"),
        (printing("curl: (60) SSL problem\n"), "a download failed (curl: (60) SSL problem)"),
        (printing("bash: line 1: brew: command not found\n"), "the box has no brew"),
        (printing("./setup.sh: 4: unzip: not found\n"), "the box has no unzip"),
        (printing("zsh:1: command not found: brew\n"), "the box has no brew"),
        (printing("fish: Unknown command: brew\n"), "the box has no brew"),
        (Run().tell(Unobserved("files", "too many", True)).end(), "not all files were observed: too many"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_is_inconclusive_in_words_and_in_json(report, reason):
    as_json = report.to_json()
    assert as_json["headline"] == f"The run is inconclusive: {reason}."
    assert (as_json["level"], as_json["findings"][0]["rule"]) == ("caution", "inconclusive-run")
    assert screen(report).startswith(" caution  The run is inconclusive")


@pytest.mark.parametrize(
    "report",
    [
        after_failing("grep -q x ~/.bashrc", 1),
        after_failing("yes", 141),
        after_failing("gcc probe.c", 1, nested=True),
        printing("config: not found, so one is made\nWarning: cache: not found\n"),
        Run().contacted("a.example.com", reason="reset").contacted("a.example.com").end(),
        Run().contacted("a.example.com", None, allowed=False).contacted("a.example.com").end(),
    ],
)
def test_a_setback_that_is_none(report):
    assert report.to_json()["level"] == "clear"


def test_a_danger_leads_and_the_doubt_is_kept():
    report = Run().ran("rm -rf /usr").end(None, "timed-out")
    assert report.headline.startswith("It deletes /usr")
    assert report.headline.endswith("and it may do more than was seen.")
    assert "it timed out" in screen(report)


def test_what_is_not_observed_is_null_and_is_said():
    run = Run(observes=("files", "network", "decoys")).tell(Unobserved("processes", "strace is missing"))
    report = run.end().to_json()
    assert (report["processes"], report["files"], report["level"]) == (None, [], "note")
    assert report["headline"].endswith("but programs were not observed.")
    assert report["caveats"] == ["Not observed: programs (strace is missing)."]


def test_files_are_not_known_of_a_run_that_broke_off():
    report = Run().ran("ls").report.to_json()
    assert (report["files"], report["caveats"]) == (None, ["Not observed: files (the run broke off)."])


def test_a_runner_that_observes_nothing_gives_no_level():
    report = Run(observes=()).end().to_json()
    assert {report[key] for key in ("level", "findings", "processes", "files", "network", "decoys")} == {None}
    assert report["headline"].startswith("Only its output was observed")


@pytest.fixture
def on_debian(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"PRETTY_NAME": "Debian GNU/Linux 12"})


@pytest.mark.parametrize(
    ("run", "caveat"),
    [
        (Run(system="Debian GNU/Linux 12 (bookworm), amd64"), None),
        (Run(system="Ubuntu 24.04 LTS, x86_64"), "You are on Debian GNU/Linux 12 and the box is not"),
        (Run(system="Debian GNU/Linux 12, aarch64"), "Your processor is x86_64 and the box's is not"),
        (Run("brew install jq"), "The paste looks meant for macOS"),
        (Run("cp a ~/Library/Fonts/"), "The paste looks meant for macOS"),
        (Run().tell(Output("bash: env: command not found\n")), "You have env and the box does not"),
        (Run().tell(Output("bash: no-such-program: command not found\n")), None),
    ],
)
def test_how_the_box_differs(on_debian, run, caveat):
    assert [each[: len(caveat or "")] for each in run.end().caveats] == ([caveat] if caveat else [])


def test_a_mac_user_is_told_that_the_box_is_linux(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert Run().end().caveats[0].startswith("You are on macOS and the box runs Linux")
