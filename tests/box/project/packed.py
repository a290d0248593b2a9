"""Projects to pack, and what a box would make of their archives."""

import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from shellguard.box.project.folder import find_project
from shellguard.box.project.source import Source

SECRET = "Zq7hunter9Xw2kLm4"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
KEY_LINE = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ7Qm2Lx9Rt4Wv8Yz1Kp5Hs3Jd6F"
KEY = "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{KEY_LINE}\n{KEY_LINE}\n-----END OPENSSH PRIVATE KEY-----\n"
_SETTINGS = "user.name=test user.email=test@example.com protocol.file.allow=always init.defaultBranch=main"


def make(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def git(folder, *arguments):
    settings = [word for each in _SETTINGS.split() for word in ("-c", each)]
    return subprocess.check_output(["git", "-C", folder, *settings, *arguments], text=True)


def commit(folder, files, *options):
    make(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", *options)
    git(folder, "add", "-f", *files)
    git(folder, "commit", "-m", f"Add {len(files)}")
    return folder


def source_of(folder):
    return Source(find_project(str(folder)))


def members(source, *, whole):
    data = b"".join(source.archive(whole=whole))
    with tarfile.open(fileobj=io.BytesIO(data), mode="r|gz") as archive:
        return [(each, archive.extractfile(each).read() if each.isreg() else b"") for each in archive]


def in_a_box(source, box, *, whole):
    """A patch is laid over a plain copy, as it would be over an overlay."""
    if whole:
        box.mkdir()
    else:
        subprocess.run(["cp", "-PpR", source.top, box], check=True)
    for member, content in members(source, whole=whole):
        path = box / member.name
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and not member.isdir():
            shutil.rmtree(path)
        elif not is_folder:
            path.unlink(missing_ok=True)
        if member.isdir():
            path.mkdir(exist_ok=True)
        elif member.issym():
            path.symlink_to(member.linkname)
        elif member.isreg():
            path.write_bytes(content)
            path.chmod(member.mode)
    return box


def holding(box, *texts):
    """The files that have any of these in them."""
    files = (Path(folder, name) for folder, _, names in os.walk(box) for name in names)
    regular = (file for file in files if file.is_file() and not file.is_symlink())
    found = (file for file in regular if any(text.encode() in file.read_bytes() for text in texts))
    return sorted(str(file.relative_to(box)) for file in found)
