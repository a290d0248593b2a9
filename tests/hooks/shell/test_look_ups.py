"""Enter on an unfamiliar package, in real shells. `npm` is a script that leaves a marker."""

import os
import re
import threading

import pytest

from tests.hooks.shell.session import CARD, SETTINGS
from tests.support.registry import NpmRegistry
from tests.support.sites import Response
from tests.support.terminal import CTRL_C, ENTER


@pytest.fixture
def npm():
    with NpmRegistry() as registry:
        registry.publish("acme-settled")
        registry.publish("acme-new", days_old=3)
        yield registry


@pytest.fixture
def start_with(start, npm, tmp_path):
    (tmp_path / "npm").write_text("#!/bin/sh\ntouch marker\necho INSTALLED\n")
    (tmp_path / "npm").chmod(0o755)

    def started(guard="pastes", seconds=30):
        shell = start(env={"PATH": f"{tmp_path}:{os.environ['PATH']}", **npm.variables}, guard=guard)
        (shell.home / SETTINGS).write_text(f'version = 1\nguard = "{guard}"\npackages.seconds = {seconds}\n')
        return shell

    return started


def paste(shell, text):
    shell.paste(text)
    shell.wait_for("note  installs the unfamiliar package")
    shell.wait_for_line(text)


def held(npm):
    """The registry answers once the second event is set."""
    asked, may_answer = threading.Event(), threading.Event()
    npm.fault = lambda _: Response(str((asked.set(), may_answer.wait(60))), 503)
    return asked, may_answer


def test_nothing_is_asked_until_enter_and_a_new_package_opens_the_card(start_with, npm):
    shell = start_with()
    paste(shell, "npm i acme-new")
    assert not npm.requests
    shell.send(ENTER)
    shell.wait_for("a new package")
    shell.reject()


def test_a_settled_package_runs_without_a_word(start_with, npm):
    shell = start_with()
    paste(shell, "npm i acme-settled")
    shell.send(ENTER)
    shell.wait_for(re.compile(r"^ready> npm i acme-settled\nINSTALLED\nready>", re.M))
    assert "shellguard:" not in shell.text and npm.paths[0] == "/acme-settled"


@pytest.mark.one_shell
def test_with_no_answer_it_runs_under_a_line(start_with, npm):
    _, may_answer = held(npm)
    shell = start_with(seconds=1)
    paste(shell, "npm i acme-new")
    shell.send(ENTER)
    shell.wait_for(re.compile(r"^shellguard: acme-new could not be looked up: .*in time\n", re.M))
    shell.wait_for(re.compile(r"in time\nready> npm i acme-new\nINSTALLED\nready>"))
    may_answer.set()


def test_ctrl_c_ends_the_wait_and_runs_nothing(start_with, npm, cold):
    asked, may_answer = held(npm)
    shell = start_with()
    paste(shell, "npm i acme-new")
    shell.send(ENTER)
    shell.wait_until(asked.is_set, "the look-up")
    shell.send(CTRL_C)
    shell.wait_until(lambda: not os.path.exists(f"/proc/{shell.checker_pid}"), "the checker to end")
    shell.wait_for(re.compile(r"^ready>.*\Z", re.M))
    may_answer.set()
    shell.send("@")  # zsh draws the prompt before the line that it has kept, so wait until a key shows
    shell.wait_for(re.compile(r"^ready>.*@", re.M))
    shell.interrupt()
    assert "marker" not in shell.files_in_the_end()
    assert "could not" not in shell.text and "Traceback" not in shell.text


def test_keys_typed_during_the_wait_reach_the_shell(start_with, npm, cold):
    asked, may_answer = held(npm)
    shell = start_with()
    paste(shell, "npm i acme-new")
    shell.send(ENTER)
    shell.wait_until(asked.is_set, "the look-up")
    shell.send("ls")
    may_answer.set()
    shell.wait_for_file("marker")
    shell.wait_for_line("ls")
    assert re.search(r"^shellguard: acme-new", shell.text, re.M)


@pytest.mark.one_shell
def test_a_typed_line_counts_when_all_are_guarded(start_with, either_way):
    shell = start_with(guard="all")
    shell.type("npm i acme-new")
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.reject()
