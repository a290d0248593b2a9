"""A small project, as a developer has it on a working day. Pastes are judged in it, and never run."""

import shlex
import subprocess
from pathlib import Path

from shellguard.analysis.place import Names, Place
from shellguard.guard.assess import Guard

COMMITTED = {
    ".gitignore": ".env\n*.log\n*.sqlite3\ndist/\nnode_modules/\n",
    ".env.example": "DATABASE_URL=\n",
    "README.md": "# Shop\n",
    "src/app.py": "print('shop')\n",
    "docs/guide.md": "# Guide\n",
    "scripts/test.sh": "#!/bin/sh\npytest\n",
}
NOT_COMMITTED = {
    ".env": "DATABASE_URL=postgres://localhost/shop\n",
    "billing/invoice.py": "total = 1\n",
    "notes.txt": "call the bank\n",
    "dist/app.js": "built\n",
    "debug.log": "started\n",
    "~/.kube/config": "current-context: shop-prod\n",
}


def write(files):
    for name, content in files.items():
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def git(line, *, check=True):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *shlex.split(line)]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


def set_up():
    """In the current folder. No tracked file has changed, and the current cluster is production."""
    write(COMMITTED)
    git("init --initial-branch=main")
    git("add .")
    git("commit -m first")
    write(NOT_COMMITTED)


def judged(text, shell="bash", **names):
    """The verdict in the current folder, for a shell with these `aliases`, `functions` or `variables`."""
    return Guard.load(Place.here()._replace(names=Names(**names))).assess(text, shell)
