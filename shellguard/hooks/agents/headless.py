"""Whether the agent that started the hook has nobody to ask.

Gemini CLI 0.72 does not say so in its events, and without a terminal it waits for ever on an `ask`.
"""

import os
import subprocess
from contextlib import suppress

from shellguard.hooks.agents.protocols import Agent

_GENERATIONS = 2  # the agent, or a shell between it and the client
_PS_SECONDS = 2


def is_headless(agent: Agent, pid: int) -> bool:
    for _ in range(_GENERATIONS):
        parent, has_terminal, words = _process(pid)
        if any(os.path.basename(word).removesuffix(".js") == agent.name for word in words):
            options = {word.partition("=")[0] for word in words}
            if options & {"--acp", "--experimental-acp"}:  # an editor asks for it
                return False
            is_told_so = bool(options & {"-p", "--prompt"}) or "true" in map(
                os.getenv, ("CI", "GITHUB_ACTIONS")
            )
            return is_told_so or not has_terminal or _is_redirected(pid)
        pid = parent
    return False


def _process(pid: int) -> tuple[int, bool, list[str]]:
    """Its parent, whether it has a terminal, and its command line."""
    with suppress(OSError), open(f"/proc/{pid}/stat") as status, open(f"/proc/{pid}/cmdline", "rb") as line:
        _, parent, _, _, device, *_ = status.read().rpartition(")")[2].split()  # a container may have no ps
        return int(parent), device != "0", os.fsdecode(line.read()).split("\0")
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = ["ps", "-ww", "-o", "ppid=", "-o", "tty=", "-o", "args=", "-p", str(pid)]
        listed = subprocess.check_output(command, env={"PATH": os.defpath}, timeout=_PS_SECONDS)
        parent, terminal, *words = os.fsdecode(listed).split()
        return int(parent), not terminal.startswith("?"), words
    return 0, False, []


def _is_redirected(pid: int) -> bool:
    """Only Linux tells."""
    with suppress(OSError):
        streams = (os.readlink(f"/proc/{pid}/fd/{number}") for number in (0, 1))
        return not all(each.startswith(("/dev/pts/", "/dev/tty")) for each in streams)
    return False
