"""A text is walked once, whatever is then done with it. Nothing is fetched, and the box is a stand-in."""

import io
import signal
import sys
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from shellguard import cli
from shellguard.analysis.effects.walker import Walker
from shellguard.guard.scripts.fetch import Fetched
from shellguard.supervisor.protocol import OBSERVABLES, Ended, Exited, Process, Started
from shellguard.ui.card.question import Answer
from shellguard.ui.terminal.keyboard import Keyboard
from tests.guard.assess.support import approved, configure, switch_context

INSTALL = "curl -fsS http://127.0.0.1:1/i.sh | sh"
SCRIPT = "kubectl delete namespace shop\nnpm install left-pad\ngit reset --hard\n"
DELETE = 'rm -r ~/reports "$OLD/x"; kubectl delete namespace shop; git reset --hard'


class Box:
    """Runs nothing, and reports a command that is worth a caution."""

    name, boundary, advice, remote, on_this_machine = "box", "a stand-in", None, False, True

    def warm_up(self):
        pass

    def run(self, job, **_):
        yield Started("bash", None, "/home/user", job.network, OBSERVABLES)
        yield Process(1, 0, ("git", "reset", "--hard"), "/usr/bin/git", "/home/user")
        yield Exited(1, 0)
        yield Ended("finished", 0, False)


@pytest.fixture
def walks(monkeypatch, home):
    """How often each text has been walked. What a box observed is walked too, but is no text."""
    counts, start = Counter(), Walker.__init__

    def counted(walker, text, *more):
        counts.update([text] if text else [])
        start(walker, text, *more)

    monkeypatch.setattr(Walker, "__init__", counted)
    (home / "shop").mkdir()
    monkeypatch.chdir(home / "shop")
    switch_context("shop-dev")
    return counts


@pytest.fixture
def shellguard(monkeypatch, capsys):
    def run(*arguments, text=""):
        monkeypatch.setattr(sys, "argv", ["shellguard", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        status, printed = cli.main(), capsys.readouterr()
        assert status in (0, 1), printed.err
        return printed

    return run


@pytest.fixture
def card(monkeypatch, shellguard):
    keys = []

    def press(view, question, keyboard):
        key = keys.pop(0)
        [offer] = (offer for offer in question.offers if offer.key == key)
        return Answer(offer.choice, subject=offer.subject)

    def open_card(text, pressed, *options):
        keys.extend(pressed)
        answer = shellguard("hook", "card", "bash", *options, text=text).out
        assert keys == []
        return answer

    keyboard = SimpleNamespace(note_request=lambda: None, interruptible=nullcontext)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(signal, "alarm", lambda _: 0)
    monkeypatch.setattr(Keyboard, "borrowed", lambda: nullcontext(keyboard))
    monkeypatch.setattr("shellguard.ui.card.ask._ask_with_keys", press)
    monkeypatch.setattr("shellguard.ui.card.runners.choose_runner", lambda *_, **__: Box())
    monkeypatch.setattr("shellguard.guard.scripts.pinned.fetch_from_site", lambda _: Fetched(SCRIPT.encode()))
    return open_card


@pytest.mark.parametrize("comments", ["--comments", "--no-comments"])
def test_through_facts_an_explanation_and_two_runs_in_a_box(walks, card, comments):
    assert card(DELETE, "?qssxe", comments).endswith("edit")
    assert walks == {DELETE: 1}


def test_where_the_place_makes_a_difference_the_text_alone_is_one_more_reading(walks, card, monkeypatch):
    monkeypatch.setenv("OLD", "old")
    card(DELETE, "?qssxe")
    assert walks == {DELETE: 2}


def test_a_look_that_runs_out_of_time_does_not_wave_through_what_the_hint_stopped(walks, card, monkeypatch):
    assert card("cp a.env .env", "") == "run"
    monkeypatch.setenv("SHELLGUARD_LOOK_SECONDS", "1e-9")
    assert card("cp a.env .env", "e").endswith("edit")


def test_a_mangled_paste_and_its_repair_are_one_walk_each(walks, card):
    card(f"$ {DELETE}", "?qsf")
    assert walks == {f"$ {DELETE}": 1, DELETE: 1}


def test_a_box_takes_a_hash_for_a_comment_so_that_is_another_reading(walks, card):
    card(f"{DELETE} # all", "sse", "--no-comments")
    assert walks == {f"{DELETE} # all": 2, DELETE: 1}  # and its repair, without the comment


def test_so_are_a_fetched_script_and_the_lines_that_run_its_copy(walks, card):
    """But for the line that runs here: the plan for an undo reads it in place, for the card and at `r`."""

    def walked_again():
        return [number for text, number in walks.items() if number > 1 and "/pins/" not in text]

    assert "run-instead" in card(INSTALL, "siq?qssssa1")
    assert {INSTALL, SCRIPT} < walks.keys() and not walked_again() and max(walks.values()) == 3
    walks.clear()
    assert "run-instead" in card(INSTALL, "")
    assert {INSTALL, SCRIPT} < walks.keys() and not walked_again() and max(walks.values()) == 2


@pytest.mark.parametrize("command", ["check", "explain"])
@pytest.mark.parametrize("threat_model", ["relaxed", "standard", "paranoid"])
def test_through_a_command_under_settings_and_a_policy(walks, shellguard, command, threat_model):
    configure(f'threat_model = "{threat_model}"')
    approved(f"approved = ['{DELETE}']")
    assert "deletes the namespace shop" in shellguard(command, DELETE).out
    assert walks == {DELETE: 1}


@pytest.mark.parametrize("threat_model", ["standard", "paranoid"])
def test_through_a_run_and_its_report(walks, shellguard, monkeypatch, threat_model):
    configure(f'threat_model = "{threat_model}"')
    monkeypatch.setattr("shellguard.cli.run.choose_runner", lambda *_, **__: Box())
    assert "discards your uncommitted changes" in shellguard("run", "--json", DELETE).out
    assert walks == {DELETE: 1}
