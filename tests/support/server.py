"""A real `shellguard serve` process on a free loopback port."""

import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

START_SECONDS = 120


class Server(NamedTuple):
    url: str
    token: str
    process: subprocess.Popen
    log: Path

    @property
    def env(self):
        """What a client needs in its environment to use this server by default."""
        return {"SHELLGUARD_RUNNER": self.url, "SHELLGUARD_TOKEN": self.token}

    def audit(self, what):
        lines = self.log.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return [entry for entry in entries if entry["audit"] == what]


@contextmanager
def running_server(*flags, settings=None, env=None, constants=None, wrapper=()):
    """Yield a `Server` that is ready for jobs.

    `settings` is the text of its config.toml. `constants` replaces some, as in {"app.UNREAD_SECONDS": 1}.
    """
    token = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory(prefix="shellguard-server-") as scratch:
        home = Path(scratch)
        if settings is not None:
            (home / "shellguard").mkdir()
            (home / "shellguard/config.toml").write_text(settings)
        log = home / "log"
        own = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), scratch)
        own["SHELLGUARD_TOKEN"] = token
        with log.open("wb") as sink:
            process = subprocess.Popen(
                [*wrapper, *_shellguard(constants or {}), "serve", "--listen", "127.0.0.1:0", *flags],
                env=os.environ | own | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
            )
        try:
            yield Server(_announced_url(process, log), token, process, log)
        finally:
            process.kill()
            process.wait()


def _shellguard(constants):
    lines = [f"import shellguard.box.server.{name.partition('.')[0]}" for name in constants]
    lines += [f"shellguard.box.server.{name}" for name in constants]  # fails if the name has moved
    lines += [f"shellguard.box.server.{name} = {value!r}" for name, value in constants.items()]
    return [sys.executable, "-c", "\n".join([*lines, "from shellguard.cli import main", "exit(main())"])]


def _announced_url(process, log):
    deadline = time.monotonic() + START_SECONDS
    while not (found := re.search(r"listening on (\S+)\n", log.read_text())):
        assert process.poll() is None, f"the server exited:\n{log.read_text()}"
        assert time.monotonic() < deadline, f"the server did not start:\n{log.read_text()}"
        time.sleep(0.02)
    return found[1]
