import os

import pytest

from shellguard.supervisor.protocol import MAX_FILE_BYTES, MAX_FILES, File, Notice, Returned
from shellguard.supervisor.transfer import collect, deliver


@pytest.fixture
def box_home(tmp_path):
    descriptor = os.open(tmp_path, os.O_RDONLY)
    yield descriptor
    os.close(descriptor)


def gathered(paths, box_home):
    files, notices = {}, []
    for event in collect(paths, box_home):
        if isinstance(event, Notice):
            notices.append(event.message)
        else:
            files[event.path] = files.get(event.path, b"") + event.data
    return files, notices


def test_files_go_there_and_back(box_home):
    large = os.urandom(700_000)
    deliver([File("a/b/large", large), File("a/empty", b""), File("tool", b"#!", True)], box_home)
    assert gathered(["a", "a/b"], box_home) == ({"a/b/large": large, "a/empty": b""}, [])
    assert list(collect(["tool"], box_home)) == [Returned("tool", b"#!", True)]


def test_no_link_is_followed_either_way(box_home, tmp_path, home):
    (home / "private").write_text("mine")
    (tmp_path / "folder").symlink_to(home)
    (tmp_path / "file").symlink_to(home / "private")
    os.mkfifo(tmp_path / "pipe")
    assert gathered(["folder", "folder/private", "file", "pipe", "absent"], box_home) == (
        {},
        [
            "folder was not brought back: it is a link",
            "folder/private was not brought back: the way to it leads through a link",
            "file was not brought back: it is a link",
            "pipe was not brought back: it is a special file",
            "absent was not brought back: No such file or directory",
        ],
    )
    with pytest.raises(OSError, match="folder/private"):
        deliver([File("folder/private", b"theirs")], box_home)
    deliver([File("file", b"theirs")], box_home)
    assert (home / "private").read_text() == "mine"


def test_a_file_past_the_cap_stays_and_the_others_come(box_home, tmp_path):
    deliver([File("out/huge", b""), File("out/small", b"x")], box_home)
    os.truncate(tmp_path / "out/huge", MAX_FILE_BYTES + 1)
    assert gathered(["out"], box_home) == (
        {"out/small": b"x"},
        ["out/huge was not brought back: it would pass the limit of 16 MiB in all"],
    )


def test_the_number_of_files_is_capped(box_home):
    deliver([File(f"out/{number}", b"") for number in range(MAX_FILES + 1)], box_home)
    files, notices = gathered(["out"], box_home)
    assert len(files) == MAX_FILES
    assert notices == [f"the rest was not brought back: the limit is {MAX_FILES} files"]
