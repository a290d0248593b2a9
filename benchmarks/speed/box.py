"""What a box costs: the time to its first output, and how much watching slows an install."""

import hashlib
import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import places
from benchmarks.speed.lab import Lab
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Seconds, Skipped, compared

_DEBIAN_PACKAGE = """mkdir -p package/{DEBIAN,opt}; cp -r /usr/lib/python3.11 package/opt
    printf 'Package: package\\nVersion: 1\\nArchitecture: all\\n' >package/DEBIAN/control
    dpkg-deb -Zgzip -z1 -b package package.deb; rm -r package
    mkdir -p system/var/{lib/dpkg,log/apt,{lib,cache}/apt}; touch system/var/lib/dpkg/status"""
_APT_WITH_THE_ROOTS_LISTS = """export APT_CONFIG=~/apt.conf
    printf '%s "%s";\\n' Dir ~/system Dir::Etc /etc/apt Dir::State::lists /var/lib/apt/lists >apt.conf
    printf 'DPkg::Options:: "%s";\\n' --root="$HOME/system" --log=/dev/null >>apt.conf"""
# Each makes its own package first, off the clock, so nothing is downloaded. All install into the home.
_INSTALLS = {
    "`python -m venv`, which installs pip": ("", "python3 -m venv environment"),
    "`npm install -g`": (
        """cp -r /usr/share/nodejs/npm/lib package
        echo '{"name": "package", "version": "1.0.0"}' >package/package.json
        tar -czf package.tgz package; rm -r package""",
        "npm install -g --prefix ~/prefix --offline --no-audit --no-update-notifier ./package.tgz",
    ),
    "`apt-get install`": (
        f"{_DEBIAN_PACKAGE}\n{_APT_WITH_THE_ROOTS_LISTS}",
        "apt-get install -y ./package.deb",
    ),
    "`dpkg -i` of the same package": (_DEBIAN_PACKAGE, "dpkg --root=system --log=/dev/null -i package.deb"),
    "`tar -x` of many small files": (
        "tar -cf - -C /usr/share nodejs | gzip -1 >modules.tgz",
        "tar -xzf modules.tgz",
    ),
}
_WORST_CASE = ("", "for n in {1..500}; do /bin/true; done")
_PACKAGES = "var/lib/dpkg/status"  # tells one root from another
_SECONDS_TO_CLEAN_UP = 0.3  # what one leaves running must not be billed to the next
# These work without systemd, on either kind of cgroups, and under low limits that cannot be raised.
_PODMAN = "podman --runtime runc --cgroup-manager cgroupfs --events-backend none".split()
_PODMAN_RUN = "run --rm --network none --ulimit nofile=1024:1024 --ulimit nproc=4096:4096".split()


class _Moments(NamedTuple):
    """The times are seconds from the program's start."""

    began: float
    ended: float
    exited: float
    lines: frozenset[bytes]

    @property
    def traced(self) -> bool:
        """A report names strace only to say that it was missing."""
        return not any(b"strace" in line for line in self.lines)


def first_output(lab: Lab, _: Peers) -> Iterator[Row]:
    root = _use_root(lab)
    text = f"echo began; sha256sum /{_PACKAGES}; echo ended"
    same_root = f"{hashlib.sha256((root / _PACKAGES).read_bytes()).hexdigest()}  /{_PACKAGES}".encode()
    store = (f"--root={lab.folder}/images", f"--runroot={lab.folder}/podman")
    podman = (*_PODMAN, *store, *_PODMAN_RUN, "--rootfs", f"{root}:O", "/bin/bash", "-c", text)
    with _server(lab) as (url, token):
        commands: dict[str, Sequence[str | Path]] = {
            "runner `local`": (lab.shellguard, "run", "--runner", "local", text),
            "a server on loopback": (lab.shellguard, "run", "--runner", url, text),
            **({"podman": podman} if shutil.which("podman") else {}),
        }
        times: dict[str, Seconds] = {name: [] for name in commands}
        for _round in range(1 + 3 * lab.rounds):
            for name, command in commands.items():
                time.sleep(_SECONDS_TO_CLEAN_UP)
                moments = _follow(lab, command, SHELLGUARD_TOKEN=token)
                if same_root not in moments.lines:
                    raise Broken(f"{name} did not run on {root}")
                if not moments.traced:
                    raise Broken(f"the box of {name} was not watched")
                times[name].append(moments.began)
    theirs = times.pop("podman", [])
    for name, ours in times.items():
        at_most = 1.5 if name == "runner `local`" else 2  # a server's client has requests to load
        yield compared(f"first output from {name}", ours[1:], "`podman run`", theirs[1:], at_most)


