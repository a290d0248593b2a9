"""The real podman, on the tests' own store, where no network that it makes can touch this machine's."""

import os
import shlex
import shutil
import subprocess

from tests.box.support import eventually
from tests.support.root import podman_environment, root_image


class Podman:
    """`program` stands for podman, and keeps a list of the containers that were started through it."""

    def __init__(self, folder):
        assert shutil.which("podman"), "podman is not installed: run tests/provision"
        self.image = root_image()
        self.program, self._log = folder / "podman", folder / "arguments"
        settings = shlex.join(f"{name}={value}" for name, value in podman_environment().items())
        apart = "unshare --net" if os.geteuid() == 0 else ""  # without root, podman does that itself
        folder.mkdir()
        self._log.touch()
        self.program.write_text(
            f"#!/bin/sh\nprintf '%s\\n' \"$@\" >>{shlex.quote(str(self._log))}\n"
            f'exec env {settings} {apart} {shutil.which("podman")} "$@"\n'
        )
        self.program.chmod(0o755)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.started():
            self.remove(*self.started())

    def remove(self, *containers):
        """podman 4.3 gives up if a container ends by itself in the middle of this."""
        command = [self.program, "rm", "--force", "--ignore", "--time=0", *containers]
        eventually(lambda: subprocess.run(command, capture_output=True, check=False).returncode == 0)

    def __call__(self, *arguments):
        answer = subprocess.run([self.program, *arguments], capture_output=True, text=True, check=False)
        assert answer.returncode == 0, answer.stderr
        return answer.stdout

    def settings(self, runtime="runc"):
        """The body of a [runners.NAME] table."""
        chosen = f'runtime = "{runtime}"\n' if runtime else ""
        return f'kind = "container"\nengine = "{self.program}"\nimage = "{self.image}"\n{chosen}'

    def arguments(self):
        return self._log.read_text().splitlines()

    def started(self):
        return [word.removeprefix("--name=") for word in self.arguments() if word.startswith("--name=")]

    def leftovers(self):
        return sorted({*self("ps", "--all", "--format={{.Names}}").split()} & {*self.started()})
