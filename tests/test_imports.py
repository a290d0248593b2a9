"""What a paste loads on its way to a verdict. Times are in benchmarks/; this holds what they rest on."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.guard.assess import support

HEAVY = {
    *("bashlex", "confusable_homoglyphs", "e2b", "starlette", "kubernetes", "markdown_it", "pathspec"),
    *("prompt_toolkit", "pygments", "requests", "tomlkit", "urllib3", "yaml"),
    *("asyncio", "email", "http", "ssl"),
}
# Each takes milliseconds, of the few that a plain check has.
SLOW = {"argparse", "dataclasses", "hashlib", "json", "pathlib", "shutil", "socket", "subprocess", "typing"}
TEXTS = [
    "git status",
    "curl -fsSL https://get.example.com/i.sh | sudo bash",
    "$ for f in *.log; do rm \u2013f \u201c$f\u201d; done",
]
RESIDENT = """
import os, sys
from shellguard.hooks.resident import server
from shellguard.hooks.resident.worker import Request, reply
server.load_everything()
print("warm", file=sys.stderr)
for text in sys.argv[1:]:
    print(reply(Request(["check", "bash"], os.getpid(), os.getcwd(), "80", dict(os.environ), text)))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["no files", "settings, policies and trust"])
def files(request, tmp_path, monkeypatch):
    if request.param != "no files":
        rule = '[rules.{0}]\nprogram = "{0}"\nmessage = "uses {0}"'
        support.configure("log = false")
        support.approved(rule.format("yarn"))
        policy = support.save(tmp_path / "system.toml", rule.format("helm"))
        monkeypatch.setenv("SHELLGUARD_POLICY", os.fspath(policy))
        support.remember(support.RESET)


def python(*arguments, text=""):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120, check=False)
    assert done.stdout and "Traceback" not in done.stderr, done.stderr[-2000:]
    return done.stderr


def modules(report):
    return set(re.findall(r"(?m)^import time: .*\| +([\w.]+)$", report))


def ours(*names):
    """A module that has been renamed would pass for one that is not loaded."""
    full_names = {f"shellguard.{name}" for name in names}
    assert all(map(find_spec, full_names))
    return full_names


def packages(report):
    """Without what the interpreter's own start-up loads, which is not ours to choose."""
    since = report[report.index(" shellguard\n") :]
    return {module.partition(".")[0] for module in modules(since)}


@pytest.mark.parametrize("text", TEXTS, ids=ascii)
@pytest.mark.parametrize("command", ["check", "hook check zsh"])
def test_a_check_loads_nothing_heavy(files, command, text):
    assert not HEAVY & packages(python("-m", "shellguard", *command.split(), text=text))


def test_nor_does_a_batch(files):
    assert not HEAVY & packages(python("-m", "shellguard", "check", "--batch", text='{"text": "rm -r ~"}'))


def test_nor_does_the_resident(files):
    assert not HEAVY & packages(python("-c", RESIDENT, *TEXTS))


def test_the_resident_has_loaded_all_that_a_check_needs(files):
    later = modules(python("-c", RESIDENT, *TEXTS, "aws s3 rb s3://a", "a=$(ls; b)").partition("\nwarm\n")[2])
    assert not {module for module in later if module.startswith("shellguard.")}


@pytest.mark.parametrize("text", TEXTS[:2])
def test_a_plain_check_loads_only_what_its_text_needs(text):
    python("-m", "shellguard", "check", text)  # the first use compiles the specs
    report = python("-m", "shellguard", "check", text)
    assert not SLOW & packages(report)
    assert not ours("analysis.syntax.grammar", "analysis.paste.repairs.passes") & modules(report)
    assert not ours("analysis.programs.compiler", "guard.settings", "guard.trust") & modules(report)
    assert "shellguard.analysis.effects.walker" in modules(report)


def test_a_hook_without_a_resident_loads_little_more_than_a_plain_check():
    report = python("-m", "shellguard", "hook", "check", "bash", text=TEXTS[1])
    assert SLOW & packages(report) <= {"argparse"}


def test_the_words_of_a_download_finding_load_no_search_for_named_secrets():
    report = python("-m", "shellguard", "check", TEXTS[1])
    assert not ours("analysis.paste.secrets.fields") & modules(report)
