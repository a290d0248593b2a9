"""Files and repositories to ask about. The pastes in these tests are analysed and never run."""

import shlex
import subprocess
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.place import Place
from shellguard.guard.machine import localise
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.team.in_force import Policies


def write(files):
    for name, content in files.items():
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def git(line, *, check=True):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *shlex.split(line)]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


def local(text, shell="bash", deadline=None, place=None):
    verdict = check(text, shell)
    assert verdict.findings, "there is no finding to give facts on"
    return localise(verdict, Policies(), place or Place.here(), deadline or Deadline.after(60))


def facts(text, shell="bash", deadline=None, place=None):
    result = local(text, shell, deadline, place)
    return [sentence for finding in result.verdict.findings for sentence in result.facts.get(finding, ())]
