import os
import subprocess
import sys
import termios

import pytest

from shellguard.analysis.analyser import check
from shellguard.setup.tour import STOPS
from tests.support.terminal import CTRL_C, ENTER, Terminal

PROMPT = "q leaves"
END = "That is the tour."

# The tour under a watch: whatever it looks up, connects to or starts is written down.
WATCHED = """
import os, sys
def watch(event, arguments):
    if event.startswith(("socket.get", "socket.conn", "socket.send", "subprocess", "os.system", "os.exec")):
        with open(os.environ["WATCH"], "a") as file:
            is_ours = any(name in str(arguments) for name in ("supervisor.session", "undo.journal"))
            print("box" if is_ours else (event, arguments), file=file)
sys.addaudithook(watch)
sys.argv[1:] = ["tour"]
{before}
from shellguard.cli import main
sys.exit(main())
"""
WITHOUT_BOX = """
import shellguard.box.runners.local as local
local._START_SUPERVISOR = "raise SystemExit('supervisor.session: no namespaces here')"
"""


class Tour(Terminal):
    def __init__(self, folder, *, before="", **env):
        self._watch, self.scratch = folder / "watch", folder / "scratch"
        self._watch.touch()
        self.scratch.mkdir()
        own = {"WATCH": str(self._watch), "TMPDIR": str(self.scratch), "TERM": "xterm", "LANG": "C.UTF-8"}
        argv = [sys.executable, "-c", WATCHED.format(before=before)]
        super().__init__(argv, env=os.environ | own | env, cwd=self.scratch, columns=80, rows=24)

    @property
    def deeds(self):
        return self._watch.read_text().splitlines()

    @property
    def prose(self):
        return " ".join(self.text.split())

    def reach(self, stop):
        self.wait_until(lambda: PROMPT in self.text.partition(f"{stop} of 5")[2], f"stop {stop}")

    def enter(self, stop):
        self.reach(stop)
        self.send(ENTER)

    def press(self, key, when):
        """Once `when` is the coach's line and the choices are below it, all on the screen."""

        def is_asked():
            below = "\n".join(self.screen.display).partition(when)[2]
            return "reject" in below and "?  explain" in below

        self.wait_until(is_asked, repr(when))
        self.send(key)

    def to_the_installer(self):
        self.enter(1)
        self.enter(2)
        self.press("f", "Press f")
        self.enter(3)
        self.press("n", "Cyrillic")
        self.enter(4)

    def finish(self, key="n"):
        self.enter(5)
        self.press(key, "deletes drafts")
        assert self.wait_for_exit() == 0


@pytest.fixture
def start(tmp_path, home):
    tours = []

    def start_tour(**options):
        tours.append(Tour(tmp_path, **options))
        return tours[0]

    yield start_tour
    with tours[0] as tour:
        assert set(tour.deeds) <= {"box"}
        assert not list(tour.scratch.iterdir())
        assert [path.name for path in home.rglob("*") if path.is_file()] in ([], ["config.toml"])


def test_each_example_is_what_the_tour_says_it_is():
    verdicts = [check(stop.paste) for stop in STOPS if not stop.has_a_project]
    assert [([each.rule for each in verdict.findings], verdict.stop) for verdict in verdicts] == [
        (["installs-package"], False),
        ([], True),
        (["look-alike-host"], True),
        (["download-and-run"], True),
    ]


def test_following_the_coach_tries_the_installer_in_a_box_here_whatever_the_settings(start, home):
    settings = home / ".config/shellguard/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text('version = 1\nthreat_model = "paranoid"\n')
    tour = start(SHELLGUARD_RUNNER="https://127.0.0.1:9")
    tour.to_the_installer()
    tour.press("i", "Press i")
    tour.wait_for("back to the card")
    tour.send("q")
    tour.press("s", "Did you spot it?")
    tour.press("n", "went for?")
    tour.enter(5)
    tour.press("p", "Press p")
    tour.wait_for('+ │ MUG = {"color"')
    tour.send("a")
    assert tour.wait_for_exit() == 0
    assert STOPS[-1].outcomes["apply"] in tour.prose
    assert '$ git commit --amend -m "Fix the login page"' in tour.text
    assert "│ 3, 2, 1, lift-off" in tour.text
    assert "It reads your AWS credentials" in tour.prose
    assert END in tour.text
    assert not tour.brackets_pastes


