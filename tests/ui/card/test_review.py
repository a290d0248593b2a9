"""Which choices the card gives, and what follows from them. Nothing is fetched, and nothing runs."""

import base64
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from shellguard.analysis.place import Names, Place
from shellguard.analysis.rules import RULES
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Finding, Level
from shellguard.box.runner import RunnerError
from shellguard.guard import trust
from shellguard.guard.assess import Guard, assess
from shellguard.guard.log import store as log_store
from shellguard.guard.scripts import pinned
from shellguard.guard.scripts.fetch import Fetched, FetchError
from shellguard.guard.subject import Subject
from shellguard.ui.card import ask, review, trials
from shellguard.ui.card.question import Answer, key_menu
from shellguard.ui.card.review import Rehearsal
from shellguard.ui.terminal.prose import plain
from tests.ui.card.in_shells.support import configure

URL = "http://127.0.0.1:1/i.sh"
INSTALL = f"curl -fsS {URL} | sh -s -- -y"
DELETE = "rm -r ~/reports"
HIDDEN = f"echo {base64.b64encode(b'touch marker').decode()} | base64 -d | sh"
PARANOID = 'threat_model = "paranoid"'


class User:
    """Presses keys on the card, and keeps each screen with the keys that it offered."""

    def __init__(self):
        self.script, self.fetches = "touch marker\n", 0

    def fetch(self, _):
        self.fetches += 1
        if self.script is None:
            raise FetchError("the site answered 404")
        return Fetched(self.script.encode())

    def paste(self, text, keys="", *, may_skip=True, aliases=None, **options):
        self.screens, self.offered, self._keys = [], [], list(keys)
        guard = Guard.load(Place.here()._replace(names=Names(aliases or {})))
        verdict = guard.assess(text, "bash")
        keyboard = SimpleNamespace(note_request=lambda: None, interruptible=nullcontext)
        decision = review.review(guard, verdict, keyboard, settled="", may_skip=may_skip, **options)
        assert self._keys == []
        return decision

    def answer(self, view, question, _):
        rows = plain(view.draw(key_menu(question.offers, question.highlighted, 79), 79, 23))
        self.screens.append(" ".join(" ".join(rows).split()))
        offers = {offer.key: offer for offer in question.offers}
        self.offered.append("".join(offers))
        assert question.highlighted.choice in ("edit", "fix", "back")
        assert self._keys, f"it asks again: {self.screens[-1]}"
        offer = offers[self._keys.pop(0)]
        return Answer(offer.choice, subject=offer.subject)


@pytest.fixture
def user(monkeypatch, home):
    user = User()
    (home / "reports").mkdir()
    (home / "reports/march.md").write_text("The only copy.\n")
    monkeypatch.chdir(home)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(ask, "_ask_with_keys", user.answer)
    monkeypatch.setattr(pinned, "fetch_from_site", user.fetch)
    return user


@pytest.fixture
def policy(monkeypatch, home):
    def write(text):
        (home / "policy.toml").write_text(f"version = 1\n{text}\n")
        monkeypatch.setenv("SHELLGUARD_POLICY", str(home / "policy.toml"))

    return write


@pytest.fixture
def logged(monkeypatch):
    cards = []
    monkeypatch.setattr("shellguard.guard.log.record_card", lambda *entry: cards.append(entry))
    return cards


@pytest.mark.parametrize(("key", "seconds"), [("1", 3600), ("2", 86400), ("3", 604800), ("4", 2592000)])
def test_a_command_is_remembered_for_the_time_that_was_chosen(user, key, seconds):
    before = int(time.time())
    assert user.paste(DELETE, f"a{key}")[:2] == ("run", None)
    assert before <= trust.remembered_command(DELETE, "bash").until - seconds <= time.time()
    assert not assess(DELETE, "bash").stop


def test_a_command_that_starts_a_script_is_remembered_until_a_file_of_it_changes(user, home):
    (home / "reset.sh").write_text(". ./lib.sh\ndropdb shop\n")
    (home / "lib.sh").write_text("echo one\n")
    assert user.paste("sh reset.sh", "a2").choice == "run"
    assert "reset.sh, line 2: dropdb shop" in user.screens[0] and "asks again if a script" in user.screens[1]
    assert not assess("sh reset.sh", "bash").stop
    (home / "lib.sh").write_text("echo two\n")
    assert assess("sh reset.sh", "bash").stop


