"""install.sh and `shellguard uninstall`, for real, in a scratch home."""

import os
import shutil
import sys

import pytest

from shellguard.errors import ShellGuardError
from shellguard.setup.install import environment
from shellguard.setup.install.installation import Installation
from shellguard.setup.install.rc_file import START
from tests.setup.install.support import TOOLS, folder_of, run, write_program
from tests.support.terminal import ENTER, Terminal

SHELLGUARD = (sys.executable, "-m", "shellguard")


def snapshot(folder):
    """Each path under `folder`, with its mode and what it holds or points to."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def environments(home):
    return list(home.glob(".local/share/shellguard/env-*"))


def test_install_twice_then_uninstall(home, checkout, monkeypatch):
    (home / ".bashrc").write_bytes(b"# caf\xe9\r\nalias l=ls")
    (home / "dotfiles").mkdir()
    (home / "dotfiles/zshrc").write_text("alias l=ls\n")
    (home / ".zshrc").symlink_to("dotfiles/zshrc")
    (home / ".config/shellguard").mkdir(parents=True)
    (home / ".config/shellguard/config.toml").touch()
    monkeypatch.setenv("SHELL", write_program(checkout / "fish", "echo fish, version 4.0.2").as_posix())
    home_before, checkout_before = snapshot(home), snapshot(checkout)
    rc_files = [home / name for name in (".bashrc", ".profile", ".zshrc", ".config/fish/config.fish")]

    run(checkout / "install.sh", "--with", "server")
    once = [path.read_bytes() for path in rc_files]
    assert [content.count(START.encode()) for content in once] == [1, 1, 1, 1]
    assert len(list(home.glob(".local/share/shellguard/hook.*"))) == 3
    hook = run(home / ".local/bin/shellguard", "init", "bash")

    monkeypatch.setenv("XDG_DATA_HOME", str(home / "changed since"))
    run("sh", "install.sh", cwd=checkout)
    assert [path.read_bytes() for path in rc_files] == once
    assert snapshot(checkout) == checkout_before
    shutil.rmtree(checkout)
    (only,) = environments(home)
    assert only.name in (home / ".local/share/shellguard/hook.bash").read_text()
    run(only / "bin/python", "-c", "import starlette, uvicorn")
    assert any(only.glob("lib/*/site-packages/shellguard/analysis/__pycache__/*.pyc"))
    # The hook names its Python, so shells that were open during the upgrade depend on this.
    assert run(home / ".local/bin/shellguard", "init", "bash") == hook

    said = run(home / ".local/bin/shellguard", "uninstall")
    assert snapshot(home) == home_before
    assert "Kept your settings in ~/.config/shellguard" in said
    assert "pipx" not in said


def test_a_failed_upgrade_leaves_the_working_install(home, checkout):
    run(checkout / "install.sh")
    working = snapshot(home)
    (checkout / "shellguard/cli/check.py").write_text("raise RuntimeError('a bad release')\n")
    said = run(checkout / "install.sh", expect=2)
    assert "nothing was changed" in said and "a bad release" in said
    assert snapshot(home) == working
    run(home / ".local/bin/shellguard", "check", "ls")

    (environments(home)[0] / "bin/python").unlink()
    assert "its Python is gone" in run("bash", "-i", "-c", "true")


def test_a_failed_first_install_leaves_nothing(home, checkout, monkeypatch):
    monkeypatch.delenv("PIP_FIND_LINKS")
    assert "could not install the Python packages" in run(checkout / "install.sh", expect=2)
    assert snapshot(home) == {}


def test_what_is_not_ours_to_change_is_reported_and_the_rest_is_done(home, checkout):
    (home / ".bashrc").write_text("alias l=ls\n")
    (home / ".bashrc").chmod(0o444)
    (home / ".zshrc").touch()
    stranger = write_program(home / ".local/bin/shellguard", "echo another program")
    (home / ".local/share/shellguard").mkdir(parents=True)
    (home / ".local/share/shellguard/notes").touch()
    before = snapshot(home)

    said = run(checkout / "install.sh", expect=1)
    assert "~/.bashrc was left as it is: it is read-only" in said
    assert f"    {START}" in said
    assert "~/.local/bin/shellguard is taken" in said
    assert START in (home / ".zshrc").read_text()

    assert "Kept that folder" in run("zsh", "-i", "-c", "shellguard uninstall")
    assert snapshot(home) == before
    assert run(stranger) == "another program\n"


def test_on_a_terminal_it_offers_packages_and_ends_in_a_guarded_shell(home, checkout, tmp_path):
    programs = folder_of(tmp_path / "bin", "python3", "dirname", "bash", "sh", "base64", "yes", "head")
    write_program(programs / "apt-get", 'echo "$*" >>~/asked')
    write_program(programs / "sudo", '"$@"')
    (home / ".bashrc").write_text("PS1='ready> '\n")
    with Terminal(["sh", checkout / "install.sh"], env=os.environ | {"PATH": str(programs)}) as terminal:
        terminal.wait_for("Run it now? [y/N]")
        assert not (home / "asked").exists()
        assert "Without strace, a run's report cannot say" in terminal.text
        terminal.send("y" + ENTER)
        terminal.wait_for("ready>")
        assert (home / "asked").read_text() == "update -qq\ninstall -y bubblewrap strace\n"

        terminal.send("yes | head -0; echo status ${PIPESTATUS[0]}" + ENTER)
        terminal.wait_for("status 141")  # SIGPIPE is not left ignored

        (suggested,) = [line.strip() for line in terminal.text.splitlines() if "base64" in line]
        terminal.paste(suggested)
        terminal.wait_for("ready> " + suggested)
        terminal.send(ENTER)
        terminal.wait_for("reject")
        assert "hello" not in terminal.text.splitlines()
    assert run("sh", "-c", suggested) == "hello\n"


@pytest.fixture
def old_python(tmp_path):
    """A folder for PATH whose python3 says that it is 3.10."""
    programs = folder_of(tmp_path / "bin", "dirname", "bash")
    pretend = "import sys; sys.version_info = (3, 10)"
    write_program(programs / "python3", f'exec "{sys.executable}" -c "{pretend}; $3"')
    return programs


def test_without_a_new_python_it_says_how_to_get_one(home, checkout, old_python):
    said = run(checkout / "install.sh", expect=2, env=os.environ | {"PATH": str(old_python)})
    assert "needs Python 3.11 or later" in said and "brew install python" in said
    assert snapshot(home) == {}


def test_without_a_new_python_it_asks_uv(home, checkout, old_python, tmp_path):
    # uv looks for a Python under more names than install.sh does, so here it need not download one.
    programs = folder_of(tmp_path / "uv", TOOLS / "uv", python="python3")
    said = run(checkout / "install.sh", env=os.environ | {"PATH": f"{programs}:{old_python}"})
    assert "uv will find or download one" in said
    assert "install bubblewrap and strace with your package manager" in said.lower()
    run(home / ".local/bin/shellguard", "check", "ls")


def test_a_python_without_ensurepip_needs_uv(tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(folder_of(tmp_path / "bin", TOOLS / "uv")))
    assert environment.can_build()
    environment.build(tmp_path / "env", [])
    run(tmp_path / "env/bin/shellguard", "check", "ls")
    (tmp_path / "bin/uv").unlink()
    assert not environment.can_build()


def test_an_unknown_extra_is_refused_before_anything_changes(home, checkout):
    said = run(checkout / "install.sh", "--with", "sever", expect=2)
    assert "sever" in said and "server" in said
    assert snapshot(home) == {}


def test_outside_a_checkout_it_says_so(checkout, tmp_path):
    assert "only inside a checkout" in run(shutil.copy(checkout / "install.sh", tmp_path), expect=2)


def test_two_installs_do_not_run_at_once(checkout):
    with Installation.find().locked():
        assert "another install.sh is running" in run(checkout / "install.sh", expect=2)


@pytest.mark.parametrize(
    ("record", "cause"), [("{", "Delete it"), ("[]", "Delete it"), ('{"version": 2}', "newer ShellGuard")]
)
def test_a_record_that_cannot_be_read_is_named(home, record, cause):
    (home / ".local/share/shellguard").mkdir(parents=True)
    (home / ".local/share/shellguard/installed.json").write_text(record)
    with pytest.raises(ShellGuardError, match=rf"installed\.json.*{cause}"):
        Installation.find()


def test_uninstall_keeps_what_install_sh_did_not_add(home):
    (home / ".zshrc").write_text('eval "$(shellguard init zsh)"\n')
    (home / ".bashrc").write_text(f"{START}\nalias mine=ls\n")
    before = snapshot(home)
    said = run(*SHELLGUARD, "uninstall", expect=1)
    assert "Kept your own `shellguard init` line in ~/.zshrc" in said
    assert "~/.bashrc was left as it is" in said
    assert "pipx uninstall shellguard" in said
    assert snapshot(home) == before
