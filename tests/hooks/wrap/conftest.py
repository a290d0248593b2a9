import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.box.runners.sshd import running_sshd
from tests.support.terminal import Terminal

WRAP = (sys.executable, "-m", "shellguard", "wrap")
PROMPT = "there$"


@pytest.fixture(scope="module")
def sshd():
    with running_sshd() as running:
        yield running


@pytest.fixture
def scratch():
    """For marker files, which the sshd's user can write too."""
    with tempfile.TemporaryDirectory(prefix="wrap-") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture
def start(scratch):
    """Starts a program in a terminal of the usual size."""
    with ExitStack() as stack:

        def started(*argv, **variables):
            environment = {**os.environ, "TERM": "xterm-256color", "PS1": f"{PROMPT} ", **variables}
            environment.pop("STY", None)
            return stack.enter_context(Terminal(argv, env=environment, cwd=scratch, columns=80, rows=24))

        yield started


@pytest.fixture
def ssh(sshd, scratch):
    """The words that start a shell over ssh, in the scratch folder. Every host's name leads to loopback."""
    config = sshd.client_config(scratch / "ssh_config", f"HostKeyAlias [127.0.0.1]:{sshd.port}")

    def words(shell="bash --norc", host="web-1"):
        there = f"cd {scratch} && PS1='{PROMPT} ' exec {shell}"
        return "ssh", "-t", "-F", str(config), "-p", str(sshd.port), f"sh@{host}", there

    return words


@pytest.fixture
def logged_in(start, ssh):
    def log_in(*arguments, **options):
        terminal = start(*WRAP, *ssh(*arguments, **options))
        terminal.wait_for(PROMPT)
        return terminal

    return log_in
