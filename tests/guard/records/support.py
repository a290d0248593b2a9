import subprocess
import sys

from shellguard.analysis.analyser import check
from shellguard.guard.log import record_card

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
RISKY = "git clean -fdx"
DAY = 24 * 60 * 60


def card(text=RISKY, decision="reject", reports=()):
    record_card(text, "bash", check(text, "bash"), decision, reports)


def stored(folder):
    """All that is on disk, names included."""
    return "".join(f"{path.name}\n{path.read_text()}" for path in folder.rglob("*") if path.is_file())


def modes(folder):
    return {(path.is_dir(), path.stat().st_mode & 0o777) for path in (folder, *folder.rglob("*"))}


def python(program, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], text=True, **options)


def at_once(program, processes):
    """Each has its number as `me`, and waits at `start()` until all are there."""
    prelude = "import sys\nme = int(sys.argv[1])\nstart = lambda: (print(flush=True), sys.stdin.read())\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    running = [python(prelude + program, number, **pipes) for number in range(processes)]
    for process in running:
        process.stdout.readline()
    for process in running:
        process.stdin.close()
    for process in running:
        with process:
            assert process.wait() == 0
