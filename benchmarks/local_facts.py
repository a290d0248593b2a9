"""Times local facts on scratch trees: python benchmarks/local_facts.py. No paste is run."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.place import Place
from shellguard.guard.machine import localise
from shellguard.guard.team.in_force import Policies

RUNS = 20
CASES = {
    "a Kubernetes context": "kubectl delete deploy web",
    "a reset, 1,000 files": "git -C small reset --hard",
    "a delete, 1,000 files": "rm -rf small/src",
    "a delete, 100,000 files": "rm -rf huge",
    "ten such deletes at once": "rm -rf " + " ".join(f"huge/{number}" for number in range(10)),
    "a repository that hangs git": "git -C hung reset --hard",
    "a paste of 500 lines": "rm -rf small/src\n" + "echo one two three\n" * 500,
    "a paste of 3,000 lines": "rm -rf small/src\n" + "echo one two three\n" * 3000,
}


def fill(folder: Path, hundreds: int) -> None:
    for number in range(hundreds):
        (inner := folder / str(number % 10) / str(number)).mkdir(parents=True)
        for name in range(100):
            (inner / str(name)).touch()


def set_up() -> None:
    fill(Path("small/src"), 10)
    fill(Path("huge"), 1000)
    identity = "-c user.name=Test -c user.email=test@example.com"
    for line in ("init small", "-C small add .", f"-C small {identity} commit -m first", "init hung"):
        subprocess.run(["git", *line.split()], check=True, capture_output=True)
    os.mkfifo("hung/.git/index")
    Path("kubeconfig").write_text("current-context: prod\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(HOME=scratch, XDG_CONFIG_HOME=scratch, KUBECONFIG="kubeconfig")
        set_up()
        for name, text in CASES.items():
            verdict, times = check(text), []
            for _ in range(RUNS):
                start = time.perf_counter()
                local = localise(verdict, Policies(), Place.here())
                times.append(1000 * (time.perf_counter() - start))
            said = " ".join(next(iter(local.facts.values()), ("(no facts)",)))
            print(f"{name:28} median {statistics.median(times):4.0f} ms, most {max(times):4.0f} ms  {said}")


if __name__ == "__main__":
    main()
