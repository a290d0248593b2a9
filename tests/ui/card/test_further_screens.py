"""The screens behind `i`, `s` and `o`. The scripts are made up: nothing is fetched or run."""

import base64
import re
from datetime import datetime
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.utils import get_cwidth

from shellguard.analysis.analyser import check
from shellguard.analysis.explain.steps import explain
from shellguard.analysis.place import Machine, Place
from shellguard.analysis.verdict import Level
from shellguard.box.network import NetworkRequest
from shellguard.box.runner import RunnerError
from shellguard.guard.assess import Guard
from shellguard.guard.scripts.pinned import Pinned, Script, read_script
from shellguard.guard.scripts.store import Approval, Store, digest
from shellguard.guard.settings import UndoSettings
from shellguard.guard.subject import Subject
from shellguard.guard.team.in_force import Policies
from shellguard.guard.undo.plan import Gap, Plan, Why
from shellguard.ui.card.explain import ExplanationView
from shellguard.ui.card.inspect import ChangesView, SourceView, what_to_read
from shellguard.ui.card.keeping import in_words
from shellguard.ui.card.layout import CardView, Prompt
from shellguard.ui.card.question import (
    EXPAND_REPORT,
    ONLY_BACK,
    REMEMBER,
    SAVE_REPORT,
    SHOW_OUTPUT,
    key_menu,
    what_to_do,
)
from shellguard.ui.card.remember import how_long
from shellguard.ui.card.review import inspect_offer
from shellguard.ui.card.runners import RUNNER_PROMPT, project_offer, which_runner
from shellguard.ui.card.trials import network_question, observed
from shellguard.ui.terminal.prose import plain
from tests.guard.scripts.support import plan_of
from tests.support.terminal import CTRL_C, DOWN, ENTER, ESCAPE, PAGE_DOWN, PAGE_UP, PASTE_END, PASTE_START, UP
from tests.ui.card.cards import INSTALL, SEND, shown_question
from tests.ui.card.test_card_screens import assert_snapshot

TAB, SHIFT_TAB, HOME, END = "\t", "\x1b[Z", "\x1b[H", "\x1b[F"
STEPS = "".join(f"echo step {number}\n" for number in range(2, 40))
OLD = f"#!/bin/sh\n{STEPS}mkdir -p ~/.tool\n{STEPS}"
HIDDEN = f"echo {base64.b64encode(b'touch marker').decode()} | base64 -d | sh"
NEW = OLD.replace("mkdir -p ~/.tool", f"{HIDDEN}  # a\u200bb") + "curl https://cdn.example.com/more | sh\n"
TEAM = SimpleNamespace(name="team", boundary=SEND.meaning, on_this_machine=False)


def made_up(script=NEW, before=OLD, text=INSTALL):
    data, plan = script.encode(errors="surrogateescape"), plan_of(text)
    plan = plan._replace(
        place=plan.place._replace(is_root=False, machine=Machine("Linux", "6.1.0", "x86_64", 1000))
    )
    approval = before and Approval(digest(before.encode()), datetime(2026, 3, 1))
    fetched = Script(
        plan.downloads[0].transfer.request,
        plan.downloads,
        ("https://cdn.example.com/v2/i.sh",),
        data,
        digest(data),
        read_script(data, plan, plan.downloads, Policies()),
        approval,
        before and before.encode(),
    )
    return Pinned(plan, (fetched,), plan.unpinned, Store())


def reader(kind=SourceView, **options):
    pinned = made_up(**options)
    [script] = pinned.scripts
    return kind(script, pinned), what_to_read(script, 1, shows_changes=kind is ChangesView)


def subject_of(text):
    return Subject.of(Guard.load(), check(text))


def first_card(text):
    subject = subject_of(text)
    on_project = project_offer(TEAM, is_needed=False)
    question = what_to_do(
        subject.verdict, SEND, can_fix=False, inspect=inspect_offer(subject), on_project=on_project
    )
    return CardView(text, "bash", subject.verdict), question