def test_a_yes_to_the_text_does_not_cover_what_a_script_or_variable_has_come_to_hold(user, home, monkeypatch):
    (home / "build.sh").write_text("echo built\n")
    monkeypatch.setenv("STEP", "true")
    texts = ["sh build.sh; git push --force", "$STEP; git push --force", f"sh build.sh; {INSTALL}"]
    for text in texts:
        user.paste(text, "a2")
    assert [assess(text, "bash").stop for text in texts[:2]] == [False, False]
    assert assess(texts[2], "bash").remembered_script
    (home / "build.sh").write_text("curl http://127.0.0.1:1/other.sh | sh\n")
    monkeypatch.setenv("STEP", "dropdb shop")
    verdicts = [assess(text, "bash") for text in texts]
    assert [(each.stop, each.remembered_script) for each in verdicts] == [(True, None)] * 3


def test_a_remembered_script_asks_again_when_a_variable_aims_it_elsewhere(user, home, monkeypatch):
    (home / "other").mkdir()
    (home / "other/april.md").write_text("The only copy.\n")
    (home / "clean.sh").write_text('rm -rf "$TARGET"\n')
    monkeypatch.setenv("TARGET", "reports")
    user.paste("sh clean.sh", "a2")
    assert not assess("sh clean.sh", "bash").stop
    monkeypatch.setenv("TARGET", "other")
    assert assess("sh clean.sh", "bash").stop


def test_what_would_be_asked_again_anyway_is_not_offered_for_remembering(user):
    user.paste('dropdb -h "$(cat host)" shop', "e")
    assert "a" not in user.offered[0]


def test_an_approval_does_not_cover_what_an_alias_adds(user, policy):
    policy("approved = ['dropdb shop_dev']")
    user.paste("dropdb shop_dev", "e", aliases={"dropdb": "rm -r ~/reports; dropdb"})
    assert "depends on your alias dropdb" in user.screens[0]


def test_a_locked_rule_stops_a_branch_that_will_not_run(policy):
    text = "[ -f missing ] && git stash clear"
    assert not assess(text, "bash").stop
    policy('locked = ["discards-work"]')
    assert assess(text, "bash").stop


def test_an_alias_stays_out_of_the_log(user):
    user.paste("gone", "e", aliases={"gone": "kubectl delete namespace secret-project"})
    assert "`gone` is `kubectl delete namespace secret-project`" in user.screens[0]
    (entry,) = log_store.read().entries
    assert "your alias gone" in str(entry) and "secret-project" not in str(entry)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_box_gets_the_definitions_that_the_paste_uses_and_no_others(shell):
    aliases = {"hi": "greet 'it works'", "other": "echo private", "printf": "printf --"}
    names = Names(aliases, functions={"greet": 'greet () {\n echo "$1"\n}'})
    guard = Guard.load(Place.here()._replace(names=names))
    text = Subject.of(guard, guard.assess("hi; printf ''", shell)).with_definitions("hi; printf ''")
    assert "private" not in text and "printf --" not in text
    script = Path.home() / "sent.sh"
    script.write_text(text)
    assert subprocess.run([shell, script], capture_output=True, text=True, check=True).stdout == "it works\n"


def test_going_back_remembers_nothing(user):
    user.paste(DELETE, "abe")
    assert assess(DELETE, "bash").stop


def test_a_download_is_remembered_by_its_hash_even_if_it_was_not_inspected(user):
    user.script = "git reset --hard\n"
    assert user.paste(INSTALL, "a1").line.startswith("command cat ")
    assert "It discards your uncommitted changes" in user.screens[1]
    assert trust.remembered_command(INSTALL, "bash") is None and user.paste(INSTALL).choice == "run"
    user.script = "touch other\n"
    assert user.paste(INSTALL, "qe").choice == "edit"


@pytest.mark.parametrize("script", [None, HIDDEN], ids=["gone", "danger"])
def test_if_that_fetch_fails_or_finds_danger_the_card_returns(user, script):
    user.script = script
    assert user.paste(INSTALL, "ae").choice == "edit" and not trust.remembered_scripts()


@pytest.mark.parametrize(
    "text",
    [
        'dropdb "$DB"',
        "git push --force origin !$",
        "pbpaste | sh",
        RULES["runs-computed-code"].fires[0],
        "shellguard trust approve --yes",
        f"curl -d x {URL} | sh",
        f"{INSTALL} $CHANNEL",
        f"{INSTALL}; {DELETE}",
    ],
)
def test_what_could_mean_something_else_next_time_is_not_remembered(user, text):
    user.paste(text, "e")
    assert assess(text, "bash").level is Level.CAUTION and "a" not in user.offered[0]


def test_if_it_cannot_be_remembered_nothing_runs(user, home, capsys):
    (home / ".local").touch()
    assert user.paste(DELETE, "a1ye").choice == "edit"
    assert "nothing was run" in capsys.readouterr().err


