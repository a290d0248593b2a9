from pathlib import Path

from shellguard.guard.trust import remember_command
from shellguard.guard.trust.store import trust_path
from shellguard.setup.doctor.checks import check_trust


def test_only_a_damaged_trust_file_gets_a_row():
    remember_command("true", "bash", 60)
    assert not list(check_trust())
    Path(trust_path()).write_text("{")
    ((state, _, finding, _),) = check_trust()
    assert state == "FAIL"
    assert trust_path() in finding
