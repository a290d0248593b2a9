"""However a run ends, nothing of it is left."""

import io
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from shellguard import supervisor
from tests.supervisor.support import ORDINARY, PYTHON, python

STUBBORN = "trap '' TERM INT HUP; (setsid {0} &); {0}"


def test_a_daemon_ends_with_the_paste(anywhere, sleeper):
    anywhere.run(f"(trap '' TERM HUP; setsid {sleeper} &); until pgrep -x sleep; do :; done")
    assert not sleeper.pids()


def test_a_process_that_keeps_changing_its_id_is_caught(either):
    hop = "import os\nfor _ in range(3000):\n    if os.fork(): os._exit(0)\n    open('alive', 'w').close()"
    events = either.run(python(hop) + "until [ -e alive ]; do :; done")
    assert (events.ended.exit_code, events.changes) == (0, {"~/alive": "created"})


def test_the_end_of_input_ends_the_box(anywhere, sleeper):
    with anywhere.start(STUBBORN.format(sleeper)) as run:
        sleeper.wait_until_running()
        run.process.stdin.close()
        assert run.process.wait() == 0
    assert not sleeper.pids()


def test_a_client_that_cannot_be_written_to_ends_the_box(here, sleeper):
    with here.start(STUBBORN.format(sleeper)) as run:
        sleeper.wait_until_running()
        run.process.stdout.close()
        run.process.wait()
        assert not sleeper.pids()


def test_the_time_limit_holds_while_nobody_reads(either, sleeper):
    with either.start(f"{sleeper} & seq 500000; wait", timeout=10) as run:
        sleeper.wait_until_running()
        sleeper.wait_until_gone()
        assert run.finish().ended.status == "timed-out"


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_the_box_ends_with_its_supervisor(here, sleeper, blow):
    with here.start(STUBBORN.format(sleeper)) as run:
        sleeper.wait_until_running()
        run.process.send_signal(blow)
        sleeper.wait_until_gone()


# Runs in namespaces of its own, where nothing that other tests do can show.
MANY_RUNS = """
import io, json, os, subprocess, sys, zipfile

def state():
    files = [os.path.join(top, name) for folder in ("/tmp", "/var/tmp", "/run", "/dev/shm")
             for top, folders, names in os.walk(folder) for name in folders + names]
    processes = filter(str.isdigit, os.listdir("/proc"))
    return sorted(processes), open("/proc/self/mountinfo").read(), sorted(files)

zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read())).extractall("/tmp/code")
subprocess.run([sys.executable, "-m", "compileall", "-q", "/tmp/code"], check=True)
start = "import sys; sys.path.append('/tmp/code'); from supervisor.session import main; main()"
text = "touch marker /tmp/marker /dev/shm/marker; (setsid sleep 200 &); echo ready; "
before, endings = state(), []
for number in range(40):
    abandon = number % 4 == 0
    with subprocess.Popen([sys.executable, "-I", "-S", "-c", start], stdin=-1, stdout=-1, text=True) as run:
        job = json.dumps({"text": text + "sleep 200" * abandon})
        print("{}", job, sep="\\n", file=run.stdin, flush=True)
        last = next(line for line in run.stdout if ('"output"' if abandon else '"ended"') in line)
        run.stdin.close()
    endings.append(json.loads(last).get("exit_code"))
    assert state() == before, (number, before, state())
print(endings.count(0), endings.count(None))
"""


def test_many_runs_leave_no_process_mount_or_file():
    package, code = Path(supervisor.__file__).parent, io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        for file in package.rglob("*.py"):
            archive.write(file, file.relative_to(package.parent))
    private = "--unshare-user --unshare-pid --die-with-parent --ro-bind / / --proc /proc --dev /dev".split()
    scratch = [word for folder in ("/tmp", "/var/tmp", "/run") for word in ("--tmpfs", folder)]
    command = ["bwrap", *private, *scratch, PYTHON, "-c", MANY_RUNS]
    result = subprocess.run(
        command, input=code.getvalue(), capture_output=True, cwd="/", check=False, **ORDINARY
    )
    assert (result.stdout, result.stderr) == (b"30 10\n", b"")