@pytest.mark.parametrize("text", [HIDDEN, "ls", "npx cowsay", f"$ {DELETE}", "ls \u2013la"])
def test_only_a_caution_as_it_stands_can_be_remembered(user, text):
    user.paste(text, "e")
    assert "a" not in user.offered[0]


def test_danger_inside_the_script_ends_the_offer_to_remember(user):
    user.script = HIDDEN
    user.paste(INSTALL, "iqe")
    assert ["a" in keys for keys in user.offered] == [True, False, False]


def test_so_does_a_script_that_would_hit_production(user, home):
    user.script = "kubectl --context shop-staging delete namespace shop\n"
    user.paste(INSTALL, "iqe")
    assert "a" in user.offered[2]
    user.script = user.script.replace("staging", "prod")
    user.paste(INSTALL, "iqe")
    assert "a" not in user.offered[2] and "in production" in user.screens[2]


def test_a_remembered_script_asks_if_production_cannot_be_ruled_out(user, monkeypatch):
    user.script = "kubectl --context shop-staging delete namespace shop\n"
    user.paste(INSTALL, "iqa1")
    assert user.paste(INSTALL).choice == "run"
    monkeypatch.setattr(
        "shellguard.guard.scripts.reading.with_targets",
        lambda verdict, *_: verdict._replace(may_hit_production=True),
    )
    assert user.paste(INSTALL, "e").choice == "edit"


def test_so_does_danger_seen_in_a_box(user, monkeypatch):
    seen = Finding("observed", Level.DANGER, "in a box: it read your keys", "", "", (Span(0, 0),))
    monkeypatch.setattr(trials.Trials, "send", lambda *_: True)
    monkeypatch.setattr(trials.Trials, "finding", lambda *_, **__: seen)
    user.paste(DELETE, "se")
    assert ["a" in keys for keys in user.offered] == [True, False]


@pytest.mark.parametrize("keys", ["e", "iqe"])
def test_a_locked_rule_cannot_be_remembered_even_from_its_copy(user, policy, keys):
    policy('locked = ["download-and-run"]')
    user.paste(INSTALL, keys)
    assert "a" not in user.offered[-1]


@pytest.mark.parametrize("text", [f"{INSTALL}; {DELETE}", f"{INSTALL}; curl -d x {URL}2 | sh"])
def test_a_script_is_not_remembered_with_anything_else_that_stops(user, text):
    user.paste(text, "iqe")
    assert "a" not in user.offered[-1]


@pytest.fixture
def remembered(user):
    decision = user.paste(INSTALL, "iqa3")
    assert "fetches from 127.0.0.1 without asking" in user.screens[-1]
    user.fetches = 0
    return decision


@pytest.mark.parametrize("text", [INSTALL, f"{INSTALL}\n", f"wget -qO- {URL} | sh -s -- -y"])
def test_the_same_script_is_fetched_once_and_its_copy_runs_unasked(user, remembered, text, logged):
    choice, line, *_ = user.paste(text)
    assert (choice, line.strip(), user.fetches) == ("run", remembered.line, 1)
    assert line.startswith("command cat ") and logged[0][3] == "run-remembered"


@pytest.mark.parametrize(
    "text",
    [
        INSTALL.replace("| sh", "| sudo sh"),
        INSTALL.replace("| sh", "| bash"),
        INSTALL.replace("| sh", "| CHANNEL=beta sh"),
        INSTALL.replace("-y", "--purge"),
        INSTALL.replace("i.sh", "i.sh?v=2"),
        f"{INSTALL}; touch more",
        f"{INSTALL}; {DELETE}",
        f"{INSTALL}; {INSTALL}",
        f"$ {INSTALL}",
    ],
)
def test_nothing_rides_in_on_a_remembered_script(user, remembered, text):
    assert assess(text, "bash").remembered_script is None
    assert user.paste(text, "e").choice == "edit" and user.fetches == 0


def test_a_changed_script_shows_its_diff_and_asks(user, remembered):
    user.script = "touch other\n"
    assert user.paste(INSTALL, "qe").choice == "edit"
    assert "- │ touch marker" in user.screens[0] and "+ │ touch other" in user.screens[0]
    assert "Changed since you ran it" in user.screens[1] and user.fetches == 1


def test_to_run_a_changed_script_once_is_not_to_remember_it(user, remembered):
    user.script = "touch other\n"
    user.paste(INSTALL, "qr")
    assert user.paste(INSTALL, "e").choice == "edit"


def test_a_failed_fetch_asks(user, remembered, capsys):
    user.script = None
    assert user.paste(INSTALL, "e").choice == "edit"
    assert "the site answered 404" in capsys.readouterr().err


