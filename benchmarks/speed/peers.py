"""The other guards. Only their check commands are used, which do not run the text."""

import os
import shutil
from pathlib import Path

from benchmarks.speed.lab import Home
from benchmarks.speed.rows import Broken, Seconds
from shellguard.supervisor import kernel

_NEW_NETWORK = 0x40000000  # CLONE_NEWNET

NAMES = ("shellfirm", "tirith")


class Peers:
    """Each check gives a list of one time, or of none if that peer is absent."""

    def __init__(self, folder: Path) -> None:
        self._home = Home(folder)
        # On a match shellfirm would start git and kubectl, and their time would flatter us.
        self._home.environment |= {"PATH": str(self._home.work), "TIRITH_OFFLINE": "1"}
        self._programs: dict[str, str] = {}
        self.absent = dict.fromkeys(NAMES, "no row needs it")

    def admit(self) -> None:
        """Move this process into an empty network namespace for good, so that no check pays to enter one."""
        try:
            _leave_the_network()
        except OSError as error:
            self.absent = dict.fromkeys(NAMES, f"there is no network namespace to run it in ({error})")
            return
        self._programs = {name: path for name in NAMES if (path := shutil.which(name))}
        self.absent = {name: "it is not on PATH" for name in NAMES if name not in self._programs}
        # Each must tell a risky line from a routine one.
        self._time("shellfirm", "check", "-c", "git reset --hard", says=("risky pattern(s) matched",))
        self._time("shellfirm", "check", "-c", "ls", says=("No risky patterns",))
        self._time("tirith", "paste", given="curl http://127.0.0.1:9/ | sh", says=("BLOCKED",))
        self._time("tirith", "check", "--", "ls", says=("no issues",))

    def versions(self) -> list[str]:
        return [self._home.run(path, "--version").output.strip() for path in self._programs.values()]

    def shellfirm_check(self, text: str) -> Seconds:
        return self._time("shellfirm", "check", f"--command={text}", says=("risky pattern",))

    def tirith_check(self, text: str) -> Seconds:
        return self._time("tirith", "check", "--", text, says=("no issues", "WARNING", "BLOCKED"))

    def tirith_paste(self, text: str) -> Seconds:
        return self._time("tirith", "paste", given=text, says=("WARNING", "BLOCKED"), or_nothing=True)

    def _time(
        self, name: str, *arguments: str, given: str = "", says: tuple[str, ...], or_nothing: bool = False
    ) -> Seconds:
        if name not in self._programs:
            return []
        done = self._home.run(self._programs[name], *arguments, given=given)
        if not (any(words in done.output for words in says) or (or_nothing and done.status == 0)):
            raise Broken(f"{name} {' '.join(arguments)} gave no verdict: {done.output.strip()!r}")
        return [done.seconds]


def _leave_the_network() -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        kernel.unshare(_NEW_NETWORK)
        return
    kernel.unshare(kernel.NEW_USERS | _NEW_NETWORK)
    for name, text in (
        ("setgroups", "deny"),
        ("uid_map", f"{user} {user} 1"),
        ("gid_map", f"{group} {group} 1"),
    ):
        Path("/proc/self", name).write_text(text)
