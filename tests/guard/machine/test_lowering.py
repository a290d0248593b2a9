"""What may not become a note, even where nothing would be lost."""

import pytest

from shellguard.analysis.rules import MOST_OF_ONE_RULE
from shellguard.guard.assess import Guard
from tests.guard.machine.scratch import judged, level, write

pytestmark = pytest.mark.usefixtures("repository")


def test_a_danger():
    assert level("rm -rf ~") == "danger"


def test_a_caution_that_is_not_about_files():
    assert level("crontab -r") == level("dropdb shop") == "caution"


def test_a_move_that_breaks_the_system():
    assert level("sudo mv /etc/passwd kept") == "caution"


def test_a_verdict_that_is_to_be_relied_on_later():
    assert Guard.load(may_lower=False).assess("git reset --hard", "bash").stop
    assert Guard.load(may_lower=False).assess("rm -rf src", "bash").stop


@pytest.mark.parametrize(
    ("policy", "text"),
    [
        ('[levels]\ndiscards-work = "danger"', "git reset --hard"),
        ('[levels]\ndiscards-work = "caution"', "git reset --hard"),
        ('locked = ["discards-work"]', "git reset --hard"),
        ('[levels]\ndeletes-folder = "caution"', "rm -rf old"),
    ],
)
def test_what_a_team_insists_on(policy, text, tmp_path, monkeypatch):
    write({tmp_path / "policy.toml": f"version = 1\n{policy}\n"})
    monkeypatch.setenv("SHELLGUARD_POLICY", str(tmp_path / "policy.toml"))
    verdict = judged(text)
    assert verdict.stop and not verdict.notices


def test_a_step_beyond_those_that_are_listed():
    many = "".join(f"rm -rf ~/folder{number}\n" for number in range(MOST_OF_ONE_RULE))
    assert level(many) == "note"
    assert level(many + 'rm -rf ~/Documents/"$(pick)"') == "caution"
