"""Projects on disk and as archives, and a run's changes played back on a folder."""

import gzip
import io
import os
import shutil
import stat
import subprocess
import tarfile

from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import (
    Changed,
    ChangesEnd,
    Content,
    Project,
    Receiving,
    Upload,
    decode_event,
)
from tests.supervisor.support import ORDINARY, Events

PIECE = 100_000
SHOP = Project("shop", rebuildable=("node_modules", "__pycache__"))


def shell(text, folder, **options):
    """For harmless text alone."""
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "LANG": "C.UTF-8"}
    subprocess.run(["bash", "-ec", text], cwd=folder, env=environment, check=True, umask=0o022, **options)


def give_to_ordinary_user(folder):
    if ORDINARY:
        subprocess.run(["chown", "-hR", "{user}:{group}".format(**ORDINARY), folder], check=True)


def entry(name, content=b"", **fields):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    for field, value in fields.items():
        setattr(member, field, value)
    return member, io.BytesIO(content)


def archive_of(*entries, folder=None):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        if folder:
            archive.add(folder, ".")
        for member, content in entries:
            archive.addfile(member, content)
    return gzip.compress(data.getvalue(), 1)


def uploads(archive):
    return [*(Upload(archive[at : at + PIECE]) for at in range(0, len(archive), PIECE)), Upload(b"")]


class Packed:
    """A project's source with a ready archive. It can raise an error instead of ending."""

    def __init__(self, archive, top=None, then=None):
        self._archive, self.top, self._then = archive, top, then

    def archive(self, *, whole):
        yield self._archive
        if self._then:
            raise self._then


class Trial(Events):
    @property
    def started(self):
        return self.of(protocol.Started)[0]

    @property
    def is_overlay(self):
        return not self.of(Receiving)[0].whole

    @property
    def changed(self):
        return {event.path: event for event in self.of(Changed)}

    @property
    def kinds(self):
        return {event.path: event.kind for event in self.of(Changed)}

    @property
    def contents(self):
        contents = {}
        for event in self:
            if isinstance(event, Changed):
                pieces = contents[event.path] = []
            elif isinstance(event, Content):
                pieces.append(event.data)
        return {path: b"".join(pieces) for path, pieces in contents.items()}

    @property
    def problem(self):
        (end,) = self.of(ChangesEnd)
        assert end.changes == len(self.of(Changed))
        return end.problem

    @property
    def reported(self):
        """The observer's changes in the project."""
        top = f"{self.started.project}/"
        return {path.removeprefix(top): each for path, each in self.files.items() if path.startswith(top)}

    def play_back(self, folder):
        contents = self.contents
        for change in self.of(Changed):
            path = folder / change.path
            assert change.existed == os.path.lexists(path), change
            was_folder = path.is_dir() and not path.is_symlink()
            if change.same_content or (was_folder and change.kind == "folder"):
                continue
            if change.existed:
                (shutil.rmtree if was_folder else os.unlink)(path)
            match change.kind:
                case "file":
                    assert len(contents[change.path]) == change.size
                    path.write_bytes(contents[change.path])
                case "folder":
                    path.mkdir()
                case "link":
                    path.symlink_to(change.target)
                case "special":
                    os.mkfifo(path)
        for change in reversed(self.of(Changed)):
            if change.kind not in ("link", "absent"):
                (folder / change.path).chmod(change.mode)


def try_on(place, folder, text, *, patch=(), project=SHOP, policy=None, overlay=True, **job):
    policy = {"project": str(folder) if overlay else None} | (policy or {})
    with place.start(text, policy=policy, project=project, **job) as conversation:
        request = decode_event(conversation.process.stdout.readline())
        assert isinstance(request, Receiving), request
        conversation.send(*uploads(archive_of(folder=folder) if request.whole else archive_of(*patch)))
        trial = Trial([request, *conversation.finish()])
    assert isinstance(trial.ended, protocol.Ended), trial[-5:]
    return trial


def snapshot(folder):
    found = {}
    for path in folder.rglob("*"):
        mode = path.lstat().st_mode
        held = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
        found[str(path.relative_to(folder))] = oct(mode), held
    return found
