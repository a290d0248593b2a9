import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIPPED = ("LICENSE", "README.md", "install.sh", "pyproject.toml", "shell-hooks", "shellguard")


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