def test_choosing_to_send_and_run_everything_runs_nothing_here(start):
    tour = start()
    tour.enter(1)
    tour.enter(2)
    tour.press("r", "Press f")
    tour.enter(3)
    tour.press("s", "Cyrillic")
    tour.press("r", "turned down")
    tour.wait_for('Type "run"')
    assert tour.deeds == []
    tour.send("run" + ENTER)
    tour.enter(4)
    tour.press("s", "Press i")
    tour.press("r", "went for?")
    tour.finish("r")
    assert "│ 3, 2, 1, lift-off" in tour.text
    assert all(stop.outcomes["run"] in tour.prose for stop in STOPS)


def test_without_a_box_it_says_why_and_the_script_can_still_be_read(start):
    tour = start(before=WITHOUT_BOX)
    tour.to_the_installer()
    tour.press("s", "Press i to read the script before")
    tour.wait_for("shellguard: no box can be made here")
    tour.press("i", "Press i to read the script before")
    tour.wait_for("back to the card")
    tour.send("q")
    tour.press("e", "as a box would have shown")
    tour.finish()
    assert "The box is skipped:" in tour.text
    assert "no namespaces here" in tour.prose


def test_a_dumb_terminal_gets_numbered_questions(start):
    tour = start(TERM="dumb", before=WITHOUT_BOX)
    tour.enter(1)
    for stop in (2, 3, 4, 5):
        tour.enter(stop)
        tour.wait_until(lambda stop=stop: tour.text.count("Choose 1 to") == stop - 1)
        tour.send("n" + ENTER)
    assert tour.wait_for_exit() == 0
    assert "One letter is Cyrillic" in tour.text
    assert END in tour.text


@pytest.mark.parametrize(("key", "status"), [(CTRL_C, 130), ("q", 0), ("\x04", 0)])
def test_ctrl_c_rejects_a_card_and_at_a_prompt_it_leaves_the_terminal_as_it_was(start, key, status):
    tour = start()
    tour.enter(1)
    tour.enter(2)
    tour.press(CTRL_C, "Press f")
    tour.reach(3)
    tour.send(key)
    assert tour.wait_for_exit() == status
    assert termios.tcgetattr(tour.process.child_fd)[3] & termios.ECHO
    assert "4 of 5" not in tour.text
    assert "Traceback" not in tour.text


def test_without_a_terminal_it_is_a_page_to_read_in_any_encoding():
    done = subprocess.run(
        [sys.executable, "-m", "shellguard", "tour"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        text=True,
        check=True,
    )
    assert "There is no terminal here" in done.stdout
    assert done.stdout.count("Enter opens the card") == 4
    assert "\x1b" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) < 80


def test_ctrl_c_ends_a_run_in_the_box_and_the_tour_goes_on(start):
    tour = start(before="from shellguard.setup import tour; tour.INSTALLER = b'echo at work; sleep 60'")
    tour.to_the_installer()
    tour.press("s", "Press i")
    tour.wait_for("│ at work")
    tour.send(CTRL_C)
    tour.press("n", "went for?")
    tour.finish()
    assert "the box is thrown away" in tour.text


def test_ctrl_c_leaves_while_the_box_is_being_tested(start):
    slow = "lambda _: (print('at work', flush=True), time.sleep(60))"
    tour = start(before=f"import time; from shellguard.setup import tour; tour.self_test = {slow}")
    tour.enter(1)
    for stop, coach in ((2, "Press f"), (3, "Cyrillic")):
        tour.enter(stop)
        tour.press("n", coach)
    tour.wait_for("at work")
    tour.send(CTRL_C)
    assert tour.wait_for_exit() == 130
