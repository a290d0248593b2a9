"""Where pastes are timed: repositories, a file system that hangs, and shells with definitions."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.speed.lab import Home
from benchmarks.speed.rows import Broken
from shellguard.supervisor import kernel

_FILES_IN_A_FOLDER = 100
_COMMANDS_OF_THE_FUNCTION = 100
_LINES_OF_A_COMMAND = 10


@contextmanager
def repository(home: Home, files: int) -> Iterator[Path]:
    """So many committed files under src, with an ignored .env and an untracked folder of drafts."""
    folder = home.work / "project"
    tracked = (f"src/part-{number // _FILES_IN_A_FOLDER}/file-{number}.py" for number in range(files))
    try:
        _write(folder, {"README.md": "# Project\n", ".gitignore": ".env\n"})
        _write(folder, dict.fromkeys(tracked, ""))
        git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com")
        for step in (("init",), ("add", "."), ("commit", "--quiet", "--message", "First")):
            if (done := home.run(*git, *step)).status:
                raise Broken(f"git {step[0]} failed: {done.output}")
        _write(folder, {".env": "KEY=1\n", "drafts/plan.md": "Plan\n", "drafts/idea.py": "pass  # later\n"})
        yield folder
    finally:
        shutil.rmtree(folder)


def _write(folder: Path, files: dict[str, str]) -> None:
    earlier = time.time() - 3600  # git reads again any file that is as new as its index
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if not text:  # a hole takes no block, and freeing 100,000 blocks can take minutes
            os.truncate(path, 100)
        os.utime(path, (earlier, earlier))


@contextmanager
def hanging(project: Path) -> Iterator[str]:
    """Makes looks in `project` wait for ever, and says how."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_unanswered_mount(project / "share"))
            how = "a FUSE mount that never answers"
        except OSError:
            (project / ".git/index").unlink()
            os.mkfifo(project / ".git/index")
            how = "a git index that is a FIFO"
        yield how


@contextmanager
def _unanswered_mount(folder: Path) -> Iterator[None]:
    """This process moves to a mount namespace of its own for good, so no other program hangs on it."""
    folder.mkdir()
    kernel.unshare(kernel.NEW_MOUNTS)
    kernel.mount("", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id={os.geteuid()},group_id={os.getegid()}"
        kernel.mount("hung", str(folder), "fuse", options=options)
        try:
            yield
        finally:
            device.close()  # which fails every request that still waits
            subprocess.run(["umount", "--lazy", "--no-canonicalize", folder], check=True)


def large_function(shell: str) -> str:
    """`versions`, in the manner of a version manager: one long switch, and a helper for each command."""
    commands = ["use", *(f"task{number}" for number in range(1, _COMMANDS_OF_THE_FUNCTION))]
    first = "$argv[1]" if shell == "fish" else "$1"
    body = "".join(f'    echo "step {step} of the work on {first}"\n' for step in range(_LINES_OF_A_COMMAND))
    if shell == "fish":
        helpers = "".join(f"function versions_{name}\n{body}end\n" for name in commands)
        cases = "".join(f"case {name}\n{body}    versions_{name} $argv[2]\n" for name in commands)
        return f'{helpers}function versions\nswitch "$argv[1]"\n{cases}end\nend\n'
    helpers = "".join(f"versions_{name}() {{\n{body}}}\n" for name in commands)
    cases = "".join(f'{name})\n{body}    versions_{name} "$2" ;;\n' for name in commands)
    return f'{helpers}versions() {{\ncase "$1" in\n{cases}esac\n}}\n'
