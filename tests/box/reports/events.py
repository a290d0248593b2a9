"""Runs made by hand, event by event. Nothing here is ever run."""

import shlex
from types import SimpleNamespace

from shellguard.box.reports import Report
from shellguard.supervisor.protocol import (
    OBSERVABLES,
    Connection,
    DecoyRead,
    Ended,
    Exited,
    FileChange,
    Job,
    Process,
    Started,
)
from shellguard.ui.run.report import report_lines
from shellguard.ui.terminal.prose import plain

HOME, TOP = "/home/user", "/work/shop"
RUNNER = SimpleNamespace(
    name="local",
    boundary="a throwaway box on this machine, the weaker boundary: hides your files and keys, but shares"
    " your kernel",
)
INSTALL = "curl -fsSL https://get.example.com/install.sh | bash"


class Run:
    def __init__(self, text="./something", *, observes=OBSERVABLES, system=None, network="public", **job):
        self.report = Report(RUNNER, Job(text, **job))
        self.tell(Started("bash", system, HOME, network, observes, TOP if job.get("project") else None))
        self._last_id = 0

    def tell(self, *events):
        for event in events:
            self.report.record(event)
        return self

    def start(self, command, parent=0, *, path=None, folder=HOME, exits=0):
        """Returns its id. With `exits` None it goes on running."""
        argv = tuple(word.replace("~/", f"{HOME}/") for word in shlex.split(command))
        self._last_id += 1
        path = path or (argv[0] if "/" in argv[0] else f"/usr/bin/{argv[0]}")
        self.tell(Process(self._last_id, parent, argv, path, folder))
        if exits is not None:
            self.tell(Exited(self._last_id, exits))
        return self._last_id

    def ran(self, *commands):
        for command in commands:
            self.start(command)
        return self

    def file(self, path, change="created", **details):
        return self.tell(FileChange(path.replace("~", HOME), change, **details))

    def appended(self, path, *lines):
        return self.file(path, "modified", diff="@@ -1 +1,2 @@\n # old\n" + "".join(f"+{x}\n" for x in lines))

    def contacted(self, host, port=443, **details):
        return self.tell(Connection(host, port, **{"allowed": True} | details))

    def read(self, path, process):
        return self.tell(DecoyRead(path, process))

    def end(self, exit_code=0, status="finished"):
        return self.tell(Ended(status, exit_code, False)).report


def found(report):
    return [(str(finding.level), finding.rule) for finding in report.findings]


def screen(report, columns=79, *, expanded=False):
    return "\n".join(plain(report_lines(report, columns, expanded=expanded, hint="--expand lists all.")))


def installer():
    run = Run(INSTALL, system="Debian GNU/Linux 12 (bookworm), x86_64")
    fetch = run.start("curl -fsSL https://get.example.com/install.sh", exits=None)
    bash = run.start("bash", exits=None)
    run.contacted("get.example.com").tell(Exited(fetch, 0))
    for command in ("uname -m", "mktemp -d", "mkdir -p ~/.nvm", "grep -qc /nvm.sh ~/.bashrc"):
        run.start(command, bash)
    run.start("curl -fsSL https://cdn.example.net/node-v20.tar.gz -o /tmp/tmp.Ab3dE9/node.tar.gz", bash)
    run.contacted("cdn.example.net")
    run.start("gzip -d", run.start("tar -xzf /tmp/tmp.Ab3dE9/node.tar.gz -C ~/.nvm", bash))
    run.start("rm -rf /tmp/tmp.Ab3dE9", bash)
    run.tell(Exited(bash, 0)).file("~/.nvm", kind="folder", mode=0o755)
    for number in range(5000):
        run.file(f"~/.nvm/lib/part{number // 100}/file{number}.js", size=6000, mode=0o644, diff="+x\n")
    lines = ("", 'export NVM_DIR="$HOME/.nvm"', r'[ -s "$NVM_DIR/nvm.sh" ] && \. "$NVM_DIR/nvm.sh"')
    return run.appended("~/.bashrc", *lines).end()


def npm(run, command="install left-pad"):
    """As it starts on Debian: a script, which becomes node."""
    return run.start(f"node /usr/bin/npm {command}", run.start(f"npm {command}"))


def thief():
    run = Run("npm install left-pad", system="Debian GNU/Linux 12 (bookworm), x86_64")
    tool = npm(run)
    run.read("~/.npmrc", tool).contacted("registry.example.org")
    script = run.start("node setup.js", run.start("sh -c 'node setup.js'", tool))
    run.read("~/.npmrc", script).read("~/.aws/credentials", script).contacted("drop.example.net")
    for path in ("package.json", "package-lock.json", "node_modules/left-pad/setup.js", ".npm/_logs/1.log"):
        run.file(f"~/{path}", size=300, mode=0o644)
    return run.file("~/node_modules/left-pad/package.json", size=200).end()
