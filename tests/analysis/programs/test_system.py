"""The handlers of kill, crontab, launchctl and ShellGuard's own command. Nothing is run."""

import pytest

from shellguard.analysis.effects.vocabulary import Change, Changes
from tests.support.analysis import commands, effects


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("kill -9 -1", [Change.POWER]),
        ("kill -s KILL -1 4242", [Change.POWER]),
        ("kill -- -1", [Change.POWER]),
        ("kill -1 4242", []),
        ("kill -s 0 -1", []),
        ("kill -l -1", []),
        ("echo '0 3 * * * true' | crontab -u ada -", [Change.FILES]),
        ("echo '0 3 * * * true' | crontab -n -", []),
        ("crontab -h", []),
        ("shellguard trust approve", [Change.ROUTINE]),
        ("shellguard trust approve --ye", [Change.GUARD]),
        ("shellguard trust approve -h", []),
    ],
)
def test_what_is_changed(text, kinds):
    assert [each.kind for each in effects(text, Changes)] == kinds


@pytest.mark.parametrize("job", ["-- marker -l", "marker -l", "-p marker -- agent -l"])
def test_the_command_of_a_launchd_job(job):
    assert ["marker", "-l"] in commands(f"launchctl submit -l com.example.agent {job}")
