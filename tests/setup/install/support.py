import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
TOOLS = Path(sys.executable).parent
SHIPPED = (
    "LICENSE",
    "README.md",
    "hatch_build.py",
    "install.sh",
    "pyproject.toml",
    "shell-hooks",
    "shellguard",
)


def copy_checkout(destination):
    destination.mkdir()
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, destination / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, destination)
    return destination


def run(*argv, expect=0, **options):
    """All that the command printed, from a folder where no checkout can be imported by accident."""
    done = subprocess.run(
        argv,
        cwd=options.pop("cwd", Path.home()),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        check=False,
        **options,
    )
    assert done.returncode == expect, done.stdout
    return done.stdout


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def folder_of(destination, *programs, **renamed):
    """A folder for PATH that holds these programs and no others."""
    destination.mkdir()
    for name, program in ({Path(program).name: program for program in programs} | renamed).items():
        (destination / name).symlink_to(shutil.which(program))
    return destination
