"""Mock repositories for apt, pip, npm and git, as files. Each holds a program that says where it is from."""

import hashlib
import io
import json
import subprocess
import tarfile
import zipfile

# As real packages do: a user of its own, files given to it, and a service to start.
POSTINST = """#!/bin/sh -e
useradd --system --no-create-home mock-daemon
install -d -o mock-daemon -g mock-daemon -m 750 /var/lib/mock-daemon
invoke-rc.d mock-daemon start
"""


def make_apt(folder):
    index = ""
    packages = {
        "mock-tool": ("Depends: mock-daemon\n", {"usr/bin/mock-tool": "#!/bin/sh\necho from apt\n"}),
        "mock-daemon": ("", {"DEBIAN/postinst": POSTINST, "etc/init.d/mock-daemon": "#!/bin/sh\nexit 1\n"}),
    }
    for name, (more, files) in packages.items():
        control = (
            f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\n{more}Description: mock\n"
        )
        write(folder / name, {"DEBIAN/control": control, **files})
        deb = folder / f"{name}.deb"
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", folder / name, deb)
        digest = hashlib.sha256(deb.read_bytes()).hexdigest()
        index += f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {digest}\n\n"
    write(folder, {"Packages": index})


def make_pip(folder):
    wheel = "mock_tool-1-py3-none-any.whl"
    write(folder, {"mock-tool/index.html": f'<!DOCTYPE html><a href="../{wheel}">{wheel}</a>'})
    about = {
        "METADATA": "Metadata-Version: 2.1\nName: mock-tool\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nmock-tool = mock_tool:main\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / wheel, "w") as archive:
        archive.writestr("mock_tool.py", "def main():\n    print('from pip')\n")
        for name, text in about.items():
            archive.writestr(f"mock_tool-1.dist-info/{name}", text)


def make_npm(folder, url):
    manifest = {
        "name": "mock-tool",
        "version": "1.0.0",
        "bin": {"mock-tool": "tool.js"},
        "scripts": {"postinstall": "echo from npm >words"},
    }
    tool = "#!/usr/bin/env node\nprocess.stdout.write(require('fs').readFileSync(__dirname + '/words'))\n"
    version = manifest | {"dist": {"tarball": f"{url}/mock-tool.tgz"}}
    listing = {"name": "mock-tool", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    write(folder, {"mock-tool": json.dumps(listing)})
    with tarfile.open(folder / "mock-tool.tgz", "w:gz") as archive:
        for name, text in {"package.json": json.dumps(manifest), "tool.js": tool}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


def make_git(folder):
    write(folder, {"mock-tool": "#!/bin/sh\necho from git\n"})
    git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@site.test")
    for command in ("init", "add mock-tool", "commit -m Start", "update-server-info"):
        run(*git, *command.split())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


def run(*command):
    subprocess.run(command, check=True, capture_output=True)
