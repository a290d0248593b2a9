import pytest

from shellguard.setup.doctor import checks as doctor
from tests.hooks.resident.support import configure
from tests.support.terminal import PATIENCE_SECONDS


@pytest.fixture
def row(absent, monkeypatch):
    monkeypatch.setattr(doctor.folder, "candidates", lambda: [str(absent.path)])
    monkeypatch.setattr(doctor.control.sys, "executable", absent.copy.python)

    def only_row(patience=PATIENCE_SECONDS):
        monkeypatch.setattr(doctor, "TIMEOUT_SECONDS", patience)
        ((state, _, finding, _),) = doctor.check_resident()
        return f"{state}: {finding}"

    return only_row


def test_one_is_started_and_questioned(absent, row):
    assert row().startswith("ok: answered in ")
    absent.kill()
    assert row().startswith("ok: answered in ")


def test_a_suspended_one_is_a_note(resident, row):
    with resident.suspended():
        assert row(patience=0.5).startswith("note: is suspended or stuck")


def test_one_that_cannot_start_is_a_note(row, monkeypatch):
    monkeypatch.setattr(doctor.control.sys, "executable", "/bin/false")
    assert row(patience=0.5).startswith("note: does not start")


def test_a_folder_that_is_not_private_is_named(absent, row):
    absent.path.mkdir()
    absent.path.chmod(0o755)
    assert f"{absent.path} has mode 755, not 700" in row()


def test_none_is_started_against_the_setting(absent, row, home):
    configure(home, "resident = false")
    assert row().startswith("ok: turned off")
    assert not absent.path.exists()