def pinned_card(*, after_a_run=False, text=INSTALL, **options):
    subject = subject_of(text).with_scripts(made_up(text=text, **options))
    line, verdict = subject.line, subject.verdict
    if after_a_run:
        report = SimpleNamespace(
            level=Level.DANGER, headline="It read your SSH keys and tried to send them.", probe=None
        )
        verdict = verdict._replace(findings=(observed(report), *verdict.findings))
    view, minor = (
        CardView(line, "bash", verdict),
        (SHOW_OUTPUT, EXPAND_REPORT, SAVE_REPORT) * after_a_run,
    )
    if after_a_run:
        view.leave_room_above()
    return view, what_to_do(
        verdict, SEND, can_fix=False, inspect=inspect_offer(subject), minor=minor, pinning="pinned"
    )


def network():
    reason = "the text holds a GitHub token, which would really be used"
    return network_question(TEAM, NetworkRequest([reason], ["api.example.com", "packages"], []))


def runners():
    return Prompt(RUNNER_PROMPT), which_runner({"team": TEAM, "far": RunnerError("no ssh")}, has_more=True)


def explanation(text=INSTALL):
    verdict = check(text)
    return ExplanationView(explain(verdict, Place.here()._replace(folder="/srv/app")), verdict), ONLY_BACK


def remembering(script=None):
    subject = subject_of(INSTALL)
    return how_long(subject.with_scripts(made_up(script)) if script else subject)


def under(text, **policy):
    verdict = check(text)._replace(**policy)
    return CardView(text, "bash", verdict), what_to_do(verdict, SEND, can_fix=False)


def in_a_project(text, *gaps):
    verdict, plan = check(text), Plan(tuple("abcdefg"), of_git=("2 stashes",) * bool(gaps), gaps=gaps)
    question = what_to_do(
        verdict,
        SEND,
        can_fix=False,
        on_project=project_offer(TEAM, is_needed=True),
        minor=[REMEMBER],
        undo=in_words(plan, UndoSettings()),
    )
    return CardView(text, "bash", verdict), question


def of_a_team():
    [finding] = check(INSTALL).findings
    raised = finding._replace(policy="/srv/app/.shellguard.toml", link="https://wiki.example.com/shell")
    return under(INSTALL, findings=(raised,), notices=("/etc/shellguard/policy.toml, line 3: no such key.",))


