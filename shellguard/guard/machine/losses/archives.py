"""What an archive would unpack over. tar and zip files are listed, and nothing is unpacked."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib import import_module

from shellguard.analysis.effects.vocabulary import Unpacks
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.losses.disk import opened, size_of
from shellguard.guard.machine.losses.evidence import Evidence
from shellguard.guard.machine.losses.look import Look
from shellguard.lazy import Any, NamedTuple

_MOST_BYTES = 256 << 20  # of a tar file, unpacked. It has no table of contents, so all of it is read
_MOST_COMPARED = 8 << 20
_MODULES = {b"\x1f\x8b": "gzip", b"BZ": "bz2", b"\xfd7": "lzma"}


class Member(NamedTuple):
    path: str  # its name in the archive, until `landing` makes a real path of it
    is_folder: bool
    size: int
    checksum: Callable[[], int | None]  # CRC-32, to be asked before the next member


def weigh_unpacking(look: Look, unpacks: Unpacks, evidence: Evidence) -> None:
    """A new version is often unpacked over the last, so only settings and uncommitted changes stop it."""
    replaced = [each.path for each in landing(look, unpacks) if _replaces_a_file(each)]
    look.take(replaced, evidence, lambda item: not (item.is_precious or item.standing == "changed"))


def landing(look: Look, unpacks: Unpacks) -> Iterator[Member]:
    """Raises `Unknown` if the archive cannot be listed."""
    if unpacks.archive is None:
        raise Unknown
    folder = look.located(unpacks.folder, follows=True)
    real_folders: dict[str, str] = {}
    for archive in look.paths(unpacks.archive, unpacks.site):
        for member in _members(os.path.realpath(look.layout.real(archive) or archive), look.deadline):
            look.deadline.check()
            if name := _unpacked_name(member, unpacks):
                above, last = os.path.split(os.path.join(folder, name))
                if above not in real_folders:
                    real_folders[above] = os.path.realpath(above)
                yield member._replace(path=os.path.join(real_folders[above], last))


def _unpacked_name(member: Member, unpacks: Unpacks) -> str:
    """Empty if it is passed over. tar refuses a name with `..` in it, and unzip drops that part."""
    name, wanted = member.path.rstrip("/"), [each.rstrip("/") for each in unpacks.members]
    if wanted and not any(fnmatchcase(f"{name}/", f"{each}/*") or name == each for each in wanted):
        return ""
    parts = [each for each in name.split("/") if each not in ("", "..")]
    if unpacks.stripped is None:
        return "" if member.is_folder else "".join(parts[-1:])
    return "/".join(each for each in parts[unpacks.stripped :] if each != ".")


def _replaces_a_file(member: Member) -> bool:
    if not (size := size_of(member.path)):
        return False
    if member.is_folder or size != member.size or size > _MOST_COMPARED:
        return True
    with suppress(PermissionError), opened(member.path) as file:
        return zlib.crc32(file.read(size)) != member.checksum()
    return True


def _members(path: str, deadline: Deadline) -> Iterator[Member]:
    if not size_of(path):
        raise Unknown
    try:
        with opened(path) as file:
            start = file.peek(2)[:2]
            if start == b"PK" and zipfile.is_zipfile(file):
                yield from map(_of_zip, zipfile.ZipFile(file).infolist())
                return
            file.seek(0)
            stream: Any = _Bounded(
                import_module(_MODULES[start]).open(file) if start in _MODULES else file, deadline
            )
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                yield from (_of_tar(archive, each) for each in archive)
    except TimeoutError:
        raise
    except Exception:  # each module has errors of its own for a damaged file
        raise Unknown from None


def _of_zip(entry: zipfile.ZipInfo) -> Member:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # it is not marked as UTF-8, and unzip writes the bytes as they are
        name = os.fsdecode(name.encode("cp437", "replace"))
    return Member(name, entry.is_dir(), entry.file_size, lambda: entry.CRC)


def _of_tar(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> Member:
    def checksum() -> int | None:
        content = archive.extractfile(entry) if entry.isreg() else None
        return zlib.crc32(content.read()) if content else None

    return Member(entry.name, entry.isdir(), entry.size, checksum)


class _Bounded:
    """A small file can unpack to terabytes."""

    def __init__(self, file: Any, deadline: Deadline) -> None:
        self._file, self._deadline, self._left = file, deadline, _MOST_BYTES

    def read(self, size: int) -> bytes:
        self._deadline.check()
        self._left -= size
        if self._left < 0:
            raise Unknown
        return bytes(self._file.read(size))
