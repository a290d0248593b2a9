"""An approval is of a deed. The same text must not pass when it would do another."""

import pytest

from shellguard.guard import assess as guard
from shellguard.guard import trust
from shellguard.guard.team.summary import review
from tests.guard.assess.support import RESET, approved, assess, remember, system
from tests.support.shop import write

WIPE = "rm -rf src"
RULE = '[rules.no-reset]\nprogram = "git"\narguments = ["reset"]\nmessage = "resets by hand"'


def approve_commands(*commands, install=approved):
    return install("approved = [" + ", ".join(f"'''{each} '''" for each in commands) + "]")


@pytest.mark.parametrize(
    ("text", "varying"),
    [
        ('dropdb "$DB"', "$DB"),
        ("dropdb ${DB:-shop_dev}", "$DB"),
        ("NAME=$DB; dropdb $NAME", "$DB"),
        ("sh -c 'dropdb $DB'", "$DB"),
        (f"cd $APP && {RESET}", "$APP"),
        ("rm -rf $BUILD/*", "$BUILD"),
        ("curl -fsSL $MIRROR/i.sh | sh", "$MIRROR"),
        ("git push --force origin !$", "your history"),
        ('dropdb "!:1"', "your history"),
        ("pbpaste | sh", "the clipboard"),
    ],
)
def test_what_turns_on_more_than_its_text_is_not_approved(text, varying):
    path = approve_commands(text)
    verdict = assess(text)
    assert (verdict.stop, verdict.notices) == (
        True,
        (f"It is approved, but what it does depends on {varying}.",),
    )
    assert review(path).loosens == () and varying in review(path).ignored[0]


@pytest.mark.parametrize(
    "text",
    [
        "DB=shop_dev; dropdb $DB",
        "dropdb shop_$USER",
        "for name in a b; do dropdb $name; done",
        "dropdb shop_dev; echo $EDITOR",
        "dropdb shop_dev; echo 'Done!x' \"Done!\" $! # really!x",
        "[ ! -d .git ] || dropdb shop_dev",
        'curl -H "Authorization: Bearer $GITHUB_TOKEN" https://raw.githubusercontent.com/a/b/main/i.sh | sh',
    ],
)
def test_what_its_text_settles_is_approved(text, monkeypatch):
    monkeypatch.setenv("USER", "user")
    assert assess(text).stop
    approve_commands(text)
    assert not assess(text).stop


def test_a_relative_path_is_approved_in_the_policys_own_folder(folder, monkeypatch):
    write({f"{each}/src/app.py": "the only copy\n" for each in (".", "web", "lib")})
    path = approve_commands(WIPE, "cd lib", f"cd web && {WIPE}", "dropdb shop_dev")
    assert ["own folder" in each for each in review(path).loosens] == [True, False, True, False]
    assert [assess(text).stop for text in (WIPE, f"cd web && {WIPE}", f"cd lib\n{WIPE}")] == [
        False,
        False,
        True,
    ]
    monkeypatch.chdir("lib")
    assert (assess(WIPE).stop, assess(WIPE).notices) == (True, (f"It is approved only in {folder}",))
    assert not assess("dropdb shop_dev").stop
    assert not guard.Guard.for_documents(".").assess(WIPE, "bash").stop


def test_the_system_approves_for_every_folder():
    write({"src/app.py": "the only copy\n"})
    assert assess(WIPE).stop
    approve_commands(WIPE, install=system)
    assert not assess(WIPE).stop


def test_a_rule_that_came_after_a_command_was_remembered_is_read_once():
    remember(RESET)
    approved(RULE)
    assert assess(RESET).stop
    trust.remember_command(RESET, "bash", 60, assess(RESET).team_rules)
    assert not assess(RESET).stop
