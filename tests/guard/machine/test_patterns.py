"""Wildcards, `find` and rsync, against what the real programs list in a scratch folder."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.guard.machine.scratch import level, lost, messages, write

FILES = (
    "a.py B.PY c.txt .hidden.py 1.txt [a].py one/d.py one/.e.py"
    " one/two/f.py one/two/g.txt .dot/h.py three/i.md"
)


@pytest.fixture(autouse=True)
def files():
    write(dict.fromkeys(FILES.split(), "x"))


def printed(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def files_under(paths):
    return {
        os.path.normpath(each)
        for path in map(Path, paths)
        for each in (path, *path.rglob("*"))
        if each.is_file()
    }


@pytest.mark.parametrize(
    ("shell", "pattern"),
    [
        *(
            (shell, pattern)
            for shell in ("bash", "zsh", "fish")
            for pattern in ("*", "*.py", ".*.py", "*/*.py", "*/", "{one,three}/*", "one/**/*.txt", "'[a].py'")
        ),
        *(
            (shell, pattern)
            for shell in ("bash", "zsh")
            for pattern in ("?.txt", "[a-c].*", "[[:digit:]]*", "**/*.py")
        ),
        ("bash", "[!a]*.txt"),
        ("bash", "!(one|*.py)"),
        ("bash", '"*.py"'),
        ("fish", "**.py"),
        ("fish", "[a].py"),
    ],
)
def test_wildcards(shell, pattern):
    options = {"bash": ["-O", "globstar", "-O", "extglob"], "zsh": ["-f"], "fish": ["--no-config"]}[shell]
    assert lost(f"rm -rf {pattern}", shell) == files_under(
        printed(shell, *options, "-c", f"printf '%s\\n' {pattern}")
    )


def test_dotglob():
    assert lost("shopt -s dotglob; rm -rf *") == lost("ls -A | xargs rm -rf") == set(FILES.split())


@pytest.mark.parametrize(
    "expression",
    [
        ". -name '*.py'",
        ". -iname '*.py' -not -name 'a*'",
        "one three -type f",
        "* -maxdepth 1 -name '*.py'",
        ". -maxdepth 1 -type f",
        ". -mindepth 2 -maxdepth 2 ! -type d",
        ". -path './one/*' -name '*.py'",
        r". \( -name '*.md' -o -name '*.txt' \)",
        ". -name '*.md' -o -name '*.txt'",
        ". -path ./one -prune -o -name '*.py'",
        ". -type f -mtime +30",
        ". -type f -mtime -30 -name '*.txt'",
        ". -type f -mmin +60",
        ". -type f -size +1k",
        ". -type f -size -2c -name '*.md'",
        ". -empty",
        r". -regex '.*\.\(md\|txt\)'",
        r". -regextype posix-extended -iregex './[a-c]\.(py|md)'",
    ],
)
@pytest.mark.parametrize("action", ["-exec rm {} +", "-print0 | xargs -0 rm", r"-exec sh -c 'rm $1' _ {} \;"])
def test_find(expression, action):
    write({"one/large.txt": "x" * 2000})
    os.utime("c.txt", (0, time.time() - 40 * 86400))
    expected = files_under(printed("bash", "-c", f"find {expression} -print"))
    assert lost(f"find {expression} {action}") == expected
    if "-prune" not in expression:
        assert lost(f"find {expression} -delete") == expected


def test_find_takes_a_folder_whole_only_through_rm():
    assert lost("find . -name two -exec rm -rf {} +") == {"one/two/f.py", "one/two/g.txt"}
    assert lost("rm -r $(find . -type d -name three)") == {"three/i.md"}
    assert not lost("find . -name two -delete")


def test_a_test_that_cannot_be_worked_out_may_hold():
    assert messages("find three -name '*.md' -user ada -delete") == [
        "may delete three/i.md, which has no copy"
    ]
    assert messages("find . -name '*.md' | grep i | xargs rm")[0].startswith("may delete")
    assert messages("find three -user ada -delete") == ["deletes files under three"]


def test_a_wildcard_is_not_taken_for_an_earlier_search():
    assert "a.py" in lost("find . -maxdepth 1 -type l; rm -rf *")


@pytest.mark.parametrize(
    "arguments",
    [
        "../new/ .",
        "../new/one .",
        "../new/one/ one",
        "--exclude '*.py' ../new/ .",
        "--exclude=/c.txt --exclude two/ ../new/ ./",
        "--exclude 'one/**' ../new/ .",
        "--include a.py --exclude '*.py' ../new/ .",
        "--exclude-from ../skipped ../new/ .",
        "--filter '- *.txt' ../new/ .",
        "--exclude '*.py' --delete-excluded ../new/ .",
    ],
)
def test_rsync_delete(arguments):
    write(
        {"../new/1.txt": "x", "../new/one/d.py": "x", "../new/other": "x", "../skipped": "# no\n.*\nthree\n"}
    )
    lines = printed("rsync", "-an", "--delete", "--itemize-changes", *shlex.split(arguments))
    names = [line.split(None, 1)[1] for line in lines if line.startswith("*deleting")]
    expected = files_under(Path(arguments.split()[-1], name) for name in names)
    assert lost(f"rsync -a --delete {arguments}") == expected


def test_rsync_from_another_machine_stops_only_for_settings():
    assert level("rsync -a --delete host:site/ one/") == "note"
    write({"one/.env": "A=1\n"})
    assert messages("rsync -a --delete host:site/ one/") == ["may delete one/.env, which has no copy"]
    assert level("rsync -a --delete --exclude .env host:site/ one/") == "note"
    assert level("make && rsync -a --delete dist/ one/") == "caution"
    assert level("rsync -an --delete host:site/ one/") == "clear"
