"""What an install meets on a Mac, as far as Linux can show it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from shellguard.cli.install import PASTE_TO_TRY
from shellguard.setup.install.environment import offer_box_programs
from tests.setup.install.support import folder_of, run, write_program
from tests.support.terminal import ENTER, Terminal

# Harmless if it runs: it prints hello.
FLAGGED = PASTE_TO_TRY


@pytest.fixture
def framework_python(tmp_path, monkeypatch):
    """Like CPython's Mac/Tools/pythonw.c, it resolves the links in its folder's path and not its own."""
    launcher = tmp_path / "framework" / "python3"
    start = f'exec -a "$(cd -P "${{0%/*}}" && pwd)/${{0##*/}}" "{Path(sys.executable).resolve()}" "$@"'
    write_program(launcher, start)
    launcher.write_text(launcher.read_text().replace("/bin/sh", shutil.which("bash"), 1))
    monkeypatch.setenv("PATH", f"{launcher.parent}:{os.environ['PATH']}")


@pytest.mark.parametrize("hook_names_the_link", [True, False])
def test_a_shell_stays_guarded_across_upgrades(home, checkout, framework_python, hook_names_the_link):
    folder = home / ".local/share/shellguard"
    (home / ".bashrc").write_text("PS1='ready> '\n")
    (home / ".config/shellguard").mkdir(parents=True)
    (home / ".config/shellguard/config.toml").write_text("version = 1\nresident = false\n")
    source = checkout / "shellguard/locations.py"
    current = source.read_text()
    if not hook_names_the_link:  # as the first release's did not
        source.write_text(f"{current}\nstable_prefix = lambda: sys.prefix\n")
    run(checkout / "install.sh")
    assert "/env-" in run(folder / "env/bin/python", "-c", "import sys; print(sys.prefix)")
    assert (folder / "hook.bash").exists() is hook_names_the_link

    source.write_text(current)
    with Terminal(["bash", "-i"], env=dict(os.environ), cwd=home) as terminal:
        terminal.wait_for("ready>")
        for _ in range(1 if hook_names_the_link else 2):
            run(checkout / "install.sh")
        terminal.paste(FLAGGED)
        terminal.wait_for("ready> " + FLAGGED)
        terminal.send(ENTER)
        terminal.wait_for("reject")
    assert (folder / "hook.bash").exists()
    assert sum(not path.is_symlink() for path in folder.glob("env-*")) == 1
    run(folder / "bin/shellguard", "uninstall")
    assert not folder.exists()


@pytest.mark.parametrize(
    ("programs", "words"), [([], "install podman"), (["docker"], "in a docker container")]
)
def test_the_installer_names_the_box_that_a_mac_gets(programs, words, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(folder_of(tmp_path / "bin", **dict.fromkeys(programs, "true"))))
    monkeypatch.setattr(sys, "platform", "darwin")
    offer_box_programs()
    assert words in capsys.readouterr().out
