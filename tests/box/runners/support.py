"""Runners in this process, for what the command line does not show."""

from shellguard.box.choose import make_runner
from shellguard.guard.settings import load_settings
from shellguard.supervisor.protocol import Output


def runner_from(shellguard, table, more=""):
    shellguard.use(table, more)
    settings = load_settings()
    return make_runner("far", settings.runners["far"], settings)


def output_of(events):
    return "".join(event.text for event in events if isinstance(event, Output))


def failure(result):
    """What was said of a runner that failed."""
    assert (result.returncode, result.stdout) == (125, ""), result
    assert "Traceback" not in result.stderr
    return " ".join(result.stderr.split())


def put_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