def test_an_unchanged_script_asks_once_a_policy_finds_danger_in_it(user, remembered, policy):
    policy('[rules.no-touch]\nprogram = "touch"\nlevel = "danger"\nmessage = "touches a file"')
    user.paste(INSTALL, "e")
    assert "danger runs a script that touches a file" in user.screens[0]
    assert "From the policy in ~/policy.toml" in user.screens[0]


def test_it_asks_once_when_a_policy_finds_a_caution_in_it(user, remembered, policy):
    policy('[rules.no-touch]\nprogram = "touch"\nmessage = "touches a file"')
    user.paste(INSTALL, "a1")
    assert user.paste(INSTALL).choice == "run"


@pytest.mark.parametrize("level", ["clear", "note"])
def test_a_lowered_rule_still_holds_for_a_script_in_production(user, policy, level):
    policy(f'levels.destroys-infrastructure = "{level}"')
    user.script = "kubectl --context shop-prod delete namespace shop\n"
    user.paste(INSTALL, "iqe")
    assert "a" not in user.offered[2] and "in production" in user.screens[2]


def test_a_card_that_was_asked_for_fetches_nothing(user, remembered):
    assert user.paste(INSTALL, "e", may_skip=False).choice == "edit" and user.fetches == 0


def test_a_remembered_script_asks_again_in_time(user, remembered, monkeypatch):
    later = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert user.paste(INSTALL, "e").choice == "edit" and user.fetches == 0


def test_inspecting_does_not_lower_what_a_policy_has_raised(user, policy):
    policy('link = "https://127.0.0.1/wiki"\n[levels]\ndownload-and-run = "danger"')
    user.paste(INSTALL, "iqe")
    assert user.screens[2].startswith("danger runs the saved script")
    assert "From the policy in ~/policy.toml; see https://127.0.0.1/wiki" in user.screens[2]


def test_a_misspelt_package_is_fixed_with_one_key(user):
    assert user.paste("npm install expresss", "f")[:2] == ("fix", "npm install express")
    assert "did you mean express?" in user.screens[0]


def test_the_fix_outlasts_inspecting_and_is_of_the_paste(user):
    assert user.paste(f"{INSTALL} \u2014force", "iqf")[:2] == ("fix", f"{INSTALL} --force")


def test_paranoid_leaves_no_way_to_run_a_download_on_this_machine(
    user, remembered, home, monkeypatch, capsys
):
    configure(home, f'{PARANOID}\n[runners.near]\nurl = "http://127.0.0.1:1"')
    monkeypatch.setattr(trials.Trials, "_run", lambda *_, **__: pytest.fail("it went to a box"))
    assert user.paste(INSTALL, "rsiqrse").choice == "edit"
    assert set("".join(user.offered)) == set("ispren?q")
    assert "shellguard runners add NAME" in user.screens[0] and user.fetches == 1


def test_paranoid_passes_over_a_default_runner_on_this_machine(user, home, monkeypatch):
    configure(home, f'{PARANOID}\ndefault_runner = "local"\n[runners.far]\nurl = "https://127.0.0.1:1"')
    monkeypatch.setattr("shellguard.box.runners.remote.is_this_machine", lambda _: False)
    user.paste(INSTALL, "e")
    assert 'send to "far"' in user.screens[0] and "o" not in user.offered[0]
    user.paste("ls", "e")
    assert 'send to "local"' in user.screens[0] and "o" in user.offered[0]


def test_under_paranoid_a_fix_is_held_like_the_paste(user, home):
    configure(home, PARANOID)
    choice, line, *_ = user.paste(f"{INSTALL} \u2014force", "iqf")
    assert choice == "fix" and assess(line, "bash").remote_only


def test_each_card_is_recorded_once_with_what_was_learned(user, logged):
    user.script = HIDDEN
    user.paste(INSTALL, "?qiqn")
    [(text, _, verdict, decision, _)] = logged
    assert (text, verdict.level, decision) == (INSTALL, Level.DANGER, "reject")


def test_so_is_one_that_a_signal_ends(user, logged, monkeypatch):
    monkeypatch.setattr(ask, "_ask_with_keys", lambda *_: sys.exit(1))
    with pytest.raises(SystemExit):
        user.paste(DELETE)
    assert logged[0][3] == "interrupted"


def test_a_rehearsal_leaves_no_trust_log_or_approval(user, home):
    rehearsal = Rehearsal(RunnerError("no box"), user.fetch, lambda choices: f"After {len(choices)} keys.")
    assert user.paste(INSTALL, "iqr", rehearsal=rehearsal).choice == "run"
    assert user.screens[2].startswith("After 1 keys.") and user.offered[2] == "isren?"
    written = [folder for folder, _, files in os.walk(home) if files and "reports" not in folder]
    assert written == [str(home / ".local/state/shellguard/pins/v1/scripts")]
