import pytest

from shellguard.doctor import resident as doctor
from tests.resident.support import configure
from tests.support.terminal import PATIENCE_SECONDS


@pytest.fixture
def row(absent, monkeypatch):
    monkeypatch.setattr(doctor.folder, "candidates", lambda: [str(absent.path)])

    def only_row(patience=PATIENCE_SECONDS):
        monkeypatch.setattr(doctor, "PATIENCE_SECONDS", patience)
        ((state, _, finding, _),) = doctor.check_resident()
        return f"{state}: {finding}"

    return only_row


def test_each_state_is_named(absent, row, home):
    assert row() == "ok: not running; the next paste starts it"
    resident = absent.start()
    assert row().startswith("ok: answered in ")
    with resident.suspended():
        assert row(patience=0.1).startswith("note: is suspended or stuck")
    resident.kill()
    assert row() == "ok: not running; the next paste starts it"
    resident.path.chmod(0o755)
    assert "has mode 755, not 700" in row()
    configure(home, "resident = false")
    assert row().startswith("ok: turned off")
