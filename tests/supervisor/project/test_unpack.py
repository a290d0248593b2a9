"""An archive from anyone is unpacked inside one folder, within limits, or refused."""

import gzip
import os
import stat
import tarfile

import pytest

from shellguard.supervisor import channel, protocol
from shellguard.supervisor.host import BoxError
from shellguard.supervisor.project import unpack
from shellguard.supervisor.protocol import MIB, Job, Project, ProtocolError, Upload, encode
from tests.supervisor.project.support import archive_of, entry, shell, snapshot


@pytest.fixture
def into(tmp_path):
    def unpack_into(archive, start=""):
        top = os.open(tmp_path / "top", os.O_RDONLY)
        try:
            pieces = (archive[at : at + 1000] for at in range(0, len(archive), 1000))
            unpack.Unpacker(top).unpack(pieces, start)
        finally:
            os.close(top)
            assert not os.listdir(tmp_path / "outside")
        return tmp_path / "top"

    for name in ("top", "outside"):
        (tmp_path / name).mkdir()
    return unpack_into


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=target)


def test_modes_links_times_and_odd_names_are_kept(into, tmp_path):
    (source := tmp_path / "source").mkdir()
    shell(
        r"""mkdir -p empty frozen/in $'\xff\n' $(printf 'long/%.0s' {1..100}); seq 99999 >frozen/in/file
        ln frozen/in/file hard; ln -s /nowhere link; : >$'\xfe'; chmod 751 hard; chmod 555 frozen frozen/in
        find . -exec touch -hd @1600000000.25 {} +""",
        source,
    )
    top = into(archive_of(folder=source))
    assert snapshot(top) == snapshot(source)
    assert {path.lstat().st_mtime for path in (top, *top.rglob("*"))} == {1600000000.25}


def test_no_device_is_made_and_no_program_is_setuid(into):
    specials = (
        entry(kind.decode(), type=kind) for kind in (tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.FIFOTYPE)
    )
    top = into(archive_of(*specials, entry("program", mode=0o6755)), start="made/too")
    assert sorted(snapshot(top)) == ["made", "made/too", "program"]
    assert stat.S_IMODE((top / "program").stat().st_mode) == 0o755


def _tar(*entries):
    return gzip.decompress(archive_of(*entries))


REFUSED = {
    "parent": (archive_of(entry("../outside/x")), "not a plain path"),
    "through a link": (archive_of(link("a", "../outside"), entry("a/x")), "must be a folder"),
    "folder over a link": (
        archive_of(link("a", "../outside"), entry("a", type=tarfile.DIRTYPE)),
        "must be a",
    ),
    "file over a link": (archive_of(link("a", "../outside/x"), entry("a")), "twice"),
    "hard link out": (archive_of(link("a", "../outside", tarfile.LNKTYPE)), "not a plain path"),
    "hard link to a link": (
        archive_of(link("a", "../outside"), link("b", "a", tarfile.LNKTYPE)),
        "to no file",
    ),
    "top as a link": (archive_of(link(".", "../outside")), "twice"),
    "long name": (archive_of(entry("x" * 300)), "too long"),
    "endless header": (archive_of(entry("a", pax_headers={"comment": "x" * MIB})), "far more than"),
    "endless padding": (gzip.compress(_tar(entry("a")) + bytes(4 * MIB)), "far more than"),
    "impossible time": (archive_of(entry("a", mtime=1e30)), "broken"),
    "not gzip": (b"plain text", "broken"),
    "cut off": (archive_of(entry("a", b"x"))[:-4], "broken"),
    "cut in a file": (gzip.compress(_tar(entry("a", bytes(5000)))[:2000]), "broken"),
    "broken header": (gzip.compress(_tar(entry("a"))[:512] + b"x" * 2048), "broken"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_archive_is_refused(into, name):
    archive, words = REFUSED[name]
    with pytest.raises(BoxError, match=words):
        into(archive)


def test_an_absolute_path_is_refused(into, tmp_path):
    with pytest.raises(BoxError, match="not a plain path"):
        into(archive_of(entry(f"{tmp_path}/outside/x")))


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ([entry("a", bytes(MIB + 1))], "larger than 1 MiB"),
        ([entry("a", bytes(MIB)), link("b", "a", tarfile.LNKTYPE)], "larger than 1 MiB"),
        ([entry("a/" * 10 + "b")], "more than 10 files"),
    ],
)
def test_limits_hold_however_small_the_archive(into, monkeypatch, entries, words):
    monkeypatch.setattr(unpack, "MAX_PROJECT_BYTES", MIB)
    monkeypatch.setattr(unpack, "MAX_PROJECT_FILES", 10)
    with pytest.raises(BoxError, match=words):
        into(archive_of(*entries))


def test_a_stalled_upload_ends(monkeypatch):
    reader, writer = os.pipe()
    monkeypatch.setattr(channel, "INPUT", reader)
    monkeypatch.setattr(protocol, "STALLED_SECONDS", 0.01)
    with open(reader), open(writer), pytest.raises(BoxError, match="nothing more of the project"):
        list(channel.Inbox(encode(Upload(b"start"))).archive())


@pytest.mark.parametrize(
    "project",
    [
        *(Project(name) for name in ("", "..", "a/b", "/etc", "a\0", "x" * 256, "\ud800")),
        *(Project("a", start) for start in ("..", "/etc", "a/../..", "a/", "x/" * 3000 + "x")),
        *(Project("a", umask=umask) for umask in (-1, 0o1000)),
        *(Project("a", rebuildable=names) for names in (("a/b",), ("a",) * 1001)),
    ],
    ids=lambda project: ascii(project)[:60],
)
def test_a_job_names_nothing_but_a_folder_in_the_box(project):
    with pytest.raises(ProtocolError):
        protocol.decode_job(encode(Job("true", project=project)))
