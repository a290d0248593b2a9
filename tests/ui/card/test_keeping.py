"""What the card promises of an undo, and what `r` does about it. Nothing is run."""

# ruff: noqa: F811

import os
import threading

import pytest

from shellguard.guard import trust
from shellguard.guard.undo import keep, records
from shellguard.guard.undo.plan import make
from shellguard.ui.card import keeping
from tests.ui.card.in_shells.support import configure
from tests.ui.card.test_review import DELETE, INSTALL, user  # noqa: F401

PROMISE = "can be undone: keeps 1 file for 7 days"
NO_COPY = "no copy could be kept"


def kept_files(decision):
    states = ((each.path, each.before) for each in records.load(decision.kept.id).changes)
    return [os.path.basename(path) for path, state in states if state and state.kind == "file"]


def before_each_answer(monkeypatch, user, action):
    def answer(*arguments):
        action()
        return user.answer(*arguments)

    monkeypatch.setattr("shellguard.ui.card.ask._ask_with_keys", answer)


@pytest.mark.parametrize("keys", ["r", "a1"])
def test_the_copy_is_promised_made_and_told_of(user, keys, capsys):
    assert kept_files(user.paste(DELETE, keys)) == ["march.md"]
    assert PROMISE in user.screens[0]
    assert capsys.readouterr().out.endswith("kept 1 file: `shellguard undo` brings it back\n")


def test_nothing_is_copied_without_a_run(user):
    user.paste(DELETE, "e")
    assert records.shelf().ids() == []


def test_the_plan_is_made_anew_at_r(user, home, monkeypatch):
    (home / "tidy.sh").write_text("rm -r reports\n")

    def change():
        (home / "reports/april.md").write_text("Since the card came.\n")
        (home / "notes.md").write_text("notes\n")
        (home / "tidy.sh").write_text("rm -r reports notes.md\n")

    before_each_answer(monkeypatch, user, change)
    assert kept_files(user.paste("sh tidy.sh", "r")) == ["notes.md", "april.md", "march.md"]


def test_a_saved_script_is_planned_for_also_when_it_is_remembered(user):
    user.script = "echo more >> ~/reports/march.md\n"
    assert kept_files(user.paste(INSTALL, "iqa1")) == ["march.md"]
    assert "undone" not in user.screens[0] and "keeps 1 file" in user.screens[2]
    assert kept_files(user.paste(INSTALL)) == ["march.md"]


@pytest.mark.parametrize("keys", ["r", "a1"])
def test_if_the_copy_fails_nothing_runs_and_nothing_is_remembered(user, keys):
    os.makedirs(os.path.dirname(records.shelf().folder))
    with open(records.shelf().folder, "w"):
        pass
    assert user.paste(DELETE, f"{keys}be").choice == "edit"
    assert NO_COPY in user.screens[-2] and trust.remembered_command(DELETE, "bash") is None
    decision = user.paste(DELETE, f"{keys}y")
    assert (decision.choice, decision.kept) == ("run", None)


def test_less_than_was_promised_is_asked_about(user, home, monkeypatch):
    configure(home, "[undo]\nsize_mib = 1")
    before_each_answer(monkeypatch, user, lambda: (home / "reports/film.mov").write_bytes(bytes(2 << 20)))
    assert user.paste(DELETE, "rbe").choice == "edit" and records.shelf().ids() == []
    assert PROMISE in user.screens[0] and "only part of this can be undone" in user.screens[1]
    assert "too large" in user.screens[2]
    assert kept_files(user.paste(DELETE, "r")) == ["march.md"]  # the card has said so this time


def test_ctrl_c_returns_to_the_card(user, monkeypatch, capsys):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(keep, "_keep_files", interrupted)
    assert user.paste(DELETE, "re").choice == "edit"
    assert "nothing has run" in capsys.readouterr().err
    assert os.listdir(records.shelf().folder) == [".gitignore"]


def test_a_plan_that_hangs_holds_up_no_card_and_promises_nothing(user, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(make, "make_plan", lambda *_: released.wait() and None)
    monkeypatch.setattr(keeping, "seconds_allowed", lambda *_: 0)
    monkeypatch.setattr(keeping, "_SECONDS_AT_R", 0)
    try:
        assert user.paste(DELETE, "rbe").choice == "edit"
    finally:
        released.set()
    assert keeping.UNDECIDED in user.screens[0] and "no time" in user.screens[1]


def test_a_plan_that_is_late_for_the_first_frame_is_on_the_card_by_the_time_keys_count(user, monkeypatch):
    monkeypatch.setattr(keeping, "seconds_allowed", lambda *_: 0)
    monkeypatch.setattr(keeping, "_BEHIND_THE_FIRST_FRAME", 60)
    user.paste(DELETE, "e")
    assert PROMISE in user.screens[0]


def test_the_settings_count_and_broken_ones_do_not_break_r(user, home):
    configure(home, "[undo]\nenabled = false")
    assert user.paste(DELETE, "r").kept is None and "undo is turned off" in user.screens[0]
    configure(home, "[undo]\ndays = 1")
    assert user.paste(DELETE, "r").kept and "for 1 day" in user.screens[0]
    configure(home, "[undo")
    assert user.paste(DELETE, "r").kept
