"""What a resident holds, and who can reach it."""

import os
import re
import signal
import stat
from contextlib import suppress
from pathlib import Path

import pytest

from shellguard.hooks.resident import folder
from tests.hooks.resident.support import RISKY, until


def memory_of(pid):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.M):
            memory.seek(int(start, 16))
            yield memory.read(int(end, 16) - int(start, 16))


def holders(resident, text):
    return [pid for pid in resident.pids if any(text.encode() in part for part in memory_of(pid))]


def test_it_inherits_nothing_of_the_shell(absent, home, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "not-for-the-resident")
    with open(home / "held", "w") as held:
        absent.start(
            pass_fds=[held.fileno()], preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        )
    assert absent.warm("ls") == "pass\t"
    absent.wait_until_settled()
    process = Path(f"/proc/{absent.pid}")
    assert (process / "cwd").readlink() == absent.path
    assert (process / "stat").read_text().rpartition(")")[2].split()[4] == "0"  # its terminal
    assert re.search(r"core file size +0 +0 ", (process / "limits").read_text())
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):
            assert str(descriptor.readlink()).startswith(("/dev/null", "pipe:", str(absent.path)))
    assert not holders(absent, "not-for-the-resident")


def test_it_keeps_no_pasted_text(absent, home):
    first, second = (f"echo {os.urandom(12).hex()}" for _ in range(2))
    absent.cold(first)
    resident = absent.start()
    with resident.conversation() as conversation:
        assert conversation.begin("check bash", 80)
        conversation.send(second)
        until(lambda: holders(resident, second), "a worker to hold the text")  # so the search does work
        assert conversation.finish("").startswith(("pass", "stop"))
    resident.wait_until_settled()
    for text in (first, second):
        assert not holders(resident, text)
        for path in home.parent.rglob("*"):
            with suppress(FileNotFoundError):
                assert not (path.is_file() and text.encode() in path.read_bytes())


def test_it_stays_under_50_mb(resident):
    resident.cold("echo " + "a" * 1_000_000)
    assert resident.warm("echo {a,b}\n" * (folder.LONGEST_TEXT // 12)) != "cold"
    resident.wait_until_settled()
    # Each process's share of its pages, so that those which the two have in common count once.
    summaries = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in resident.pids]
    assert sum(int(re.search(r"\nPss:\s+(\d+)", each)[1]) for each in summaries) * 1024 < 50e6


def test_a_text_that_expands_to_much_memory_is_left_to_the_cold_path(resident):
    megabyte = "a=xxxxxxxx\n" + "a=$a$a\n" * 17
    assert resident.warm(megabyte + "".join(f"b{n}=${{a}}{n}\n" for n in range(60))) == "cold"
    assert resident.warm("curl https://g\u0456thub.com") == "cold"  # for the table of look-alikes
    assert resident.warm("ls") == "pass\t"


def test_its_folder_has_the_very_mode_that_hooks_look_for(absent):
    absent.path.parent.chmod(0o2700)
    absent.cold("true", umask=0o277)
    assert stat.S_IMODE(absent.path.stat().st_mode) == 0o700


def test_all_that_it_makes_is_private_whatever_the_umask(absent):
    absent.start(umask=0)
    assert not [path for path in (absent.path, *absent.path.rglob("*")) if path.stat().st_mode & 0o077]
    assert stat.S_ISFIFO((absent.path / absent.slots[0] / "ask").stat().st_mode)


def open_to_others(path):
    path.mkdir()
    path.chmod(0o755)


def a_link(path):
    path.with_name("elsewhere").mkdir(mode=0o700)
    path.symlink_to("elsewhere")


def a_file(path):
    path.touch(mode=0o700)


def anothers(path):
    path.mkdir(mode=0o700)
    give_away(path)


def in_anothers_folder(path):
    give_away(path.parent)


def in_a_folder_where_others_can_rename(path):
    path.parent.chmod(0o777)


def give_away(path):
    if os.geteuid():
        pytest.skip("only root can give a folder away")
    os.chown(path, 1, 1)


@pytest.mark.parametrize(
    "spoil",
    [open_to_others, a_link, a_file, anothers, in_anothers_folder, in_a_folder_where_others_can_rename],
)
def test_none_starts_in_a_folder_that_is_not_private(absent, spoil):
    spoil(absent.path)
    before = list(absent.path.parent.rglob("*"))
    assert absent.cold(RISKY).startswith("stop")
    assert not absent.pids
    assert list(absent.path.parent.rglob("*")) == before


def test_it_asks_for_no_text_once_the_folder_is_opened_up(resident):
    with resident.conversation() as conversation:
        resident.path.chmod(0o750)
        assert not conversation.begin("check bash", 80)
    resident.wait_until_gone()


def test_without_a_runtime_folder_it_lives_in_the_temporary_one(absent, home, monkeypatch):
    shared = home.parent / "tmp"
    shared.mkdir()
    shared.chmod(0o1777)
    monkeypatch.setenv("XDG_RUNTIME_DIR", "relative")
    monkeypatch.setenv("TMPDIR", f"{shared}/")  # as macOS spells it
    absent.path = Path(folder.candidates(str(absent.copy.prefix))[0])
    assert absent.path.parent == shared
    assert absent.start().warm("ls") == "pass\t"
