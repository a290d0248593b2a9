"""Times verdicts that look at files, on scratch trees: python benchmarks/local_facts.py. No paste is run."""

import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from shellguard.guard.assess import assess

RUNS = 20
CASES = {
    "a new output file": "echo x > small/new-file",
    "build output": "rm -rf small/dist",
    "a reset, 1,000 files": "git -C small reset --hard",
    "a clean, 1,000 files": "git -C small clean -fdx",
    "a delete, 1,000 tracked files": "rm -rf small/src",
    "a search, 1,000 files": "find small -name '*.env' -delete",
    "a delete, 100,000 tracked files": "rm -rf huge/src",
    "a reset, 100,000 files": "git -C huge reset --hard",
    "a search, 100,000 files": "find huge -name '*.env' -delete",
    "a wildcard, 100,000 files": "rm huge/src/*/*/*",
    "100,000 files in no repository": "rm -rf loose",
    "a repository that hangs git": "git -C hung reset --hard",
}


def fill(folder: Path, hundreds: int) -> None:
    for number in range(hundreds):
        (inner := folder / str(number % 10) / str(number)).mkdir(parents=True)
        for name in range(100):
            (inner / f"{name}.py").write_text("x")
            os.utime(inner / f"{name}.py", (1, 1))  # git reads a file that is as new as its index


def set_up() -> None:
    def git(line: str) -> None:
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
        subprocess.run(["git", *settings, *line.split()], check=True, capture_output=True)

    for name, hundreds in (("small", 10), ("huge", 1000)):
        fill(Path(name, "src"), hundreds)
        for line in (f"init {name}", f"-C {name} add .", f"-C {name} commit -qm first"):
            git(line)
    fill(Path("small/dist"), 1)
    fill(Path("loose"), 1000)
    git("init hung")
    os.mkfifo("hung/.git/index")


def _processor_seconds() -> float:
    """git's too."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "work").mkdir()
        os.chdir(Path(scratch, "work"))
        os.environ.update(HOME=f"{scratch}/home", XDG_CONFIG_HOME=scratch, XDG_STATE_HOME=scratch)
        set_up()
        for name, text in CASES.items():
            times, used = [], _processor_seconds()
            for _ in range(RUNS + 1):
                start = time.perf_counter()
                verdict = assess(text, "bash")
                times.append(1000 * (time.perf_counter() - start))
            median, most = statistics.median(times[1:]), max(times[1:])  # the first loads the code
            processor = 1000 * (_processor_seconds() - used) / len(times)
            said = verdict.findings[0].message[:70] if verdict.findings else ""
            print(f"{name:32} median {median:4.0f} ms, most {most:4.0f} ms,", end=" ")
            print(f"processor {processor:4.0f} ms  {verdict.level!s:8}{said}")


if __name__ == "__main__":
    main()
