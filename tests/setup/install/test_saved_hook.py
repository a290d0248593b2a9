"""The installed block loads a saved hook with no Python, and mends that copy whatever has become of it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shellguard.analysis.text import SHELLS
from shellguard.setup.install.installation import Installation
from shellguard.setup.install.rc_file import block_for
from shellguard.setup.install.saved_hook import saved_hook
from shellguard.setup.install.shells import rc_files
from tests.setup.install.support import ROOT

pytestmark = pytest.mark.parametrize("shell", SHELLS)


class Installed:
    """This Python as an installation's environment, with hook files that a test may change."""

    def __init__(self, folder, shell):
        self.folder, self.shell, self.saved = folder, shell, saved_hook(folder, shell)
        self.sources = folder / "sources"
        if not self.sources.exists():
            shutil.copytree(ROOT / "shell-hooks", self.sources)
        installation = Installation(folder)
        installation.adopt(Path(sys.prefix))
        installation.save()
        (folder / "init.py").write_text(
            "import pathlib, sys, shellguard.cli, shellguard.hooks.shell.source as text\n"
            "text._HOOK_FOLDERS = [pathlib.Path(__file__).with_name('sources')]\n"
            "sys.exit(shellguard.cli.main())\n"
        )
        installation.command.write_text(
            "#!/bin/sh\necho >> ~/pythons\nhere=${0%/bin/*}\n"
            'exec "$here/env/bin/python" "$here/init.py" "$@"\n'
        )
        self.rc_file = rc_files(shell)[0]
        self.rc_file.parent.mkdir(parents=True, exist_ok=True)
        self.rc_file.write_text(block_for([shell], installation.command.parent))

    def spawn(self):
        report = 'echo "$__shellguard_python"; type __shellguard_on_prompt > /dev/null && echo whole'
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        flags = ["--no-globalrcs"] * (self.shell == "zsh")
        return subprocess.Popen([self.shell, *flags, "-i", "-c", report], **streams, start_new_session=True)

    def expect_the_hook(self, process):
        said, complained = process.communicate()
        assert said.decode().splitlines() == [f"{self.folder}/env/bin/python", "whole"]
        assert [line for line in complained.splitlines() if not line.endswith((b"device", b"shell"))] == []

    def pythons_at_start(self):
        count = Path.home() / "pythons"
        count.write_text("")
        self.expect_the_hook(self.spawn())
        return len(count.read_text())

    def expect_one_refresh(self):
        assert [self.pythons_at_start(), self.pythons_at_start()] == [1, 0]


@pytest.fixture
def installed(home, shell):
    for folder in (".local/share", ".cache"):  # or fish starts to read every man page
        (home / folder / "fish/generated_completions").mkdir(parents=True)
    installed = Installed(home / "it's {an} $odd é", shell)
    installed.expect_one_refresh()
    return installed


def test_a_copy_that_is_missing_or_cut_short_is_made_again(installed):
    whole = installed.saved.read_bytes()
    assert installed.saved.stat().st_mode & 0o777 == 0o600
    installed.saved.unlink()
    installed.expect_one_refresh()
    in_a_condition = whole.rindex(b"[[ " if installed.shell != "fish" else b"test ") + 5
    for damaged in (
        b"",
        whole[:100],
        whole[:4096],
        whole[:in_a_condition],
        whole[: whole.rindex(b"\n", 0, -1) + 1],
        bytes(len(whole)),
    ):
        installed.saved.write_bytes(damaged)
        installed.saved.chmod(0o400)
        installed.expect_one_refresh()
        assert installed.saved.read_bytes() == whole


def test_a_copy_that_cannot_be_written_is_done_without(installed):
    installed.saved.unlink()
    installed.saved.mkdir()  # which stops root too
    assert [installed.pythons_at_start(), installed.pythons_at_start()] == [1, 1]
    assert list(installed.folder.glob(".new-*")) == []


def test_an_alias_for_the_dot_plays_no_part(installed):
    if installed.shell != "fish":
        installed.rc_file.write_text(f"alias .='echo aliased'\n{installed.rc_file.read_text()}")
    assert installed.pythons_at_start() == 0


def test_new_hook_files_are_taken_up_whatever_their_dates(installed, shell):
    part = installed.sources / shell / f"paste.{shell}"
    part.write_text(part.read_text() + "true from the future\n")
    os.utime(part, (2**32, 2**32))
    installed.expect_one_refresh()
    assert "from the future" in installed.saved.read_text()

    os.utime(part, (0, 0))
    installed.saved.unlink()
    installed.expect_one_refresh()
    draft = part.with_name("draft")
    draft.write_text(part.read_text().replace("future", "past"))
    os.utime(draft, (0, 0))
    draft.replace(part)
    installed.expect_one_refresh()
    assert "from the past" in installed.saved.read_text()


@pytest.mark.parametrize("carry", [shutil.move, lambda *paths: shutil.copytree(*paths, symlinks=True)])
def test_a_copy_from_another_place_is_not_used(installed, home, shell, carry):
    carry(installed.folder, home / "elsewhere")
    Installed(home / "elsewhere", shell).expect_one_refresh()


def test_shells_that_start_at_once_all_get_the_whole_hook(installed):
    installed.saved.unlink()
    for process in [installed.spawn() for _ in range(8)]:
        installed.expect_the_hook(process)
    assert installed.pythons_at_start() == 0
    assert list(installed.folder.glob(".new-*")) == []
