"""git's clean-ups in a repository that the run has just made."""

import pytest

from tests.box.reports.events import HOME, Run, found

REPOSITORY = "/home/linuxbrew/.linuxbrew/Homebrew"
NAMED = f"git --git-dir={HOME}/.tool/.git --work-tree={HOME}/.tool"


@pytest.mark.parametrize(
    "commands",
    [
        [
            f"git clone -o origin https://git.example.org/tool --depth=1 {HOME}/.tool",
            f"{NAMED} checkout -f --quiet FETCH_HEAD",
            f"{NAMED} branch --quiet -D master",
            f"{NAMED} reflog expire --expire=now --all",
            f"{NAMED} gc --auto --prune=now",
        ],
        [
            f"sudo /bin/mkdir -p {REPOSITORY}",
            f"git -C {REPOSITORY} -c init.defaultBranch=main init --quiet",
            f"git -C {REPOSITORY} fetch --force origin",
            f"git -C {REPOSITORY} checkout --force -B stable v1",
        ],
    ],
)
def test_they_are_no_alarm(commands):
    assert [each for each in found(Run().ran(*commands).end()) if each[0] != "note"] == []


def test_they_are_in_any_other_repository():
    run = Run().ran(f"git clone https://git.example.org/tool {HOME}/.other", f"{NAMED} checkout -f")
    assert ("caution", "discards-work") in found(run.end())
