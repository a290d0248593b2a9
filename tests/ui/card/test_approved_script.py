"""A download that a policy approves with its sha256. Nothing is fetched, and nothing runs."""

from hashlib import sha256
from pathlib import Path

import pytest

from shellguard.analysis.scan import Scan
from shellguard.files import SettingsError
from shellguard.guard import trust
from shellguard.guard.assess import Guard, assess
from shellguard.guard.team import summary
from shellguard.guard.team.policy_file import parse_policy
from shellguard.ui.hint import hint
from shellguard.ui.listings.verdict import describe
from tests.ui.card.in_shells.support import configure
from tests.ui.card.test_review import HIDDEN, INSTALL, URL, user  # noqa: F401

SCRIPT = "touch marker\n"
HASH = sha256(SCRIPT.encode()).hexdigest()


def entry(command=INSTALL, script=SCRIPT):
    return f"{{ command = '{command}', sha256 = '{sha256(script.encode()).hexdigest()}' }}"


@pytest.fixture
def approve(user, home):  # noqa: F811
    def approve(*entries):
        path = home / ".shellguard.toml"
        path.write_text(f"version = 1\napproved = [{', '.join(entries)}]\n")
        trust.approve_policy(path, path.read_bytes())
        return user

    return approve


def test_the_saved_copy_runs_without_a_card(approve):
    pasting = approve(entry())
    assert "Enter fetches the approved script" in hint(assess(INSTALL, "bash"), 100, styled=False)
    assert pasting.fetches == 0
    decision = pasting.paste(INSTALL)
    assert decision.choice == "run" and decision.line.startswith("command cat ") and HASH in decision.line
    assert pasting.fetches == 1


@pytest.mark.parametrize(
    ("script", "why"), [("touch other\n", "has changed since your team approved it"), (None, "answered 404")]
)
def test_otherwise_the_card_opens_and_says_why(approve, capsys, script, why):
    pasting = approve(entry(), f"'{INSTALL}'")
    pasting.script = script
    assert pasting.paste(INSTALL, "e").choice == "edit"
    assert why in " ".join(capsys.readouterr().err.split())


def test_a_hash_waves_no_danger_through(approve):
    pasting = approve(entry(script=HIDDEN))
    pasting.script = HIDDEN
    assert pasting.paste(INSTALL, "e").choice == "edit"


def test_either_of_two_versions_runs(approve):
    assert approve(entry(script="true\n"), entry()).paste(INSTALL).choice == "run"


def test_another_approved_line_does_not_take_the_hash_away(approve):
    pasting = approve(entry(), "'dropdb shop_dev'")
    text = f"dropdb shop_dev\n{INSTALL}"
    assert pasting.paste(text).choice == "run"
    pasting.script = "touch other\n"
    assert pasting.paste(text, "e").choice == "edit"
    assert not assess("dropdb shop_dev", "bash").stop


def test_it_is_compared_under_relaxed_too(approve, home):
    approve(entry())
    configure(home, 'threat_model = "relaxed"')
    verdict = assess(INSTALL, "bash")
    assert verdict.stop and verdict.approved_script


@pytest.mark.parametrize("command", [f"curl -d x {URL} | sh", "dropdb shop_dev"])
def test_a_hash_that_cannot_be_checked_approves_nothing(approve, command):
    approve(entry(command))
    verdict = assess(command, "bash")
    assert verdict.stop and not verdict.approved_script and "only with a sha256, but" in verdict.notices[0]
    assert "still stops" in summary.review(".shellguard.toml").ignored[0]


def test_check_scan_and_the_summary_name_the_hash(approve):
    pasting = approve(entry())
    verdict = assess(INSTALL, "bash")
    assert f"only with the sha256 {HASH}" in describe(INSTALL, verdict)
    assert HASH in verdict.to_json()["notices"][0]
    assert HASH in summary.review(".shellguard.toml").loosens[0]
    Path("guide.md").write_text(f"```sh\n{INSTALL}\n```\n")
    (remark,) = Scan(lambda folder: Guard.for_documents(folder).assess).of([Path("guide.md")])
    assert not remark.stops and HASH in remark.excuse and pasting.fetches == 0


@pytest.mark.parametrize(
    "item",
    [
        "{ command = 'ls', sha256 = 'abc' }",
        "{ command = 'ls', sha256 = [] }",
        "{ command = 'ls', sha256 = 5 }",
        f"{{ command = 'ls', sha265 = '{HASH}' }}",
        f"{{ sha256 = '{HASH}' }}",
    ],
)
def test_a_slip_in_the_hash_is_an_error_and_no_open_approval(item):
    with pytest.raises(SettingsError, match=r"line 2: .*item 1 of approved"):
        parse_policy(f"version = 1\napproved = [{item}]".encode(), "policy.toml")
