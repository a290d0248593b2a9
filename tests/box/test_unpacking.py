import os
from pathlib import Path

import pytest

from shellguard.box.unpacking import Unpacker, wanted
from shellguard.errors import ShellGuardError
from shellguard.supervisor.protocol import MAX_FILE_BYTES, MAX_FILES, Returned


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def unpacked(*pieces, folder=None):
    unpacker = Unpacker(["out"], folder)
    for piece in pieces:
        unpacker.add(Returned(*piece))
    return unpacker.finish()


def all_files():
    return {os.path.relpath(path): path.read_bytes() for path in Path("..").rglob("*") if path.is_file()}


def test_names_start_at_the_box_home(home):
    assert wanted(["out/", "./a//b", "~/c", f"{home}/d", "out"]) == ("out", "a/b", "c", "d")


@pytest.mark.parametrize("path", ["../x", "a/../b", "/etc/passwd", ".", "", "a\0b"])
def test_a_name_outside_the_box_home_is_refused(path):
    with pytest.raises(ShellGuardError, match="inside the box's home"):
        wanted([path])


def test_pieces_are_joined_and_each_run_gets_a_new_folder():
    said = unpacked(("out/a", b"1"), ("out/a", b"2"), ("out/sub/tool", b"", True))
    unpacked(("out/a", b"again"))
    assert said[0].startswith("brought 2 files into shellguard-results;")
    assert all_files() == {
        "shellguard-results/out/a": b"12",
        "shellguard-results/out/sub/tool": b"",
        "shellguard-results-2/out/a": b"again",
    }
    assert os.access("shellguard-results/out/sub/tool", os.X_OK)
    assert not os.access("shellguard-results/out/a", os.X_OK)


def test_a_folder_that_exists_is_refused_before_the_run():
    os.symlink("nowhere", "taken")
    with pytest.raises(ShellGuardError, match="taken exists already"):
        Unpacker(["out"], Path("taken"))


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("out/../../escaped", "it would leave the folder"),
        ("out//x", "it would leave the folder"),
        ("out/x\0", "it would leave the folder"),
        ("outer", "it was not asked for"),
        ("out/.GIT/config", "git would obey what is in a .git folder"),
        ("out/HEAD", "git would take its folder for a repository, and obey what is in it"),
    ],
)
def test_a_runner_cannot_choose_where_files_go(path, reason):
    assert unpacked((path, b"1"), (path, b"2")) == [f"refused {path}: {reason}", "nothing came back for out"]
    assert os.listdir() == []
    assert all_files() == {}


def test_nothing_is_written_twice():
    said = unpacked(("out/a", b"first"), ("out/a/b", b""), ("out/a", b"second"), ("out/a", b"third"))
    assert said[:2] == ["refused out/a/b: File exists", "refused out/a: File exists"]
    assert all_files() == {"shellguard-results/out/a": b"first"}


def test_a_file_that_passes_the_cap_is_dropped_whole():
    said = unpacked(
        ("out/a", b"kept"), ("out/big", b"x"), ("out/big", bytes(MAX_FILE_BYTES)), ("out/big", b"y")
    )
    assert said[0] == "refused out/big: it would pass the limit of 16 MiB in all"
    assert all_files() == {"shellguard-results/out/a": b"kept"}


def test_the_number_of_files_is_capped():
    said = unpacked(*((f"out/{number}", b"") for number in range(MAX_FILES + 30)))
    assert len(os.listdir("shellguard-results/out")) == MAX_FILES
    assert said[-2] == "refused 20 more"
