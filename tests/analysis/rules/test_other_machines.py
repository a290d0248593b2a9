"""What comes from another machine over SSH is a download. None of these is run."""

import pytest

from shellguard.analysis.analyser import check
from tests.guard.scripts.support import plan_of

RUNS_IT = [
    "ssh build cat x | sh",
    'eval "$(ssh me@build cat env.sh)"',
    "ssh build 'tar c tool' | tar x && tool/install.sh",
    "scp build:x . && sh x",
    "scp me@build:/opt/x.sh y.sh; bash y.sh",
    "scp build:x /tmp && sh /tmp/x",
    "scp 'build:*.sh' . && sh install.sh",
    "scp -r build:tool . && tool/run",
    "rsync -a build:tool/ here && python3 here/run.py",
    "rsync rsync://build/x . && ./x",
    "sftp build:x && sh x",
    "echo 'get -p bin/x y' | sftp build; sh y",
]


@pytest.mark.parametrize("text", RUNS_IT)
def test_running_it_is_stopped_and_cannot_be_pinned(text):
    (message,) = {each.message for each in check(text).findings if each.rule == "download-and-run"}
    assert "code from build" in message
    plan = plan_of(text, "bash")
    assert plan.unpinned and not plan.downloads


@pytest.mark.parametrize(
    "text",
    [
        "ssh build cat x | grep error",
        "ssh build tar c logs | tar x",
        "ssh build pg_dump shop | psql shop",
        "ssh build cat x | ssh other 'cat > x'",
        "ssh build cat x.json | python3 -m json.tool",
        'ssh other "ping -c1 $(ssh build hostname)"',
        'eval "$(ssh build echo true)"',
        "scp build:data.csv . && python3 plot.py data.csv",
        "scp build:app.log ~",
        "scp build:app.log /var/log",
        "rsync -a build:data/ . && python3 train.py",
        "rsync -a build:data data && ./report.sh",
        "sftp build",
    ],
)
def test_using_it_as_data_is_not(text):
    assert not check(text).stop
