"""Losses whose files or commits the text does not name."""

import gzip
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from shellguard.analysis.analyser import check
from shellguard.guard.machine.losses import archives
from tests.guard.machine.scratch import git, level, lost, messages, write

MOVES = [
    "git branch -f topic main",
    "git branch --force topic",
    "git branch -M topic",
    "git branch -m -f main topic",
    "git branch -C main topic",
    "git checkout -B topic",
    "git checkout -B topic main",
    "git switch -C topic",
    "git switch --force-create=topic main",
]


@pytest.fixture
def topic(repository):
    git("switch -c topic")
    git("commit --allow-empty -m work")
    git("switch main")


@pytest.mark.parametrize("text", MOVES)
def test_a_branch_that_is_moved_away_from_its_commits_stops(text, topic):
    assert not check(text).stop
    assert (level(text), messages(text)) == ("caution", ["deletes 1 commit that no other branch or tag has"])
    assert level(f"git branch spare topic && {text}") == "clear"
    git("tag kept topic")
    assert level(text) == "clear"


@pytest.mark.parametrize(
    "text",
    [
        "git branch -M main",
        "git branch -M trunk",
        "git branch -M topic feature",
        "git branch -f main topic",
        "git checkout -B new",
        "git checkout -B topic topic",
        "git switch -C topic missing",
        "git checkout -b topic",
        "git branch -f topic -h",
    ],
)
def test_a_move_that_leaves_no_commit_behind_passes(text, topic):
    assert level(text) == "clear"


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("grep -rl bank . | xargs rm", "notes.txt"),
        ("grep -rlZi BANK | xargs -0 rm -f", "notes.txt"),
        ("rm $(grep -l b.nk *.txt)", "notes.txt"),
        ("rg -l total | xargs rm", "billing/invoice.py"),
        ("grep -rL bank billing notes.txt | xargs rm", "billing/invoice.py"),
        ("grep -rl --include='*.py' -E 'a|b' . | xargs rm", "billing/invoice.py"),
        ("find billing -type f | xargs grep -l total | xargs rm", "billing/invoice.py"),
        ('grep -rl bank . | while read -r each; do rm "$each"; done', "notes.txt"),
    ],
)
def test_a_delete_of_what_grep_lists_stops(text, files, shop):
    assert (lost(text), level(text)) == ({*files.split()}, "caution")


@pytest.mark.parametrize(
    "text",
    [
        "grep -rl bank .",
        "grep -rl Guide docs README.md | xargs rm",
        "grep -rl absent . | xargs rm",
        "grep -rl --exclude-dir=billing total . | xargs rm",
        "grep -rl bank . | xargs sed -i s/a/b/",
    ],
)
def test_what_grep_lists_may_be_no_loss(text, shop):
    assert lost(text) == set() and level(text) in ("clear", "note")


@pytest.fixture
def release(shop, tmp_path):
    write({f"{tmp_path}/app/.env": "KEY=2\n", f"{tmp_path}/app/src/app.py": "print('new')\n"})
    for kind in ("tar", "gztar", "xztar", "zip"):
        shutil.make_archive("flat", kind, tmp_path / "app")
    shutil.make_archive("app", "bztar", tmp_path, "app")


@pytest.mark.parametrize(
    "text",
    [
        "tar xf flat.tar",
        "tar -xzf flat.tar.gz",
        "tar xJ < flat.tar.xz",
        "cd src && tar xf ../app.tar.bz2 -C .. --strip-components=1",
        "unzip -o flat.zip",
        "7z x -y flat.zip",
    ],
)
def test_unpacking_over_settings_or_uncommitted_changes_stops(text, release):
    assert (lost(text), level(text)) == ({".env"}, "caution")
    write({".env": "KEY=2\n"})
    assert level(text) == "clear"
    write({"src/app.py": "print('wip')\n"})
    assert (lost(text), level(text)) == ({"src/app.py"}, "caution")


@pytest.mark.parametrize(
    "text",
    [
        "tar xf app.tar.bz2",
        "tar xkf flat.tar",
        "tar tf flat.tar",
        "tar xf flat.tar -C docs",
        "tar xf flat.tar ./src",
        "unzip flat.zip",
        "unzip -n flat.zip",
        "cp .env .env.old && tar xf flat.tar",
        "curl -o flat.tar https://example.com/a.tar && tar xf flat.tar",
    ],
)
def test_unpacking_that_spares_them_passes(text, release):
    assert level(text) in ("clear", "note")


def test_a_damaged_or_endless_archive_says_nothing(shop, monkeypatch):
    monkeypatch.setattr(archives, "_MOST_BYTES", 1 << 20)
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 1 << 32
    Path("bomb.tgz").write_bytes(gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + bytes(4 << 20)))
    Path("damaged.tgz").write_bytes(b"\x1f\x8b nonsense")
    os.mkfifo("pipe.tgz")
    assert {level(f"tar xf {name}.tgz") for name in ("bomb", "damaged", "pipe", "missing")} == {"clear"}