def project(lab: Lab, _: Peers) -> Iterator[Row]:
    """The small project is copied, so that its folders can be renamed. The large one is only overlaid."""
    run = (lab.shellguard, "run", "--runner", "local", "--network", "none")
    text = "echo began; ls src/part-0/file-0.py; echo ended"
    for files, at_most in ((50_000, 1.5), (1000, None)):
        ours: Seconds = []
        empty: Seconds = []
        with places.repository(lab.guarded, files) as folder:
            for _round in range(1 + 3 * lab.rounds):
                time.sleep(_SECONDS_TO_CLEAN_UP)
                empty.append(_follow(lab, (*run, text), folder).began)
                time.sleep(_SECONDS_TO_CLEAN_UP)
                moments = _follow(lab, (*run, "--project", text), folder)
                if b"src/part-0/file-0.py" not in moments.lines:
                    raise Broken("the box did not have the project")
                ours.append(moments.began)
        yield compared(
            f"first output on a project of {files:,} files", ours[1:], "an empty box", empty[1:], at_most
        )


def watching(lab: Lab, _: Peers) -> Iterator[Row]:
    """Ours runs on to the end of the report. Theirs is the work alone, in a box that has no strace."""
    if not shutil.which("strace"):
        raise Skipped("strace is not on PATH")
    _use_root(lab)
    no_strace = Path(tempfile.mkdtemp(dir=lab.folder))
    (no_strace / "bwrap").symlink_to(shutil.which("bwrap") or "missing")
    for name, (preparation, work) in (*_INSTALLS.items(), ("500 programs that do nothing", _WORST_CASE)):
        text = f"set -e\n{{ :\n{preparation}\n}} >/dev/null\necho began\n{work}\necho; echo ended"
        command = (lab.shellguard, "run", "--runner", "local", "--network", "none", text)
        watched: Seconds = []
        unwatched: Seconds = []
        for _round in range(min(lab.rounds, 3)):
            ours, theirs = _follow(lab, command), _follow(lab, command, PATH=str(no_strace))
            if theirs.traced or not ours.traced:
                raise Broken("by their reports, strace did not watch the one box alone")
            watched.append(ours.exited - ours.began)
            unwatched.append(theirs.ended - theirs.began)
        yield compared(f"watching {name}", watched, "unwatched", unwatched, 2 if name in _INSTALLS else None)


def _use_root(lab: Lab) -> Path:
    if lab.root is None:
        raise Skipped("no --root was given")
    usual_place = lab.guarded.folder / ".cache/shellguard/root"
    if not usual_place.exists():
        usual_place.parent.mkdir(exist_ok=True)
        usual_place.symlink_to(lab.root)
    return lab.root


def _follow(
    lab: Lab, command: Sequence[str | Path], folder: Path | None = None, /, **variables: str
) -> _Moments:
    seen: dict[bytes, float] = {}
    began = time.perf_counter()
    with _start(lab, command, variables, folder) as process:
        assert process.stdout
        for line in process.stdout:
            seen.setdefault(line.strip(), time.perf_counter() - began)
    if process.returncode or b"ended" not in seen:
        said = b" ".join(seen).decode(errors="replace")
        raise Broken(f"{Path(command[0]).name} failed: {said[:1500]}")
    exited = time.perf_counter() - began
    return _Moments(seen[b"began"], seen[b"ended"], exited, frozenset(seen))


@contextmanager
def _server(lab: Lab) -> Iterator[tuple[str, str]]:
    token = secrets.token_urlsafe()
    command = (lab.shellguard, "serve", "--listen", "127.0.0.1:0")
    with _start(lab, command, {"SHELLGUARD_TOKEN": token}) as server:
        assert server.stdout
        try:
            said = ""
            while not (found := re.search(r"listening on (\S+)", said)):
                if not (line := server.stdout.readline()):
                    raise Broken(f"the server did not start: {said}")
                said += os.fsdecode(line)
            yield found[1], token
        finally:
            server.terminate()
            server.communicate()


def _start(
    lab: Lab, command: Sequence[str | Path], variables: dict[str, str], folder: Path | None = None
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=lab.guarded.environment | variables,
        cwd=folder or lab.guarded.work,
    )
