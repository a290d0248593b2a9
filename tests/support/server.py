"""A real `shellguard serve` process on a free loopback port."""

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


@contextmanager
def running_server(*flags, settings=None, env=None):
    """Yield a `Server` that is ready for jobs. `settings` is the text of its config.toml."""
    token = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory(prefix="shellguard-server-") as scratch:
        home = Path(scratch)
        if settings is not None:
            (home / "shellguard").mkdir()
            (home / "shellguard/config.toml").write_text(settings)
        log = home / "log"
        own = {"HOME": scratch, "XDG_CONFIG_HOME": scratch, "SHELLGUARD_TOKEN": token}
        with log.open("wb") as sink:
            process = subprocess.Popen(
                [sys.executable, "-m", "shellguard", "serve", "--listen", "127.0.0.1:0", *flags],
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


def _announced_url(process, log):
    deadline = time.monotonic() + START_SECONDS
    while not (found := re.search(r"listening on (\S+)\n", log.read_text())):
        assert process.poll() is None, f"the server exited:\n{log.read_text()}"
        assert time.monotonic() < deadline, f"the server did not start:\n{log.read_text()}"
        time.sleep(0.02)
    return found[1]