SCREENS = {
    "explanation": explanation,
    "remember-command": remembering,
    "remember-script": lambda: remembering("curl -O https://cdn.example.com/tool\n"),
    "held": lambda: under("git status", held=True),
    "remote-only": lambda: under(INSTALL, held=True, remote_only=True),
    "team": of_a_team,
    "undo": lambda: in_a_project("git clean -fdx"),
    "undo-in-part": lambda: in_a_project(
        "git stash clear; sudo git clean -fdx; dropdb shop",
        Gap(Why.NO_ACCESS, "files that you may not read or write back, such as data/base"),
        Gap(Why.NO_FILE, "changes to a database server"),
    ),
    "inspect": lambda: first_card(INSTALL),
    "inspect-not-possible": lambda: first_card("curl -d a=b https://get.example.com/i.sh | sh"),
    "script": reader,
    "script-changes": lambda: reader(ChangesView),
    "script-python": lambda: reader(
        script="print(1)\n", before=None, text=INSTALL.replace("bash", "python3")
    ),
    "pinned": lambda: pinned_card(script=OLD),
    "pinned-danger": pinned_card,
    "after-a-run": lambda: pinned_card(script=OLD, after_a_run=True),
    "network": network,
    "runners": runners,
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen_on_24_rows(name):
    screens = []
    for columns in (40, 80):
        with shown_question(*SCREENS[name](), columns=columns, rows=24) as card:
            assert len(card.text.splitlines()) < 24
            screens += [f" {columns} columns ".center(columns, "="), card.text]
    assert_snapshot(name, "\n".join(screens))


@pytest.mark.parametrize(
    ("screen", "harmless"),
    [
        ("inspect", "edit"),
        ("script", "back"),
        ("network", "back"),
        ("runners", "back"),
        ("pinned", "edit"),
        ("remember-script", "back"),
        ("held", "edit"),
    ],
)
@pytest.mark.parametrize("noise", [*(f"{PASTE_START}{key}{PASTE_END}" for key in "iy1"), "yrid1\r"])
def test_neither_enter_nor_pasted_text_fetches_sends_or_runs(screen, harmless, noise):
    with shown_question(*SCREENS[screen]()) as card:
        assert card.choice(noise, ENTER) == harmless


@pytest.mark.parametrize(
    ("screen", "key", "choice"),
    [
        ("inspect", "i", "inspect"),
        ("script", "d", "changes"),
        ("script", ESCAPE, "back"),
        ("script", CTRL_C, "back"),
        ("network", "y", "send-with-network"),
        ("network", "s", "send"),
        ("network", ESCAPE, "back"),
        ("runners", "2", "pick"),
        ("remember-command", "3", "remember"),
        ("remember-command", ESCAPE, "back"),
        ("explanation", ESCAPE, "back"),
        ("remote-only", "r", "refused"),
        ("held", "r", "run"),
        ("after-a-run", "x", "expand-report"),
        ("after-a-run", "w", "save-report"),
        ("after-a-run", ESCAPE, "reject"),
    ],
)
def test_a_key_chooses(screen, key, choice):
    with shown_question(*SCREENS[screen]()) as card:
        assert card.choice(key) == choice


def test_a_graver_finding_of_the_paste_outlasts_pinning_with_its_marks():
    text = f"{INSTALL}; {HIDDEN}"
    subject = subject_of(text).with_scripts(made_up(OLD, text=text))
    line, verdict = subject.line, subject.verdict
    assert verdict.level is Level.DANGER
    assert [line[slice(*mark)] for mark in verdict.findings[0].marks] == ["base64 -d", "sh"]


def test_a_script_that_was_not_read_in_full_is_not_said_to_fetch_nothing():
    view, _ = reader(script="true\n" + "( " * 200 + "true" + " )" * 200)
    screen = "\n".join(plain(view.draw_whole(100)))
    assert "was not fully read" in screen and "the part that was not read fetches" in screen
    assert "No further download" not in screen and "^" not in screen


def test_after_a_run_a_long_paste_still_opens_at_its_risky_line():
    view, _ = pinned_card(script=OLD, after_a_run=True, text="true\n" * 30 + INSTALL)
    assert "31 │ command cat" in "\n".join(plain(view.draw([], 80, 24)))


def test_tab_jumps_to_each_finding_and_the_pagers_keys_move():
    with shown_question(*reader(), rows=24) as card:
        for key, wanted in [
            (TAB, r"40 │ echo .* # a<U\+200B>b\n +│ +\^.*finding 1 of.*│ touch marker"),
            (TAB, r"79 │ curl.*finding 2 of"),
            (SHIFT_TAB, r"40 │ echo.*finding 1 of"),
            (HOME, r"script  i.sh\n +from"),
            (DOWN, r"script  i.sh\n +sent to"),
            (UP, r"script  i.sh\n +from"),
            (END, r"79 │ curl"),
        ]:
            card.press(key)
            card.wait_until(lambda wanted=wanted: re.search(wanted, card.text, re.DOTALL))
        assert card.cell("echo").fg == "cyan"


def test_a_long_explanation_scrolls_to_its_last_step():
    with shown_question(*explanation(STEPS), rows=24) as card:
        assert " 1  │ echo step 2" in card.text and "below (PgDn)" in card.text
        card.press(END)
        card.wait_for("38  │ echo step 39")


def test_paging_either_way_skips_no_line():
    script = "".join(f"rm -r ~/folder-{number}\n" if number % 3 else "true\n" for number in range(60))
    with shown_question(*reader(script=script), rows=24) as card:
        for key, more in ((PAGE_DOWN, "PgDn"), (PAGE_UP, "PgUp")):
            seen = set(re.findall(r"(\d+) │", card.text))
            while more in (page := card.text):
                card.press(key)
                card.wait_until(lambda: card.text != page)
                seen.update(re.findall(r"(\d+) │", card.text))
            assert set(map(int, seen)) == set(range(1, 61))


@settings(deadline=None, database=None, max_examples=40)
@given(st.text(min_size=1), st.text(min_size=1), st.integers(30, 120), st.integers(8, 40), st.integers(0, 99))
def test_any_script_stays_text_and_fits_the_terminal(script, before, columns, height, scrolled):
    for kind in (SourceView, ChangesView):
        view, question = reader(kind, script=script, before=before)
        view.next_finding()
        view.scroll(scrolled)
        rows = plain(view.draw(key_menu(question.offers, question.highlighted, columns), columns, height))
        assert len(rows) <= height
        for row in rows + plain(view.draw_whole(columns)):
            assert get_cwidth(row) <= columns and not re.search("[\x00-\x1f\x7f-\x9f\u202e]", row)
