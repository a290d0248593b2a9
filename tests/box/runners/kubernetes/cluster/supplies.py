"""The cluster's programs and images, kept between runs. No registry is asked for an image."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from shellguard.box.runners.kubernetes.pod import DEFAULT_IMAGE
from tests.box.runners.kubernetes.cluster import CHECKOUT
from tests.support.root import PATH, debian_root

CONDA_PACKAGES = ("kubernetes-server=1.34", "kubernetes-client=1.34")
DEBIAN_PACKAGES = ("catatonit", "containerd", "containernetworking-plugins", "etcd-server", "runc")
PAUSE_IMAGE = "localhost/pause:latest"
SERVER_IMAGE = "localhost/shellguard:latest"
_NEEDED = ("apt-get", "dpkg-deb", "ip", "micromamba", "openssl", "setpriv", "unshare")


class Supplies:
    def __init__(self, folder):
        self.folder = folder
        self.conda = folder / f"conda-{_digest(CONDA_PACKAGES)}"
        self.debian = folder / f"debian-{_digest(DEBIAN_PACKAGES)}"
        self.images = folder / "images.tar"
        self.logs = folder / "logs"
        self.init = self.debian / "usr/bin/catatonit"
        self.path = f"{self.conda}/bin:{self.debian}/usr/bin:{PATH}"

    def gather(self):
        if missing := [program for program in _NEEDED if not shutil.which(program)]:
            sys.exit(f"The cluster's tests need Debian, and these programs: {', '.join(missing)}")
        self.logs.mkdir(parents=True, exist_ok=True)
        _once(self.conda, _install_kubernetes)
        _once(self.debian, _unpack_debian_packages)
        self._make_images()

    def _make_images(self):
        project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
        extras = project["optional-dependencies"]
        requirements = project["dependencies"] + extras["server"] + extras["kubernetes"]
        system = self.folder / f"layer-{debian_root().name}"
        libraries = self.folder / f"layer-libraries-{_digest(requirements)}"
        for outdated in set(self.folder.glob("layer-*")) - {system, libraries}:
            shutil.rmtree(outdated)
        _once(system, lambda layer: _make_layer(layer, {".": debian_root()}))
        _once(libraries, lambda layer: _make_libraries(layer, requirements))
        with tempfile.TemporaryDirectory() as scratch:
            pause, code, script = (Path(scratch, name) for name in ("pause", "code", "script"))
            _make_layer(pause, {"pause": self.init})
            # What the server's Containerfile makes, without a build at every change of the code.
            script.write_text('#!/bin/sh\nexec python3 -m shellguard "$@"\n')
            script.chmod(0o755)
            _make_layer(
                code, {"opt/lib/shellguard": CHECKOUT / "shellguard", "usr/local/bin/shellguard": script}
            )
            images = {
                PAUSE_IMAGE: ([pause], {"Entrypoint": ["/pause", "-P"]}),
                f"{DEFAULT_IMAGE}:latest": ([system], {"Env": [f"PATH={PATH}"]}),
                SERVER_IMAGE: ([system, libraries, code], {"Env": [f"PATH={PATH}", "PYTHONPATH=/opt/lib"]}),
            }
            _save(images, self.images)


def _save(images, path):
    """In the form of `docker save`."""
    files = {layer: next(layer.glob("sha256:*")) for layers, _ in images.values() for layer in layers}
    platform = {"os": "linux", "architecture": _output("dpkg", "--print-architecture")}
    manifest = []
    with tarfile.open(path, "w", copybufsize=2**20) as archive:
        for file in files.values():
            archive.add(file, file.name)
        for number, (name, (layers, settings)) in enumerate(images.items()):
            digests = [files[layer].name for layer in layers]
            config = platform | {"config": settings, "rootfs": {"type": "layers", "diff_ids": digests}}
            _add_json(archive, f"{number}.json", config)
            manifest.append({"Config": f"{number}.json", "RepoTags": [name], "Layers": digests})
        _add_json(archive, "manifest.json", manifest)


def _make_layer(folder, contents):
    """An archive in `folder`, named by its digest. `contents` says what goes where."""
    folder.mkdir()
    with open(folder / "layer", "w+b") as file:
        with tarfile.open(fileobj=file, mode="w") as layer:
            for place, source in contents.items():
                layer.add(source, place, filter=_as_roots)
        file.seek(0)
        os.rename(file.name, folder / f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}")


def _as_roots(member):
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member


def _add_json(archive, name, content):
    data = json.dumps(content).encode()
    member = tarfile.TarInfo(name)
    member.size = len(data)
    archive.addfile(member, io.BytesIO(data))


def _once(folder, fill):
    if not (folder / ".complete").exists():
        print(f"Setting up {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        fill(folder)
        (folder / ".complete").touch()


def _install_kubernetes(folder):
    channel = ("--override-channels", "--channel", "conda-forge")
    _output("micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, *CONDA_PACKAGES)


def _unpack_debian_packages(folder):
    """Not installed, since installing etcd or containerd starts it as a service of this machine."""
    with tempfile.TemporaryDirectory() as downloads:
        _output("apt-get", "update", "-qq")
        _output(
            "apt-get", "download", "-qq", "-o", "APT::Sandbox::User=root", *DEBIAN_PACKAGES, cwd=downloads
        )
        for package in Path(downloads).iterdir():
            _output("dpkg-deb", "--extract", package, folder)


def _make_libraries(layer, requirements):
    (python,) = (debian_root() / "usr/bin").glob("python3.[0-9][0-9]")
    for_the_image = ("--python-version", python.name.removeprefix("python"), "--only-binary", ":all:")
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, "lib")
        _output(
            sys.executable, "-m", "pip", "install", "-qq", "--target", target, *for_the_image, *requirements
        )
        _make_layer(layer, {"opt/lib": target})


def _output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


def _digest(words):
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]
