import json

import pytest

from shellguard.box.reports import save_report
from shellguard.errors import ShellGuardError
from shellguard.supervisor.protocol import File, Output
from tests.box.reports.events import Run, thief


def test_each_report_gets_a_private_file_of_its_own(home):
    report = thief()
    paths = [save_report(report) for _ in range(3)]
    assert len({*paths}) == 3
    for path in paths:
        assert path.parent == home / ".local/state/shellguard/reports"
        assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        assert json.loads(path.read_text()) == report.to_json()


def test_it_neither_overwrites_nor_follows_a_link(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere")
    for name in ("file", "link"):
        with pytest.raises(ShellGuardError, match="exists already"):
            save_report(thief(), tmp_path / name)
    assert (tmp_path / "file").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ShellGuardError, match=r"missing/a\.json: No such file"):
        save_report(thief(), tmp_path / "missing/a.json")


def test_secrets_are_redacted_wherever_they_went():
    token, opaque = "ghp_" + "a1" * 18, "4f9c2a7be1d04c58a3b6"
    run = Run(f"API_TOKEN={opaque} ./tool").ran(f"tool {token} {opaque}").tell(Output(f"{token} {opaque}"))
    run.appended("~/.bashrc", f"A={token}").contacted("a.example.com", request=f"GET /{opaque}")
    saved = save_report(run.end()).read_text()
    assert token not in saved
    assert opaque not in saved  # only the text, where it has a name, shows that it is one
    assert saved.count("REDACTED") == 6


def test_a_plain_password_is_redacted_as_in_the_log():
    run = (
        Run("mysql -u root -phunter22 shop").ran("mysql -u root -phunter22 shop").tell(Output("bad hunter22"))
    )
    assert "hunter22" not in save_report(run.end()).read_text()


def test_a_secret_that_only_a_script_or_a_sent_file_held_is_redacted():
    run = Run("./setup", files=(File(".env", b"DB_PASSWORD=from-the-file\n", False),))
    run.ran("tool --token abc", "curl -u me:from-a-script host").tell(Output("from-the-file from-a-script"))
    saved = json.loads(save_report(run.end()).read_text())
    assert saved["output"] == "REDACTED REDACTED"
    assert [each["argv"][2] for each in saved["processes"]] == ["REDACTED", "me:REDACTED"]
